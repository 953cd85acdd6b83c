"""Tick boxes, radio buttons and codes, from pixels."""

import numpy as np
import pytest
import zxingcpp
from PIL import Image, ImageFilter

from desktop_vlm.page import Word
from desktop_vlm.pipelines.layout.codes import Codes, find_codes, with_slanted
from tests.support.sheets import LIBRARY, VIEWS, Sheet

SIDE = 24
STROKES = {
    "tick": [[(0.2, 0.5), (0.4, 0.8), (0.85, 0.15)]],
    "large tick": [[(0.1, 0.4), (0.4, 0.9), (1.25, -0.35)]],
    "cross": [[(0.15, 0.15), (0.85, 0.85)], [(0.85, 0.15), (0.15, 0.85)]],
    "large cross": [[(-0.15, -0.2), (1.15, 1.15)], [(1.15, -0.15), (-0.15, 1.2)]],
}


def box(sheet, x, y, mark="", is_round=False):
    outline = sheet.pen.ellipse if is_round else sheet.pen.rectangle
    outline((x, y, x + SIDE, y + SIDE), 0 if mark == "filled" else None, 0, 2)
    if mark == "dot":
        sheet.pen.ellipse((x + 7, y + 7, x + SIDE - 7, y + SIDE - 7), 0)
    for stroke in STROKES.get(mark, ()):
        sheet.pen.line([(x + across * SIDE, y + down * SIDE) for across, down in stroke], 30, 3)


def choices(mark, is_round=False, is_label_first=False):
    sheet = Sheet(420, 300)
    sheet.write(30, 20, "Payment method")
    for row, label in enumerate(["Cash", "Other card", "Cheque", "Direct debit"]):
        box(sheet, 200 if is_label_first else 30, 70 + 50 * row, mark * (row == 2), is_round)
        sheet.write(30 if is_label_first else 70, 70 + 50 * row, label)
    return sheet


def chosen(page):
    return [(page.lines[each.label].text, each.is_ticked) for each in page.tick_boxes]


CHEQUE = [("Cash", False), ("Other card", False), ("Cheque", True), ("Direct debit", False)]


@pytest.mark.parametrize("is_round", [False, True])
@pytest.mark.parametrize("mark", [*STROKES, "filled", "dot"])
def test_any_mark_ticks_a_box_with_its_label_on_either_side(mark, is_round):
    for is_label_first in (False, True):
        page = choices(mark, is_round, is_label_first).page()
        assert chosen(page) == CHEQUE
        assert page.text.splitlines()[-4:] == ["☐ Cash", "☐ Other card", "☑ Cheque", "☐ Direct debit"]
    first = page.tick_boxes[0]
    assert (first.left * 420, first.top * 300, first.right * 420) == pytest.approx((200, 70, 225), abs=2)


@pytest.mark.parametrize("view", VIEWS)
def test_boxes_are_found_in_a_poor_picture(view):
    sheet = VIEWS[view](choices("large tick"))
    pixels = np.asarray(sheet.image.filter(ImageFilter.GaussianBlur(0.7))) * 0.7 + 40
    sheet.image = Image.fromarray(np.random.default_rng(0).normal(pixels, 7).clip(0, 255).astype(np.uint8))
    assert chosen(sheet.page()) == CHEQUE


@pytest.mark.parametrize("spelling", ["□", "O", "区", "[]", ""])
@pytest.mark.parametrize("is_label_first", [False, True])
def test_a_row_of_boxes_loses_what_the_reader_spelled_for_them(spelling, is_label_first):
    sheet = Sheet(600, 100)
    x = sheet.write(20, 30, "Do you smoke?") + 14
    for label, mark in (("Yes", ""), ("No", "cross")):
        x = sheet.write(x, 30, label) + 10 if is_label_first else x
        box(sheet, x, 30, mark)
        if spelling:
            sheet.add([Word(spelling, 0.9, corners=sheet.corners(x, 30, x + SIDE, 55))])
        x = x + SIDE + 22 if is_label_first else sheet.write(x + SIDE + 10, 30, label) + 22
    sheet.run_together(len(sheet.lines))
    page = sheet.page()
    assert page.text == "Do you smoke? ☐ Yes ☑ No" and chosen(page) == [("Yes", False), ("No", True)]


def test_boxes_under_headings_are_a_tables_cells():
    sheet = Sheet(600, 200)
    for column, heading in enumerate(["Good", "Fair", "Poor"]):
        sheet.write(212 + 120 * column, 20, heading, "centre")
        for row in range(2):
            box(sheet, 200 + 120 * column, 65 + 45 * row, "tick" * (column == 2 * row))
    sheet.stack(20, 20, ["Question", "Food", "Service"], 2.25)
    assert sheet.page().text == "Question\tGood\tFair\tPoor\nFood\t☑\t☐\t☐\nService\t☐\t☐\t☑"


@pytest.mark.parametrize("size", [14, 22, 40])
def test_letters_bullets_and_cells_are_not_boxes(size):
    sheet = Sheet(22 * size, 24 * size, size)
    lines = ["O Lord, O Love", "O sole mio", "D Smith, Plan D", "0 items, 0 due", "8 Amount: 41.20", "© 2024 DOOR 808"]
    y = sheet.stack(size, size, lines, 1.8)
    for row in range(3):
        top = y + 1.8 * size * row
        sheet.pen.rectangle((size, top + 0.25 * size, 1.7 * size, top + 0.95 * size), 0)
        sheet.write(2.3 * size, top, "A point")
        for column in range(4):  # a box for each letter of an answer
            left = (9 + 1.2 * column) * size
            sheet.pen.rectangle((left, top, left + 1.2 * size, top + 1.2 * size), outline=0)
    page = sheet.page()
    assert not page.tick_boxes and page.text.split() == " ".join([*lines, *["A point"] * 3]).split()


def code(text, kind, scale=4):
    return Image.fromarray(np.asarray(zxingcpp.create_barcode(text, kind).to_image(scale=scale)))


def test_codes_stand_in_the_text_in_place_of_what_was_read_in_their_patterns():
    sheet = Sheet(700, 760)
    sheet.write(40, 20, "Scan for our menu")
    sheet.image.paste(code("https://example.org/menu\x1b[2J", zxingcpp.QRCode, 7), (20, 60))
    sheet.add([Word("回", 0.7, corners=sheet.corners(50, 90, 95, 135))])
    sheet.image.paste(code("5901234123457", zxingcpp.EAN13, 3), (20, 400))
    sheet.prose(40, 620, 64, LIBRARY)
    page = sheet.page()
    qr, bars = page.codes
    assert (qr.format, qr.text, bars.format) == ("QR Code", "https://example.org/menu<ESC>[2J", "EAN-13")
    assert (qr.left * 700, qr.top * 760) == pytest.approx((48, 88), abs=2) and not page.tick_boxes
    expected = ["Scan for our menu", "QR Code: https://example.org/menu<ESC>[2J", "EAN-13: 5901234123457", LIBRARY]
    assert page.text.split("\n\n") == expected


def test_a_code_does_not_part_the_labels_under_it_from_their_values():
    sheet = Sheet(600, 360)
    sheet.image.paste(code("ticket 7731", zxingcpp.QRCode, 5), (10, 10))
    sheet.stack(30, 200, ["Passenger", "From", "Class"])
    sheet.stack(300, 200, ["Ann Jones", "Leeds", "Standard"])
    assert sheet.page().text == "QR Code: ticket 7731\n\nPassenger\tAnn Jones\nFrom\tLeeds\nClass\tStandard"


@pytest.mark.parametrize("kind", [zxingcpp.ITF, zxingcpp.Code128, zxingcpp.PDF417])
@pytest.mark.parametrize("angle", [8, 40])
def test_a_slanted_bar_code_is_read_whole_and_once(kind, angle):
    picture = Image.new("L", (900, 700), 255)
    picture.paste(slanted := code("1234567890", kind, 3).rotate(-angle, Image.Resampling.BILINEAR, True, fillcolor=255))
    (found,) = with_slanted(find_codes(picture), picture, [angle]).decoded
    assert found.text == "1234567890"
    assert (found.left + found.right) * 450 == pytest.approx(slanted.width / 2, abs=25)


def test_a_damaged_code_is_known_and_print_and_rules_are_no_code():
    picture = code("https://example.org/menu/48", zxingcpp.QRCode, 8)
    picture.paste(picture.crop((100, 100, 230, 230)).rotate(90), (100, 100))
    found = find_codes(picture)
    assert not found.decoded and len(found.damaged) == 1
    sheet = Sheet(900, 900, 12)
    sheet.stack(10, 10, ["Ill1 lIl| 1111 III " * 9, LIBRARY] * 20, 1.1)
    for x in np.random.default_rng(0).integers(10, 890, 90).tolist():
        sheet.pen.line((x, 600, x, 880), 0)
    assert find_codes(sheet.image) == Codes()
