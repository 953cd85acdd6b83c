"""Reading the print aloud by line, paragraph or page, with the place shown on the page."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import takewhile
from typing import Literal

from PySide6.QtCore import QObject, QTimer, Signal

from desktop_vlm.language import joined, tr, translated
from desktop_vlm.ui.accessibility.answer_reader import AnswerReader
from desktop_vlm.ui.accessibility.shortcuts import native
from desktop_vlm.ui.viewer.image_panel import ImagePanel
from desktop_vlm.ui.viewer.text.page_text import PageText, Passage, Unit
from desktop_vlm.ui.viewer.text.text_tools import TextTools
from desktop_vlm.ui.viewer.viewport import PaneState
from desktop_vlm.ui.widgets.controls import Menus

Extent = Literal["passage", "page", "document"]  # how far the voice goes on by itself

_UNCLEAR = 0.6  # the reader's confidence in a figure's worst character
_NEXT_PAGE_KEYS = "Alt+Shift+PgDown"
_PAUSE_MS = 250  # between paragraphs. It also outlasts the end of a text that was cut off, which can be told late.


class ReadAloud(QObject):
    began = Signal()  # at the person's wish; or they have stopped it

    def __init__(self, answer_reader: AnswerReader, image_panel: ImagePanel, tools: TextTools, menus: Menus) -> None:
        super().__init__(answer_reader)
        self._answer_reader, self._image_panel, self._tools = answer_reader, image_panel, tools
        self._extent: Extent = "passage"
        self._reading: PageText | None = None  # the page that the voice is at
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self._go_on)
        answer_reader.voice.checked.connect(self._pause.start)
        entries: list[tuple[str, str, Callable[[], None]]] = [
            (tr("Read aloud from &here on"), "F5", self.read_on),
            (tr("Read &this page"), "Shift+F5", partial(self._read_page, 0)),
            (tr("Read the next &line"), "Alt+Down", partial(self._step, "line", 1)),
            (tr("Read the previous l&ine"), "Alt+Up", partial(self._step, "line", -1)),
            (tr("Read the next &paragraph"), "Alt+Shift+Down", partial(self._step, "paragraph", 1)),
            (tr("Read the pre&vious paragraph"), "Alt+Shift+Up", partial(self._step, "paragraph", -1)),
            (tr("Read the &next page"), _NEXT_PAGE_KEYS, partial(self._read_page, 1)),
            (tr("Read the previ&ous page"), "Alt+Shift+PgUp", partial(self._read_page, -1)),
        ]
        for text, keys, act in entries:
            action = menus.add("speech", text, keys, act)
            action.setEnabled(tools.isVisible())
            tools.availability_changed.connect(action.setEnabled)
        tools.reading_aloud_requested.connect(self._toggle)
        tools.stopped.connect(partial(self._begin, "passage"))

    def read_on(self) -> None:
        self._begin("document")
        self._tools.with_text(partial(self._read, "paragraph", 0))

    def read_out(self, state: PaneState, text: PageText, said: Sequence[str], is_aloud: bool) -> None:
        """After the lines that have been `said`. A screen reader cannot be paced, so it gets the page at once."""
        heard = " ".join(said)
        first = [*takewhile(lambda line: text.text[slice(*line.span)] in heard, text.passages("line")[: len(said)])]
        notices = map(translated, text.page.notices if text.page else ())
        remarks = joined(" ", [*notices, _doubt_of(text, heard)])
        if is_aloud and not self._answer_reader.voice.fault:
            self._set_extent("document")
            state.spoken, self._reading = first[-1].span if first else (0, 0), text
            if remarks:
                self._speak(remarks)
            self._go_on()
            return
        rest = [each.spoken for each in _after(text, "paragraph", first[-1].span[1] if first else 0)]
        keys = native(_NEXT_PAGE_KEYS)
        more = tr(
            "That was page {number} of {count}. {keys} reads on.", number=state.number, count=state.count, keys=keys
        )
        words = [remarks, *rest, _doubt_of(text, " ".join(rest)), more if state.count > 1 else ""]
        self._answer_reader.say(joined("\n", words), aloud=False)

    @property
    def is_reading(self) -> bool:
        return self._extent != "passage"

    def stop(self) -> None:
        self._tools.stop_waiting()
        self._set_extent("passage")

    def _toggle(self) -> None:
        self.read_on() if self._extent == "passage" else self._begin("passage")

    def _begin(self, extent: Extent) -> None:
        self.began.emit()
        self._answer_reader.stop()
        self._tools.stop_waiting()
        self._set_extent(extent)

    def _set_extent(self, extent: Extent) -> None:
        self._extent, self._reading = extent, None
        self._tools.aloud_button.setText(tr("Read aloud") if extent == "passage" else tr("Stop reading"))

    def _step(self, unit: Unit, by: int) -> None:
        self._begin("passage")
        self._tools.with_text(partial(self._read, unit, by))

    def _read_page(self, by: int) -> None:
        self._begin("page")
        if state := self._image_panel.viewer.state:
            self._turn(state, by, "paragraph", is_from_end=False)

    def _go_on(self) -> None:
        state, voice = self._image_panel.viewer.state, self._answer_reader.voice
        if self._extent == "passage" or not self._reading or voice.is_speaking:
            return
        if state and state.text is self._reading and not state.page and not voice.fault:
            self._read("paragraph", 1, state, self._reading)
        else:  # the person has gone to another page, or there is no voice
            self.stop()

    def _read(self, unit: Unit, by: int, state: PaneState, text: PageText) -> None:
        """From the place last read, or else the caret. With `by` 0, that place again."""
        passages, caret = text.passages(unit), self._image_panel.viewer.text_selection.span[0]
        start, end = state.spoken or (caret, caret)
        if by < 0:
            passage = next((each for each in reversed(passages) if each.span[0] < start), None)
        elif by and self.is_reading:
            passage = next(iter(_after(text, unit, end)), None)
        else:
            passage = next((each for each in passages if each.span[1] > (end if by else start)), None)
        if passage:
            self._say(state, text, passage)
        elif not passages and state.count == 1:
            self._say(state, text, None, is_new_page=True)
            self.stop()
        elif self._extent == "page":
            self.stop()
        else:
            self._turn(state, by or 1, unit, is_from_end=by < 0)

    def _turn(self, state: PaneState, by: int, unit: Unit, is_from_end: bool) -> None:
        def read(state: PaneState, text: PageText) -> None:
            if state.number == number:
                passages = text.passages(unit)
                self._say(state, text, passages[-is_from_end] if passages else None, is_new_page=True)
            else:  # it could not be drawn, as the banner says; or the person has turned on
                self.stop()

        if 1 <= (number := (state.page or state.number) + by) <= state.count:
            self._reading = None
            self._image_panel.go_to(state, number)
            self._tools.with_text(read)
        else:
            self._speak(tr("That is the start of the text.") if by < 0 else tr("That is the end of the text."))
            self.stop()

    def _say(self, state: PaneState, text: PageText, passage: Passage | None, is_new_page: bool = False) -> None:
        is_first = is_new_page or not state.spoken
        page = tr("Page {number}.", number=state.number) if is_new_page and state.count > 1 else ""
        notices = map(translated, text.page.notices if text.page and is_first else ())
        state.spoken, self._reading = passage.span if passage else None, text
        if passage:
            state.seek_text(passage.span)
        self._image_panel.show_marks()
        words = passage.spoken if passage else tr("No text was found on this page.")
        self._speak(joined(" ", [page, *notices, words, _doubt_of(text, words)]))

    def _speak(self, words: str) -> None:
        """Once it is known that there is no voice, single passages go to the screen reader."""
        self._answer_reader.say(words, aloud=self._extent != "passage" or not self._answer_reader.voice.fault)


def _after(text: PageText, unit: Unit, end: int) -> list[Passage]:
    """Those that follow this place, with the rest of the one that it is in."""
    passages = [each for each in text.passages(unit) if each.span[1] > end]
    if passages and (span := passages[0].span)[0] < end:
        rest = [line.spoken for line in text.passages("line") if end < line.span[1] <= span[1]]
        passages[0] = Passage((end + 1, span[1]), " ".join(rest))
    return passages


def _doubt_of(text: PageText, spoken: str) -> str:
    """A misread word can be told by ear, and a misread figure cannot."""
    words = (word for line in text.lines for word in line.words if word.confidence < _UNCLEAR)
    figures = dict.fromkeys(
        word.text for word in words if len(re.findall(r"\d", word.text)) > 1 and word.text in spoken
    )
    return tr("Unclear, and perhaps misread: {figures}.", figures=", ".join(figures)) if figures else ""
