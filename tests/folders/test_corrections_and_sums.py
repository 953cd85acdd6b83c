"""What a person types into a field, what needs review, and what money columns add up to."""

from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from desktop_vlm.folders.request import Question
from desktop_vlm.folders.tables.corrections import objection, tidied
from desktop_vlm.folders.tables.sums import check, sum_of
from desktop_vlm.history.job_results import Cell, Row, Stamp
from desktop_vlm.pipelines.field_specs import Field

TOTAL, CURRENCY = (Question.of_field(Field.parse(each)) for each in ("total:money", "Currency:text"))


def row_of(*cells, state="done", error=""):
    return Row(1, Path(), "", state, error, Stamp(), tuple(Cell(c) if isinstance(c, str) else c for c in cells))


@pytest.mark.parametrize(
    ("spec", "typed", "stored", "why"),
    [
        ("total:money", " 12,5 ", "12.5", ""),
        ("total:money", "1.234,56 €", "1234.56", ""),
        ("total:money", "-3.20", "-3.20", ""),
        ("total:money", "", "", ""),
        ("total:money", "£4", "£4", "in GBP, but the row’s currency is EUR"),
        ("total:money", "1,234", "1,234", "can mean 1234 or 1.234"),
        ("total:money", "=1+1", "=1+1", "not a number"),
        ("total:money", "NaN", "NaN", "not a number"),
        ("day:date", "3 April 2024", "2024-04-03", ""),
        ("day:date", "25/03/2024", "2024-03-25", ""),
        ("day:date", "03/04/2024", "03/04/2024", "can mean 2024-04-03 or 2024-03-04"),
        ("day:date", "2024-02-30", "2024-02-30", "not a date"),
        ("day:date", "12", "12", "not a date"),
        ("paid:yes-no", "Y", "yes", ""),
        ("paid:yes-no", "perhaps", "perhaps", "yes or no"),
        ("currency:text", "€", "EUR", ""),
        ("currency:text", "usd", "USD", ""),
        ("currency:text", "$", "$", ""),
        ("code:text", "007", "007", ""),
    ],
)
def test_what_is_typed_is_tidied_or_else_kept_and_pointed_out(spec, typed, stored, why):
    question = Question.of_field(Field.parse(spec))
    assert tidied(question, typed, "EUR") == stored
    found = objection(question, Cell(stored, is_edited=True), "EUR")
    assert why in found if why else not found


@given(st.sampled_from(["a:money", "a:number", "a:date", "a:yes-no"]), st.text("0123456789.,-/ €$e٣", max_size=12))
def test_tidying_twice_changes_nothing(spec, typed):
    question = Question.of_field(Field.parse(spec))
    once = tidied(question, typed, "EUR")
    assert tidied(question, once, "EUR") == once


def test_currencies_are_never_added_to_each_other_and_gaps_are_counted():
    rows = [
        row_of("0.10", "EUR"),
        row_of(Cell("1000.20", is_doubtful=True), "€"),
        row_of("5", "USD"),
        row_of("7", "$"),
        row_of("2.00", ""),
        row_of(Cell("£4", is_edited=True), "EUR"),
        row_of("", "EUR"),
        row_of(Cell("about ten", is_edited=True), "EUR"),
        row_of(None, None, state="failed", error="It is not a picture."),
        row_of(None, None, state="waiting"),
        row_of("99", "EUR", state="excluded"),
    ]
    checked = [check([TOTAL, CURRENCY], row) for row in rows]
    assert [place for place, each in enumerate(checked) if each.to_review] == [1, 5, 7, 8]
    found = sum_of(0, checked)
    assert str(found) == "7 $  +  1,000.30 EUR  +  4 GBP  +  5 USD  +  2.00 with no currency"
    assert (found.without, found.doubted) == (3, 2)


def test_without_a_column_for_it_the_currency_is_that_printed_beside_the_amount():
    lines = {"8.50": "Total €8.50 (about $9)", "3.00": "Total £3.00"}
    rows = [row_of(Cell(text, details={"evidence": [{"label": line}]})) for text, line in lines.items()]
    assert sum_of(0, [check([TOTAL], row) for row in rows]).by_currency == {"EUR": 8.5, "GBP": 3}


@given(st.lists(st.integers(-(10**32), 10**32), min_size=1))
def test_a_sum_is_exact(cents):
    rows = [check([TOTAL], row_of(f"{Decimal(f'{each}e-2'):f}")) for each in cents]
    assert sum_of(0, rows).by_currency == {"": Decimal(f"{sum(cents)}e-2")}
