"""Tables as Excel workbooks, read back by openpyxl, which shares no code with the writer."""

from datetime import date, datetime
from decimal import Decimal
from io import BytesIO

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from desktop_vlm.cli.main import main
from desktop_vlm.folders.edits import SidecarError
from desktop_vlm.folders.request import Question
from desktop_vlm.folders.tables import merging
from desktop_vlm.folders.tables.xlsx_table import XlsxTable
from desktop_vlm.history.job_results import Cell
from desktop_vlm.pipelines.field_specs import Field
from tests.support import pdfs
from tests.support.folder_jobs import fill, job_of, receipt

FIELDS = [Question.of_field(Field.parse(each)) for each in ("code:text", "total:money", "day:date", "paid:yes-no")]
RISKY = [
    "=1+1",
    "+1",
    "-1",
    "@SUM(A1)",
    "{=A1}",
    "007",
    "1e5",
    "2024-03-04",
    "TRUE",
    "#N/A",
    "<r><t>a</t></r>",
    "_x0041_",
]


def cells_of(source):
    return [[cell.value for cell in row] for row in openpyxl.load_workbook(source).active]


def test_each_type_is_a_real_one_and_what_is_mistyped_is_pointed_out(database, tmp_path):
    job = job_of(database, fill(tmp_path / "bills", "a.png", "b.png", "c.png"), *FIELDS)
    first, second, third = job.results.ids()
    for column, (text, typed) in enumerate(
        [("007", "=1+1"), ("-1234.50", "1.234,56 €"), ("2024-03-04", "next week"), ("yes", "No")]
    ):
        job.results.record(first, column, Cell(text))
        job.results.edit(second, column, typed)
        job.results.record(third, column, Cell(""))
    merging.export(job, file := tmp_path / "t.xlsx")
    assert cells_of(file) == [
        ["image", "code", "total", "day", "paid", "review", "error"],
        ["bills/a.png", "007", -1234.5, datetime(2024, 3, 4), True, None, None],
        [
            "bills/b.png",
            "=1+1",
            1234.56,
            "next week",
            False,
            "day: typed, and not of the column's type",
            None,
        ],
        ["bills/c.png", None, None, None, None, None, None],
    ]
    sheet = openpyxl.load_workbook(file).active
    assert (sheet["B3"].data_type, sheet["C2"].number_format, sheet["D2"].is_date) == ("s", "#,##0.00", True)


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(RISKY) | st.text(st.characters(exclude_categories=["C"]), min_size=1),
            st.decimals(-(10**12), 10**12, places=2),
            st.dates(date(1900, 3, 1)),
        ),
        max_size=6,
    )
)
def test_text_stays_text_and_a_workbook_of_ours_is_read_as_it_was_written(rows):
    columns = ["image", "total", "day"]
    table = XlsxTable(None, columns, ["day"])
    for text, figure, day in rows:
        table.add({"image": text, "total": figure, "day": day.isoformat()})
    data = table.to_bytes()
    _, *read = openpyxl.load_workbook(BytesIO(data)).active
    assert all(text.data_type == "s" and not text.hyperlink for text, _, _ in read)
    assert [(text.value, figure.value, day.value.date()) for text, figure, day in read] == [
        (text, float(figure), day) for text, figure, day in rows
    ]
    assert XlsxTable(data, columns, ["day"]).to_bytes() == data


def test_a_number_too_long_for_a_spreadsheet_keeps_its_digits():
    table = XlsxTable(None, ["image", "card"], [])
    table.add({"image": table.safe("a\0.png"), "card": Decimal("4111111111111111111")})
    assert cells_of(BytesIO(table.to_bytes()))[1] == ["a\\x00.png", "4111111111111111111"]


@pytest.mark.parametrize("data", [b"image,total\n", b"PK\x03\x04", b"\xd0\xcf\x11\xe0" + bytes(600)])
def test_what_is_no_workbook_of_ours_is_refused(data):
    with pytest.raises(SidecarError):
        XlsxTable(data, ["image"], [])


def test_the_command_adds_to_its_workbook_until_another_program_has_saved_it(tmp_path, capsys):
    (folder := tmp_path / "bills").mkdir()
    command = ["caption", str(folder), "--preset", "receipts", "--out", str(file := tmp_path / "t.xlsx")]
    for name, day in (("=a.pdf", "25/03/2024"), ("b.pdf", "26/03/2024")):
        pdfs.write(folder / name, 1, drawing=receipt(day))
        assert main(command) == 0
    assert [[row[0], *row[2:6]] for row in cells_of(file)[1:]] == [
        [str(tmp_path / "bills/=a.pdf"), datetime(2024, 3, 25), 8.5, None, "EUR"],
        [str(tmp_path / "bills/b.pdf"), datetime(2024, 3, 26), 8.5, None, "EUR"],
    ]
    book = openpyxl.load_workbook(file)
    book.active["D4"] = "=SUM(D2:D3)"
    book.save(file)
    saved = file.read_bytes()
    assert main(command) == 1
    assert "saved by another program" in capsys.readouterr().err
    assert file.read_bytes() == saved
