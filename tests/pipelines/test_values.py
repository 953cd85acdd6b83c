"""Figures, amounts and dates in text. Babel, which prints them as each country does, is the reference."""

import random
from datetime import date, time, timedelta
from decimal import Decimal

import pytest
from babel.dates import format_date
from babel.numbers import format_currency, format_decimal, get_territory_currencies

from desktop_vlm.pipelines.values import find_values, habits_of, same_value

LOCALES = "en_US en_GB de_DE de_AT de_CH fr_FR es_ES it_IT pt_BR nl_NL sv_SE da_DK nb_NO pl_PL cs_CZ ro_RO hu_HU fi_FI"
LOCALES += " tr_TR ru_RU uk_UA el_GR ms_MY id_ID en_IN ja_JP zh_CN ko_KR"


def only(text, page=""):
    (value,) = find_values(text, habits_of(f"{page}\n{text}")) if page else find_values(text)
    return value


@pytest.mark.parametrize("locale", LOCALES.split())
def test_dates_as_each_country_prints_them(locale):
    chance = random.Random(locale)
    for month in range(1, 13):
        day = date(chance.randint(1995, 2030), month, 1) + timedelta(chance.randrange(28))
        for form in ("medium", "long", "full"):
            printed = format_date(day, form, locale)
            assert day in only(f"x: {printed} y").readings, printed
        assert only(format_date(day, "long", locale)).readings == (day,)


@pytest.mark.parametrize("locale", LOCALES.split())
def test_amounts_as_each_country_prints_them(locale):
    chance = random.Random(locale)
    for digits in range(1, 11):
        amount = Decimal(chance.randrange(10**digits) * chance.choice((1, -1))).scaleb(-2)
        figure = format_decimal(amount, "#,##0.00", locale)
        assert only(f"Sum: {figure}.").readings == (amount,), figure
        for currency in ("EUR", *get_territory_currencies(locale[3:])):
            printed = format_currency(amount, currency, locale=locale, currency_digits=False)
            value = only(f"Sum: {printed}.")
            assert (value.kind, value.text, value.readings) == ("money", printed.rstrip("."), (amount,))


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ("1 234,50", ["1234.5"]),
        ("1'234.50", ["1234.5"]),
        ("1,23,456", ["123456"]),
        ("12.00-", ["-12"]),
        ("12.00 CR", ["-12"]),
        ("(12.00)", ["-12", "12"]),
        ("RM-0.02", ["-0.02"]),
        ("12,-", ["12"]),
        ("12€50", ["12.5"]),
        ("$.50", ["0.5"]),
        ("Rs.1,200", ["1200", "1.2"]),
        ("1.234", ["1.234", "1234"]),
        ("0.125", ["0.125"]),
        ("Rp 12.500", ["12500"]),
    ],
)
def test_figures(text, readings):
    value = only(text)
    assert (value.text, value.readings) == (text, tuple(map(Decimal, readings)))


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("2 100.00", "number 2|number 100.00"),
        ("pages 10-20, 1,2,3", "number 10|number 20|number 1|number 2|number 3"),
        ("Total9.00 7.00T 500ML 12%", "number 9.00|number 7.00|number 500|number 12"),
        ("2 RM5.60SR", "number 2|money RM5.60"),
        ("25/12/20188:13:39 PM", "date 25/12/2018|time 8:13:39 PM"),
        ("29/03/1813:24", "date 29/03/18|time 13:24"),
        ("16:5819/05/18", "time 16:58|date 19/05/18"),
        ("2024-03-04T10:15:00", "date 2024-03-04|time 10:15:00"),
        ("on the 3rd of May, 2021 at 4pm", "date 3rd of May, 2021|time 4pm"),
        ("04MAR24 Mar 4 '24", "date 04MAR24|date Mar 4 '24"),
        ("令和6年3月4日", "date 令和6年3月4日"),
        ("2 set 10", "number 2|number 10"),
        ("March 2024", "number 2024"),
        ("31/02/2024", "code 31/02/2024"),
        ("10.0.12.14 v1.2.10", "code 10.0.12.14|code v1.2.10"),
        ("Tel: 03-9201 6281, (415) 555-0132", "phone 03-9201 6281|phone (415) 555-0132"),
        ("+44 (0)20 7946 0958 or 01.12.10.11.12", "phone +44 (0)20 7946 0958|phone 01.12.10.11.12"),
        ("INV-2024/0017 789417-W 0042 59280", "code INV-2024/0017|code 789417-W|code 0042|number 59280"),
        ("0.00 9.00 10.00", "number 0.00|number 9.00|number 10.00"),
    ],
)
def test_neighbours_are_told_apart(text, parts):
    assert "|".join(f"{value.kind} {value.text}" for value in find_values(text)) == parts


APRIL, MARCH = date(2024, 4, 3), date(2024, 3, 4)


@pytest.mark.parametrize(
    ("page", "readings"),
    [
        ("Thank you", (APRIL, MARCH)),
        ("Total $4.00", (MARCH, APRIL)),
        ("Return by 03/18/2024", (MARCH,)),
        ("Return by 18/04/2024 to Austin, TX 78701", (APRIL,)),
        ("Printed 4 March 2024", (MARCH,)),
        ("Austin, TX 78701", (MARCH,)),
        ("Total £4.00", (APRIL,)),
        ("Merci de votre visite", (APRIL,)),
        ("ACME SDN BHD", (APRIL,)),
        ("ACME SDN BHD, bags 10/20/50", (APRIL,)),
        ("Toronto ON M5V 2T6 $4.00", (MARCH, APRIL)),
        ("From London EC1A 1BB to Austin, TX 78701", (APRIL, MARCH)),
    ],
)
def test_a_page_may_settle_a_date(page, readings):
    assert only("03/04/2024", page).readings == readings


def test_a_till_on_american_settings_is_not_settled_by_its_country():
    date_found, _ = find_values(text := "3/4/2024 1:05:09 PM", habits_of(f"ACME SDN BHD {text}"))
    assert date_found.readings == (APRIL, MARCH)


def test_a_weekday_settles_a_date_and_a_page_a_figure():
    assert only("Mon 03/04/2024").readings == (MARCH,)
    assert only("03/04/2024 (Wednesday)").readings == (APRIL,)
    assert only("1.234", "Summe 12,50").readings == (1234,)
    assert only("1,234", "Thank you").readings == (1234,)
    assert only("12:05 a.m").readings == (time(0, 5),)


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        ("1,234.50", "RM 1.234,5", True),
        ("4 March 2024", "04/03/24", True),
        ("03-1234 5678", "0312345678", True),
        ("+44 20 7946 0958", "020 7946 0958", True),
        ("3:00 PM", "15:00", True),
        ("Café Nero.", "CAFE NERO", True),
        ("AB 1234", "ab-1234", True),
        ("$5", "USD 5.00", True),
        ("$5", "€5", False),
        ("12.50", "1250", False),
        ("-5", "5", False),
        ("0042", "42", False),
        ("59280", "592280", False),
        ("5 kg", "5 lb", False),
    ],
)
def test_same_value(first, second, is_same):
    assert same_value(first, second) is same_value(second, first) is is_same


def test_any_text_gives_true_spans_in_order():
    chance = random.Random(0)
    pieces = [
        *"0123456789" * 3,
        *".,-/:() '+%$€\0\nİß½²٣",
        "RM",
        "Mar",
        "CR",
        "pm",
        "年",
        "月",
        "2024",
        "tel",
        "9" * 40,
    ]
    for _ in range(600):
        text = "".join(chance.choices(pieces, k=chance.randint(1, 20)))
        end = 0
        for value in find_values(text, habits_of(text)):
            assert end <= value.start < value.end and text[value.start : value.end] == value.text and value.readings
            end = value.end
        assert same_value(text, text)
