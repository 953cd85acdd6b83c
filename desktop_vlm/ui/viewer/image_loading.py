"""From a drop, a paste or a path to pictures that are ready to show."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from PIL import Image, ImageOps
from PySide6.QtGui import QColorSpace, QImage

from desktop_vlm.api.request import require_few_enough
from desktop_vlm.cancel import Cancel
from desktop_vlm.documents.loader import original_of, page_of
from desktop_vlm.errors import PasswordNeeded, PictureError
from desktop_vlm.folders.scan import find_pictures
from desktop_vlm.history.record import Placement, StoredDocument, StoredPicture
from desktop_vlm.language import tr
from desktop_vlm.models import archive
from desktop_vlm.pictures.loader import Picture, read_picture
from desktop_vlm.pictures.originals import Original, Photo, area_of, read_region
from desktop_vlm.ui.viewer.mime_data import DroppedItem, Unlocked, Unsaved
from desktop_vlm.wording import shown
from desktop_vlm.worker import decode_subprocess

MAX_AT_ONCE = 32
_PREVIEW_SIDE, THUMBNAIL_SIDE = 2560, 128
# Between Pillow's pictures and Qt's. Qt holds the GIL as it works, so large ones go in strips.
_STRIP = 1 << 20  # pixels

# Pillow clears a new picture's memory with the GIL held. Blocks this large come from the system already zeroed.
Image.core.set_block_size(64 << 20)  # type: ignore[attr-defined]


def to_qt(image: Image.Image) -> QImage:
    result = QImage(image.width, image.height, QImage.Format.Format_RGB32)
    pixels, line = memoryview(result.bits()), result.bytesPerLine()
    for top, rows in _strips(*image.size):
        strip = image.crop((0, top, image.width, top + rows)).tobytes()
        wrapped = QImage(strip, image.width, rows, 3 * image.width, QImage.Format.Format_RGB888)
        converted = wrapped.convertToFormat(result.format())
        pixels[top * line : (top + rows) * line] = converted.constBits()
    return result


def from_qt(image: QImage) -> Image.Image:
    mode = "RGBA" if image.hasAlphaChannel() else "RGB"
    result = Image.new(mode, (image.width(), image.height()), None)
    for top, rows in _strips(*result.size):
        strip = image.copy(0, top, result.width, rows)
        if strip.colorSpace().isValid():
            strip = strip.convertedToColorSpace(QColorSpace(QColorSpace.NamedColorSpace.SRgb))
        strip = strip.convertToFormat(QImage.Format.Format_RGBA8888)
        result.paste(Image.frombytes("RGBA", (result.width, rows), bytes(strip.constBits())), (0, top))
    return result


def _strips(width: int, height: int) -> list[tuple[int, int]]:
    rows = max(1, _STRIP // max(1, width))
    return [(top, min(rows, height - top)) for top in range(0, height, rows)]


@dataclass(frozen=True)
class LoadedPicture:
    """The preview is made from the very pixels that the model gets."""

    picture: Picture
    preview: QImage
    thumbnail: QImage
    original: Original
    continues: bool = False  # it is a region of what is displayed, or that rotated, or the whole of it again
    placement: Placement | None = None  # unless it is just what was opened
    path: Path | None = None  # of the file that was opened

    @property
    def stored(self) -> StoredPicture:
        picture, file = self.picture, None
        if document := picture.document:
            path = str(document.source) if isinstance(document.source, Path) else ""
            file = StoredDocument(document.key, path, picture.pages, picture.page)
        return StoredPicture(picture.key, picture.name, picture.full_size, file, self.placement)

    def as_page(self, opened: Picture) -> "LoadedPicture":
        """Of that document, and standing for no other page."""
        number = self.picture.page
        name = tr("{name}, page {number}", name=opened.name, number=number)
        page = replace(self.picture, name=name, document=None)
        return replace(self, picture=page, placement=Placement(opened.key, number))


class Locked(PictureError):
    def __init__(self, item: Unlocked) -> None:
        super().__init__(tr("{name} is locked. Open it again, and give its password.", name=item.name))
        self.item = item


def model_files(items: Sequence[DroppedItem]) -> list[str]:
    """For a worker thread. A file with a model's suffix counts even if it is damaged, so that the message fits."""
    files = [item for item in items if isinstance(item, str)]
    return [file for file in files if file.lower().endswith(archive.SUFFIX) or archive.is_archive(Path(file))]


def job_paths(items: Sequence[DroppedItem]) -> list[Path]:
    """For a worker thread. A folder is work for a job, and so are more files than a conversation takes."""
    paths = [Path(os.path.abspath(item)) for item in items if isinstance(item, str)]  # noqa: PTH100  ("." has no name)
    return paths if len(paths) > MAX_AT_ONCE or any(map(os.path.isdir, paths)) else []


def read_all(items: Sequence[DroppedItem]) -> tuple[list[LoadedPicture], list[PictureError]]:
    """For a worker thread: the pictures that could be read, and a fault for each that could not."""
    sources: list[DroppedItem] = []
    faults: list[PictureError] = []
    for item in items:
        if isinstance(item, str) and os.path.isdir(item):  # noqa: PTH112  (this one never raises)
            for path, fault in find_pictures([Path(item)]):
                faults.append(PictureError(str(fault))) if fault else sources.append(str(path))
        else:
            sources.append(item)
    require_few_enough(len(sources), MAX_AT_ONCE)
    pictures = []
    for source in sources:
        try:
            pictures.append(_read(source))
        except PictureError as error:
            faults.append(error)
    return pictures, faults


def with_preview(picture: Picture) -> LoadedPicture:
    """For a worker thread."""
    preview = picture.image
    if (shrink := max(preview.size) / _PREVIEW_SIDE) > 1:
        size = (max(1, round(preview.width / shrink)), max(1, round(preview.height / shrink)))
        preview = preview.resize(size, reducing_gap=2)
    thumbnail = ImageOps.fit(preview, (THUMBNAIL_SIDE,) * 2)
    return LoadedPicture(picture, to_qt(preview), to_qt(thumbnail), original_of(picture) or Photo(picture))


def load_page(opened: Picture, number: int) -> LoadedPicture:
    """For a worker thread."""
    return with_preview(page_of(opened, number, Cancel())).as_page(opened)


def load_part(whole: LoadedPicture, fractions: tuple[float, float, float, float], rotation: int) -> LoadedPicture:
    """For a worker thread: a region or all of a page, rotated clockwise as it is shown."""
    placement = replace(whole.placement or Placement(whole.picture.key), area=fractions, rotation=rotation)
    if placement.is_whole and rotation:
        part = replace(whole.picture, name=tr("{name}, rotated", name=whole.picture.name))
    else:
        area = area_of(fractions, whole.original.size)
        part = read_region(whole.original, area, tr("Region of {name}", name=whole.picture.name))
    if rotation:
        part = read_picture(part.image.rotate(-rotation, expand=True), part.name)
    is_placed = not whole.placement or (whole.placement.is_whole and not whole.placement.rotation)
    if not is_placed:  # a part of a part, which came from the history
        placement = Placement(whole.picture.key, None, fractions, rotation)
    return replace(with_preview(part), placement=placement)


def _read(item: DroppedItem) -> LoadedPicture:
    name: str = tr("Pasted picture")
    if isinstance(item, str):
        name = item if "://" in item else Path(item).name  # a link is refused by its name
    name, content = (item.name, item.content) if isinstance(item, Unsaved | Unlocked) else (name, item)
    name, password = shown(name), item.password if isinstance(item, Unlocked) else ""
    source = from_qt(content) if isinstance(content, QImage) else content
    try:
        picture = decode_subprocess.read(source, name, password)
    except PasswordNeeded as error:
        assert isinstance(source, str | bytes)
        raise Locked(Unlocked(name, source, password)) from error
    loaded = replace(with_preview(picture), path=Path(source).absolute() if isinstance(source, str) else None)
    return loaded if picture.origin else replace(loaded, original=Photo(picture, source, decode_subprocess.read_whole))
