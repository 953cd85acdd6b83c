"""Conversations outlive the window and their files; deleted and private ones leave nothing."""

from dataclasses import replace
from pathlib import Path

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from desktop_vlm import paths
from desktop_vlm.history import conversations
from desktop_vlm.history.database import Database
from desktop_vlm.history.record import Pictures, Record, Reply, StoredPicture, Turn
from desktop_vlm.pictures.loader import read_picture
from desktop_vlm.ui.viewer.image_loading import with_preview
from tests.support import pictures
from tests.support.folder_window import when_asked
from tests.support.processes import engines
from tests.support.window import PATIENCE, drop, finished, type_question

CONTROL = Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def start(open_window, tiny):
    def opener():
        window = open_window(tiny)
        window.preferences.change(max_tokens=6)
        return window

    return opener


def talk_about(qtbot, window, file, seed, question):
    drop(window, pictures.saved(pictures.noise(seed), file))
    type_question(qtbot, window, question)
    return finished(qtbot, window)


def kept():
    with Database() as database:
        return [conversations.read(database, each.token) for each in conversations.find(database)]


def traces(home):
    return [*paths.features().glob("*"), *home.glob("history-pictures/*")]


def test_a_conversation_is_found_and_continued_after_a_restart_without_its_file(qtbot, start, tmp_path):
    window = start()
    first = talk_about(qtbot, window, tmp_path / "a.png", 0, "Which heron?")
    talk_about(qtbot, window, tmp_path / "b.png", 1, "Something else?")
    window.close()
    Path(tmp_path / "a.png").unlink()

    window = start()
    history = window.workspace.history
    qtbot.keyClick(window.chat_panel.box, Qt.Key.Key_F, CONTROL)
    qtbot.waitUntil(lambda: history.list.count() == 2)
    assert not history.list.item(0).icon().pixmap(32).isNull()
    qtbot.keyClicks(QApplication.focusWidget(), "HERON")
    qtbot.waitUntil(lambda: history.list.count() == 1)
    for key in (Qt.Key.Key_Return, Qt.Key.Key_Home, Qt.Key.Key_Return):
        qtbot.keyClick(QApplication.focusWidget(), key)
    qtbot.waitUntil(lambda: bool(window.chat_panel.transcript.exchanges))
    assert window.chat_panel.transcript.exchanges[0].question.turn.reply.text == first.text
    assert window.image_panel.pictures[0].picture.image.tobytes() == pictures.noise(0).tobytes()
    type_question(qtbot, window, "And?")
    assert finished(qtbot, window)._prompt[: first.prompt_tokens] == first._prompt
    window.close()
    assert [[turn.question for turn in each.turns] for each in kept()] == [
        ["Which heron?", "And?"],
        ["Something else?"],
    ]


def test_a_question_is_kept_before_its_answer_and_deleting_in_the_middle_leaves_nothing(qtbot, start, tmp_path, home):
    window = start()
    talk_about(qtbot, window, tmp_path / "a.png", 0, "One?")
    engines()[0].suspend()
    type_question(qtbot, window, "Two?")
    qtbot.waitUntil(lambda: [len(each.turns) for each in kept()] == [2])
    assert kept()[0].turns[1].reply.remarks == ("This question was not answered.",)
    assert len(traces(home)) == 2
    when_asked(lambda dialog: dialog.answers[0].click())
    qtbot.keyClick(window.chat_panel.box, Qt.Key.Key_D, CONTROL | Qt.KeyboardModifier.ShiftModifier)
    engines()[0].resume()
    qtbot.waitUntil(lambda: not window.model_controller.is_answering, timeout=PATIENCE)
    assert not (window.image_panel.pictures or window.chat_panel.transcript.exchanges)
    window.close()
    assert not (kept() or traces(home))


@pytest.mark.parametrize("is_left", [False, True])
def test_the_features_of_pages_that_were_only_leafed_through_are_deleted_too(qtbot, start, tmp_path, home, is_left):
    window = start()
    talk_about(qtbot, window, tmp_path / "a.png", 0, "One?")
    token = window.chat_panel.chat_controller.conversation.head.token
    for seed in (1, 2):
        page = replace(with_preview(read_picture(pictures.noise(seed))), continues=True)
        window.workspace.show_pictures([page], afresh=True)
        qtbot.waitUntil(lambda seed=seed: len(list(paths.features().glob("[!.]*"))) == seed + 1, timeout=PATIENCE)
    if is_left:
        window.workspace.new_conversation()
    window.history_controller.delete(token, lambda: None)
    window.close()
    assert not traces(home)


def test_private_mode_keeps_nothing_even_once_it_is_switched_off(qtbot, start, tmp_path, home):
    window = start()
    drop(window, pictures.saved(pictures.noise(), tmp_path / "quokka.png"))
    qtbot.waitUntil(lambda: bool(traces(home)) and window.status.doing.text() == "Ready", timeout=PATIENCE)
    qtbot.keyClick(window.chat_panel.box, Qt.Key.Key_N, CONTROL | Qt.KeyboardModifier.ShiftModifier)
    type_question(qtbot, window, "Xylophone?")
    talk_about(qtbot, window, tmp_path / "quokka.png", 1, "Xylophone?")
    window.preferences.change(is_private=False)
    assert window.workspace.private_badge.isVisible()
    drop(window, pictures.saved(pictures.noise(2), tmp_path / "quokka.png"), keys=Qt.ShiftModifier)
    type_question(qtbot, window, "Xylophone?")
    finished(qtbot, window)
    assert not traces(home)
    talk_about(qtbot, window, tmp_path / "open.png", 3, "Kept?")
    assert not window.workspace.private_badge.isVisible()
    window.close()
    assert [each.turns[0].question for each in kept()] == ["Kept?"]
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file()).lower()
    assert b"kept?" in stored and b"xylophone" not in stored and b"quokka" not in stored


def test_a_long_history_is_listed_as_it_is_scrolled_and_a_lost_copy_is_explained(qtbot, start, home):
    picture = read_picture(pictures.noise())
    with Database() as database, database.writing():
        for number in range(30):
            turns = [Turn(f"<b>{number}", Reply("Yes.", "end"))] * (1 if number else 30)
            record = Record((Pictures((StoredPicture(picture.key, "a.png", (64, 64)),)), *turns))
            conversations.save(database, record, {picture.key: picture})
    (home / "history-pictures" / picture.key).write_bytes(b"damaged")
    window = start()
    window.preferences.change(shows_history=True)
    results_model = window.workspace.history.list
    qtbot.waitUntil(lambda: results_model.count() == 25)
    results_model.setCurrentRow(24)
    qtbot.waitUntil(lambda: results_model.count() == 30)
    for key in (Qt.Key.Key_End, Qt.Key.Key_Return):
        qtbot.keyClick(results_model, key)
    assert results_model.currentItem().text().startswith("<b>0\n")
    qtbot.waitUntil(lambda: len(window.chat_panel.transcript.exchanges) == 30, timeout=PATIENCE)
    assert "read but not continued" in window.banner_text.text()
    assert not window.chat_panel.describe_button.isEnabled()
