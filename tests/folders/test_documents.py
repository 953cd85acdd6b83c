"""PDFs and TIFFs of several pages in jobs, and the text that is read from them."""

import csv
import json
from pathlib import Path

import pytest
from PIL import Image

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import DeviceError
from desktop_vlm.folders import reading, running, undoing
from desktop_vlm.folders.changes import WriteOptions
from desktop_vlm.folders.request import JobRequest, Question
from desktop_vlm.history.job_results import Stamp
from tests.support import pdfs, pictures
from tests.support.folder_jobs import FakeModel, fill, job_of, run, snapshot

TEXT = Question.of_style("text")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "scans").mkdir()
    return tmp_path / "scans"


def save_tiff(path, *seeds):
    first, *later = (pictures.noise(seed, (8, 8)) for seed in seeds)
    first.save(path, save_all=True, append_images=later)


def without_model(job, writing=None):
    return list(running.run(job, lambda: pytest.fail("the language model was loaded"), Cancel(), writing))


@pytest.mark.parametrize(("pages", "text"), [(None, "Page 1\n\nPage 2\n\nPage 3"), ("2-", "Page 2\n\nPage 3")])
def test_the_text_of_the_chosen_pages_is_written_and_undone(database, folder, pages, text):
    pdfs.write(folder / "a.pdf")
    Image.new("L", (300, 400), 255).save(folder / "empty.tif", save_all=True, append_images=[Image.new("L", (9, 9))])
    before, job = snapshot(folder), job_of(database, folder, TEXT, pages=pages)
    without_model(job, WriteOptions(("txt", "xmp")))
    assert (folder / "a.txt").read_text() == text
    assert snapshot(folder).keys() - before.keys() == {"a.txt", "a.xmp"}
    assert not job.left_out().count
    undoing.undo(job, Cancel())
    assert snapshot(folder) == before


def test_a_locked_or_damaged_file_fails_by_name_and_the_job_goes_on(database, folder):
    pdfs.write(folder / "a.pdf", password="sesame")
    (folder / "b.pdf").write_bytes(b"%PDF-1.4\nand no more")
    pdfs.write(folder / "c.pdf", pages=1)
    without_model(job := job_of(database, folder, TEXT), WriteOptions(table=folder / "t.csv"))
    locked, damaged, good = csv.DictReader((folder / "t.csv").read_text("utf-8-sig").splitlines())
    assert "a.pdf" in locked["error"] and "password" in locked["error"] and "b.pdf" in damaged["error"]
    assert (good["text"], good["error"], job.results.counts()["failed"]) == ("Page 1", "", 2)


def test_a_change_to_a_later_page_is_noticed_and_a_mere_copy_is_not(database, folder):
    for name in ("a.tif", "b.tif"):
        save_tiff(folder / name, 1, 2, 3)
    pdfs.write(folder / "c.pdf")
    run(job := job_of(database, folder))
    save_tiff(folder / "a.tif", 1, 2, 4)
    (folder / "b.tif").write_bytes((folder / "b.tif").read_bytes())
    pdfs.write(folder / "c.pdf", pages=4)
    run(job, fake_model=(model := FakeModel()))
    assert model.asked == [("a", "short"), ("c", "short")]


def test_a_file_of_which_an_earlier_release_read_one_page_is_asked_about_again(database, folder):
    save_tiff(fill(folder, "a.png") / "b.tif", 1, 2)
    run(job := job_of(database, folder))
    row = [*job.results.each()][1]
    job.results.restamp(row.id, Stamp(row.stamp.status, "the first page's", 2))
    run(job, fake_model=(model := FakeModel()))
    assert model.asked == [("b", "short")]


def test_the_model_gets_the_whole_document_and_the_jobs_options(database, folder):
    pdfs.write(folder / "a.pdf", pages=5)
    given = []

    class Noting(FakeModel):
        def generate(self, messages, options, cancel):
            given.append((messages[0].pictures[0].document.chosen, options.script, options.is_checked))
            return super().generate(messages, options, cancel)

    run(job_of(database, folder, TEXT, pages="2,4-", script="greek", is_checked=False), fake_model=Noting())
    assert given == [((2, 4, 5), "greek", False)]


def test_a_fault_of_the_reader_costs_one_file(database, folder, monkeypatch):
    def faulty(request, indexes, picture, *rest, read_print=reading.read_print):
        if picture.name.endswith("a.pdf"):
            raise DeviceError("It stopped.")
        return read_print(request, indexes, picture, *rest)

    monkeypatch.setattr(reading, "read_print", faulty)
    for name in ("a.pdf", "b.pdf"):
        pdfs.write(folder / name, pages=1)
    job = job_of(database, folder, Question.of_style("short"), TEXT)
    run(job)
    failed, done = job.results.each()
    assert failed.error.endswith("a.pdf could not be answered. It stopped.")
    assert [cell.text for cell in done.cells] == ["A photo of b.", "Page 1"]


def test_a_request_is_stored_as_it_was_unless_it_uses_what_came_later():
    """A command finds its unfinished job by this text."""
    request = JobRequest((Path("/photos"),), (TEXT,))
    stored = json.loads(request.to_json())
    assert stored.keys() == {
        "paths",
        "questions",
        "recursive",
        "detail",
        "model",
        "trigger",
        "prefix",
        "suffix",
        "shard",
    }
    assert stored["questions"][0].keys() == {"text", "sampling", "style"}
