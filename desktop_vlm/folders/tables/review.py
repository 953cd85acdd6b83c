"""The `review` column: why a person should look at a row. Like the headings, it is English in every language."""

import re
from collections.abc import Callable

from desktop_vlm.folders.request import Question
from desktop_vlm.folders.tables.corrections import is_of_type
from desktop_vlm.history.job_results import Cell, Row
from desktop_vlm.wording import one_line

SEPARATOR = "; "  # between notes, each of which is "column: reasons"

_CUT_OFF = {"length": "cut off at the length limit", "loop": "cut off as the model began to repeat itself"}
_UNSURE, _PROSE, _BLANK = "the model is unsure", "sentences instead of tags", "the picture is blank"
_MISSING, _FIRST_PAGE, _TOO_LONG = "no answer", "only the first page was read", "cut to fit a cell"
_MISTYPED = "typed, and not of the column's type"

_REASON = "|".join([*_CUT_OFF.values(), _UNSURE, _PROSE, _BLANK, _MISSING, _FIRST_PAGE, _TOO_LONG, _MISTYPED])
_STOCK_NOTE = re.compile(rf".+: (?:{_REASON})(?:, (?:{_REASON}))*", re.DOTALL)
_MOST_DOUBTS, _MOST_PIECES = 10, 20  # in a note; and that its separators may cut it into


def reasons(row: Row, question: Question, cell: Cell | None, is_too_long: bool = False) -> str:
    if cell and cell.is_edited and not is_of_type(question, cell):
        return _MISTYPED
    if cell is None or cell.is_edited:
        return _MISSING if cell is None and row.error else _TOO_LONG * is_too_long
    stop = _BLANK if cell.stop == "blank" else _CUT_OFF.get(cell.stop, "")
    doubt = ""
    if cell.is_doubtful:
        sentences = one_line(" ".join(cell.doubts[:_MOST_DOUBTS])) + " …" * (len(cell.doubts) > _MOST_DOUBTS)
        doubt = _PROSE if cell.is_prose else sentences or _UNSURE
    return ", ".join(filter(None, (stop, _FIRST_PAGE * (row.stamp.pages > 1), _TOO_LONG * is_too_long, doubt)))


def is_stock(note: str) -> bool:
    """Whether it can be known as ours with no record of it."""
    return bool(_STOCK_NOTE.fullmatch(note))


def notes_in(text: str, is_recorded: Callable[[str], bool]) -> list[str] | None:
    """None if a person has written in the cell."""
    pieces, notes = text.split(SEPARATOR) if text else [], []
    while pieces:
        starts = [SEPARATOR.join(pieces[:count]) for count in range(1, min(len(pieces), _MOST_PIECES) + 1)]
        if not (note := next(filter(is_recorded, starts[::-1]), None) or next(filter(is_stock, starts), None)):
            return None
        notes.append(note)
        del pieces[: starts.index(note) + 1]
    return notes
