"""Which recogniser's reading of a line to take, and which lines are in a script that none of them knows.

A recogniser passes over letters that it lacks, or spells them unsurely in others that look like them. Poor print in its
own script it mostly still reads with confidence, and where it does not, the detector is unsure of the line too. So a
line that is clearly print and is badly read is foreign, and casts doubt on its neighbours.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from desktop_vlm.families.ppocr_lines import Reading, Spelling

_CLEAR, _FAIRLY_CLEAR = 0.905, 0.85  # the detector's score
_LEAST_LENGTH = 2.5  # heights; a shorter line may be an icon
_SURE, _GOOD, _POOR, _BAD = 0.96, 0.9, 0.65, 0.5  # a reading's quality
_SKIPPED_WORD = 8  # frames
_SIGNATURE_LENGTH, _SIGNATURE_DENSITY = 7, 0.22  # at most; heights, and a share
_NEIGHBOURHOOD = 6  # heights
_BENEFIT_OF_DOUBT = 4.0  # as if a well-read line of so many heights lay beside each line
_MOST_SUSPICION = 0.3
_USUAL_SCRIPT = 0.05  # what a reading's quality gains from being in the script of the lines around it

# What Cyrillic, Greek and Hebrew words can be spelled in, with nothing passed over.
_LOOK_ALIKES = re.compile(r"[ABCEHIJKMNOPTXYZ3²³aceijkmnoprsuxy\W]*")
_GREEK, _LETTER = "[\u0391-\u03c9]", "[A-Za-z\u00c0-\u03c9]"
_GREEK_IN_WORD = re.compile(f"{_LETTER}({_LETTER}{_GREEK}|{_GREEK}{_LETTER}){_LETTER}")
_FIGURE = re.compile(r"\W*\d[\d\W]+")
_GREEK_ACCENT = "\N{GREEK SMALL LETTER ALPHA WITH TONOS}"


def is_beyond_doubt(reading: Reading) -> bool:
    """Whether no other recogniser need be asked."""
    return _merit(reading) >= _SURE and _is_distinct(reading.text) and not _stray_greek(reading.text, reading)


def best_of(readings: Sequence[Reading]) -> Reading:
    """Of one line, by several recognisers."""
    best = max(readings, key=_merit)
    return replace(best, rivals=tuple(each for each in readings if each is not best))


def in_script_of(neighbours: Sequence[Reading], reading: Reading) -> Reading:
    """Where two recognisers read a line about as well, the one that clearly does better on the lines around it."""
    if not reading.rivals:
        return reading
    wins = Counter(
        each.alphabet
        for each in neighbours
        if _merit(each) > max([_POOR, *(_merit(rival) + _USUAL_SCRIPT for rival in each.rivals)])
        and _is_distinct(each.text)
        and not _FIGURE.fullmatch(each.text)
    )
    usual = max(wins, key=wins.__getitem__, default=None)
    return max((reading, *reading.rivals), key=lambda each: _merit(each) + _USUAL_SCRIPT * (each.alphabet is usual))


def is_foreign(reading: Reading, neighbours: Sequence[Reading]) -> bool:
    """Whether some or all of a line is in a script that is not installed. It is one of its own neighbours."""
    if _is_plainly_foreign(reading):
        return True
    if is_beyond_doubt(reading):
        return False
    box, against, weights = reading.box, 0.0, _BENEFIT_OF_DOUBT
    for each in neighbours:
        if _is_witness(each):
            distance = math.dist((box.x, box.y), (each.box.x, each.box.y)) / (_NEIGHBOURHOOD * box.height)
            weight = each.box.length / each.box.height / (1 + distance**2)
            against += weight * min(1, max(0, (_GOOD - _merit(each)) / (_GOOD - _POOR)))
            weights += weight
    return against > _MOST_SUSPICION * weights


def is_trusted(word: Spelling, line: Reading) -> bool:
    """Whether a word of a foreign line, such as a price or a brand, is surely as it was read."""
    if (
        word.skipped > 1
        or word.confidence < (_GOOD if line.confidence >= _SURE else _SURE)
        or _stray_greek(word.text, line)
    ):
        return False
    if line.confidence >= _SURE and line.coverage > _POOR and _is_distinct(line.text):  # only a word or two is foreign
        return True
    return _is_distinct(word.text) and len(word.text) >= (3 if line.confidence < _GOOD else 2)


def _is_distinct(text: str) -> bool:
    """Whether it could not be look-alikes of another script's letters."""
    return bool(_FIGURE.fullmatch(text)) or text.isdecimal() or (len(text) > 1 and not _LOOK_ALIKES.fullmatch(text))


def _is_witness(reading: Reading) -> bool:
    """Whether a line says anything about the script around it."""
    is_clear = reading.box.score >= _CLEAR and reading.box.is_long and not _may_be_signature(reading)
    return is_clear and (_merit(reading) < _GOOD or _is_distinct(reading.text))


def _may_be_signature(reading: Reading) -> bool:
    """A short run of thin strokes, some of which pass for letters."""
    is_short = reading.box.length < _SIGNATURE_LENGTH * reading.box.height
    return is_short and reading.density < _SIGNATURE_DENSITY and bool(reading.words)


def _is_plainly_foreign(reading: Reading) -> bool:
    box = reading.box
    if sum(_stray_greek(word.text, reading) for word in reading.words if len(word.text) > 3) >= 3:
        return True
    if box.length < _LEAST_LENGTH * box.height or not reading.inked or _may_be_signature(reading):
        return False
    if box.score >= _CLEAR:
        return reading.quality < _BAD or reading.longest_skip >= _SKIPPED_WORD
    return box.score >= _FAIRLY_CLEAR and reading.skipped >= _SKIPPED_WORD and reading.coverage < 0.3


def _merit(reading: Reading) -> float:
    is_greek = _GREEK_ACCENT not in reading.alphabet and _GREEK_IN_WORD.search(reading.text)
    return min(reading.quality, _POOR) if is_greek else reading.quality


def _stray_greek(text: str, line: Reading) -> int:
    """The default recogniser has Greek letters for formulas, but no accents, and mixes them with Latin ones."""
    return 0 if _GREEK_ACCENT in line.alphabet else len(re.findall(_GREEK, text))
