"""From a page's characters to words and lines, by where they stand: a PDF may draw them in any order."""

import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby, pairwise

import numpy as np

from desktop_vlm.documents.pdf_characters import GUESSED_SPACE, REAL_SPACE, Characters
from desktop_vlm.page import Corners, Line, Word

# In sizes of the font:
_ABOVE, _BELOW = 0.8, 0.2  # a line's extent from its baseline
_SAME_BASELINE = 0.45  # takes in raised and lowered figures
_LEAST_GAP, _WORD_GAP, _SPACED_GAP = (
    0.08,
    0.17,
    0.45,
)  # that parts words: if PDFium thinks so; if it cannot know; always
_WIDE_GAP, _JUSTIFIED_GAP = 0.9, 2.0  # that ends a line; and the same for a space in the midst of one piece of text
_STEP_BACK = 1.1  # as from an accent to its letter
_OTHER_SIZE = 2.2  # times as large is another line

_COMPOSED = re.compile("[\u2f00-\u2fdf\ufb00-\ufdef\ufe70-\ufefc]")  # radicals, ligatures and Arabic's joined shapes
_ACCENTS = dict(
    zip("`´ˆ˜¯˘˙¨˚˝ˇ¸˛", "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328", strict=True)
)  # noqa: RUF001
_MIRRORED = str.maketrans("()[]{}<>«»", ")(][}{><»«")
_SOFT_HYPHEN = "\xad"


@dataclass
class Piece:
    """A word, or as much of one as was drawn at once."""

    text: str
    angle: int
    start: float
    end: float
    baseline: float
    size: float
    is_spaced: bool  # a space is known to stand before it
    is_justified: bool  # and is in the same piece of text, so the gap may be wide


@dataclass
class Run:
    """A line's pieces, from left to right."""

    pieces: list[Piece] = field(default_factory=list)

    def takes(self, piece: Piece, is_next_drawn: bool) -> bool:
        last = self.pieces[-1]
        size, gap = max(last.size, piece.size), piece.start - last.end
        widest = _JUSTIFIED_GAP if is_next_drawn and piece.is_justified else _WIDE_GAP
        return (
            -_SPACED_GAP * size < gap < widest * size
            and piece.angle == last.angle
            and abs(piece.baseline - last.baseline) < _SAME_BASELINE * size
            and size < _OTHER_SIZE * min(last.size, piece.size)
        )


def lines_of(characters: Characters, page: tuple[float, float]) -> tuple[Line, ...]:
    runs: list[Run] = []
    for piece in _pieces(characters):
        if not runs or not runs[-1].takes(piece, is_next_drawn=True):
            runs.append(Run())
        runs[-1].pieces.append(piece)
    return tuple(filter(None, (_line(run, page) for run in _joined(runs))))


def is_right_to_left(character: str) -> bool:
    return unicodedata.bidirectional(character) in ("R", "AL")


def _pieces(characters: Characters) -> Iterator[Piece]:
    each = characters
    if not len(each):
        return
    text = [chr(code) for code in each.codes.tolist()]
    sizes, gaps = np.maximum(each.sizes[1:], each.sizes[:-1]), each.starts[1:] - each.ends[:-1]
    is_one_glyph = (each.starts[1:] == each.starts[:-1]) & (each.boxes[1:] == each.boxes[:-1]).all(axis=1)
    is_spaced = (each.spaces[1:] == REAL_SPACE) | (each.spaces[1:] == GUESSED_SPACE) & (gaps > _LEAST_GAP * sizes)
    is_apart = is_spaced | (gaps > _SPACED_GAP * sizes) | (each.starts[1:] < each.starts[:-1] - _SPACED_GAP * sizes)
    is_apart |= (each.angles[1:] != each.angles[:-1]) | (np.abs(np.diff(each.baselines)) > _SAME_BASELINE * sizes)
    # PDFium's own reordering of these is crude, so each is placed by itself.
    is_backward = np.isin(each.codes, [ord(one) for one in set(text) if is_right_to_left(one)])
    near = np.abs(each.baselines[:, None] - np.unique(each.baselines[is_backward].round())) < each.sizes[:, None] / 2
    is_loose = near.any(axis=1)[1:]
    is_apart = (is_apart | is_loose) & ~is_one_glyph
    is_mark = np.isin(each.codes, [ord(one) for one in set(text) if unicodedata.category(one) == "Mn"])
    is_apart &= ~is_mark[1:] | is_spaced
    _attach_accents(text, each)
    firsts = np.flatnonzero(np.r_[True, is_apart])
    is_spaced = np.r_[False, is_spaced & ~is_loose]
    is_justified = (each.spaces == REAL_SPACE) & np.r_[False, each.owners[1:] == each.owners[:-1]]
    yield from map(
        Piece,
        ("".join(text[first:last]) for first, last in pairwise([*firsts.tolist(), len(text)])),
        each.angles[firsts].tolist(),
        np.minimum.reduceat(each.starts, firsts).tolist(),
        np.maximum.reduceat(each.ends, firsts).tolist(),
        each.baselines[firsts].tolist(),
        np.maximum.reduceat(each.sizes, firsts).tolist(),
        is_spaced[firsts].tolist(),
        is_justified[firsts].tolist(),
    )


def _attach_accents(text: list[str], each: Characters) -> None:
    """TeX draws an accent and its letter one over the other."""
    for at in np.flatnonzero(np.isin(each.codes, [*map(ord, _ACCENTS)])).tolist():
        middle = (each.starts[at] + each.ends[at]) / 2
        for other in (at + 1, at - 1):
            if 0 <= other < len(text) and text[other].isalpha() and each.starts[other] < middle < each.ends[other]:
                text[other], text[at] = text[other].replace("\u0131", "i") + _ACCENTS[text[at]], ""
                break


def _joined(runs: list[Run]) -> Iterator[Run]:
    """Runs that were drawn apart, and stand together."""
    rows: list[list[Run]] = []
    for run in sorted(runs, key=lambda run: (run.pieces[0].angle, run.pieces[0].baseline)):
        piece, first = run.pieces[0], rows[-1][0].pieces[0] if rows else None
        if not first or first.angle != piece.angle or piece.baseline - first.baseline > _SAME_BASELINE * first.size:
            rows.append([])
        rows[-1].append(run)
    for row in rows:
        lines: list[Run] = []
        for run in sorted(row, key=lambda run: run.pieces[0].start):
            if line := next((line for line in lines[:-3:-1] if line.takes(run.pieces[0], False)), None):
                line.pieces += run.pieces
            else:
                lines.append(run)
        yield from lines


def _line(run: Run, page: tuple[float, float]) -> Line | None:
    groups = [[run.pieces[0]]]
    for last, piece in pairwise(run.pieces):
        if piece.is_spaced or piece.start - last.end > _WORD_GAP * max(last.size, piece.size):
            groups.append([])
        groups[-1].append(piece)
    if not all(piece.text.isascii() for piece in run.pieces):
        groups = _in_logical_order(groups)
    main = max(run.pieces, key=lambda piece: piece.size)
    cos, sin = math.cos(math.radians(main.angle)), math.sin(math.radians(main.angle))
    top, bottom = main.baseline - _ABOVE * main.size, main.baseline + _BELOW * main.size

    def corners(pieces: list[Piece]) -> Corners:
        start, end = min(piece.start for piece in pieces), max(piece.end for piece in pieces)
        a, b, c, d = (
            ((along * cos - across * sin) / page[0], (along * sin + across * cos) / page[1])
            for along, across in ((start, top), (end, top), (end, bottom), (start, bottom))
        )
        return a, b, c, d

    words = tuple(
        Word(text, 1.0, corners=corners(group))
        for group in groups
        for text in _plain("".join(piece.text for piece in group)).split()
    )
    return Line(" ".join(word.text for word in words), 1.0, words, corners=corners(run.pieces)) if words else None


def _plain(text: str) -> str:
    if text.isascii():
        return text
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace(_SOFT_HYPHEN, "-")
    return unicodedata.normalize("NFC", _COMPOSED.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text))


def _in_logical_order(words: list[list[Piece]]) -> list[list[Piece]]:
    """Undoes the bidirectional algorithm: right-to-left stretches are turned round, but for the figures within them."""
    pieces = [piece for word in words for piece in (*word, None)][:-1]  # None is a space
    kinds = "".join(_direction(piece.text if piece else " ") for piece in pieces)
    if "R" not in kinds:
        return words
    is_backward = kinds.count("R") >= kinds.count("L")
    spans = [(0, len(kinds))] if is_backward else [each.span() for each in re.finditer("R(?:[^L]*R)?", kinds)]
    for start, end in spans:
        inner = re.finditer(r"L[^R]*[LN]|L|%?N(?:,?N)*%?|.", kinds[start:end])
        parts = [(part[0], pieces[start + part.start() : start + part.end()]) for part in inner]
        pieces[start:end] = [piece for _, part in reversed(parts) for piece in part]
    return [[each for each in word if each] for is_word, word in groupby(pieces, bool) if is_word]


def _direction(text: str) -> str:
    """R or L for letters, N for a digit, a comma for what may part digits, and % for what may go with them."""
    kind = unicodedata.bidirectional(text[:1] or " ")
    return {"R": "R", "AL": "R", "L": "L", "EN": "N", "AN": "N", "CS": ",", "ES": ",", "ET": "%"}.get(kind, " ")
