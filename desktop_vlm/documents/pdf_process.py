"""The process that reads PDFs, one task at a time, until it is idle or its parent has gone.

PDFium kills its process when memory is refused, is not safe for threads, and a hostile file can crash it or keep it
busy for good. So it runs nowhere else.
"""

import io
import os
import pickle
import queue
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, Any

from desktop_vlm.documents.pdf_messages import Copy, Count, Counted, Draw, Exit, Limits, Request, Task

_POLL_S = 0.05
_MOST_KEPT = 32_000_000  # bytes read from a file, of which PDFium keeps all until the document is closed
_MOST_TASKS = 100  # likewise for the fonts and objects that it has unpacked


class _Refused(Exception):
    """Its argument is a `Refusal`."""


class _Stream(io.RawIOBase):
    """A file that is open only during a task, so that Windows lets its owner move or save it in between."""

    def __init__(self, source: str | bytes) -> None:
        self._source, self.bytes_read = source, 0

    @contextmanager
    def opened(self) -> Iterator[None]:
        source = self._source
        try:
            self._file = io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb")  # noqa: SIM115
        except OSError:
            raise _Refused("gone") from None
        with self._file:
            yield

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._file.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        self.bytes_read += len(buffer)
        try:
            return self._file.readinto(buffer)
        except (OSError, ValueError):
            return 0


class _File:
    def __init__(self, source: str | bytes, password: str) -> None:
        self._stream, self._password = _Stream(source), password
        self._pdf: Any = None
        self._tasks = 0
        self.held_bytes = len(source)

    def carry_out(self, task: Task) -> object:
        import pypdfium2

        with self._stream.opened():
            if isinstance(task, Copy):
                from desktop_vlm.documents import pdf_copy

                return pdf_copy.copy(self._load, task.number)
            self._tasks += 1
            if self._stream.bytes_read > _MOST_KEPT or self._tasks > _MOST_TASKS:
                self.close()
            if self._pdf is None:
                self._pdf = self._load()
                self._stream.bytes_read = self._tasks = 0
            if isinstance(task, Count):
                is_encrypted = pypdfium2.raw.FPDF_GetSecurityHandlerRevision(self._pdf) != -1
                return Counted(
                    len(self._pdf), is_encrypted, self._pdf.get_formtype() == pypdfium2.raw.FORMTYPE_XFA_FULL
                )
            from desktop_vlm.documents import pdf_page

            with closing(self._pdf[task.number - 1]) as page:
                if isinstance(task, Draw):
                    return pdf_page.draw(page, task)
                return pdf_page.text_layer(page)

    def close(self) -> None:
        if self._pdf is not None:
            self._pdf.close()
            self._pdf = None

    def _load(self) -> Any:
        import pypdfium2

        try:
            pdf = pypdfium2.PdfDocument(self._stream, self._password)
        except UnicodeError:
            raise _Refused("locked") from None
        except pypdfium2.PdfiumError as error:
            known = {pypdfium2.raw.FPDF_ERR_PASSWORD: "locked", pypdfium2.raw.FPDF_ERR_SECURITY: "protected"}
            raise _Refused(known.get(error.err_code, "damaged")) from None
        pdf.init_forms()
        return pdf


class _Server:
    def __init__(self) -> None:
        self._requests: queue.SimpleQueue[Request] = queue.SimpleQueue()
        self._working = threading.Event()
        self._limits, self._waited_s = Limits(), 0.0
        self._file = _File(b"", "")

    def run(self, requests: IO[bytes], replies: IO[bytes]) -> None:
        threading.Thread(target=self._listen, args=[requests], daemon=True).start()
        threading.Thread(target=self._watch, daemon=True).start()
        while True:
            try:
                request = self._requests.get(timeout=self._limits.idle_s)
            except queue.Empty:
                os._exit(Exit.IDLE)
            self._limits, self._waited_s = request.limits, 0.0
            self._working.set()
            reply = self._reply(request)
            self._working.clear()
            pickle.dump(reply, replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()
            del reply

    def _reply(self, request: Request) -> object:
        """What the task gives, or a `Refusal`."""
        if request.file:
            self._file.close()
            self._file = _File(*request.file)
        try:
            return self._file.carry_out(request.task)
        except _Refused as refused:
            return refused.args[0]
        except ImportError:
            return "uninstalled"
        except Exception:  # damage raises all kinds
            self._file.close()  # after a missing page, PDFium loses its place and may give one page for another
            return "page"

    def _listen(self, requests: IO[bytes]) -> None:
        try:
            while True:
                self._requests.put(pickle.load(requests))
        finally:  # the parent has gone, however that happened
            os._exit(1)

    def _watch(self) -> None:
        """Python lets other threads run during a call into PDFium."""
        import psutil

        process = psutil.Process()
        while self._working.wait():
            time.sleep(_POLL_S)
            self._waited_s += _POLL_S  # not by the clock, which may run on while a laptop sleeps
            if self._waited_s > self._limits.time_s:
                os._exit(Exit.TIME)
            if process.memory_info().rss > self._limits.memory + self._file.held_bytes:
                os._exit(Exit.MEMORY)


def main() -> None:
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core file would hold the document and its password
    # Take the pipes away from the standard streams: a library that prints would corrupt one, and on Windows a read
    # pending on standard input blocks the loading of DLLs.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    _Server().run(requests, replies)
