"""What "Open with" offers the app for."""

from desktop_vlm.pictures import formats

SUFFIXES = tuple(dict.fromkeys([*formats.SUFFIXES, ".pdf"]))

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
