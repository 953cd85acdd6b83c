"""The home after the window has been used, as another user of the computer finds it."""

from unittest.mock import Mock

from desktop_vlm import settings
from desktop_vlm.ui.system import log
from tests.support import pictures
from tests.support.permissions import open_to_others, pytestmark, usual_umask  # noqa: F401  (a mark and a fixture)
from tests.support.window import drop, finished, type_question


def test_a_home_after_a_conversation_and_errors(qtbot, open_window, tiny, home, tmp_path, monkeypatch):
    window = open_window(tiny)
    window.preferences.change(max_tokens=2)
    drop(window, pictures.saved(pictures.noise(), tmp_path / "a.png"))
    type_question(qtbot, window, "What?")
    finished(qtbot, window)
    qtbot.waitUntil(lambda: any(home.glob("history-pictures/*")))
    window.close()
    settings.save_settings(folder=str(tmp_path))
    monkeypatch.setattr(log, "FILE_BYTES", 10)
    monkeypatch.setattr(log, "faulthandler", Mock())  # pytest's own stays on
    log.CrashLog().close()
    for entry in ("one", "two"):
        log.Log().write(entry)
    assert len(log.files()) > 1
    assert not open_to_others(home)
