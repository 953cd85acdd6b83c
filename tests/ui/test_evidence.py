"""Doubts and evidence under an answer and on its pages; and conversations about documents, taken up again."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QLineEdit

from desktop_vlm.history import conversations
from desktop_vlm.history.database import Database
from desktop_vlm.history.record import Pictures, Record, Reply, Turn
from desktop_vlm.types import Evidence
from desktop_vlm.ui.accessibility import announcer
from desktop_vlm.ui.chat.turn_view import ReplyText
from desktop_vlm.ui.viewer.image_loading import load_page, load_part, read_all
from desktop_vlm.ui.viewer.mime_data import Unlocked, Unsaved
from tests.support import letters, pdfs, pictures, tiny_reader
from tests.support.folder_window import when_asked
from tests.support.window import PATIENCE, click, drop, finished, is_tinted

DOUBT = "The figure <b>41.02 is not in the text that I could read."
# Around the lines, in shares of their pages.
ORDER = Evidence("Order number: 59280", 30 / 420, 188 / 300, 180 / 420, 204 / 300, page=1)
DUE = Evidence("Amount due: 41.20", 30 / 420, 228 / 300, 160 / 420, 244 / 300, page=3)


@pytest.fixture
def window(open_window, tiny, monkeypatch):

    opened = open_window(tiny)
    opened.preferences.change(max_tokens=2)
    opened.said = []
    monkeypatch.setattr(announcer, "listeners", [opened.said.append])
    return opened


def loaded(item):
    (shown,), _ = read_all([item])
    return shown


def asked_about(shown, *evidence, **more):
    reply = Reply("41.02", "end", is_doubtful=True, doubtful_spans=((0, 5),), evidence=evidence, doubts=(DOUBT,))
    return Turn("How much?", reply, sources=tuple(each.stored for each in shown), **more)


def keep(shown, *entries):
    with Database() as database:
        conversations.save(database, record := Record(entries), {each.picture.key: each.picture for each in shown})
    return record.token


def reopen(qtbot, window, token):
    window.workspace.open_conversation(token)
    conversation = lambda: window.workspace.chat_controller.conversation  # noqa: E731
    qtbot.waitUntil(lambda: conversation().head.token == token and not window.chat_panel.opening, timeout=PATIENCE)
    return conversation()


def press(qtbot, window, keys):
    qtbot.keySequence(window.focusWidget(), keys)
    qtbot.waitUntil(lambda: not window.chat_panel.opening, timeout=PATIENCE)


def outlined(window):
    """The page in view, and whether the lines at the heights of the two pieces of evidence are marked on it."""
    viewer = window.image_panel.viewer
    return viewer.state.number, *(is_tinted(viewer, letters.point(viewer, 100, y)) for y in (196, 236))


def test_doubts_and_evidence_are_shown_spoken_and_stepped_through_though_the_file_has_gone(qtbot, window, tmp_path):
    letter = loaded(letters.pdf(tmp_path / "letter.pdf"))
    token = keep([letter], Pictures((letter.stored,)), asked_about([letter], DUE, ORDER))
    (tmp_path / "letter.pdf").unlink()
    conversation = reopen(qtbot, window, token)
    assert conversation.messages()[0].pictures[0].document.chosen == (1, 2, 3)
    window.chat_panel.transcript.finish_building()
    (exchange,) = window.chat_panel.transcript.exchanges
    assert exchange.doubt.text() == exchange.reply.accessibleDescription() == DOUBT
    due, order = "Page 3 says: “Amount due: 41.20”", "Page 1 says: “Order number: 59280”"
    assert window.chat_panel.last_spoken().splitlines() == ["41.02", DOUBT, due, "1 more place: press F4."]
    assert outlined(window) == (3, False, True)
    for said, marks in ((f"1 of 2. {due}", (3, False, True)), (f"2 of 2. {order}", (1, True, False))):
        press(qtbot, window, "F4")
        assert (window.said[-1], exchange.evidence.text.text(), outlined(window)) == (said, said, marks)
    click(qtbot, exchange.evidence.back)
    qtbot.waitUntil(lambda: outlined(window) == (3, False, True), timeout=PATIENCE)
    assert not window.banner_text.isVisible()


def test_evidence_in_a_rotated_region_is_outlined_on_its_page_and_the_box_can_be_taken_away(qtbot, window, tmp_path):
    letter = loaded(letters.pdf(tmp_path / "letter.pdf"))
    region = load_part(load_page(letter.picture, 3), (0, 0.5, 0.5, 1), 180)
    due = replace(DUE, left=50 / 210, top=56 / 150, right=180 / 210, bottom=72 / 150, page=1)
    entries = Pictures((letter.stored,)), asked_about([]), Pictures((region.stored,), True), asked_about([region], due)
    reopen(qtbot, window, keep([letter, region], *entries))
    assert window.chat_panel.last_spoken().endswith("Page 3 says: “Amount due: 41.20”")
    assert window.image_panel.pictures[0].picture.name == "Region of letter.pdf, page 3"
    viewer = window.image_panel.viewer
    assert [is_tinted(viewer, letters.point(viewer, 420 - 100, 300 - y)) for y in (196, 236)] == [False, True]
    for keys in ("Ctrl+Shift+B", "Ctrl+]", "Ctrl+]", "F4"):
        press(qtbot, window, keys)
    assert window.image_panel.pictures[0].picture.document
    assert outlined(window) == (3, False, True)


def test_a_very_long_picture_is_enlarged_and_scrolled_to_its_evidence(qtbot, window):
    other, long = (loaded(Unsaved(str(size), pictures.noise(size=size))) for size in ((64, 64), (200, 9000)))
    line = Evidence("Total", 0.1, 0.9, 0.6, 0.902, picture=0)
    entries = Pictures((long.stored,)), asked_about([long], line), Pictures((other.stored,), True), asked_about([])
    reopen(qtbot, window, keep([long, other], *entries))
    window.chat_panel.transcript.finish_building()
    window.chat_panel.transcript.exchanges[0].evidence.show_button.click()
    viewport = window.image_panel.viewer.viewport
    assert viewport.visible.top() < 0.9 < 0.902 < viewport.visible.bottom()
    assert viewport.rect.height() * 0.002 > 10
    assert [shown.picture.name for shown in window.image_panel.in_view()] == ["(64, 64)"]


def test_a_document_too_large_to_keep_is_whole_while_unchanged_and_then_says_what_is_left(
    qtbot, window, tmp_path, monkeypatch
):
    monkeypatch.setattr(conversations, "LARGEST_KEPT", 10)
    drop(window, pdfs.write(tmp_path / "a.pdf", 4, (600, 100)))
    qtbot.waitUntil(window.chat_panel.describe_button.isEnabled, timeout=PATIENCE)
    for keys in ("Ctrl+PgDown", "Ctrl+PgDown", "Ctrl+3"):
        qtbot.keySequence(window.focusWidget(), keys)
    qtbot.waitUntil(lambda: bool(window.chat_panel.transcript.exchanges), timeout=PATIENCE)
    finished(qtbot, window)
    conversation = window.workspace.chat_controller.conversation
    (page,) = conversation.messages(conversation.questions[0])[0].pictures
    assert (page.page, page.document, conversation.singled_out(conversation.questions[0])) == (
        3,
        None,
        ["a.pdf, page 3"],
    )

    def pages_asked_about():
        window.workspace.new_conversation()
        (message, *_) = reopen(qtbot, window, conversation.head.token).messages()
        return [each.document.chosen if each.document else each.page for each in message.pictures]

    assert pages_asked_about() == [(1, 2, 3, 4)]
    pdfs.write(tmp_path / "a.pdf", 5, (600, 100))
    assert pages_asked_about() == [1, 3]
    assert re.match("a.pdf has been moved or changed.* still has pages 1, 3,", window.banner_text.text())
    assert window.chat_panel.describe_button.isEnabled()


@pytest.mark.parametrize("typed", ["sésame", ""])
def test_a_locked_document_stays_locked_in_the_history_and_asks_again(qtbot, window, tmp_path, home, typed):
    def answer(dialog):
        dialog.findChild(QLineEdit).setText(typed)
        dialog.done(bool(typed))

    file = pdfs.write(tmp_path / "pay.pdf", 2, (600, 100), password="sésame")
    shown = loaded(Unlocked("pay.pdf", file, "sésame"))
    token = keep([shown], Pictures((shown.stored,)), asked_about([]))
    stored = [path.read_bytes() for path in home.rglob("*") if path.is_file()]
    assert Path(file).read_bytes() in stored
    assert not any(spelt in each for each in stored for spelt in ("sésame".encode(), rb"s\u00e9same"))
    when_asked(answer)
    assert bool(reopen(qtbot, window, token).staged[0].picture.document) == bool(typed)
    assert ("still has page 1," in window.banner_text.text()) != bool(typed)


def test_read_text_gives_a_pages_own_words_and_offers_the_reader_for_a_scan(qtbot, hub, window, tmp_path):
    tiny_reader.publish(hub, tmp_path / "published")
    drop(window, letters.pdf(tmp_path / "letter.pdf"))
    qtbot.waitUntil(window.chat_panel.describe_button.isEnabled, timeout=PATIENCE)
    for keys in ("Ctrl+PgDown", "Ctrl+PgDown", "Ctrl+4"):
        press(qtbot, window, keys)
    assert finished(qtbot, window).text == "The ferry is free on Sundays.\n\nAmount due: 41.20"
    assert not window.offer_button.isVisible()

    drop(window, pictures.saved(letters.scan(), tmp_path / "scan.png"))
    qtbot.waitUntil((button := window.workspace.text_tools.reader_button).isVisible, timeout=PATIENCE)
    press(qtbot, window, "Ctrl+4")
    qtbot.waitUntil(window.offer_button.isVisible, timeout=PATIENCE)
    assert window.banner_text.text().startswith("The text reader is not installed")
    click(qtbot, window.offer_button)
    qtbot.waitUntil(button.isHidden, timeout=PATIENCE)
    assert window.library.readers == ["latin"]


def test_text_that_was_read_keeps_its_lines_and_tables_and_is_not_markdown(qtbot):
    text = "# 1. *Bill*\n<b>No</b>\n\nItem\tCount\n\t2\n\nEnd"
    qtbot.addWidget(reply := ReplyText())
    reply.show_text(text, is_literal=True)
    assert reply.toPlainText().startswith("# 1. *Bill*\n<b>No</b>\n")
    (table,) = reply.document().rootFrame().childFrames()
    cells = [table.cellAt(row, column).firstCursorPosition().block().text() for row in (0, 1) for column in (0, 1)]
    assert cells == ["Item", "Count", "", "2"]
    reply.selectAll()
    qtbot.keyClick(reply, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    assert QGuiApplication.clipboard().text() == text
