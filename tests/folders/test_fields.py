"""Typed columns, from the print to a spreadsheet."""

import csv
import io
import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from desktop_vlm.cancel import Cancel
from desktop_vlm.folders import jobs
from desktop_vlm.folders.changes import WriteOptions
from desktop_vlm.folders.request import Question
from desktop_vlm.folders.tables import merging
from desktop_vlm.folders.tables.csv_table import CsvTable
from desktop_vlm.folders.writing import write
from desktop_vlm.history.job_results import Cell, View
from desktop_vlm.pipelines.fields import Field
from tests.support.folder_jobs import fill, job_of

FIELDS = [Question.of_field(Field.parse(each)) for each in ("code:text", "total:money", "day:date", "paid:yes-no")]
ANSWERS = {"a.png": ("007", "-1234.50", "2024-03-04", "yes"), "b.png": ("=1+1", "", "", "")}


def doubtful(text, *doubts):
    return Cell(text, is_doubtful=True, details={"doubts": doubts})


@pytest.fixture
def answered(database, tmp_path):
    def answered(answers, questions=FIELDS):
        job = job_of(database, fill(tmp_path / "bills", *answers), *questions)
        for id, cells in zip(job.results.ids(), answers.values(), strict=True):
            for index, cell in enumerate(cells):
                job.results.record(id, index, Cell(cell) if isinstance(cell, str) else cell)
        return jobs.get(database, job.id)

    return answered


def merged(job, file, existing="skip", encoding="utf-8-sig", **dialect):
    list(write(job, WriteOptions((), existing, table=file), Cancel()))
    text = file.read_text(encoding)
    rows = csv.DictReader(io.StringIO(text), **dialect) if file.suffix == ".csv" else map(json.loads, text.splitlines())
    return [{name: value for name, value in row.items() if name not in ("image", "error")} for row in rows]


def test_each_type_is_written_as_spreadsheets_and_json_take_it(answered, tmp_path):
    job = answered(ANSWERS)
    assert merged(job, tmp_path / "t.csv") == [
        {"code": "007", "total": "-1234.50", "day": "2024-03-04", "paid": "yes", "review": ""},
        {"code": "'=1+1", "total": "", "day": "", "paid": "", "review": ""},
    ]
    assert merged(job, tmp_path / "t.jsonl") == [
        {"code": "007", "total": -1234.5, "day": "2024-03-04", "paid": True, "review": None},
        {"code": "=1+1", "total": None, "day": None, "paid": None, "review": None},
    ]


@pytest.mark.parametrize(
    ("old", "total"),
    [
        ("image;total\nz.png;12\n", "-1234,50"),
        ("image;total;day\nz.png;1.234,50 €;1.3.2024\n", "-1234,50"),
        ("image;total\nz.png;1'234.50\n", "-1234.50"),
        ('image,total\nz.png,"12,5"\n', "-1234,50"),
        ('image,total\nz.png,"1,234"\n', "-1234.50"),
        ("image\ttotal\nz.png\t12,5\n", "-1234,50"),
    ],
)
def test_a_saved_table_keeps_its_decimal_mark(answered, tmp_path, old, total):
    (file := tmp_path / "t.csv").write_text(old, "utf-8")
    assert merged(answered(ANSWERS), file, delimiter=old[5])[1]["total"] == total


@given(st.lists(st.decimals(-(10**12), 10**12, places=2), max_size=5), st.sampled_from(",;\t|"))
def test_figures_add_up(figures, separator):
    table = CsvTable(f"image{separator}total\n".encode(), ["image", "total"])
    for figure in figures:
        table.add({"image": "a", "total": figure})
    rows = csv.DictReader(table.to_bytes().decode().splitlines(), delimiter=separator)
    assert sum(Decimal(row["total"].replace(",", ".") if separator == ";" else row["total"]) for row in rows) == sum(
        figures
    )


@pytest.mark.parametrize(("existing", "total"), [("skip", "9"), ("append", "9"), ("replace", "-1234.50")])
def test_nothing_is_appended_to_a_figure(answered, tmp_path, existing, total):
    (file := tmp_path / "t.csv").write_text("image,total\nbills/a.png,9\nbills/b.png,5\n")
    assert [row["total"] for row in merged(answered(ANSWERS), file, existing)] == [total, "5"]


def test_what_a_person_typed_is_a_figure_only_if_that_is_plain(answered, tmp_path):
    job = answered(ANSWERS)
    first, second = job.results.ids()
    for id, total, day in ((first, "1.234,50", "4 March 2024"), (second, "-ask Jo", "03/04/2024")):
        job.results.edit(id, 1, total)
        job.results.edit(id, 2, day)
    found = [(row["total"], row["day"]) for row in merged(job, tmp_path / "t.csv")]
    assert found == [("1234.50", "2024-03-04"), ("'-ask Jo", "03/04/2024")]


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl"])
def test_doubts_are_named_by_column_and_go_when_they_are_settled(answered, tmp_path, name):
    file, why = tmp_path / name, "It may be “7”; -7 is\nprinted too."
    merging.export(answered({"a.png": ("x", doubtful("7", why, "Faint."), doubtful("", "No day."), "no")}), file)
    total = "total: It may be “7”; -7 is printed too. Faint."
    assert (
        merged(answered({"a.png": ("x", "7")}, FIELDS[:2]), file)[0]["review"].replace("'", "")
        == f"{total}; day: No day."
    )
    assert merged(answered({"a.png": ("x", "8")}, FIELDS[:2]), file, "replace")[0]["review"] == "day: No day."


def test_words_that_a_person_added_to_a_doubt_stay(answered, tmp_path):
    merged(answered({"a.png": ("x", doubtful("7", "Faint."))}, FIELDS[:2]), file := tmp_path / "t.csv")
    file.write_bytes(file.read_bytes().replace(b"Faint.", b"Faint. Ask Zo\xeb.").removeprefix(b"\xef\xbb\xbf"))
    [row] = merged(answered({"a.png": ("x", doubtful("8", "Or “3”."))}, FIELDS[:2]), file, "replace", "cp1252")
    assert (row["review"], row["review (more)"]) == ("total: Faint. Ask Zoë.", 'total: Or "3".')


def test_text_that_a_cell_cannot_hold_is_said_to_be_cut(answered, tmp_path):
    job = answered({"a.png": ("word " * 8000,)}, FIELDS[:1])
    assert merged(job, tmp_path / "t.csv")[0]["review"] == "code: cut to fit a cell"
    assert merged(job, tmp_path / "t.jsonl")[0]["review"] is None


def test_figures_and_dates_sort(answered):
    totals, days = ["10", "-2.5", "", "9.75", "-11"], ["2024-11-02", "2024-03-04", "2023-12-31", "", "2024-03-01"]
    job = answered({f"{number}.png": ("", *each) for number, each in enumerate(zip(totals, days, strict=True))})
    for column, ordered in ((1, ["-11", "-2.5", "9.75", "10", ""]), (2, [*sorted(filter(None, days)), ""])):
        assert [row.cells[column].text for row in job.results.each(job.results.ids(View(sort=column)))] == ordered
