"""Which sidecar is a picture's own. That depends on the folder alone, never on which of its pictures are being run."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from desktop_vlm.folders.entries import is_picture
from desktop_vlm.folders.stamps import fold
from desktop_vlm.language import tr
from desktop_vlm.pictures import sidecar
from desktop_vlm.pictures.formats import HEAD_BYTES, SUFFIXES, format_of
from desktop_vlm.pictures.raw import SUFFIXES as RAW_SUFFIXES
from desktop_vlm.wording import whole_characters

Convention = Literal["stem", "full"]  # a.xmp, as Lightroom has it; a.jpg.xmp, as darktable and digiKam do

MAX_NAME_BYTES = 255
_COMMON = re.compile(r"\.(jpe?g|jpe|jfif|a?png|webp|hei[cf]|hif|avif|gif|bmp|tiff?)")
_OTHER_OWNERS = (*sidecar.OTHER_OWNERS, ".psd", ".psb", ".jxl")  # which an `a.xmp` may be for, beside a JPEG


@dataclass(frozen=True)
class SidecarPath:
    """If `path` is None, `reason` is a whole message that says why."""

    path: Path | None
    reason: str = ""


class SidecarNames:
    """Lists each folder once, so make one for each run."""

    def __init__(self, convention: Convention = "stem") -> None:
        self._convention = convention
        self._folders: dict[Path, dict[str, list[str]]] = {}

    def txt(self, picture: Path) -> SidecarPath:
        """Training tools pair by stem alone, so namesakes get nothing. They read few formats, and those go first."""
        try:
            conflicts = [other for other in self._namesakes(picture, picture.stem) if _is_picture(other)]
        except OSError as error:
            return _unlisted(picture, error)
        if _is_pdf(picture):
            return self._of_pdf(picture, ".txt")
        if _is_common(picture):
            conflicts = [other for other in conflicts if _is_common(other)]
        name = f"{picture.stem}.txt"
        if conflicts:
            return _shared(picture, name, conflicts[0])
        return _checked(picture, self._existing(picture, picture.stem, ".txt") or name)

    def xmp(self, picture: Path) -> SidecarPath:
        """The one that exists, or else by convention. Of namesakes, a raw file has `a.xmp` and the rest full names."""
        try:
            conflicts = self._xmp_owners(picture, picture.stem)
        except OSError as error:
            return _unlisted(picture, error)
        if _is_pdf(picture):
            return self._of_pdf(picture, ".xmp")
        if _is_raw(picture):
            conflicts = [other for other in conflicts if _is_raw(other)]
        elif _is_common(picture):
            conflicts = [other for other in conflicts if _is_common(other) or _is_raw(other) or _is_other_owner(other)]
        # `a.jpg.xmp` is the full form of `a.jpg`, and so never the short form of `a.jpg.png`.
        inner = Path(picture.stem)
        conflicts += [other for other in self._xmp_owners(picture, inner.stem) if fold(other.name) == fold(inner.name)]
        stems = (
            [picture.name] if conflicts else [picture.stem, picture.name][:: 1 if self._convention == "stem" else -1]
        )
        found = (name for stem in stems if (name := self._existing(picture, stem, ".xmp")))
        return _checked(picture, next(found, f"{stems[0]}.xmp"))

    def _of_pdf(self, pdf: Path, suffix: str) -> SidecarPath:
        """A PDF never takes a name from a picture: beside `a.jpg`, `a.pdf` has `a.pdf.txt`."""

        def rival(stem: str) -> Path | None:
            """`a.jpg` may have the sidecar that is the short form of `a.jpg.pdf`."""
            inner = (other for other in self._namesakes(pdf, Path(stem).stem) if fold(other.name) == fold(stem))
            others = [
                other for other in (*self._namesakes(pdf, stem), *inner) if is_picture(other) or _is_other_owner(other)
            ]
            return next(
                (
                    other
                    for other in others
                    if stem == pdf.stem or fold(other.name) == fold(pdf.name) or not _is_pdf(other)
                ),
                None,
            )

        stems = [pdf.stem, pdf.name][:: -1 if suffix == ".xmp" and self._convention == "full" else 1]
        if not (free := [stem for stem in stems if not rival(stem)]):
            return _shared(pdf, pdf.name + suffix, rival(pdf.name))
        # One of the full form is its own for sure, whereas `a.txt` may be that of a picture that has gone.
        found = (name for stem in sorted(free, reverse=True) if (name := self._existing(pdf, stem, suffix)))
        return _checked(pdf, next(found, free[0] + suffix))

    def _xmp_owners(self, picture: Path, stem: str) -> list[Path]:
        others = self._namesakes(picture, stem)
        return [other for other in others if _is_other_owner(other) or _is_picture(other)]

    def _namesakes(self, picture: Path, stem: str) -> list[Path]:
        """The other files of this stem, as a case-insensitive disk would see it."""
        folder = picture.parent
        if folder not in self._folders:
            listing: dict[str, list[str]] = {}
            for path in sorted(folder.iterdir(), key=lambda path: path.name):
                listing.setdefault(fold(path.stem), []).append(path.name)
            self._folders[folder] = listing
        names = self._folders[folder].get(fold(stem), [])
        if picture.name not in names:  # it was typed in another case than the disk has it
            return [folder / name for name in names if fold(name) != fold(picture.name)]
        return [folder / name for name in names if name != picture.name]

    def _existing(self, picture: Path, stem: str, suffix: str) -> str | None:
        """A sidecar's name as the disk spells it."""
        found = [other for other in self._namesakes(picture, stem) if other.suffix.lower() == suffix]
        if exact := [other.name for other in found if other.stem == stem]:
            return max(exact)  # lower case first
        ignores_case = found and os.path.lexists(picture.parent / f"{stem}{suffix}")
        return found[0].name if ignores_case and _same(found[0], picture.parent / f"{stem}{suffix}") else None


def _same(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return False


def _is_pdf(path: Path) -> bool:
    suffix = path.suffix.lower()
    return suffix == ".pdf" or (suffix not in SUFFIXES and is_picture(path) and _kind_of(path) == "PDF")


def _kind_of(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return format_of(file.read(HEAD_BYTES))
    except OSError:
        return None


def _is_picture(path: Path) -> bool:
    return is_picture(path) and not _is_pdf(path)


def _is_raw(path: Path) -> bool:
    return path.suffix.lower() in RAW_SUFFIXES


def _is_other_owner(path: Path) -> bool:
    return path.suffix.lower() in _OTHER_OWNERS


def _is_common(path: Path) -> bool:
    """As opposed to a raw file, an editor's own, or another of which a folder tends to hold an export too."""
    return path.suffix.lower() not in SUFFIXES or bool(_COMMON.fullmatch(path.suffix.lower()))


def _checked(picture: Path, name: str) -> SidecarPath:
    if fold(name) == fold(picture.name):
        reason = tr("{path} has the name that its sidecar would have. Give it a picture's extension.", path=picture)
    elif len(name.encode(errors="replace")) > (limit := MAX_NAME_BYTES):
        reason = tr(
            "{path} has too long a name for a sidecar ({limit} bytes at most). Shorten it.", path=picture, limit=limit
        )
    else:
        return SidecarPath(picture.parent / name)
    return SidecarPath(None, whole_characters(reason))


def _shared(picture: Path, name: str, other: Path | None) -> SidecarPath:
    reason = tr(
        "{path} would share {name} with {other}. Rename one of them.",
        path=picture,
        name=name,
        other=other and other.name,
    )
    return SidecarPath(None, whole_characters(reason))


def _unlisted(picture: Path, error: OSError) -> SidecarPath:
    folder, cause = whole_characters(picture.parent), error.strerror
    reason = tr(
        "{folder} cannot be read ({cause}). Check that it is there, and its permissions.", folder=folder, cause=cause
    )
    return SidecarPath(None, reason)
