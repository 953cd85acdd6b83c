"""Whether a PDF's text layer says what its page shows. A font may give each of its glyphs any letter."""

import math
import re
import unicodedata
from collections.abc import Sequence
from difflib import SequenceMatcher

from PIL import Image, ImageStat

from desktop_vlm.cancel import Cancel
from desktop_vlm.page import Line
from desktop_vlm.pictures.decoded import digest
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.pipelines.layout.pieces import line_of, words_of
from desktop_vlm.pipelines.reader import Reader

_SAMPLES, _WORDS = 4, 5  # runs of words that are read, and the words in each
_HEIGHT, _PITCH, _MARGIN, _WIDEST = 32, 64, 24, 1200  # pixels, of the picture that they are put together in
_SURE, _SURE_OF_DIGIT = 0.9, 0.95
_LEAST_ALIKE = 0.75
_LATIN = re.compile("[\x00-\u024f\u1e00-\u1eff]*")


def matches_pixels(reader: Reader, picture: Picture, cancel: Cancel) -> bool:
    """Reads a few lines that have most of the page's characters between them."""
    samples = _samples(picture.text_layer, picture.image.size)
    if not samples:
        return True
    image = _stacked(picture.image, samples)
    found = reader.read(Picture(picture.name, image, image.size, digest(image), 0), cancel)
    if found.rotation:
        return True
    differences = 0
    for place, sample in enumerate(samples):
        read = sorted((line for line in found.lines if _place(line.corners, len(samples)) == place), key=_left)
        said, shown = _letters(sample.text), _letters("".join(line.text for line in read))
        is_latin = bool(_LATIN.fullmatch(said))
        if any(_place(corners, len(samples)) == place for corners in found.unread):
            differences += is_latin and sum(map(str.isalpha, said)) > 5
        elif read and min(line.confidence for line in read) >= _SURE:
            if is_latin and _has_other_digits(said, read):
                return False
            # Latin look-alikes for another script say nothing against the layer.
            is_comparable = is_latin or not _LATIN.fullmatch(shown)
            differences += is_comparable and SequenceMatcher(None, said, shown).ratio() < _LEAST_ALIKE
    return differences < len(samples) / 2


def _left(line: Line) -> float:
    return line.left


def _place(corners: Sequence[tuple[float, float]], count: int) -> int:
    return int(sum(y for _, y in corners) / 4 * count)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))


def _has_other_digits(said: str, read: Sequence[Line]) -> bool:
    """One word, read without doubt, has a digit where the layer has another."""
    letters = [(letter, word.confidence) for line in read for word in words_of(line) for letter in _letters(word.text)]
    shown = "".join(letter for letter, _ in letters)
    if len(said) == len(shown):
        pairs = list(zip(said, letters, strict=True))
    else:
        changes = SequenceMatcher(None, said, shown).get_opcodes()
        pairs = [
            pair for _, a, b, c, d in changes if b - a == d - c for pair in zip(said[a:b], letters[c:d], strict=True)
        ]
    return any(
        one != other and one.isdigit() and other.isdigit() and confidence >= _SURE_OF_DIGIT
        for one, (other, confidence) in pairs
    )


def _extent(line: Line, size: tuple[int, int]) -> tuple[float, float]:
    first, second, _, last = ((x * size[0], y * size[1]) for x, y in line.corners)
    return math.dist(first, second), math.dist(first, last)


def _samples(lines: Sequence[Line], size: tuple[int, int]) -> list[Line]:
    runs = {}
    for line in lines:
        words = words_of(line) if _extent(line, size)[1] >= 10 else ()
        for start in range(0, len(words), _WORDS):
            run = words[start : start + _WORDS]
            if 2 <= len(letters := [each for word in run for each in word.text if each.isalnum()]) <= 70:
                runs[frozenset(letters)] = run
    chosen: list[Line] = []
    seen: set[str] = set()
    while runs and len(chosen) < _SAMPLES:
        best = max(runs, key=lambda letters: sum(5 if each.isdigit() else 1 for each in letters - seen))
        chosen.append(line_of(runs.pop(best), 1.0))
        seen |= best
    return chosen


def _stacked(page: Image.Image, samples: Sequence[Line]) -> Image.Image:
    strips = []
    for sample in samples:
        length, height = _extent(sample, page.size)
        first, second, third, fourth = ((x * page.width, y * page.height) for x, y in sample.corners)
        size = (max(1, min(round(length), 8 * _WIDEST)), max(1, round(height)))
        strip = page.transform(size, Image.Transform.QUAD, (*first, *fourth, *third, *second), Image.Resampling.BICUBIC)
        strips.append(strip.resize((max(1, min(round(size[0] * _HEIGHT / size[1]), _WIDEST)), _HEIGHT)))
    image = Image.new("RGB", (max(strip.width for strip in strips) + 2 * _MARGIN, _PITCH * len(strips)))
    for place, strip in enumerate(strips):
        paper = tuple(ImageStat.Stat(strip).median)
        image.paste(paper, (0, place * _PITCH, image.width, (place + 1) * _PITCH))
        image.paste(strip, (_MARGIN, place * _PITCH + (_PITCH - _HEIGHT) // 2))
    return image
