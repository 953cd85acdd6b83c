"""The process that draws one page of a PDF, and ends.

PDFium kills its process when memory or address space is refused, and a hostile file can crash it or keep it busy for
good. So it never runs in the window's. A `PageRequest` comes pickled on standard input. A pickled `Drawn` and its RGBA
pixels, or a pickled `Refusal`, go to standard output.
"""

import faulthandler
import io
import math
import os
import pickle
import sys
from pathlib import Path
from typing import IO, Literal, NamedTuple

from PySide6.QtCore import QIODevice, QRect, QSize
from PySide6.QtGui import QImage

Refusal = Literal["uninstalled", "gone", "locked", "protected", "damaged", "page"]

_DPI, _CLOSE_DPI = 200, 600  # of a page, at which print of 6 points is 17 pixels high; and of a part of it
_LEAST_SIDE, _MOST_SIDE, _MOST_PIXELS = 2048, 8000, 16e6


class PageRequest(NamedTuple):
    source: str | bytes
    password: str
    number: int  # from 1
    timeout_s: float
    whole: tuple[int, int] | None = None  # the page's size in pixels, if only this part of it is wanted:
    part: tuple[int, int, int, int] | None = None  # left, top, width and height


class Drawn(NamedTuple):
    size: tuple[int, int]
    close_size: tuple[int, int]  # of the whole page, at the most detail that a part is drawn with
    pages: int


class _Reader(QIODevice):
    """Qt cannot open a file whose name is not Unicode."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__()
        self._file, self._size = file, file.seek(0, io.SEEK_END)
        self.open(QIODevice.OpenModeFlag.ReadOnly | QIODevice.OpenModeFlag.Unbuffered)

    def size(self) -> int:
        return self._size

    def readData(self, most: int) -> bytes:
        try:
            self._file.seek(self.pos())
            return self._file.read(most)
        except OSError:
            return b""


def main() -> None:
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core file would hold the document and its password
    with os.fdopen(os.dup(1), "wb") as reply:
        os.dup2(2, 1)  # a library that prints would corrupt the reply
        request: PageRequest = pickle.load(sys.stdin.buffer)
        faulthandler.dump_traceback_later(request.timeout_s, exit=True)  # works during native code, and with no parent
        outcome = _draw(request)
        if isinstance(outcome, str):
            pickle.dump(outcome, reply)
        else:
            pickle.dump(outcome[0], reply)
            reply.write(outcome[1].constBits())


def _draw(request: PageRequest) -> tuple[Drawn, QImage] | Refusal:
    try:
        from PySide6.QtPdf import QPdfDocument, QPdfDocumentRenderOptions

        source = request.source
        reader = _Reader(io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb"))  # noqa: SIM115
    except ImportError:
        return "uninstalled"
    except OSError:
        return "gone"
    pdf = QPdfDocument(reader)
    pdf.setPassword(request.password)
    pdf.load(reader)
    if pdf.error() == QPdfDocument.Error.IncorrectPassword:
        return "locked"
    if pdf.error() == QPdfDocument.Error.UnsupportedSecurityScheme:
        return "protected"
    if pdf.status() != QPdfDocument.Status.Ready or not pdf.pageCount():
        return "damaged"
    if (points := pdf.pagePointSize(request.number - 1)).isEmpty():
        return "page"
    size, close_size = _sizes(points.width(), points.height())
    whole, part = QSize(*request.whole or size), QRect(*request.part or (0, 0, *size))
    options = QPdfDocumentRenderOptions()
    options.setRenderFlags(QPdfDocumentRenderOptions.RenderFlag.Annotations)
    if part.size() != whole:
        options.setScaledSize(whole)
        options.setScaledClipRect(part.adjusted(0, 0, 1, 1))  # Qt scales by its right less its left, one too few
    image = pdf.render(request.number - 1, part.size(), options)
    if image.isNull():
        return "page"
    image.convertTo(QImage.Format.Format_RGBA8888)
    return Drawn((image.width(), image.height()), close_size, pdf.pageCount()), image


def _sizes(width: float, height: float) -> list[tuple[int, int]]:
    """In pixels, of a page of so many points: as it is shown, and at the most zoom."""
    longer = max(width, height)
    scale = min(max(_DPI / 72, _LEAST_SIDE / longer), _MOST_SIDE / longer, math.sqrt(_MOST_PIXELS / width / height))
    return [(max(1, round(width * by)), max(1, round(height * by))) for by in (scale, max(scale, _CLOSE_DPI / 72))]
