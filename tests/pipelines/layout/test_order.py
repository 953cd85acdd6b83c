"""Reading order and paragraphs, of pages whose lines are known."""

import random
import textwrap
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from desktop_vlm.page import Line, Print, corners_of
from desktop_vlm.pipelines.layout import page_of_lines
from desktop_vlm.pipelines.layout.streaming import TextStream
from tests.support.sheets import BRIDGE, FOOTBALL, LIBRARY, VIEWS, Sheet


def blocks(sheet):
    return sheet.page().text.split("\n\n")


def newsletter():
    sheet = Sheet(1000, 720, 16)
    sheet.write(20, 10, "Parish News")
    sheet.write(980, 10, "March 2024", "right")
    sheet.write(500, 70, "News from around the village", "centre", 34)
    sheet.prose(20, 130, 38, LIBRARY, FOOTBALL)
    sheet.prose(350, 130, 38, BRIDGE)
    sheet.prose(680, 137, 38, FOOTBALL, LIBRARY)
    sheet.write(20, 430, "Other matters", size=24)
    sheet.prose(20, 485, 58, BRIDGE)
    sheet.prose(520, 485, 58, LIBRARY)
    sheet.write(20, 680, "Page 4")
    order = [LIBRARY, FOOTBALL, BRIDGE, FOOTBALL, LIBRARY, "Other matters", BRIDGE, LIBRARY, "Page 4"]
    return sheet, ["Parish News March 2024", "News from around the village", *order]


@pytest.mark.parametrize("view", VIEWS)
def test_columns_are_read_in_turn_under_the_headings_that_span_them(view):
    sheet, expected = newsletter()
    random.Random(1).shuffle(sheet.lines)
    page = VIEWS[view](sheet).page()
    assert page.text.split("\n\n") == expected
    assert set(page.lines) == set(sheet.lines)  # and so their boxes are still the picture's
    assert [block.text for block in page.blocks if block.is_heading] == [expected[1], "Other matters"]
    assert page_of_lines(sheet.lines, sheet.image.size, sheet.rotation).text == page.text


def test_a_sentence_runs_on_into_the_next_column_though_the_reader_crossed_the_gutter():
    sheet, lines = Sheet(700, 300), textwrap.wrap(f"{LIBRARY} {FOOTBALL}", 30)
    for row, (left, right) in enumerate(zip(lines[:6], [*lines[6:], ""], strict=False)):
        sheet.write(20, 20 + 28 * row, left)
        if right:
            sheet.write(322, 20 + 28 * row, right)
            sheet.run_together(1 + row % 2)
    assert blocks(sheet) == [f"{LIBRARY} {FOOTBALL}"]


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize("pitch", [1.4, 2.1])
def test_a_sidebar_is_read_whole(is_first, pitch):
    sheet, links = Sheet(), ["Home", "About us", "Events", "Opening hours", "Contact"]
    sheet.stack(20 if is_first else 700, 20, links, pitch)
    sheet.prose(250 if is_first else 20, 20, 60, LIBRARY, FOOTBALL, BRIDGE)
    parts = ["\n".join(links), f"{LIBRARY}\n\n{FOOTBALL}\n\n{BRIDGE}"]
    assert sheet.page().text == "\n\n".join(parts if is_first else parts[::-1])


def test_a_letter_keeps_the_lines_of_its_addresses_and_lists():
    sheet = Sheet(800, 640)
    to, sender = ["Mrs Ann Jones", "14 Mill Lane", "Harrogate", "HG1 2AB"], ["Riverside Clinic", "York", "YO1 7HH"]
    items = ["1. Bring this letter with you", "2. Arrive ten minutes early"]
    sheet.stack(40, 30, to)
    sheet.stack(760, 30, sender, align="right")
    sheet.write(760, 170, "4 March 2024", "right")
    sheet.write(40, 220, "Dear Mrs Jones,")
    sheet.stack(40, sheet.stack(60, sheet.prose(40, 270, 74, BRIDGE), items) + 20, ["Yours sincerely,", "Dr Singh"])
    expected = [to, sender, ["4 March 2024"], ["Dear Mrs Jones,"], [BRIDGE], items, ["Yours sincerely,", "Dr Singh"]]
    assert blocks(sheet) == ["\n".join(lines) for lines in expected]


def test_a_chat_is_read_from_top_to_bottom():
    sheet, y = Sheet(700, 700), 10
    messages = [(20, "Hi Sam"), (400, LIBRARY[:79]), (20, FOOTBALL[:78]), (20, "Yes"), (400, BRIDGE[:69]), (20, "ok")]
    for x, text in messages:
        y = sheet.prose(x, y, 28, text) + 6
    assert blocks(sheet) == [text for _, text in messages]


@pytest.mark.parametrize("drop", [0, 9, -9])
def test_a_label_stays_with_its_value(drop):
    rows = [("Name", "Ann Jones"), ("Address", "14 Mill Lane"), ("Town", "Harrogate"), ("Postcode", "HG1 2AB")]
    rows += [("two pints of fresh whole milk", "1.80"), ("a loaf of sliced brown bread", "1.45"), ("Total", "3.25")]
    sheet = Sheet()
    sheet.stack(20, 30, [label for label, _ in rows])
    sheet.stack(500, 30 + drop, [value for _, value in rows])  # as where the paper curls
    page = sheet.page()
    assert [tuple(line.split("\t")) for line in page.text.splitlines()] == rows
    assert [tuple(page.lines[place].text for place in row) for row in page.rows] == rows


def text_of(*columns, letter=10):
    """Of lines in any script, which need no font."""
    lines = [
        Line(text, 1.0, corners=corners_of(left / 900, row / 20, (left + letter * len(text)) / 900, (row + 0.9) / 20))
        for start, texts in columns
        for row, text in enumerate(texts)
        for left in [start if start >= 0 else -start - letter * len(text)]  # a negative start is the right margin
    ]
    return page_of_lines(lines, (900, 560)).text


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (["Abbey, 12", "Arches, 4", "Beams, 22", "Bolts, 31"], ["Cables, 8", "Costs, 27", "Decks, 14", "Ferry, 40"]),
        (["The hall is shut.", "Books may be kept.", "We meet at six."], ["We won.", "Join us.", "It is free."]),
        (textwrap.wrap(LIBRARY.upper(), 30), textwrap.wrap(BRIDGE.upper(), 30)),
    ],
    ids=["index", "sentences", "capitals"],
)
def test_columns_without_small_letters_to_show_that_they_run_on(left, right):
    assert text_of((20, left), (500, right)).split() == " ".join(left + right).split()


def test_a_table_in_one_column_leaves_the_other_whole():
    sheet, prices = Sheet(900, 500), [("Adults", "12.00"), ("Children", "6.50"), ("Family", "30.00")]
    y = sheet.prose(20, 20, 40, LIBRARY)
    sheet.stack(20, y, [name for name, _ in prices])
    sheet.prose(20, sheet.stack(380, y, [price for _, price in prices], align="right") + 16, 40, BRIDGE)
    sheet.prose(460, 20, 40, f"{FOOTBALL} {BRIDGE}")
    assert blocks(sheet) == [LIBRARY, "\n".join(map("\t".join, prices)), BRIDGE, f"{FOOTBALL} {BRIDGE}"]


def test_a_hyphen_that_broke_a_word_is_dropped_and_that_of_a_compound_kept():
    lines = ["The committee has asked an inter-", "national body to review the well-"]
    lines += ["known plan, which the Franco-Anglo-", "German panel drew up for the pre-", "and post-war years."]
    assert text_of((20, lines)) == (
        "The committee has asked an international body to review the well-known plan, which the Franco-Anglo-German "
        "panel drew up for the pre- and post-war years."
    )


@pytest.mark.parametrize(
    "lines",
    [
        ["two pints of milk", "a loaf of bread", "six large eggs", "some green tea"],
        ["The sun goes down behind the hill", "And all the fields are lying still", "The birds have gone to rest"],
        [
            "For more details please write to us at",
            "enquiries-and-bookings@example.org",
            "www.example.org/contact/form",
        ],
        ["total = price * count + shipping_cost", "print(total, currency, file=output)"],
        ["GOODS SOLD ARE NOT RETURN-", "ABLE OR EXCHANGEABLE HERE"],
    ],
)
def test_what_is_not_prose_keeps_its_lines(lines):
    assert text_of((20, lines)) == "\n".join(lines)


def test_japanese_is_joined_without_spaces_and_hebrew_columns_start_on_the_right():
    japanese = "図書館は屋根の修理のため三月に二週間休館します。期間中に返却期限を迎える本は四月まで借りられます。"
    assert text_of((20, textwrap.wrap(japanese, 18)), letter=22) == japanese
    first, second = (
        " ".join([words] * 6) + "." for words in ("הספרייה תהיה סגורה בחודש מרץ", "הקבוצה ניצחה במשחק הראשון")
    )
    assert text_of((-400, textwrap.wrap(second, 34)), (-880, textwrap.wrap(first, 34))) == f"{first}\n\n{second}"


WORDS = st.sampled_from(["Total", "the", "and", "library", "Street", "12", "3.50", "Name:", "end.", "•", "1.", "a"])
LINES = st.tuples(
    st.integers(0, 9), st.integers(0, 40), st.lists(WORDS, min_size=1, max_size=7), st.sampled_from([1, 1, 4])
)


@settings(max_examples=50)
@given(st.lists(LINES, max_size=45), st.lists(st.integers(0, 9), max_size=8), st.sampled_from(list(VIEWS)))
def test_no_word_is_lost_or_doubled(lines, rules, view):
    sheet = Sheet(500, 330, 10)
    for column, row, words, spaces in lines:
        sheet.write(column * 40, row * 7.5, (" " * spaces).join(words))
    for at in rules:
        sheet.pen.line([(at * 40 - 3, 0), (at * 40 - 3, 330), (0, 330), (0, at * 30 - 1), (500, at * 30 - 1)], 0)
    page = VIEWS[view](sheet).page()
    drawn = Counter(word for _, _, words, _ in lines for word in words)
    if not page.tick_boxes:  # which lines drawn over one another may form
        assert Counter(page.text.split()) == drawn == Counter(word for line in page.lines for word in line.text.split())
    places = list(range(len(page.lines)))
    assert [place for block in page.blocks for place in block.lines] == places
    assert sorted(place for row in page.rows for place in row) == places


def streamed(sheet, lines):
    """The pieces, as the lines are read in this order, and the page."""
    pieces = []
    stream = TextStream(sheet.layout, pieces.append)
    for count in range(1, len(lines)):
        stream.update(Print(tuple(lines[:count]), pending=tuple(line.corners for line in lines[count:])))
    return pieces, stream.finish(sheet.print())


def test_first_blocks_are_shown_early_and_the_page_is_the_same():
    sheet, expected = newsletter()
    pieces, page = streamed(sheet, sorted(sheet.lines, key=lambda line: line.top))
    assert len(pieces) > 2 and "".join(pieces) == page.text == "\n\n".join(expected)


def test_what_was_shown_stands_when_later_lines_would_have_gone_before_it():
    sheet = Sheet(900, 900)
    sheet.prose(450, 20, 40, LIBRARY, FOOTBALL, BRIDGE, LIBRARY)
    sheet.prose(20, 480, 40, FOOTBALL, BRIDGE)  # under a picture
    assert sheet.page().text.startswith(FOOTBALL)
    pieces, page = streamed(sheet, sorted(sheet.lines, key=lambda line: line.top))
    assert pieces[0] == LIBRARY and "".join(pieces) == page.text
    assert Counter(page.lines) == Counter(sheet.lines)
