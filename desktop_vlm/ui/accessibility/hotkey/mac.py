"""macOS: Carbon's RegisterEventHotKey, which needs no permission to watch the keyboard."""

import ctypes
from ctypes import byref, c_int32, c_uint32, c_ulong, c_void_p

from desktop_vlm.ui.accessibility.hotkey.base import Chord, Listener, Release

_CARBON = "/System/Library/Frameworks/Carbon.framework/Carbon"
_MODIFIERS = {"Ctrl": 0x100, "Shift": 0x200, "Alt": 0x800, "Meta": 0x1000}
_BY_CODE = "ASDFHGZXCV_BQWERYT123465_97_80_OU_IP_LJ_K____NM__ "  # places on a US keyboard, whatever the layout
_FUNCTION_KEYS = (122, 120, 99, 118, 96, 97, 98, 100, 101, 109, 103, 111)
_HOT_KEY_PRESSED, _EXCLUSIVE, _EXISTS = 5, 1, -9878
_Handler = ctypes.CFUNCTYPE(c_int32, c_void_p, c_void_p, c_void_p)


class _Pair(ctypes.Structure):
    """Both an EventTypeSpec and an EventHotKeyID: a code of four letters, and a number."""

    _fields_ = (("code", c_uint32), ("number", c_uint32))


def hold(chord: Chord, listener: Listener) -> Release:
    carbon = ctypes.CDLL(_CARBON)
    carbon.GetApplicationEventTarget.restype = c_void_p
    target, installed, registered = c_void_p(carbon.GetApplicationEventTarget()), c_void_p(), c_void_p()
    number = chord.function_number
    key = _FUNCTION_KEYS[number - 1] if number else _BY_CODE.index(chord.character)

    def pressed(*_: int) -> int:
        listener.press()
        return 0

    handlers = [_Handler(pressed)]  # kept alive for as long as Carbon may call it
    kind, name = _Pair(int.from_bytes(b"keyb"), _HOT_KEY_PRESSED), _Pair(int.from_bytes(b"dvlm"), 1)
    status = carbon.InstallEventHandler(target, handlers[0], c_ulong(1), byref(kind), None, byref(installed))
    if not status:
        status = carbon.RegisterEventHotKey(key, chord.mask(_MODIFIERS), name, target, _EXCLUSIVE, byref(registered))
    listener.report("taken" if status == _EXISTS else "unavailable" if status else "held")

    def release() -> None:
        if registered:
            carbon.UnregisterEventHotKey(registered)
        if installed:
            carbon.RemoveEventHandler(installed)
        handlers.clear()

    return release
