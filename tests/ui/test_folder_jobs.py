"""Setting up, running, pausing and resuming a job in the window."""

import csv
import json
from contextlib import closing

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QLabel, QLineEdit, QPlainTextEdit, QTableView

from desktop_vlm.folders import jobs, running
from desktop_vlm.history import prompts
from desktop_vlm.history.database import Database
from tests.support import pdfs, pictures
from tests.support.folder_jobs import receipt
from tests.support.folder_window import answer_dialog, dialog_of, listed, save_as, set_up, stored
from tests.support.processes import engines
from tests.support.window import PATIENCE, click, drop, finished, type_question


def folder_of_noise(folder, count):
    folder.mkdir(parents=True)
    for seed in range(count):
        pictures.saved(pictures.noise(seed), folder / f"{seed:02}.png")
    return folder


def add_question(qtbot, setup, text, kind, choices=""):
    click(qtbot, setup.questions.add_button)
    row = setup.questions.rows[-1]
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
    click(qtbot, setup.subfolders)
    qtbot.waitUntil(lambda: setup.count.text() == "4 pictures")
    setup.styles.main.setCurrentText("Alt text")
    qtbot.keyClicks(setup.trigger, "sks")
    qtbot.keyClicks(setup.prefix, "first")
    qtbot.keyClicks(setup.suffix, "last")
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
    setup.styles.main.setCurrentText("None: only ask questions")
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
    styles = window.folders.setup.styles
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


def test_on_the_first_run_a_folder_waits_for_the_model(qtbot, open_window, hub, tmp_path):
    hub.add("HuggingFaceTB/SmolVLM-500M-Instruct")
    window = open_window("smolvlm-500m")
    drop(window, folder_of_noise(tmp_path / "photos", 2))
    qtbot.waitUntil(lambda: "folder will open" in window.welcome.status.text())
    click(qtbot, window.welcome.button)
    qtbot.waitUntil(window.folders.setup.chat_button.isVisible, timeout=PATIENCE)
    click(qtbot, window.folders.setup.chat_button)
    qtbot.waitUntil(lambda: len(window.image_panel.pictures) == 2 and window.chat_panel.isVisible())


def test_receipts_become_a_table_whose_doubts_are_in_words(qtbot, open_window, tiny, tmp_path):
    (folder := tmp_path / "bills").mkdir()
    pdfs.write(folder / "a.pdf", 1, drawing=receipt("25/03/2024"))
    pdfs.write(folder / "b.pdf", 1, drawing=receipt("03/04/2024", "Total"))
    window = open_window(tiny)
    window.preferences.change(script="greek")
    setup, review = set_up(qtbot, window, folder, "2 pictures"), window.folders.review
    click(qtbot, setup.receipts)
    qtbot.waitUntil(lambda: "will be downloaded" in setup.note.text())
    click(qtbot, setup.start_button)
    qtbot.waitUntil(lambda: review.progress.text() == "Finished 2 pictures", timeout=PATIENCE)
    assert review.results_model.job.request.script == "greek"
    assert review.results_model.titles == ["Shop", "Date", "Total", "Tax", "Currency"]
    assert stored()["a.pdf"][1:] == ("2024-03-25", "8.50", "", "EUR")
    assert not review.doubts.isVisible() and not review.buttons["write"].isVisible()

    qtbot.keyClick(review.table, Qt.Key.Key_Down)
    qtbot.waitUntil(lambda: review.doubts.isVisible() and "2024-03-04" in review.doubts.text())
    assert review.doubts.text().startswith("Date: ")
    assert "2024-03-04" in review.table.cells.index(1, 2).data(Qt.ItemDataRole.AccessibleTextRole)
    qtbot.waitUntil(lambda: (image := review.thumbnails.get(folder / "a.pdf")) is not None and not image.isNull())
    review.results_model.edit(review.results_model.pictures[1], 1, "2024-04-03")
    assert not review.doubts.isVisible()
