"""Looking for a named thing on the page in view. For a worker thread."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image
from PySide6.QtGui import QImage

from desktop_vlm.api.model import reader_device
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine import feature_files
from desktop_vlm.errors import Error
from desktop_vlm.language import tr
from desktop_vlm.pictures.loader import Picture, read_picture
from desktop_vlm.pipelines.boxes import ScoredBox
from desktop_vlm.progress import unreported
from desktop_vlm.settings import load_settings
from desktop_vlm.ui.viewer.text.page_reader import Privacy

if TYPE_CHECKING:
    from desktop_vlm.pipelines.locate.locator import Locator

_TINT, _TINT_ALPHA, _TINT_SIDE = (255, 210, 63), 0.5, 1024


class NoLocator(Error):
    def __init__(self, model: str, words: str) -> None:
        super().__init__(tr("No model on this computer can look for “{words}”.", words=words))
        self.model = model  # the catalogue's name for one that can


@dataclass(frozen=True)
class Found:
    """The boxes and the tint are of the page as it is shown; the mask is of the page as its file has it."""

    boxes: tuple[ScoredBox, ...]
    notices: tuple[str, ...]
    is_rough: bool
    mask: Image.Image | None = None
    mask_notices: tuple[str, ...] = ()
    tint: QImage | None = None  # unless the mask is only the boxes, filled


def find(page: Picture, rotation: int, words: str, privacy: Privacy, cancel: Cancel) -> Found:
    from desktop_vlm.pipelines.locate.locator import Locator  # here, as the window starts without NumPy

    # What was found in a rotated copy would outlast its conversation, which knows only the page's own key.
    is_cached = not privacy.is_private and not rotation
    locator = Locator.installed(reader_device(load_settings().device), is_cached, unreported)
    locator.makes_offers = False  # the window has a button for that
    if model := locator.missing(words):
        raise NoLocator(model, words)
    try:
        return _find(locator, page, rotation, words, cancel)
    finally:
        if is_cached and privacy.is_private:  # since we began; or its conversation has been deleted
            feature_files.forget([page.key])


def mask_name(source: Path | None, page: int | None, folder: Path) -> Path:
    """Beside the picture's file, if it has one."""
    from desktop_vlm.pipelines.locate.mask_files import beside

    return beside(source or folder / "picture.png", page)


def save(mask: Image.Image, file: Path, source: Path | None, may_replace: bool) -> None:
    from desktop_vlm.pipelines.locate.mask_files import save_mask

    save_mask(mask, file, source, may_replace)


def _find(locator: "Locator", page: Picture, rotation: int, words: str, cancel: Cancel) -> Found:
    shown = read_picture(page.image.rotate(-rotation, expand=True), page.name) if rotation else page
    search = locator.search(shown, words, cancel)
    located = search.located
    found = Found(tuple(located.boxes), tuple(located.notices), located.is_rough)
    if not found.boxes:
        return found
    mask = search.mask()
    whole = mask.image.rotate(rotation, expand=True).resize(page.full_size, Image.Resampling.NEAREST)
    notices = tuple(each for each in mask.notices if each not in found.notices)
    return replace(found, mask=whole, mask_notices=notices, tint=None if mask.source == "boxes" else _tint(mask.image))


def _tint(mask: Image.Image) -> QImage:
    small = mask.reduce(max(1, max(mask.size) // _TINT_SIDE))
    tint = Image.new("RGB", small.size, _TINT)
    tint.putalpha(small.point(lambda level: round(level * _TINT_ALPHA)))
    return QImage(tint.tobytes(), *tint.size, 4 * tint.width, QImage.Format.Format_RGBA8888).copy()
