"""A picture's answers as XMP, for its sidecar or for the picture itself. Slow to import, as lxml is."""

from collections.abc import Sequence
from pathlib import Path

from desktop_vlm.folders import embedded, xmp
from desktop_vlm.folders.captions import split_keywords
from desktop_vlm.folders.edits import Edit, Existing, SidecarError
from desktop_vlm.folders.request import JobRequest
from desktop_vlm.history.job_results import Cell

EMBEDDING_SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".dng", ".png", ".webp")


def fields_of(request: JobRequest, cells: Sequence[Cell | None]) -> xmp.Fields:
    texts: dict[str, str] = {}
    keywords: list[str] = []
    for index, (question, cell) in enumerate(zip(request.questions, cells, strict=True)):
        if not cell or cell.is_prose or cell.stop == "blank":
            continue
        if question.is_tags:
            keywords += split_keywords(cell.text)
        elif question.style or not index:
            texts.setdefault("alt" if question.style == "alt" else "description", cell.text)
    return xmp.Fields(texts.get("description", texts.get("alt", "")), texts.get("alt", ""), tuple(keywords))


def edit_sidecar(
    picture: Path, original: bytes | None, new: xmp.Fields, existing: Existing, trigger: str, old: bytes | None
) -> Edit:
    """`original` is the picture as it was before this job wrote into it, if it has."""
    try:
        inside = embedded.read(picture, original) if xmp.could_hide(old, new) else None
    except SidecarError as error:
        return Edit(None, error.reason, is_fault=True)
    return xmp.edit(old, new, existing, inside, trigger)


def edit_picture(new: xmp.Fields, existing: Existing, trigger: str, old: bytes | None) -> Edit:
    return embedded.edit(old or b"", new, existing, trigger)


def read_sidecar(data: bytes | None) -> str:
    return str(xmp.read(data))


def read_picture(data: bytes | None) -> str:
    return str(embedded.fields(data or b""))
