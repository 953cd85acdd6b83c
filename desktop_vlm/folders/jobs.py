"""Making, finding and forgetting jobs."""

import hashlib
import json
import os
import secrets
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Error, UsageError
from desktop_vlm.files import locked_if_free, storing
from desktop_vlm.folders.left_out import LeftOut
from desktop_vlm.folders.request import JobRequest, anchored
from desktop_vlm.folders.scan import find_pictures
from desktop_vlm.folders.stamps import Identities, Identity
from desktop_vlm.history.database import Database, elsewhere, is_sound
from desktop_vlm.history.job_results import JobResults, State, damaged_job, rebuild_search_index
from desktop_vlm.history.journal import Journal
from desktop_vlm.language import tr

_Scanned = tuple[list[tuple[str, str]], LeftOut]  # each picture's path and name


class JobBusy(Error):
    """Another process, or thread, is at work on the job."""


@dataclass(frozen=True)
class Summary:
    job: "Job"
    created: float
    counts: dict[State, int]
    is_finished: bool
    can_undo: bool
    left_out: LeftOut

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    @property
    def is_new(self) -> bool:
        """No run has reached any of its pictures."""
        return self.counts["waiting"] + self.counts.get("excluded", 0) == self.total


@dataclass(frozen=True)
class Job:
    database: Database
    id: int
    batch: int  # the shards of one run share it
    token: str
    request: JobRequest
    chosen: frozenset[int] | None = field(default=None, compare=False)  # the only pictures that a run asks about

    @property
    def results(self) -> JobResults:
        return JobResults(self.database, self.id, len(self.request.questions))

    @property
    def journal(self) -> Journal:
        return Journal(self.database, self.id, self.batch)

    def summary(self) -> Summary:
        with self.database.reading() as sql:
            found = _stored(sql, self.id, "created, finished")
            counts = self.results.counts()
            is_finished = found[1] and not counts["waiting"]
            return Summary(self, found[0], counts, is_finished, not self.journal.is_empty(), self.left_out())

    def is_from_command(self) -> bool:
        """As opposed to one that the window made."""
        with self.database.reading() as sql:
            return bool(_stored(sql, self.id, "command")[0])

    def shards(self) -> list["Job"]:
        with self.database.reading() as sql:
            found = sql.execute("SELECT id FROM jobs WHERE batch = ? ORDER BY id", (self.batch,)).fetchall()
            return [get(self.database, id) for (id,) in found]

    def rescan(self, cancel: Cancel) -> None:
        """Take in pictures that have come since."""
        self._take(*_scan(self.request, cancel))

    def left_out(self) -> LeftOut:
        """What the last scan passed over."""
        with self.database.reading() as sql:
            return LeftOut.from_json(_stored(sql, self.id, "left_out")[0])

    def set_finished(self, is_finished: bool) -> None:
        with self.database.writing() as sql:
            sql.execute("UPDATE jobs SET finished = ? WHERE id = ?", (is_finished, self.id))

    def forget(self) -> None:
        """Its answers and the means to undo it go. The files that it wrote stay."""
        with self.held():
            _erase(self.database, self.id)
        if self._lock:
            with suppress(OSError):
                self._lock.unlink()

    def _take(self, pictures: list[tuple[str, str]], left_out: LeftOut) -> None:
        with self.database.writing() as sql:
            _stored(sql, self.id, "id")  # or damage would get a checksum of its own
            sql.execute("UPDATE jobs SET left_out = ? WHERE id = ?", (left_out.to_json(), self.id))
            self.results.add(pictures)

    @property
    def _lock(self) -> Path | None:
        return self.database.path.parent / "locks" / f"job-{self.token}.lock" if self.database.path else None

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep all others from running, writing, undoing or forgetting the job. Editing it is always allowed."""
        with ExitStack() as stack:
            if lock := self._lock:
                with storing(lock.parent, elsewhere()):
                    if not stack.enter_context(locked_if_free(lock)):
                        raise JobBusy(
                            tr("This job is running, here or in another Desktop VLM. Wait for it, or pause it.")
                        )
            self.summary()  # it may have been forgotten meanwhile
            yield


def create(database: Database, request: JobRequest, cancel: Cancel) -> Job:
    return _start(database, request, [""], _scan(request, cancel))


def create_empty(database: Database, request: JobRequest) -> Job:
    return _start(database, request, [""], ([], LeftOut()))


def resume_or_create(database: Database, request: JobRequest, options: Sequence[str], cancel: Cancel) -> Job:
    """The unfinished job of the same command, if there is one.

    `options` is whatever else tells commands apart: as it is spelled now, and then as earlier releases spelled it.
    """
    whole = replace(request, shard=None).to_json()
    commands = [hashlib.sha256(ascii((whole, each)).encode()).hexdigest() for each in options]
    return _start(database, request, commands, _scan(request, cancel))


def get(database: Database, id: int) -> Job:
    with database.reading() as sql:
        found = _stored(sql, id, "batch, token, request")
    return Job(database, id, found[0], found[1], JobRequest.from_json(found[2]))


def forget(database: Database, id: int) -> None:
    """By its number, so that a damaged job can go too."""
    with database.reading() as sql:
        is_damaged = sql.execute(f"SELECT 1 FROM jobs WHERE id = ? AND NOT {is_sound('jobs')}", (str(id),)).fetchone()
    if is_damaged:
        _erase(database, id)
    else:
        get(database, id).forget()


def listed(database: Database, most: int = -1, with_ratings: bool = False) -> list[Summary]:
    """Newest first."""
    is_wanted = f"? OR iif({is_sound('jobs')}, json_extract(request, '$.is_ratings') IS NULL, 1)"
    with database.reading() as sql:
        query = f"SELECT id, {is_sound('jobs')} FROM jobs WHERE {is_wanted} ORDER BY id DESC LIMIT ?"
        found = sql.execute(query, (with_ratings, most)).fetchall()
        for id in (id for id, is_whole in found if not is_whole):
            database.warn(str(damaged_job(id)))
        return [get(database, id).summary() for id, is_whole in found if is_whole]


def newest(database: Database) -> Summary | None:
    return next(iter(listed(database, 1)), None)


def _stored(sql: sqlite3.Connection, id: int, columns: str) -> list[Any]:
    found = sql.execute(f"SELECT {is_sound('jobs')}, {columns} FROM jobs WHERE id = ?", (str(id),)).fetchone()
    if not found:
        raise UsageError(tr("There is no job {id}. `desktop-vlm jobs` lists those that there are.", id=id))
    if not found[0]:
        raise damaged_job(id)
    return list(found[1:])


def _erase(database: Database, id: int) -> None:
    with database.writing() as sql:
        JobResults(database, id, 0).drop_damaged()
        sql.execute("DELETE FROM jobs WHERE id = ?", (id,))
        rebuild_search_index(sql)
    database.scrub()


def _start(database: Database, request: JobRequest, commands: Sequence[str], found: _Scanned) -> Job:
    shard = str(request.shard or "")
    with database.writing() as sql:
        same = f"command IN (SELECT value FROM json_each(?)) AND command != '' AND {is_sound('jobs')}"
        query = f"SELECT id, batch, shard, finished FROM jobs WHERE {same} ORDER BY id"
        earlier = sql.execute(query, (json.dumps(commands),)).fetchall()
        if unfinished := [id for id, _, its, finished in earlier if its == shard and not finished]:
            id = unfinished[-1]
        else:
            id = sql.execute(
                "INSERT INTO jobs (token, command, shard, batch, request, created) VALUES (?, ?, ?, 0, ?, ?)",
                (secrets.token_hex(8), commands[0], shard, request.to_json(), time.time()),
            ).lastrowid
            batch = max((batch for _, batch, _, _ in earlier), default=id)
            siblings = [its for _, other, its, _ in earlier if other == batch]
            if not shard or any(its == shard or its.partition("/")[2] != shard.partition("/")[2] for its in siblings):
                batch = id
            sql.execute("UPDATE jobs SET batch = ? WHERE id = ?", (batch, id))
        job = replace(get(database, id), request=request)  # with the paths as they were typed
        job._take(*found)
    return job


def _scan(request: JobRequest, cancel: Cancel) -> _Scanned:
    """A folder that yields nothing gets a row too, so that it is listed among the faults."""
    found: dict[Identity | str, tuple[str, str]] = {}
    left_out, identities = LeftOut(), Identities()
    for given in request.paths:
        top, start = anchored(given), len(str(given / "_")) - 1
        inside = str(top / "_")[:-1]  # as text, since making a Path costs more than finding the file
        for path, _ in find_pictures([given], request.recursive, request.shard, left_out):
            cancel.check()
            name = str(path)
            place = str(top) if path is given else inside + name[start:]
            shown = name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")
            # Only paths that were given apart can lead to one picture twice.
            found.setdefault(identities.of(Path(place)) if len(request.paths) > 1 else place, (place, shown))
    return list(found.values()), left_out
