"""One window for each person, home and screen: a later launch hands its files to it and ends.

Nothing here imports Qt, so that the later launch is over in a moment. Whoever holds the lock is the first; it listens
on a socket, or on Windows a pipe, that only this person may write to, under a new name each time.
"""

import ctypes
import hashlib
import json
import os
import secrets
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Client, Listener
from pathlib import Path

from filelock import FileLock, Timeout

from desktop_vlm import paths

TOKEN = "XDG_ACTIVATION_TOKEN"  # Wayland's permission to take the focus, which the desktop gives to the new launch
_TIMEOUT_S = 5
_PREFIX = "desktop-vlm-"


@dataclass(frozen=True)
class Launch:
    files: list[str]
    token: str = ""


class Instance:
    def __init__(self) -> None:
        whose = [os.environ.get(name) for name in ("USER", "USERNAME", "SESSIONNAME", "DISPLAY", "WAYLAND_DISPLAY")]
        lock = paths.lock(f"window-{hashlib.sha256(repr(whose).encode()).hexdigest()[:12]}")
        self._lock, self._record = FileLock(lock), lock.with_suffix(".address")
        self._listener: Listener | None = None
        self._waiting: list[Launch] = []
        self._receive: Callable[[Launch], object] = self._waiting.append
        self._receive_lock = threading.Lock()

    def hand_over(self, files: Sequence[str]) -> bool:
        """Whether a running window has taken the files. If not, this launch is to open one."""
        deadline = time.monotonic() + _TIMEOUT_S
        while not self.claim() and time.monotonic() < deadline:
            with suppress(OSError, EOFError, ValueError):  # it is only just starting, or ending
                return self._send(files)
            time.sleep(0.02)
        return False

    def claim(self) -> bool:
        """False if another launch was first. Where nothing can be locked or listened on, each opens its own window."""
        try:
            self._lock.acquire(blocking=False)
            self._remove_socket()
            self._listener = Listener(_new_address(), backlog=64)
            self._record.write_bytes(os.fsencode(str(self._listener.address)))
        except Timeout:
            return False
        except OSError:
            self.close()
        else:
            threading.Thread(target=self._listen, args=[self._listener], daemon=True).start()
        return True

    def deliver_to(self, receive: Callable[[Launch], object]) -> None:
        """It is called from any thread, and first with the launches that came while the window was being made."""
        with self._receive_lock:
            self._receive = receive
            while self._waiting:
                receive(self._waiting.pop(0))

    def close(self) -> None:
        listener, self._listener = self._listener, None
        if listener:
            with suppress(OSError):
                listener.close()
        if self._lock.is_locked:
            self._remove_socket()
            self._lock.release()

    def _send(self, files: Sequence[str]) -> bool:
        if sys.platform == "win32":
            ctypes.windll.user32.AllowSetForegroundWindow(-1)  # any process: only the one just started may give this
        # A link is left as it is, to be refused as one.
        places = [file if "://" in file or not file else str(Path(file).absolute()) for file in files]
        with Client(os.fsdecode(self._record.read_bytes())) as connection:
            connection.send_bytes(json.dumps({"files": places, "token": os.environ.get(TOKEN, "")}).encode())
            return connection.poll(_TIMEOUT_S) and connection.recv_bytes() == b"taken"

    def _listen(self, listener: Listener) -> None:
        while self._listener is listener:
            with suppress(OSError, EOFError, ValueError, LookupError, TypeError), listener.accept() as connection:
                if connection.poll(_TIMEOUT_S) and self._listener is listener:
                    message = json.loads(connection.recv_bytes())
                    with self._receive_lock:
                        self._receive(Launch([*map(str, message["files"])], str(message["token"])))
                    connection.send_bytes(b"taken")

    def _remove_socket(self) -> None:
        """Also after a window that was killed."""
        with suppress(OSError, ValueError):
            address = Path(os.fsdecode(self._record.read_bytes()))
            self._record.unlink()
            if address.parent.name.startswith(_PREFIX):
                if address.is_socket():
                    address.unlink()
                address.parent.rmdir()


def _new_address() -> str:
    """Not in the home, whose path may be too long for a socket, or on a drive that cannot hold one."""
    if sys.platform == "win32":
        return rf"\\.\pipe\{_PREFIX}{secrets.token_hex(16)}"
    runtime = os.environ.get("XDG_RUNTIME_DIR", "")
    return str(Path(tempfile.mkdtemp(prefix=_PREFIX, dir=runtime if os.access(runtime, os.W_OK) else None)) / "socket")
