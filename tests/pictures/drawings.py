"""Pictures whose pixels are known, saved in every format."""

import io
import struct
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

HEIC = Path(__file__).with_name("heic")

# Pillow's format and options for each kind of file. HEIC is read from samples, since pi-heif cannot write it.
KINDS = {
    "jpeg": ("JPEG", {"quality": 95, "subsampling": 0}),
    "progressive jpeg": ("JPEG", {"quality": 95, "subsampling": 0, "progressive": True}),
    "png": ("PNG", {}),
    "webp": ("WEBP", {"quality": 95}),
    "lossless webp": ("WEBP", {"lossless": True}),
    "heic": None,
    "avif": ("AVIF", {"quality": 95, "subsampling": "4:4:4", "speed": 10}),
    "gif": ("GIF", {}),
    "bmp": ("BMP", {}),
    "tiff": ("TIFF", {}),
    "lzw tiff": ("TIFF", {"compression": "tiff_lzw", "tiffinfo": {317: 2}}),  # with a predictor
    "jpeg tiff": ("TIFF", {"compression": "jpeg", "quality": 95}),
}

# Where the EXIF standard says that the stored first row and first column lie in the scene.
STORED = {
    1: lambda scene: scene,  # top, left
    2: lambda scene: scene[:, ::-1],  # top, right
    3: lambda scene: scene[::-1, ::-1],  # bottom, right
    4: lambda scene: scene[::-1],  # bottom, left
    5: lambda scene: scene.swapaxes(0, 1),  # left, top
    6: lambda scene: scene[:, ::-1].swapaxes(0, 1),  # right, top
    7: lambda scene: scene[::-1, ::-1].swapaxes(0, 1),  # right, bottom
    8: lambda scene: scene[::-1].swapaxes(0, 1),  # left, bottom
}


def scene():
    """Four colours, 96 wide and 64 high: no two orientations of it are alike."""
    corners = np.array([[(220, 40, 40), (40, 200, 40)], [(40, 40, 220), (230, 230, 60)]], np.uint8)
    return corners.repeat(32, 0).repeat(48, 1)


def as_stored(orientation):
    return Image.fromarray(np.ascontiguousarray(STORED[orientation](scene())))


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags.tobytes()


def save(image, format="PNG", **options):
    buffer = io.BytesIO()
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(buffer, format, **options)
    return buffer.getvalue()


def scene_file(kind, orientation=1):
    if kind == "heic":
        return (HEIC / f"{orientation}.heic").read_bytes()
    format, options = KINDS[kind]
    if format == "TIFF":
        options = {**options, "tiffinfo": {**options.get("tiffinfo", {}), 0x0112: orientation}}
    elif orientation != 1:
        options = {**options, "exif": exif(orientation)}
    return save(as_stored(orientation), format, **options)


def shows(image, pixels, tolerance=4):
    """On average, as lossy formats blur edges."""
    found = np.asarray(image, dtype=float)
    return found.shape == pixels.shape and np.abs(found - pixels).mean() < tolerance


def png(width, height, depth, colour_type, rows, key=None, cicp=None):
    """Written from the specification, for kinds that Pillow does not write."""
    chunks = [
        (b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0)),
        *([(b"cICP", bytes(cicp))] if cicp else []),
        *([(b"tRNS", key)] if key else []),
        (b"IDAT", zlib.compress(b"".join(b"\0" + row for row in rows))),
        (b"IEND", b""),
    ]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body)) for name, body in chunks
    )
