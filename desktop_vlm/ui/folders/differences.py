"""Drawing a text with the words marked that another text lacks."""

import re
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRect
from PySide6.QtGui import QColor, QPainter, QTextCharFormat, QTextLayout, QTextOption

from desktop_vlm.ui.widgets.colours import Colours
from desktop_vlm.wording import one_line

_MOST_WORDS = 300  # that are compared, from the first that differs
_LEAD = 10  # words and spaces that are shown before the first change


class Marked(NamedTuple):
    text: str
    spans: tuple[tuple[int, int], ...] = ()


@lru_cache(maxsize=128)
def compared(before: str, after: str) -> tuple[Marked, Marked]:
    """A long start that they share is cut, so that the change is in sight."""
    old, new = (re.findall(r"\w+|\W", one_line(text)) for text in (before, after))
    same = next((place for place, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
    start = same - _LEAD if same > 3 * _LEAD else 0
    old, new = (["…"] * bool(start) + words[start : start + _MOST_WORDS] for words in (old, new))
    steps = [step for step in SequenceMatcher(str.isspace, old, new, False).get_opcodes() if step[0] != "equal"]
    return _marked(old, [step[1:3] for step in steps]), _marked(new, [step[3:5] for step in steps])


def paint(painter: QPainter, place: QRect, marked: Marked, is_old: bool, colours: Colours) -> None:
    """What goes is struck through and what comes is underlined, so that colour is not the only sign."""
    colour: QColor = colours.alarm if is_old else colours.good
    look, option, layout = QTextCharFormat(), QTextOption(), QTextLayout(marked.text, painter.font())
    look.setForeground(colour)
    look.setBackground(colours.tint(colour))
    look.setFontStrikeOut(is_old)
    look.setFontUnderline(not is_old)
    ranges = [QTextLayout.FormatRange() for _ in marked.spans]
    for each, span in zip(ranges, marked.spans, strict=True):
        start, end = (len(marked.text[:at].encode("utf-16-le", "replace")) // 2 for at in span)  # as Qt counts
        each.start, each.length, each.format = start, end - start, look
    option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    layout.setTextOption(option)
    layout.setFormats(ranges)
    metrics, end = painter.fontMetrics(), 0
    room = max(1, place.height() // metrics.lineSpacing())
    layout.beginLayout()
    while layout.lineCount() < room and (line := layout.createLine()).isValid():
        line.setLineWidth(place.width() - metrics.horizontalAdvance("…"))
        line.setPosition(QPointF(0, line.lineNumber() * metrics.lineSpacing()))
        end = line.textStart() + line.textLength()
    layout.endLayout()
    top = place.top() + (place.height() - layout.lineCount() * metrics.lineSpacing()) // 2
    painter.setPen(colours.text)
    layout.draw(painter, QPointF(place.left(), top))
    if end < len(marked.text):
        last = layout.lineAt(layout.lineCount() - 1)
        painter.drawText(QPointF(place.left() + last.naturalTextWidth(), top + last.y() + metrics.ascent()), "…")


def _marked(words: list[str], ranges: list[tuple[int, int]]) -> Marked:
    spans = ((len("".join(words[:start])), len("".join(words[:end]))) for start, end in ranges if end > start)
    return Marked("".join(words), tuple(spans))
