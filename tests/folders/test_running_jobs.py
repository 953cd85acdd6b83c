"""Jobs go on past bad files, pause, resume and run once at a time."""

import os
import sys
import threading
from dataclasses import replace

import pytest

from desktop_vlm.api.model import load
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Cancelled, DeviceError
from desktop_vlm.folders import jobs, running
from desktop_vlm.folders.changes import Change, WriteOptions
from desktop_vlm.folders.request import YES_NO, JobRequest, Question
from desktop_vlm.folders.running import Pace
from desktop_vlm.folders.writing import preview
from desktop_vlm.history.database import Database
from tests.support import pictures
from tests.support.folder_jobs import FakeModel, fill, job_of, run, snapshot

TWO = Question.of_style("short"), Question.asked("A cat?", YES_NO)


@pytest.fixture
def folder(tmp_path):
    return fill(tmp_path / "photos", "a.png", "b.png", "c.png", "d.png")


def states(job):
    return [row.state for row in job.results.each()]


def test_a_pause_between_two_questions_repeats_neither(database, folder):
    job, cancel = job_of(database, folder, *TWO), Cancel()
    fake_model = FakeModel(lambda name: len(fake_model.asked) == 3 and not cancel.is_set and cancel.set())
    with pytest.raises(Cancelled):
        run(job, None, fake_model, cancel)
    assert not job.summary().is_finished
    events = run(jobs.get(database, job.id), None, fake_model)
    assert fake_model.asked == [(name, heading) for name in "abcd" for heading in ("short", "A cat?")]
    assert [event.pace.done for event in events if isinstance(event, running.Step)] == [2, 3, 4]
    assert job.summary().is_finished


def test_only_the_caption_gets_the_trigger_prefix_and_suffix(database, folder):
    run(job := job_of(database, folder, *TWO, trigger="ohwx", prefix="Film:", suffix="Grainy."))
    assert [cell.text for cell in next(job.results.each()).cells] == ["ohwx, Film: A photo of a. Grainy.", "yes"]


def test_files_that_vanish_or_change_midway_are_listed_and_tried_again(database, folder, tmp_path):
    def meddle(name):
        if name == "a":
            (folder / "c.png").rename(tmp_path / "c.png")
        if name == "b":
            pictures.disc().save(folder / "b.png")
        if name == "d":
            (folder / "d.png").rename(tmp_path / "d.png")

    events = run(job := job_of(database, folder), WriteOptions(), FakeModel(meddle))
    changed, gone = [event.message for event in events if isinstance(event, Change) and event.outcome == "failed"]
    assert "b.png has changed" in changed
    assert "d.png is gone" in gone
    assert "c.png does not exist" in list(job.results.each())[2].error
    assert [path.name for path in folder.glob("*.txt")] == ["a.txt"]

    for name in ("c.png", "d.png"):
        (tmp_path / name).rename(folder / name)
    run(job, WriteOptions(), fake_model := FakeModel())
    assert [name for name, _ in fake_model.asked] == ["b", "c"]
    assert len(list(folder.glob("*.txt"))) == 4


def test_a_picture_replaced_by_one_of_equal_size_and_time_is_asked_again(database, tmp_path):
    folder = fill(tmp_path / "photos", "a.bmp", "b.bmp", "c.bmp")
    run(job := job_of(database, folder))
    old = (folder / "a.bmp").stat()
    pictures.noise(9, (8, 8)).save(folder / "a.bmp")
    os.utime(folder / "a.bmp", ns=(old.st_atime_ns, old.st_mtime_ns))
    os.utime(folder / "b.bmp", (1, 1))  # the same picture still
    assert (folder / "a.bmp").stat().st_size == old.st_size
    assert [change.outcome for change in preview(job, WriteOptions(), Cancel())] == ["failed", "new", "new"]
    run(job, None, fake_model := FakeModel())
    assert fake_model.asked == [("a", "short")]


def test_a_picture_reached_twice_is_asked_once(database, folder, tmp_path):
    (tmp_path / "album").mkdir()
    (tmp_path / "album/linked").symlink_to(folder)
    request = JobRequest((tmp_path / "album", folder, folder / "../photos/a.png"), TWO[:1], recursive=True)
    run(jobs.create(database, request, Cancel()), None, fake_model := FakeModel())
    assert [name for name, _ in fake_model.asked] == list("abcd")


def test_a_drive_that_is_pulled_out_leaves_the_job_to_be_resumed(database, folder, tmp_path):
    def command():
        return jobs.resume_or_create(database, JobRequest((folder,), TWO[:1]), [""], Cancel())

    run(
        command(),
        WriteOptions(existing="replace"),
        FakeModel(lambda name: name == "b" and folder.rename(tmp_path / "away")),
    )
    run(command(), WriteOptions(existing="replace"))
    (tmp_path / "away").rename(folder)
    run(job := command(), WriteOptions(existing="replace"), fake_model := FakeModel())
    assert "a" not in dict(fake_model.asked)
    assert (job.id, states(job), len(list(folder.glob("*.txt")))) == (1, ["done"] * 4, 4)
    assert command().id == 2


def test_a_picture_whose_sidecar_would_be_kept_costs_nothing(database, folder):
    (folder / "a.txt").write_text("mine")
    (folder / "b.txt").write_text(" \n")
    pictures.noise().save(folder / "c.jpg")
    run(job := job_of(database, folder), WriteOptions(), fake_model := FakeModel())
    assert [name for name, _ in fake_model.asked] == ["b", "d"]
    assert states(job) == ["skipped", "done", "failed", "failed", "done"]
    assert not (folder / "c.txt").exists()


def test_the_next_picture_is_read_while_the_model_works(database, folder):
    begun = {name: threading.Event() for name in "abcd"}

    def read(row, pages):
        begun[row.path.stem].set()
        return running.read_row(row, pages)

    waits = []
    fake_model = FakeModel(lambda name: name != "d" and waits.append(begun[chr(ord(name) + 1)].wait(20)))
    list(running.run(job_of(database, folder), lambda: fake_model, Cancel(), read=read))
    assert waits == [True] * 3


def test_a_job_runs_once_at_a_time_and_can_be_edited_meanwhile(database, folder):
    job = job_of(database, folder)
    next(events := running.run(job, FakeModel, Cancel(), WriteOptions()))
    with Database() as other:
        same = jobs.get(other, job.id)
        for attempt in (lambda: run(same), same.forget):
            with pytest.raises(jobs.JobBusy):
                attempt()
        same.results.edit(same.results.ids()[2], 0, "Mine.")
        list(events)
        assert (folder / "c.txt").read_text() == "Mine."
        same.forget()
    assert not jobs.listed(database)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_are_not_utf_8_stay_apart(database, tmp_path):
    folder = fill(tmp_path / os.fsdecode(b"\xff"), *map(os.fsdecode, (b"\xe8.png", b"\xe9.png")), "🙂.png")
    job = jobs.get(database, job_of(database, folder).id)
    run(job, WriteOptions(table=folder / "all.csv"))
    assert (folder / os.fsdecode(b"\xe9.txt")).read_text() == "A photo of %e9."
    assert len(set((folder / "all.csv").read_text("utf-8").splitlines())) == 4


def test_a_blank_picture_gets_no_caption_and_choices_hold(tiny, database, folder):
    pictures.disc("white").save(folder / "a.png")
    short = Question.asked("Describe it.")
    short = replace(short, sampling=replace(short.sampling, max_tokens=3))
    job = job_of(database, folder, short, Question.asked("Where?", ("indoors", "at sea")), detail="low")
    with load(tiny, device="cpu", cache=False) as model:
        events = run(job, WriteOptions(("txt", "xmp", "jsonl")), model)
    assert [name for name in snapshot(folder) if name.startswith("a.")] == ["a.png"]
    assert "a.png" not in (folder / "metadata.jsonl").read_text()
    seconds = [event.answer for event in events if isinstance(event, running.Answered) and event.question][1:]
    assert len(seconds) == 3
    assert all(answer.text in ("indoors", "at sea") for answer in seconds)
    for answer in seconds:  # none of the picture's tokens, which are the prompt's commonest, was read again
        assert max(answer._prompt, key=answer._prompt.count) not in answer._prompt[answer._reused :]


def test_a_device_that_fails_on_every_picture_stops_the_job(tiny, database, folder, monkeypatch):
    def fail(*_):
        raise DeviceError("It ran out of memory.")

    with load(tiny, device="cpu", cache=False) as model, pytest.raises(DeviceError):
        monkeypatch.setattr(model._supervisor, "_start", fail)
        run(job := job_of(database, folder), None, model)
    assert states(job) == ["failed", "failed", "waiting", "waiting"]


@pytest.mark.parametrize(
    ("pace", "line"),
    [
        (Pace(0, 10_000), "0 of 10,000"),
        (Pace(1000, 10_000, 0.5), "1,000 of 10,000, 2.0 s each, 5 h 0 min left"),
        (Pace(10, 50, 4), "10 of 50, 4.0 a second, 10 s left"),
    ],
)
def test_the_pace_tells_the_rate_and_the_time_left(pace, line):
    assert str(pace) == line
