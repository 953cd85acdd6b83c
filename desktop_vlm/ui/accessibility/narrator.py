"""The first thing said of a picture, with no question asked: its print is read out, and a photo is described."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Literal

from PySide6.QtCore import QObject

from desktop_vlm.language import joined, tr, translated
from desktop_vlm.page import Line
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.ui.accessibility.answer_reader import AnswerReader
from desktop_vlm.ui.accessibility.read_aloud import ReadAloud
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.viewer.text.page_reader import NoReader
from desktop_vlm.ui.viewer.text.page_text import PageText
from desktop_vlm.ui.viewer.viewport import PaneState
from desktop_vlm.ui.window.workspace import Workspace

Origin = Literal["screen", "camera", "file"]

_PAGE_WORDS = 20  # with this many, print is what a picture is of, however it looks
_CLEAR = 0.9  # the reader's confidence in print that is quoted after a photo's description


@dataclass(frozen=True)
class Glance:
    """What the pixels alone tell."""

    is_page: bool
    faults: tuple[str, ...] = ()  # such as blur
    cut_off: tuple[str, ...] = ()  # if it is a page: a pale wall may pass for paper
    is_dialog: bool = False  # a plain window, which may have too little print to pass for a page


@dataclass
class _Narration:
    state: PaneState
    glance: Glance
    origin: Origin
    is_aloud: bool
    said: tuple[str, ...] = ()  # lines, before the page was read whole


def glance_at(picture: Picture, origin: Origin) -> Glance:
    """For a worker thread."""
    from desktop_vlm.pipelines.answers.appearance import is_flat  # here, as they bring NumPy
    from desktop_vlm.pipelines.answers.sources import is_page
    from desktop_vlm.pipelines.ranking.advice import advice

    if origin == "screen":
        return Glance(is_page(picture), is_dialog=is_flat(picture.image))
    if picture.document or picture.origin:
        return Glance(is_page=True)
    found = advice(picture.image)
    faults = tuple(each.notice for each in found if each.code != "cut-off")
    return Glance(is_page(picture), faults, tuple(each.notice for each in found if each.code == "cut-off"))


def is_to_be_read(glance: Glance, lines: Sequence[Line]) -> bool:
    """A sign or a watermark does not make a photo a page."""
    words = sum(len(line.text.split()) for line in lines)
    return words >= (1 if glance.is_page or glance.is_dialog else _PAGE_WORDS)


class Narrator(QObject):
    def __init__(self, answer_reader: AnswerReader, read_aloud: ReadAloud, workspace: Workspace) -> None:
        super().__init__(answer_reader)
        self._answer_reader, self._read_aloud, self._workspace = answer_reader, read_aloud, workspace
        self._task_queue = TaskQueue(self)
        self._run = 0  # counts starts and stops, so that a glance at an earlier picture is dropped
        self._narration: _Narration | None = None
        self.is_describing = False  # whether the next answer is the description
        self._is_aloud, self._postscript = False, ""
        workspace.page_reader.changed.connect(self._go_on)
        answer_reader.voice.checked.connect(self._go_on)

    @property
    def is_looking(self) -> bool:
        """Whether something is coming, of which nothing has been said yet."""
        is_waiting = self._task_queue.is_busy or (self._narration and not self._narration.said)
        return bool(is_waiting or (self.is_describing and self._workspace.chat_panel.is_answering))

    def begin(self, picture: Picture, origin: Origin, is_aloud: bool) -> None:
        """Of the picture that is in view, or is about to be."""

        def done(run: int, glance: Glance) -> None:
            if run == self._run and (state := self._workspace.image_panel.viewer.state):
                self._narration = _Narration(state, glance, origin, is_aloud)
                self._go_on()

        self.stop()
        go_on = partial(done, self._run)
        self._task_queue.run(partial(glance_at, picture, origin), go_on, lambda _: go_on(Glance(is_page=False)))

    def stop(self) -> None:
        self._run, self._narration, self.is_describing = self._run + 1, None, False

    def close(self) -> None:
        self.stop()
        self._task_queue.close()

    def say_description(self, text: str) -> None:
        self.is_describing = False
        self._answer_reader.say(joined("\n", [text, self._postscript]), self._is_aloud)

    def _go_on(self) -> None:
        if not (narration := self._narration):
            return
        state, workspace = narration.state, self._workspace
        text, is_page = state.text, narration.glance.is_page
        if state is not workspace.image_panel.viewer.state or workspace.chat_panel.is_answering:
            self.stop()  # the person has gone on
        elif not state.is_read:
            if text and is_to_be_read(narration.glance, text.lines):
                self._say_early(narration, text.lines)
        elif text and (is_to_be_read(narration.glance, text.lines) or _has_more_to_read(state, text)):
            self._narration = None
            if not narration.said:
                self._say(narration, _advice(narration))
            self._read_aloud.read_out(state, text, narration.said, narration.is_aloud)
        elif state.fault and is_page:  # a description of a page of print would be invented
            self._narration = None
            if isinstance(state.fault, NoReader):
                workspace.text_tools.reader_missed.emit()
            if narration.is_aloud or not isinstance(state.fault, NoReader):  # or the offer has said it
                self._say(narration, str(state.fault))
        else:
            self._narration, self.is_describing, self._is_aloud = None, True, narration.is_aloud
            self._postscript = joined(" ", [_print_in(text), _advice(narration, is_read=False)])
            workspace.chat_panel.describe()

    def _say_early(self, narration: _Narration, lines: Sequence[Line]) -> None:
        """Lines come from the top down. That is their order only until two stand side by side."""
        said = len(narration.said)
        voice = self._answer_reader.voice
        if said and (voice.is_speaking or voice.fault or not narration.is_aloud):
            return
        if said and (len(lines) < said + 2 or narration.state.rotation or _has_columns(lines[: said + 2])):
            return
        narration.said += (lines[said].text,)
        self._say(narration, joined(" ", ["" if said else _advice(narration), lines[said].text]))

    def _say(self, narration: _Narration, words: str) -> None:
        if words:
            self._answer_reader.say(words, narration.is_aloud)


def _has_more_to_read(state: PaneState, text: PageText) -> bool:
    """A document's first page may be blank, and print may be in a script that cannot be read."""
    return state.count > 1 or bool(
        text.page and (text.page.codes or text.page.has_unread_script) and not text.page.lines
    )


def _has_columns(lines: Sequence[Line]) -> bool:
    return any((below.top + below.bottom) / 2 < above.bottom for above, below in pairwise(lines))


def _advice(narration: _Narration, is_read: bool = True) -> str:
    faults = [*map(translated, narration.glance.faults + narration.glance.cut_off * is_read)]
    return joined(" ", [*faults, tr("Another photo may help.") if faults and narration.origin == "camera" else ""])


def _print_in(text: PageText | None) -> str:
    words = (
        ", ".join(line.text for line in text.lines if line.confidence >= _CLEAR and len(line.text) > 2) if text else ""
    )
    return tr("Print in it says: “{words}”", words=words) if words else ""
