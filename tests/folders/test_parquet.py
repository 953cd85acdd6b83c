"""`--out` to a Parquet file."""

import datetime

import pyarrow as arrow
import pytest
from pyarrow import parquet

from desktop_vlm.cli import captioning
from desktop_vlm.cli.main import main
from tests.support.folder_jobs import FakeModel, fill, stand_in


@pytest.fixture(autouse=True)
def table(monkeypatch, tmp_path):
    monkeypatch.chdir(fill(tmp_path / "photos", "a.png", "b.png"))
    monkeypatch.setattr(captioning, "loaded", stand_in(FakeModel()))
    return tmp_path / "photos" / "out.parquet"


def test_another_programs_columns_and_words_stay_and_undo_restores_its_bytes(table):
    taken = arrow.array([datetime.date(2020, 1, 2)])
    old = {"image": ["a.png"], "short": ["My own words."], "taken": taken, "stars": arrow.array([5], arrow.int8())}
    parquet.write_table(arrow.table(old, metadata={"owner": "me"}), table)
    before = table.read_bytes()
    assert main(["caption", ".", "--out", table.name]) == 0
    new = parquet.read_table(table)
    assert new.select(list(old)).to_pydict() == {
        "image": ["a.png", "b.png"],
        "short": ["My own words.", "A photo of b."],
        "taken": [datetime.date(2020, 1, 2), None],
        "stars": [5, None],
    }
    types = [str(new[name].type) for name in ("stars", "short (confidence)", "short (doubtful)", "error")]
    assert types == ["int8", "double", "bool", "string"] and new.schema.metadata[b"owner"] == b"me"
    assert main(["undo"]) == 0
    assert table.read_bytes() == before


def test_a_file_that_is_no_table_is_left_alone(table, capsys):
    table.write_bytes(b"image,short\n")
    assert main(["caption", ".", "--out", table.name]) == 1
    assert "not a Parquet table" in capsys.readouterr().err and table.read_bytes() == b"image,short\n"
