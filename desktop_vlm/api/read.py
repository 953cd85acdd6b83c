"""Reading the print of a picture or a document."""

import os
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from types import NoneType

from desktop_vlm.api.request import require_settings
from desktop_vlm.cancel import Cancel
from desktop_vlm.documents.loader import each_page, open_document, page_numbers
from desktop_vlm.errors import PictureError, require_type
from desktop_vlm.language import tr
from desktop_vlm.models.catalogue import reader_for
from desktop_vlm.page import Page
from desktop_vlm.pictures.content import blank_colour
from desktop_vlm.pictures.loader import Picture, Source
from desktop_vlm.pipelines.read import read_page
from desktop_vlm.pipelines.reader import Reader
from desktop_vlm.progress import Progress, Report
from desktop_vlm.worker.device_selection import candidates


def read(
    source: Source,
    *,
    pages: str | None = None,
    script: str = "auto",
    password: str = "",
    pdf: str | os.PathLike[str] | None = None,
    device: str = "auto",
    cache: bool = True,
    progress: Report | None = None,
) -> list[Page]:
    """Read the print of a picture, a PDF or a TIFF, downloading the text reader if need be.

    `pages` is such as "1-3,7". `pdf` names a searchable PDF to write. A page that cannot be drawn has no text, and a
    notice that says why. The reader stays loaded for a minute, so calling this in a loop is quick. `cache=False` keeps
    what it reads off the disk.
    """
    require_type("pages", pages, str | NoneType, tr("text"))
    for name, text in (("script", script), ("password", password)):
        require_type(name, text, str, tr("text"))
    require_type("pdf", pdf, str | os.PathLike | NoneType, tr("a path"))
    report, cancel = require_settings(device, cache, progress), Cancel()
    reader = PageReader(script, device, cache, report)
    document = open_document(source, pages=pages, password=password)
    found: list[Page] = []

    def note_fault(number: int, error: PictureError) -> None:
        found.append(Page(document.name, number, "", "ocr", 0, (), notices=(error.notice,)))

    if pdf is not None:
        from desktop_vlm.documents.searchable import searchable_pdf
    inputs = [Path(source)] if isinstance(source, str | os.PathLike) else []
    with nullcontext() if pdf is None else searchable_pdf(Path(pdf), inputs=inputs) as output:
        for picture in each_page(document, cancel, note_fault):
            report(Progress("page", len(found), len(page_numbers(document))))
            page = reader.read(picture, cancel)
            if output:
                page = replace(page, notices=(*page.notices, *output.add(picture, page, cancel)))
            found.append(page)
    return found


class PageReader:
    """Reads pages, and downloads the text reader at the first that cannot do without it."""

    def __init__(self, script: str, device: str, cache: bool, report: Report) -> None:
        reader_for(script)  # these two refuse an unknown name
        candidates(device, "auto")
        self._settings = (script, device, cache, report)
        self._reader = Reader.installed(*self._settings)

    def read(self, picture: Picture, cancel: Cancel, on_text: Callable[[str], None] | None = None) -> Page:
        if not (self._reader or picture.text_layer or blank_colour(picture.image)):
            self._reader = Reader.get(*self._settings, cancel)
        page = read_page(self._reader, picture, cancel, on_text=on_text)
        return replace(page, notices=(*picture.notices, *page.notices))
