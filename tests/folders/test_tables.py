import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from desktop_vlm.folders.tables import to_csv, to_jsonl


def cells(columns, rows, delimiter=","):
    text = b"".join(to_csv(columns, rows)).decode("utf-8-sig")
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))


def test_csv_has_a_bom_crlf_and_bare_numbers():
    data = b"".join(to_csv(["ID", "Why?"], [["é.jpg", 'A "cat",\r\nasleep'], [None, -0.5]]))
    assert data == '\ufeff"ID","Why?"\r\n"é.jpg","A ""cat"",\nasleep"\r\n"",-0.5\r\n'.encode()


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", "\r=1", " =1", "\0=1", "\uff1d1"])
def test_no_cell_or_heading_is_a_formula(text):
    assert cells([text], [[text]]) == [["'" + text.lstrip("\t\r \0")]] * 2


@given(st.lists(st.text('=+-@;,"\t\r\n a'), min_size=2, max_size=2), st.sampled_from(",;\t"))
def test_no_formula_appears_whatever_the_spreadsheet_splits_at(row, delimiter):
    found = [cell for line in cells(["a", "b"], [row], delimiter) for cell in line]
    assert not any(cell.lstrip(" ").startswith(("=", "+", "-", "@")) for cell in found)


def test_a_cell_is_cut_to_what_excel_holds():
    assert cells(["a"], [["a" + "🐈" * 20_000]])[1] == ["a" + "🐈" * 16_382 + "…"]


def test_names_that_are_not_utf8_stay_apart():
    rows = [["caf\udce9.jpg"], ["caf\udce8.jpg"]]
    assert cells(["image"], rows)[1:] == [["caf\\xe9.jpg"], ["caf\\xe8.jpg"]]
    assert [json.loads(line)["image"] for line in to_jsonl(["image"], rows)] == ["caf\\xe9.jpg", "caf\\xe8.jpg"]


def test_json_lines_keep_every_value_as_it_is():
    (line,) = b"".join(to_jsonl(["image", "image", "n"], [["=a\u2028\nb", None, 0.5]])).decode().splitlines()
    assert json.loads(line) == {"image": "=a\u2028\nb", "image (2)": None, "n": 0.5}
