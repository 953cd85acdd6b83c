"""Turning receipts into a spreadsheet, from an empty home, with the real text reader from a loopback hub."""

from datetime import datetime

import openpyxl
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QApplication

from desktop_vlm.documents.loader import open_image
from desktop_vlm.models.catalogue import READER, reader_for
from desktop_vlm.ui.accessibility import announcer
from desktop_vlm.ui.viewer.viewport import within
from desktop_vlm.worker import specialists
from tests.support import audit, pdfs
from tests.support.folder_jobs import receipt
from tests.support.folder_window import dialog_of, press_keys, save_as, set_up, stored
from tests.support.window import PATIENCE, click, is_tinted

DATE, TOTAL, CURRENCY = 1, 2, 4
# Where `receipt` prints its total, in fractions of an A4 page.
TOTAL_AT = QPointF(365 / 595, 1 - 609 / 842)


@pytest.fixture
def folder(tmp_path):
    """A scan in euros; a bill whose second page has a date with two readings and no currency; one in pounds."""
    (folder := tmp_path / "Receipts").mkdir()
    open_image(pdfs.build(receipt("25/03/2024"))).save(folder / "a.png")
    (folder / "b.pdf").write_bytes(pdfs.build(pdfs.text("Terms of delivery"), receipt("03/04/2024", "Total")))
    (folder / "c.pdf").write_bytes(pdfs.build(receipt("26/03/2024", "Total GBP")))
    return folder


@pytest.fixture
def window(reader_home, hub, open_window):
    for hub_id, part in zip(reader_for(READER).hub_ids, ("det", "rec"), strict=True):
        hub.add(hub_id, reader_home / "models" / READER / part)
    yield open_window("smolvlm-500m")
    specialists.PROCESS.close()


@pytest.fixture
def said(monkeypatch):
    monkeypatch.setattr(announcer, "listeners", [(said := []).append])
    return said


def shows(qtbot, widget, text):
    def check():
        assert text in (widget.text() if callable(widget.text) else widget.text)

    qtbot.waitUntil(check, timeout=PATIENCE)


def click_cell(qtbot, table, position, column, keys=Qt.KeyboardModifier.NoModifier):
    middle = table.visualRect(table.cell_of(position, column)).center()
    qtbot.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, keys, middle)


def exported(qtbot, window, file):
    shows(qtbot, window.banner_text, "Exported 3 rows")
    return [[cell.value for cell in row][:7] for row in openpyxl.load_workbook(file).active][1:]


def test_by_keyboard(qtbot, window, hub, folder, tmp_path, said):
    setup, review, fields = window.folders.setup, window.folders.review, window.folders.fields
    save_as(folder)
    press_keys(qtbot, window, "Ctrl+Shift+F")
    shows(qtbot, setup.folder.count, "3 pictures")
    window.activateWindow()
    qtbot.waitUntil(setup.jobs.cards["captions"].hasFocus)
    press_keys(qtbot, window, "Down Down Return")
    sheet = dialog_of(qtbot)
    assert (sheet.button.text(), list(sheet.rows), hub.requests) == ("Download 31 MB and start", [READER], [])
    press_keys(qtbot, sheet, "Return")
    shows(qtbot, review.progress, "Finished 3 pictures")
    shows(
        qtbot, fields.sums, "Total: 8.50 EUR  +  8.50 GBP  +  8.50 with no currency\nTax: None; 3 rows have no amount"
    )
    assert fields.form.remaining.text() == "1 row needs review"

    window.activateWindow()
    qtbot.waitUntil(review.table.hasFocus)
    press_keys(qtbot, window, "F4")
    assert (review.current_row.name, review.current_column) == ("b.pdf", DATE)
    shows(qtbot, fields.form.printed, "Page 2 says “03/04/2024”")
    assert "2024-03-04" in fields.form.doubt.text()
    press_keys(qtbot, window, "4 / 3 / 2 4 Return")  # no better
    shows(qtbot, fields.form.doubt, "This can mean")
    assert fields.form.doubt.text() in said
    press_keys(qtbot, window, "4 Space M a r Space 2 0 2 4 Return")
    shows(qtbot, fields.form.remaining, "Nothing needs review")
    press_keys(qtbot, window, "Right 1 2 , 5 0 Return Right Right e u r Return")
    shows(qtbot, fields.sums, "Total: 21.00 EUR  +  8.50 GBP\n")
    press_keys(qtbot, window, "Ctrl+Z Ctrl+Z")
    shows(qtbot, fields.sums, "8.50 with no currency")
    press_keys(qtbot, window, "Ctrl+Y Ctrl+Y")
    shows(qtbot, fields.sums, "21.00 EUR")
    press_keys(qtbot, window, "Ctrl+Shift+C")
    assert said[-1] == QApplication.clipboard().text() == fields.sums.text

    save_as(tmp_path / "March")
    press_keys(qtbot, window, "Ctrl+E")
    assert exported(qtbot, window, tmp_path / "March.xlsx") == [
        ["Receipts/a.png", "Corner Bakery Ltd", datetime(2024, 3, 25), 8.5, None, "EUR", None],
        ["Receipts/b.pdf", "Corner Bakery Ltd", datetime(2024, 3, 4), 12.5, None, "EUR", None],
        ["Receipts/c.pdf", "Corner Bakery Ltd", datetime(2024, 3, 26), 8.5, None, "GBP", None],
    ]
    assert not window.model_controller.is_wanted
    assert sorted(each.name for each in folder.iterdir()) == ["a.png", "b.pdf", "c.pdf"]


def test_by_mouse(qtbot, window, folder, tmp_path):
    setup, review, fields = set_up(qtbot, window, folder, "3 pictures"), window.folders.review, window.folders.fields
    form, document = fields.form, fields.document
    click(qtbot, setup.jobs.cards["receipts"])
    click(qtbot, setup.start_button)
    click(qtbot, dialog_of(qtbot).button)
    shows(qtbot, review.progress, "Finished 3 pictures")
    window.activateWindow()

    for position, printed in enumerate(["The print says “Total EUR  8.50”", "Page 2 says “Total  8.50”"]):
        click_cell(qtbot, review.table, position, TOTAL)
        shows(qtbot, form.printed, printed)
        (area,) = (each for each in document.view.areas if each.contains(TOTAL_AT))
        assert document.view.viewport.visible.contains(area)
        assert is_tinted(document.view, within(document.view.viewport.rect, area).topLeft().toPoint())
    assert document.page.text() == "Page 2 of 2"
    click(qtbot, document.back_button)
    shows(qtbot, document.page, "Page 1 of 2")
    assert not document.view.areas

    click(qtbot, form.next_button)
    qtbot.waitUntil(lambda: form.title.text() == "Date" and form.doubt.isVisible())
    assert audit.keyboard_faults(window) + audit.clashes(window) == []
    click(qtbot, form.confirm_button)
    shows(qtbot, form.remaining, "Nothing needs review")
    click(qtbot, form.value)
    press_keys(qtbot, window, "Ctrl+Z")
    shows(qtbot, form.remaining, "1 row needs review")
    qtbot.waitUntil(form.doubt.isVisible)
    press_keys(qtbot, window, "Return")
    shows(qtbot, form.remaining, "Nothing needs review")
    click_cell(qtbot, review.table, 1, CURRENCY)
    click(qtbot, form.value)
    qtbot.keyClicks(form.value, "gbp")
    click_cell(qtbot, review.table, 2, TOTAL)  # which saves it, in the cell that it was typed for
    click_cell(qtbot, review.table, 1, TOTAL, Qt.KeyboardModifier.ControlModifier)
    shows(qtbot, fields.sums, "Sum of 2 selected rows\nTotal: 17.00 GBP\n")
    assert stored()["b.pdf"][DATE:] == ("2024-04-03", "8.50", "", "GBP")

    save_as(tmp_path / "March.xlsx")
    click(qtbot, review.buttons["export"])
    assert exported(qtbot, window, tmp_path / "March.xlsx")[1][2:] == [datetime(2024, 4, 3), 8.5, None, "GBP", None]

    (folder / "c.pdf").write_bytes(pdfs.build(pdfs.text("Another bill")))
    click_cell(qtbot, review.table, 2, TOTAL)
    shows(qtbot, form.printed, "has changed since it was read")
    assert not document.view.areas
    (folder / "a.png").unlink()
    click_cell(qtbot, review.table, 0, TOTAL)
    qtbot.waitUntil(lambda: "a.png" in document.view.accessibleDescription())
    assert document.view.page is None
