"""Changes to many of a job's answers at once, each of which gives the means to take it back."""

import json
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from desktop_vlm.history.database import is_sound
from desktop_vlm.history.job_results import AGAIN, IS_PENDING, IS_START, START, Cell, ExistingText, JobResults, typed

_PAGE = 500  # pictures. Work on no more at once lets other threads have their turn
_AMONG = "IN (SELECT value FROM json_each(?))"
_COLUMNS = "text, confidence, doubtful, stop, edited, details"
_SOUND = is_sound("answers")
_IS_ANSWERED = f"(SELECT count(*) FROM answers WHERE picture = pictures.id AND NOT {IS_PENDING}) = ?"


@dataclass(frozen=True)
class Snapshot:
    """Some pictures' answers to one question, as they were stored. It is compressed, as an undo stack holds many."""

    question: int
    count: int = 0
    pages: tuple[bytes, ...] = ()


@dataclass(frozen=True)
class JobEdits:
    """Each change is made whole or not at all."""

    results: JobResults

    def texts(self, question: int, ids: Sequence[int]) -> Iterator[dict[int, str]]:
        """Page by page. A picture without an answer has an empty text."""
        query = f"SELECT picture, text FROM answers WHERE picture {_AMONG} AND question = ? AND stop != 'blank'"
        for page in _pages(ids):
            with self.results.database.reading() as sql:
                found = sql.execute(f"{query} AND {_SOUND}", (json.dumps(page), question)).fetchall()
            yield dict.fromkeys(page, "") | dict(found)

    def count_changes(self, question: int, ids: Sequence[int], change: Callable[[str], str]) -> int:
        return sum(len(_changed(page, change)) for page in self.texts(question, ids))

    def rewrite(self, question: int, ids: Sequence[int], change: Callable[[str], str]) -> Snapshot:
        """As a person's edit of each text that `change` alters.

        Tags that are given to many pictures are no caption for one that had none: the model's will follow them.
        """
        count, pages = 0, []
        with self.results.database.writing() as sql:
            for changed in filter(None, (_changed(page, change) for page in self.texts(question, ids))):
                pages.append(self._stored(question, [*changed]))
                query = f"SELECT picture FROM answers WHERE picture {_AMONG} AND question = ? AND NOT {IS_START}"
                answered = {id for (id,) in sql.execute(query, (json.dumps([*changed]), question))}
                self.results.edit_many(question, changed)
                self._set_pending(question, [id for id in changed if id not in answered and len(ids) > 1], START)
                count += len(changed)
        return Snapshot(question, count, tuple(pages))

    def snapshot(self, question: int, ids: Sequence[int]) -> Snapshot:
        return Snapshot(question, len(ids), tuple(self._stored(question, page) for page in _pages(ids)))

    def ask_again(self, question: int, ids: Sequence[int]) -> Snapshot:
        """Each text stays until the model's answer comes to replace it."""
        with self.results.database.writing():
            former = self.snapshot(question, ids)
            for page in _pages(ids):
                self._set_pending(question, page, AGAIN)
                self.results.mark(page, "waiting")
        return former

    def put(self, question: int, cells: Mapping[int, Cell | None]) -> Snapshot:
        """In place of whatever these pictures have."""
        with self.results.database.writing():
            former = self.snapshot(question, [*cells])
            for page in _pages([*cells]):
                self._put(question, [(id, _columns(cells[id])) for id in page])
        return former

    def restore(self, snapshot: Snapshot) -> Snapshot:
        """Gives what it replaces, so that restoring that is a redo."""
        pages = []
        with self.results.database.writing():
            for page in snapshot.pages:
                answers = json.loads(zlib.decompress(page))
                pages.append(self._stored(snapshot.question, [id for id, _ in answers]))
                self._put(snapshot.question, answers)
        return Snapshot(snapshot.question, snapshot.count, tuple(pages))

    def take_in(
        self, question: int, found: Mapping[int, ExistingText | None], is_pending: Callable[[ExistingText], bool]
    ) -> None:
        """What files say now, for pictures that have neither the model's answer nor a person's."""
        with self.results.database.writing():
            for row in self.results.each([*found]):
                if not (cell := row.cells[question]) or cell.is_from_file:
                    text = found[row.id]
                    new = text and Cell.from_file(text, is_pending(text) or bool(cell and cell.is_pending))
                    self._put(question, [(row.id, _columns(new))], may_finish=False)

    def exclude(self, ids: Sequence[int], is_excluded: bool) -> list[int]:
        """Leave these out of running and writing, or take them back. Gives those for which that is a change."""
        changed: list[int] = []
        state = "'excluded'" if is_excluded else f"iif({_IS_ANSWERED}, 'done', iif(error = '', 'waiting', 'failed'))"
        which = f"id {_AMONG} AND (state = 'excluded') != ?"
        with self.results.database.writing() as sql:
            for page in _pages(ids):
                values = (json.dumps(page), is_excluded)
                changed += [id for (id,) in sql.execute(f"SELECT id FROM pictures WHERE {which}", values)]
                width = () if is_excluded else (self.results.width,)
                sql.execute(f"UPDATE pictures SET state = {state} WHERE {which}", (*width, *values))
        return changed

    def _set_pending(self, question: int, ids: Sequence[int], kind: str) -> None:
        with self.results.database.writing() as sql:
            sql.execute(
                "UPDATE answers SET details = json_set(details, '$.is_pending', ?) "
                f"WHERE picture {_AMONG} AND question = ? AND {_SOUND} AND NOT {IS_START}",
                (kind, json.dumps(ids), question),
            )

    def _stored(self, question: int, ids: Sequence[int]) -> bytes:
        query = f"SELECT picture, {_COLUMNS} FROM answers WHERE picture {_AMONG} AND question = ? AND {_SOUND}"
        with self.results.database.reading() as sql:
            found = {id: columns for id, *columns in sql.execute(query, (json.dumps(ids), question))}
        return zlib.compress(json.dumps([(id, found.get(id)) for id in ids]).encode(), 1)

    def _put(self, question: int, answers: Sequence[tuple[int, Sequence[Any] | None]], may_finish: bool = True) -> None:
        with self.results.database.writing() as sql:
            sql.executemany(
                "DELETE FROM answers WHERE (picture, question) = (?, ?)",
                ((id, question) for id, columns in answers if not columns),
            )
            sql.executemany(
                f"INSERT INTO answers (picture, question, {_COLUMNS}) SELECT id, ?, ?, ?, ?, ?, ?, ? FROM pictures "
                f"WHERE id = ? ON CONFLICT (picture, question) DO UPDATE SET ({_COLUMNS}) = (?2, ?3, ?4, ?5, ?6, ?7)",
                ((question, *columns, id) for id, columns in answers if columns),
            )
            listed, width = json.dumps([id for id, _ in answers]), self.results.width
            update = f"UPDATE pictures SET state = ? WHERE id {_AMONG} AND state = ?"
            sql.execute(f"{update} AND NOT {_IS_ANSWERED}", ("waiting", listed, "done", width))
            if may_finish:  # only what the model has seen, or a folder that was never started would look paused
                sql.execute(f"{update} AND stamp != '' AND {_IS_ANSWERED}", ("done", listed, "waiting", width))


def _pages(ids: Sequence[int]) -> Iterable[list[int]]:
    return (list(ids[start : start + _PAGE]) for start in range(0, len(ids), _PAGE))


def _changed(texts: Mapping[int, str], change: Callable[[str], str]) -> dict[int, str]:
    return {id: typed(new) for id, old in texts.items() if (new := change(old)) != old and typed(new) != old}


def _columns(cell: Cell | None) -> Sequence[Any] | None:
    return cell and cell.columns
