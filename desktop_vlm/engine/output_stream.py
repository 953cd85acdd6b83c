"""From an answer's tokens to what people are shown of it."""

import re

from desktop_vlm.decoding.choices import Choices
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.decoding.stop_texts import StopFilter
from desktop_vlm.decoding.vocabulary import Detokenizer
from desktop_vlm.families.family import Family, ParsedAnswer
from desktop_vlm.types import Box, Stop

# Not a full stop after an initial, a title or a list's number.
_MARK = r"""(?:(?<!\b[A-Za-z])(?<!\b(?:Mr|Ms|Dr|St|Mt|vs))(?<!\bMrs)(?<!^\d)(?<!^\d\d)\.|[!?…])["'”’)\]*]*"""
_END = re.compile(rf"{_MARK}(?=\s)|[。！？]", re.MULTILINE)  # noqa: RUF001
_LAST = re.compile(rf"(?<!\d){_MARK}\Z", re.MULTILINE)  # "costs 3." may have been going on


def whole_sentences(text: str, is_cut: bool) -> str:
    """The first sentence is given as it grows, since there is nothing shorter to fall back on."""
    if is_cut and _LAST.search(text):
        return text
    return text[: max((end.end() for end in _END.finditer(text)), default=len(text))]


class OutputStream:
    def __init__(self, family: Family, writer: Detokenizer, choices: Choices | None, sampling: Sampling) -> None:
        self._family, self._writer, self._choices, self._is_json = family, writer, choices, bool(sampling.schema)
        self._in_sentences, self._stops = sampling.whole_sentences and not self._is_json, StopFilter(sampling.stop)
        self._tokens: list[int] = []
        self._written = self._shown = ""

    @property
    def has_stopped(self) -> bool:
        """At one of the texts that end it."""
        return self._stops.has_stopped

    def add(self, token: int, stop: Stop | None) -> tuple[str, str, tuple[Box, ...]]:
        """What the model wrote with this token, what more is shown, and every box so far."""
        self._tokens.append(token)
        self._written += (piece := self._writer.add(token))
        if self._choices:
            reply = ParsedAnswer(self._choices.chosen(self._tokens))
        elif self._is_json:
            reply = ParsedAnswer(self._written)
        else:
            reply = self._family.reply(self._written, is_whole=stop is not None)
        text = whole_sentences(reply.text, stop is not None) if self._in_sentences and stop != "end" else reply.text
        more, self._shown = text[len(self._shown) :], text
        return piece, self._stops.add(more, is_last=stop is not None), reply.boxes
