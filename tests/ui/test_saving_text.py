"""Saving the print of what is open, from the window."""

import re

import pypdfium2
import pytest

from tests.support import letters
from tests.support.folder_window import save_as
from tests.support.window import PATIENCE, click

LINES = [text for page in letters.PAGES for _, _, text in page]


@pytest.fixture
def window(qtbot, open_window, tiny, tmp_path):
    window = open_window(tiny)
    window.open_pictures([letters.pdf(tmp_path / "letter.pdf")])
    qtbot.waitUntil(window.workspace.text_tools.save_button.isVisible, timeout=PATIENCE)
    return window


def save(qtbot, window, file):
    window.banner_text.clear()
    save_as(file)
    click(qtbot, window.workspace.text_tools.save_button)
    qtbot.waitUntil(lambda: bool(window.banner_text.text()), timeout=PATIENCE)
    return window.banner_text.text()


def test_every_page_is_saved_as_the_kind_of_file_that_is_named(qtbot, window, tmp_path):
    for name in ("a.txt", "a.md", "a.pdf"):
        file = tmp_path / name
        assert save(qtbot, window, file).startswith(f"Saved {len(letters.PAGES)} pages")
        if name == "a.pdf":
            with pypdfium2.PdfDocument(file) as pdf:
                text = "".join(page.get_textpage().get_text_range() for page in pdf)
        else:
            text = file.read_text("utf-8")
        assert [line for line in LINES if line.replace(" ", "") not in re.sub(r"[\s\\]", "", text)] == [], name
        assert ("| Kettle" in text) == (name == "a.md")


def test_the_document_itself_is_never_written_over(qtbot, window, tmp_path, monkeypatch):
    before = (file := tmp_path / "letter.pdf").read_bytes()
    monkeypatch.setattr("desktop_vlm.ui.widgets.dialogs.chosen", lambda _: file)
    click(qtbot, window.workspace.text_tools.save_button)
    qtbot.waitUntil(lambda: "Choose another name" in window.banner_text.text(), timeout=PATIENCE)
    assert file.read_bytes() == before
