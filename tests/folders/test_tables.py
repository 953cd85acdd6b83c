"""What goes into a table of answers, and whose row is whose."""

import csv
import io
import json
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from desktop_vlm.errors import StorageError
from desktop_vlm.folders.changes import Change, WriteOptions
from desktop_vlm.folders.request import YES_NO, Question
from desktop_vlm.folders.scan import Shard
from desktop_vlm.folders.tables.csv_table import CsvTable
from desktop_vlm.folders.tables.table import JsonlTable
from tests.support import pictures
from tests.support.folder_jobs import FakeModel, fill, job_of, run

both_formats = pytest.mark.parametrize("name", ["t.csv", "t.jsonl"])


def written(kind, columns, rows):
    table = kind(None, columns)
    for row in rows:
        table.add(
            {key: table.safe(each) if isinstance(each, str) else each for key, each in zip(columns, row, strict=True)}
        )
    return table.to_bytes()


def cells(columns, rows, delimiter=","):
    text = written(CsvTable, columns, rows).decode("utf-8-sig")
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))


def rows(file, **dialect):
    with Path(file).open(encoding="utf-8-sig", newline="") as lines:
        found = csv.DictReader(lines, **dialect) if str(file).endswith(".csv") else map(json.loads, lines)
        return [{key: "" if value is None else value for key, value in row.items()} for row in found]


@pytest.fixture
def caption(database, tmp_path, monkeypatch):
    monkeypatch.chdir(fill(tmp_path / "photos", "a.png", "b.png"))

    def caption(table, existing="skip", *questions, path=".", fake_model=None, **options):
        job = job_of(database, Path(path), *questions, **options)
        events = run(job, WriteOptions((), existing, table=Path(table).resolve()), fake_model)
        return [event for event in events if isinstance(event, Change)]

    return caption


def test_csv_has_a_bom_crlf_and_bare_numbers():
    data = written(CsvTable, ["image", "Why?"], [["é.jpg", 'A "cat",\nasleep'], [None, 0.5]])
    assert data == '\ufeff"image","Why?"\r\n"é.jpg","A ""cat"",\nasleep"\r\n"",0.5\r\n'.encode()


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(A1)", " =1", "\uff1d1"])
def test_no_cell_or_heading_is_a_formula(text):
    assert [row[1] for row in cells(["image", text], [["", text]])] == [f"'{text}"] * 2


@given(st.lists(st.text('=+-@;,"\t\r\n\0 a'), min_size=2, max_size=2), st.sampled_from(",;\t"))
def test_no_formula_appears_whatever_the_spreadsheet_splits_at(row, delimiter):
    found = [cell for line in cells(["image", "b"], [row], delimiter) for cell in line]
    assert not any(cell.lstrip(" \0").startswith(("=", "+", "-", "@")) for cell in found)


def test_a_cell_is_cut_to_what_excel_holds():
    assert cells(["image"], [["a" + "🐈" * 20_000]])[1] == ["a" + "🐈" * 16_382 + "…"]


def test_names_that_are_not_utf8_stay_apart():
    names = [["caf\udce9.jpg"], ["caf\udce8.jpg"]]
    assert cells(["image"], names)[1:] == [["caf\\xe9.jpg"], ["caf\\xe8.jpg"]]
    lines = written(JsonlTable, ["image"], names).splitlines()
    assert [json.loads(line)["image"] for line in lines] == ["caf\\xe9.jpg", "caf\\xe8.jpg"]


def test_json_lines_keep_every_value_as_it_is():
    (line,) = written(JsonlTable, ["image", "m", "n"], [["=a\u2028\nb", None, 0.5]]).decode().splitlines()
    assert json.loads(line) == {"image": "=a\u2028\nb", "m": None, "n": 0.5}


def test_a_table_that_excel_saved_changes_only_where_it_was_asked_to(caption):
    Path("t.csv").write_bytes(
        b"Shoot of May;;;;\r\n;;;;\r\nImage;Short ;error;price;\r\n"
        b'a.png;Old;ask Anna;12,5;-007\r\nz.png;@anna;+44 20 7946;=D4*2;"\xbf\xf3\xb3w; ""x"""\r\n;;;;\r\n'
    )
    caption("t.csv", "replace")
    assert Path("t.csv").read_bytes() == (
        b'Shoot of May;;;;\r\n;;;;\r\nImage;Short ;error;price;;"short (confidence)";"short (doubtful)";"review"\r\n'
        b'a.png;"A photo of a.";ask Anna;12,5;-007;0,5;"no";\r\n'
        b'z.png;@anna;+44 20 7946;=D4*2;"\xbf\xf3\xb3w; ""x""";;;\r\n'
        b'"b.png";"A photo of b.";"";"";"";0,5;"no";""\r\n;;;;\r\n'
    )


@pytest.mark.parametrize("existing", ["skip", "append", "replace"])
@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("t.csv", b"item;cost\nfilm;9\n", "no column named"),
        ("t.csv", b"image,short,short\na.png,x,y\n", "two columns named"),
        ("t.csv", b'image,short\na.png,"open\nb.png,x\n', "row 2 that is never closed"),
        ("t.csv", b"PK\3\4\0\0\0", "is not text"),
        ("t.jsonl", b'{"item": "film"}\n', "is not JSON Lines"),
    ],
)
def test_a_table_that_cannot_be_understood_is_never_replaced(caption, existing, name, data, cause):
    Path(name).write_bytes(data)
    with pytest.raises(StorageError, match=cause):
        caption(name, existing)
    assert Path(name).read_bytes() == data


def test_a_table_in_a_code_page_takes_only_what_it_can_hold(caption):
    fill(Path(), "żółw.png")
    Path("t.csv").write_bytes(old := "image,short\r\nżółw.png,żółty\r\n".encode("cp1250"))
    *_, refused = caption("t.csv", "replace")
    assert (refused.outcome, "Save it as UTF-8" in refused.message) == ("failed", True)
    found = list(csv.reader(Path("t.csv").read_text("cp1250").splitlines()))
    assert [row[0] for row in found] == ["image", "żółw.png", "a.png", "b.png"]
    assert old.split()[1] in Path("t.csv").read_bytes()


def test_damaged_lines_are_kept_and_reported(caption):
    Path("t.jsonl").write_text(old := '{"image": "z.png"}\n{"image": "a.p\n')
    assert "the first is 2" in caption("t.jsonl", "replace")[-1].message
    assert Path("t.jsonl").read_text().startswith(old)


def test_nothing_is_appended_to_a_formula(caption):
    Path("t.csv").write_text("image,short\na.png,=C2\nb.png,-007\n")
    assert "formula" in caption("t.csv", "append")[0].message
    assert [row["short"] for row in rows("t.csv")] == ["=C2", "-007, A photo of b."]


def test_shards_leave_a_persons_rows_in_their_places(caption):
    Path("t.csv").write_text("image,short,n\ny.png,Y,1\nz.png,Z,=C2\n")
    caption("t.csv", shard=Shard(1, 1))
    assert [row["image"] for row in rows("t.csv")] == ["y.png", "z.png", "a.png", "b.png"]


@both_formats
def test_namesakes_in_two_folders_get_a_row_each(caption, tmp_path, monkeypatch, name):
    for folder in ("May", "June", "May"):
        monkeypatch.chdir(fill(tmp_path / folder, "IMG_1.png"))
        caption(tmp_path / name, "replace", fake_model=FakeModel(wording=folder))
    found = [(Path(row["image"]), row["short"]) for row in rows(tmp_path / name)]
    assert found == [(Path("May/IMG_1.png"), "May"), (Path("June/IMG_1.png"), "June")]


@both_formats
def test_every_spelling_of_a_path_has_one_row(caption, tmp_path, name):
    (tmp_path / "link").symlink_to(tmp_path / "photos")
    for path in (".", tmp_path / "photos", "../photos/a.png", "../link"):
        caption(name, "replace", path=path, fake_model=FakeModel(wording=f"From {path}."))
    assert [(row["image"], row["short"]) for row in rows(name)] == [(x, "From ../link.") for x in ("a.png", "b.png")]


@both_formats
@pytest.mark.skipif(os.name != "posix", reason="other systems refuse such names")
def test_names_that_differ_a_little_keep_their_own_rows(caption, name):
    names = ["x.png", " x.png", "x .png", "X.png", "x\n.png", "x\r.png", "x\a.png", "=x.png", "x;=.png", "'x.png"]
    fill(Path(), *names)
    for _ in range(2):
        caption(name, "append")
    assert len({row["image"] for row in rows(name)}) == len(rows(name)) == len(list(Path().glob("*.png")))
    assert all(row["short"].count("A photo") == 1 for row in rows(name))


def test_a_name_from_elsewhere_is_the_first_pictures_that_has_it(caption, tmp_path, monkeypatch):
    (table := tmp_path / "t.csv").write_text("image,notes\na.png,mine\n")
    caption(table)
    monkeypatch.chdir(fill(tmp_path / "other", "a.png"))
    caption(table)
    caption(table, path=tmp_path / "photos")
    found = [(Path(row["image"]).as_posix(), row["notes"]) for row in rows(table)]
    assert found == [("a.png", "mine"), ("photos/b.png", ""), ("other/a.png", "")]


@both_formats
def test_review_says_why_and_names_the_columns(caption, name):
    fill(Path(), "c.png", "d.png")
    pictures.noise().save("e.tif", save_all=True, append_images=[pictures.noise(1)])
    Path("f.png").touch()
    (fake_model := FakeModel()).endings = {"a": {"stop": "length"}, "b": {"stop": "loop"}, "c": {"is_doubtful": True}}
    caption(name, fake_model=fake_model)
    assert [row["review"] for row in rows(name)] == [
        "short: cut off at the length limit",
        "short: cut off as the model began to repeat itself",
        "short: the model is unsure",
        "",
        "",
        "short: no answer",
    ]
    assert [row["short (doubtful)"] in ("yes", True) for row in rows(name)] == [True] * 3 + [False] * 3

    caption(name, "skip", Question.asked("Cat: or; dog?", YES_NO), fake_model=fake_model)
    assert rows(name)[2]["review"] == "short: the model is unsure; Cat: or; dog?: the model is unsure"
    caption(name, "replace", fake_model=FakeModel(wording="Sure."))
    assert rows(name)[2]["review"] == "Cat: or; dog?: the model is unsure"


def test_our_error_goes_when_it_is_mended_and_a_persons_notes_stay(caption):
    Path("b.png").write_text("")
    Path("t.csv").write_text("image,review,error\na.png,checked,a.png is too dark\n")
    (fake_model := FakeModel()).endings = {"a": {"is_doubtful": True}}
    caption("t.csv", fake_model=fake_model)
    assert "is empty" in rows("t.csv")[1]["error"]
    fill(Path(), "a.png", "b.png")
    caption("t.csv")
    assert [(row["review"], row["review (more)"], row["error"]) for row in rows("t.csv")] == [
        ("checked", "short: the model is unsure", "a.png is too dark"),
        ("", "", ""),
    ]
