"""Pictures of known print, for the text reader."""

import pytest
from PIL import Image, ImageDraw, ImageFont

LETTER = [
    "Harbour Clinic, 14 Quay Street",
    "Your appointment is on 12 March",
    "Please bring this letter with you",
    "Order number 59280",
    "Total due 683.40",
]


def font(size, face=None):
    """Pillow's own, which has only Latin letters, or one of the system's."""
    try:
        return ImageFont.truetype(face, size) if face else ImageFont.load_default(size)
    except OSError:
        pytest.skip(f"the font {face} is not installed")


def sheet(lines, size=22, face=None, paper="white", ink="black", canvas=None, pitch=1.7):
    typeface = font(size, face)
    width = round(max(map(typeface.getlength, lines))) + 2 * size
    image = Image.new("RGB", canvas or (width, round((len(lines) * pitch + 2) * size)), paper)
    for row, text in enumerate(lines):
        ImageDraw.Draw(image).text((size, (1 + row * pitch) * size), text, ink, typeface)
    return image


def texts(found):
    return [line.text for line in found.lines]
