"""How a desktop shows the app: its icon in each system's format, and the file types for "Open with"."""

from pathlib import Path

from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from desktop_vlm.pictures import formats
from installers.common import ROOT

SUFFIXES = tuple(dict.fromkeys(formats.SUFFIXES))

_CAMERAS = (
    *("canon-cr2", "canon-cr3", "nikon-nef", "nikon-nrw", "sony-arw", "adobe-dng", "fuji-raf", "olympus-orf"),
    *("panasonic-rw2", "pentax-pef", "samsung-srw"),
)
MEDIA_TYPES = (
    *(f"image/{name}" for name in ("jpeg", "png", "webp", "heic", "heif", "avif", "gif", "bmp", "tiff")),
    *(f"image/{name}" for name in ("apng", "jxl", "jp2", "jpx", "svg+xml", "svg+xml-compressed", "qoi")),
    *(f"image/vnd.{name}" for name in ("adobe.photoshop", "microsoft.icon", "zbrush.pcx")),
    *(f"image/x-{name}" for name in ("tga", "dds", "sgi", "sun-raster", "icns", "jp2-codestream")),
    *(f"image/x-portable-{name}" for name in ("anymap", "bitmap", "graymap", "pixmap")),
    *(f"image/x-{name}" for name in _CAMERAS),
    "application/pdf",
)

ICON_SIDES = (16, 24, 32, 48, 64, 128, 256)
ICON = ROOT / "assets" / "icon.svg"


def draw_icons(folder: Path) -> None:
    drawn = {side: _drawn(side) for side in ICON_SIDES}
    for side, image in drawn.items():
        image.save(folder / f"{side}.png")
    drawn[256].save(folder / "icon.ico", sizes=[(side, side) for side in ICON_SIDES], append_images=[*drawn.values()])
    _drawn(1024).save(folder / "icon.icns")


def _drawn(side: int) -> Image.Image:
    image = QImage(side, side, QImage.Format.Format_RGBA8888)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        QSvgRenderer(str(ICON)).render(painter)
    return Image.frombytes("RGBA", (side, side), bytes(image.constBits()))
