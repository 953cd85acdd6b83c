"""From characters to places on the page and back, and what Find takes for the same words."""

import csv
import io
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PySide6.QtGui import QTextDocumentFragment

from desktop_vlm.page import Code, Line, Page, Paragraph, Table, TickBox, Word, corners_of
from desktop_vlm.ui.viewer.text.page_text import PageText, searchable
from desktop_vlm.ui.viewer.text.table_copy import table_data
from desktop_vlm.ui.viewer.text.text_selection import TextSelection

SIZE, CELL, PITCH = (1000, 600), 10, 30  # px: every character is a cell wide


def at(x, y, degrees=0):
    """In shares of a page whose print has been turned about its middle."""
    cos, sin, x, y = math.cos(math.radians(degrees)), math.sin(math.radians(degrees)), x - 100, y - 60
    return (500 + x * cos - y * sin) / SIZE[0], (300 + x * sin + y * cos) / SIZE[1]


def line_of(text, row=0, degrees=0):
    def corners(start, end):
        return tuple(at(*each, degrees) for each in corners_of(start * CELL, row * PITCH, end * CELL, row * PITCH + 20))

    words, start = [], 0
    for word in text.split():
        start = text.index(word, start) + len(word)
        words.append(Word(word, 1, corners=corners(start - len(word), start)))
    return Line(text, 1, tuple(words), corners=corners(0, len(text)))


def text_of(*texts, degrees=0, **more):
    lines = tuple(line_of(text, row, degrees) for row, text in enumerate(texts))
    return PageText(SIZE, Page("a", 1, "", "ocr", 0, lines, **more))


LINES = st.lists(
    st.lists(st.text("abé𐐀1.", min_size=1, max_size=5), min_size=1, max_size=3).map(" ".join), min_size=1, max_size=4
)


@settings(max_examples=40)
@given(LINES, st.integers(0, 359), st.data())
def test_a_point_gives_the_gap_beside_it_and_a_character_its_cell_at_any_angle(texts, degrees, data):
    text, row = text_of(*texts, degrees=degrees), data.draw(st.integers(0, len(texts) - 1))
    column = data.draw(st.integers(0, len(texts[row]) - 1))
    offset = sum(len(each) + 1 for each in texts[:row]) + column
    assert text.offset_at(at(column * CELL + 3, row * PITCH + 10, degrees)) == offset
    (outline,) = text.outlines((offset, offset + 1))
    cell = corners_of(column * CELL, row * PITCH, (column + 1) * CELL, row * PITCH + 20)
    assert sum(outline, ()) == pytest.approx(sum((at(*each, degrees) for each in cell), ()))
    assert len(text.outlines((0, len(text.text)))) == len(texts)


def test_a_word_of_arabic_is_selected_from_its_right():
    (outline,) = text_of("سلام").outlines((0, 1))
    assert outline[0] == pytest.approx(at(3 * CELL, 0))


@pytest.mark.parametrize(
    ("sought", "found"),
    [
        ("STRASSE", ["Straße"]),
        ("cafe", ["Café", "CAFE"]),
        ("appointment", ["appoint-\nment"]),
        ("cafe's  well-known", ["Café’s\nwell-known"]),
        ("-5", ["-5"]),
        ("a.", []),
        ("(", []),
    ],
)
def test_find_ignores_case_accents_and_line_breaks_and_takes_signs_as_they_are(sought, found):
    text = text_of("An appoint-", "ment in Straße 5, at the Café’s", "well-known CAFE, -5")
    assert [text.text[start:end] for start, end in text.matches(searchable(sought))] == found


def test_passages_keep_paragraphs_whole_go_by_rows_in_tables_and_say_ticks_and_codes():
    place = corners_of(0, 0, 0.1, 0.1)
    text = text_of(
        *("An appoint-", "ment.", "Tea", "2", "Cake", "3", "Cash"),
        blocks=(Paragraph("An appointment.", (0, 1)), Table((), (2, 3, 4, 5)), Paragraph("☑ Cash", (6,))),
        rows=((0,), (1,), (2, 3), (4, 5), (6,)),
        tick_boxes=(TickBox(True, 6, corners=place),),
        codes=(Code("a\nb", "QR Code", corners=place),),
    )
    rest = ["Tea, 2", "Cake, 3", "Ticked: Cash", "A code holds: “a b”"]
    assert [each.spoken for each in text.passages("paragraph")] == ["An appointment.", *rest]
    assert [each.spoken for each in text.passages("line")] == ["An appoint-", "ment.", *rest]
    assert text.text[slice(*text.passages("line")[3].span)] == "Cake\t3"


def test_a_selection_stays_on_its_words_while_more_lines_arrive(qtbot):
    qtbot.addWidget(selection := TextSelection(None))
    first, second = line_of("𐐀 one two", 0), line_of("𐐀 three four", 1)
    selection.show_text(PageText(SIZE, None, [second]))
    selection.select(2, 7)
    selection.show_text(PageText(SIZE, None, [first, second]))
    assert selection.textCursor().selectedText() == selection.createMimeDataFromSelection().text() == "three"


def test_a_copied_table_keeps_its_cells_and_holds_no_formula_or_markup(qapp):
    cells = (("=1+1", "", "-3.20"), ('"=A1', "<b>&", "@SUM(A1)"), ("+cmd|x", "a\tb", "-"))
    data = table_data(Table(cells, ()))
    safe = [["'=1+1", "", "-3.20"], ['"=A1', "<b>&", "'@SUM(A1)"], ["'+cmd|x", "a b", "-"]]
    assert [*csv.reader(io.StringIO(data.text()), "excel-tab")] == safe
    pasted = QTextDocumentFragment.fromHtml(data.html()).toPlainText().strip().split("\n")
    assert pasted == [cell for row in safe for cell in row]
