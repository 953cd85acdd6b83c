"""A job's pictures are answered several at a time, and nothing else about the job changes."""

from contextlib import closing

import pytest

from desktop_vlm.api.model import load
from desktop_vlm.cancel import Cancel
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.engine.messages import Flush, JoinBatch
from desktop_vlm.errors import Cancelled, DeviceError
from desktop_vlm.folders import running
from desktop_vlm.folders.request import Question
from tests.support import pictures
from tests.support.folder_jobs import job_of

QUESTIONS = [Question.asked(text, sampling=Sampling(tokens)) for text, tokens in (("What?", 6), ("And why?", 3))]
NAMES = "abcdefg"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "photos").mkdir()
    for seed, name in enumerate(NAMES):
        pictures.noise(seed).save(tmp_path / f"photos/{name}.png")
    return tmp_path / "photos"


@pytest.fixture
def model(tiny):
    with load(tiny, device="cpu", precision="f32", cache=False) as model:
        yield model


def run(model, job, monkeypatch, before=lambda request: None, cancel=None):
    """The job's events, and the requests that its batches made."""
    supervisor, requests = model._supervisor, []

    def attempt(request, cancel):
        requests.append(request)
        before(request)
        return type(supervisor).attempt(supervisor, request, cancel)

    monkeypatch.setattr(supervisor, "attempt", attempt)
    with closing(running.run(job, lambda: model, cancel or Cancel())) as events:
        return list(events), requests


def check(model, job):
    for row in job.results.each():
        if row.state != "failed":
            alone = (
                model.chat(row.path, detail="low").ask(each.text, max_tokens=each.sampling.max_tokens)
                for each in QUESTIONS
            )
            assert [(cell.text, cell.confidence) for cell in row.cells] == [
                (answer.text, pytest.approx(answer.confidence, rel=1e-3)) for answer in alone
            ]


def test_bad_blank_and_changed_files_keep_their_places(model, database, folder, monkeypatch):
    (folder / "b.png").write_bytes(b"not a picture")
    pictures.disc("white").save(folder / "c.png")

    def change(request):
        if isinstance(request, Flush):
            pictures.disc().save(folder / "d.png")

    events, requests = run(model, job := job_of(database, folder, *QUESTIONS, detail="low"), monkeypatch, change)
    assert [type(request) for request in requests] == [*[JoinBatch] * 8, Flush, JoinBatch, JoinBatch, Flush]
    steps = [event for event in events if isinstance(event, running.Step)]
    assert [(step.row.path.stem, step.pace.done) for step in steps] == list(zip(NAMES, range(1, 8), strict=True))
    assert [step.row.path.stem for step in steps if step.row.state != "done"] == ["b"]
    assert steps[2].row.cells[0].stop == "blank"
    check(model, job)


@pytest.mark.parametrize("at", [JoinBatch, Flush])
def test_a_child_that_dies_within_a_batch_loses_no_answer(model, database, folder, monkeypatch, at):
    def kill(request):
        if isinstance(request, at) and not getattr(request, "is_first", False) and not killed:
            killed.append(model._supervisor._running.child.kill())

    killed = []
    run(model, job := job_of(database, folder, *QUESTIONS, detail="low"), monkeypatch, kill)
    assert killed
    assert job.results.counts()["done"] == len(NAMES)
    check(model, job)


def test_a_question_between_two_pictures_and_a_pause_do_no_harm(model, database, folder, monkeypatch):
    cancel, job = Cancel(), job_of(database, folder, *QUESTIONS, detail="low")

    def cut_in(request):
        model.chat(pictures.disc()).ask("Mine first?", max_tokens=2)
        if isinstance(request, Flush) and job.results.counts()["done"]:
            cancel.set()

    with pytest.raises(Cancelled):
        run(model, job, monkeypatch, cut_in, cancel)
    assert job.results.counts()["done"] == 4
    _, requests = run(model, job, monkeypatch)
    assert sum(isinstance(request, JoinBatch) for request in requests) == 6
    check(model, job)


def test_a_pictures_notices_go_to_its_own_answers(model, database, folder, monkeypatch):
    (folder / "a.png").unlink()
    pictures.noise(1).save(folder / "a.webp", lossless=True, save_all=True, append_images=[pictures.noise(2)])
    events, requests = run(model, job_of(database, folder, *QUESTIONS, detail="low"), monkeypatch)
    assert [type(request) for request in requests[:9]] == [*[JoinBatch] * 8, Flush]
    answers = [event.answer for event in events if isinstance(event, running.Answered)]
    assert [any("frame" in notice for notice in answer.notices) for answer in answers[:4]] == [True, True, False, False]


def test_batches_are_given_up_once_three_in_a_row_have_failed(model, database, folder, monkeypatch):
    def fail(_):
        raise DeviceError("It cannot do several at once.")

    _, requests = run(model, job := job_of(database, folder, *QUESTIONS, detail="low"), monkeypatch, fail)
    assert (len(requests), job.results.counts()["done"]) == (3, len(NAMES))
    check(model, job)
