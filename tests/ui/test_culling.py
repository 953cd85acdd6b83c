"""Choosing among pictures on a folder's page, with no model: their size, comparing, rejecting and keeping stars."""

import shutil
import subprocess

import pytest
from PIL import Image
from PySide6.QtCore import Qt

from tests.support.folder_window import answer_dialog, choose, listed, open_folder, press_keys
from tests.support.window import click

NAMES = [f"{number:02}.jpg" for number in range(40)]


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "shoot").mkdir()
    for number, name in enumerate(NAMES):
        Image.new("RGB", (900, 600), (6 * number, 90, 160)).save(folder / name)
    return folder


def test_pictures_are_enlarged_and_compared_and_the_person_keeps_their_place(qtbot, open_window, folder):
    def current():
        return grid.visualRect(grid.currentIndex())

    def is_in_sight():
        return grid.viewport().rect().contains(current().center())

    review = open_folder(qtbot, window := open_window("smolvlm-500m"), folder)
    grid, usual = review.grid, review.grid.cells.columnCount()
    press_keys(qtbot, window, "End Left -")
    assert grid.cells.columnCount() > usual and grid.position == 38 and is_in_sight()
    press_keys(qtbot, window, "+")
    qtbot.mouseDClick(grid.viewport(), Qt.MouseButton.LeftButton, pos=current().center())
    assert current().size() == grid.viewport().size() and review.footer.zoom.value() == review.footer.zoom.maximum()
    sharp = min(900, grid.viewport().width() - 40)
    qtbot.waitUntil(lambda: (image := review.thumbnails.get(folder / "38.jpg")) is not None and image.width() >= sharp)
    press_keys(qtbot, window, "Left Esc")
    assert (grid.cells.columnCount(), grid.position) == (usual, 37) and is_in_sight()

    press_keys(qtbot, window, "Shift+Left C")
    listed(qtbot, review, ["36.jpg", "37.jpg"])
    assert (grid.cells.rowCount(), current().width()) == (1, grid.viewport().width() // 2)
    press_keys(qtbot, window, "Right Esc")
    listed(qtbot, review, NAMES)
    assert (grid.cells.columnCount(), grid.position) == (usual, 37) and is_in_sight()

    press_keys(qtbot, window, "Ctrl+F")
    qtbot.keyClicks(window.focusWidget(), "xz-c")
    assert review.filter_bar.search.text() == "xz-c" and not review.undo_stack.count()


@pytest.mark.skipif(not shutil.which("exiftool"), reason="needs exiftool")
def test_a_reject_is_only_marked_and_stars_go_inside_pictures_only_when_asked(qtbot, open_window, folder):
    def ratings(extension):
        qtbot.waitUntil(lambda: not window.folders.photos.stars.is_saving)
        command = ["exiftool", "-q", "-m", "-p", "$Rating", "-ext", extension, "-fileOrder", "FileName", folder]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()

    def pictures():
        return {path.name: path.read_bytes() for path in folder.glob("*.jpg")}

    before = pictures()
    review = open_folder(qtbot, window := open_window("smolvlm-500m"), folder)
    press_keys(qtbot, window, "4 Right X")
    assert (ratings("xmp"), pictures()) == (["4", "-1"], before)
    review.filter_bar.only.setCurrentText("Only rejected")
    listed(qtbot, review, ["01.jpg"])

    click(qtbot, review.tools.photo_button)
    answer_dialog("Write the stars")
    choose("Write my stars inside the pictures…")
    assert ratings("jpg") == ["4", "-1"]
    assert window.banner_text.text() == "2 pictures now hold your stars."
    click(qtbot, review.tools.photo_button)
    answer_dialog("Undo stars")
    choose("Undo written stars…")
    qtbot.waitUntil(lambda: pictures() == before)
    assert ratings("xmp") == ["4", "-1"]
