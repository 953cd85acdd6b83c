import pytest
from PIL import Image
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication, QLineEdit

from desktop_vlm.ui.viewer import page_list, region_selection
from desktop_vlm.ui.viewer.mime_data import Unsaved
from tests.support import pdfs, pictures

SLIP = (600, 100)  # points: a page that is quick to draw


def is_page(picture, number):
    return picture.image.getpixel((5, 5)) == pytest.approx(pdfs.colour_of(number), abs=1)


def in_view(harness):
    harness.wait_for_pictures()
    return harness.image_panel.in_view()[0].picture


def test_pages_are_turned_while_questions_stay_about_the_whole_file(harness, tmp_path, monkeypatch):
    (whole,) = harness.open(pdfs.write(tmp_path / "bók.pdf", 1500, SLIP))
    assert (whole.name, len(whole.document.chosen)) == ("bók.pdf", 1500)
    assert (in_view(harness).name, in_view(harness).document) == ("bók.pdf, page 1", None)
    drawn, real = [], region_selection.load_page
    monkeypatch.setattr(region_selection, "load_page", lambda *which: drawn.append(which[1]) or real(*which))
    for _ in range(40):
        harness.image_panel.pane.forward.click()
    assert is_page(in_view(harness), 41)
    assert (drawn, harness.said[-1]) == ([2, 41], "Page 41 of 1,500")

    harness.keys("Ctrl+T", "1", "5", "0", "0", "Return", "Ctrl+PgDown")
    assert in_view(harness).name == "bók.pdf, page 1500"
    assert is_page(in_view(harness), 1500)
    harness.keys("Ctrl+I", "PgUp")
    assert is_page(in_view(harness), 1499)
    assert len(harness.given) == 1

    harness.keys("Ctrl+B", "Return")
    assert [(each.name, each.document) for each in harness.wait_for_pictures()] == [
        ("Region of bók.pdf, page 1499", None)
    ]
    harness.keys("Ctrl+PgUp")
    assert harness.wait_for_pictures() == [whole]


def test_only_the_thumbnails_on_show_are_drawn_and_one_turns_to_its_page(qtbot, harness, tmp_path, monkeypatch):
    drawn, real = [], page_list.thumbnail_of
    monkeypatch.setattr(page_list, "thumbnail_of", lambda *which: drawn.append(which[1]) or real(*which))
    harness.open(pdfs.write(tmp_path / "a.pdf", 500, (100, 100)))
    pages = harness.image_panel.pane.page_list
    harness.until(lambda: 3 in pages.pages.icons)
    pages.setFocus()
    harness.keys("End")
    harness.until(lambda: {498, 499} <= {*pages.pages.icons})
    assert is_page(in_view(harness), 500)
    assert len(drawn) < 20
    icon = pages.visualRect(pages.model().index(498))
    shown = pages.viewport().grab().toImage().pixelColor(icon.center())
    assert shown.getRgb()[:3] == pytest.approx(pdfs.colour_of(499), abs=2)
    qtbot.mouseClick(pages.viewport(), Qt.LeftButton, pos=icon.center())
    assert is_page(in_view(harness), 499)


def test_a_tiff_has_pages_too(harness, tmp_path):
    first, *others = (Image.new("RGB", (90, 60), pdfs.colour_of(number)) for number in (1, 2, 3))
    first.save(tmp_path / "fax.tif", save_all=True, append_images=others)
    (whole,) = harness.open(str(tmp_path / "fax.tif"))
    harness.keys("Ctrl+PgDown", "Ctrl+PgDown")
    assert whole.document.chosen == (1, 2, 3)
    assert is_page(in_view(harness), 3)


def test_turning_a_page_keeps_the_other_picture_and_a_file_that_has_gone_is_explained(harness, tmp_path):
    harness.open(pdfs.write(tmp_path / "a.pdf", 3, SLIP))
    harness.open(Unsaved("photo", pictures.noise()), add=True)
    harness.keys("Ctrl+PgDown")
    assert [picture.name for picture in harness.wait_for_pictures()] == ["a.pdf", "photo"]
    assert [shown.picture.name for shown in harness.image_panel.in_view()] == ["a.pdf, page 2", "photo"]
    (tmp_path / "a.pdf").unlink()
    harness.keys("Ctrl+PgDown")
    assert is_page(in_view(harness), 2)
    (fault,) = harness.faults
    assert fault.startswith("a.pdf") and "Open it again" in fault
    assert harness.image_panel.panes[0].number.value() == 2


@pytest.mark.parametrize("typed, is_opened", [(["wrong", "sésame"], True), (["wrong", None], False)])
def test_a_locked_file_asks_for_its_password(harness, tmp_path, typed, is_opened):
    said, typed = [], [*typed]

    def answer():
        if typed and (dialog := QApplication.activeModalWidget()):
            said.append(dialog.accessibleDescription())
            dialog.findChild(QLineEdit).setText((password := typed.pop(0)) or "")
            dialog.done(bool(password))

    timer = QTimer(interval=5, timeout=answer)
    timer.start()
    harness.opener.open([pdfs.write(tmp_path / "pay.pdf", 2, SLIP, password="sésame")])
    harness.until(lambda: harness.given or harness.faults)
    timer.stop()
    assert said == ["Type the password of pay.pdf. It is not saved.", "That password does not open pay.pdf. Try again."]
    if is_opened:
        harness.image_panel.pane.forward.click()
        assert is_page(in_view(harness), 2)
    else:
        assert harness.faults == ["pay.pdf is locked. Open it again, and give its password."]


def test_damaged_files_are_explained_and_a_pdf_is_known_without_its_suffix(harness, tmp_path):
    pdfs.write(good := tmp_path / "download", 2, SLIP)
    for name, content in {"cut.pdf": good.read_bytes()[:90], "page.pdf": b"<html>", "empty.pdf": b""}.items():
        (tmp_path / name).write_bytes(content)
        assert not harness.open(str(tmp_path / name))
    assert [fault.partition(".pdf ")[2].partition(".")[0] for fault in harness.faults] == [
        *["is cut off, damaged or not a PDF"] * 2,
        "is empty (0 bytes)",
    ]
    assert is_page(harness.open(str(good))[0], 1)
    assert is_page(harness.open(Unsaved("attachment", good.read_bytes()))[0], 1)
