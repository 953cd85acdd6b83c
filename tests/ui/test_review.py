"""Reviewing, writing and undoing a job. Its answers are stored beforehand, so that no model is needed."""

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QApplication

from desktop_vlm.cancel import Cancel
from desktop_vlm.folders import jobs
from desktop_vlm.folders.request import YES_NO, JobRequest, Question
from desktop_vlm.history.database import Database
from desktop_vlm.history.job_results import Cell
from desktop_vlm.ui.folders import results_model, thumbnails
from tests.support import pictures
from tests.support.folder_window import answer_dialog, dialog_of, listed, stored, when_asked
from tests.support.window import click

KEY, CONTROL = Qt.Key, Qt.KeyboardModifier.ControlModifier
ANSWERS = {
    "a.png": ("A cat on a mat.", 0.9, "yes"),
    "b.png": ("A <b>dog</b> and a Cat.", 0.2, "no"),
    "c.jpg": ("A catalogue.", 0.6, "no"),
    "c.png": ("A bird.", 0.7, "yes"),
}
NAMES = [*ANSWERS, "d.png"]  # the last is still waiting


@pytest.fixture
def job(tmp_path):
    (folder := tmp_path / "pets").mkdir()
    for name in NAMES:
        pictures.saved(pictures.disc("red", (64, 64)), folder / name)
    request = JobRequest((folder,), (Question.of_style("short"), Question.asked("Is it small?", YES_NO)))
    with Database() as database:
        job = jobs.create(database, request, Cancel())
        for id, (text, confidence, answer) in zip(job.results.ids(), ANSWERS.values(), strict=False):
            job.results.record(id, 0, Cell(text, confidence, is_doubtful=confidence < 0.5))
            job.results.record(id, 1, Cell(answer))
        yield job


def open_review(qtbot, open_window):
    window = open_window("smolvlm-500m")
    qtbot.keyClick(window, KEY.Key_J, CONTROL)
    recent = window.folders.setup.recent
    qtbot.waitUntil(lambda: bool(recent.cards) and recent.cards[0].isVisible())
    click(qtbot, recent.cards[0].buttons["Review"])
    qtbot.waitUntil(lambda: window.folders.review.results_model.row(0) is not None)
    return window


@pytest.fixture
def window(qtbot, open_window, job):
    return open_review(qtbot, open_window)


@pytest.fixture
def review(window):
    return window.folders.review


@pytest.fixture
def press(qtbot, window):
    """Keys go to whatever has the focus."""

    def pressing(*keys, holding=Qt.KeyboardModifier.NoModifier):
        for key in keys:
            (qtbot.keyClicks if isinstance(key, str) else qtbot.keyClick)(window.focusWidget(), key, holding)

    return pressing


def captions():
    return [cells[0] for cells in stored().values()]


def test_captions_are_edited_by_keyboard(qtbot, window, review, press):
    press(KEY.Key_Return, " One", KEY.Key_Tab, " Two", KEY.Key_Return)
    press(KEY.Key_Right, KEY.Key_F2, " Never", KEY.Key_Escape)
    assert review.isVisible()
    assert window.status.job_button.text() == "pets"  # the way back from a conversation
    press(KEY.Key_2, holding=CONTROL)
    press(KEY.Key_Right, KEY.Key_Return, "pe", KEY.Key_Return)
    qtbot.waitUntil(lambda: stored()["c.jpg"] == ("A catalogue.", "nope"))
    assert captions()[:2] == ["A cat on a mat. One", "A <b>dog</b> and a Cat. Two"]
    assert review.grid.cells.index(0, 0).data(Qt.ItemDataRole.AccessibleTextRole) == "a.png. Edited. " + captions()[0]


def test_pictures_are_sorted_filtered_and_searched(qtbot, review, press):
    review.filter_bar.order.setCurrentText("Most doubtful first")
    listed(qtbot, review, ["b.png", "c.jpg", "c.png", "a.png", "d.png"])
    assert review.grid.currentIndex().data(Qt.ItemDataRole.AccessibleTextRole).startswith("b.png. Doubtful. A <b>")
    press(KEY.Key_F, holding=CONTROL)
    press("cat")
    listed(qtbot, review, ["b.png", "c.jpg", "a.png"])
    assert review.shown.text() == "3 of 5 pictures"
    review.filter_bar.only.setCurrentText("no  ·  Is it small?")
    listed(qtbot, review, ["b.png", "c.jpg"])
    review.filter_bar.only.setCurrentText("All pictures")
    press(KEY.Key_Escape)
    click(qtbot, review.table_button)
    header = review.table.horizontalHeader()
    for order in (["b.png", "c.jpg", "a.png", "c.png", "d.png"], ["a.png", "c.png", "b.png", "c.jpg", "d.png"]):
        place = QPoint(header.sectionViewportPosition(2) + 30, 8)
        qtbot.mouseClick(header.viewport(), Qt.MouseButton.LeftButton, pos=place)
        listed(qtbot, review, order)


def test_find_and_replace_counts_first_and_can_be_taken_back(qtbot, review, press):
    before, replace_bar = captions(), review.replace_bar
    press(KEY.Key_H, holding=CONTROL)
    press("cat", KEY.Key_Tab, r"fox\1")
    qtbot.waitUntil(lambda: replace_bar.outcome.text().startswith("2 captions would change"))
    assert captions() == before
    press(KEY.Key_Return)
    qtbot.waitUntil(lambda: review.results_model.row(0).cells[0].text == r"A fox\1 on a mat.")
    assert captions()[1:3] == [r"A <b>dog</b> and a fox\1.", "A catalogue."]
    click(qtbot, replace_bar.undo_button)
    qtbot.waitUntil(lambda: captions() == before)
    qtbot.waitUntil(lambda: review.results_model.row(0).cells[0].text == before[0])
    assert "edited" not in [review.results_model.row(position).cells[0].state for position in (0, 1)]


def test_an_edit_outlasts_an_answer_a_refresh_a_resize_and_closing(qtbot, window, review, job, press):
    review.filter_bar.order.setCurrentText("Most doubtful first")
    listed(qtbot, review, ["b.png", "c.jpg", "c.png", "a.png", "d.png"])
    press(KEY.Key_End, KEY.Key_Return, "My own")
    job.results.record(last := job.results.ids()[-1], 0, Cell("The model's.", 0.01, is_doubtful=True))
    review.results_model.touch(last)
    press(KEY.Key_F5)
    qtbot.waitUntil(lambda: review.results_model.row(4).cells[0].text == "The model's.")
    across = review.grid.cells.columnCount()
    window.resize(1380, 700)
    qtbot.waitUntil(lambda: review.grid.cells.columnCount() != across)
    assert review.grid.visualRect(review.grid.cell_of(4, 0)).contains(review.grid.editor.geometry())
    press(" words")
    assert window.close()
    assert captions() == [*(text for text, _, _ in ANSWERS.values()), "My own words"]


def test_an_edit_that_cannot_be_saved_is_kept_and_the_window_stays(qtbot, window, review, press):
    def allow_writes(is_allowed):
        with window.folders.database.reading() as sql:
            sql.execute(f"PRAGMA query_only = {not is_allowed}")

    allow_writes(False)
    press(KEY.Key_Return, " Mine", KEY.Key_Return)
    qtbot.waitUntil(lambda: "not saved yet" in window.banner_text.text())
    assert review.results_model.row(0).cells[0].text == "A cat on a mat. Mine"
    allow_writes(False)
    shown = []
    when_asked(lambda dialog: (shown.append(dialog.lines.toPlainText()), dialog.close_button.click()))
    assert not window.close()
    assert shown == ["A cat on a mat. Mine"]
    allow_writes(True)
    assert window.close()
    assert captions()[0] == "A cat on a mat. Mine"


def test_files_are_shown_before_they_are_written_and_undo_names_what_it_left(qtbot, window, review, job, press):
    def files():
        return {path.name: path.read_bytes() for path in folder.iterdir() if path.name not in NAMES}

    def lines():
        return [(line.outcome, line.file) for line in dialog.changes.lines]

    (folder,) = job.request.paths
    (folder / "a.txt").write_bytes(b"\xef\xbb\xbfOld.")
    before = files()
    press(KEY.Key_Right, KEY.Key_Return, " Mine.")
    press(KEY.Key_S, holding=CONTROL)  # in the middle of the edit
    dialog = dialog_of(qtbot)
    qtbot.waitUntil(dialog.write_button.isEnabled)
    assert lines() == [("failed", "c.jpg"), ("failed", "c.png"), ("kept", "a.txt"), ("new", "b.txt")]
    assert all(name in dialog.detail.toPlainText() for name in ("c.jpg", "c.png"))
    assert dialog.changes.model().index(3, 0).data() == "New (your edit)"
    dialog.existing.setCurrentText("Append to it")
    click(qtbot, dialog.formats["xmp"])
    click(qtbot, dialog.formats["jsonl"])
    qtbot.waitUntil(dialog.write_button.isEnabled)
    dialog.changes.selectRow(lines().index(("changed", "a.txt")))
    assert dialog.detail.toPlainText() == "Before: Old.\nAfter: Old. A cat on a mat."
    promised = {file for outcome, file in lines() if outcome in ("new", "changed")}
    assert files() == before

    click(qtbot, dialog.write_button)
    qtbot.waitUntil(lambda: dialog.heading.text() == "What was written")
    assert set(files()) == promised == {"a.txt", "b.txt", "a.xmp", "b.xmp", "c.jpg.xmp", "c.png.xmp", "metadata.jsonl"}
    assert (files()["a.txt"], files()["b.txt"]) == (b"Old. A cat on a mat.", b"A <b>dog</b> and a Cat. Mine.")
    click(qtbot, dialog.close_button)

    (folder / "b.txt").write_bytes(b"Later.")
    qtbot.waitUntil(review.buttons["undo"].isEnabled)
    answer_dialog("Undo writes")
    click(qtbot, review.buttons["undo"])
    assert dialog_of(qtbot).lines.toPlainText().startswith("b.txt has been edited since")
    assert files() == before | {"b.txt": b"Later."}
    QApplication.activeModalWidget().close()


def test_what_was_cut_off_or_left_out_is_shown_and_words_can_go_into_pictures(qtbot, open_window, job):
    (folder,) = job.request.paths
    (folder / "vet.ps").write_bytes(b"%!PS")
    job.rescan(Cancel())
    job.results.record(job.results.ids()[-1], 0, Cell("A horse and a", stop="length"))
    window = open_review(qtbot, open_window)
    review = window.folders.review
    review.filter_bar.only.choose(("doubtful", ()))
    listed(qtbot, review, ["b.png", "d.png"])
    assert review.results_model.row(1).cells[0].badge == "Text cut off"

    qtbot.waitUntil(lambda: review.left_out_button.text() == "1 left out")
    click(qtbot, review.left_out_button)
    report = dialog_of(qtbot)
    assert report.lines.toPlainText().endswith("(export it as JPEG or PNG): vet.ps")
    report.close()

    click(qtbot, review.buttons["write"])
    dialog = dialog_of(qtbot)
    assert not dialog.formats["embedded"].isChecked()
    click(qtbot, dialog.formats["txt"])
    click(qtbot, dialog.formats["embedded"])
    qtbot.waitUntil(dialog.write_button.isEnabled)
    assert dialog.changes.model().index(4, 0).data() == "New (cut off)"
    click(qtbot, dialog.write_button)
    qtbot.waitUntil(lambda: dialog.heading.text() == "What was written")
    assert b"A catalogue." in (folder / "c.jpg").read_bytes()
    click(qtbot, dialog.close_button)

    window.show_folders([folder])
    qtbot.waitUntil(lambda: window.folders.setup.folder.left_out.isVisibleTo(window.folders.setup))
    assert window.folders.setup.folder.left_out.text().startswith("Left out 1 PostScript file")


def test_a_large_job_reads_only_what_is_on_screen_and_keeps_little(qtbot, open_window, job, monkeypatch):
    def is_painted():
        place = grid.visualRect(grid.currentIndex())
        return grid.viewport().grab().toImage().pixelColor(place.center().x(), place.top() + 90) == QColor("red")

    (folder,) = job.request.paths
    job.results.add((folder / f"{number:05}.png", "") for number in range(20_000))
    pictures.saved(pictures.disc("red", (300, 300)), folder / "19999.png")
    read, real = [], thumbnails.thumbnail
    monkeypatch.setattr(thumbnails, "thumbnail", lambda path, side: (read.append(path), real(path, side))[1])
    monkeypatch.setattr(thumbnails, "MOST_BYTES", 1 << 20)
    monkeypatch.setattr(results_model, "MOST_ROWS", 200)
    review = open_review(qtbot, open_window).folders.review
    grid = review.grid
    for position in range(0, 20_000, 2000):
        grid.go_to(position)
        qtbot.waitUntil(lambda: (row := review.results_model.row(grid.position)) is not None and row.path in read)
    qtbot.keyClick(grid, KEY.Key_End)
    qtbot.waitUntil(is_painted)
    assert len(read) < 250
    assert len(review.results_model.rows) <= 200
    assert review.thumbnails.bytes <= 1 << 20


def test_tab_goes_round_the_page_in_reading_order(window, review, press):
    review.buttons["jobs"].setFocus()
    reached = []
    while window.focusWidget() is not review.grid:
        press(KEY.Key_Tab)
        reached.append(window.focusWidget().mapTo(window, window.focusWidget().rect().center()))
    places = [(round((place.y() - reached[0].y()) / 40), place.x()) for place in reached]
    assert places == sorted(places)
    assert len(places) >= 10
