"""What is forgotten or deleted is in no byte of the history: not in its search index, free pages or journal."""

import sqlite3
from contextlib import closing
from pathlib import Path

from desktop_vlm.cancel import Cancel
from desktop_vlm.folders import jobs, writing
from desktop_vlm.folders.changes import WriteOptions
from desktop_vlm.history import conversations, journal, prompts
from desktop_vlm.history.database import Database
from desktop_vlm.history.job_results import View
from desktop_vlm.history.record import Pictures, Record, Reply, StoredPicture, Turn
from desktop_vlm.pictures.loader import read_picture
from tests.support import pictures
from tests.support.folder_jobs import FakeModel, fill, job_of, run

SAMPLES = Path(__file__).parents[1] / "samples"


def everything_in(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file()).lower()


def test_a_forgotten_job_leaves_no_word(home, tmp_path):
    secret = fill(tmp_path / "xylophones", *(f"{number}.png" for number in range(40)))
    (secret / "1.txt").write_text("Wombat " * 2000)
    (secret / "bad.png").touch()
    with Database() as database:
        run(other := job_of(database, fill(tmp_path / "plain", "a.png")))
        run(job := job_of(database, secret), WriteOptions(table=secret / "t.csv"), FakeModel(wording="Quokka {}."))
        job.results.edit(job.results.ids()[0], 0, "Zebrafish")
        list(writing.write(job, WriteOptions(existing="replace"), Cancel()))
        words = (b"uokka", b"ebrafish", b"ombat", b"ylophones")  # the index may share a first letter among words
        assert all(word in everything_in(home) for word in words)
        job.forget()
        assert [word for word in words if word in everything_in(home)] == []
        assert len(other.results.ids(View("photo"))) == 1


def test_deleted_conversations_leave_no_word(home):
    picture = read_picture(pictures.noise(), "a.png")
    shown = Pictures((StoredPicture(picture.key, "a.png", picture.full_size),))
    with Database() as database:
        for length in (1, 9, 40):  # as a conversation grows, its rows move between pages
            for number in range(30):
                turn = Turn("Well?", Reply(("Quokka. " if number % 3 else "Plain. ") * (length + number), "end"))
                conversations.save(database, Record((shown, turn), token=str(number)), {picture.key: picture})
        for number in (number for number in range(30) if number % 3):
            conversations.delete(database, str(number))
        assert (b"quokka" in everything_in(home), len(conversations.find(database, "plain"))) == (False, 10)


def test_an_older_history_loses_what_it_had_forgotten_and_still_spares_edits(home):
    home.mkdir()
    with closing(sqlite3.connect(home / "history.sqlite")) as sql:
        sql.execute("PRAGMA secure_delete = OFF")
        sql.executescript((SAMPLES / "history-1.sql").read_text("utf-8"))
        sql.execute("INSERT OR IGNORE INTO own_words VALUES (?, 'A grey héron.')", (b"/photos/b.png",))
        sql.executescript("PRAGMA foreign_keys = ON; DELETE FROM jobs; PRAGMA journal_mode = WAL")
    assert b"heron" in everything_in(home)
    with Database() as database:
        assert (jobs.listed(database), prompts.saved(database)) == ([], {"birds": "Name the bird."})
        assert journal.captions_in(database, Path("/photos/b.png"), "Text: A grey héron. More") == ["A grey héron."]
        assert b"heron" not in everything_in(home) and "héron".encode() not in everything_in(home)
