"""The switch that shares the window's model, in the real window."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication

from desktop_vlm import paths
from desktop_vlm.settings import load_settings, save_settings
from desktop_vlm.ui.models import idle_unloader
from tests.support.processes import engines
from tests.support.serving import call, complaint, encoded, picture, send
from tests.support.window import PATIENCE, click
from tests.ui.test_settings_dialog import open_settings, retype


@pytest.fixture
def holder():
    """Another program, which has taken a port."""
    with socket.create_server(("127.0.0.1", 0)) as taken:
        yield taken


def meanwhile(qtbot, work):
    with ThreadPoolExecutor(1) as pool:
        qtbot.waitUntil((future := pool.submit(work)).done, timeout=PATIENCE)
    return future.result()


def is_free(port):
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


def test_the_switch_shares_the_loaded_model_and_shows_its_address(qtbot, open_window, tiny, holder, monkeypatch):
    taken = holder.getsockname()[1]
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    save_settings(port=taken, rest_minutes=0)
    window = open_window(tiny)
    dialog, page = open_settings(qtbot, window, "sharing")
    assert not (page.switch.isChecked() or page.ollama.text() or page.copy_buttons[page.ollama].isEnabled())

    qtbot.keyClick(page.switch, Qt.Key.Key_Space)
    qtbot.waitUntil(lambda: f"Port {taken} is taken" in page.port.accessibleDescription(), timeout=PATIENCE)
    assert not page.ollama.text()
    retype(qtbot, page.port, f"{port}\t")
    qtbot.waitUntil(lambda: page.ollama.text() == f"http://127.0.0.1:{port}", timeout=PATIENCE)
    click(qtbot, page.copy_buttons[page.openai])
    assert QGuiApplication.clipboard().text() == f"http://127.0.0.1:{port}/v1"
    assert (load_settings().shares_model, load_settings().port) == (True, port)

    qtbot.waitUntil(lambda: window.status.doing.text() == "Ready", timeout=PATIENCE)
    (engine,) = engines()
    asked = {"model": page.model.text(), "prompt": "What is this?", "images": [encoded(picture())]}
    connection = send(port, "/api/generate", asked | {"options": {"num_predict": 400, "temperature": 5, "seed": 1}})
    response = meanwhile(qtbot, connection.getresponse)
    monkeypatch.setattr(idle_unloader, "MINUTE_MS", 1)
    window.preferences.change(rest_minutes=1)
    assert engines() == [engine] and not list(paths.features().glob("*"))
    assert json.loads(meanwhile(qtbot, response.read).splitlines()[-1])["eval_count"] == 400
    connection.close()
    qtbot.waitUntil(lambda: window.model_controller.is_released, timeout=PATIENCE)

    window.preferences.change(rest_minutes=0)
    short = asked | {"options": {"num_predict": 2}, "stream": False}
    assert meanwhile(qtbot, lambda: call(port, "/api/generate", short)).json["eval_count"] == 2
    qtbot.waitUntil(lambda: window.status.doing.text() == "Ready", timeout=PATIENCE)

    qtbot.keyClick(page.switch, Qt.Key.Key_Space)
    qtbot.waitUntil(lambda: is_free(port), timeout=PATIENCE)
    assert not page.ollama.text()
    dialog.accept()


def test_sharing_that_was_left_on_returns_or_says_why_not(qtbot, open_window, holder):
    save_settings(shares_model=True, port=(port := holder.getsockname()[1]))
    window = open_window("smolvlm-256m")  # which is not installed
    qtbot.waitUntil(lambda: f"Port {port} is taken" in window.banner_text.text(), timeout=PATIENCE)
    window.close()
    holder.close()

    window = open_window("smolvlm-256m")
    qtbot.waitUntil(lambda: bool(window.sharing.url), timeout=PATIENCE)
    assert call(port, "/api/tags").json == {"models": []}
    assert "No model is loaded" in complaint(call(port, "/api/generate", {"prompt": "Hello"}), "/api/", 503)
    window.close()
    qtbot.waitUntil(lambda: is_free(port), timeout=PATIENCE)
