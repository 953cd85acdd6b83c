"""A place on the stage, and what the person has chosen to look at there."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from PySide6.QtCore import QRectF

from desktop_vlm.ui.viewer.image_loading import Shown

if TYPE_CHECKING:
    from desktop_vlm.families.family import Box


@dataclass(eq=False)
class Spot:
    whole: Shown
    page: int | None = None  # the page turned to, until that has been drawn and is the `whole`
    area: QRectF | None = None  # the chosen region, in shares of the whole
    part: Shown | None = None  # that region, once it has been cut
    boxes: tuple["Box", ...] = ()  # in shares of the whole

    def choose(self, area: QRectF | None) -> None:
        self.area, self.part = area, None
