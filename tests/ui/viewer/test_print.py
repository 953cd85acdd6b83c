"""The print over the picture: selected, found, copied as a table, and read aloud."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication

from desktop_vlm import paths
from desktop_vlm.ui.viewer.mime_data import Unsaved
from tests.support import desktop, letters, pictures
from tests.support.processes import engines
from tests.support.window import is_tinted


@pytest.fixture
def letter(harness, tmp_path):
    harness.open(letters.pdf(tmp_path / "letter.pdf"))
    return harness.read()


def point(harness, x, y):
    """Where a place on the upright letter, in points, is in the viewer."""
    return letters.point(harness.image_panel.viewer, x, y)


def copied(harness):
    QGuiApplication.clipboard().clear()
    harness.keys("Ctrl+C")
    return QGuiApplication.clipboard().text()


def test_a_drag_on_print_selects_it_and_one_beside_it_or_with_shift_makes_a_box(qtbot, harness, letter):
    viewer = harness.image_panel.viewer
    viewer.setFocus()
    harness.drag(point(harness, 32, 96), point(harness, 400, 114))
    assert copied(harness) == "\n".join(text for _, _, text in letters.PAGES[0][1:3])
    assert [is_tinted(viewer, point(harness, 100, y)) for y in (46, 96, 114, 196)] == [False, True, True, False]
    qtbot.mouseDClick(viewer, Qt.LeftButton, pos=point(harness, 40, 196))
    assert copied(harness) == "Order"
    harness.keys("Ctrl+A")
    assert copied(harness).split() == " ".join(text for _, _, text in letters.PAGES[0]).split()
    assert len(harness.given) == 1
    for start, keys in (((10, 150), Qt.NoModifier), ((40, 46), Qt.ShiftModifier)):
        harness.drag(point(harness, *start), point(harness, 300, 220), keys=keys)
        assert harness.wait_for_pictures()[0].name == "Region of letter.pdf, page 1"
    assert len(harness.given) == 3


def test_the_keyboard_moves_through_the_print_and_on_to_other_pages(harness, letter):
    harness.keys("Ctrl+Shift+I", "Down", "Home", "Ctrl+Right", "Ctrl+Shift+Right")
    assert copied(harness).strip() == "order"
    harness.keys("PgDown", "PgDown")
    harness.read()
    harness.keys("Shift+End")
    assert copied(harness) == "The ferry is free on Sundays."
    harness.keys("Esc")
    assert harness.focusWidget() is harness.image_panel.viewer
    assert (copied(harness), harness.said[-1]) == ("", "No text is selected.")


def test_find_counts_over_all_pages_and_goes_round_them(qtbot, harness, letter):
    def go(*keys):
        harness.said.clear()
        harness.keys(*keys)
        harness.until(lambda: harness.said)
        return harness.said[-1]

    bar = harness.tools.find_bar
    harness.tools.find_text()
    harness.until(lambda: len(letter.searchable) == 3)
    qtbot.keyClicks(bar.field, "FERRY")
    assert go("Return") == "Match 1 of 2. Page 1: ferry, and it should reach you on Monday."
    assert go("Return") == "Match 2 of 2. Page 3: The ferry is free on Sundays."
    assert [is_tinted(harness.image_panel.viewer, point(harness, x, 56)) for x in (35, 72)] == [False, True]
    assert go("F3").startswith("Match 1 of 2. Page 1")
    assert go("Shift+Return").startswith("Match 2 of 2. Page 3")
    bar.field.setText("<b>zebra")
    assert go("Return") == bar.count.text() == "Not found."
    bar.field.setText("cafe")
    assert go("Return").startswith("Match 1 of 1. Page 2: Café filter")
    harness.keys("Esc")
    assert (bar.isHidden(), copied(harness), len(harness.given)) == (True, "Café", 1)


def test_a_table_is_copied_with_its_empty_cell(harness, letter):
    harness.keys("Ctrl+Shift+T", "Ctrl+PgDown", "Ctrl+Shift+T")
    harness.read()
    assert harness.messages == ["No table was found on this page.", "Copied a table of 4 rows and 3 columns."]
    rows = ["Item\tCount\tPrice", "Café filter\t2\t18.40", "'=SUM(A1)\t\t-3.20", "Kettle\t1\t26.00"]
    assert QGuiApplication.clipboard().text().splitlines() == rows
    assert harness.tools.table_button.isVisible()


def test_without_the_reader_a_scan_says_so_and_find_counts_what_it_could_not_read(qtbot, harness, letter):
    harness.open(Unsaved("scan", letters.scan()), add=True)
    harness.read()
    assert harness.tools.reader_button.isVisible()
    with qtbot.waitSignal(harness.tools.reader_missed):
        harness.keys("F5")
    assert harness.tools.aloud_button.text() == "Read aloud"
    harness.tools.find_text()
    harness.tools.find_bar.field.setText("Okafor")
    harness.until(lambda: harness.tools.find_bar.count.text() == "Match 1 of 1. 1 page could not be read.")


def test_a_scan_on_its_side_is_shown_upright_read_line_by_line_and_kept_off_the_disk_in_private(reader, harness):
    def stored():
        return {*paths.features().glob("*")}

    before, texts, harness.is_private = stored(), [], True
    harness.open(Unsaved("scan", letters.scan().rotate(90, expand=True)))
    assert harness.read().rotation == 90
    harness.image_panel.viewer.setFocus()
    harness.drag(point(harness, 31, 196), point(harness, 300, 196))
    assert copied(harness) == "Order number: 59280"
    assert (stored(), len(harness.given)) == (before, 1)
    harness.drag(point(harness, 10, 170), point(harness, 210, 220))
    assert harness.wait_for_pictures()[0].image.size == pytest.approx((400, 100), abs=3)

    harness.is_private = False
    harness.open(Unsaved("scan", pictures.page((400, 700), lines=30)))
    harness.page_reader.changed.connect(lambda: texts.append(harness.image_panel.viewer.state.text))
    assert len(harness.read().text.lines) == 30
    assert any(text and 0 < len(text.lines) < 30 for text in texts)
    assert stored() - before
    children = engines()
    harness.close()
    harness.until(lambda: len(engines()) < len(children))


@pytest.fixture
def speech(monkeypatch, apart_from_the_desktop):
    desktop.need("speech-dispatcher")
    with desktop.speech() as speech:
        monkeypatch.setenv("SPEECHD_ADDRESS", speech.address)
        yield speech


def test_the_voice_goes_by_line_paragraph_and_page_forwards_and_back(speech, harness, letter):
    def hear(keys):
        count = len(speech.said())
        harness.keys(keys)
        harness.until(lambda: len(speech.said()) > count and harness.tools.aloud_button.text() == "Read aloud")
        return speech.said()[count:]

    dear, order, ferry, number = (text for _, _, text in letters.PAGES[0])
    assert [hear("Alt+Down"), hear("Alt+Down")] == [[dear], [order]]
    assert [is_tinted(harness.image_panel.viewer, point(harness, 100, y)) for y in (46, 96)] == [False, True]
    assert [hear("Alt+Shift+Down"), hear("Alt+Shift+Down")] == [[f"{order} {ferry}"], [number]]
    assert hear("Alt+Down") == ["Page 2. Item, Count, Price"]
    assert hear("Alt+Up") == [f"Page 1. {number}"]
    harness.keys("Ctrl+PgDown")
    assert hear("Alt+Shift+PgDown") == ["Page 3. The ferry is free on Sundays.", "Amount due: 41.20"]
    assert hear("Alt+Up") + hear("Alt+Up") == ["The ferry is free on Sundays.", "Page 2. Kettle, 1, 26.00"]
    assert " ".join(hear("F5")).startswith("Kettle, 1, 26.00 Page 3. The ferry is free on Sundays. Amount due: 41.20")
