"""Doubt in the conversation."""

from PIL import Image
from PySide6.QtCore import Qt

from desktop_vlm.history.record import Turn
from desktop_vlm.types import Answer
from desktop_vlm.ui.chat.conversation import OpenTurn
from desktop_vlm.ui.chat.turn_view import TurnView
from tests.support import pictures
from tests.support.window import drop, finished, type_question


def shown(qtbot, text, **doubt):
    exchange = TurnView(question := OpenTurn(Turn("What?"), "done"))
    qtbot.addWidget(exchange)
    exchange.write(text)
    question.take(Answer("What?", text, "end", 0.3, "m", "cpu", 1, 9, 9, 0.1, 9.0, (), (), (), 0, **doubt))
    exchange.show_question(question)
    return exchange


def test_doubtful_words_are_marked_and_named(qtbot):
    text = "🐈 A <b>\r\nlynx on a 𐐀ence."
    spans = tuple((text.index(word), text.index(word) + len(word)) for word in ("lynx", "𐐀ence"))
    exchange = shown(qtbot, text, is_doubtful=True, doubtful_spans=spans)
    assert [mark.cursor.selectedText() for mark in exchange.reply.extraSelections()] == ["lynx", "𐐀ence"]
    for words in (exchange.doubt.text(), exchange.reply.accessibleDescription()):
        assert words == "The model is unsure of this. Unsure of “lynx”, “𐐀ence”."
    exchange.show_question(OpenTurn(Turn("What?")))
    assert exchange.doubt.isHidden()
    assert not exchange.reply.extraSelections()


def test_a_sure_answer_has_no_mark(qtbot):
    exchange = shown(qtbot, "A cat.")
    assert exchange.doubt.isHidden()
    assert not exchange.reply.accessibleDescription()


def test_a_closer_look_is_offered_only_while_it_would_show_more(qtbot, open_window, tiny, tmp_path):
    window = open_window(tiny)
    drop(window, pictures.saved(pictures.disc("red", (900, 700)), tmp_path / "a.png"))
    exchange = type_question(qtbot, window, "What?")
    first = finished(qtbot, window)
    assert exchange.doubt.text().startswith("The model is unsure")  # seeded weights are sure of nothing
    assert exchange.closer.isVisible()
    qtbot.keyClick(window.chat_panel.box, Qt.Key.Key_K, Qt.KeyboardModifier.ControlModifier)
    second = finished(qtbot, window)
    assert second.tiles > first.tiles
    assert window.chat_panel.transcript.exchanges == [exchange]
    assert exchange.reply.toPlainText() == second.text
    assert not exchange.closer.isVisible()

    drop(window, pictures.saved(Image.new("RGB", (900, 700)), tmp_path / "dark.png"))
    exchange = type_question(qtbot, window, "What?")
    assert finished(qtbot, window).stop == "blank"
    assert "blank" in exchange.reply.toPlainText()
    assert not exchange.closer.isVisible()
