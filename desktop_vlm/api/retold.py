"""A chat whose past is its caller's to keep, so that it can be edited, stored and gone back to."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace

from desktop_vlm.api.chat import Chat
from desktop_vlm.cancel import Cancel
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.engine.messages import PromptTurn
from desktop_vlm.language import tr
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.types import Detail


@dataclass(frozen=True)
class Told:
    pictures: Sequence[Picture]
    question: str
    answer: str


@dataclass(frozen=True)
class Past:
    """All that the model is to have seen before a question."""

    thread: str  # the same for as long as one past grows out of another
    turns: Sequence[Told]
    waiting: Sequence[Picture]  # shown with the question
    detail: Detail
    is_private: bool


class RetoldChat(Chat):
    """The child keeps whatever start a past shares with the one before, so retelling costs only what has changed."""

    def prepare(self, past: Past, is_child_new: bool = False) -> None:
        """Start on the pictures and the turns, ahead of a question."""
        known = set() if is_child_new else set(self._blanks)
        self._take(past)
        self._prefetch([picture for picture in self._pictures.values() if picture.key not in known])

    def go_on(self, past: Past, question: str, sampling: Sampling, cancel: Cancel) -> Generator[str, None, None]:
        self._take(past)
        return self._stream(question, sampling, cancel)

    def _take(self, past: Past) -> None:
        turns = [PromptTurn([each.key for each in told.pictures], told.question, told.answer) for told in past.turns]
        if len(turns) < self._forgotten or turns[: self._forgotten] != self._turns[: self._forgotten]:
            self._forgotten = 0
        self._turns, self._answers, self._pictures = turns, [], {}
        self._turn_pictures = [told.pictures for told in past.turns]
        self._waiting = [replace(picture, read_s=0) for picture in past.waiting]  # they were read before it was asked
        self._hold([*(picture for told in past.turns for picture in told.pictures), *past.waiting])
        self.detail, self._is_private = past.detail, past.is_private

    def _cure_for_shrunk_print(self) -> str:
        return tr("Look closer, or drag a box around it.")
