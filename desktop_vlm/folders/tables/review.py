"""The `review` column: why a person should look at a row. Like the headings, it is English in every language."""

import re
from collections.abc import Mapping

from desktop_vlm.history.job_results import Cell, Row

_CUT_OFF = {"length": "cut off at the length limit", "loop": "cut off as the model began to repeat itself"}
_UNSURE, _PROSE, _BLANK = "the model is unsure", "sentences instead of tags", "the picture is blank"
_MISSING, _FIRST_PAGE = "no answer", "only the first page was read"

_REASON = "|".join([*_CUT_OFF.values(), _UNSURE, _PROSE, _BLANK, _MISSING, _FIRST_PAGE])
_NOTE = re.compile(rf"(.+?): ((?:{_REASON})(?:, (?:{_REASON}))*)(?:; |\Z)", re.DOTALL)


def reasons(row: Row, cell: Cell | None) -> str:
    if cell is None or cell.is_edited:
        return _MISSING if cell is None and row.error else ""
    doubt = _PROSE if cell.is_prose else _UNSURE if cell.is_doubtful else ""
    stop = _BLANK if cell.stop == "blank" else _CUT_OFF.get(cell.stop, "")
    return ", ".join(filter(None, (stop, doubt, _FIRST_PAGE * (row.stamp.pages > 1))))


def to_text(notes: Mapping[str, str]) -> str:
    """`notes` are each column's reasons."""
    return "; ".join(f"{column}: {why}" for column, why in notes.items() if why)


def from_text(text: str) -> dict[str, str] | None:
    """None if a person has written in the cell."""
    notes = dict(_NOTE.findall(text))
    return notes if to_text(notes) == text else None
