"""From a page's characters to words and lines, by where they stand: a PDF may draw them in any order."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import count, groupby, pairwise
from typing import NamedTuple

import numpy as np

from desktop_vlm.documents.pdf_characters import GUESSED_SPACE, REAL_SPACE, Characters
from desktop_vlm.documents.text_order import (
    is_right_to_left,
    reading_order,
    with_brackets_paired,
    with_ligatures_in_order,
)
from desktop_vlm.page import Corners, Line, Word

# In sizes of the font:
_ABOVE, _BELOW = 0.8, 0.2  # a line's extent from its baseline
_RAISED, _SAME_LINE = 0.15, 0.55  # between two baselines
_LEAST_GAP, _WORD_GAP = 0.08, 0.17  # that parts words: if PDFium thinks so, and if it cannot know
_SPACED_GAP = 0.45  # wider than between any letters, however they are spaced
_KERNED = 0.3  # two letters that overlap by more stand one on the other
_WIDE_GAP, _JUSTIFIED_GAP = 0.9, 2.0  # that ends a line; and the same for a space in the midst of one piece of text
_OTHER_SIZE = 2.2  # times as large is another line

_COMPOSED = re.compile("[\u2f00-\u2fdf\ufb00-\ufdef\ufe70-\ufefc]")  # radicals, ligatures and Arabic's joined shapes
_ACCENTS = {0x60: "\u0300", 0x2C6: "\u0302", 0x2C7: "\u030c"} | {
    code: unicodedata.normalize("NFKC", chr(code))[1] for code in (0xA8, 0xAF, 0xB4, 0xB8, *range(0x2D8, 0x2DE))
}
_RAISED_DIGITS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_SOFT_HYPHEN = "\xad"

IsRuled = Callable[[float, float, float, float], bool]  # whether an upright rule runs through this box, in points


class Piece(NamedTuple):
    """A word, or as much of one as was drawn at once."""

    number: int  # in the order of the text
    text: str
    angle: int
    start: float
    end: float
    baseline: float
    size: float
    is_spaced: bool  # a space is known to stand before it
    is_justified: bool  # and was drawn with it and the piece before, so the gap may be wide


Run = list[Piece]  # from left to right


def lines_of(characters: Characters, page: tuple[float, float], is_ruled: IsRuled) -> tuple[Line, ...]:
    runs: list[Run] = []
    for piece in _pieces(characters) if len(characters) else ():
        if not runs or not _follows(runs[-1][-1], piece, _SPACED_GAP):
            runs.append([])
        runs[-1].append(piece)
    return tuple(filter(None, (_line(run, page) for row in _rows(runs) for run in _joined(row, is_ruled))))


def _pieces(each: Characters) -> Iterator[Piece]:
    sizes, gaps = np.maximum(each.sizes[1:], each.sizes[:-1]), each.starts[1:] - each.ends[:-1]
    steps, shifts = np.diff(each.starts), np.abs(np.diff(each.baselines))
    is_letter = each.are(str.isalnum)
    is_one_glyph = (steps == 0) & (shifts == 0) & (np.diff(each.owners) == 0)
    is_spaced = (each.spaces[1:] == REAL_SPACE) | (each.spaces[1:] == GUESSED_SPACE) & (gaps > _LEAST_GAP * sizes)
    is_apart = is_spaced | (gaps > _SPACED_GAP * sizes) | (steps < -_SPACED_GAP * sizes) | (np.diff(each.angles) != 0)
    is_apart |= (gaps < -_KERNED * sizes) & (np.diff(each.owners) != 0) & is_letter[1:] & is_letter[:-1]
    # PDFium's own reordering of lines with right-to-left letters is crude, so their glyphs are placed one by one.
    backward = np.unique(each.baselines[each.are(is_right_to_left)].round())
    is_loose = (np.abs(each.baselines[1:, None] - backward) < sizes[:, None] / 2).any(axis=1)
    is_mark = each.are(lambda one: unicodedata.category(one) == "Mn")[1:] & (shifts < sizes)
    is_apart = (is_apart | is_loose | (shifts > _RAISED * sizes)) & ~is_one_glyph & ~is_mark
    firsts, text = np.flatnonzero(np.r_[True, is_apart]), _with_accents(each)
    texts = ["".join(text[first:last]) for first, last in pairwise([*firsts.tolist(), len(text)])]
    return map(
        Piece,
        count(),
        with_ligatures_in_order(texts) if len(backward) else texts,
        each.angles[firsts].tolist(),
        np.minimum.reduceat(each.starts, firsts).tolist(),
        np.maximum.reduceat(each.ends, firsts).tolist(),
        each.baselines[firsts].tolist(),
        np.maximum.reduceat(each.sizes, firsts).tolist(),
        np.r_[False, is_spaced & ~is_loose][firsts].tolist(),
        np.r_[False, (each.spaces[1:] == REAL_SPACE) & (np.diff(each.owners) == 0)][firsts].tolist(),
    )


def _with_accents(each: Characters) -> list[str]:
    """TeX draws an accent and its letter one over the other."""
    text = [chr(code) for code in each.codes.tolist()]
    for at in np.flatnonzero(np.isin(each.codes, list(_ACCENTS))).tolist():
        middle = (each.starts[at] + each.ends[at]) / 2
        for other in (at + 1, at - 1):
            if 0 <= other < len(text) and text[other].isalpha() and each.starts[other] < middle < each.ends[other]:
                text[other], text[at] = text[other].replace("\u0131", "i") + _ACCENTS[each.codes[at]], ""
                break
    return text


def _follows(last: Piece, piece: Piece, widest: float) -> bool:
    size = max(last.size, piece.size)
    return (
        -_KERNED * size < piece.start - last.end < widest * size
        and piece.start >= last.start
        and piece.angle == last.angle
        and abs(piece.baseline - last.baseline) < _SAME_LINE * size
        and size < _OTHER_SIZE * min(last.size, piece.size)
    )


def _main(run: Run) -> Piece:
    return max(run, key=lambda piece: piece.size)


def _rows(runs: list[Run]) -> list[list[Run]]:
    rows: list[tuple[Piece, list[Run]]] = []
    for main, run in sorted(((_main(run), run) for run in runs), key=lambda each: (each[0].angle, each[0].baseline)):
        first = rows[-1][0] if rows else None
        if not first or first.angle != main.angle or main.baseline - first.baseline > _SAME_LINE * main.size:
            rows.append((main, []))
        rows[-1][1].append(run)
    return [row for _, row in rows]


def _joined(row: list[Run], is_ruled: IsRuled) -> list[Run]:
    def goes_on(last: Piece, piece: Piece) -> bool:
        is_justified = piece.is_justified and piece.number == last.number + 1
        return _follows(last, piece, _JUSTIFIED_GAP if is_justified else _WIDE_GAP) and not (
            piece.angle == 0
            and piece.start - last.end > _SPACED_GAP * piece.size / 2
            and is_ruled(last.end, piece.baseline - _ABOVE * piece.size, piece.start, piece.baseline)
        )

    lines: list[Run] = []
    for run in sorted(row, key=lambda run: run[0].start):
        if line := next((line for line in lines[:-5:-1] if goes_on(line[-1], run[0])), None):
            line += run
        else:
            lines.append(run)
    return lines


def _line(run: Run, page: tuple[float, float]) -> Line | None:
    main = _main(run)
    cos, sin = math.cos(math.radians(main.angle)), math.sin(math.radians(main.angle))
    top, bottom = main.baseline - _ABOVE * main.size, main.baseline + _BELOW * main.size
    dx, dy = cos / page[0], sin / page[1]
    x0, y0, x1, y1 = -top * sin / page[0], top * cos / page[1], -bottom * sin / page[0], bottom * cos / page[1]

    def corners(pieces: Run) -> Corners:
        a, b = min([piece.start for piece in pieces]), max([piece.end for piece in pieces])
        return (
            (x0 + a * dx, y0 + a * dy),
            (x0 + b * dx, y0 + b * dy),
            (x1 + b * dx, y1 + b * dy),
            (x1 + a * dx, y1 + a * dy),
        )

    def text_of(piece: Piece) -> str:
        """A footnote's mark or a power must not pass for one more digit of a figure."""
        is_raised = piece.size < 0.9 * main.size and main.baseline - piece.baseline > _RAISED * main.size
        return piece.text.translate(_RAISED_DIGITS) if is_raised else piece.text

    spaced: list[Piece | None] = [run[0]]  # None is a space
    for last, piece in pairwise(run):
        is_apart = piece.is_spaced or piece.start - last.end > _WORD_GAP * max(last.size, piece.size)
        spaced += (None, piece) if is_apart else (piece,)
    is_backward = any(not piece.text.isascii() and is_right_to_left(piece.text[0]) for piece in run)
    if is_backward:
        spaced = [spaced[place] for place in reading_order([piece.text if piece else " " for piece in spaced])]
    groups = [[*filter(None, group)] for is_word, group in groupby(spaced, bool) if is_word]
    found = [(text, group) for group in groups for text in _plain("".join(map(text_of, group))).split()]
    texts = [text for text, _ in found]
    texts = with_brackets_paired(texts) if is_backward else texts
    words = tuple(Word(text, 1.0, corners=corners(group)) for text, (_, group) in zip(texts, found, strict=True))
    return Line(" ".join(texts), 1.0, words, corners=corners(run)) if words else None


def _plain(text: str) -> str:
    if text.isascii():
        return text
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace(_SOFT_HYPHEN, "-")
    return unicodedata.normalize("NFC", _COMPOSED.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text))
