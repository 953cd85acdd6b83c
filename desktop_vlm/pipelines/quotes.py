"""Where a page prints a value or a phrase, and what stands around it there."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import accumulate

from desktop_vlm.page import Page
from desktop_vlm.pipelines.field_specs import FieldType, Typed
from desktop_vlm.pipelines.found import Found, Row, ambiguity_of, figure_of, rows_of
from desktop_vlm.pipelines.label_words import words_of
from desktop_vlm.pipelines.labels import typed
from desktop_vlm.pipelines.values import Value, agree, find_values, folded

_MOST_ROWS = 4  # that a phrase runs over
_ALIKE = 0.9  # of a line that was copied with a slip


@dataclass(frozen=True)
class Quote:
    found: Found[Typed]
    label: str  # the words just before it
    context: str  # those, the rest of its line, and the row above if it may belong with them
    is_in_sentence: bool


def find_quotes(text: str, type: FieldType, pages: Sequence[Page]) -> Iterator[Quote]:
    said = next((value for value in find_values(text) if typed(value, type) is not None), None)
    for rows in map(rows_of, pages):
        for place, row in enumerate(rows):
            following = rows[place : place + _MOST_ROWS]
            founds = _phrase(text, following) if type == "text" else _values(said, type, following)
            for start, found in founds:
                cell = row.cell_at(start)
                label = row.text[max((each.end for each in row.values if each.end <= start), default=0) : start]
                is_in_sentence = cell.is_prose and ":" not in label[-3:]
                above = rows[place - 1].text if place and (is_in_sentence or not words_of(label)) else ""
                above = above if is_in_sentence or not re.search(r"\d", above) else ""
                yield Quote(found, label, f"{above} {label} {row.text[start : cell.end]}", is_in_sentence)


def _values(said: Value | None, type: FieldType, rows: Sequence[Row]) -> Iterator[tuple[int, Found[Typed]]]:
    """Those that start in the first of these rows. In a sentence, a date may run on into the next."""
    row, values = rows[0], rows[0].values
    if type == "date" and row.cells[-1].is_prose and len(rows) > 1:
        values = [each for each in find_values(f"{row.text} {rows[1].text}", row.habits) if each.start < len(row.text)]
    for each in values:
        if said and agree(each, said) and (value := typed(each, type)) is not None:
            lines, doubts = _lines_of(rows, each.start, each.end), row.doubts_on(each.start, each.end)
            yield each.start, Found(figure_of(each), value, row.page, lines, "guessed", doubts, ambiguity_of(each))


def _phrase(phrase: str, rows: Sequence[Row]) -> Iterator[tuple[int, Found[Typed]]]:
    """If it starts in the first of these rows. Case, spaces and punctuation may differ."""
    text, first = "\n".join(row.text for row in rows), rows[0]
    letters = re.findall(r"[^\W_]", folded(phrase))
    match = re.search(r"(?<![^\W_])" + r"[\W_]{0,3}".join(letters) + r"(?![^\W_])", folded(text)) if letters else None
    cells = {folded(cell.text): cell for cell in first.cells}
    if match and match.start() < len(first.text):
        start, end = match.span()
    elif not re.search(r"\d", phrase) and (alike := get_close_matches(folded(phrase), cells, 1, _ALIKE)):
        start, end = cells[alike[0]].start, cells[alike[0]].end
    else:
        return
    printed = " ".join(text[start:end].split())
    yield (
        start,
        Found(printed, printed, first.page, _lines_of(rows, start, end), "guessed", first.doubts_on(start, end)),
    )


def _lines_of(rows: Sequence[Row], start: int, end: int) -> tuple[int, ...]:
    """Of a span in their texts, joined by one character."""
    offsets = accumulate((len(row.text) + 1 for row in rows), initial=0)
    return tuple(line for row, at in zip(rows, offsets, strict=False) for line in row.lines_of(start - at, end - at))
