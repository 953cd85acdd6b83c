"""What is said beside an answer, in the window and in its exports."""

import sys

import pytest

from desktop_vlm.history.exporting import export
from tests.support import pictures
from tests.support.window import drop, finished, type_question


@pytest.mark.parametrize("suffix", ["md", "html"])
def test_unread_frames_and_a_cut_off_answer_are_shown_and_exported(qtbot, open_window, tiny, tmp_path, suffix):
    window = open_window(tiny)
    window.preferences.change(max_tokens=16)
    pictures.noise().save(tmp_path / "film.gif", save_all=True, append_images=[pictures.noise(8), pictures.noise(9)])
    drop(window, tmp_path / "film.gif")
    exchange = type_question(qtbot, window, "What?")
    assert finished(qtbot, window).stop == "length"
    remarks = ["Only frame 1 of 3 of the animation was read.", "The answer was cut off at the length limit."]
    assert exchange.note.isVisible()
    assert exchange.note.text().splitlines() == remarks
    talk = window.workspace.chat_controller.conversation
    export(talk.record, talk.pictures, file := tmp_path / f"talk.{suffix}")
    for text in (exchange.spoken(), file.read_text(encoding="utf-8")):
        assert all(remark in text for remark in remarks)


@pytest.mark.skipif(sys.platform == "win32", reason="a name cannot hold a line break there")
def test_a_name_with_a_line_break_stays_on_one_line(qtbot, open_window, tiny, tmp_path):
    window = open_window(tiny)
    (tmp_path / "empty\nAll is well.png").touch()
    drop(window, pictures.saved(pictures.noise(), tmp_path / "a\nb.png"), tmp_path / "empty\nAll is well.png")
    qtbot.waitUntil(window.banner_text.isVisible)
    assert [shown.picture.name for shown in window.image_panel.pictures] == [r"a\nb.png"]
    (line,) = window.banner_text.text().splitlines()
    assert line.startswith(r"empty\nAll is well.png is empty")
