"""What a job writes, what it leaves alone, and taking it back."""

import csv
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import StorageError
from desktop_vlm.folders import jobs, writing
from desktop_vlm.folders.changes import Change, WriteOptions
from desktop_vlm.folders.request import YES_NO, JobRequest, Question
from desktop_vlm.folders.scan import Shard
from desktop_vlm.folders.tables import merging
from desktop_vlm.folders.undoing import next_to_undo, undo
from desktop_vlm.history.database import Database
from tests.support.folder_jobs import OLD_XMP, FakeModel, fill, job_of, run, snapshot

ALL = ("txt", "xmp", "jsonl")
on_posix = pytest.mark.skipif(os.name != "posix", reason="needs links and modes")


@pytest.fixture
def folder(tmp_path):
    folder = fill(tmp_path / "photos", "a.png", "b.png", "c.png")
    (folder / "a.txt").write_bytes("Café".encode("cp1252"))
    (folder / "a.xmp").write_text(OLD_XMP)
    return folder


@pytest.fixture
def job(database, folder):
    run(job := job_of(database, folder))
    return job


def write(job, *how, ids=None, **options):
    return list(writing.write(job, WriteOptions(*how, **options), Cancel(), ids))


def rows(file):
    with file.open(encoding="utf-8-sig", newline="") as lines:
        return list(csv.DictReader(lines) if file.suffix == ".csv" else map(json.loads, lines))


@pytest.mark.parametrize(
    ("existing", "text"),
    [("skip", b"Caf\xe9"), ("append", b"Caf\xe9, A photo of a."), ("replace", b"A photo of a.")],
)
def test_the_preview_is_what_is_written_and_undo_takes_it_back(job, folder, existing, text):
    before, time = snapshot(folder), (folder / "a.txt").stat().st_mtime_ns
    preview = list(writing.preview(job, WriteOptions(ALL, existing), Cancel()))
    assert snapshot(folder) == before
    assert write(job, ALL, existing) == preview
    assert (folder / "a.txt").read_bytes() == text
    assert not any(change.is_write for change in write(job, ALL, existing))
    assert undo(job, Cancel()).restored == 6 + (existing != "skip")
    assert (snapshot(folder), (folder / "a.txt").stat().st_mtime_ns) == (before, time)
    assert next_to_undo(job.database) is None


def test_writing_again_after_an_edit_takes_the_place_of_the_jobs_own_text(job, folder):
    before, (a, b, _) = snapshot(folder), job.results.ids()
    write(job, ALL, "append")
    job.results.edit(a, 0, "A heron.")
    job.results.edit(b, 0, "")
    write(job, ALL, "append", ids=[a, b])
    assert [(folder / name).read_text("cp1252") for name in ("a.txt", "b.txt")] == ["Café, A heron.", ""]
    assert [row["text"] for row in rows(folder / "metadata.jsonl")] == ["A heron.", "A photo of c."]
    assert "photo" not in (folder / "a.xmp").read_text()
    undo(job, Cancel())
    assert snapshot(folder) == before


def test_a_caption_edited_in_the_app_is_replaced_only_when_asked(job, folder, database):
    job.results.edit(job.results.ids()[1], 0, "A heron.")
    write(job, ALL)
    job.forget()
    run(job_of(database, folder), WriteOptions(ALL, "replace"), fake_model := FakeModel(wording="New {}."))
    assert [name for name, _ in fake_model.asked] == ["a", "c"]
    assert [row["text"] for row in rows(folder / "metadata.jsonl")] == ["New a.", "A heron.", "New c."]
    assert sum(b"heron" in data for data, _ in snapshot(folder).values()) == 3
    run(job_of(database, folder), WriteOptions(ALL, "replace", replace_edits=True))
    assert not any(b"heron" in data for data, _ in snapshot(folder).values())


def test_a_resumed_job_keeps_what_was_typed_into_its_files_meanwhile(job, folder):
    run(job, WriteOptions(existing="replace"))
    (folder / "b.txt").write_text("Corrected.")
    run(job, WriteOptions(existing="replace"))
    assert (folder / "b.txt").read_text() == "Corrected."


def test_undo_leaves_and_names_files_edited_since(job, folder):
    write(job, ("txt",), "replace")
    (folder / "a.txt").unlink()
    (folder / "b.txt").write_text("Corrected.")
    undone = undo(job, Cancel())
    assert [Path(message.split()[0]).name for message in undone.left] == ["a.txt", "b.txt"]
    assert {path.name: path.read_text() for path in folder.glob("*.txt")} == {"b.txt": "Corrected."}


def test_jobs_are_undone_in_either_order_and_wait_for_a_missing_folder(job, folder, database, tmp_path):
    before = snapshot(folder)
    write(job, ("txt",), "replace")
    run(later := job_of(database, folder), WriteOptions(existing="append"), FakeModel(wording="New {}."))
    assert "later job" in undo(job, Cancel()).left[0]
    folder.rename(tmp_path / "away")
    assert "is not there" in undo(later, Cancel()).failed[0]
    (tmp_path / "away").rename(folder)
    while last := next_to_undo(database):
        assert undo(last, Cancel()).restored == 3
    assert snapshot(folder) == before


@pytest.mark.parametrize("stays", ["nothing", "a mount point", "another folder"])
def test_undo_gives_up_nothing_while_the_folder_is_away(job, folder, database, tmp_path, stays):
    before = snapshot(folder)
    write(job, ALL, "replace")
    folder.rename(tmp_path / "away")
    if stays != "nothing":
        folder.mkdir()
    if stays == "another folder":
        fill(folder, "other.png")
    for _ in range(2):
        undone = undo(next_to_undo(database), Cancel())
        assert (undone.restored, len(undone.failed)) == (0, 1)
    shutil.rmtree(folder, ignore_errors=True)
    (tmp_path / "away").rename(folder)
    undo(next_to_undo(database), Cancel())
    assert (snapshot(folder), next_to_undo(database)) == (before, None)


def test_files_that_were_moved_or_edited_are_undone_once_they_are_back(job, folder, database, tmp_path):
    before = snapshot(folder)
    write(job, ("txt",), "replace")
    moved = ("a.png", "a.txt", "b.png", "b.txt")
    for name in moved:
        (folder / name).rename(tmp_path / name)
    (folder / "c.txt").write_text("Another card's caption.")
    assert len(undo(job, Cancel()).left) == 2
    assert next_to_undo(database) is None
    for name in moved:
        (tmp_path / name).rename(folder / name)
    (folder / "c.txt").write_text("A photo of c.")
    assert undo(next_to_undo(database), Cancel()).restored == 3
    assert snapshot(folder) == before


def test_a_trigger_comes_first_in_every_format(database, folder):
    (folder / "metadata.jsonl").write_text('{"file_name": "a.png", "text": "Mine"}')
    (table := folder / "t.csv").write_text("image,short\na.png,Mine\n")
    run(job_of(database, folder, trigger="ohwx"), WriteOptions(("txt", "jsonl"), "append", table=table))
    assert (folder / "a.txt").read_text("cp1252") == "ohwx, Café, A photo of a."
    assert rows(folder / "metadata.jsonl")[0]["text"] == rows(table)[0]["short"] == "ohwx, Mine, A photo of a."


@on_posix
def test_links_read_only_files_and_permissions_are_respected(job, folder):
    (folder / "a.txt").chmod(0o640)
    (folder / "b.txt").symlink_to("a.txt")
    (folder / "c.txt").write_text("Locked.")
    (folder / "c.txt").chmod(0o444)
    before = snapshot(folder)
    _, link, locked = write(job, ("txt",), "replace")
    assert ("is a link" in link.message, "is read-only" in locked.message) == (True, True)
    assert snapshot(folder) == before | {"a.txt": (b"A photo of a.", 0o640)}


def test_each_split_keeps_its_own_metadata_file(database, tmp_path):
    folder = fill(tmp_path / "set", "train/cats/a.png", "other/b.png")
    (folder / "train/metadata.jsonl").write_text("")
    run(job_of(database, folder, recursive=True), WriteOptions(("jsonl",)))
    assert rows(folder / "train/metadata.jsonl") == [{"file_name": "cats/a.png", "text": "A photo of a."}]
    assert rows(folder / "metadata.jsonl") == [{"file_name": "other/b.png", "text": "A photo of b."}]


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
@pytest.mark.parametrize("histories", [1, 4])
def test_shards_that_write_at_once_lose_no_rows(tmp_path, suffix, histories):
    names = [f"-{number:02}.png" for number in range(16)]
    folder = fill(tmp_path / "photos", *names)
    before, table = snapshot(folder), folder / f"all{suffix}"

    def shard(index):
        with Database(tmp_path / f"history {index % histories}") as database:
            request = JobRequest((folder,), (Question.of_style("short"),), shard=Shard(index, 4))
            job = jobs.resume_or_create(database, request, [""], Cancel())
            run(job, WriteOptions(("jsonl",), table=table), fake_model := FakeModel())
        return fake_model.asked

    with ThreadPoolExecutor(4) as pool:
        assert sum(map(len, pool.map(shard, (1, 2, 3, 4)))) == 16
    assert sorted(row["file_name"] for row in rows(folder / "metadata.jsonl")) == names
    assert [row["short"] for row in rows(table)] == [f"A photo of {name[:3]}." for name in names]
    assert snapshot(folder).keys() - before.keys() == {"metadata.jsonl", table.name}
    if histories == 1:
        with Database(tmp_path / "history 0") as database:
            undo(next_to_undo(database), Cancel())
        assert snapshot(folder) == before


def test_a_table_gains_new_pictures_and_keeps_what_a_person_added(database, folder, monkeypatch):
    monkeypatch.chdir(folder)
    (table := folder / "all.csv").write_bytes(b"image,short,notes\r\na.png,Caf\xc3\xa9,-5\r\ngone.png,'=1,keep\r\n")
    run(job_of(database, Path()), WriteOptions((), table=table), fake_model := FakeModel())
    assert [name for name, _ in fake_model.asked] == ["b", "c"]
    assert [(row["image"], row["short"], row["notes"]) for row in rows(table)] == [
        ("a.png", "Café", "-5"),
        ("gone.png", "'=1", "keep"),
        ("b.png", "A photo of b.", ""),
        ("c.png", "A photo of c.", ""),
    ]


@pytest.mark.parametrize(("name", "message"), [("budget.csv", "not a table of answers"), ("no/t.csv", "is not there")])
def test_a_table_that_cannot_be_written_is_reported_before_any_work(database, folder, name, message):
    (folder / "budget.csv").write_text("item,cost\nfilm,9\n")
    before, fake_model = snapshot(folder), FakeModel()
    with pytest.raises(StorageError, match=message):
        run(job_of(database, folder), WriteOptions(table=folder / name), fake_model)
    assert (fake_model.asked, snapshot(folder)) == ([], before)


def test_an_export_has_the_chosen_rows_in_their_order(database, folder, tmp_path):
    run(job := job_of(database, folder, Question.asked("error"), Question.asked("A cat?", YES_NO)))
    a, _, c = job.results.ids()
    job.results.edit(c, 0, "=SUM(1)")
    merging.export(job, tmp_path / "out.csv", [c, a])
    assert [(row["error (2)"], row["A cat?"], row["error"]) for row in rows(tmp_path / "out.csv")] == [
        ("'=SUM(1)", "yes", ""),
        ("A photo of a.", "yes", ""),
    ]


def on_a_small_disk(folder):
    """Runs with a real disk of its own at `folder`."""
    with Database() as database:
        before = snapshot(fill(folder, "a.png", "b.png", "c.png"))
        subprocess.run(["mount", "-o", "remount,bind,ro", folder], check=True)
        events = run(job := job_of(database, folder), WriteOptions(ALL), fake_model := FakeModel())
        assert all("read-only" in event.message for event in events if isinstance(event, Change))
        assert (fake_model.asked, job.results.counts()["failed"]) == ([], 3)

        subprocess.run(["mount", "-o", "remount,bind,rw", folder], check=True)
        fake_model.before = lambda name: (
            name == "b" and (folder / "big").write_bytes(bytes(shutil.disk_usage(folder).free))
        )
        with pytest.raises(StorageError, match="is full"):
            run(job, WriteOptions(ALL), fake_model)
        assert snapshot(folder).keys() - before.keys() == {"a.txt", "a.xmp", "big"}
        (folder / "big").unlink()
        run(job, WriteOptions(ALL), fake_model)
        assert ([name for name, _ in fake_model.asked], len(snapshot(folder))) == (["a", "b", "c"], 10)
        undo(job, Cancel())
        assert snapshot(folder) == before

    with Database(folder / "history.sqlite") as database:
        job = job_of(database, folder)
        with pytest.raises(StorageError, match="is full"):
            run(job, None, FakeModel(lambda name: name == "b" and fake_model.before(name), "Long. " * 9999))
        (folder / "big").unlink()
        assert job.results.counts()["done"] == 1


def test_a_read_only_disk_is_reported_at_once_and_a_full_one_loses_nothing(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mounted = ["unshare", "-Urm", "sh", "-c", 'mount -t tmpfs -o size=1m tmpfs "$0" && exec "$@"', disk]
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"], capture_output=True).returncode:
        pytest.skip("needs to mount a disk in a namespace of its own")
    script = f"import runpy, pathlib; runpy.run_path({__file__!r})['on_a_small_disk'](pathlib.Path({str(disk)!r}))"
    subprocess.run([*mounted, sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[2])


def test_sentences_are_never_written_as_tags(database, folder):
    class Talkative(FakeModel):
        def generate(self, messages, options, cancel):
            return super().generate([replace(*messages, style="")], options, cancel)

    before, job = snapshot(folder), job_of(database, folder, Question.of_style("tags"), trigger="ohwx")
    events = run(job, WriteOptions(ALL), Talkative(wording="It was taken on a day that nobody can recall now"))
    assert {event.outcome for event in events if isinstance(event, Change)} == {"failed"}
    assert snapshot(folder) == before
    job.results.edit(job.results.ids()[1], 0, "heron, reeds")
    write(job, ("txt",))
    assert (folder / "b.txt").read_text() == "heron, reeds"


def test_damaged_lines_of_metadata_are_kept_and_reported(job, folder):
    (folder / "metadata.jsonl").write_text('{"file_name": "z.png"}\n{"file_na\n')
    assert "the first is 2" in write(job, ("jsonl",))[-1].message
    assert (folder / "metadata.jsonl").read_text().splitlines()[1] == '{"file_na'
