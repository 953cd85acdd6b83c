"""Show me where: the bar that asks for words, and says and outlines where that is on the page in view."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFileDialog, QWidget

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Error
from desktop_vlm.language import joined, tr, translated, trn
from desktop_vlm.models.catalogue import SEGMENTER
from desktop_vlm.settings import load_settings
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.accessibility.shortcuts import note_keys
from desktop_vlm.ui.accessibility.status_announcer import ProgressThrottle
from desktop_vlm.ui.models.specialist_offers import SpecialistOffers
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.viewer import locating
from desktop_vlm.ui.viewer.image_loading import LoadedPicture
from desktop_vlm.ui.viewer.image_panel import ImagePanel
from desktop_vlm.ui.viewer.locating import Found, NoLocator
from desktop_vlm.ui.viewer.text.page_reader import Privacy
from desktop_vlm.ui.viewer.viewport import Mark, Outlines, PaneState, rect_of, rotating
from desktop_vlm.ui.widgets import dialogs
from desktop_vlm.ui.widgets.basic import Text, button, column, label, row, set_role
from desktop_vlm.ui.widgets.buttons import tool_button
from desktop_vlm.ui.widgets.controls import claim_escape, field
from desktop_vlm.wording import one_line, whole_characters


@dataclass(frozen=True)
class _Search:
    state: PaneState
    page: LoadedPicture
    rotation: int
    words: str
    cancel: Cancel


class WhereBar(QWidget):
    told = Signal(str)  # the outcome, to be said as an answer is
    message_posted = Signal(str)
    failed = Signal(object)  # Error

    def __init__(self, image_panel: ImagePanel, offers: SpecialistOffers, privacy: Callable[[], Privacy]) -> None:
        super().__init__()
        self.setObjectName("find")
        self.setAccessibleName(tr("Show me where"))
        self._image_panel, self._offers, self._privacy = image_panel, offers, privacy
        self.task_queue = TaskQueue(self)
        self._search: _Search | None = None
        self._found: Found | None = None
        self._awaited = ""  # the model with which the search is worth making again
        self._waiting = ProgressThrottle(self, partial(announce, self))
        self.field = field(tr("What to look for"), tr("What to look for, such as “the dog”"))
        self.show_button = button(tr("Show"), self._look, "primary")
        self.show_button.setAccessibleName(tr("Show where it is"))
        self.save_button = button(tr("Save mask…"), self.save_mask)
        self.close_button = tool_button("x", tr("Close Show me where"), self.leave, keys="Esc")
        self.places, self.note = Text(tr("Where it is"), most_lines=3), label()
        self.note.setIndent(round(self.places.document().documentMargin()) + 2)
        top = row(self.field, self.show_button, self.save_button, self.close_button, spacing=4, stretch=(1,))
        self.setLayout(column(top, self.places, self.note, spacing=2))
        note_keys(self.field, {"Return": tr("Show where it is"), "Esc": tr("Close")})
        self.field.returnPressed.connect(self._look)
        image_panel.refreshed.connect(self._follow_page)
        offers.changed.connect(self._look_again)
        self._clear()
        self.hide()

    def controls(self) -> list[QWidget]:
        return [self.field, self.show_button, self.save_button, self.close_button, self.places]

    def begin(self) -> None:
        if not self._image_panel.states:
            announce(self._image_panel, tr("Open a picture first."))
            return
        self.show()
        self.field.setFocus(Qt.FocusReason.ShortcutFocusReason)
        self.field.selectAll()

    def leave(self) -> None:
        self._image_panel.viewer.setFocus(Qt.FocusReason.ShortcutFocusReason)
        self._clear()
        self.hide()

    def save_mask(self) -> None:
        if not ((search := self._search) and (found := self._found) and found.mask):
            self.begin()
            announce(self._image_panel, tr("There is no mask yet. Type what to look for first."))
            return
        source, page = search.state.opened.path, search.state.number if search.state.count > 1 else None
        suggested = locating.mask_name(source, page, Path(load_settings().folder or Path.home()))
        dialog = QFileDialog(self.window(), tr("Save the mask"), str(suggested), tr("PNG pictures (*.png)"))
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        if typed := dialogs.chosen(dialog):
            # The dialog has asked about replacing the name that was typed, and no other.
            file = typed if typed.suffix.lower() == ".png" else typed.with_name(f"{typed.name}.png")
            saved = tr("The mask was saved as {file}. What you named is white in it.", file=whole_characters(file))
            message = joined(" ", [saved, *map(translated, found.mask_notices)])
            write = partial(locating.save, found.mask, file, source, may_replace=file == typed)
            self.task_queue.run(write, lambda _: self.message_posted.emit(message), self.failed.emit)

    def shut(self) -> None:
        self._clear()
        self.task_queue.close()

    def event(self, event: QEvent) -> bool:
        return claim_escape(event) or super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        self.leave() if event.key() == Qt.Key.Key_Escape else super().keyPressEvent(event)

    def _look(self) -> None:
        self._clear()
        if not (state := self._image_panel.viewer.state) or not (words := one_line(self.field.text()).strip()):
            announce(self, tr("Type what to look for first."))
            return
        self._search = search = _Search(state, state.whole, state.rotation, words, Cancel())
        self._show_note(looking := tr("Looking for “{words}”…", words=words), "quiet")
        self._waiting.note(looking, "locate")
        work = partial(locating.find, state.whole.picture, state.rotation, words, self._privacy(), search.cancel)
        self.task_queue.run(work, partial(self._done, search), partial(self._done, search))

    def _done(self, search: _Search, outcome: Found | Error) -> None:
        if search is not self._search:
            return
        self._waiting.end()
        if isinstance(outcome, Found):
            self._show(search, outcome)
        elif isinstance(outcome, NoLocator):
            self._awaited = outcome.model
            self._show_note(str(outcome), "doubt")
            self._offers.require(outcome.model, outcome.notice)
        else:
            self._show_note(str(outcome), "fault")
            self.told.emit(str(outcome))

    def _show(self, search: _Search, found: Found) -> None:
        self._found, state, notes = found, search.state, joined(" ", map(translated, found.notices))
        self.places.setPlainText(places := _in_words(search.words, found))
        self.places.show()
        self._show_note(notes, "doubt")
        self.save_button.setEnabled(found.mask is not None)
        rough = [
            replace(box, label=tr("{words} (rough)", words=box.label)) if box.is_rough else box for box in found.boxes
        ]
        state.outlines = Outlines(tuple(rough), found.tint)
        if found.boxes:
            state.sought = Mark(state.number, rotating(-search.rotation).mapRect(rect_of(found.boxes[0])))
        self._image_panel.show_marks()
        self.told.emit(joined(" ", [places, notes]))
        if found.is_rough:
            self._awaited = SEGMENTER
            self._offers.offer(SEGMENTER, tr("Things that you name can be outlined more exactly."))

    def _show_note(self, text: str, role: str) -> None:
        self.note.setText(text)
        self.note.setVisible(bool(text))
        set_role(self.note, role)
        for each in (self.field, self.places):
            each.setAccessibleDescription(text if role != "quiet" else "")  # a label cannot be reached by Tab

    def _clear(self) -> None:
        if search := self._search:
            search.cancel.set()
            search.state.outlines = None
            self._image_panel.show_marks()
        self._search, self._found, self._awaited = None, None, ""
        self._waiting.end()
        if self.places.hasFocus() or self.save_button.hasFocus():
            self.field.setFocus()
        self.places.hide()
        self.save_button.setEnabled(False)
        self._show_note("", "quiet")

    def _follow_page(self) -> None:
        """What was said of one page must not stand above another."""
        if search := self._search:
            state, is_shown = search.state, search.state in self._image_panel.visible_states()
            if not is_shown or state.whole is not search.page or state.rotation != search.rotation:
                self._clear()
        if not self._image_panel.states:
            self.hide()

    def _look_again(self) -> None:
        if self._awaited and not self._offers.is_missing(self._awaited):
            self._look()


def _in_words(words: str, found: Found) -> str:
    if not found.boxes:
        if found.is_rough:
            return tr("A rough look did not find “{words}” in this picture.", words=words)
        return tr("“{words}” was not found in this picture.", words=words)
    places = [
        tr("{words}, roughly {place}", words=box.label, place=box.place)
        if box.is_rough
        else tr("{words}, {place}", words=box.label, place=box.place)
        for box in found.boxes
    ]
    return trn("Found: {text}.", "Found {count}: {text}.", len(places), text=joined("; ", places))
