"""Actions, the queue, editing, and what the model is shown for each."""

from dataclasses import replace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QTextDocument

import desktop_vlm
from desktop_vlm.pictures.loader import read_picture
from desktop_vlm.styles import STYLES
from desktop_vlm.ui.chat.composer import SavedPromptsDialog
from desktop_vlm.ui.chat.turn_view import ReplyText
from desktop_vlm.ui.folders.style_picker import PromptDialog
from desktop_vlm.ui.viewer.image_loading import with_preview
from tests.support import pictures
from tests.support.processes import engines
from tests.support.window import PATIENCE, click, drop, finished, type_question

CONTROL = Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def window(qtbot, open_window, tiny, tmp_path):
    opened = open_window(tiny)
    opened.preferences.change(max_tokens=6)
    drop(opened, pictures.saved(pictures.noise(), tmp_path / "a.png"))
    qtbot.waitUntil(
        lambda: bool(opened.image_panel.pictures) and opened.status.doing.text() == "Ready", timeout=PATIENCE
    )
    return opened


def questions(window):
    return [exchange.asked.toPlainText() for exchange in window.chat_panel.transcript.exchanges]


def prompt_of(tiny, *asked, seed=0):
    """What the Python interface shows the model for the last of these."""
    with desktop_vlm.load(tiny) as model:
        chat = model.chat(pictures.noise(seed))
        return [chat.ask(question, max_tokens=6) for question in asked][-1]._prompt


def test_questions_wait_their_turn_and_can_be_changed_or_removed_meanwhile(qtbot, window, tiny):
    said, talk = [], window.chat_panel
    talk.finished.connect(said.append)
    engines()[0].suspend()
    first, second, third = (type_question(qtbot, window, text) for text in ("One?", "Two?", "Tree?"))
    assert [each.note.text() for each in (first, second)] == ["Thinking…", "Waiting its turn…"]
    qtbot.waitUntil(second.withdraw.isVisible)
    click(qtbot, second.withdraw)
    click(qtbot, third.edit)
    talk.box.put("Three?")
    qtbot.keyClick(talk.box, Qt.Key.Key_Return)
    engines()[0].resume()
    last = finished(qtbot, window)
    assert questions(window) == ["One?", "Three?"]
    assert (last.new_tokens, last._prompt) == (6, prompt_of(tiny, "One?", "Three?"))
    assert len(said) == 2
    assert "The model is unsure" in said[1] and said[1].endswith("cut off at the length limit.")


def test_editing_replaces_the_last_question_and_branches_at_an_earlier_one(qtbot, window, tiny):
    talk = window.chat_panel
    for text in ("One?", "Two?", "Tree?"):
        type_question(qtbot, window, text)
    finished(qtbot, window)
    talk.box.put("A draft")
    qtbot.keyClick(talk.box, Qt.Key.Key_E, CONTROL)
    assert talk.box.toPlainText() == "Tree?"
    qtbot.keyClick(talk.box, Qt.Key.Key_Escape)
    assert talk.box.toPlainText() == "A draft"
    for place, text in ((2, "Three?"), (1, "Other?")):
        click(qtbot, talk.transcript.exchanges[place].edit)
        talk.box.put(text)
        click(qtbot, talk.ask_button)
        answer = finished(qtbot, window)
    assert (questions(window), talk.box.toPlainText()) == (["One?", "Other?"], "A draft")
    assert answer._prompt == prompt_of(tiny, "One?", "Other?")
    kept = []
    window.history_controller.find("", 9, kept.append)
    qtbot.waitUntil(lambda: bool(kept))
    window.workspace.open_conversation(kept[0][1].token)
    qtbot.waitUntil(lambda: questions(window) == ["One?", "Two?", "Three?"])


def test_an_action_is_about_the_picture_in_view_alone_and_waits_for_one_that_is_opening(qtbot, window, tiny, tmp_path):
    type_question(qtbot, window, "One?")
    drop(window, pictures.saved(pictures.noise(1), tmp_path / "b.png"), keys=Qt.ShiftModifier)
    window.chat_panel.act("alt")
    qtbot.waitUntil(lambda: len(questions(window)) == 2, timeout=PATIENCE)
    about = [shown.picture.name for shown in window.image_panel.in_view()]
    answer = finished(qtbot, window)
    assert (answer.question, answer.tiles) == (STYLES["alt"].prompt, len(about))
    assert answer.prompt_tokens < len(prompt_of(tiny, "One?", STYLES["alt"].prompt))
    type_question(qtbot, window, "Both?")
    assert finished(qtbot, window).tiles == 2


def test_an_action_carries_its_style_until_its_question_is_edited(qtbot, window):
    chat = window.chat_panel.chat_controller
    window.chat_panel.act("alt")
    finished(qtbot, window)
    assert chat.conversation.messages(chat.last)[-1].style == "alt"
    chat.edit(chat.last, "Describe the hat.")
    assert finished(qtbot, window).question == "Describe the hat."
    assert chat.conversation.messages(chat.last)[-1].style == ""


def test_a_question_for_a_picture_that_fails_to_open_stays_in_the_box(qtbot, window, tmp_path):
    (tmp_path / "bad.png").write_text("words")
    drop(window, tmp_path / "bad.png")
    window.chat_panel.box.put("What?")
    window.chat_panel.box.submitted.emit()
    qtbot.waitUntil(window.banner_text.isVisible)
    assert (questions(window), window.chat_panel.box.toPlainText()) == ([], "What?")


def test_a_page_joins_the_conversation_and_is_all_that_the_model_sees(qtbot, window, tiny):
    type_question(qtbot, window, "One?")
    for seed in (1, 2):
        page = replace(with_preview(read_picture(pictures.noise(seed), f"page {seed}")), continues=True)
        window.workspace.show_pictures([page], afresh=True)
    type_question(qtbot, window, "Two?")
    assert finished(qtbot, window)._prompt == prompt_of(tiny, "Two?", seed=2)
    record = window.chat_panel.chat_controller.conversation.record
    assert [seen.name for seen in record.pictures] == ["a.png", "page 2"]
    assert [turn.reply.stop for turn in record.turns] == ["length", "length"]


def test_a_prompt_is_saved_from_the_box_and_asked_with_one_click_or_key(qtbot, window):
    talk = window.chat_panel
    talk.box.put("Name the bird.")
    click(qtbot, talk.composer.prompts_button)
    results_model = window.findChild(SavedPromptsDialog)
    results_model.new_button.click()
    naming = results_model.findChild(PromptDialog)
    naming.name.setText("<b>Birds & co")
    naming.save_button.click()
    qtbot.waitUntil(lambda: results_model.list.count() == 1)
    results_model.reject()
    window.activateWindow()
    qtbot.waitUntil(window.isActiveWindow)
    assert talk.composer.saved[0].text() == "<b>Birds && co"
    click(qtbot, talk.composer.saved[0])
    qtbot.keyClick(talk.box, Qt.Key.Key_6, CONTROL)
    finished(qtbot, window)
    assert questions(window) == ["Name the bird."] * 2


def test_markdown_is_formatted_as_it_streams_and_holds_no_link_or_picture(qtbot, tmp_path):
    file = pictures.saved(pictures.noise(), tmp_path / "a.png")
    rest = f'![a]({file}) <img src="{file}"> [b](http://x.invalid)'
    qtbot.addWidget(reply := ReplyText())
    for piece in ("- **Te", "a**\n", f"- {rest}"):
        reply.write(piece)
    qtbot.waitUntil(lambda: reply.toPlainText() == f"Tea\n{rest}")
    assert reply.document().firstBlock().textList().count() == 2
    assert not any(each.isImageFormat() or each.toCharFormat().isAnchor() for each in reply.document().allFormats())
    assert reply.loadResource(QTextDocument.ResourceType.ImageResource.value, file) is None
    reply.show_text("- **Tea**\n- Cake", is_literal=True)
    assert reply.toPlainText() == "- **Tea**\n- Cake"
