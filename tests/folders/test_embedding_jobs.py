"""Jobs that write XMP into pictures, or beside pictures that have their own."""

import json
import shutil
import subprocess

import pytest

from desktop_vlm.cancel import Cancel
from desktop_vlm.folders import writing
from desktop_vlm.folders.changes import Change, WriteOptions
from desktop_vlm.folders.request import Question
from desktop_vlm.folders.undoing import undo
from tests.folders.tagged import OWNERS, frames, packet, saved
from tests.support.folder_jobs import FakeModel, job_of, run, snapshot
from tests.support.pictures import noise

pytestmark = pytest.mark.skipif(not shutil.which("exiftool"), reason="needs exiftool")

STYLES = Question.of_style("short"), Question.of_style("tags")


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    (folder / "a.jpg").write_bytes(saved(image=noise(size=(600, 600)), xmp=OWNERS))
    (folder / "b.tif").write_bytes(saved("TIFF", noise(1, (600, 600))))
    (folder / "c.bmp").write_bytes(saved("BMP"))
    return folder


def words(file):
    [tags] = json.loads(subprocess.check_output(["exiftool", "-j", "-XMP:Description", "-XMP:Subject", file]))
    return tags.get("Description"), tags.get("Subject")


def faults(events):
    return [event.message for event in events if isinstance(event, Change) and event.outcome == "failed"]


@pytest.mark.parametrize(
    ("existing", "description"),
    [("skip", "The cottage."), ("append", "ohwx, The cottage. A photo of a."), ("replace", "ohwx, A photo of a.")],
)
def test_words_go_into_pictures_and_undo_needs_no_copy_of_them(database, folder, existing, description):
    before, time = snapshot(folder), (folder / "a.jpg").stat().st_mtime_ns
    job = job_of(database, folder, *STYLES, trigger="ohwx")
    [fault] = faults(run(job, WriteOptions(("embedded",), existing)))
    assert "c.bmp cannot be written into" in fault
    assert words(folder / "a.jpg") == (description, ["Places", "Coast", "thing"])  # a lone letter is no keyword
    assert words(folder / "b.tif")[0] == "ohwx, A photo of b."
    after = snapshot(folder)
    assert after.keys() == before.keys() and all(frames(after[name][0]) == frames(before[name][0]) for name in before)
    assert database.path.stat().st_size < len(before["a.jpg"][0])

    run(job, WriteOptions(("embedded",), existing), fake_model := FakeModel())
    assert (fake_model.asked, snapshot(folder)) == ([], after)
    job.results.edit(job.results.ids()[1], 0, "Mine.")
    list(writing.write(job, WriteOptions(("embedded",), existing), Cancel()))
    assert words(folder / "b.tif")[0] == "Mine."

    assert undo(job, Cancel()).restored == 2
    assert (snapshot(folder), (folder / "a.jpg").stat().st_mtime_ns) == (before, time)
    assert [change.outcome for change in writing.preview(job, WriteOptions(), Cancel())] == ["new", "new"]


def test_with_sidecars_too_other_formats_are_no_fault_and_a_second_run_changes_nothing(database, folder):
    how, job = WriteOptions(("xmp", "embedded")), job_of(database, folder, *STYLES)
    assert not faults(run(job, how))
    assert words(folder / "a.xmp") == words(folder / "a.jpg")
    assert (words(folder / "a.xmp")[0], words(folder / "c.xmp")[0]) == ("The cottage.", "A photo of c.")
    after = snapshot(folder)
    assert not faults(run(job, how)) and snapshot(folder) == after


def test_a_picture_that_was_edited_since_is_not_undone(database, folder):
    run(job := job_of(database, folder / "a.jpg", *STYLES), WriteOptions(("embedded",)))
    subprocess.run(["exiftool", "-q", "-overwrite_original", "-Rating=1", folder / "a.jpg"], check=True)
    edited = snapshot(folder)
    assert "edited since" in undo(job, Cancel()).left[0] and snapshot(folder) == edited


def test_a_picture_that_was_turned_in_its_sidecar_is_asked_again(database, folder):
    run(job := job_of(database, folder))
    (folder / "a.jpg.xmp").write_bytes(packet(attributes='tiff:Orientation="6"'))
    run(job, None, fake_model := FakeModel())
    assert fake_model.asked == [("a", "short")]
