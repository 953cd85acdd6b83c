"""The system-wide shortcut: on a real X server, against a portal on a private bus, and against stand-in libraries."""

import ctypes
import queue
import subprocess
import sys
import threading
from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from hypothesis import given, strategies
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog

from desktop_vlm.errors import UsageError
from desktop_vlm.ui.accessibility.hotkey import mac, windows
from desktop_vlm.ui.accessibility.hotkey.base import Chord
from desktop_vlm.ui.accessibility.hotkey.global_hotkey import Hotkey
from desktop_vlm.ui.settings.pages import KeysField
from desktop_vlm.ui.widgets.basic import button, row
from tests.support import desktop
from tests.support.window import PATIENCE

RIVAL = """
import sys
from PySide6.QtGui import QGuiApplication
from desktop_vlm.ui.accessibility.hotkey.global_hotkey import Hotkey
app, hotkey = QGuiApplication([]), Hotkey()
hotkey.hold("Ctrl+Alt+F11")
app.processEvents()
print(hotkey.outcome, flush=True)
sys.stdin.read()
"""


@pytest.fixture
def hotkey(qtbot):
    def hold(keys):
        hotkey.hold(keys)
        qtbot.waitUntil(lambda: hotkey.outcome is not None, timeout=PATIENCE)
        return hotkey.outcome

    hotkey = Hotkey()
    hotkey.register, hotkey.presses = hold, []
    hotkey.pressed.connect(lambda: hotkey.presses.append(hotkey.keys))
    yield hotkey
    hotkey.release()


def test_x11_gives_us_the_keys_and_no_others_whatever_the_locks(qtbot, hotkey):
    assert hotkey.register("Meta+Shift+D") == "held"
    desktop.press("d super+d ctrl+super+shift+d super+shift+d Num_Lock Caps_Lock super+shift+d Num_Lock Caps_Lock")
    qtbot.waitUntil(lambda: len(hotkey.presses) == 2)
    assert hotkey.register("Ctrl+F12") == "held"
    desktop.press("super+shift+d")
    desktop.xdotool("keydown", "ctrl+F12", "sleep", "0.9", "keyup", "ctrl+F12")  # long enough to repeat
    qtbot.waitUntil(lambda: len(hotkey.presses) >= 3)
    assert hotkey.presses == ["Meta+Shift+D", "Meta+Shift+D", "Ctrl+F12"]


def test_keys_that_another_program_has_are_named_and_can_be_had_once_it_has_gone(qtbot, hotkey):
    with desktop.running(sys.executable, "-c", RIVAL, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as rival:
        assert rival.stdout.readline() == b"held\n"
        assert hotkey.register("Ctrl+Alt+F11") == "taken"
        assert hotkey.fault.startswith("Another program has Ctrl+Alt+F11")
    qtbot.waitUntil(lambda: hotkey.register("Ctrl+Alt+F11") == "held")
    assert not hotkey.fault


@pytest.mark.parametrize("keys", ["D", "Shift+D", "Ctrl+Tab", "Ctrl+D, Ctrl+E", "Ctrl+", "nonsense", "Ctrl+F13"])
def test_keys_that_would_spoil_typing_or_cannot_work_are_refused(hotkey, keys):
    hotkey.hold(keys)
    assert "needs Ctrl, Alt or the logo key" in hotkey.fault


@given(strategies.lists(strategies.sampled_from(["Ctrl", "alt", "Shift", "F1", "F", "é", "7", ",", "\0", ""])))
def test_any_stored_text_is_a_chord_or_a_clear_refusal(pieces):
    try:
        chord = Chord.parse("+".join(pieces))
    except UsageError:
        return
    assert chord.modifiers & {"Ctrl", "Alt"}
    assert chord.key in pieces


@contextmanager
def portal(monkeypatch, answer):
    """Follows the GlobalShortcuts specification. `answer` is the person's: 0 to agree, 1 to decline."""
    from jeepney import DBusAddress, HeaderFields, MessageType, message_bus, new_error, new_method_return, new_signal
    from jeepney.io.threading import ReceiveStopped, open_dbus_connection

    root, state = "/org/freedesktop/portal/desktop", SimpleNamespace(bound=[])

    def serve(call):
        method, sender = call.header.fields[HeaderFields.member], call.header.fields[HeaderFields.sender]
        if method not in ("CreateSession", "BindShortcuts"):
            return bus.send(new_error(call, "org.freedesktop.DBus.Error.UnknownMethod"))
        who, options = sender[1:].replace(".", "_"), call.body[-1]
        if method == "CreateSession":
            state.session = f"{root}/session/{who}/{options['session_handle_token'][1]}"
            response = (0, {"session_handle": ("s", state.session)})
        else:
            assert (call.header.fields[HeaderFields.signature], call.body[0]) == ("oa(sa{sv})sa{sv}", state.session)
            state.bound = call.body[1]
            granted = [(name, {"trigger_description": ("s", "Super+Y")}) for name, _ in state.bound]
            response = (answer, {} if answer else {"shortcuts": ("a(sa{sv})", granted)})
        handle = f"{root}/request/{who}/{options['handle_token'][1]}"
        request = DBusAddress(handle, interface="org.freedesktop.portal.Request")
        bus.send(new_signal(request, "Response", "ua{sv}", response))  # even before the reply, as may happen
        return bus.send(new_method_return(call, "o", (handle,)))

    def listen():
        try:
            while True:
                if (message := bus.receive()).header.message_type is MessageType.method_call:
                    serve(message)
                elif message.body == (1,):  # the name is ours
                    is_ready.set()
        except ReceiveStopped:
            pass

    def activate(session, name):
        shortcuts = DBusAddress(root, interface="org.freedesktop.portal.GlobalShortcuts")
        bus.send(new_signal(shortcuts, "Activated", "osta{sv}", (session, name, 0, {})))

    with desktop.session_bus() as address, open_dbus_connection(address) as bus:
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", address)
        state.activate, is_ready, thread = activate, threading.Event(), threading.Thread(target=listen)
        thread.start()
        try:
            bus.send(message_bus.RequestName("org.freedesktop.portal.Desktop"))
            assert is_ready.wait(60)
            yield state
        finally:
            bus.interrupt()
            thread.join()


def test_on_wayland_the_portal_binds_the_keys_and_has_the_last_word_on_them(qtbot, hotkey, monkeypatch):
    monkeypatch.setenv("XDG_SESSION_TYPE", "wayland")
    threads = set(threading.enumerate())
    with portal(monkeypatch, answer=0) as folder_controller:
        assert hotkey.register("Meta+Shift+D") == "held"
        ((name, options),) = folder_controller.bound
        assert options == {
            "description": ("s", "Read or describe the window in front"),
            "preferred_trigger": ("s", "SHIFT+LOGO+d"),
        }
        for session, shortcut in (
            (folder_controller.session, "another"),
            ("/elsewhere", name),
            (folder_controller.session, name),
        ):
            folder_controller.activate(session, shortcut)
        qtbot.waitUntil(lambda: bool(hotkey.presses))
        hotkey.release()
        qtbot.waitUntil(lambda: len(set(threading.enumerate()) - threads) == 1)  # the portal's own
    assert (hotkey.presses, hotkey.fault) == (["Super+Y"], "")


def test_on_wayland_a_refusal_or_a_missing_portal_is_explained(hotkey, monkeypatch):
    monkeypatch.setenv("XDG_SESSION_TYPE", "wayland")
    assert hotkey.register("Ctrl+F2") == "unavailable"  # no bus
    with desktop.session_bus() as address:
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", address)
        assert hotkey.register("Ctrl+F2") == "unavailable"
        assert "does not offer system-wide shortcuts" in hotkey.fault
    with portal(monkeypatch, answer=1):
        assert hotkey.register("Ctrl+F2") == "declined"
        assert "did not allow Ctrl+F2" in hotkey.fault


# The numbers below are those of WinUser.h, and of Carbon's Events.h and CarbonEvents.h.
@pytest.mark.parametrize(
    ("keys", "modifiers", "key", "is_free"),
    [("Meta+Shift+D", 0x400C, 0x44, True), ("Ctrl+F12", 0x4002, 0x7B, True), ("Alt+Space", 0x4001, 0x20, False)],
)
def test_windows_is_asked_for_the_keys_and_gets_them_back(monkeypatch, keys, modifiers, key, is_free):
    def next_message(place, *_):
        place._obj.message = messages.get()
        return int(place._obj.message != 0x12)

    messages, listener = queue.SimpleQueue(), Mock()
    user32 = Mock(GetMessageW=next_message, PostThreadMessageW=lambda _, kind, *__: messages.put(kind) or 1)
    user32.RegisterHotKey.return_value = int(is_free)
    monkeypatch.setattr(ctypes, "CDLL", {"user32": user32}.get)
    release = windows.hold(Chord.parse(keys), listener)
    for kind in (0x113, 0x312):  # a timer's, and ours
        messages.put(kind)
    release()
    user32.RegisterHotKey.assert_called_once_with(None, 1, modifiers, key)
    user32.UnregisterHotKey.assert_called_once_with(None, 1)
    listener.report.assert_called_once_with("held" if is_free else "taken")
    listener.press.assert_called_once()


@pytest.mark.parametrize(
    ("keys", "modifiers", "key", "status"),
    [
        ("Meta+Shift+D", 0x1200, 0x02, 0),
        ("Ctrl+M", 0x100, 0x2E, 0),
        ("Ctrl+0", 0x100, 0x1D, 0),
        ("Ctrl+Alt+F10", 0x900, 0x6D, 0),
        ("Ctrl+Space", 0x100, 0x31, -9878),
    ],
)
def test_macos_is_asked_for_the_keys_and_gets_them_back(monkeypatch, keys, modifiers, key, status):
    def giving(result):
        return lambda *arguments: setattr(arguments[-1]._obj, "value", None if result else 7) or result

    carbon, listener = Mock(), Mock()
    carbon.GetApplicationEventTarget.return_value = 1
    carbon.InstallEventHandler.side_effect, carbon.RegisterEventHotKey.side_effect = giving(0), giving(status)
    monkeypatch.setattr(ctypes, "CDLL", lambda _: carbon)
    release = mac.hold(Chord.parse(keys), listener)
    assert carbon.RegisterEventHotKey.call_args.args[:2] == (key, modifiers)
    listener.report.assert_called_once_with("taken" if status else "held")
    _, handler, _, kind, *_ = carbon.InstallEventHandler.call_args.args
    assert (kind._obj.code, kind._obj.number, handler(None, None, None)) == (0x6B657962, 5, 0)
    listener.press.assert_called_once()
    release()
    assert (carbon.UnregisterEventHotKey.call_count, carbon.RemoveEventHandler.call_count) == (int(not status), 1)


def test_the_field_takes_keys_by_their_being_pressed_and_never_traps_the_keyboard(qtbot):
    dialog, field, other, chosen = QDialog(), KeysField("Ctrl+F2"), button("&Other", pytest.fail), []
    dialog.setLayout(row(field, other))
    field.chosen.connect(chosen.append)
    qtbot.addWidget(dialog)
    with qtbot.waitActive(dialog):
        dialog.show()
        dialog.activateWindow()
    with qtbot.waitSignal(field.refused):
        qtbot.keyClick(field, Qt.Key.Key_D)
    qtbot.keyClick(field, Qt.Key.Key_Backspace)
    qtbot.keyClick(field, Qt.Key.Key_O, Qt.KeyboardModifier.AltModifier)
    assert (chosen, field.text()) == (["", "Alt+O"], "Alt+O")
    qtbot.keyClick(field, Qt.Key.Key_Tab)
    assert other.hasFocus()
    qtbot.keyClick(field, Qt.Key.Key_Escape)
    assert dialog.isHidden()
