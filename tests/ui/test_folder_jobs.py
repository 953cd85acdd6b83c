"""Setting up, running, pausing and resuming a job in the window."""

import csv
import json
from contextlib import closing

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QLabel, QLineEdit, QPlainTextEdit, QTableView

from desktop_vlm.folders import jobs, running
from desktop_vlm.folders.jobs import Summary
from desktop_vlm.history import prompts
from desktop_vlm.history.database import Database
from desktop_vlm.ui.folders.results_model import status_of
from tests.support import pictures
from tests.support.folder_window import answer_dialog, dialog_of, listed, save_as, set_up, stored
from tests.support.processes import engines
from tests.support.window import PATIENCE, click, finished, type_question


def folder_of_noise(folder, count):
    folder.mkdir(parents=True)
    for seed in range(count):
        pictures.saved(pictures.noise(seed), folder / f"{seed:02}.png")
    return folder


def add_question(qtbot, setup, text, kind, choices=""):
    click(qtbot, setup.form.questions.add_button)
    row = setup.form.questions.rows[-1]
    qtbot.waitUntil(lambda: setup.form.questions.height() >= setup.form.questions.minimumSizeHint().height())
    qtbot.keyClicks(setup.focusWidget(), text)
    row.kind.setCurrentText(kind)
    qtbot.keyClicks(row.choices, choices)
    return row


def test_a_dropped_folder_is_captioned_questioned_and_exported(qtbot, open_window, tiny, tmp_path):
    folder = folder_of_noise(tmp_path / "<b>photos", 2)
    folder_of_noise(folder / "inner", 1)
    (folder / "<i>bad.jpg").write_text("words")
    before = sorted(folder.rglob("*"))
    window = open_window(tiny)
    setup, review = set_up(qtbot, window, folder, "3 pictures"), window.folders.review
    click(qtbot, setup.folder.subfolders)
    qtbot.waitUntil(lambda: setup.folder.count.text() == "4 pictures")
    setup.form.styles.main.setCurrentText("Alt text")
    click(qtbot, setup.form.more_button)
    qtbot.keyClicks(setup.form.trigger, "sks")
    qtbot.keyClicks(setup.form.prefix, "first")
    qtbot.keyClicks(setup.form.suffix, "last")
    add_question(qtbot, setup, "Is it red?", "Yes or no")
    row = add_question(qtbot, setup, "Where?", "One of a list", "inside")
    click(qtbot, setup.start_button)
    assert "two or more choices" in setup.note.text()
    qtbot.keyClicks(row.choices, ", outside")
    click(qtbot, setup.start_button)
    qtbot.waitUntil(lambda: review.progress.text() == "Finished 4 pictures", timeout=PATIENCE)
    assert sorted(folder.rglob("*")) == before

    save_as(tmp_path / "all.csv")
    click(qtbot, review.buttons["export"])
    qtbot.waitUntil(lambda: "Exported 4 rows" in window.banner_text.text())
    rows = list(csv.DictReader((tmp_path / "all.csv").read_text("utf-8-sig").splitlines(keepends=True)))
    good = [row for row in rows if not row["error"]]
    assert len(good) == 3
    assert all(row["alt"].startswith("sks, first ") and row["alt"].endswith(" last") for row in good)
    assert all(row["Is it red?"] in ("yes", "no") and row["Where?"] in ("inside", "outside") for row in good)

    click(qtbot, review.failures_button)
    listed(qtbot, review, ["<i>bad.jpg"])
    cause = review.table.cells.index(0, 1).data(Qt.ItemDataRole.AccessibleTextRole)
    assert cause.startswith("Failed. <i>bad.jpg is not a picture")
    save_as(tmp_path / "failed.jsonl")
    click(qtbot, review.buttons["export"])
    qtbot.waitUntil(lambda: "Exported 1 row " in window.banner_text.text())
    assert json.loads((tmp_path / "failed.jsonl").read_text())["image"].endswith("<i>bad.jpg")

    assert {label.textFormat() for label in window.findChildren(QLabel)} == {Qt.TextFormat.PlainText}
    for kind in (QLineEdit, QComboBox, QTableView):
        assert all(control.accessibleName() for control in window.folders.findChildren(kind))
    assert window.minimumSizeHint().width() <= 1200
    assert window.minimumSizeHint().height() <= 680


def test_a_job_makes_way_for_a_question_and_resumes_after_a_pause_and_a_restart(
    qtbot, open_window, tiny, tmp_path, monkeypatch
):
    folder = folder_of_noise(tmp_path / "photos", 60)
    window = open_window(tiny)
    setup, review = set_up(qtbot, window, folder, "60 pictures"), window.folders.review
    click(qtbot, setup.jobs.cards["questions"])
    click(qtbot, setup.start_button)
    assert "nothing to do" in setup.note.text()
    add_question(qtbot, setup, "Is it red?", "Yes or no")
    qtbot.waitUntil(lambda: window.status.doing.text() == "Ready", timeout=PATIENCE)
    (child,), steps = engines(), []

    def hold_the_model(*arguments, **named):
        """On the job's own thread, so that the job cannot end before the test has had its turn."""
        with closing(running.run(*arguments, **named)) as events:
            for event in events:
                if not steps and isinstance(event, running.Step) and event.pace.per_second:  # after the second batch
                    steps.append(event)
                    child.suspend()
                yield event

    monkeypatch.setattr("desktop_vlm.ui.folders.job_runner.run", hold_the_model)
    click(qtbot, setup.start_button)
    qtbot.waitUntil(lambda: "of 60, " in review.progress.text() and bool(steps), timeout=PATIENCE)
    assert review.progress.text().endswith(" left")

    qtbot.keyClick(review.results_view, Qt.Key.Key_Space)
    type_question(qtbot, window, "What?")
    child.resume()
    window.model_controller.answered.connect(lambda _: child.suspend())
    assert finished(qtbot, window).new_tokens
    click(qtbot, window.status.job_button)
    click(qtbot, review.buttons["write"])
    dialog = dialog_of(qtbot)
    qtbot.waitUntil(lambda: dialog.write_button.isEnabled() and review.progress.text().startswith("Paused at"))
    click(qtbot, dialog.close_button)
    qtbot.waitUntil(review.buttons["pause"].isVisible)  # it goes on by itself
    click(qtbot, review.buttons["pause"])
    qtbot.waitUntil(lambda: review.progress.text().startswith("Paused at"), timeout=PATIENCE)
    early = {name: cells for name, cells in stored().items() if cells[0]}
    assert 2 <= len(early) < 60
    window.close()
    pictures.saved(pictures.noise(60), folder / "newcomer.png")

    window = open_window(tiny)
    steps = []
    window.folders.runner.stepped.connect(lambda _, event: steps.append(event))
    qtbot.waitUntil(window.offer_button.isVisible)
    assert f"Paused at {len(early)} of 60" in window.banner_text.text()
    click(qtbot, window.offer_button)
    qtbot.waitUntil(lambda: window.folders.review.progress.text() == "Finished 61 pictures", timeout=PATIENCE)
    assert len(steps[1:]) == 61 - len(early)
    assert early.items() <= stored().items()

    click(qtbot, window.folders.review.buttons["jobs"])
    qtbot.waitUntil(lambda: bool(window.folders.setup.recent.cards))
    (card,) = window.folders.setup.recent.cards
    qtbot.waitUntil(card.isVisible)
    answer_dialog("Forget")
    click(qtbot, card.buttons["Forget…"])
    qtbot.waitUntil(lambda: not window.folders.setup.recent.cards)
    with Database() as database:
        assert not jobs.listed(database)


def test_a_prompt_is_saved_offered_and_deleted(qtbot, open_window):
    window = open_window("smolvlm-500m")
    qtbot.keyClick(window, Qt.Key.Key_J, Qt.KeyboardModifier.ControlModifier)
    styles = window.folders.setup.form.styles
    click(qtbot, styles.new_button)
    dialog = dialog_of(qtbot)
    qtbot.keyClicks(dialog.name, "tags")
    qtbot.keyClicks(dialog.findChild(QPlainTextEdit), "List the clothes.")
    click(qtbot, dialog.save_button)
    qtbot.waitUntil(lambda: "own styles" in dialog.fault.text())
    qtbot.keyClicks(dialog.name, " & more")
    click(qtbot, dialog.save_button)
    qtbot.waitUntil(lambda: styles.main.currentText() == "tags & more")
    click(qtbot, styles.also["alt"])
    main, also = styles.questions()
    assert (main.style, main.text, also.style) == ("tags & more", "List the clothes.", "alt")
    with Database() as database:
        assert prompts.saved(database) == {"tags & more": "List the clothes."}
        answer_dialog("Delete")
        click(qtbot, styles.delete_button)
        qtbot.waitUntil(lambda: styles.main.currentText() == "Short")
        assert not prompts.saved(database)


def test_a_few_pictures_can_be_talked_about_instead(qtbot, open_window, tiny, tmp_path):
    window = open_window(tiny)
    click(qtbot, set_up(qtbot, window, folder_of_noise(tmp_path / "photos", 2), "2 pictures").folder.chat_button)
    qtbot.waitUntil(lambda: len(window.image_panel.pictures) == 2 and window.chat_panel.isVisible())


@pytest.mark.parametrize(("waiting", "said"), [(0, "Finished 3 pictures"), (2, "Paused at 3 of 5")])
def test_pictures_that_a_person_left_out_are_not_counted(waiting, said):
    counts = {"done": 3, "waiting": waiting, "excluded": 4}
    assert status_of(Summary(None, 0, counts, not waiting, False, None)) == said
