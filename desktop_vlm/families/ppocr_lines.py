"""Cutting a line out of a picture, and spelling it from the recogniser's frames (greedy CTC decoding)."""

import math
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import fmean

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from desktop_vlm.families.family import Pixels
from desktop_vlm.families.ppocr_boxes import LineBox
from desktop_vlm.families.ppocr_views import paper_colour
from desktop_vlm.graph.weights import Floats

LINE_HEIGHT = 48  # pixels, as the recogniser sees a line
_FRAME = 8  # pixels along the line for each of its outputs
_MOST_FRAMES, _CONTEXT = 96, 8  # a longer line is read in pieces, each with so many frames of its neighbours
_REACH = 2  # frames on either side of a character's own that its ink may cover; one more for an ideograph
_LEAST_MARK, _MOST_MARK = 18, 62  # pixels wide
_SURE = 0.85  # a line's confidence, below which what was not read may well be letters
_SHADED = 0.45  # a density of ink at which shading would pass for letters that were skipped
_SPACE_ODDS = 0.2  # the recogniser leaves spaces out more often than it adds them
_WORD_GAP, _SPACE_GAP = 8, 22  # pixels of paper that may be a space, and that are one whatever the recogniser says


@dataclass(frozen=True)
class Character:
    text: str
    confidence: float
    frame: int

    @property
    def column(self) -> int:
        return self.frame * _FRAME + _FRAME // 2


@dataclass(frozen=True)
class Spelling:
    """One word."""

    characters: Sequence[Character]
    start: float  # as shares of the line's length
    end: float
    skipped: int  # frames beside its characters that show a letter's worth of ink, and gave nothing

    @cached_property
    def text(self) -> str:
        return "".join(each.text for each in self.characters)

    @property
    def confidence(self) -> float:
        return min(each.confidence for each in self.characters)


@dataclass(frozen=True)
class Reading:
    box: LineBox
    words: Sequence[Spelling]  # from left to right
    inked: int  # frames that show a letter's worth of ink
    skipped: int  # those of them that gave nothing
    longest_skip: int  # the most of those that lie between two characters
    density: float  # of ink, in the columns that have any
    alphabet: frozenset[str]  # the recogniser's
    rivals: Sequence["Reading"] = ()  # other recognisers'

    @cached_property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    @cached_property
    def confidence(self) -> float:
        return mean_confidence(self.words)

    @property
    def coverage(self) -> float:
        return 1 - self.skipped / max(1, self.inked)

    @property
    def quality(self) -> float:
        """A recogniser passes over letters that it does not know, and may be sure of all the rest."""
        return self.confidence * self.coverage


def mean_confidence(words: Sequence[Spelling]) -> float:
    confidences = [each.confidence for word in words for each in word.characters]
    return sum(confidences) / len(confidences) if confidences else 0.0


class LineImage:
    """A line as the recogniser sees it, and where along it there is ink."""

    def __init__(self, picture: Image.Image, box: LineBox) -> None:
        self.box = box
        self.frames = max(2, round(box.length / box.height * LINE_HEIGHT / _FRAME))
        line = _cut_out(picture, box, self.frames * _FRAME)
        self.pixels: Pixels = np.asarray(line)
        grey = np.asarray(line.convert("L"), np.float32)
        contrast = np.abs(grey[LINE_HEIGHT // 6 : -LINE_HEIGHT // 6] - np.median(grey[::4, ::4]))
        ink = contrast > max(8.0, 0.4 * float(np.percentile(contrast[::2, ::2], 98)))
        self.has_ink: NDArray[np.bool_] = ink.any(axis=0)  # for each column of pixels
        self.density = float(ink.sum() / max(1, self.has_ink.sum()) / len(ink))
        by_frame = ink.reshape(len(ink), self.frames, _FRAME)
        rows = by_frame.any(axis=2).sum(axis=0)
        is_solid = by_frame.sum(axis=(0, 2)) > 0.9 * _FRAME * rows
        self.has_letter: NDArray[np.bool_] = (rows >= LINE_HEIGHT // 4) & ~is_solid  # for each frame; not dots or bars

    def gaps(self, start: int, end: int) -> list[tuple[int, int]]:
        """Runs of paper between these columns that are wide enough to part words; else the widest there is."""
        start = max(0, start)
        edges = np.flatnonzero(np.diff(self.has_ink[start:end], prepend=True, append=True)) + start
        gaps = list(zip(edges[::2].tolist(), edges[1::2].tolist(), strict=True)) or [((start + end) // 2,) * 2]
        least = min(_WORD_GAP, max(right - left for left, right in gaps))
        return [(left, right) for left, right in gaps if right - left >= least]

    def margin_before(self, column: int) -> int:
        """Where the word that has this column begins."""
        left, right = self.gaps(0, column)[-1]
        return right if right > left and (right - left >= _WORD_GAP or left == 0) else 0

    def margin_after(self, column: int) -> int:
        width = len(self.has_ink)
        left, right = self.gaps(column, width)[0]
        return left if right > left and (right - left >= _WORD_GAP or right == width) else width

    def without_marks(self, characters: Sequence[Character]) -> "LineImage":
        """Less any tick box, bullet or icon: ink of about a letter's size that stands apart and was not read."""
        width, columns = len(self.has_ink), np.array([each.column for each in characters])
        runs = np.flatnonzero(np.diff(self.has_ink, prepend=False, append=False)).reshape(-1, 2)
        is_unread = np.searchsorted(columns, runs[:, 0] - _FRAME // 2) == np.searchsorted(
            columns, runs[:, 1] + _FRAME // 2
        )
        bare = copy(self)
        bare.has_ink, bare.has_letter = self.has_ink.copy(), self.has_letter.copy()
        for first, end in np.flatnonzero(np.diff(is_unread, prepend=False, append=False)).reshape(-1, 2).tolist():
            left, right = runs[first, 0], runs[end - 1, 1]
            gaps = (left - runs[first - 1, 1] if first else width, runs[end, 0] - right if end < len(runs) else width)
            if _LEAST_MARK <= right - left <= _MOST_MARK and min(gaps) >= _WORD_GAP / 2 and max(gaps) >= _WORD_GAP:
                bare.has_ink[left:right] = bare.has_letter[left // _FRAME : math.ceil(right / _FRAME)] = False
        return bare

    def pieces(self) -> Iterator[tuple[int, int]]:
        """Ranges of frames that are short enough to read at once, parted at gaps."""
        start = 0
        while self.frames - start > _MOST_FRAMES:
            latest = min(start + _MOST_FRAMES, self.frames - 2 * _CONTEXT)
            end = sum(self.gaps((start + _MOST_FRAMES // 2) * _FRAME, latest * _FRAME)[-1]) // 2 // _FRAME
            yield start, end
            start = end
        yield start, self.frames


def _cut_out(picture: Image.Image, box: LineBox, width: int) -> Image.Image:
    corners = box.corners()
    left, top = np.clip(np.floor(corners.min(axis=0)) - 2, 0, np.subtract(picture.size, 1)).astype(int).tolist()
    right, bottom = np.clip(np.ceil(corners.max(axis=0)) + 2, (left + 1, top + 1), picture.size).astype(int).tolist()
    factor = max(1, math.floor(box.height / LINE_HEIGHT + 0.5))  # averaged first, or thin strokes could be missed
    region = (
        picture.reduce(factor, (left, top, right, bottom)) if factor > 1 else picture.crop((left, top, right, bottom))
    )
    (a, d), (b, e) = box.axes * [[box.length / width], [box.height / LINE_HEIGHT]] / factor
    c, f = (corners[0] - (left, top)) / factor
    return region.transform(
        (width, LINE_HEIGHT),
        Image.Transform.AFFINE,
        (a, b, c, d, e, f),
        Image.Resampling.BICUBIC,
        fillcolor=paper_colour(region),
    )


@dataclass(frozen=True)
class Recogniser:
    classes: Sequence[str]  # the first is CTC's blank, and the last a space
    logits: Callable[[Pixels], Floats]  # [frames, classes]

    @cached_property
    def alphabet(self) -> frozenset[str]:
        return frozenset(self.classes)

    def read(self, line: LineImage) -> Reading:
        characters: list[Character] = []
        space_odds = np.zeros(line.frames, np.float32)
        is_skipped = np.full(line.frames, line.density < _SHADED)
        for start, end in line.pieces():
            first = max(0, start - _CONTEXT)
            logits = self.logits(line.pixels[:, first * _FRAME : (end + _CONTEXT) * _FRAME])[
                start - first : end - first
            ]
            best = logits.argmax(axis=1)
            peaks = logits[np.arange(len(best)), best]
            space_odds[start:end] = np.exp(logits[:, -1] - peaks)
            for run_start, run_end in pairwise(np.flatnonzero(np.diff(best, prepend=-1, append=-1)).tolist()):
                if (text := self.classes[best[run_start]]).isspace():
                    space_odds[start + run_start] = 1
                elif text:
                    frame = run_start + int((peaks - logits[:, 0])[run_start:run_end].argmax())
                    characters.append(
                        Character(text, 1 / float(np.exp(logits[frame] - peaks[frame]).sum()), start + frame)
                    )
                    reach = _REACH + (unicodedata.east_asian_width(text[0]) in "WF")
                    is_skipped[max(0, start + run_start - reach) : start + run_end + reach] = False
        if characters and fmean(each.confidence for each in characters) >= _SURE:
            line = line.without_marks(characters)
        is_skipped &= line.has_letter
        words = _words(characters, space_odds, line, is_skipped)
        skips = np.add.reduceat(is_skipped, [0, *(each.frame for each in characters)], dtype=int)
        return Reading(
            line.box,
            words,
            int(line.has_letter.sum()),
            int(is_skipped.sum()),
            int(skips.max()),
            line.density,
            self.alphabet,
        )


def _words(
    characters: Sequence[Character], space_odds: Floats, line: LineImage, is_skipped: NDArray[np.bool_]
) -> list[Spelling]:
    """A word reaches to the gaps on either side of it."""
    if not characters:
        return []
    width = len(line.has_ink)
    firsts, edges = [0], [line.margin_before(characters[0].column)]
    for index, (one, other) in enumerate(pairwise(characters), 1):
        is_space = space_odds[one.frame + 1 : other.frame].max(initial=0) >= _SPACE_ODDS
        if is_space or (other.column - one.column > _SPACE_GAP and (one.text + other.text).isascii()):
            gaps = line.gaps(one.column, other.column)
            if is_space or gaps[-1][1] - gaps[0][0] >= _SPACE_GAP:
                firsts.append(index)
                edges += [gaps[0][0], gaps[-1][1]]
    edges.append(line.margin_after(characters[-1].column))
    words = []
    for (first, last), left, right in zip(pairwise([*firsts, len(characters)]), edges[::2], edges[1::2], strict=True):
        skipped = int(is_skipped[left // _FRAME : right // _FRAME].sum())
        words.append(Spelling(characters[first:last], left / width, right / width, skipped))
    return words
