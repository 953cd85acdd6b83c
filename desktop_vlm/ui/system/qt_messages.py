"""Capturing Qt's warnings without a message handler in Python.

Qt calls a handler from anywhere: under the dynamic loader's lock, if a library warns as it loads. A handler in
Python needs the GIL there, while a thread that imports holds the GIL and waits for that lock. So Qt's own handler
stays, and what it prints is read later, on a thread that holds nothing.
"""

import ctypes
import os
import platform
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from PySide6.QtCore import QLoggingCategory, qInstallMessageHandler, qSetMessagePattern

Listener = Callable[[str, str, str], None]  # the level (such as "warning" or "critical"), the category and the message

_USUAL_PATTERN = "%{if-category}%{category}: %{endif}%{message}"  # not translated: Qt's own syntax


@contextmanager
def intercepted(listener: Listener) -> Iterator[None]:
    """Qt's messages quote files and text, so they are kept off standard error. Only with glibc are they captured."""
    old_handler: Any = qInstallMessageHandler(None)
    try:
        with _piped(listener) if platform.libc_ver()[0] == "glibc" else _silenced():
            yield
    finally:
        qInstallMessageHandler(old_handler)


@contextmanager
def _silenced() -> Iterator[None]:
    QLoggingCategory.setFilterRules("*=false")
    try:
        yield
    finally:
        QLoggingCategory.setFilterRules("")


@contextmanager
def _piped(listener: Listener) -> Iterator[None]:
    """glibc lets its `stderr` be assigned. Descriptor 2 stays as it is, for Python and for programs that we start."""
    libc, mark = ctypes.CDLL(None), secrets.token_hex(8)
    libc.fdopen.restype = ctypes.c_void_p
    read_end, write_end = os.pipe()
    os.set_blocking(write_end, False)  # a flood is cut short, since its writer may hold the GIL that the reader needs
    stream, stderr = ctypes.c_void_p(libc.fdopen(write_end, b"w")), ctypes.c_void_p.in_dll(libc, "stderr")
    libc.setlinebuf(stream)
    reader = threading.Thread(target=_read, args=[os.fdopen(read_end, "rb"), mark.encode(), listener], daemon=True)
    reader.start()
    old_stream, stderr.value = stderr.value, stream.value
    qSetMessagePattern(mark.join(["", "%{type}", "%{category}", "%{message}", ""]))
    try:
        yield
    finally:
        qSetMessagePattern(_USUAL_PATTERN)
        stderr.value = old_stream
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), write_end, inheritable=False)  # ends the pipe; a thread may still use the stream
        reader.join(1)


def _read(pipe: IO[bytes], mark: bytes, listener: Listener) -> None:
    with pipe:
        held = b""
        for line in pipe:
            other, *fields = (held + line).split(mark)
            held = held + line if 0 < len(fields) < 4 else b""  # a message of several lines
            if not held:
                with suppress(OSError):
                    os.write(2, other)  # from a library that is not Qt
                if fields:
                    listener(*(field.decode(errors="replace") for field in fields[:3]))
