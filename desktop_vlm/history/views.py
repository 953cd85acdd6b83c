"""Sorting, filtering and searching a job's rows."""

import re
from dataclasses import dataclass
from typing import Literal

from desktop_vlm.wording import whole_characters

Only = Literal["all", "waiting", "done", "failed", "skipped", "doubtful", "edited"]

# The index knows words by the spaces between them, which Thai, Lao, Burmese, Khmer, Japanese and Chinese lack.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_MOST_TERMS = 64
_DOUBTFUL = "(doubtful OR stop IN ('length', 'loop'))"
_OWN = "FROM answers WHERE picture = pictures.id"


@dataclass(frozen=True)
class View:
    search: str = ""  # every word must begin a word of some answer, or be in the name; "a phrase" goes in quotes
    sort: Literal["name", "doubt"] | int = "name"  # or a question's index. Doubt puts the most doubtful first
    descending: bool = False
    only: Only = "all"
    equal: tuple[tuple[int, str], ...] = ()  # a question's index, and the answer that it must have


def select(job: int, view: View) -> tuple[str, list[object]]:
    """The query for the ids of a view's pictures."""
    conditions = ["job = ?"]
    values: list[object] = [job]
    if view.only in ("doubtful", "edited"):
        conditions.append(f"EXISTS (SELECT 1 {_OWN} AND {_DOUBTFUL if view.only == 'doubtful' else 'edited'})")
    elif view.only != "all":
        conditions.append("state = ?")
        values.append(view.only)
    for question, text in view.equal:
        conditions.append(f"EXISTS (SELECT 1 {_OWN} AND question = ? AND text = ?)")
        values += [question, whole_characters(text)]
    for phrase, word in re.findall(r'"([^"]+)"|([^\s"\0]+)', whole_characters(view.search))[:_MOST_TERMS]:
        term = (phrase or word).replace("\0", " ")
        if _UNSPACED.search(term) or not any(map(str.isalnum, term)):
            found, value = f"EXISTS (SELECT 1 {_OWN} AND instr(text, ?))", term
        else:
            found = "id IN (SELECT picture FROM answers WHERE id IN (SELECT rowid FROM answer_words(?)))"
            value = f'"{term}"' + "*" * bool(word)
        conditions.append(f"({found} OR instr(lower(name), lower(?)))")
        values += [value, term]
    return f"SELECT id FROM pictures WHERE {' AND '.join(conditions)} ORDER BY {_order(view)}", values


def _order(view: View) -> str:
    direction = "DESC" if view.descending else "ASC"
    if view.sort == "name":
        return f"place {direction}"
    if view.sort == "doubt":
        return f"(SELECT min(confidence - {_DOUBTFUL} + edited) {_OWN}) {direction} NULLS LAST, place"
    # Counts are sorted as numbers, 9 before 10, and ahead of words.
    key = "iif(text GLOB '[0-9]*', printf('%020.4f', text), '') || text"
    return f"(SELECT {key} {_OWN} AND question = {int(view.sort)}) COLLATE NOCASE {direction} NULLS LAST, place"
