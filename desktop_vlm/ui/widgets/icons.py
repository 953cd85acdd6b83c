"""Lucide's icons, drawn in the colours that the theme has at the moment."""

from functools import cache, lru_cache
from importlib import resources
from io import BytesIO
from typing import Literal
from zipfile import ZipFile

from PySide6.QtCore import QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QGuiApplication, QIcon, QIconEngine, QPainter, QPaintEvent, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QWidget

from desktop_vlm.ui.widgets.colours import Colours

Tone = Literal["text", "quiet", "accent", "base", "alarm", "good", "doubt"]  # fields of `Colours`


@cache
def icon(name: str, tone: Tone = "text", is_filled: bool = False) -> QIcon:
    """`name` is Lucide's, such as "camera". The tone `base` is for a button that is filled with the accent."""
    svg = _archive().read(f"{name}.svg").decode().replace('stroke-width="2"', 'stroke-width="1.75"')
    return QIcon(_ThemedIcon(svg.replace('fill="none"', 'fill="currentColor"', is_filled), tone))


@cache
def _archive() -> ZipFile:
    """Opened once: listing its files takes longer than drawing all of a window's icons."""
    return ZipFile(BytesIO(resources.files("lucide").joinpath("lucide.zip").read_bytes()))


class IconView(QWidget):
    """An icon as decoration, `lines` of text high. A label's pixmap would not follow the theme."""

    def __init__(self, name: str, tone: Tone = "quiet", lines: float = 1, is_on_tile: bool = False) -> None:
        super().__init__()
        self._is_on_tile = is_on_tile
        side = round(lines * self.fontMetrics().height())
        self.setFixedSize(side, side)
        self.show_icon(name, tone)

    def show_icon(self, name: str, tone: Tone) -> None:
        self._name, self._tone = name, tone
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        inset = self.width() // 4 if self._is_on_tile else 0
        with QPainter(self) as painter:
            if self._is_on_tile:
                tile = QColor(getattr(Colours.of(QGuiApplication.palette()), self._tone))
                tile.setAlpha(40)  # so that it shows on any ground
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(tile)
                painter.drawRoundedRect(self.rect(), inset, inset)
            icon(self._name, self._tone).paint(painter, self.rect().adjusted(inset, inset, -inset, -inset))


class _ThemedIcon(QIconEngine):
    def __init__(self, svg: str, tone: Tone) -> None:
        super().__init__()
        self._svg, self._tone = svg, tone

    def clone(self) -> QIconEngine:
        return _ThemedIcon(self._svg, self._tone)

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        colours = Colours.of(QGuiApplication.palette())
        if mode == QIcon.Mode.Disabled:
            colour = colours.disabled
        elif mode != QIcon.Mode.Normal and colours.is_strong:  # high contrast inverts what has the focus or is selected
            colour = colours.base
        else:
            colour = colours.accent if state == QIcon.State.On else getattr(colours, self._tone)
        return _render(self._svg.replace("currentColor", colour.name()), max(1, size.width()), max(1, size.height()))

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        painter.drawPixmap(rect, self.pixmap(rect.size() * painter.device().devicePixelRatioF(), mode, state))


@lru_cache(maxsize=512)
def _render(svg: str, width: int, height: int) -> QPixmap:
    pixmap, side = QPixmap(width, height), min(width, height)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        QSvgRenderer(svg.encode()).render(painter, QRectF((width - side) // 2, (height - side) // 2, side, side))
    return pixmap
