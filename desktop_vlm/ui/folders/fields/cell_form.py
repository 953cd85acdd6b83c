"""The current cell below its picture: what it holds, why it is in doubt, and the way to the next that is."""

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame, QLineEdit

from desktop_vlm.language import joined, tr, trn
from desktop_vlm.ui.accessibility.shortcuts import note_keys
from desktop_vlm.ui.folders.results_model import DisplayRow
from desktop_vlm.ui.widgets.basic import GAP, MARGIN, TIGHT, button, column, label, row, set_role
from desktop_vlm.ui.widgets.buttons import tool_button, with_icon
from desktop_vlm.ui.widgets.controls import claim_escape, line
from desktop_vlm.ui.widgets.icons import IconView
from desktop_vlm.wording import one_line

_MOST_DOUBT = 400  # characters, so that the picture keeps its room
_LONGEST = 1_000_000  # Qt would cut a text at 32,767 characters


class _ValueEdit(QLineEdit):
    cancelled = Signal()

    def event(self, event: QEvent) -> bool:
        """Undo is the page's unless something has been typed, and so is the key that exports."""
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            is_command = event.modifiers() & Qt.KeyboardModifier.ControlModifier
            is_undo = event.key() in (Qt.Key.Key_Z, Qt.Key.Key_Y) and not self.isModified()
            if is_command and (is_undo or event.key() == Qt.Key.Key_E):
                return False
        return claim_escape(event) or super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        self.cancelled.emit() if event.key() == Qt.Key.Key_Escape else super().keyPressEvent(event)


class CellForm(QFrame):
    typed = Signal(int, int, str)  # picture, column, text
    confirmed = Signal()
    stepped = Signal(int)  # to the next cell that needs review, or back
    left = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("footer")
        self._subject: tuple[int, int] | None = None  # picture, column
        self._stored = ""
        self.title, self.doubt, self.printed = line("section"), label("", "doubt"), label("", "evidence")
        self.value = _ValueEdit(maxLength=_LONGEST)
        self.value.setAcceptDrops(False)
        self.value.setAccessibleName(tr("The cell’s value"))
        self.confirm_button = with_icon(button(tr("Accept"), self.confirmed.emit), "check")
        self.confirm_button.setAccessibleName(tr("Accept this value, and go to the next to review"))
        self.confirm_button.setToolTip(tr("Accept this value, and go to the next to review (Enter)"))
        self._state, self.remaining = IconView("circle-check", "good"), line()
        self.back_button = tool_button(
            "chevron-up", tr("Previous to review"), lambda: self.stepped.emit(-1), keys="Shift+F4"
        )
        self.next_button = tool_button(
            "chevron-down", tr("Next to review"), lambda: self.stepped.emit(1), tr("Next"), "F4"
        )
        steps = row(self._state, self.remaining, self.back_button, self.next_button, spacing=TIGHT, stretch=(0, 1))
        layout = column(
            self.title, row(self.value, self.confirm_button), self.printed, self.doubt, steps, spacing=TIGHT
        )
        layout.setContentsMargins(MARGIN, MARGIN - TIGHT, MARGIN, GAP)
        self.setLayout(layout)
        self.value.returnPressed.connect(self.confirmed)
        self.value.editingFinished.connect(self.save)
        self.value.cancelled.connect(self._cancel)
        note_keys(
            self.value, {"Return": self.confirm_button.accessibleName(), "Esc": tr("Cancel, and go to the table")}
        )
        self.show_cell(None, 0, "", "")

    def show_cell(self, picture: DisplayRow | None, column: int, title: str, objection: str) -> None:
        """What is being typed stays for as long as the cell is the same."""
        cell = picture.cells[column] if picture and column >= 0 else None
        subject = (picture.id, column) if picture and cell else None
        is_new, text = subject != self._subject, one_line(cell.text) if cell else ""
        if is_new:
            self.save()
        if is_new or (text != self._stored and self.value.text() == self._stored):
            self.value.setText(text)
            self.value.selectAll() if self.value.hasFocus() else self.value.home(False)
        self._subject, self._stored = subject, text
        self.title.setText(title if cell else tr("Choose a cell to see where it was read"))
        self.value.setPlaceholderText(cell.note if cell and cell.state != "failed" else "")
        self.value.setReadOnly(not cell)  # if it were disabled while the next row is read, it would lose the focus
        doubt = objection or (cell.note if cell.state == "failed" else cell.doubts) if cell else ""
        self.doubt.setText(doubt[:_MOST_DOUBT] + "…" * (len(doubt) > _MOST_DOUBT))
        self.doubt.setVisible(bool(doubt))
        set_role(self.doubt, "fault" if objection or (cell and cell.state == "failed") else "doubt")
        if picture and cell:
            self.value.setAccessibleName(tr("{title}: {text}", title=title, text=picture.name))
        self.show_printed(self.printed.text())

    def show_printed(self, text: str) -> None:
        self.printed.setText(text)
        self.printed.setVisible(bool(text))
        self.value.setAccessibleDescription(joined(" ", [self.doubt.text(), text]))

    def show_remaining(self, rows: int) -> None:
        some = trn("{count:,} row needs review", "{count:,} rows need review", rows)
        self.remaining.setText(some if rows else tr("Nothing needs review"))
        self._state.show_icon(*(("triangle-alert", "doubt") if rows else ("circle-check", "good")))

    def save(self) -> bool:
        """Gives whether anything had been typed."""
        if not self._subject or (text := self.value.text()) == self._stored:
            return False
        self._stored = text
        self.value.setModified(False)
        self.typed.emit(*self._subject, text)
        return True

    def _cancel(self) -> None:
        self.value.setText(self._stored)
        self.left.emit()
