"""Between Pillow's pictures and Qt's. Qt keeps the interpreter's lock as it works, so large ones go in strips."""

from PIL import Image
from PySide6.QtGui import QColorSpace, QImage

_STRIP = 1 << 20  # pixels

# Pillow clears a new picture's memory with that lock held. Blocks this large come from the system already clear.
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
