"""What Pillow does not tell of a TIFF file: whether its tags are whole, and how many pages it has."""

from collections.abc import Iterator
from typing import IO

from PIL import ExifTags
from PIL.TiffImagePlugin import ImageFileDirectory_v2, TiffImageFile

_REDUCED, _MASK = 1, 4  # bits of NewSubfileType
_REDUCED_SUBFILE = 2  # of the older SubfileType
_MOST_DIRECTORIES = 65_535  # as many as the PageNumber tag can count


def has_lost_tags(image: TiffImageFile) -> bool:
    """Tags, the colour profile among them, often end the file. Pillow moves `next` on only once it has read all."""
    return bool(image.tag_v2.next == image.tag_v2.offset)


def pages(file: IO[bytes]) -> list[int]:
    """The numbers of the directories that are pages, rather than a page's smaller copy or its mask."""
    return [number for number, tags in enumerate(_directories(file)) if _is_page(tags)]


def _directories(file: IO[bytes]) -> Iterator[ImageFileDirectory_v2]:
    file.seek(0)
    header = file.read(16)
    tags, seen = ImageFileDirectory_v2(header if header[2] == 43 else header[:8]), {0}  # 43: BigTIFF
    while tags.next not in seen and len(seen) <= _MOST_DIRECTORIES:
        seen.add(tags.next)
        try:
            file.seek(tags.next)
            tags.load(file)
        except Exception:  # a damaged later page is no reason to refuse the first
            return
        if ExifTags.Base.ImageWidth in tags:
            yield tags


def _is_page(tags: ImageFileDirectory_v2) -> bool:
    kind = tags.get(ExifTags.Base.NewSubfileType)
    is_copy_or_mask = isinstance(kind, int) and kind & (_REDUCED | _MASK)
    return not is_copy_or_mask and tags.get(ExifTags.Base.SubfileType) != _REDUCED_SUBFILE
