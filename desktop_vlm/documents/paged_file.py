"""A PDF or a TIFF of several pages that has been opened. It holds no handle: each page is fetched when it is wanted."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

import xxhash
from PIL import Image

from desktop_vlm.cancel import Cancel
from desktop_vlm.documents import pdf_client
from desktop_vlm.documents.pdf_messages import Count, Counted, Draw, Drawn, Task
from desktop_vlm.errors import PageError, PictureError
from desktop_vlm.language import tr
from desktop_vlm.pictures import raw, tiff
from desktop_vlm.pictures.decoded import Decoded, digest
from desktop_vlm.pictures.formats import format_of
from desktop_vlm.pictures.loader import USEFUL_SIDE, Document, Picture, head_of, read_tiff_page
from desktop_vlm.wording import size

MOST_BYTES = 4 * 10**9  # of a PDF: PDFium counts them in 32 bits on Windows

_KEY_PREFIX = 16  # characters that a page's key shares with its file's, by which all that was kept of it is erased
_MOST_FAULTS, _MOST_HARD = 50, 3  # pages in a row, and those of them that end the process, before the file is given up

OnFault = Callable[[int, PictureError], None]


def kind_of(file: IO[bytes], name: str) -> str | None:
    """Either "PDF" or "TIFF", if it is one of them."""
    head = head_of(file, name)
    kind = format_of(head, Path(name).suffix)
    if kind == "PDF" or (kind is None and b"%PDF-" in head):  # readers allow a preamble
        return "PDF"
    return kind if kind == "TIFF" and not raw.is_raw(file) else None


@dataclass(frozen=True)
class PagedFile:
    document: Document
    name: str
    count: int
    notices: tuple[str, ...] = ()

    @staticmethod
    def of_pdf(file: IO[bytes], path: Path | None, name: str, password: str, cancel: Cancel) -> "PagedFile":
        if (length := file.seek(0, os.SEEK_END)) > MOST_BYTES:
            raise PictureError(
                tr(
                    "{name} is too large ({size}): the limit for a PDF is {limit}. Split it into smaller files.",
                    name=name,
                    size=size(length),
                    limit=size(MOST_BYTES),
                )
            )
        unopened = PagedFile(replace(_document(file, path, name), password=password), name, 0)
        found: Counted = unopened.ask(Count(), cancel)
        notice = tr("This is an XFA form, whose content may be missing. Print it to a PDF from Adobe's reader.")
        document = replace(unopened.document, is_locked=found.is_encrypted and bool(password))
        return PagedFile(document, name, found.pages, (notice,) * found.is_xfa)

    @staticmethod
    def of_tiff(file: IO[bytes], path: Path | None, name: str, pages: tiff.Pages) -> "PagedFile":
        document = replace(_document(file, path, name), directories=pages.directories)
        return PagedFile(document, name, len(pages.directories), pages.notices)

    def page(self, number: int, cancel: Cancel) -> Picture:
        start = time.perf_counter()
        if self.document.is_pdf:
            drawn: Drawn = self.ask(Draw(number), cancel)
            decoded, layer, points = Decoded(_image(drawn)), drawn.text_layer, drawn.points
        else:
            decoded, layer, points = self._tiff_page(number, USEFUL_SIDE, cancel), (), None
        image = decoded.image
        return Picture(
            self.name,
            image,
            decoded.full_size or image.size,
            self.document.key[:_KEY_PREFIX] + digest(image)[_KEY_PREFIX:],
            time.perf_counter() - start,
            decoded.notices,
            self.count,
            number,
            layer,
            origin=self.document,
            points=points,
        )

    def pages(
        self, numbers: Iterable[int], cancel: Cancel, on_fault: OnFault | None = None, known: Picture | None = None
    ) -> Iterator[Picture]:
        """Without `on_fault`, the first page's fault is raised after the last page."""
        first_fault, in_a_row, hard = None, 0, 0
        for number in numbers:
            cancel.check()
            if in_a_row == _MOST_FAULTS or hard == _MOST_HARD:
                raise self._given_up(number - 1, first_fault)
            try:
                page = known if known and known.page == number else self.page(number, cancel)
            except PageError as fault:
                in_a_row, hard = in_a_row + 1, hard + isinstance(fault, pdf_client.PageTooHard)
                first_fault = first_fault or fault
                if on_fault:
                    on_fault(number, fault)
            else:
                in_a_row = hard = 0
                yield page
        if first_fault and not on_fault:
            raise first_fault

    def small_page(self, number: int, side: int, cancel: Cancel) -> Image.Image:
        """With at least `side` pixels along its longer side, if it has them."""
        if not self.document.is_pdf:
            return self._tiff_page(number, side, cancel).image
        return self.draw(Draw(number, side=side), cancel)

    def draw(self, task: Draw, cancel: Cancel) -> Image.Image:
        return _image(self.ask(task, cancel))

    def ask(self, task: Task, cancel: Cancel) -> Any:
        with self._unchanged():
            return pdf_client.ask(self.document, self.name, task, cancel)

    def _tiff_page(self, number: int, side: int, cancel: Cancel) -> Decoded:
        cancel.check()
        name = tr("Page {number} of {name}", number=number, name=self.name)
        with self._unchanged():
            try:
                return read_tiff_page(self.document.source, name, self.document.directories[number - 1], side)
            except PictureError as error:
                raise PageError(error.notice) from error

    @contextmanager
    def _unchanged(self) -> Iterator[None]:
        """Pages of two versions must not pass for one document, nor a file that is being saved for a damaged one."""
        self._require_unchanged()
        try:
            yield
        except PictureError:
            self._require_unchanged()
            raise
        self._require_unchanged()

    def _require_unchanged(self) -> None:
        if isinstance(path := self.document.source, Path) and _key_of(path, self.name) != self.document.key:
            raise PictureError(tr("{name} has changed since it was opened. Open it again.", name=self.name))

    def _given_up(self, number: int, fault: PageError | None) -> PictureError:
        return PictureError(
            tr(
                "{cause} So many pages in a row cannot be read that {name} was given up after page {number}.",
                cause=fault.notice if fault else "",
                name=self.name,
                number=number,
            )
        )


def _image(drawn: Drawn) -> Image.Image:
    return Image.frombytes("RGB", drawn.size, drawn.pixels)


def _document(file: IO[bytes], path: Path | None, name: str) -> Document:
    if path:
        return Document(path.absolute(), _key_of(path.absolute(), name), ())
    try:
        file.seek(0)
        content = file.read()
    except (OSError, ValueError) as error:
        raise pdf_client.gone(name) from error
    return Document(content, xxhash.xxh3_128_hexdigest(content), ())


def _key_of(path: Path, name: str) -> str:
    try:
        status = path.stat()
        return _digest(path, (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino))
    except OSError as error:
        raise pdf_client.gone(name) from error


@lru_cache(maxsize=256)
def _digest(path: Path, stamp: tuple[int, ...]) -> str:
    """The stamp only tells the cache when to read the file again."""
    result = xxhash.xxh3_128()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            result.update(block)
    return result.hexdigest()
