"""Pages made from typed text, as a reader would give them, with or without its usual faults."""

import math
import re

from desktop_vlm.page import Line, Word
from desktop_vlm.pipelines.layout import page_of_lines

_WIDTH, _HEIGHT, _PITCH = 12, 22, 28  # pixels of a character, and from one row to the next


def page_of(text, chance=None, unclear=(), curl=0):
    """Two spaces or more part a row's lines, and a row that starts with ^ is in large print.

    With a `chance`, spaces are lost, letters and digits are mistaken for each other, and the page is askew.
    Words in `unclear` are read with little confidence. `curl` is the share of a row by which the last amounts drop.
    """
    rows = text.strip("\n").split("\n")
    size = (_WIDTH * (max(map(len, rows)) + 16), _PITCH * (len(rows) + 8))
    angle = math.radians(chance.uniform(-3, 3)) if chance else 0

    def corners(start, end, middle, height):
        left, right, top, bottom = _WIDTH * (start + 8), _WIDTH * (end + 8), middle - height / 2, middle + height / 2
        box = ((left, top), (right, top), (right, bottom), (left, bottom))
        return tuple(
            ((x - (y - size[1] / 2) * angle) / size[0], (y + (x - size[0] / 2) * angle) / size[1]) for x, y in box
        )

    lines = []
    for place, row in enumerate(rows):
        height = _HEIGHT * (1.5 if row.startswith("^") else 1)
        for cell in re.finditer(r"\S+(?: \S+)*", re.sub(r"^\^", " ", row)):
            middle = _PITCH * (place + 4) + (chance.uniform(-2, 2) if chance else 0)
            middle += curl * _PITCH * bool(cell.start() > 12 and re.fullmatch(r"\D{0,3}\d+[.,]\d\d", cell[0]))
            read = _misread(cell[0], chance) if chance else cell[0]
            scale = len(cell[0]) / len(read)
            words = tuple(
                Word(
                    word[0],
                    0.5 if word[0] in unclear else 0.99,
                    corners=corners(*(cell.start() + scale * at for at in word.span()), middle, height),
                )
                for word in re.finditer(r"\S+", read)
            )
            lines.append(Line(read, 0.98, words, corners=corners(*cell.span(), middle, height)))
    return page_of_lines(lines, size)


def _misread(text, chance):
    faults = (
        (r"(?<=[A-Za-z:]) (?=[A-Za-z\d$£€])", "", 0.15),
        (r"(?<=\d\.\d)0\b|(?<=\d\.)0(?=\d\b)", "O", 0.05),
        (r"(?<=[A-Z])O(?=[A-Z])", "0", 0.04),
        (r"(?<=[a-z]{3})l\b", "1", 0.06),
        (r"(?<=/\d{4}) (?=\d\d?:)", "", 0.4),
    )
    for pattern, fault, rate in faults:
        text = re.sub(
            pattern, lambda found, fault=fault, rate=rate: fault if chance.random() < rate else found[0], text
        )
    return text
