"""The pages of a PDF as pictures, for a worker thread.

Each drawing opens the file anew in a process of its own, so the file is never kept locked and cannot end the window.
"""

import atexit
import pickle
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image

from desktop_vlm import frozen
from desktop_vlm.errors import PictureError
from desktop_vlm.language import tr
from desktop_vlm.pictures.loader import Picture, read_picture
from desktop_vlm.pictures.originals import Area, Size
from desktop_vlm.ui.viewer import pdf_process
from desktop_vlm.ui.viewer.pdf_process import Drawn, PageRequest, Refusal
from desktop_vlm.wording import size as in_bytes

SUFFIX = ".pdf"
_SIGNATURE = b"%PDF-"
_TIMEOUT_S = 120.0
_ADDRESS_SPACE = 36 * 10**9  # PDFium's allocator reserves 32 GiB as it starts, however small the file


@dataclass(frozen=True)
class Document:
    name: str
    source: str | bytes = field(repr=False)
    password: str = field(default="", repr=False)


class Locked(PictureError):
    def __init__(self, document: Document) -> None:
        super().__init__(tr("{name} is locked. Open it again, and give its password.", name=document.name))
        self.document = document


@dataclass(frozen=True)
class Page:
    """The `Original` of a page's picture."""

    document: Document
    number: int  # from 1
    count: int
    size: Size
    is_lost: bool = False

    def cut(self, area: Area, size: Size) -> Image.Image:
        across, down = size[0] / (area[2] - area[0]), size[1] / (area[3] - area[1])
        whole = round(self.size[0] * across), round(self.size[1] * down)
        return _draw(self.document, self.number, whole, (round(area[0] * across), round(area[1] * down), *size))[0]


def is_pdf(source: str | bytes) -> bool:
    """A file with the suffix counts even if it is damaged, so that the message fits."""
    if isinstance(source, bytes):
        return source.startswith(_SIGNATURE)
    with suppress(OSError, ValueError):
        if Path(source).is_file():  # looking into a pipe would use up its start
            with Path(source).open("rb") as file:
                start = file.read(len(_SIGNATURE))
            return start == _SIGNATURE or (bool(start) and source.lower().endswith(SUFFIX))
    return False


def read_page(document: Document, number: int = 1) -> tuple[Picture, Page]:
    image, drawn = _draw(document, number)
    name = tr("{name}, page {number}", name=document.name, number=number) if drawn.pages > 1 else document.name
    return read_picture(image, name), Page(document, number, drawn.pages, drawn.close_size)


def _draw(
    document: Document, number: int, whole: Size | None = None, part: tuple[int, int, int, int] | None = None
) -> tuple[Image.Image, Drawn]:
    try:
        reply, pixels = _run(PageRequest(document.source, document.password, number, _TIMEOUT_S, whole, part))
        if not isinstance(reply, Drawn):
            raise _refused(reply, document, number)
        ink = Image.frombuffer("RGBA", reply.size, pixels, "raw", "RGBA", 0, 1)
        paper = Image.new("RGB", reply.size, "white")
        paper.paste(ink, mask=ink)
    except (OSError, EOFError, ValueError, MemoryError, pickle.UnpicklingError) as error:  # the reply is not whole
        raise _not_drawn(document, number) from error
    return paper, reply


def _run(request: PageRequest) -> tuple[Drawn | Refusal, bytes]:
    with subprocess.Popen(
        frozen.child_command(f"--{pdf_process.__name__}"),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    ) as process:
        assert process.stdin and process.stdout
        atexit.register(process.kill)  # quitting does not wait for a slow page
        try:
            pickle.dump(request, process.stdin)
            process.stdin.close()
            return pickle.load(process.stdout), process.stdout.read()
        finally:
            process.kill()
            atexit.unregister(process.kill)


def _refused(refusal: Refusal, document: Document, number: int) -> PictureError:
    name = document.name
    match refusal:
        case "locked":
            return Locked(document)
        case "uninstalled" if _address_limit():  # which can keep a library from loading
            return _not_drawn(document, number)
        case "uninstalled":
            message = tr("{name} is a PDF, and Qt's PDF module is missing. Install the app again.", name=name)
        case "gone":
            message = tr("{name} has been moved or can no longer be read. Open it again.", name=name)
        case "protected":
            message = tr("{name} is protected, and opens only in its own reader. Capture the screen there.", name=name)
        case "damaged":
            message = tr("{name} is cut off, damaged or not a PDF. Copy or download it again.", name=name)
        case _:
            message = tr(
                "Page {number} of {name} is damaged. Type the number of another page.", number=number, name=name
            )
    return PictureError(message)


def _not_drawn(document: Document, number: int) -> PictureError:
    if limit := _address_limit():
        return PictureError(
            tr(
                "{name} cannot be drawn: a PDF needs {needed} of address space, and the limit here (ulimit -v) is "
                "{limit}. Raise the limit, or save the page as a picture.",
                name=document.name,
                needed=in_bytes(_ADDRESS_SPACE),
                limit=in_bytes(limit),
            )
        )
    return PictureError(
        tr(
            "Page {number} of {name} cannot be drawn: it is damaged, or takes too much memory or time. Open it in a "
            "PDF reader, and capture the screen there.",
            number=number,
            name=document.name,
        )
    )


def _address_limit() -> int | None:
    """If there is one that is too low."""
    if sys.platform != "win32":
        import resource

        if 0 < (limit := resource.getrlimit(resource.RLIMIT_AS)[0]) < _ADDRESS_SPACE:
            return limit
    return None
