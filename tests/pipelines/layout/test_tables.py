"""Tables, and how text and Markdown show them."""

import textwrap
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from desktop_vlm.page import Page, Paragraph, Table
from desktop_vlm.pipelines.layout import as_markdown, table_text
from tests.support.sheets import BRIDGE, LIBRARY, VIEWS, Sheet

SALES = (
    ("Region", "2021", "2022", "2023", "Change"),
    ("North", "1,204", "1,310", "", "+8%"),
    ("South", "", "988", "1,020", "+3%"),
    ("East", "77", "81", "95", ""),
    ("West", "450", "", "512", "-2%"),
)
PARTS = (
    ("Item", "Description", "Qty", "Price"),
    ("Widget", "A small steel part that holds the front panel in its place", "12", "3.50"),
    ("Gasket", "Rubber seal", "", "14.00"),
    ("Pump housing", "Cast iron body with two ports and a drain plug, painted British Green", "1", "1,240.00"),
    ("Labour", "", "3", "90.00"),
)
PEOPLE = (
    ("Name", "Role", "Town"),
    ("Alice Brown", "Chair", "Leeds"),
    ("Bob Green", "", "York"),
    ("Dan Black", "Clerk", ""),
)
TERMS = (("Term", "Meaning"), ("Deposit", LIBRARY), ("Rent", "Paid monthly."), ("Repairs", BRIDGE))
WIDTHS = {SALES: (130, 110, 110, 110, 130), PARTS: (170, 320, 80, 130), PEOPLE: (170, 130, 130), TERMS: (140, 620)}


def drawn(cells, rules, is_centred=False):
    sheet, widths = Sheet(860, 640), WIDTHS[cells]
    sheet.write(40, 20, "The figures for this year are set out in the table below.")
    edges, top = [*accumulate(widths, initial=40)], 80
    for number, row in enumerate(cells):
        wrapped = [textwrap.wrap(text, width // 10) for text, width in zip(row, widths, strict=True)]
        bottom = top + 25 * max(map(len, wrapped)) + 16
        if rules == "shaded" and number % 2:
            sheet.pen.rectangle((edges[0], top, edges[-1], bottom), 232)
        for place, lines in enumerate(wrapped):
            is_figure = not cells[1][place][:1].isalpha() and number  # headings stay on the left
            y = (top + bottom - 25 * len(lines)) / 2 if is_centred else top + 8
            x, align = (edges[place + 1] - 10, "right") if is_figure else (edges[place] + 10, "left")
            sheet.stack(x, y, lines, 1.25, align=align)
            if rules == "grid":
                sheet.pen.rectangle((edges[place], top, edges[place + 1], bottom), outline=60)
        if rules == "rows":
            sheet.pen.line((edges[0], bottom, edges[-1], bottom), 120)
        top = bottom
    sheet.write(40, top + 30, "Notes")
    return sheet


def tables(page):
    return [block.cells for block in page.blocks if isinstance(block, Table)]


@pytest.mark.parametrize("rules", ["grid", "rows", "shaded", "none"])
@pytest.mark.parametrize("cells", [SALES, PARTS, PEOPLE, TERMS], ids=["figures", "wrapped", "words", "prose"])
def test_a_table_keeps_its_empty_and_wrapped_cells(cells, rules):
    for is_centred in (False, True):
        page = drawn(cells, rules, is_centred).page()
        assert tables(page) == [cells] and len(page.blocks) == 3
        assert page.text.split("\n\n")[1] == "\n".join("\t".join(row) for row in cells)


@pytest.mark.parametrize("view", list(VIEWS)[1:])
@pytest.mark.parametrize("rules", ["grid", "none"])
def test_a_photographed_table_is_the_same(view, rules):
    assert tables(VIEWS[view](drawn(PARTS, rules)).page()) == [PARTS]


@pytest.mark.parametrize("is_ruled", [True, False])
def test_cells_that_the_reader_ran_together_are_parted(is_ruled):
    cells = (("Invoice no.", "A-1042"), ("Date", "4 March"), ("Purchase order", "7731"), ("Terms", "Net 30"))
    sheet = Sheet()
    for number, (label, value) in enumerate(cells):
        sheet.write(170, 30 + 34 * number, label, "right")
        sheet.write(180, 30 + 34 * number, value)
        sheet.run_together(2 if is_ruled or number == 2 else 1)
        for left, right in ((20, 175), (175, 300)) * is_ruled:
            sheet.pen.rectangle((left, 26 + 34 * number, right, 60 + 34 * number), outline=0)
    assert tables(sheet.page()) == [cells]


def test_an_empty_column_is_kept_and_a_frame_around_columns_of_prose_is_no_table():
    sheet = Sheet(900, 700)
    for row, texts in enumerate(cells := (("Name", "", "Age"), ("Ann", "", "34"), ("Bob", "", ""))):
        for column, text in enumerate(texts):
            sheet.pen.rectangle((20 + 120 * column, 20 + 40 * row, 140 + 120 * column, 60 + 40 * row), outline=0)
            sheet.stack(30 + 120 * column, 28 + 40 * row, [text])
    for x, text in ((20, LIBRARY), (450, BRIDGE)):
        sheet.pen.rectangle((x, 180, x + 430, 680), outline=0)
        sheet.prose(x + 10, 200, 40, text, text, text)
    page = sheet.page()
    assert tables(page) == [cells] and [block.text for block in page.blocks[1:]] == [LIBRARY] * 3 + [BRIDGE] * 3


def test_a_cell_is_pasted_as_text_and_never_as_a_formula():
    cells = (("=SUM(A1:A9)", "-12.50", "+44 20 7946", "@cmd|'/c calc'!A1", "=B2"),)
    assert table_text(Table(cells, ())) == "'=SUM(A1:A9)\t-12.50\t+44 20 7946\t'@cmd|'/c calc'!A1\t'=B2"


MARKUP = st.lists(st.sampled_from([*"\\`*_[]()<>|~#+-=!&;:. a1", "&amp;", "<b>", "1. ", "---"]), min_size=1, max_size=9)
PRINT = MARKUP.map(lambda parts: " ".join("".join(parts).split())).filter(bool)


@given(st.lists(PRINT, min_size=7, max_size=7))
def test_markdown_shows_the_print_and_obeys_none_of_it(texts):
    cells = (("Name", "Mark"), (texts[0], ""), (texts[1], texts[2]))
    lines = [text for text in texts[4:] if not text.startswith(("- a", "* a"))] or ["a"]  # which are lists
    blocks = (Paragraph(texts[3], (), is_heading=True), Paragraph("\n".join(lines), ()), Table(cells, ()))
    markdown = as_markdown(Page("", 1, "", "ocr", 0, (), blocks=blocks))
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(markdown)
    inline = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in inline for child in children} <= {"text", "hardbreak"}
    shown = ["".join("\n" if child.type == "hardbreak" else child.content for child in each) for each in inline]
    assert shown == [texts[3], "\n".join(lines), *(cell for row in cells for cell in row)]
