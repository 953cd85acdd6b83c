import random
import subprocess
import sys

import numpy as np
import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QLineEdit

from desktop_vlm import frozen
from desktop_vlm.ui.viewer import pdf, region_selection
from desktop_vlm.ui.viewer.mime_data import Unsaved
from tests.support import pdfs, pictures
from tests.support.processes import COMMAND

SLIP = (600, 100)  # points: a page that is quick to draw


def is_page(picture, number):
    return picture.image.getpixel((5, 5)) == pytest.approx(pdfs.colour_of(number), abs=1)


def test_pages_of_a_long_file_are_turned_and_only_the_one_that_stays_is_given_to_the_model(
    harness, tmp_path, monkeypatch
):
    (first,) = harness.open(pdfs.write(tmp_path / "bók.pdf", 1500, SLIP))
    assert first.name == "bók.pdf, page 1"
    assert is_page(first, 1)
    drawn, real = [], region_selection.load_page
    monkeypatch.setattr(region_selection, "load_page", lambda *which: drawn.append(which[1]) or real(*which))
    for _ in range(40):
        harness.image_panel.pane.forward.click()
    assert is_page(harness.wait_for_pictures()[0], 41)
    assert (drawn, len(harness.given)) == ([2, 41], 2)

    flicking = harness.opener._region_selection._debounce
    flicking.setInterval(600_000)
    for number in (42, 43):
        harness.keys("Ctrl+PgDown")
        harness.until(lambda number=number: is_page(harness.image_panel.states[0].whole.picture, number))
    assert (harness.pending, len(harness.given)) == (1, 2)  # they are on show, and a question would wait
    flicking.setInterval(0)

    harness.keys("Ctrl+T", "1", "5", "0", "0", "Return", "Ctrl+PgDown")
    assert harness.wait_for_pictures()[0].name == "bók.pdf, page 1500"
    assert is_page(harness.wait_for_pictures()[0], 1500)
    harness.keys("Ctrl+I", "PgUp")
    assert is_page(harness.wait_for_pictures()[0], 1499)


def test_turning_a_page_keeps_the_other_picture_and_a_file_that_has_gone_is_explained(harness, tmp_path):
    harness.open(pdfs.write(tmp_path / "a.pdf", 3, SLIP))
    harness.open(Unsaved("photo", pictures.noise()), add=True)
    harness.keys("Ctrl+PgDown")
    assert [picture.name for picture in harness.wait_for_pictures()] == ["a.pdf, page 2", "photo"]
    (tmp_path / "a.pdf").unlink()
    harness.keys("Ctrl+PgDown")
    assert is_page(harness.wait_for_pictures()[0], 2)
    assert harness.faults == ["a.pdf has been moved or can no longer be read. Open it again."]
    assert harness.image_panel.panes[0].number.value() == 2


def test_a_page_has_200_dots_an_inch_on_white_paper(qapp, tmp_path):
    picture, page = pdf.read_page(pdf.Document("a.pdf", pdfs.write(tmp_path / "a.pdf", 1)))
    assert (picture.name, picture.image.size, page.size) == ("a.pdf", (1653, 2339), (4958, 7017))
    assert picture.image.getpixel((1000, 2000)) == (255, 255, 255)


@pytest.mark.parametrize("rotate, left", [(0, 0), (90, 742)])
@pytest.mark.parametrize("scale", [1, 0.3])
def test_a_part_is_drawn_anew_in_its_exact_place(qapp, tmp_path, rotate, left, scale):
    """The square of 100 points is at the top left, and at the top right of a page turned clockwise."""
    size = (7017, 4958) if rotate else (4958, 7017)
    page = pdf.Page(pdf.Document("a", pdfs.write(tmp_path / "a.pdf", 1, rotate=rotate)), 1, 1, size)
    x, y = round((left or 100) * 600 / 72), round(100 * 600 / 72)
    side = round(200 * scale)
    inked = np.asarray(page.cut((x - 100, y - 100, x + 100, y + 100), (side, side)))[..., 1] < 128
    assert (inked[0].sum(), inked[:, -1 if rotate else 0].sum()) == pytest.approx((side / 2, side / 2), abs=1.5)


def test_a_page_of_200_inches_is_drawn_within_bounds(qapp, tmp_path):
    picture, _ = pdf.read_page(pdf.Document("a", pdfs.write(tmp_path / "a.pdf", 1, (14_400, 360))))
    assert picture.image.size == (8000, 200)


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
        assert is_page(harness.wait_for_pictures()[0], 2)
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


@pytest.mark.parametrize("seed", range(12))
def test_any_damage_gives_a_page_or_a_message(qapp, tmp_path, seed):
    chance = random.Random(seed)
    pdfs.write(file := tmp_path / "a.pdf", 2, (600, 10))
    content = bytearray(file.read_bytes())
    for _ in range(3 * seed):
        content[chance.randrange(len(content))] = chance.randrange(256)
    try:
        assert pdf.read_page(pdf.Document("a.pdf", bytes(content)), 2)[0].name == "a.pdf, page 2"
    except pdf.PictureError as error:
        assert "damaged" in str(error)


UNDER_A_LIMIT = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (8 * 10**9, 8 * 10**9))
from PySide6.QtWidgets import QApplication
from desktop_vlm.ui.viewer import image_loading
app = QApplication(["test", "-platform", "offscreen"])
shown, faults = image_loading.read_all(sys.argv[1:])
print(*(each.picture.name for each in shown), *faults, sep="\\n")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce this limit")
def test_under_a_limit_on_address_space_a_pdf_is_refused_and_a_picture_still_opens(tmp_path):
    files = pdfs.write(tmp_path / "a.pdf", 1, SLIP), pictures.saved(pictures.noise(), tmp_path / "b.png")
    result = subprocess.run([sys.executable, "-c", UNDER_A_LIMIT, *files], capture_output=True, text=True, check=True)
    opened, fault = result.stdout.splitlines()
    assert opened == "b.png"
    assert fault.startswith("a.pdf cannot be drawn") and "(ulimit -v) is 8.00 GB" in fault


def test_a_page_that_takes_too_long_is_given_up_and_the_window_goes_on(harness, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(pdf, "_TIMEOUT_S", 0.001)
        assert not harness.open(pdfs.write(tmp_path / "slow.pdf", 1, drawing="0 0 595 842 re f " * 5000))
    (fault,) = harness.faults
    assert fault.startswith("Page 1 of slow.pdf cannot be drawn")
    assert is_page(harness.open(pdfs.write(tmp_path / "a.pdf", 1, SLIP))[0], 1)


def test_the_frozen_program_draws_by_running_itself(tmp_path, monkeypatch):
    monkeypatch.setattr(frozen, "program_folder", lambda: tmp_path)
    monkeypatch.setattr(frozen, "command", lambda flag: [*COMMAND, flag])
    assert is_page(pdf.read_page(pdf.Document("a.pdf", pdfs.write(tmp_path / "a.pdf", 2, SLIP)), 2)[0], 2)
