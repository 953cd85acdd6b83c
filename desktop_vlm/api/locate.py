"""Finding things in a picture."""

import os
from dataclasses import replace
from pathlib import Path

from desktop_vlm.api.request import require_settings
from desktop_vlm.cancel import Cancel
from desktop_vlm.documents.loader import each_page, open_document
from desktop_vlm.errors import DownloadError, UsageError, require_type
from desktop_vlm.language import tr
from desktop_vlm.models.catalogue import DETECTOR
from desktop_vlm.pictures.loader import Picture, Source
from desktop_vlm.pipelines.boxes import ScoredBox
from desktop_vlm.pipelines.locate.locator import Located, Locator
from desktop_vlm.pipelines.locate.mask_files import require_free, require_png, save_mask
from desktop_vlm.pipelines.thing_words import named, phrases_of
from desktop_vlm.progress import Progress, Report
from desktop_vlm.worker.specialists import Specialist


def locate(
    image: Source,
    words: str,
    *,
    mask: str | os.PathLike[str] | None = None,
    pages: str | None = None,
    password: str = "",
    device: str = "auto",
    cache: bool = True,
    progress: Report | None = None,
) -> Located:
    """Find the things that `words` name, such as "the dogs", "cars and bikes" or "the man on the left".

    The detector is downloaded if it knows one of them. Others need CLIPSeg, or else SigLIP 2, with which the result
    `is_rough`; with neither, an `Error` says what to get. `mask` names a PNG to save, in which they are white.

    The models stay loaded for a minute, so calling this in a loop is quick. `cache=False` keeps what they find off the
    disk. Of a PDF or a TIFF, all pages are searched unless `pages`, such as "1-3,7", names some; each box has its
    `page`.
    """
    require_type("words", words, str, tr("text"))
    require_type("mask", mask, str | os.PathLike | None, tr("a file's name"))
    report = require_settings(device, cache, progress)
    picture = open_document(image, pages=pages, password=password)
    file, source = None if mask is None else Path(mask), _file_of(image)
    if file:
        require_png(file)
        require_one_page(picture)
        require_free(file, source)
    locator = prepare_locator(words, device, cache, report)
    boxes, notices, is_rough, mask_source = list[ScoredBox](), list[str](), False, None
    for page in each_page(picture, Cancel(), lambda _, fault: notices.append(fault.notice)):
        located = locate_in(locator, page, words, file, source)
        boxes += located.boxes
        notices.extend(located.notices)
        is_rough, mask_source = is_rough or located.is_rough, located.mask_source
    boxes.sort(key=lambda box: -box.confidence)
    return Located(picture.name, tuple(boxes), tuple(dict.fromkeys(notices)), is_rough, mask_source)


def prepare_locator(words: str, device: str, cache: bool, report: Report) -> Locator:
    """Downloads the detector if it knows one of the things, and nothing else."""
    are_known = [bool(named(phrase).labels) for phrase in phrases_of(words)]
    locator = Locator.installed(device, cache, report)
    if any(are_known) and not locator.detector:
        if not all(are_known):
            locator.require(words)  # before a download that would not be enough
        try:
            locator.detector = Specialist.get(DETECTOR, device, cache, report, Cancel())
        except DownloadError as fault:
            if locator.missing(words):
                raise
            report(Progress("warning", note=tr("Looking without the detector. {cause}", cause=fault.notice)))
    locator.require(words)
    return locator


def locate_in(locator: Locator, page: Picture, words: str, mask_file: Path | None, source: Path | None) -> Located:
    """`source` is the picture's own file."""
    search = locator.search(page, words, Cancel())
    if not mask_file:
        return search.located
    mask, located = search.mask(), search.located
    save_mask(mask.image, mask_file, source)
    general = (*located.general_notices, *(mask.notices if located.boxes else ()))
    notices = tuple(dict.fromkeys((*located.notices, *mask.notices)))
    return replace(located, notices=notices, general_notices=general, mask_source=mask.source)


def require_one_page(picture: Picture) -> None:
    if picture.document and len(picture.document.chosen) > 1:
        raise UsageError(tr("{file} has several pages, and a mask is of one. Choose a page.", file=picture.name))


def _file_of(image: Source) -> Path | None:
    return Path(image) if isinstance(image, str | os.PathLike) else None
