"""A job whose pictures are answered elsewhere."""

import pickle
from pathlib import Path

import pytest

from desktop_vlm.cancel import Cancel
from desktop_vlm.folders import parcels, running
from desktop_vlm.folders.request import ReaderSettings
from desktop_vlm.history.database import Database
from tests.support.folder_jobs import FakeModel, fill, job_of


def run(job, stop_at=""):
    """Returns the names that were sent."""
    sent = []

    def send(packed, count):
        for parcel in packed:
            sent.append(Path(parcel.name).stem)
            if sent[-1] == stop_at:
                raise KeyboardInterrupt
            arrived = pickle.loads(pickle.dumps(parcel))
            yield from parcels.answer_parcels(job.request, [arrived], FakeModel, running.read_row, ReaderSettings())

    list(running.run(job, None, Cancel(), send=send))
    return sent


def test_an_interrupted_job_sends_only_what_is_unanswered_and_a_huge_file_gets_its_error(tmp_path, monkeypatch):
    folder = fill(tmp_path / "photos", "a.png", "b.png", "c.png", "d.png")
    monkeypatch.setattr(parcels, "MOST_BYTES", 100_000)
    (folder / "b.png").write_bytes((folder / "b.png").read_bytes() + bytes(100_000))
    with Database() as database:
        job = job_of(database, folder)
        with pytest.raises(KeyboardInterrupt):
            run(job, stop_at="c")
        assert run(job) == ["b", "c", "d"]
        rows = list(job.results.each())
    assert [row.caption for row in rows] == ["A photo of a.", "", "A photo of c.", "A photo of d."]
    assert "too large to send" in rows[1].error
