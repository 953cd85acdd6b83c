"""From a drop, a paste or a path to pictures that are ready to show."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from PIL import Image, ImageOps
from PySide6.QtGui import QColorSpace, QImage

from desktop_vlm.api.request import require_few_enough
from desktop_vlm.errors import PictureError
from desktop_vlm.folders.scan import find_pictures
from desktop_vlm.language import tr
from desktop_vlm.models import archive
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.pictures.originals import Original, Photo
from desktop_vlm.ui.viewer import pdf
from desktop_vlm.ui.viewer.mime_data import DroppedItem, Unsaved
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
    continues: bool = False  # it is another page or a region of what is displayed, or the whole of that again

    @property
    def page(self) -> pdf.Page | None:
        return self.original if isinstance(self.original, pdf.Page) else None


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
    return LoadedPicture(picture, to_qt(preview), to_qt(ImageOps.fit(preview, (THUMBNAIL_SIDE,) * 2)), Photo(picture))


def load_page(document: pdf.Document, number: int = 1) -> LoadedPicture:
    """For a worker thread."""
    picture, page = pdf.read_page(document, number)
    return replace(with_preview(picture), original=page)


def _read(item: DroppedItem) -> LoadedPicture:
    if isinstance(item, pdf.Document):
        return load_page(item)
    name: str = tr("Pasted picture")
    if isinstance(item, str):
        name = item if "://" in item else Path(item).name  # a link is refused by its name
    name, content = (item.name, item.content) if isinstance(item, Unsaved) else (name, item)
    name = shown(name)
    source = from_qt(content) if isinstance(content, QImage) else content
    if isinstance(source, str | bytes) and pdf.is_pdf(source):
        return load_page(pdf.Document(name, source))
    picture = decode_subprocess.read(source, name)
    return replace(with_preview(picture), original=Photo(picture, source, decode_subprocess.read_whole))
