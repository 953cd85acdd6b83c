"""Typed fields, from print and from a model's answers."""

import random
from dataclasses import replace
from datetime import date
from decimal import Decimal

import pytest

from desktop_vlm.errors import UsageError
from desktop_vlm.page import TickBox
from desktop_vlm.pipelines.field_specs import RECEIPT_FIELDS, Field, FieldValue, check_fields
from desktop_vlm.pipelines.fields import from_answer, from_print, read_fields
from desktop_vlm.pipelines.labels import SURE, look_up
from desktop_vlm.types import Answer
from tests.support.printed import page_of

RECEIPT = """
^HILL CAFE
4 Mill Lane, Leeds LS1 4AB
Date: 21/05/2024    Check no: 5521
Soup               £4.50
Toast              £2.25
Subtotal           £6.75
Total              £6.75
Cash              £10.00
Change             £3.25
"""
LETTER = """
Riverside Clinic
Our ref: RC/2291-B          Date: 4 March 2024
Patient name:     Amara Okafor
Date of birth:    17/08/1961
NHS No. 485 777 3456
Address:          12 Elm Road
                  Leeds LS2 9JT
Allergies:
Smoker: No

Dear Ms Okafor,
Thanks for calling. Your booking code is QXZTRB. We will
expect to see you in our outpatients wing on 2 April 2024.
The fee for the scan is £1,250.00 and you must pay by
30 April 2024.
Dr Lena Fischer
Tel 0113 496 0123     Fax 0113 496 0999
"""
ORDER = """
Thank you for your order
Order #59280
Order date       Ship date        Carrier
May 2, 2024      May 6, 2024      Swift Parcel
Tracking number
1Z 999 AA1 01
Item          Qty      Price
Lamp            2      40.00
Rug             1      95.50
Previous balance       12.00
Order total           135.50
"""
PHOTO = replace(page_of("x"), text="", lines=(), blocks=(), rows=())


def answer_of(text, **more):
    return Answer("", text, "end", 0.9, "", "", 0, 0, 0, 0, 0, (), _prompt=(), _tokens=(), _reused=0, **more)


def read(spec, page, said=None, **more):
    """With no answer given, the model must not be asked."""

    def ask(question):
        assert said is not None, question
        return answer_of(said, **more)

    field = Field.parse(spec)
    return read_fields([field], [page_of(page) if isinstance(page, str) else page], ask)[field.name]


@pytest.mark.parametrize(
    ("page", "question", "printed"),
    [
        (ORDER, "What is the order number?\nGive a very brief answer.", "59280"),
        (ORDER, "What is the ship date?", "May 6, 2024"),
        (ORDER, "Who is the carrier?", "Swift Parcel"),
        (ORDER, "What's the tracking no.?", "1Z 999 AA1 01"),
        (ORDER, "What is the price of the rug?", "95.50"),
        (LETTER, "What is the reference on this letter?", "RC/2291-B"),
        (LETTER, "What is the date of this letter?", "4 March 2024"),
        (LETTER, "When was she born?", "17/08/1961"),
        (LETTER, "What is the patient's name?", "Amara Okafor"),
        (LETTER, "What is the NHS number?", "485 777 3456"),
        (LETTER, "What is the address?", "12 Elm Road, Leeds LS2 9JT"),
        (LETTER, "What is the booking code?", "QXZTRB"),
        (LETTER, "What is the phone number?", "0113 496 0123"),
        (LETTER, "What is the fax number?", "0113 496 0999"),
        (LETTER, "How much is the scan?", "1,250.00"),
        (LETTER, "When do I have to pay?", "30 April 2024"),
        (LETTER, "When is payment due?", "30 April 2024"),
        ("Remember the eggs\nThe locker code is 7294\nRemember the jam", "What is the locker code?", "7294"),
        ("To: Ann Lee\nFrom: Bo Diaz\nPages: 3", "Who is this fax from?", "Bo Diaz"),
        ("To: Ann Lee\nFrom: Bo Diaz\nPages: 3", "recipient", "Ann Lee"),
        ("To: Ann Lee\nFrom: Bo Diaz\nPages: 3", "How many pages are there?", "3"),
        ("INVOICENO:A-1007", "What is the invoice number?", "A-1007"),
        ("Rechnungsnummer: 2024-17", "invoice_number", "2024-17"),
        ("Year      2022     2023\nRevenue    410      525", "How much was revenue in 2023?", "525"),
    ],
)
def test_a_label_answers_a_question(page, question, printed):
    match = look_up(question, [page_of(page)])
    assert (match.found.text, match.found.doubts) == (printed, ()) and match.score >= SURE
    assert printed.split(", ")[0] in " ".join(each.label for each in match.found.evidence)


@pytest.mark.parametrize(
    ("page", "question"),
    [
        (ORDER, "What is the balance?"),
        (ORDER, "What is the invoice number?"),
        (ORDER, "What is the price?"),
        (ORDER, "What is the date?"),
        (ORDER, "What is the item?"),
        (ORDER, "What colour is the rug?"),
        (ORDER, "Why was the order made?"),
        (ORDER, "Describe the order."),
        (ORDER, "How many lamps and rugs are there?"),
        (LETTER, "What are the allergies?"),
        (LETTER, "Where is the clinic?"),
        (LETTER, "What is the doctor's name?"),
        (LETTER, "What is this?"),
        (RECEIPT, "What is the due date?"),
        ("Come to the desk at 10:45. Please bring your glasses and a\nlist of medicines.", "What should I bring?"),
        ("If you are finding it hard to pay then call 0800 555\n0193.", "What is the phone number?"),
        ("Room 12", "How many rooms are there?"),
        ("2018    2019    2020", "How many in 2019?"),
        ("Phone: 0113 496 0123\nPhone: 0113 496 0999", "What is the phone number?"),
    ],
)
def test_a_label_for_something_else_is_no_answer(page, question):
    match = look_up(question, [page_of(page)])
    assert not match or match.score < SURE


def test_tick_boxes():
    page = page_of("Payment method\n   Cash\n   Cheque\nDo you smoke?     Yes     No\nGift wrapped")
    ticked = {"Cash": False, "Cheque": True, "Yes": False, "No": True, "Gift wrapped": True}
    boxes = [
        TickBox(ticked[each.text], at, corners=each.corners)
        for at, each in enumerate(page.lines)
        if each.text in ticked
    ]
    page = replace(page, tick_boxes=tuple(boxes))
    assert look_up("Which payment method was chosen?", [page]).found.text == "Cheque"
    specs = ("cash:yes-no", "cheque:yes-no:Was it paid by cheque?", "smokes:yes-no", "gift_wrapped:yes-no")
    assert [read(spec, page).value for spec in specs] == [False, True, False, True]


def test_the_preset_needs_no_model():
    values = from_print(RECEIPT_FIELDS, [page_of(RECEIPT)])
    cells = {"shop": "HILL CAFE", "date": "2024-05-21", "total": "6.75", "tax": "", "currency": "GBP"}
    assert {name: value.cell for name, value in values.items()} == cells
    assert not any(value.doubts for value in values.values())
    assert [each.label for each in values["total"].evidence] == ["Total", "£6.75"]
    assert from_print(RECEIPT_FIELDS, [PHOTO]) == dict.fromkeys(cells, FieldValue(None))
    letter = from_print(RECEIPT_FIELDS, [page_of(LETTER)])
    assert not any(value.value for value in letter.values()) and letter["total"].doubts


@pytest.mark.parametrize(
    ("spec", "page", "value"),
    [
        ("total:money", RECEIPT, Decimal("6.75")),
        ("vendor:text", RECEIPT, "HILL CAFE"),
        ("spent:money:How much did I pay?", RECEIPT, Decimal("6.75")),
        ("change:money", RECEIPT, Decimal("3.25")),
        ("check_number:number", RECEIPT, 5521),
        ("date:date", LETTER, date(2024, 3, 4)),
        ("date:date", "12 May 2026\nDear Ann,\nWe hope that you can come to see us on 3 June 2026.", date(2026, 5, 12)),
        ("dob:date", LETTER, date(1961, 8, 17)),
        ("dueDate:date", LETTER, date(2024, 4, 30)),
        ("smoker:yes-no", LETTER, False),
        ("total:money", LETTER, None),
        ("total:money", PHOTO, None),
        ("date:date", PHOTO, None),
    ],
)
def test_the_print_settles_a_field(spec, page, value):
    found = read(spec, page)
    assert (found.value, found.doubts, bool(found.evidence)) == (value, (), value is not None)


@pytest.mark.parametrize(
    ("spec", "page", "said", "value", "is_doubted"),
    [
        ("due_date:date", RECEIPT, "21/05/2024.", None, False),
        ("due_date:date:When is it due?", RECEIPT, "May 21, 2024", None, False),
        ("due_date:date", RECEIPT.replace("Date: ", ""), "21/05/2024.", None, False),
        ("tip:money", RECEIPT, "£3.25", None, False),
        ("tip:money", RECEIPT, "1.00", None, False),
        ("po_number:text", RECEIPT, "5521", None, False),
        ("allergies:text", LETTER, "No", None, False),
        ("allergies:text", LETTER, "Penicillin", None, False),
        ("doctor:text", LETTER, "dr. lena fischer.", "Dr Lena Fischer", False),
        ("doctor:text:Who signed it?", LETTER, "Dr Lena Fisher", "Dr Lena Fischer", False),
        ("doctor:text:Who signed it?", LETTER, "Dr House", None, True),
        ("visit:date:When is the appointment?", LETTER, "April 2, 2024.", date(2024, 4, 2), True),
        (
            "visit:date",
            "Your next visit to us will be on Tuesday 17\nMarch 2026.",
            "17 March 2026",
            date(2026, 3, 17),
            False,
        ),
        ("signed:yes-no", LETTER, "Yes.", True, True),
        ("colour:text", PHOTO, "Brown.", "Brown", False),
        ("colour:text", "42 HIGH STREET", "Red.", "Red", False),
        ("breed:text", PHOTO, "Unknown.", None, False),
        ("people:number", PHOTO, "There are three people.", 3, False),
        ("people:number", PHOTO, "None.", 0, False),
        ("people:number", PHOTO, "A crowd", None, True),
        ("outdoors:yes-no", PHOTO, "No, it is a kitchen.", False, False),
    ],
)
def test_a_models_answer_about_a_document_must_be_in_its_print(spec, page, said, value, is_doubted):
    found = read(spec, page, said)
    assert (found.value, bool(found.doubts)) == (value, is_doubted)


def test_with_no_pages_an_answer_is_not_checked():
    assert from_answer(Field("total", "money"), [], answer_of("It is $1,204.50.")).cell == "1204.50"


def test_doubts_are_passed_on():
    assert read("colour:text", PHOTO, "Brown", doubts=("Unsure.",)).doubts == ("Unsure.",)
    (doubt,) = read("date:date", "Date: 03/04/2024").doubts
    assert "2024-04-03" in doubt and "2024-03-04" in doubt
    assert not read("date:text", "Date: 03/04/2024").doubts


def test_cells_and_json():
    values = [Decimal("1234.50"), Decimal(0), date(2024, 3, 4), False, "a", None]
    assert [FieldValue(each).cell for each in values] == ["1234.50", "0", "2024-03-04", "no", "a", ""]
    assert [FieldValue(each).json for each in values] == [1234.5, 0, "2024-03-04", False, "a", None]


def test_specs():
    assert Field.parse(" start : Text : At 10:30, who? ") == Field("start", "text", "At 10:30, who?")
    assert all(Field.parse(str(field)) == field for field in (*RECEIPT_FIELDS, Field("größe", "number")))
    for spec, cause in {"total": "NAME:TYPE", ":text": "NAME:TYPE", "a:cash": "yes-no", "=a:text": "name"}.items():
        with pytest.raises(UsageError, match=cause):
            Field.parse(spec)
    with pytest.raises(UsageError, match="twice"):
        check_fields([Field("a", "text"), Field("A", "date")])
    with pytest.raises(UsageError, match="already a column"):
        check_fields([Field("Review", "text")], ["review"])


def test_jumbled_print_gives_values_of_the_right_type_or_none():
    chance = random.Random(3)
    words = [*(RECEIPT + LETTER + ORDER).split(), "\n", "   ", "VAT 20%", "(0.00)", "9" * 40 + ".00", "合計", "&", "-"]
    types = {"text": str, "number": Decimal, "money": Decimal, "date": date, "yes-no": bool}
    for _ in range(25):
        page = page_of(
            "\n".join(
                "  ".join(chance.choices(words, k=chance.randint(1, 4))) + "  1.50" * chance.randint(0, 2)
                for _ in range(12)
            )
        )
        for kind in types:
            name = chance.choice(["total", "date", "shop", "tax", "order_number", "address", "amount_due"])
            value = read(f"{name}:{kind}", page, chance.choice(words)).value
            assert isinstance(value, types[kind] | None), (name, kind, value)
