"""A real window, on a virtual screen where there is Xvfb."""

import gc
import os
import shutil
import subprocess

import pytest


@pytest.fixture(scope="session")
def qapp_args():
    if not shutil.which("Xvfb"):
        yield ["desktop-vlm"]
        return
    # -terminate: the server outlives Qt, which would abort without it, and ends with its last client.
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1400x900x24", "-terminate", "-nolisten", "tcp"]
    server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    with server.stdout:
        os.environ.update(DISPLAY=f":{int(server.stdout.readline())}", QT_QPA_PLATFORM="xcb")
    yield ["desktop-vlm"]


@pytest.fixture(scope="module", autouse=True)
def garbage_on_the_ui_thread(qapp):
    """As in the app. Closed windows are garbage, and freeing one on a worker thread can hang the next."""
    import shiboken6

    from desktop_vlm.ui.window.app import GarbageCollector

    collector = GarbageCollector(qapp)
    yield
    shiboken6.delete(collector)
    gc.collect()
    gc.enable()


def pytest_itemcollected(item):
    """pytest-qt hears Qt with a handler in Python, which can deadlock: see ui/system/qt_messages.py."""
    item.add_marker(pytest.mark.no_qt_log)


@pytest.fixture(autouse=True)
def apart_from_the_desktop(monkeypatch, tmp_path):
    """No test reaches the voice, the microphone or the portals of whoever runs it."""
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={tmp_path}/no-bus")
    monkeypatch.setenv("SPEECHD_ADDRESS", f"unix_socket:{tmp_path}/no-voice")
    monkeypatch.setenv("SPEECHD_CMD", "/bin/false")  # which the library would start, finding none
    monkeypatch.setenv("PULSE_SERVER", f"unix:{tmp_path}/no-sound")
    monkeypatch.setenv("PIPEWIRE_REMOTE", f"{tmp_path}/no-sound")
    monkeypatch.delenv("XDG_SESSION_TYPE", raising=False)


@pytest.fixture
def open_window(qtbot):
    from desktop_vlm.models import store
    from desktop_vlm.ui.window.main_window import Window

    def opener(model):
        window = Window(store.locate(model))
        qtbot.addWidget(window)
        with qtbot.waitActive(window):
            window.show()
            window.activateWindow()
        return window

    return opener
