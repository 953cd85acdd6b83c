"""From an answer's tokens to what people are shown of it."""

from desktop_vlm.decoding.choices import Choices
from desktop_vlm.decoding.search import Stop
from desktop_vlm.decoding.sentences import whole_sentences
from desktop_vlm.decoding.vocabulary import Writer
from desktop_vlm.families.family import Box, Family, Reply


class Scribe:
    def __init__(self, family: Family, writer: Writer, choices: Choices | None, in_sentences: bool) -> None:
        self._family, self._writer, self._choices, self._in_sentences = family, writer, choices, in_sentences
        self._tokens: list[int] = []
        self._written = self._shown = ""

    def add(self, token: int, stop: Stop | None) -> tuple[str, str, tuple[Box, ...]]:
        """What the model wrote with this token, what more is shown, and every box so far."""
        self._tokens.append(token)
        self._written += (piece := self._writer.add(token))
        if self._choices:
            reply = Reply(self._choices.chosen(self._tokens))
        else:
            reply = self._family.reply(self._written, is_whole=stop is not None)
        text = whole_sentences(reply.text, stop is not None) if self._in_sentences and stop != "end" else reply.text
        more, self._shown = text[len(self._shown) :], text
        return piece, more, reply.boxes
