"""What a drop would do, shown over the image panel during a drag."""

from PySide6.QtCore import QEvent, QObject, QRectF, Qt
from PySide6.QtGui import QColor, QDragMoveEvent, QDropEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from desktop_vlm.language import tr
from desktop_vlm.ui.widgets.colours import Colours

_ADD_ZONE = 0.35  # of the width


class DropOverlay(QWidget):
    """The window takes the drop, anywhere in it. This shows the zones, and decides whether the picture is added."""

    def __init__(self, image_panel: QWidget) -> None:
        super().__init__(image_panel)
        self._image_panel = image_panel
        self._can_add = self._adds = False
        self.hide()

    def cover(self, can_add: bool) -> None:
        self._can_add, self._adds = can_add and self._image_panel.isVisible(), False
        self.window().installEventFilter(self)
        self.setGeometry(self._image_panel.rect())
        self.show()
        self.raise_()

    def uncover(self) -> None:
        self.window().removeEventFilter(self)
        self.hide()

    def adds(self, event: QDropEvent) -> bool:
        is_beside = self._can_add and self._zones()[1].contains(self.mapFrom(self.window(), event.position()))
        return is_beside or bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.DragLeave:
            self.uncover()
        elif isinstance(event, QDragMoveEvent):
            self._adds = self._can_add and self.adds(event)
            self.update()
        return False

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, texts = Colours.of(self.palette()), (tr("Drop to open"), tr("Drop to add beside it"))
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            font = painter.font()
            font.setBold(True)
            painter.setFont(font)
            for index, zone in enumerate(self._zones()):
                is_target = index == self._adds
                background = QColor(colours.tint(colours.accent) if is_target else colours.base)
                background.setAlpha(240)
                painter.setBrush(background)
                painter.setPen(QPen(colours.accent, 3) if is_target else QPen(colours.faint, 2, Qt.PenStyle.DashLine))
                painter.drawRoundedRect(zone, 16, 16)
                painter.setPen(colours.text)
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(zone.adjusted(12, 0, -12, 0), flags, texts[index])

    def _zones(self) -> list[QRectF]:
        bounds = QRectF(self.rect()).adjusted(10, 10, -10, -10)
        if not self._can_add:
            return [bounds]
        side = bounds.width() * _ADD_ZONE
        return [bounds.adjusted(0, 0, -side - 10, 0), bounds.adjusted(bounds.width() - side, 0, 0, 0)]
