"""Selecting pictures, giving them stars and filtering by those, on a page for which no model is installed."""

import shutil
import subprocess

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QApplication

from desktop_vlm.history.job_results import Cell
from desktop_vlm.ui.accessibility import announcer
from tests.support import pictures
from tests.support.folder_window import choose, listed, names, open_folder, press_keys
from tests.support.window import click

HELD, BUTTON = Qt.KeyboardModifier, Qt.MouseButton
NAMES = [f"{letter}.jpg" for letter in "abcdef"]
needs_exiftool = pytest.mark.skipif(not shutil.which("exiftool"), reason="needs exiftool")


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "shoot").mkdir()
    for name in NAMES:
        pictures.saved(pictures.disc("red", (64, 64)), folder / name)
    return folder


def exiftool(*arguments):
    return subprocess.run(["exiftool", "-q", *arguments], capture_output=True, text=True, check=True).stdout


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_keys_and_clicks_select_many_and_never_what_is_hidden(qtbot, open_window, folder, monkeypatch):
    def click_card(position, held=HELD.NoModifier, button=BUTTON.LeftButton):
        place = grid.visualRect(grid.cell_of(position, 0)).topLeft() + QPoint(60, 60)
        qtbot.mouseClick(grid.viewport(), button, held, place)
        return place

    def selected():
        return "".join(name[0] for name in names(review, review.selection.pictures))

    monkeypatch.setattr(announcer, "listeners", [(said := []).append])
    review = open_folder(qtbot, window := open_window("smolvlm-500m"), folder)
    grid, results = review.grid, review.results_model.job.results
    assert (selected(), review.progress.text()) == ("a", "Not started")
    press_keys(qtbot, window, "Right Shift+Right Shift+Right Shift+Left Ctrl+Right Ctrl+Right Ctrl+Space")
    assert (selected(), said[-1]) == ("bce", "3 selected")
    press_keys(qtbot, window, "Ctrl+2")
    assert selected() == "bce"
    press_keys(qtbot, window, "Shift+Up Ctrl+1")
    assert selected() == "de"
    click_card(3)
    click_card(1, HELD.ShiftModifier)
    click_card(2, HELD.ControlModifier)
    place = click_card(1, button=BUTTON.RightButton)
    assert selected() == "bd"
    click_card(0, button=BUTTON.RightButton)
    assert selected() == "a"
    QApplication.sendEvent(grid.viewport(), QContextMenuEvent(QContextMenuEvent.Reason.Mouse, place, place))
    choose("Select all")
    assert selected() == "abcdef"

    for id, text in zip(results.ids(), ("cat, mat", "wild cat, tree", "Dog, Cat"), strict=False):
        results.record(id, 0, Cell(text))
    review.narrow_to_tag(0, "cat")
    listed(qtbot, review, ["a.jpg", "c.jpg"])
    press_keys(qtbot, window, "Ctrl+A")
    results.edit(results.ids()[0], 0, "mat")
    press_keys(qtbot, window, "F5")
    listed(qtbot, review, ["c.jpg"])
    assert selected() == "c"
    review.filter_bar.only.setCurrentText("Without a caption")
    qtbot.waitUntil(review.empty.isVisible)
    assert not selected()
    press_keys(qtbot, window, "Esc")
    listed(qtbot, review, NAMES[3:])

    review.filter_bar.search.setText("a horse")
    qtbot.waitUntil(lambda: review.empty.heading.text() == "Nothing found for “a horse”")
    assert review.empty.button.text().startswith("Get SigLIP 2") and window.offer_button.text() == "Get SigLIP 2"
    review.filter_bar.search.clear()
    review.filter_bar.only.setCurrentText("Only doubtful")
    qtbot.waitUntil(lambda: review.empty.text.text() == "Nothing is in doubt.")
    click(qtbot, review.empty.button)
    listed(qtbot, review, NAMES)


@needs_exiftool
def test_stars_reach_xmp_and_every_step_can_be_undone(qtbot, open_window, folder):
    def saved():
        qtbot.waitUntil(lambda: not stars.is_saving)
        return exiftool("-f", "-p", "$FileName $Rating", "-ext", "xmp", "-fileOrder", "FileName", folder).splitlines()

    exiftool("-overwrite_original", "-XMP:Rating=2", folder / "b.jpg")
    (folder / "f.xmp").write_text("Not XMP")
    before = files(folder)
    review = open_folder(qtbot, window := open_window("smolvlm-500m"), folder)
    stars, grid = window.folders.photos.stars, review.grid
    assert grid.cells.index(0, 1).data(Qt.ItemDataRole.AccessibleTextRole).startswith("b.jpg. 2 stars")
    press_keys(qtbot, window, "End 5")
    qtbot.waitUntil(lambda: "did not get its stars" in window.banner_text.text())
    assert not grid.marks(review.current_row.id).stars and files(folder) == before
    (folder / "f.xmp").unlink()
    del before["f.xmp"]

    press_keys(qtbot, window, "Ctrl+Z Home Shift+Right 4 Right Shift+F10")
    choose("Stars", "5 stars")
    press_keys(qtbot, window, "Left 0")
    assert saved() == ["a.xmp 4", "b.xmp 0", "c.xmp 5"]
    review.filter_bar.only.setCurrentText("4 stars or more")
    review.filter_bar.order.setCurrentText("Your stars first")
    listed(qtbot, review, ["c.jpg", "a.jpg"])
    press_keys(qtbot, window, "Ctrl+Z")
    assert saved() == ["a.xmp 4", "b.xmp 4", "c.xmp 5"]
    press_keys(qtbot, window, "Ctrl+Z Ctrl+Z")
    qtbot.waitUntil(lambda: not stars.is_saving)
    assert files(folder) == before

    press_keys(qtbot, window, "Ctrl+Y Ctrl+Shift+Z Ctrl+Z")
    assert saved() == ["a.xmp 4", "b.xmp 4"]
    exiftool("-overwrite_original", "-XMP:Rating=1", folder / "a.xmp")
    press_keys(qtbot, window, "Ctrl+Z")
    assert saved() == ["a.xmp 1"]  # another program's later rating stays
    press_keys(qtbot, window, "3")
    assert window.close()
    assert exiftool("-s3", "-Rating", folder / "c.xmp").strip() == "3"
