"""One SQLite file: migrated, shared, set aside when damaged, and refused when newer."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from desktop_vlm.errors import StorageError, UsageError
from desktop_vlm.folders import jobs
from desktop_vlm.history import conversations, journal, migrations, prompts
from desktop_vlm.history.database import Database
from desktop_vlm.history.job_results import View

SAMPLE = Path(__file__).parents[1] / "samples" / "history-1.sql"


@pytest.fixture
def file(tmp_path):
    with Database(tmp_path / "history.sqlite") as database:
        prompts.save(database, "mine", "Name the bird.")
    return tmp_path / "history.sqlite"


def tamper(file, script):
    with closing(sqlite3.connect(file)) as sql:
        sql.executescript(script)


def test_format_1_still_opens(tmp_path):
    tamper(tmp_path / "old.sqlite", SAMPLE.read_text("utf-8"))
    with Database(tmp_path / "old.sqlite") as database:
        [summary] = jobs.listed(database)
        job = summary.job
        assert (summary.counts["done"], summary.counts["failed"], summary.can_undo) == (2, 1, True)
        assert (job.request.trigger, job.request.questions[1].sampling.choices) == ("ohwx", ("yes", "no"))
        [row] = job.results.rows(job.results.ids(View("heron")))
        assert (row.path.name, row.cells[0].text, row.cells[0].is_edited) == ("b.png", "A grey héron.", True)
        assert job.journal.entries(Path("/photos/a.txt"))[0].old.data == b"mine"
        assert prompts.saved(database) == {"birds": "Name the bird."}


def test_format_3_still_opens(tmp_path):
    tamper(tmp_path / "old.sqlite", SAMPLE.with_name("history-3.sql").read_text("utf-8"))
    with Database(tmp_path / "old.sqlite", pytest.fail) as database:
        [summary] = jobs.listed(database)
        assert [row.cells[0].text for row in summary.job.results.rows([1, 2])] == [
            "ohwx, A photo of a.",
            "A grey héron.",
        ]
        assert summary.left_out.count == 1  # a PDF
        journal.check(database)
        entries = summary.job.journal.entries(Path("/photos/a.png"))
        assert journal.rewind(journal.Contents(b"head xmp pixels"), entries).data == b"head pixels"
        assert journal.captions_in(database, Path("/photos/b.png"), "A grey héron.")
        assert conversations.read(database, "0123456789abcdef").turns[0].reply.text == "A grey héron."
        assert prompts.saved(database) == {"birds": "Name the bird."}


def test_a_later_migration_runs_once_and_wholly_or_not_at_all(file, monkeypatch):
    first = migrations.MIGRATIONS
    monkeypatch.setattr(migrations, "MIGRATIONS", (*first, ("CREATE TABLE later (x)", "NONSENSE")))
    with Database(file) as database, pytest.raises(StorageError):
        prompts.saved(database)
    monkeypatch.setattr(migrations, "MIGRATIONS", (*first, ("CREATE TABLE later (x)",)))
    for _ in range(2):
        with Database(file) as database, database.reading() as sql:
            assert sql.execute("SELECT count(*) FROM later").fetchone() == (0,)
            assert prompts.saved(database) == {"mine": "Name the bird."}


def test_a_newer_file_is_refused_untouched(file):
    tamper(file, "PRAGMA user_version = 999; PRAGMA journal_mode = WAL")
    before = file.read_bytes()
    with Database(file) as database, pytest.raises(StorageError, match="newer Desktop VLM"):
        prompts.save(database, "more", "text")
    assert file.read_bytes() == before
    assert not list(file.parent.glob("*damaged*"))


@pytest.mark.parametrize("damage", ["overwritten", "cut off", "another program's"])
def test_a_damaged_file_is_set_aside_and_never_deleted(file, damage):
    kept, told = [], []
    for _ in range(2):
        if damage == "another program's":
            file.unlink()
            tamper(file, "CREATE TABLE recipes (name)")
        else:
            file.write_bytes(b"rubbish" * 999 if damage == "overwritten" else file.read_bytes()[:5000])
        kept.append(file.read_bytes())
        with Database(file, told.append) as database:
            assert prompts.saved(database) == {}
    aside = sorted(file.parent.glob("*.damaged-*[0-9]"))
    assert [path.read_bytes() for path in aside] == kept
    assert all(path.name in message for path, message in zip(aside, told, strict=True))


def test_damage_deep_in_the_file_is_set_aside_when_it_is_met(file):
    with closing(sqlite3.connect(file)) as sql:
        [(page,)] = sql.execute("SELECT rootpage FROM sqlite_master WHERE name = 'prompts'")
    with file.open("r+b") as raw:
        raw.seek((page - 1) * 4096)
        raw.write(b"\xff" * 4096)
    damaged = file.read_bytes()
    with Database(file) as database:
        with pytest.raises(StorageError, match="was damaged"):
            prompts.saved(database)
        assert prompts.saved(database) == {}
    assert next(file.parent.glob("*.damaged-*[0-9]")).read_bytes() == damaged


def test_processes_that_start_together_share_one_new_file(tmp_path):
    script = (
        "import sys; from desktop_vlm.history import database, prompts\n"
        "input(); shared = database.Database()\n"
        "for number in range(10): prompts.save(shared, f'{sys.argv[1]} {number}', 'text'); prompts.saved(shared)"
    )
    env = os.environ | {"DESKTOP_VLM_HISTORY": str(tmp_path / "elsewhere" / "shared.sqlite")}
    processes = [subprocess.Popen([sys.executable, "-c", script, x], env=env, stdin=subprocess.PIPE) for x in "abcd"]
    for process in processes:
        process.stdin.write(b"\n")
        process.stdin.close()
    assert [process.wait() for process in processes] == [0] * 4
    with Database(tmp_path / "elsewhere" / "shared.sqlite") as database:
        assert len(prompts.saved(database)) == 40


def test_a_home_that_cannot_be_made_is_a_message(file):
    with pytest.raises(StorageError, match="DESKTOP_VLM_HISTORY"):
        prompts.saved(Database(file / "history.sqlite"))


def test_prompts_are_saved_replaced_and_removed(file):
    with Database(file) as database:
        prompts.save(database, " mine ", "Name the\r\nfish.")
        assert prompts.saved(database) == {"mine": "Name the\nfish."}
        for name, text in (("alt", "Mine."), ("", "Mine."), ("empty", " ")):
            with pytest.raises(UsageError):
                prompts.save(database, name, text)
        prompts.remove(database, "mine")
        with pytest.raises(UsageError, match="No prompt"):
            prompts.remove(database, "mine")
