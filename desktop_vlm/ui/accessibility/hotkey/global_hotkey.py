"""Holding the keys on whichever system this is, and saying why they cannot be had."""

import os
from contextlib import suppress
from typing import ClassVar

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QGuiApplication

from desktop_vlm.errors import UsageError
from desktop_vlm.language import tr
from desktop_vlm.ui.accessibility.hotkey.base import Chord, Listener, Outcome, Release
from desktop_vlm.ui.accessibility.shortcuts import native


class _Relay(QObject):
    """A `Listener`. There is one for each claim, so that a late report of an old claim can be ignored."""

    reported = Signal(object, str, str)
    pressed = Signal(object)

    def report(self, outcome: Outcome, keys: str = "") -> None:
        with suppress(RuntimeError):  # Qt has already gone
            self.reported.emit(self, outcome, keys)

    def press(self) -> None:
        self.pressed.emit(self)


class Hotkey(QObject):
    pressed = Signal()
    changed = Signal()  # `keys`, `outcome` and `fault`
    _holder: ClassVar["Hotkey | None"] = None  # a second claim would clash with this process's first

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.keys = self.fault = ""  # the keys as the person reads them; why they do not work
        self.outcome: Outcome | None = None
        self._relay: _Relay | None = None
        self._release: Release | None = None

    def hold(self, keys: str) -> None:
        """In Qt's portable spelling. With none, the old keys are only released."""
        if Hotkey._holder:
            Hotkey._holder.release()
        self.keys, self.fault, self.outcome = native(keys), "", None
        self._relay = relay = _Relay()
        relay.reported.connect(self._set_outcome, Qt.ConnectionType.QueuedConnection)
        relay.pressed.connect(self._press, Qt.ConnectionType.QueuedConnection)
        try:
            if keys:
                self._release, Hotkey._holder = _claim(Chord.parse(keys), relay), self
        except UsageError as error:
            self.fault = str(error)
        except (OSError, ImportError):
            relay.report("unavailable")
        self.changed.emit()

    def release(self) -> None:
        release, self._release, self._relay = self._release, None, None
        if release:
            Hotkey._holder = None
            release()

    def _press(self, relay: _Relay) -> None:
        if relay is self._relay:
            self.pressed.emit()

    def _set_outcome(self, relay: _Relay, outcome: Outcome, keys: str) -> None:
        if relay is self._relay:
            self.outcome, self.keys = outcome, keys or self.keys
            self.fault = _fault(outcome, self.keys)
            self.changed.emit()


def _fault(outcome: Outcome, keys: str) -> str:
    return {
        "held": "",
        "taken": tr(
            "Another program has {keys}, so it cannot describe the window in front. Choose other keys in Settings.",
            keys=keys,
        ),
        "no such key": tr("This keyboard layout has no keys for {keys}. Choose others in Settings.", keys=keys),
        "declined": tr(
            "The desktop did not allow {keys} to describe the window in front. "
            "Allow it there, or change or clear the shortcut in Settings.",
            keys=keys,
        ),
        "unavailable": tr(
            "This desktop does not offer system-wide shortcuts, so {keys} does nothing. "
            "Capture the screen from the menu instead.",
            keys=keys,
        ),
    }[outcome]


def _claim(chord: Chord, listener: Listener) -> Release:
    platform = QGuiApplication.platformName()
    # Under XWayland a grab is granted, and then gets no events while a Wayland program is in front.
    if platform.startswith("wayland") or (platform == "xcb" and os.environ.get("XDG_SESSION_TYPE") == "wayland"):
        from desktop_vlm.ui.accessibility.hotkey.portal import hold
    elif platform == "xcb":
        from desktop_vlm.ui.accessibility.hotkey.x11 import hold
    elif platform == "windows":
        from desktop_vlm.ui.accessibility.hotkey.windows import hold
    elif platform == "cocoa":
        from desktop_vlm.ui.accessibility.hotkey.mac import hold
    else:
        raise OSError(f"no shortcuts on {platform}")
    return hold(chord, listener)
