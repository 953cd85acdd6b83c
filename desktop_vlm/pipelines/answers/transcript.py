"""The whole text of some pictures, as an answer."""

import re
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace

from desktop_vlm.documents.loader import page_numbers
from desktop_vlm.language import tr
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.pipelines.answers.checking import UNREAD_SCRIPT
from desktop_vlm.pipelines.answers.direct import NO_TEXT, Printed
from desktop_vlm.pipelines.answers.sources import Source, SourceReader
from desktop_vlm.types import Evidence

_UNCLEAR = 0.6  # the reader's confidence in a figure's worst character
_MOST_NAMED = 5  # unclear figures; all are marked


def transcribe(pictures: Sequence[Picture], reading: SourceReader, first: int = 0) -> Generator[str, None, Printed]:
    """Yields it in pieces, with a blank line between pages. `first` is the first one's place in a conversation."""
    pieces: list[str] = []
    evidence: list[Evidence] = []
    unclear: dict[str, None] = {}
    sure, count, has_unread_script = 0.0, 0, False
    for index, picture in enumerate(pictures, first):
        for page in reading.pages(picture, page_numbers(picture)):
            source = yield from _parted(reading.stream(page, index), pieces)
            lines = source.page.lines
            evidence += [*_around(source), *map(source.evidence, source.page.codes)]
            words = (word for line in lines for word in line.words if word.confidence < _UNCLEAR)
            unclear |= dict.fromkeys(word.text for word in words if len(re.findall(r"\d", word.text)) > 1)
            sure, count = sure + sum(line.confidence for line in lines), count + len(lines)
            has_unread_script |= source.page.has_unread_script
    doubts = [UNREAD_SCRIPT] * has_unread_script
    if not (text := "".join(pieces)):
        yield (text := UNREAD_SCRIPT if has_unread_script else NO_TEXT)
        return Printed(text, doubts=tuple(doubts), confidence=float(not has_unread_script), is_blank=True)
    if unclear:
        named = ", ".join(list(unclear)[:_MOST_NAMED]) + "…" * (len(unclear) > _MOST_NAMED)
        doubts.append(tr("Some figures are unclear, and may be misread: {figures}", figures=named))
    spans = tuple(word.span() for word in re.finditer(r"\S+", text) if word[0] in unclear)
    return Printed(text, tuple(evidence), tuple(doubts), sure / count if count else 1.0, spans)


def _parted(page: Generator[str, None, Source], pieces: list[str]) -> Generator[str, None, Source]:
    gap = "\n\n" * bool(pieces)
    with closing(page):
        while True:
            try:
                pieces.append(gap + next(page))
            except StopIteration as end:
                source: Source = end.value
                return source
            gap = ""
            yield pieces[-1]


def _around(source: Source) -> list[Evidence]:
    """One box for all the lines of a page, named by the first."""
    if not (lines := source.page.lines):
        return []
    left, top = min(line.left for line in lines), min(line.top for line in lines)
    right, bottom = max(line.right for line in lines), max(line.bottom for line in lines)
    return [replace(source.evidence(lines[0]), left=left, top=top, right=right, bottom=bottom)]
