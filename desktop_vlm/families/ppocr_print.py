"""From the readings of a picture's lines to its `Print`: what is kept, where it is cut, and its order and place."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import cast

from desktop_vlm.families.ppocr_boxes import LineBox
from desktop_vlm.families.ppocr_lines import Reading, Spelling, mean_confidence
from desktop_vlm.families.ppocr_scripts import in_script_of, is_foreign, is_trusted
from desktop_vlm.page import Corners, Line, Print, Word

Size = tuple[int, int]

_BEHIND, _AHEAD = 12, 6  # lines that count as one line's neighbours
_SURE, _LEAST_ALONE, _LEAST_IF_SHORT, _LEAST = 0.9, 0.75, 0.6, 0.5  # confidence
_LEAST_SCORE_ALONE = 0.8  # the detector's, where there is no other print
_WIDE_GAP = 1.25  # heights
_MARGIN = 0.1  # heights, before and after a word's ink

_IDEOGRAPH = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]")
_FROM_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_MIRRORED = str.maketrans("()[]{}<>«»", ")(][}{><»«")
# Over characters' directions, each as one letter: right to left, left to right, digit, in a number, space or other.
_DIRECTIONS = {"R": "R", "AL": "R", "NSM": "R", "L": "L", "EN": "9", "AN": "9", "ES": ".", "CS": ".", "ET": "%"}
_LEFT_TO_RIGHT, _RIGHT_TO_LEFT = re.compile(r"L[^R]*[L9]|%?9(?:\.?9)*%?"), re.compile(r"R(?:[^L]*R)?")


class PrintBuilder:
    """Takes the boxes' readings in order. A line is settled once the next few are read, and never changes after."""

    def __init__(self, boxes: Sequence[LineBox], size: Size, angle: float) -> None:
        self._size, self._rotation = size, -round(angle / (math.pi / 2)) % 4 * 90
        self._places = [_corners(box.facing(angle), size) for box in boxes]
        self._readings: list[Reading] = []
        self._lines: list[Line] = []
        self._unread: list[Corners] = []
        self._has_print = self._has_ideographs = False
        self.settled = 0

    def add(self, reading: Reading) -> None:
        self._readings.append(reading)
        if reading.confidence >= _SURE and len(reading.text) > 2:
            self._has_print = True
            self._has_ideographs |= bool(_IDEOGRAPH.search(reading.text))
        count = len(self._readings)
        while self.settled < (count if count == len(self._places) else count - _AHEAD):
            self._settle(self._readings[self.settled], self._readings[max(0, self.settled - _BEHIND) :])
            self.settled += 1

    def so_far(self) -> Print:
        pending = tuple(self._places[self.settled :])
        return Print(tuple(self._lines), self._rotation if self._lines or pending else 0, tuple(self._unread), pending)

    def _settle(self, reading: Reading, neighbours: Sequence[Reading]) -> None:
        reading = in_script_of(neighbours, reading)
        words = reading.words
        if is_foreign(reading, neighbours):
            self._unread.append(_corners(reading.box, self._size))
            words = [word for word in words if is_trusted(word, reading)]
        elif not self._is_print(reading):
            return
        self._lines += [_line(run, reading.box, self._size) for run in _runs(words, reading.box)]

    def _is_print(self, reading: Reading) -> bool:
        """Dust, icons and the things in a photo are read too: unsurely, and as a character or two, often Chinese."""
        text, confidence = reading.text, reading.confidence
        if len(text) > 3:
            return confidence >= _SURE or reading.quality >= (_LEAST if self._has_print else _LEAST_ALONE)
        if not self._has_print:
            return confidence >= _SURE and reading.box.score >= _LEAST_SCORE_ALONE and any(map(str.isalnum, text))
        return confidence >= (_SURE if _IDEOGRAPH.search(text) and not self._has_ideographs else _LEAST_IF_SHORT)


def _runs(words: Sequence[Spelling], box: LineBox) -> Iterator[Sequence[Spelling]]:
    """The detector may join a table's cells."""
    gaps = [(other.start - one.end) * box.length / box.height for one, other in pairwise(words)]
    cuts = [index for index, gap in enumerate(gaps, 1) if gap > _WIDE_GAP]
    return (words[start:end] for start, end in pairwise([0, *cuts, len(words)]) if start < end)


def _line(spellings: Sequence[Spelling], box: LineBox, size: Size) -> Line:
    def place(first: Spelling, last: Spelling) -> Corners:
        margin = _MARGIN * box.height / box.length
        return _corners(box.part(max(0, first.start - margin), min(1, last.end + margin)), size)

    shown = " ".join(each.text for each in spellings)
    if not _IDEOGRAPH.search(shown):
        shown = shown.translate(_FROM_FULL_WIDTH)
    letters = [(letter, index) for index, word in enumerate(shown.split(" ")) for letter in f"{word} "][:-1]
    texts: dict[int, str] = {}  # by the word's place from the left, in the order of reading
    for at, is_reversed in logical_order(shown):
        letter, index = letters[at]
        if letter != " ":
            texts[index] = texts.get(index, "") + (letter.translate(_MIRRORED) if is_reversed else letter)
    words = tuple(
        Word(text, round(spellings[index].confidence, 4), corners=place(spellings[index], spellings[index]))
        for index, text in texts.items()
    )
    confidence = round(mean_confidence(spellings), 4)
    return Line(" ".join(texts.values()), confidence, words, corners=place(spellings[0], spellings[-1]))


def logical_order(shown: str) -> list[tuple[int, bool]]:
    """A recogniser spells from left to right. For each character as it is typed: its place, and if it runs leftwards.

    This undoes Unicode's bidirectional algorithm, for a line without explicit embeddings.
    """
    classes = [*map(unicodedata.bidirectional, shown)]
    kinds = "".join(_DIRECTIONS.get(each, " ") for each in classes)
    if "AL" in classes:  # in Arabic, a sign such as % is no part of its number
        kinds = kinds.replace("%", " ")
    order = [(at, False) for at in range(len(shown))]
    is_leftwards = kinds.count("R") > kinds.count("L")
    for start, end in [(0, len(shown))] if is_leftwards else [run.span() for run in _RIGHT_TO_LEFT.finditer(kinds)]:
        part = [(at, True) for at in range(start, end)]
        for run in _LEFT_TO_RIGHT.finditer(kinds[start:end]):
            part[slice(*run.span())] = [(start + at, False) for at in reversed(range(*run.span()))]
        order[start:end] = reversed(part)
    return order


def _corners(box: LineBox, size: Size) -> Corners:
    return cast(Corners, tuple(map(tuple, (box.corners() / size).round(6).tolist())))
