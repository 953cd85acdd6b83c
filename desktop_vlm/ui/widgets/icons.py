"""Lucide's icons, drawn in the colours that the theme has at the moment."""

from functools import cache, lru_cache
from importlib import resources
from typing import Literal
from zipfile import ZipFile

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QGuiApplication, QIcon, QIconEngine, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer

from desktop_vlm.ui.widgets.colours import Colours

Tone = Literal["text", "quiet", "accent", "base", "alarm", "good", "doubt"]  # fields of `Colours`


@cache
def icon(name: str, tone: Tone = "text", is_filled: bool = False) -> QIcon:
    """`name` is Lucide's, such as "camera". The tone `base` is for a button that is filled with the accent."""
    with resources.files("lucide").joinpath("lucide.zip").open("rb") as file, ZipFile(file) as icons:
        svg = icons.read(f"{name}.svg").decode()
    return QIcon(_ThemedIcon(svg.replace('fill="none"', 'fill="currentColor"', is_filled), tone))


class _ThemedIcon(QIconEngine):
    def __init__(self, svg: str, tone: Tone) -> None:
        super().__init__()
        self._svg, self._tone = svg, tone

    def clone(self) -> QIconEngine:
        return _ThemedIcon(self._svg, self._tone)

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        colours = Colours.of(QGuiApplication.palette())
        colour = colours.faint if mode == QIcon.Mode.Disabled else getattr(colours, self._tone)
        return _render(self._svg.replace("currentColor", colour.name()), max(1, min(size.width(), size.height())))

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        painter.drawPixmap(rect, self.pixmap(rect.size() * painter.device().devicePixelRatioF(), mode, state))


@lru_cache(maxsize=512)
def _render(svg: str, side: int) -> QPixmap:
    pixmap = QPixmap(side, side)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        QSvgRenderer(svg.encode()).render(painter)
    return pixmap
