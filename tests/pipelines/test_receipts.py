"""Receipts, bills and invoices of many countries. Each in receipts.txt is made up, and headed by its right values."""

import random
import re
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import pytest

from desktop_vlm.pipelines.receipts import is_receipt, read_receipt, receipt_part
from tests.support.printed import page_of

_PIECES = re.split(r"(?m)^== (.*)\n", Path(__file__).with_name("receipts.txt").read_text(encoding="utf-8"))
RECEIPTS = dict(zip(_PIECES[1::2], _PIECES[2::2], strict=True))
PARTS = ("shop", "date", "total", "tax", "currency")


def values_of(receipt):
    return [str(found.value) if (found := getattr(receipt, part)) else "-" for part in PARTS]


@pytest.mark.parametrize("right", RECEIPTS)
def test_a_sound_receipt_is_read_without_doubts(right):
    receipt = read_receipt([page_of(RECEIPTS[right])])
    assert values_of(receipt) == right.split(" | ")
    for found in filter(None, (getattr(receipt, part) for part in PARTS)):
        assert not found.doubts and not found.ambiguity
        assert found.text.split()[-1].lstrip("-") in " ".join(each.label for each in found.evidence)


def test_a_readers_usual_faults_change_neither_date_nor_total():
    chance, wrong = random.Random(1), []
    for right, text in list(RECEIPTS.items()) * 2:
        receipt = read_receipt([page := page_of(text, chance)])
        if not receipt or values_of(receipt)[1:3] != right.split(" | ")[1:3]:
            wrong.append((right, receipt and values_of(receipt), page.text))
    assert not wrong


def made_up(chance, error=0):
    """A sound receipt in one of many styles, but for an `error` in its total. Returns its text and that total."""
    cent = Decimal("0.01")
    mark, sign = chance.choice([(".", ""), (".", "$"), (".", "RM "), (".", "£"), (",", "")])
    rows = ["^ MILL ROAD STORES", "14/02/2023 10:31"]

    def add(label, amount):
        rows.append(f"{label:<32}{sign + f'{amount:.2f}'.replace('.', mark):>12}")

    total, has_columns = Decimal(0), chance.random() < 0.3
    for name in chance.sample(["Tea", "Cardigan", "Cashews", "Tipp-Ex", "Vatican guide", "Batteries", "Soap"], 4):
        count, price = chance.randint(1, 3) if has_columns else 1, chance.randint(50, 4000) * cent
        add(f"{name:<16}{count}   {price}".replace(".", mark) if has_columns else name, count * price)
        total += count * price
    steps = [("Discount", -10), ("Service charge", 10), ("Sales tax", 7)]
    if steps := [step for step in steps if chance.random() < 0.4]:
        add(chance.choice(["Subtotal", "SUB TOTAL", "Zwischensumme"]), total)
    for label, rate in steps:
        add(label, step := (total * rate / 100).quantize(cent))
        total += step
    total += error
    add(chance.choice(["TOTAL", "Grand total", "Amount due", "Zu zahlen", "Total à payer", "TOTAAL"]), total)
    if (payment := chance.choice(["Cash", "Visa", ""])) == "Cash":
        add("Cash", cash := (total // 20 + 1) * 20)
        add("Change", cash - total)
    elif payment:
        add(payment, total)
    return "\n".join(rows), total


def test_a_total_is_doubted_just_when_it_disagrees_with_its_items():
    chance = random.Random(2)
    for error in (0, 0, Decimal("1.00"), Decimal("-0.90")) * 25:
        text, total = made_up(chance, error)
        found = read_receipt([page_of(text)]).total
        assert (found.value, bool(found.doubts), found.sureness == "confirmed") == (total, bool(error), not error), text


def test_a_receipt_that_is_torn_off_above_its_total_never_passes_its_subtotal_for_that():
    chance, torn = random.Random(3), 0
    for _ in range(40):
        text = re.split(r"(?m)^(?:TOTA|Grand|Amount|Zu |Total)", made_up(chance)[0])[0]
        if re.search("Subtotal|SUB TOTAL|Zwischensumme", text):
            receipt, torn = read_receipt([page_of(f"{text}RECEIPT")]), torn + 1
            assert receipt.total.doubts, text
    assert torn > 20


@pytest.mark.parametrize("curl", [-0.8, -0.55, 0.55, 0.8])
def test_amounts_that_stand_above_or_below_their_labels(curl):
    chance = random.Random(4)
    for _ in range(12):
        text, total = made_up(chance)
        assert read_receipt([page_of(text, curl=curl)]).total.value == total, text


SHORT = """
HILL CAFE
21/05/2024
Soup            4.50
Toast           2.25
Tea             2.00
Total           8.75
"""


def test_a_disagreement_names_both_sums():
    (doubt,) = read_receipt([page_of(SHORT.replace("8.75", "9.75"))]).total.doubts
    assert "9.75" in doubt and "8.75" in doubt


@pytest.mark.parametrize("misread", ["2?5", "225", ""])
def test_an_item_that_was_not_understood_is_not_held_against_the_total(misread):
    total = read_receipt([page_of(SHORT.replace("2.25", misread))]).total
    assert (total.text, total.doubts, total.sureness) == ("8.75", (), "labelled")


def test_unclear_figures_are_doubted_unless_arithmetic_confirms_them():
    receipt = read_receipt([page_of(SHORT, unclear={"8.75", "21/05/2024"})])
    assert receipt.date.doubts and not receipt.total.doubts
    assert read_receipt([page_of(SHORT.replace("2.25", ""), unclear={"8.75"})]).total.doubts


def test_cash_and_change_find_a_total_whose_label_is_garbled():
    text = SHORT.replace("Total", "T#x@k") + "Cash           10.00\nChange          1.25"
    total = read_receipt([page_of(text)]).total
    assert (total.text, total.doubts) == ("8.75", ())


@pytest.mark.parametrize("read", ["1,234,50", "1.234.50", "1,234.5O", "l234.50", "1234. 50"])
def test_a_misread_amount_is_mended(read):
    assert read_receipt([page_of(f"Invoice\nTotal     {read}")]).total.value == Decimal("1234.50")


def test_an_ambiguous_date_names_both_readings():
    date = read_receipt([page_of(SHORT.replace("21/05", "03/04"))]).date
    assert date.text == "03/04/2024" and "2024-04-03" in date.ambiguity and "2024-03-04" in date.ambiguity


@pytest.mark.parametrize("line", ["Due date: 21/05/2024", "Valid until\n21/05/2024", "01/05/2024 - 21/05/2024"])
def test_other_dates_are_not_the_date_of_issue(line):
    assert read_receipt([page_of(SHORT.replace("21/05/2024", line))]).date is None


@pytest.mark.parametrize("above", ["STRICTLY NO CASH REFUND", "Goods are not returnable", "Drive Thru", "Terminal"])
def test_print_above_a_date_is_not_its_label(above):
    assert read_receipt([page_of(SHORT.replace("21/05/2024", f"1 Mill Road\n{above}\n21/05/2024"))]).date


def test_two_receipts_in_one_file_are_doubted():
    other = SHORT.replace("4.50", "5.50").replace("8.75", "9.75")
    assert read_receipt([page_of(SHORT), page_of(other)]).total.doubts


def test_an_invoice_over_several_pages():
    texts = ["Dear customer", "^Oak Joinery Ltd\nInvoice\nDate: 2 May 2024\nDoors    800.00", "Stairs   400.00"]
    texts += ["Locks     50.00\nTotal    1,250.00\nPaid     250.00\nBalance due   1,000.00", "Terms"]
    receipt = read_receipt([replace(page_of(text), page=number) for number, text in enumerate(texts, 1)])
    assert values_of(receipt)[:3] == ["Oak Joinery Ltd", "2024-05-02", "1250.00"] and not receipt.total.doubts
    assert (receipt.due.value, receipt.shop.evidence[0].page, receipt.total.evidence[0].page) == (1000, 2, 4)


@pytest.mark.parametrize(
    "text",
    [
        "EXIT",
        "Dear Ms Hall,\nYour appointment is on 4 March 2024.\nThe total time is about 2.50 hours.",
        "MENU\nSoup     4.50\nToast    2.25\nTea      2.00",
        "Region    Staff\nNorth       120\nSouth        80\nTotal       200",
    ],
)
def test_other_print_is_no_receipt(text):
    assert not is_receipt(page_of(text)) and read_receipt([page_of(text)]) is None


@pytest.mark.parametrize(
    ("part", "questions"),
    [
        (
            "total",
            "What is the total amount on this receipt?\nGive a very brief answer.|How much did I pay?|grand_total",
        ),
        ("total", "What's the total including VAT?|How much was it?|Total"),
        ("date", "What is the date on this receipt, as printed?|invoiceDate|When was this bought?"),
        ("shop", "Which company issued this receipt?|vendor|Where is this receipt from?|store name"),
        ("tax", "How much VAT did I pay?|sales_tax|total tax"),
        ("due", "What is the total due?|amount_due|How much do I owe?|How much do I have to pay?"),
        (None, "When do I have to pay?|Who is it for?|Who bought this?"),
        ("currency", "Which currency is this in?"),
        (None, "due date|subtotal|total number of items|What is the shop's address?|How much is the soup?|tax rate"),
        (
            None,
            "Who served me?|name|What is the total before tax?|VAT number|When is it due?|Is it a shop?",
        ),
    ],
)
def test_which_part_a_question_asks_for(part, questions):
    assert {question: receipt_part(question) for question in questions.split("|")} == dict.fromkeys(
        questions.split("|"), part
    )
