"""Saving masks, and never over a picture or over someone's own work."""

import hashlib
import io
import os
from contextlib import suppress
from pathlib import Path

from PIL import Image, PngImagePlugin

from desktop_vlm.errors import StorageError, UsageError
from desktop_vlm.files import storing, write_whole
from desktop_vlm.language import tr

_MARK = "Desktop VLM mask"  # a text chunk with a digest of the pixels, which no longer fits once they are retouched


def beside(picture: Path, page: int | None = None) -> Path:
    """Where OneTrainer looks for it."""
    return picture.with_name(f"{stem_of(picture, page)}-masklabel.png")


def stem_of(picture: Path, page: int | None) -> str:
    return f"{picture.stem}-page{page}" if page else picture.stem


def require_png(path: Path) -> None:
    if path.suffix.lower() != ".png":
        raise UsageError(tr("A mask is saved as a PNG, so {file} must end in .png.", file=path))


def require_free(path: Path, picture: Path | None, may_replace: bool = False) -> None:
    """Only an empty file, or a mask that is still as it was saved here, is replaced without `may_replace`."""
    with storing(path.parent, tr("save the mask elsewhere")):
        if not path.exists():
            return
        if picture and os.path.exists(picture) and path.samefile(picture):  # noqa: PTH110  (this one never raises)
            raise StorageError(tr("{file} is the picture itself. Give the mask another name.", file=path))
        if not path.is_file() or not (may_replace or not path.stat().st_size or is_untouched_mask(path)):
            raise StorageError(
                tr(
                    "{file} is there already, and was not replaced. Remove it, or give the mask another name.",
                    file=path,
                )
            )


def save_mask(mask: Image.Image, path: Path, picture: Path | None, may_replace: bool = False) -> None:
    require_free(path, picture, may_replace)
    chunks = PngImagePlugin.PngInfo()
    chunks.add_text(_MARK, _digest(mask))
    mask.save(encoded := io.BytesIO(), "PNG", pnginfo=chunks)
    with storing(path.parent, tr("save the mask elsewhere")):
        write_whole(path, encoded.getvalue())


def is_untouched_mask(path: Path) -> bool:
    with suppress(OSError, SyntaxError, ValueError), PngImagePlugin.PngImageFile(path) as image:
        return _MARK in image.info and image.info[_MARK] == _digest(image)
    return False


def _digest(mask: Image.Image) -> str:
    return hashlib.sha256(mask.tobytes()).hexdigest()
