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

    def txt(self, picture: Path, extension: str = ".txt") -> SidecarPath:
        return self._find(picture, extension)

    def xmp(self, picture: Path) -> SidecarPath:
        return self._find(picture, ".xmp")

    def existing(self, picture: Path, suffix: str) -> Path | None:
        """The picture's own sidecar, if the folder's listing has it."""
        try:
            others = (*self._namesakes(picture, picture.stem), *self._namesakes(picture, picture.name))
        except OSError:
            return None
        if not any(other.suffix.lower() == suffix for other in others):
            return None
        return path if (path := self._find(picture, suffix).path) in others else None

    def _find(self, picture: Path, suffix: str) -> SidecarPath:
        """The one that exists, or else the first that it may have. A PDF never takes a name from a picture."""
        stems = [picture.stem, picture.name][:: -1 if suffix == ".xmp" and self._convention == "full" else 1]
        try:
            self._namesakes(picture, picture.stem)  # which lists the folder
            if is_pdf := _is_pdf(picture):
                rivals = {stem: self._owners(picture, stem) for stem in stems}
            elif suffix != ".xmp":
                rivals = {picture.stem: self._txt_rivals(picture)}
            else:
                rivals = {stem: [] if stem == picture.name else self._xmp_rivals(picture) for stem in stems}
        except OSError as error:
            return _unlisted(picture, error)
        if not (free := [stem for stem, others in rivals.items() if not others]):
            stem, (other, *_) = rivals.popitem()
            why = tr(
                "{path} would share {name} with {other}. Rename one of them.",
                path=picture,
                name=stem + suffix,
                other=other.name,
            )
            return SidecarPath(None, whole_characters(why))
        # `a.pdf.txt` is the PDF's for sure, whereas `a.txt` may be that of a picture that has gone.
        found = (self._existing(picture, stem, suffix) for stem in (sorted(free, reverse=True) if is_pdf else free))
        return _checked(picture, next(filter(None, found), free[0] + suffix))

    def _txt_rivals(self, picture: Path) -> list[Path]:
        """Training tools pair by stem alone, so namesakes get nothing. They read few formats, and those go first."""
        others = [other for other in self._namesakes(picture, picture.stem) if is_picture(other) and not _is_pdf(other)]
        return [other for other in others if _is_common(other) or not _is_common(picture)]

    def _xmp_rivals(self, picture: Path) -> list[Path]:
        """For `a.xmp`. Of namesakes, a raw file has that, and the rest full names."""

        def goes_first(other: Path) -> bool:
            if _is_raw(other) or fold(other.name) == fold(picture.stem):
                return True
            return not _is_raw(picture) and (not _is_common(picture) or _is_common(other) or _is_other_owner(other))

        return [other for other in self._owners(picture, picture.stem) if goes_first(other) and not _is_pdf(other)]

    def _owners(self, picture: Path, stem: str) -> list[Path]:
        """The others that a sidecar of this stem may be for: `a.jpg.xmp` is the full form of `a.jpg` too."""
        named = (other for other in self._namesakes(picture, Path(stem).stem) if fold(other.name) == fold(stem))
        return [
            other for other in (*self._namesakes(picture, stem), *named) if _is_other_owner(other) or is_picture(other)
        ]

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
    if (suffix := path.suffix.lower()) in SUFFIXES or not is_picture(path):
        return suffix == ".pdf"
    with path.open("rb") as file:
        return format_of(file.read(HEAD_BYTES)) == "PDF"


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


def _unlisted(picture: Path, error: OSError) -> SidecarPath:
    folder, cause = whole_characters(picture.parent), error.strerror
    reason = tr(
        "{folder} cannot be read ({cause}). Check that it is there, and its permissions.", folder=folder, cause=cause
    )
    return SidecarPath(None, reason)
