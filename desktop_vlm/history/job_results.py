"""A job's pictures and their answers: a row for each picture, a column for each question."""

import json
import os
import re
import sqlite3
from collections import UserDict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from desktop_vlm.errors import StorageError
from desktop_vlm.history.database import Database, is_sound
from desktop_vlm.language import Notice, for_later, notice_from_json, notice_to_json, tr, untranslated
from desktop_vlm.types import Stop
from desktop_vlm.wording import whole_characters

# "missing" is of its caption.
Only = Literal["all", "waiting", "done", "failed", "skipped", "excluded", "doubtful", "edited", "missing"]

# The index knows words by the spaces between them, which Thai, Lao, Burmese, Khmer, Japanese and Chinese lack.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_MOST_TERMS = 64
_DOUBTFUL = "(doubtful OR stop IN ('length', 'loop'))"
_IS_CAPTION = "question = 0 AND text != '' AND stop != 'blank'"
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
    elif view.only == "missing":
        conditions.append(f"NOT EXISTS (SELECT 1 {_OWN} AND {_IS_CAPTION} AND NOT {IS_START})")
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
    # Figures are sorted as numbers, 9 before 10, and ahead of words.
    keys = ("iif(text GLOB '[0-9]*' OR text GLOB '-[0-9]*', 0 + text, nullif(text, ''))", "text")
    own = f"{_OWN} AND question = {int(view.sort)}"
    return "".join(f"(SELECT {key} {own}) COLLATE NOCASE {direction} NULLS LAST, " for key in keys) + "place"


# skipped: its files had text already, so it was not asked. excluded: a person has left it out.
State = Literal["waiting", "done", "failed", "skipped", "excluded"]

_PAGE = 500
_SOUND_PICTURE, _SOUND_ANSWER = is_sound("pictures"), is_sound("answers")
_SENTENCES = ("notices", "doubts")  # among an answer's details
_AMONG = "IN (SELECT value FROM json_each(?))"
IS_PENDING = "iif(json_valid(details), json_extract(details, '$.is_pending') IS NOT NULL, 0)"
# What a pending text is: tags that the model's answer will follow, or an answer that a person has asked for again.
START, AGAIN = "start", "again"
IS_START = f"iif(json_valid(details), json_extract(details, '$.is_pending') IS '{START}', 0)"
_UNLESS_EXCLUDED = "state = iif(state = 'excluded', state, ?)"
_DAMAGED = for_later("An answer was damaged in the history. Run the job again to have it answered anew.")


class ExistingText(NamedTuple):
    """What a file said about a picture, when it was read."""

    text: str
    file: str  # a sidecar's extension, or "embedded"
    field: str = ""  # in XMP: "description", "alt" or "keywords"


class Cell(NamedTuple):  # as are Stamp and Row, since a frozen dataclass takes three times as long to make
    text: str  # for a blank picture, a notice
    confidence: float = 1.0
    is_doubtful: bool = False
    stop: Stop = "end"
    is_edited: bool = False
    details: Mapping[str, Any] = MappingProxyType({})  # the rest of the answer's fields

    @classmethod
    def from_file(cls, existing: ExistingText, is_pending: bool = False) -> "Cell":
        return cls(existing.text, details={"existing": existing} | ({"is_pending": True} if is_pending else {}))

    @property
    def existing(self) -> ExistingText | None:
        """The file's text that this one is, or was made from."""
        return ExistingText(*self.details["existing"]) if "existing" in self.details else None

    @property
    def is_from_file(self) -> bool:
        """With nothing in it of the model's or a person's."""
        return not self.is_edited and "existing" in self.details and "model" not in self.details

    @property
    def is_pending(self) -> bool:
        """It stands only until the model has answered."""
        return "is_pending" in self.details

    @property
    def is_awaited(self) -> bool:
        """The model's answer is due because of something that a person did."""
        return self.details.get("is_pending") in (START, AGAIN)

    @property
    def columns(self) -> tuple[str, float, bool, str, bool, str]:
        """As they are stored."""
        text, details = untranslated(self.text), _stored_details(self)
        return text, self.confidence, self.is_doubtful, self.stop, self.is_edited, details

    @property
    def is_prose(self) -> bool:
        """The model was asked for tags, and gave none."""
        return self.is_doubtful and "prose" in self.details

    @property
    def doubts(self) -> tuple[str, ...]:
        return tuple(self.details.get("doubts", ())) if self.is_doubtful else ()

    @property
    def is_cut_off(self) -> bool:
        return self.stop in ("length", "loop")


class Stamp(NamedTuple):
    """A picture's file as it was when the model saw it."""

    status: str = ""  # its size, times and inode; empty until it has been seen
    pixels: str = ""  # the picture's key, or its document's
    pages: int = 1  # more only in a history of format 3, whose jobs read no page but the first


class Row(NamedTuple):
    """Its error, and the notices in its cells, are in English, as tables hold them. The window translates them."""

    id: int
    path: Path
    name: str
    state: State
    error: str
    stamp: Stamp
    cells: tuple[Cell | None, ...]  # one for each question

    @property
    def caption(self) -> str:
        return self.cells[0].text if self.cells[0] else ""

    @property
    def unanswered(self) -> list[int]:
        return [index for index, cell in enumerate(self.cells) if not cell or cell.is_pending]


@dataclass(frozen=True)
class JobResults:
    database: Database
    job: int
    width: int

    def ids(self, view: View | None = None) -> list[int]:
        with self.database.reading() as sql:
            query, values = select(self.job, view or View())
            # In one value, as Python takes longer to fetch a row than SQLite to find it.
            ids: list[int] = json.loads(
                sql.execute(f"SELECT json_group_array(id) FROM ({query})", values).fetchone()[0]
            )
        return ids

    def rows(self, ids: Sequence[int]) -> list[Row]:
        """In the order of `ids`."""
        cells: dict[int, list[Cell | None]] = {id: [None] * self.width for id in ids}
        listed = json.dumps(list(ids))
        with self.database.reading() as sql:
            pictures = sql.execute(
                f"SELECT {_SOUND_PICTURE}, id, path, '' || name, state, '' || error, '' || stamp, pixels, "
                f"0 + pages FROM pictures WHERE id {_AMONG} AND +job = ?",
                (listed, self.job),
            ).fetchall()
            answers = sql.execute(
                f"SELECT {_SOUND_ANSWER}, picture, question, text, confidence, doubtful, stop, edited, details "
                f"FROM answers WHERE picture {_AMONG} AND question < ?",
                (listed, self.width),
            ).fetchall()
        errors = {}
        for is_whole, id, question, text, confidence, doubtful, stop, edited, details in answers:
            if is_whole and id in cells:
                text = _read_text(text, details) if '"text": {' in details else text
                cells[id][question] = Cell(text, confidence, bool(doubtful), stop, bool(edited), _Details(details))
            else:
                errors[id] = _DAMAGED
        rows = {}
        for found in pictures:
            is_whole, id, path, name, state, error, *stamp = found
            if not is_whole or id not in cells or None in found:
                raise damaged_job(self.job)
            error = errors.get(id) or (error and _read_error(error))
            rows[id] = Row(id, Path(os.fsdecode(path)), name, state, error, Stamp._make(stamp), tuple(cells[id]))
        return [rows[id] for id in ids if id in rows]

    def pages(self, ids: Sequence[int] | None = None, size: int = _PAGE) -> Iterator[list[Row]]:
        """Many rows in little memory, and with no lock held between pages."""
        ids = self.ids() if ids is None else ids
        return (self.rows(ids[start : start + size]) for start in range(0, len(ids), size))

    def each(self, ids: Sequence[int] | None = None) -> Iterator[Row]:
        return (row for page in self.pages(ids) for row in page)

    def paths(self) -> dict[int, Path]:
        """Of all its pictures, by their ids. Far quicker than their rows."""
        with self.database.reading() as sql:
            query = f"SELECT id, path FROM pictures WHERE job = ? AND {_SOUND_PICTURE} ORDER BY place"
            return {id: Path(os.fsdecode(path)) for id, path in sql.execute(query, (self.job,))}

    def counts(self) -> dict[State, int]:
        """With "excluded" only if any are."""
        with self.database.reading() as sql:
            found = sql.execute("SELECT state, count(*) FROM pictures WHERE job = ? GROUP BY state", (self.job,))
            return {"waiting": 0, "done": 0, "failed": 0, "skipped": 0, **dict(found)}

    def add(self, pictures: Iterable[tuple[str | Path, str]]) -> None:
        """Absolute paths and the names to show, in order. Pictures that are here already keep their answers."""
        with self.database.writing() as sql:
            sql.executemany(
                "INSERT INTO pictures (job, path, name, place) VALUES (?, ?, ?, ?) "
                "ON CONFLICT (job, path) DO UPDATE SET name = excluded.name, place = excluded.place",
                ((self.job, os.fsencode(path), name, place) for place, (path, name) in enumerate(pictures)),
            )

    def record(self, picture: int, question: int, cell: Cell, stamp: Stamp | None = None) -> None:
        """Keep the model's answer, unless there is one already: a person may have typed it meanwhile."""
        with self.database.writing() as sql:
            own = "FROM answers WHERE (picture, question) = (?, ?)"
            for (tags,) in sql.execute(f"SELECT text {own} AND {IS_START}", (picture, question)).fetchall():
                cell = _after(tags, cell)
            sql.execute(f"DELETE {own} AND {IS_PENDING}", (picture, question))
            sql.execute(
                "INSERT OR IGNORE INTO answers (picture, question, text, confidence, doubtful, stop, edited, details) "
                "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (picture, question, *cell.columns),
            )
            sql.execute(
                "UPDATE pictures SET stamp = ?3, pixels = ?4, pages = ?5, error = '', state = iif(state = 'excluded', "
                f"state, iif((SELECT count(*) {_OWN} AND NOT {IS_PENDING}) = ?2, 'done', 'waiting')) WHERE id = ?1",
                (picture, self.width, *(stamp or Stamp())),
            )

    def restamp(self, picture: int, stamp: Stamp) -> None:
        self._update([picture], "stamp = ?, pixels = ?, pages = ?", *stamp)

    def drop_damaged(self) -> bool:
        """Gives whether any answer was."""
        own = f"FROM answers WHERE picture IN (SELECT id FROM pictures WHERE job = ?) AND NOT {_SOUND_ANSWER}"
        with self.database.writing() as sql:
            if found := sql.execute(f"SELECT 1 {own}", (self.job,)).fetchone():
                rebuild_search_index(sql)  # which can forget a text only as it knows it
                sql.execute(f"DELETE {own}", (self.job,))
        return bool(found)

    def mark(self, ids: Sequence[int], state: State, error: str = "") -> None:
        error = whole_characters(error)
        stored = json.dumps(notice_to_json(error)) if isinstance(error, Notice) else error
        self._update(ids, f"{_UNLESS_EXCLUDED}, error = ?", state, stored)

    def remove(self, picture: int) -> None:
        with self.database.writing() as sql:
            sql.execute("DELETE FROM pictures WHERE id = ?", (picture,))

    def ask_again(self, ids: Sequence[int]) -> None:
        """Drop the model's answers about these pictures. A person's stay."""
        with self.database.writing() as sql:
            sql.execute(f"DELETE FROM answers WHERE picture {_AMONG} AND NOT edited", (json.dumps(list(ids)),))
            self._update(ids, f"{_UNLESS_EXCLUDED}, error = '', stamp = '', pixels = '', pages = 1", "waiting")

    def edit(self, picture: int, question: int, text: str) -> None:
        """A person's own words, which no answer will replace unless they ask for one."""
        self.edit_many(question, {picture: text})

    def edit_many(self, question: int, texts: Mapping[int, str]) -> None:
        with self.database.writing() as sql:
            sql.executemany(
                "INSERT INTO answers (picture, question, text, confidence, doubtful, stop, edited, details) "
                "SELECT id, ?, ?, 1, 0, 'end', 1, '{}' FROM pictures WHERE id = ? ON CONFLICT (picture, question) "
                "DO UPDATE SET text = excluded.text, confidence = 1, doubtful = 0, stop = 'end', edited = 1, "
                f"details = iif({_SOUND_ANSWER}, json_remove(details, '$.is_pending'), '{{}}')",
                ((question, typed(text), picture) for picture, text in texts.items()),
            )

    def _update(self, ids: Sequence[int], assignments: str, *values: object) -> None:
        if ids:
            with self.database.writing() as sql:
                sql.execute(f"UPDATE pictures SET {assignments} WHERE id {_AMONG}", (*values, json.dumps(list(ids))))


def rebuild_search_index(sql: sqlite3.Connection) -> None:
    """Until then the index holds the words of deleted answers, marked as deleted."""
    sql.execute("INSERT INTO answer_words (answer_words) VALUES ('rebuild')")


def damaged_job(id: int) -> StorageError:
    return StorageError(
        tr("Job {id} is damaged in the history. Drop it with `desktop-vlm jobs --forget {id}`, and run it anew.", id=id)
    )


def _after(tags: str, cell: Cell) -> Cell:
    """A person's tags, and then the model's answer without those among its own."""
    own = {tag.strip().casefold() for tag in tags.split(",")}
    if not tags or cell.stop == "blank" or cell.is_prose:
        return Cell(tags, is_edited=True) if tags else cell
    rest = ",".join(part for part in cell.text.split(",") if part.strip().casefold() not in own).strip()
    return cell._replace(text=f"{tags}, {rest}" if rest else tags, is_edited=True)


def _stored_details(cell: Cell) -> str:
    details = {
        name: [*map(notice_to_json, each)] if name in _SENTENCES else each for name, each in cell.details.items()
    }
    if isinstance(cell.text, Notice):  # the column `text` keeps its sentence, which is searched and sorted
        details["text"] = notice_to_json(cell.text)
    return json.dumps(details)


class _Details(UserDict[str, Any]):
    """Parsed when they are first looked at, which most never are."""

    def __init__(self, stored: str) -> None:
        self._stored = stored

    @cached_property
    def data(self) -> dict[str, Any]:  # type: ignore[override]
        details = json.loads(self._stored)
        details.pop("text", None)
        return {name: [*map(_read_notice, each)] if name in _SENTENCES else each for name, each in details.items()}


def _read_text(text: str, details: str) -> str:
    notice = _read_notice(json.loads(details).get("text", text))
    return notice if notice == text else text  # they differ once a person has edited it


def _read_error(stored: str) -> str:
    """A notice as JSON, or else plain text, as in earlier formats."""
    if stored.startswith("{"):  # as a picture's name may too
        with suppress(ValueError):
            return _read_notice(json.loads(stored))
    return stored


def _read_notice(stored: object) -> str:
    return untranslated(notice_from_json(stored))


def typed(text: str) -> str:
    return whole_characters(text).replace("\r\n", "\n").strip()
