"""Windows: RegisterHotKey, on a thread that sleeps until the keys are pressed."""

import ctypes
import threading
from ctypes import wintypes

from desktop_vlm.ui.accessibility.hotkey.base import Chord, Listener, Release

_MODIFIERS = {"Alt": 1, "Ctrl": 2, "Shift": 4, "Meta": 8}
_NO_REPEAT, _BEFORE_F1, _ID = 0x4000, 0x6F, 1
_WM_QUIT, _WM_HOTKEY = 0x12, 0x312


def hold(chord: Chord, listener: Listener) -> Release:
    user = ctypes.CDLL("user32")  # 64-bit Windows has one calling convention
    message, has_queue = wintypes.MSG(), threading.Event()
    key = _BEFORE_F1 + chord.function_number if chord.function_number else ord(chord.character)

    def listen() -> None:
        user.PeekMessageW(ctypes.byref(message), None, 0, 0, 0)  # a thread has no queue until it looks at it
        has_queue.set()
        is_held = user.RegisterHotKey(None, _ID, chord.mask(_MODIFIERS) | _NO_REPEAT, key)
        listener.report("held" if is_held else "taken")
        while user.GetMessageW(ctypes.byref(message), None, 0, 0) > 0:
            if message.message == _WM_HOTKEY:
                listener.press()
        user.UnregisterHotKey(None, _ID)

    def release() -> None:
        if has_queue.wait(1) and user.PostThreadMessageW(thread.native_id, _WM_QUIT, None, None):
            thread.join(1)  # or the same keys, asked for again, would still be taken

    thread = threading.Thread(target=listen, daemon=True)
    thread.start()
    return release
