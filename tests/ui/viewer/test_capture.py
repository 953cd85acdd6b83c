import subprocess
import threading
from contextlib import suppress

import pytest
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QApplication

from desktop_vlm.ui.capture import active_window, portal, screenshot
from desktop_vlm.ui.capture.region_picker import RegionPicker
from desktop_vlm.ui.viewer.image_loading import from_qt, to_qt
from tests.support import desktop, pictures

SENDER = (0x12, 0x34, 0x56)


@pytest.fixture(autouse=True)
def no_fading(monkeypatch):
    desktop.need("Xvfb")
    monkeypatch.setattr(screenshot, "_FADE_MS", 20)


def picking(harness, keys="Ctrl+G"):
    harness.until(harness.isActiveWindow)
    harness.keys(keys)
    harness.until(lambda: isinstance(QApplication.activeWindow(), RegionPicker))
    assert not harness.isVisible()
    return QApplication.activeWindow()


def test_the_screen_a_region_and_the_window_in_front_on_x11(qtbot, harness, sender):
    sender("file", "none")
    harness.move(560, 250)  # over the other program
    harness.raise_()
    place = harness.geometry()
    harness.opener.screen_capture.capture(region=False)
    harness.until(lambda: harness.given and harness.isActiveWindow())
    (screen,) = harness.wait_for_pictures()
    assert (screen.name, screen.image.size, screen.image.getpixel((700, 400))) == ("Screenshot", (1400, 900), (0, 0, 0))
    assert (harness.isVisible(), harness.geometry()) == (True, place)

    qtbot.keyClick(picking(harness), Qt.Key_Escape)
    assert (harness.isVisible(), harness.pending, harness.faults) == (True, 0, [])
    harness.drag(QPoint(1200, 650), QPoint(1300, 750), picking(harness))
    assert harness.wait_for_pictures()[0].image.size == (100, 100)

    harness.move(0, 0)
    other = desktop.xdotool("search", "--onlyvisible", "--name", "nder$").split()[-1]
    desktop.xdotool("windowfocus", "--sync", other)
    harness.until(lambda: not harness.isActiveWindow())
    seen = []
    harness.opener.capture_front(lambda: seen.append(harness.image_panel.pictures[0].picture))
    harness.until(lambda: seen)
    assert (seen[0].name, seen[0].image.size) == ("Window: Sénder", (120, 80))
    assert seen[0].image.getpixel((60, 40)) == SENDER
    assert not harness.isActiveWindow()


def test_a_region_of_a_scaled_screen_has_its_own_pixels_by_mouse_and_by_keyboard(qtbot, harness):
    shot, taken = pictures.noise(size=(2100, 1350)), []  # at 150%
    picker = RegionPicker(QGuiApplication.primaryScreen(), to_qt(shot), 1, 1)
    qtbot.addWidget(picker)
    picker.picked.connect(taken.append)
    picker.cover()
    for keys in ("Right", "Right", "Shift+Left", "Shift+Left", "Return"):
        qtbot.keySequence(picker, keys)
    harness.drag(QPoint(300, 200), QPoint(100, 100), picker)
    assert [*map(from_qt, taken)] == [shot.crop((630, 338, 1470, 1012)), shot.crop((150, 150, 450, 300))]


def test_of_several_screens_one_is_chosen_by_keyboard(qtbot, harness, monkeypatch):
    monkeypatch.setattr(QGuiApplication, "screens", lambda: [QGuiApplication.primaryScreen()] * 2)
    first = picking(harness, "Ctrl+Shift+G")
    qtbot.keyClick(first, Qt.Key_Tab)
    harness.until(lambda: QApplication.activeWindow() not in (first, None))
    assert QApplication.activeWindow().windowTitle() == "Capture screen 2 of 2"
    qtbot.keyClick(QApplication.activeWindow(), Qt.Key_Return)
    assert harness.wait_for_pictures()[0].image.size == (1400, 900)
    assert not harness.opener.screen_capture.pickers


def test_a_failed_capture_is_told_and_nothing_is_described(harness, monkeypatch):
    monkeypatch.setenv("DISPLAY", "no screen")
    harness.opener.capture_front(lambda: harness.faults.append("described"))
    harness.wait_for_pictures()
    (fault,) = harness.faults
    assert "cannot be captured" in fault


def test_x11_takes_the_window_managers_word_with_the_frame_and_without_the_shadow(qtbot, harness):
    desktop.need("xprop")

    def put(where, name, kind, value):
        subprocess.run(["xprop", *where, "-f", name, kind, "-set", name, value], check=True)

    harness.setGeometry(100, 100, 600, 500)
    harness.setWindowTitle("Two\nlines")
    harness.until(lambda: active_window.front_window().content.size == (600, 500))
    put(("-id", str(harness.winId())), "_NET_FRAME_EXTENTS", "32c", "1,2,130,4")
    put(("-id", str(harness.winId())), "_GTK_FRAME_EXTENTS", "32c", "10,10,0,0")
    window = active_window.front_window()
    assert (window.name, window.content.size) == ("Window: Two lines", (583, 604))
    put(("-root",), "_NET_ACTIVE_WINDOW", "32c", "12345")  # which has just closed
    try:
        assert active_window.front_window().content.size == (1400, 900)
    finally:
        subprocess.run(["xprop", "-root", "-remove", "_NET_ACTIVE_WINDOW"], check=True)


class Portal:
    """Answers each request with the next of `responses`, or with None not at all."""

    def __init__(self, file):
        from jeepney import message_bus
        from jeepney.io.blocking import open_dbus_connection

        self.file, self.targets, self.responses, self.requests = file, None, [], []
        self._bus = open_dbus_connection("SESSION")
        self._bus.send_and_get_reply(message_bus.RequestName("org.freedesktop.portal.Desktop"))
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self):
        from jeepney import DBusAddress, HeaderFields, new_method_return, new_signal

        with suppress(OSError), self._bus as bus:  # until the bus ends
            while call := bus.receive():
                member, caller = map(call.header.fields.get, (HeaderFields.member, HeaderFields.sender))
                if member == "GetAll":
                    facts = {"AvailableTargets": ("u", self.targets)} if self.targets else {}
                    bus.send(new_method_return(call, "a{sv}", ({"version": ("u", 2 + len(facts)), **facts},)))
                elif member == "Close":
                    self.requests.append("closed")
                elif member == "Screenshot":
                    options = {name: value for name, (_, value) in call.body[1].items()}
                    folder = f"/org/freedesktop/portal/desktop/request/{caller[1:].replace('.', '_')}"
                    handle = f"{folder}/{options.pop('handle_token')}"
                    self.requests.append(options)
                    if (response := self.responses.pop(0)) == 0:
                        Image.new("RGB", (30, 20), "red").save(self.file)
                    # Another request's comes first, and both before the reply.
                    for path, code in ((f"{folder}/other", 1), (handle, response))[: 1 + (response is not None)]:
                        request = DBusAddress(path, interface="org.freedesktop.portal.Request")
                        bus.send(new_signal(request, "Response", "ua{sv}", (code, {"uri": ("s", self.file.as_uri())})))
                    bus.send(new_method_return(call, "o", (handle,)))


@pytest.fixture
def wayland(monkeypatch, tmp_path, apart_from_the_desktop):
    with desktop.session_bus() as address:
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", address)
        monkeypatch.setenv("XDG_SESSION_TYPE", "wayland")
        yield lambda: Portal(tmp_path / "Écran 100%.png")


def capture(harness, what):
    if what == "front":
        harness.opener.capture_front(lambda: None)
    else:
        harness.opener.screen_capture.capture(region=what == "region")
        assert not harness.isVisible()
        harness.until(harness.isVisible)
    return harness.wait_for_pictures()


@pytest.mark.parametrize(
    "what, targets, responses, requests",
    [
        ("screen", None, [0], [{"interactive": False}]),
        ("region", None, [0], [{"interactive": True}]),
        ("region", 5, [0], [{"target": 4, "interactive": False}]),
        ("front", 15, [0], [{"target": 8, "interactive": False}]),
        ("front", 5, [2, 0], [{"interactive": False}, {"interactive": True}]),
    ],
)
def test_wayland_asks_the_portal_and_leaves_no_file(harness, wayland, what, targets, responses, requests):
    mock = wayland()
    mock.targets, mock.responses = targets, [*responses]
    assert capture(harness, what)[0].image.getcolors() == [(600, (255, 0, 0))]
    assert (mock.requests, mock.file.exists(), harness.faults) == (requests, False, [])


def test_a_portal_that_is_missing_cancelled_refusing_or_silent_gives_the_window_back(harness, wayland, monkeypatch):
    assert not capture(harness, "screen")
    mock = wayland()
    mock.responses = [1, 1, 2, None]
    for what in ("screen", "front", "region"):
        assert not capture(harness, what)
    monkeypatch.setattr(portal, "_CHOICE_S", 0.05)
    assert not capture(harness, "region")
    harness.until(lambda: mock.requests[-1] == "closed")
    assert [fault.partition(".")[0] for fault in harness.faults] == [
        "This desktop has no screenshot portal",
        "The desktop refused the screenshot",
        "The desktop did not answer with a screenshot",
    ]
