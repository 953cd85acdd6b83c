"""The field in which tags are typed. It offers those that the job has already, the commonest first."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QModelIndex, QStringListModel, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QCompleter, QListView, QStyledItemDelegate

from desktop_vlm.folders.rewording import TagCounts
from desktop_vlm.language import tr
from desktop_vlm.ui.accessibility.shortcuts import note_keys
from desktop_vlm.ui.folders.undo_keys import PageField
from desktop_vlm.ui.widgets.controls import claim_escape

_MOST_OFFERS = 8


class TagField(PageField):
    submitted = Signal(str, bool)  # tags with commas between them, and whether they go first

    def __init__(self, known: Callable[[], TagCounts]) -> None:
        super().__init__(tr("Add tags"))
        self.setAccessibleDescription(tr("Enter adds them at the end, and Shift+Enter at the start."))
        self.offers: list[str] = []
        self._known, self._lines = known, QStringListModel(self)
        self._completer = QCompleter(self._lines, self)
        self._completer.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
        self._completer.setMaxVisibleItems(_MOST_OFFERS)
        self._completer.setWidget(self)
        self._completer.setPopup(popup := QListView())
        popup.setObjectName("changes")
        popup.setAccessibleName(tr("Tags that other pictures have"))
        popup.setItemDelegate(QStyledItemDelegate(popup))  # Qt's own for this list ignores the style sheet
        popup.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self._popup = popup
        self._completer.activated[QModelIndex].connect(lambda index: self._submit_offer(index.row()))  # type: ignore[index]
        self.textEdited.connect(self._offer)
        note_keys(self, {"Return": tr("Add the tags at the end"), "Shift+Return": tr("Add the tags at the start")})

    def submit(self, at_start: bool = False) -> None:
        typed = self.text()
        self.setText("")  # which, unlike `clear`, leaves nothing for Undo to bring back
        self._offer()
        if typed.strip(" ,"):
            self.submitted.emit(typed, at_start)
        self.setFocus()

    def event(self, event: QEvent) -> bool:
        return (isinstance(event, QKeyEvent) and self._popup.isVisible() and claim_escape(event)) or super().event(
            event
        )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        chosen = self._popup.currentIndex().row() if self._popup.isVisible() else None
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._submit_offer(chosen, bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier))
        elif event.key() == Qt.Key.Key_Escape and chosen is not None:
            event.ignore()  # for the list of offers, which closes
        else:
            super().keyPressEvent(event)

    def _submit_offer(self, place: int | None, at_start: bool = False) -> None:
        if place is not None and 0 <= place < len(self.offers):
            self.setText(f"{self.text().rpartition(',')[0]}, {self.offers[place]}".lstrip(", "))
        self.submit(at_start)

    def _offer(self) -> None:
        known, typed = self._known(), self.text().rpartition(",")[2].strip()
        keys = known.completing(typed, _MOST_OFFERS) if typed else []
        self.offers = [known.spellings[key] for key in keys]
        self._lines.setStringList([f"{known.spellings[key]}  ({known.counts[key]:,})" for key in keys])
        self._completer.complete() if keys else self._popup.hide()
        self._popup.setCurrentIndex(QModelIndex())  # so that Enter adds what was typed
