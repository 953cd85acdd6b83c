"""The pages of a TIFF: which of its pictures they are, and any one of them without a walk through those before it."""

from dataclasses import replace
from typing import IO, Any, Literal, NamedTuple, cast

from PIL import ExifTags, Image
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from desktop_vlm.language import tr
from desktop_vlm.pictures.decoded import Decoded, check_size

_Tag = ExifTags.Base
_REDUCED, _MASK = 1, 4  # bits of NewSubfileType
_REDUCED_SUBFILE = 2  # of the older SubfileType
_MOST_DIRECTORIES = 65_535  # as many as the PageNumber tag can count
_BIG = 43  # BigTIFF's mark
_UNEQUAL = (1.2, 4.5)  # ratios of the two resolutions that are mended. A fax has 204 by 98, or by 391, dots an inch


class Pages(NamedTuple):
    directories: tuple[int, ...]  # where each begins in the file
    is_cut_off: bool  # the file promises more

    @property
    def notices(self) -> tuple[str, ...]:
        if not self.is_cut_off or not self.directories:
            return ()
        return (tr("The file is cut off or damaged after page {number}.", number=len(self.directories)),)


def pages_of(file: IO[bytes]) -> Pages:
    """Damage ends the list, as it is no reason to refuse the pages before it."""
    header = _header(file)
    found, seen = list[int](), {0}
    try:
        tags = ImageFileDirectory_v2(header)
        while (start := tags.next) not in seen:
            seen.add(start)
            file.seek(start)
            tags.load(file)
            if _Tag.ImageWidth not in tags or len(seen) > _MOST_DIRECTORIES + 1:
                return Pages(tuple(found), True)
            if _is_page(tags):
                found.append(start)
    except Exception:
        return Pages(tuple(found), True)
    return Pages(tuple(found), False)


def read_first_page(file: IO[bytes], side: int | None) -> Decoded:
    pages = pages_of(file)
    decoded, count = read(file, side, next(iter(pages.directories), None)), max(1, len(pages.directories))
    only = (tr("Only page 1 of {total} was read.", total=count),) if count > 1 else ()
    return replace(decoded, pages=count, notices=(*only, *pages.notices, *decoded.notices))


def read(file: IO[bytes], side: int | None, directory: int | None) -> Decoded:
    from desktop_vlm.pictures import pillow  # here, as the window starts without NumPy

    file = file if directory is None else cast(IO[bytes], _StartingAt(file, directory))
    decoded = pillow.read(file, ("TIFF",), side)
    tags = ImageFileDirectory_v2(_header(file))
    file.seek(tags.next)
    tags.load(file)
    return _with_square_pixels(decoded, tags)


def _header(file: IO[bytes]) -> bytes:
    file.seek(0)
    header = file.read(16)
    return header if _BIG in header[2:4] else header[:8]


def _is_page(tags: ImageFileDirectory_v2) -> bool:
    """Rather than a page's smaller copy or its mask."""
    kind = tags.get(_Tag.NewSubfileType)
    is_copy_or_mask = isinstance(kind, int) and kind & (_REDUCED | _MASK)
    return not is_copy_or_mask and tags.get(_Tag.SubfileType) != _REDUCED_SUBFILE


def _with_square_pixels(decoded: Decoded, tags: ImageFileDirectory_v2) -> Decoded:
    try:
        tallness = float(tags[_Tag.XResolution]) / float(tags[_Tag.YResolution])
        if not _UNEQUAL[0] < max(tallness, 1 / tallness) < _UNEQUAL[1]:
            return decoded
    except (KeyError, TypeError, ValueError, ZeroDivisionError):
        return decoded
    image = decoded.image
    tallness = 1 / tallness if decoded.applied > 4 else tallness
    size = round(image.width * max(1, 1 / tallness)), round(image.height * max(1, tallness))
    check_size(*size)
    stretched = (image.convert("L") if image.mode == "1" else image).resize(size, Image.Resampling.BILINEAR)
    vars(stretched)["tag_v2"] = tags  # by which deep samples are scaled
    return replace(decoded, image=stretched)


class _StartingAt:
    """The file as it would be if its header pointed at another directory."""

    def __init__(self, file: IO[bytes], directory: int) -> None:
        header = _header(file)
        order: Literal["little", "big"] = "little" if header.startswith(b"II") else "big"
        half = len(header) // 2
        self._file, self._header = file, header[:half] + directory.to_bytes(half, order)

    def read(self, size: int = -1) -> bytes:
        start, data = self._file.tell(), self._file.read(size)
        patch = self._header[start : start + len(data)]
        return patch + data[len(patch) :] if patch else data

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)
