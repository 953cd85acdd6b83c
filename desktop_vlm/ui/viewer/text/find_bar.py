"""Find, over all the pages of all the pictures in the conversation."""

from typing import NamedTuple

from PySide6.QtCore import QEvent, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QWidget

from desktop_vlm.errors import Error
from desktop_vlm.language import joined, tr, trn
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.accessibility.shortcuts import note_keys
from desktop_vlm.ui.viewer.image_panel import ImagePanel
from desktop_vlm.ui.viewer.text.page_reader import PageReader
from desktop_vlm.ui.viewer.text.page_text import searchable
from desktop_vlm.ui.viewer.viewport import PaneState
from desktop_vlm.ui.widgets.basic import label, row
from desktop_vlm.ui.widgets.buttons import tool_button
from desktop_vlm.ui.widgets.controls import claim_escape, field

_TYPING_MS = 250
_ENTER = (Qt.Key.Key_Return, Qt.Key.Key_Enter)


class _Match(NamedTuple):
    state: PaneState
    page: int
    place: int  # among that page's


class FindBar(QWidget):
    left = Signal()

    def __init__(self, image_panel: ImagePanel, page_reader: PageReader) -> None:
        super().__init__()
        self.setObjectName("find")
        self._image_panel, self._page_reader = image_panel, page_reader
        self._sought = ""
        self._counts: dict[tuple[PaneState, int], tuple[str, int]] = {}  # by page: its words, and the matches in them
        self._current: _Match | None = None
        self._is_untold = False  # the current match, or that there is none, has yet to be shown and announced
        self.field, self.count = field(tr("Find in the text"), tr("Find in the text")), label("", "quiet")
        self.back = tool_button("chevron-up", tr("Previous match"), lambda: self.step(-1))
        self.forward = tool_button("chevron-down", tr("Next match"), lambda: self.step(1))
        self.close_button = tool_button("x", tr("Close Find"), self.leave, keys="Esc")
        self.setLayout(row(self.field, self.count, self.back, self.forward, self.close_button, stretch=(1, 1)))
        note_keys(self.field, {"Return": tr("Next match"), "Shift+Return": tr("Previous match"), "Esc": tr("Close")})
        self._typing = QTimer(self, singleShot=True, interval=_TYPING_MS)
        self._typing.timeout.connect(self._seek)
        self.field.textChanged.connect(lambda _: self._typing.start())
        page_reader.changed.connect(self._update)
        self.hide()

    def begin(self) -> None:
        self.show()
        self.field.setFocus(Qt.FocusReason.ShortcutFocusReason)
        self.field.selectAll()
        self._page_reader.search(True)  # while the words are typed
        self._seek()

    def leave(self) -> None:
        """The match stays selected, so that it can be copied, or read on from."""
        viewer = self._image_panel.viewer
        if viewer.state and viewer.state.match:
            viewer.text_selection.select(*viewer.state.match)
        viewer.setFocus(Qt.FocusReason.ShortcutFocusReason)
        self.end()
        self.left.emit()

    def end(self) -> None:
        self.hide()
        self._page_reader.search(False)
        self._seek()

    def step(self, by: int) -> None:
        if self.isHidden() or not self.field.text().strip():
            self.begin()
        elif self._typing.isActive():
            self._seek()
        else:
            if self._current and (total := self._total()):
                self._go_to(self._match_at((self._rank(self._current) + by) % total))
            self._is_untold = True
            self._update()

    def event(self, event: QEvent) -> bool:
        return claim_escape(event) or super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.leave()
        elif event.key() in _ENTER:
            self.step(-1 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1)
        else:
            super().keyPressEvent(event)

    def _seek(self) -> None:
        self._typing.stop()
        if (sought := "" if self.isHidden() else searchable(self.field.text()).strip()) != self._sought:
            self._sought, self._counts, self._current, self._is_untold = sought, {}, None, bool(sought)
        self._update()

    def _update(self) -> None:
        self._count()
        if (current := self._current) and current.place >= self._counts.get(current[:2], ("", 0))[1]:
            self._current = None  # its picture has gone, or has been read again
        if not self._current and self._is_untold and self._total():
            self._go_to(self._nearest())
        current, told = self._current, ""
        for state in self._image_panel.states:
            text = state.text if state.is_read else None
            before, state.matches = (state.matches, state.match), text.matches(self._sought) if text else []
            is_here = current and current[:2] == (state, state.number) and current.place < len(state.matches)
            state.match = state.matches[current.place] if current and is_here else None
            if text and state.match and self._is_untold:
                state.seek_text(state.match)
                line = text.line_around(state.match[0])
                told = tr("Page {number}: {text}", number=state.number, text=line) if state.count > 1 else line
            if told or before != (state.matches, state.match):  # not for each of the other pages that is searched
                self._image_panel.show_marks()
        self.count.setText(summary := self._summary())
        if self._is_untold and (told or not (current or self._is_reading())):
            self._is_untold = False
            announce(self, joined(" ", [summary, told]), urgent=True)

    def _count(self) -> None:
        counts = {}
        for state in self._image_panel.states if self._sought else ():
            for number, words in sorted(state.searchable.items()):
                if isinstance(words, str):
                    known = self._counts.get((state, number))
                    counts[state, number] = known if known and known[0] is words else (words, words.count(self._sought))
        self._counts = counts

    def _summary(self) -> str:
        if not self._sought:
            return ""
        total, is_reading = self._total(), self._is_reading()
        if self._current:
            found = tr("Match {number:,} of {count:,}.", number=self._rank(self._current) + 1, count=total)
        elif total:
            found = trn("{count:,} match.", "{count:,} matches.", total)
        else:
            found = tr("Nothing found yet.") if is_reading else tr("Not found.")
        unread = sum(
            isinstance(each, Error) for state in self._image_panel.states for each in state.searchable.values()
        )
        missed = trn("{count:,} page could not be read.", "{count:,} pages could not be read.", unread)
        return joined(" ", [found, tr("Still searching.") if is_reading and total else "", missed if unread else ""])

    def _is_reading(self) -> bool:
        return any(len(state.searchable) < state.count for state in self._image_panel.states)

    def _total(self) -> int:
        return sum(count for _, count in self._counts.values())

    def _rank(self, match: _Match) -> int:
        pages = [*self._counts]
        return sum(self._counts[page][1] for page in pages[: pages.index(match[:2])]) + match.place

    def _match_at(self, rank: int) -> _Match:
        for page, (_, count) in self._counts.items():
            if rank < count:
                return _Match(*page, rank)
            rank -= count
        raise IndexError(rank)

    def _nearest(self) -> _Match:
        """The first on the page in view, or after it."""
        states, here = self._image_panel.states, self._image_panel.viewer.state
        start = (states.index(here), here.number) if here else (0, 0)
        pages = [page for page, (_, count) in self._counts.items() if count]
        return _Match(*next((page for page in pages if (states.index(page[0]), page[1]) >= start), pages[0]), 0)

    def _go_to(self, match: _Match) -> None:
        self._current = match
        self._image_panel.go_to(match.state, match.page)
