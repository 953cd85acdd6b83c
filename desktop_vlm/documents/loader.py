"""The one loader of pages: a picture, a PDF or a TIFF of several pages, drawn one page at a time."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from PIL import Image

from desktop_vlm.cancel import Cancel
from desktop_vlm.documents.page_ranges import choose, parse_pages
from desktop_vlm.documents.paged_file import OnFault, PagedFile, kind_of
from desktop_vlm.documents.pdf_messages import Copied, Copy, Draw, ReadText
from desktop_vlm.errors import PictureError, require_type
from desktop_vlm.language import tr
from desktop_vlm.page import Line
from desktop_vlm.pictures import loader, tiff
from desktop_vlm.pictures.loader import Picture, Source, name_of, opened, path_of, read_picture
from desktop_vlm.pictures.originals import Area, Original, Size

_CLOSE_DPI = 600  # at which a part of a PDF's page is drawn for a closer look


def open_document(
    source: Source | Picture,
    name: str | None = None,
    *,
    pages: str | None = None,
    password: str = "",
    cancel: Cancel | None = None,
) -> Picture:
    """As `read_picture`, but a file of several pages gives the first of `pages` that can be drawn, with `.document`."""
    start, cancel = time.perf_counter(), cancel or Cancel()
    ranges = None if pages is None else parse_pages(pages)
    found: PagedFile | Picture | Source
    if isinstance(source, Picture):
        if not ranges:
            return source
        name, found = source.name, _file_of(source, source.page) if source.origin else source
    else:
        name = name or name_of(source)
        found = _open(source, name, password, cancel)
    if not isinstance(found, PagedFile):
        notices = choose(ranges, 1, name)[1]
        picture = read_picture(found, name)
        return replace(picture, notices=(*notices, *picture.notices)) if notices else picture
    chosen, notices = choose(ranges, found.count, name)
    first = next(found.pages(chosen, cancel))
    return replace(
        first,
        read_s=time.perf_counter() - start,
        notices=(*found.notices, *notices, *first.notices),
        document=replace(found.document, chosen=chosen) if found.count > 1 else None,
    )


def open_image(source: Source, *, password: str = "") -> Image.Image:
    """Read a picture as the model sees it: upright, 8-bit sRGB, opaque. Of several frames or pages, one."""
    found = _open(source, name := name_of(source), password, Cancel(), is_pdf_only=True)
    return (found.page(1, Cancel()) if isinstance(found, PagedFile) else read_picture(found, name, is_whole=True)).image


def thumbnail(source: Source, side: int = 256, password: str = "") -> Image.Image:
    """Of a picture, or of the first page."""
    found = _open(source, name_of(source), password, Cancel(), is_pdf_only=True)
    return found.small_page(1, side, Cancel()) if isinstance(found, PagedFile) else loader.thumbnail(found, side)


def page_numbers(picture: Picture) -> tuple[int, ...]:
    return picture.document.chosen if picture.document else (picture.page,)


def each_page(picture: Picture, cancel: Cancel, on_fault: OnFault | None = None) -> Iterator[Picture]:
    """A page that cannot be drawn goes to `on_fault`. Without that, the first such is raised after the last page."""
    if picture.document:
        first = replace(picture, document=None)
        yield from _file_of(picture, picture.page).pages(picture.document.chosen, cancel, on_fault, first)
    else:
        yield picture


def page_of(picture: Picture, number: int, cancel: Cancel) -> Picture:
    if number == picture.page:
        return replace(picture, document=None)
    return _file_of(picture, number).page(number, cancel)


def text_layer_of(picture: Picture, number: int, cancel: Cancel) -> tuple[Line, ...]:
    """That of `page_of`, but quicker. It is empty where the pixels must be read."""
    if number == picture.page:
        return picture.text_layer
    file = _file_of(picture, number)
    return tuple(file.ask(ReadText(number), cancel)) if file.document.is_pdf else ()


def thumbnail_of(picture: Picture, number: int, side: int, cancel: Cancel) -> Image.Image:
    image = picture.image if number == picture.page else _file_of(picture, number).small_page(number, side, cancel)
    shrink = max(1, max(image.size) / side)
    return image.resize((max(1, round(image.width / shrink)), max(1, round(image.height / shrink))), reducing_gap=2)


def copy_of(picture: Picture, cancel: Cancel) -> Copied | None:
    """A page of a PDF, as a PDF, unless it holds text that is hidden or wrong."""
    copied: Copied | None = _file_of(picture, picture.page).ask(Copy(picture.page), cancel)
    return copied


def original_of(picture: Picture) -> Original | None:
    """For a page of a PDF, whose parts can be drawn at any scale."""
    if not picture.points:
        return None
    width, height = (round(side * _CLOSE_DPI / 72) for side in picture.points)
    return _PdfOriginal(_file_of(picture, picture.page), picture.page, max((width, height), picture.full_size))


@dataclass(frozen=True)
class _PdfOriginal:
    file: PagedFile
    number: int
    size: Size
    is_lost: bool = False

    def cut(self, area: Area, size: Size) -> Image.Image:
        across, down = size[0] / (area[2] - area[0]), size[1] / (area[3] - area[1])
        whole = round(self.size[0] * across), round(self.size[1] * down)
        part = round(area[0] * across), round(area[1] * down), *size
        return self.file.draw(Draw(self.number, whole=whole, part=part), Cancel())


def _open(source: Source, name: str, password: str, cancel: Cancel, is_pdf_only: bool = False) -> PagedFile | Source:
    """For a plain picture, what to read it from: a pipe has been used up by the look at it."""
    require_type("password", password, str, tr("text"))
    if isinstance(source, Image.Image):
        return source
    with opened(source, name) as file:
        kind, path = kind_of(file, name), path_of(source, file)
        if kind == "PDF":
            return PagedFile.of_pdf(file, path, name, password, cancel)
        if kind and not is_pdf_only and len((pages := tiff.pages_of(file)).directories) > 1:
            return PagedFile.of_tiff(file, path, name, pages)
        return source if path else file


def _file_of(picture: Picture, number: int) -> PagedFile:
    if picture.origin and 1 <= number <= picture.pages:
        return PagedFile(picture.origin, picture.name, picture.pages)
    raise PictureError(tr("{name} has no page {number}.", name=picture.name, number=number))
