"""Wayland: the desktop's GlobalShortcuts portal, which may ask the person first, and may choose other keys."""

import socket
import threading
from collections import deque
from contextlib import suppress
from typing import Any

from jeepney import DBusAddress, DBusErrorResponse, HeaderFields, MatchRule, message_bus, new_method_call
from jeepney.io.blocking import DBusConnection, open_dbus_connection
from jeepney.wrappers import unwrap_msg
from PySide6.QtGui import QGuiApplication

from desktop_vlm.language import tr
from desktop_vlm.ui.accessibility.hotkey.base import Chord, Listener, Release

_DESKTOP, _PATH = "org.freedesktop.portal.Desktop", "/org/freedesktop/portal/desktop"
_SHORTCUTS = DBusAddress(_PATH, _DESKTOP, "org.freedesktop.portal.GlobalShortcuts")
_REGISTRY = DBusAddress(_PATH, _DESKTOP, "org.freedesktop.host.portal.Registry")
_MODIFIERS = {"Ctrl": "CTRL", "Alt": "ALT", "Shift": "SHIFT", "Meta": "LOGO"}
_TIMEOUT_S = 30  # for a reply. The person's own answer may take as long as it likes.


def hold(chord: Chord, listener: Listener) -> Release:
    session = _Session(chord, listener, QGuiApplication.desktopFileName() or "desktop-vlm")
    threading.Thread(target=session.run, daemon=True).start()
    return session.end


class _Session:
    """It lasts as long as its connection to the bus."""

    def __init__(self, chord: Chord, listener: Listener, app_id: str) -> None:
        self._listener, self._app_id = listener, app_id
        key = chord.key if chord.function_number else chord.key.lower()
        self._trigger = "+".join([*(name for own, name in _MODIFIERS.items() if own in chord.modifiers), key])
        self._id = f"describe-{self._trigger}"  # desktops keep the keys first bound to an id, whatever is asked later
        self._bus: DBusConnection | None = None
        self._is_ended = False
        self._signals: deque[Any] = deque()

    def run(self) -> None:
        try:
            with open_dbus_connection() as bus:
                self._bus = bus
                if not self._is_ended:
                    self._listen(bus)
        except (OSError, KeyError, ValueError, RuntimeError, DBusErrorResponse):  # no bus, no portal, or `end`
            self._listener.report("unavailable")

    def end(self) -> None:
        self._is_ended = True
        if self._bus:
            with suppress(OSError):
                self._bus.sock.shutdown(socket.SHUT_RDWR)

    def _listen(self, bus: DBusConnection) -> None:
        def request(method: str, signature: str, *arguments: object, **options: tuple[str, str]) -> Any:
            body = (*arguments, {"handle_token": ("s", method), **options})
            (handle,) = call(new_method_call(_SHORTCUTS, method, signature, body))
            while (signal := self._next(bus))[:2] != (handle, "Response"):
                pass
            status, results = signal[2]
            return None if status else results

        def call(message: Any) -> Any:
            return unwrap_msg(bus.send_and_get_reply(message, timeout=_TIMEOUT_S))

        bus.filter(MatchRule(type="signal"), queue=self._signals)
        for interface in ("org.freedesktop.portal.Request", _SHORTCUTS.interface):
            call(message_bus.AddMatch(MatchRule(type="signal", sender=_DESKTOP, interface=interface)))
        with suppress(DBusErrorResponse):  # older portals, and sandboxes, work out who we are by themselves
            call(new_method_call(_REGISTRY, "Register", "sa{sv}", (self._app_id, {})))
        if not (made := request("CreateSession", "a{sv}", session_handle_token=("s", "describe"))):
            raise RuntimeError("no session")
        session = made["session_handle"][1]
        options = {
            "description": ("s", tr("Read or describe the window in front")),
            "preferred_trigger": ("s", self._trigger),
        }
        bound = request("BindShortcuts", "oa(sa{sv})sa{sv}", session, [(self._id, options)], "") or {}
        self._report(bound.get("shortcuts", ("", []))[1])
        while True:
            _, member, body = self._next(bus)
            if member == "Activated" and body[:2] == (session, self._id):
                self._listener.press()
            elif member == "ShortcutsChanged" and body[0] == session:
                self._report(body[1])

    def _report(self, shortcuts: list[tuple[str, dict[str, tuple[str, str]]]]) -> None:
        if (ours := dict(shortcuts).get(self._id)) is None:
            self._listener.report("declined")
        else:
            self._listener.report("held", ours.get("trigger_description", ("s", ""))[1])

    def _next(self, bus: DBusConnection) -> tuple[str, str, Any]:
        signal = bus.recv_until_filtered(self._signals)
        return signal.header.fields[HeaderFields.path], signal.header.fields[HeaderFields.member], signal.body
