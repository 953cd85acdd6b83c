"""A searchable PDF, written one page at a time: what was read lies, invisible, over each picture or scanned page."""

import io
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO

from PIL import Image, ImageChops

from desktop_vlm import files
from desktop_vlm.cancel import Cancel
from desktop_vlm.documents.invisible_text import FONT_NAME, InvisibleText
from desktop_vlm.documents.loader import copy_of
from desktop_vlm.documents.pdf_syntax import Ref, SavedPage, Stream, Value, Writer, deflated, written
from desktop_vlm.errors import PageError, StorageError, UsageError
from desktop_vlm.language import tr
from desktop_vlm.page import Line, Page, Placed, Point
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.wording import whole_characters

Box = tuple[float, float, float, float]  # left, bottom, right and top, in points

_SHORT_SIDE, _MOST_SIDE = 595, 14_400  # points: a picture is as wide as A4, within what viewers allow
_QUALITY = 85
_MOST_JPEG_SIDE = 65_500
_MOSTLY_FLAT = 0.5  # of a picture's pixels having one colour, as in a screenshot


@contextmanager
def searchable_pdf(path: Path, inputs: Iterable[str | os.PathLike[str]] = ()) -> Iterator["SearchablePdf"]:
    """The file appears whole when the block ends, and not at all if that raises or has added no page."""
    name, target = whole_characters(path), Path(os.path.realpath(path))
    for each in inputs:
        # A folder's PDFs are inputs too, even one that turns out to be locked or damaged.
        _refuse_input(target, Path(each, target.name) if os.path.isdir(each) else each)  # noqa: PTH112
    if os.path.lexists(target) and not os.path.isfile(target):  # noqa: PTH113  (this one never raises)
        raise UsageError(tr("{name} is a folder or a device. Name the PDF to write, such as found.pdf.", name=name))
    temporary = target.with_name(f".{secrets.token_hex(6)}.part")
    with _explained(name):
        file = temporary.open("xb")
    try:
        yield (pdf := SearchablePdf(file, target, name))
        if pdf.pages:
            with _explained(name):
                pdf.finish()
                files.sync(file)
                file.close()
                with suppress(OSError):  # a file that was private stays so
                    temporary.chmod(target.stat().st_mode)
                files.replace(temporary, target)
    finally:
        with suppress(OSError):
            file.close()
        temporary.unlink(missing_ok=True)


class SearchablePdf:
    def __init__(self, file: IO[bytes], path: Path, name: str) -> None:
        self._path, self._name = path, name
        self._writer = Writer(file)
        self._text = InvisibleText(self._writer)
        self._tree = self._writer.reserve()
        self._unlocked: set[str] = set()
        self.pages: list[Ref] = []

    def add(self, picture: Picture, page: Page, cancel: Cancel) -> tuple[str, ...]:
        """`page` is what was read in the picture. Returns notices."""
        origin, notices = picture.origin, []
        _refuse_input(self._path, origin.source if origin and isinstance(origin.source, Path) else picture.name)
        at = self._writer.reserve()
        with _explained(self._name):
            entries = self._own_page(picture, page, at, cancel) if picture.points else None
            if picture.points and not entries:
                notices.append(
                    tr(
                        "Page {number} of {name} was stored as a picture, so that only what it shows can be found.",
                        number=picture.page,
                        name=picture.name,
                    )
                )
            self._writer.add({**(entries or self._pictured_page(picture, page)), "Parent": self._tree}, at)
        self.pages.append(at)
        if origin and origin.is_locked and origin.key not in self._unlocked:
            self._unlocked.add(origin.key)
            notices.append(tr("{name} is locked, but {copy} needs no password.", name=picture.name, copy=self._name))
        return tuple(notices)

    def finish(self) -> None:
        self._text.finish()
        self._writer.add({"Type": "/Pages", "Kids": self.pages, "Count": len(self.pages)}, self._tree)
        self._writer.finish(self._writer.add({"Type": "/Catalog", "Pages": self._tree}))

    def _own_page(self, picture: Picture, page: Page, at: Ref, cancel: Cancel) -> dict[str, Value] | None:
        """None if it cannot be kept as it is, or has text that must not be found."""
        if picture.text_layer and page.source == "ocr":  # its letters were found to be wrong
            return None
        try:
            if not (copied := copy_of(picture, cancel)):
                return None
            entries = SavedPage(copied.file).copy(self._writer, at)
        except (PageError, ValueError, RecursionError):
            return None
        if page.source == "ocr":
            lines = filter(None, (_without(line, copied.lines) for line in page.lines))
            self._add_text(entries, lines, copied.box, copied.rotation)
            entries["Rotate"] = (copied.rotation + page.rotation) % 360
        return entries

    def _pictured_page(self, picture: Picture, page: Page) -> dict[str, Value]:
        size = picture.image.size
        scale = min(_SHORT_SIDE / min(size), _MOST_SIDE / max(size))
        width, height = picture.points or (max(3.0, side * scale) for side in size)
        box = (0.0, 0.0, height, width) if page.rotation % 180 else (0.0, 0.0, width, height)
        rotation = -page.rotation % 360  # of the page, at which it would look like the picture
        (x, y), right, top = (_in_page(corner, box, rotation) for corner in ((0, 1), (1, 1), (0, 0)))
        matrix = written([right[0] - x, right[1] - y, top[0] - x, top[1] - y, x, y])[1:-1]
        entries: dict[str, Value] = {
            **{"Type": "/Page", "MediaBox": box},
            "Resources": {"XObject": {"Picture": self._writer.add(_encoded(picture.image))}, "Font": {}},
            "Contents": [self._writer.add(Stream({}, f"q {matrix} cm /Picture Do Q".encode()))],
        }
        self._add_text(entries, page.lines, box, rotation)
        return entries

    def _add_text(self, entries: dict[str, Value], lines: Iterable[Line], box: Box, rotation: int) -> None:
        """It goes first, since the page's own content may leave its coordinates changed."""
        content = self._text.content(lines, partial(_in_page, box=box, rotation=rotation))
        entries["Resources"]["Font"][FONT_NAME] = self._text.font
        entries["Contents"].insert(0, self._writer.add(deflated(content)))


def _refuse_input(path: Path, source: str | os.PathLike[str]) -> None:
    try:
        is_same = os.path.samestat(path.stat(), os.stat(0 if str(source) == "-" else source))  # noqa: PTH116
    except (OSError, ValueError):
        return
    if is_same:
        raise UsageError(
            tr(
                "{name} is being read, and is never written over. Give the PDF another name.",
                name=whole_characters(path),
            )
        )


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise StorageError(
            tr("{name} cannot be written ({cause}). Choose another folder, or make room.", name=name, cause=cause)
        ) from error


def _in_page(point: Point, box: Box, rotation: int) -> Point:
    """From shares of the page as it is shown."""
    x, y = point
    across, up = {0: (x, 1 - y), 90: (y, x), 180: (1 - x, y), 270: (1 - y, 1 - x)}[rotation]
    return box[0] + across * (box[2] - box[0]), box[1] + up * (box[3] - box[1])


def _without(line: Line, own: tuple[Line, ...]) -> Line | None:
    """Less the words that the page has as text already, which would be found twice."""

    def is_new(word: Placed) -> bool:
        x, y = (word.left + word.right) / 2, (word.top + word.bottom) / 2
        return not any(each.left <= x <= each.right and each.top <= y <= each.bottom for each in own)

    words = tuple(filter(is_new, line.words))
    return replace(line, words=words) if words or (not line.words and is_new(line)) else None


def _encoded(image: Image.Image) -> Stream:
    """Black and white is kept exactly; so is a screenshot, if that costs little more than a JPEG."""
    red, green, blue = image.split()
    if not ImageChops.difference(red, green).getbbox() and not ImageChops.difference(red, blue).getbbox():
        image = red
    colours = "/DeviceGray" if image.mode == "L" else "/DeviceRGB"
    entries = {"Subtype": "/Image", "Width": image.width, "Height": image.height, "ColorSpace": colours}
    counts = green.histogram()
    if image.mode == "L" and not any(counts[1:255]):
        return deflated(image.convert("1", dither=Image.Dither.NONE).tobytes(), **entries, BitsPerComponent=1)
    entries["BitsPerComponent"] = 8
    if max(image.size) > _MOST_JPEG_SIDE:
        return deflated(image.tobytes(), **entries)
    image.save(file := io.BytesIO(), "JPEG", quality=_QUALITY)
    jpeg = Stream({**entries, "Filter": "/DCTDecode"}, file.getvalue())
    if max(counts) > _MOSTLY_FLAT * sum(counts):
        exact = deflated(image.tobytes(), **entries)
        return exact if len(exact.data) < 1.3 * len(jpeg.data) else jpeg
    return jpeg
