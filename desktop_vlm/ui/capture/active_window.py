"""The window in front, whichever program's it is. For a worker thread; nothing here changes the focus."""

import ctypes
import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from PIL import Image, ImageGrab

from desktop_vlm.errors import Error
from desktop_vlm.language import tr
from desktop_vlm.pictures.originals import Area
from desktop_vlm.ui.viewer.mime_data import Unsaved
from desktop_vlm.wording import one_line

_FRAMEWORK = "/System/Library/Frameworks/{0}.framework/{0}"


def front_window() -> Unsaved:
    """The whole screen where no window is in front."""
    content: bytes | Image.Image
    try:
        if sys.platform == "darwin":
            title, content = "", _macos()
        elif sys.platform == "win32":
            title, area = _windows()
            content = ImageGrab.grab(area, include_layered_windows=True, all_screens=True)
        else:
            title, area = _x11()
            content = ImageGrab.grab(area, xdisplay="")  # named, or Pillow may start another program
    except (OSError, subprocess.SubprocessError) as error:
        raise Error(
            tr("The window in front cannot be captured ({cause}). Take a screenshot, and paste it.", cause=error)
        ) from error
    title = one_line(title)[:100]
    return Unsaved(tr("Window: {title}", title=title) if title else tr("Screenshot"), content)


def check_permission() -> None:
    """Without it, macOS gives a picture of the wallpaper and no fault."""
    if sys.platform == "darwin":
        graphics = ctypes.CDLL(_FRAMEWORK.format("CoreGraphics"))
        may, ask = (
            _function(graphics, name, ctypes.c_bool)
            for name in ("CGPreflightScreenCaptureAccess", "CGRequestScreenCaptureAccess")
        )
        if not may() and not ask():
            raise Error(tr("Allow Screen Recording for Desktop VLM in System Settings, then start it again."))


def _function(library: ctypes.CDLL, name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.CFUNCTYPE(result, *arguments)((name, library))


def _x11() -> tuple[str, Area | None]:
    """Through XCB, where a window that has just closed is an empty reply. In Xlib it would end the process."""
    pointer, word, short, byte = ctypes.c_void_p, ctypes.c_uint32, ctypes.c_int16, ctypes.c_uint8
    xcb, free = ctypes.CDLL("libxcb.so.1"), _function(ctypes.CDLL(None), "free", None, pointer)
    link = _function(xcb, "xcb_connect", pointer, ctypes.c_char_p, pointer)(None, None)

    def ask(request: str, *arguments: Any) -> bytes:
        cookie = _function(xcb, f"xcb_{request}", word, pointer, *map(type, arguments))(link, *arguments)
        reply = _function(xcb, f"xcb_{request}_reply", pointer, pointer, word, pointer)(link, cookie, None)
        if not reply:
            raise LookupError(request)
        try:
            return ctypes.string_at(reply, 32 + 4 * word.from_address(reply + 4).value)
        finally:
            free(reply)

    def value(window: int, name: bytes) -> bytes:
        atom = struct.unpack_from("I", ask("intern_atom", byte(0), short(len(name)), ctypes.c_char_p(name)), 8)[0]
        reply = ask("get_property", byte(0), word(window), word(atom), word(0), word(0), word(256))
        return reply[32 : 32 + struct.unpack_from("I", reply, 16)[0] * reply[1] // 8]

    def margins(window: int, name: bytes) -> tuple[int, ...]:
        return struct.unpack("4I", value(window, name).ljust(16, b"\0")[:16])  # left, right, top, bottom

    try:
        focus = struct.unpack_from("I", ask("get_input_focus"), 8)[0]
        root = struct.unpack_from("I", ask("get_geometry", word(focus)), 8)[0]
        window = int.from_bytes(value(root, b"_NET_ACTIVE_WINDOW")[:4], sys.byteorder) or focus
        width, height = struct.unpack_from("2H", ask("get_geometry", word(window)), 16)
        x, y = struct.unpack_from("2h", ask("translate_coordinates", word(window), word(root), short(0), short(0)), 12)
        frame, shadow = margins(window, b"_NET_FRAME_EXTENTS"), margins(window, b"_GTK_FRAME_EXTENTS")
        left, right, top, bottom = (outer - inner for outer, inner in zip(frame, shadow, strict=True))
        across, down = struct.unpack_from("2H", ask("get_geometry", word(root)), 16)
        area = max(0, x - left), max(0, y - top), min(across, x + width + right), min(down, y + height + bottom)
        title = value(window, b"_NET_WM_NAME").decode(errors="replace") or value(window, b"WM_NAME").decode("latin-1")
        return (title, area) if area[0] < area[2] and area[1] < area[3] else ("", None)
    except LookupError:
        return "", None
    finally:
        _function(xcb, "xcb_disconnect", None, pointer)(link)


def _windows() -> tuple[str, Area | None]:
    """The frame as it is drawn, without its shadow and in the screen's own pixels, which is how Pillow counts."""
    if sys.platform != "win32":
        raise NotImplementedError
    from ctypes import wintypes

    user, manager = ctypes.WinDLL("user32"), ctypes.WinDLL("dwmapi")
    user.GetForegroundWindow.restype = wintypes.HWND
    window, frame, title = wintypes.HWND(user.GetForegroundWindow()), wintypes.RECT(), ctypes.create_unicode_buffer(256)
    extended_frame_bounds = 9
    if not window or manager.DwmGetWindowAttribute(
        window, extended_frame_bounds, ctypes.byref(frame), ctypes.sizeof(frame)
    ):
        return "", None
    user.GetWindowTextW(window, title, len(title))
    is_empty = frame.right <= frame.left or frame.bottom <= frame.top
    return ("", None) if is_empty else (title.value, (frame.left, frame.top, frame.right, frame.bottom))


def _macos() -> bytes:
    check_permission()
    number = _macos_front()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "window.png"
        which = ["-o", f"-l{number}"] if number else ["-m"]  # without its shadow; or the main screen
        subprocess.run(["/usr/sbin/screencapture", "-x", *which, file], check=True, timeout=30, capture_output=True)
        return file.read_bytes()


def _macos_front() -> int | None:
    """Windows are listed from front to back, and those of programs are on layer 0, below the menu bar and the Dock."""
    pointer, index = ctypes.c_void_p, ctypes.c_long
    graphics, core = (ctypes.CDLL(_FRAMEWORK.format(name)) for name in ("CoreGraphics", "CoreFoundation"))
    on_screen_only, exclude_desktop, as_64_bits = 1, 16, 4

    def number(window: int, key: str) -> int | None:
        found = _function(core, "CFDictionaryGetValue", pointer, pointer, pointer)(
            window, pointer.in_dll(graphics, key)
        )
        result, read = ctypes.c_int64(), _function(core, "CFNumberGetValue", ctypes.c_bool, pointer, index, pointer)
        return result.value if found and read(found, as_64_bits, ctypes.byref(result)) else None

    listing = _function(graphics, "CGWindowListCopyWindowInfo", pointer, ctypes.c_uint32, ctypes.c_uint32)
    if not (windows := listing(on_screen_only | exclude_desktop, 0)):
        return None
    try:
        for place in range(_function(core, "CFArrayGetCount", index, pointer)(windows)):
            window = _function(core, "CFArrayGetValueAtIndex", pointer, pointer, index)(windows, place)
            if number(window, "kCGWindowLayer") == 0:
                return number(window, "kCGWindowNumber")
        return None
    finally:
        _function(core, "CFRelease", None, pointer)(windows)
