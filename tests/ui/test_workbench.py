"""Editing a training set's captions and tags in the window."""

import re
import shutil

import pytest
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QApplication, QLineEdit

from desktop_vlm.folders import jobs
from desktop_vlm.ui.accessibility import announcer
from tests.support import audit, pictures
from tests.support.folder_jobs import snapshot
from tests.support.folder_window import (
    answer_dialog,
    choose,
    dialog_of,
    listed,
    open_folder,
    press_keys,
    save_as,
    set_up,
    stored,
    when_asked,
)
from tests.support.processes import engines
from tests.support.window import PATIENCE, click

LEFT, HELD = Qt.MouseButton.LeftButton, Qt.KeyboardModifier
TEXTS = {"a": "cat, red hat, sky", "b": "Cat, <b>dog</b>", "c": "sky, cat food", "d": None}


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "set").mkdir()
    for name, text in TEXTS.items():
        pictures.saved(pictures.disc("red", (900, 600)), folder / f"{name}.jpg")
        if text:
            (folder / f"{name}.txt").write_bytes(f"{text}\r\n".encode("utf-8-sig"))
    return folder


class Person:
    """At the review page."""

    def __init__(self, qtbot, window):
        self.qtbot, self.window, self.review = qtbot, window, window.folders.review
        self.bench = window.folders.workbench
        self.panel, self.one, self.every = self.bench.panel, self.bench.panel.selected, self.bench.panel.all_tags

    def settle(self):
        parts = (self.bench.editing, self.bench.files, self.bench.tags)
        self.qtbot.waitUntil(lambda: not any(part.is_busy for part in parts), timeout=PATIENCE)

    def press(self, keys):
        for each in keys.split():
            press_keys(self.qtbot, self.window, each)
            self.settle()

    def type(self, text):
        for letter in text:
            self.qtbot.keyClicks(QApplication.activePopupWidget() or self.window.focusWidget(), letter)

    def click(self, button):
        click(self.qtbot, button)
        self.settle()

    def click_card(self, position, held=HELD.NoModifier):
        grid = self.review.grid
        grid.scrollTo(cell := grid.cell_of(position, 0))
        self.qtbot.mouseClick(grid.viewport(), LEFT, held, place := grid.visualRect(cell).topLeft() + QPoint(60, 60))
        self.settle()
        return place

    def right_click(self, view, place, *titles):
        QApplication.sendEvent(view.viewport(), QContextMenuEvent(QContextMenuEvent.Reason.Mouse, place, place))
        choose(*titles)
        self.settle()

    def chip(self, tag):
        chips = self.one.chips
        return chips.visualItemRect(chips.item([each.tag for each in chips.chips].index(tag)))

    def texts(self):
        self.settle()
        return [cells[0] for cells in stored().values()]

    def counts(self):
        tags = self.every.list
        return {tags.known.spellings[key]: tags.known.counts[key] for key in tags.keys}

    def write(self):
        self.press("Ctrl+S")
        dialog = dialog_of(self.qtbot)
        self.qtbot.waitUntil(lambda: bool(dialog.changes.lines))
        return dialog

    def finish_writing(self, dialog):
        click(self.qtbot, dialog.write_button)
        self.qtbot.waitUntil(lambda: dialog.heading.text() == "What was written")
        click(self.qtbot, dialog.close_button)
        self.come_back()

    def come_back(self):
        """Xvfb has no window manager to do it."""
        self.window.activateWindow()
        self.qtbot.waitUntil(self.window.isActiveWindow)
        self.settle()


@pytest.fixture
def person(qtbot, open_window, folder):
    open_folder(qtbot, window := open_window("smolvlm-500m"), folder)  # which is not installed
    (person := Person(qtbot, window)).settle()
    qtbot.waitUntil(lambda: person.one.box.text == TEXTS["a"])
    return person


def type_new_name(text):
    when_asked(lambda dialog: (dialog.findChild(QLineEdit).setText(text), dialog.answers[0].click()))


def test_every_edit_by_keyboard_is_undone_and_redone(qtbot, person, folder, monkeypatch):
    def step(keys, *expected):
        person.press(keys)
        history.append(person.texts())
        assert history[-1] == [*expected]

    monkeypatch.setattr(announcer, "listeners", [(said := []).append])
    before, history, one = snapshot(folder), [[*TEXTS.values()]], person.one
    assert person.texts() == history[0] and not engines()
    assert one.length.text() == "About 6 of 75 CLIP tokens (an estimate)"
    qtbot.waitUntil(lambda: person.panel.preview.image is not None and person.panel.preview.image.width() >= 512)
    person.press("Ctrl+Return")
    person.type(", oops")
    person.press("Ctrl+Z")
    person.type(", sun")
    assert [chip.tag for chip in one.chips.chips] == ["cat", "red hat", "sky", "sun"]
    step("Return", "cat, red hat, sky, sun", *history[0][1:])
    assert (one.box.text, said[-1]) == (TEXTS["b"], "b.jpg. Cat, <b>dog</b>")
    person.press("Ctrl+T")
    person.type("re")
    person.press("Esc")
    assert one.field.hasFocus() and not QApplication.activePopupWidget()
    person.type("d")
    assert one.field.offers == ["red hat"]
    step("Down Return", history[1][0], "Cat, <b>dog</b>, red hat", "sky, cat food", None)
    person.press("Esc Home Shift+Right Shift+Right Ctrl+T")
    person.type("ohwx")
    step("Shift+Return", "ohwx, cat, red hat, sky, sun", "ohwx, Cat, <b>dog</b>, red hat", "ohwx, sky, cat food", None)
    assert said[-1] == "Add “ohwx”: 3 pictures changed."
    assert [one.chips.item(place).text() for place in (0, 1)] == ["ohwx", "cat, in 2 of 3"]
    person.press("Tab Tab Tab Home Right")
    step("Alt+End", "ohwx, red hat, sky, sun, cat", "ohwx, <b>dog</b>, red hat, Cat", "ohwx, sky, cat food", None)
    step("Del", "ohwx, red hat, sky, sun", "ohwx, <b>dog</b>, red hat", "ohwx, sky, cat food", None)
    person.press("Ctrl+Shift+T")
    person.type("SK")
    assert person.counts() == {"sky": 2}
    type_new_name("blue sky")
    step("Return F2", "ohwx, red hat, blue sky, sun", history[-1][1], "ohwx, blue sky, cat food", None)
    person.come_back()
    person.press("Esc Esc Ctrl+H")
    person.type("ohwx, ")
    person.press("Tab")
    person.type("a photo of ")
    step("Return", *(text and text.replace("ohwx, ", "a photo of ") for text in history[-1]))
    person.press("Ctrl+Z")
    assert person.texts() == history[-2]
    person.press("Ctrl+Y Esc Ctrl+Return")
    for keys, states in (("Ctrl+Z", history[-2::-1]), ("Ctrl+Shift+Z", history[1:3]), ("Ctrl+Y", history[3:])):
        for state in states:
            person.press(keys)
            assert person.texts() == state
    assert snapshot(folder) == before


def test_tags_are_changed_and_pictures_left_out_by_mouse(qtbot, person, folder):
    chips, every, review = person.one.chips, person.every, person.review
    qtbot.mousePress(chips.viewport(), LEFT, pos=person.chip("sky").center() - QPoint(8, 0))
    qtbot.mouseMove(chips.viewport(), person.chip("cat").center())
    qtbot.mouseRelease(chips.viewport(), LEFT, pos=person.chip("cat").center())
    assert person.texts()[0] == "sky, cat, red hat"
    qtbot.mouseClick(chips.viewport(), LEFT, pos=person.chip("red hat").topRight() + QPoint(-10, 10))
    assert person.texts()[0] == "sky, cat"
    person.right_click(chips, person.chip("cat").center(), "Sort the tags from A to Z")
    assert person.texts()[0] == "cat, sky"
    person.click(person.panel.all_button)
    assert person.counts() == {"cat": 2, "sky": 2, "<b>dog</b>": 1, "cat food": 1}
    every.list.selectRow(0)
    person.click(every.buttons["show"])
    listed(qtbot, review, ["a.jpg", "b.jpg"])
    person.right_click(every.list, QPoint(9, 9), "Show the pictures without it")
    listed(qtbot, review, ["c.jpg", "d.jpg"])
    person.click(every.buttons["remove"])
    assert person.texts() == ["sky", "<b>dog</b>", "sky, cat food", None]
    person.click(person.panel.undo_button)
    review.show_all()
    listed(qtbot, review, ["a.jpg", "b.jpg", "c.jpg", "d.jpg"])

    person.click_card(0)
    person.right_click(review.grid, person.click_card(2, HELD.ControlModifier), "Leave out")
    review.filter_bar.only.setCurrentText("Left out by you")
    listed(qtbot, review, ["a.jpg", "c.jpg"])
    assert review.progress.text() == "Not started"
    dialog = person.write()
    assert not dialog.write_button.isEnabled() and "You left" in dialog.changes.lines[0].message
    dialog.reject()
    person.come_back()
    person.press("Ctrl+Z F5")
    listed(qtbot, review, [])


def test_a_file_that_changes_meanwhile_is_noticed_and_kept_until_the_person_chooses(qtbot, person, folder):
    one = person.one
    person.press("Ctrl+Return")
    person.type(", mine")
    person.press("Esc")
    qtbot.waitUntil(lambda: one.file_text.text() == "The file says: cat, red hat, sky")
    for name in "abd":
        (folder / f"{name}.txt").write_text(f"theirs {name}")
    dialog = person.write()
    assert {line.file: line.outcome for line in dialog.changes.lines} == {
        "a.txt": "newer",
        "b.txt": "newer",
        "c.txt": "same",
    }
    dialog.reject()
    person.come_back()
    assert person.texts() == ["cat, red hat, sky, mine", "theirs b", TEXTS["c"], "theirs d"]
    assert one.file_text.text() == "The file has another text: theirs a"
    person.click(one.use_file_button)
    qtbot.waitUntil(lambda: one.box.text == "theirs a")
    person.press("Ctrl+Z")
    qtbot.waitUntil(one.keep_button.isVisible)
    person.click(one.keep_button)
    dialog = person.write()
    assert [dialog.changes.model().index(0, place).data() for place in range(4)] == [
        *("Change (your edit)", "a.txt", "theirs a", "cat, red hat, sky, mine")
    ]
    person.finish_writing(dialog)
    assert (folder / "a.txt").read_text() == "cat, red hat, sky, mine" and not one.file_text.isVisible()


def test_typing_outlasts_another_picture_and_closing(person):
    person.press("Ctrl+Return")
    person.type(" one")
    person.click_card(1)
    person.press("Ctrl+Return")
    person.type(" two")
    person.window.close()
    assert [cells[0] for cells in stored().values()][:2] == [TEXTS["a"] + " one", TEXTS["b"] + " two"]


def photos(data, folder, **numbers):
    """COCO's, whose own captions and boxes say what is in them."""
    folder.mkdir()
    for name, number in numbers.items():
        shutil.copyfile(data / f"questions/images/coco_{number:012}.jpg", folder / f"{name}.jpg")
    return folder


@pytest.mark.parametrize("by_mouse", [False, True], ids=["keyboard", "mouse"])
def test_a_training_set_is_captioned(qtbot, open_window, real, data, tmp_path, by_mouse):
    def do(keys, button):
        person.click(button) if by_mouse else person.press(keys)

    def on_card(position, keys, title):
        if by_mouse:
            person.right_click(review.grid, person.click_card(position), title)
        else:
            person.press(f"Home {'Right ' * position}{keys}")

    def answered(name):
        qtbot.waitUntil(lambda: bool(faults), timeout=PATIENCE)
        assert faults.pop() is None
        person.settle()
        assert re.search("cat|television|TV", stored()[name][0])

    folder = photos(data, tmp_path / "set", a=25560, b=25560, c=5802, d=12448)  # a and b: a cat at a television
    (folder / "b.caption").write_text("A dog.")
    (folder / "c.caption").write_text("Two cooks at work, kitchen\n")
    before, person = snapshot(folder), Person(qtbot, window := open_window(real))
    setup, review, runner = set_up(qtbot, window, folder, "4 pictures"), person.review, window.folders.runner
    faults = []
    runner.ended.connect(lambda _, fault, __: faults.append(fault))
    setup.form.extension.setText(".caption")
    do("Ctrl+Return", setup.open_button)
    listed(qtbot, review, ["a.jpg", "b.jpg", "c.jpg", "d.jpg"])
    assert person.texts() == [None, "A dog.", "Two cooks at work, kitchen", None]

    on_card(3, "Del", "Leave out")
    on_card(1, "Ctrl+R", "Caption again")
    answered("b.jpg")
    assert person.texts()[0] is None
    on_card(0, "Ctrl+A", "Select all")
    qtbot.mouseClick(person.one.field, LEFT) if by_mouse else person.press("Ctrl+T")
    person.type("ohwx")
    do("Shift+Return", person.one.add_first_button)
    do("Ctrl+P", review.buttons["resume"])
    answered("a.jpg")
    a, b, c, d = person.texts()
    assert a.startswith("ohwx, ") and b.startswith("ohwx, ") and (c, d) == ("ohwx, Two cooks at work, kitchen", "ohwx")
    assert snapshot(folder) == before
    summary = jobs.newest(window.folders.database)  # by which the next start offers to resume, or does not
    assert summary.is_finished and (summary.counts["waiting"], summary.counts["excluded"]) == (0, 1)

    do("Ctrl+S", review.buttons["write"])
    dialog = dialog_of(qtbot)
    qtbot.waitUntil(dialog.replace_button.isVisible)
    assert ("kept", "b.caption") in [(line.outcome, line.file) for line in dialog.changes.lines]
    for button in (dialog.replace_button, dialog.write_button):
        qtbot.waitUntil(dialog.write_button.isEnabled)
        click(qtbot, button) if by_mouse else qtbot.keyClick(button, Qt.Key.Key_Space)
    qtbot.waitUntil(lambda: dialog.heading.text() == "What was written")
    dialog.reject()
    written = {path.name: path.read_text() for path in folder.iterdir() if path.suffix != ".jpg"}
    assert written == {"a.caption": a, "b.caption": b, "c.caption": f"{c}\n"}
    answer_dialog("Undo writes")
    qtbot.waitUntil(review.buttons["undo"].isEnabled)
    click(qtbot, review.buttons["undo"])
    qtbot.waitUntil(lambda: window.banner_text.text() == "3 files put back as before.")
    assert snapshot(folder) == before


def test_masks_are_made_of_the_selection_and_never_over_a_persons(qtbot, open_window, with_detector, data, tmp_path):
    folder = photos(data, tmp_path / "set", a=25560, b=25560, c=5802)
    pictures.saved(pictures.disc(), own := folder / "b-masklabel.png")
    before, review = own.read_bytes(), open_folder(qtbot, window := open_window("smolvlm-500m"), folder)
    press_keys(qtbot, window, "Ctrl+A Shift+F10")
    choose("Make masks…")
    dialog = dialog_of(qtbot)
    qtbot.keyClicks(dialog.words, "the cat\r")
    qtbot.waitUntil(lambda: dialog.summary.text() == "Saved 1 mask.", timeout=PATIENCE)
    remarks = dialog.remarks.toPlainText()
    assert "b-masklabel.png is there already" in remarks and "Nothing was found in c.jpg" in remarks
    with Image.open(folder / "a-masklabel.png") as mask:
        assert mask.size == (640, 480) and mask.getbbox() == pytest.approx((133, 185, 510, 344), abs=25)
    assert own.read_bytes() == before and len(review.results_model.pictures) == 3

    qtbot.keyClick(dialog.place, Qt.Key.Key_Down)
    (masks := tmp_path / "masks").mkdir()
    for chosen, outcome in ((folder, "Choose another folder."), (masks, "Saved 2 masks.")):
        save_as(chosen)
        click(qtbot, dialog.make_button)
        qtbot.waitUntil(lambda outcome=outcome: outcome in dialog.summary.text(), timeout=PATIENCE)
    assert sorted(each.name for each in masks.iterdir()) == ["a.png", "b.png"] and not (folder / "a.png").exists()
    with Image.open(masks / "b.png") as mask:
        assert mask.size == (640, 480) and mask.getbbox() == pytest.approx((133, 185, 510, 344), abs=25)
    dialog.reject()


def test_both_parts_of_the_pane_and_the_write_dialog_work_without_a_mouse(person):
    person.window.resize(*audit.ROOM)
    person.qtbot.waitUntil(lambda: person.window.height() == audit.ROOM[1])
    for keys in ("Ctrl+T", "Ctrl+Shift+T"):
        person.press(keys)
        assert not audit.keyboard_faults(person.window) + audit.clashes(person.window) + audit.misfits(person.window)
    dialog = person.write()
    dialog.activateWindow()
    person.qtbot.waitUntil(dialog.isActiveWindow)
    assert not audit.keyboard_faults(dialog) + audit.clashes(dialog) + audit.misfits(dialog)
    dialog.reject()
