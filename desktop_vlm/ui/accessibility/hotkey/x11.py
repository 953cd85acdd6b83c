"""X11: a passive grab, on a connection of our own. Qt's X11 plug-in needs both of these libraries too."""

import ctypes
from ctypes import POINTER, c_uint8, c_uint16, c_uint32, c_void_p
from itertools import count, takewhile

from PySide6.QtCore import QSocketNotifier

from desktop_vlm.ui.accessibility.hotkey.base import Chord, Listener, Outcome, Release

_MODIFIERS = {"Shift": 1, "Ctrl": 4, "Alt": 8, "Meta": 64}
_LOCKS = (0, 2, 16, 18)  # to X, the same keys with Caps Lock or Num Lock on are other keys
_KEY_PRESS, _KEY_RELEASE, _MAPPING_NOTIFY = 2, 3, 34
_BEFORE_F1 = 0xFFBD
_ANY_KEY, _ANY_MODIFIER, _ASYNC = 0, 0x8000, 1


class _Event(ctypes.Structure):
    _fields_ = (("kind", c_uint8), ("detail", c_uint8), ("sequence", c_uint16), ("time", c_uint32))


class _Screens(ctypes.Structure):
    _fields_ = (("root", POINTER(c_uint32)), ("left", ctypes.c_int), ("index", ctypes.c_int))


def hold(chord: Chord, listener: Listener) -> Release:
    return _Grab(chord, listener).release


class _Grab:
    def __init__(self, chord: Chord, listener: Listener) -> None:
        self._chord, self._listener, self._released_at = chord, listener, -1
        self._xcb, self._keysyms = xcb, keysyms = ctypes.CDLL("libxcb.so.1"), ctypes.CDLL("libxcb-keysyms.so.1")
        self._free = ctypes.CDLL(None).free
        for function in (xcb.xcb_connect, xcb.xcb_get_setup, xcb.xcb_request_check, keysyms.xcb_key_symbols_alloc):
            function.restype = c_void_p
        xcb.xcb_setup_roots_iterator.restype = _Screens
        xcb.xcb_poll_for_event.restype = POINTER(_Event)
        keysyms.xcb_key_symbols_get_keycode.restype = POINTER(c_uint8)
        screen = ctypes.c_int()
        self._connection = c_void_p(xcb.xcb_connect(None, ctypes.byref(screen)))
        if xcb.xcb_connection_has_error(self._connection):
            xcb.xcb_disconnect(self._connection)
            raise OSError("no X server")
        screens = xcb.xcb_setup_roots_iterator(c_void_p(xcb.xcb_get_setup(self._connection)))
        for _ in range(screen.value):
            xcb.xcb_screen_next(ctypes.byref(screens))
        self._root = screens.root[0]
        self._notifier = QSocketNotifier(xcb.xcb_get_file_descriptor(self._connection), QSocketNotifier.Type.Read)
        self._notifier.activated.connect(self._read)
        self._held: list[int] = []
        listener.report(self._grab(self._codes()))

    def release(self) -> None:
        self._notifier.setEnabled(False)
        self._ungrab()
        self._xcb.xcb_disconnect(self._connection)

    def _codes(self) -> list[int]:
        number = self._chord.function_number
        symbol = _BEFORE_F1 + number if number else ord(self._chord.character.lower())
        table = c_void_p(self._keysyms.xcb_key_symbols_alloc(self._connection))
        found = self._keysyms.xcb_key_symbols_get_keycode(table, symbol)
        codes = list(takewhile(bool, (found[index] for index in count()))) if found else []
        self._free(found)
        self._keysyms.xcb_key_symbols_free(table)
        return codes

    def _grab(self, codes: list[int]) -> Outcome:
        self._ungrab()
        self._held, mask = codes, self._chord.mask(_MODIFIERS)
        for code in codes:
            for lock in _LOCKS:
                asked = self._xcb.xcb_grab_key_checked(
                    self._connection, 0, self._root, mask | lock, code, _ASYNC, _ASYNC
                )
                if not self._is_granted(asked):
                    self._ungrab()
                    return "taken"
        return "held" if codes else "no such key"

    def _ungrab(self) -> None:
        self._is_granted(self._xcb.xcb_ungrab_key_checked(self._connection, _ANY_KEY, self._root, _ANY_MODIFIER))

    def _is_granted(self, request: int) -> bool:
        error = self._xcb.xcb_request_check(self._connection, request)
        self._free(c_void_p(error))
        return not error

    def _read(self) -> None:
        while event := self._xcb.xcb_poll_for_event(self._connection):
            kind, code, time = event.contents.kind, event.contents.detail, event.contents.time
            self._free(event)
            if kind == _KEY_RELEASE:
                self._released_at = time
            elif kind == _KEY_PRESS and code in self._held and time != self._released_at:  # or it is a repeat
                self._listener.press()
            elif kind == _MAPPING_NOTIFY and (codes := self._codes()) != self._held:  # another keyboard layout
                self._listener.report(self._grab(codes))
        if self._xcb.xcb_connection_has_error(self._connection):
            self._notifier.setEnabled(False)
