"""Choosing a screen, or a region of one, on a frozen picture of it."""

import sys

from PySide6.QtCore import QRect, QRectF, Qt, Signal
from PySide6.QtGui import QCloseEvent, QColor, QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QScreen
from PySide6.QtWidgets import QDialog

from desktop_vlm.language import tr
from desktop_vlm.pictures.originals import area_of
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.viewer.selection_box import SelectionBox
from desktop_vlm.ui.viewer.viewport import WHOLE, edges


class RegionPicker(QDialog):
    """One covers each screen, since each may have its own scale. Screen readers read out a dialog's description."""

    picked = Signal(object)  # a QImage in the screen's own pixels, or None
    passed = Signal()  # the keyboard to the next screen

    def __init__(self, screen: QScreen, shot: QImage, number: int, count: int) -> None:
        kind = Qt.WindowType
        super().__init__(None, kind.Window | kind.FramelessWindowHint | kind.WindowStaysOnTopHint)
        self._shot, self.selection_box, self._is_alone = shot, SelectionBox(), count == 1
        self._help: str = tr(
            "Drag a box, or make one with the arrows and Shift. Enter takes the box or the whole screen. Esc cancels."
        )
        title = tr("Capture the screen")
        if count > 1:
            title = tr("Capture screen {number} of {count}", number=number, count=count)
            self._help += "\n" + tr("Tab goes to the next screen.")
        self.setWindowTitle(title)
        self.setAccessibleName(title)
        self.setAccessibleDescription(self._help)
        self.setAttribute(Qt.WidgetAttribute.WA_QuitOnClose, False)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setScreen(screen)
        self.setGeometry(screen.geometry())

    def cover(self) -> None:
        self.show() if sys.platform == "darwin" else self.showFullScreen()  # there, that would slide to a new Space

    def take_focus(self) -> None:
        self.raise_()
        self.activateWindow()
        self.setFocus()

    def focusNextPrevChild(self, next: bool) -> bool:
        self.passed.emit()
        return True

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.selection_box.move_by_key(event, WHOLE):
            announce(self, self.selection_box.description(), urgent=True)
            self.update()
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self._pick()
        elif event.key() == Qt.Key.Key_Escape:
            self.picked.emit(None)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.selection_box.press(QRectF(self.rect()), event.position(), anew=True)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.selection_box.drag(QRectF(self.rect()), event.position())
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        """A click without a drag takes the whole screen."""
        if event.button() == Qt.MouseButton.RightButton:
            self.picked.emit(None)
        elif self.selection_box.is_dragged:
            self._pick()

    def closeEvent(self, event: QCloseEvent) -> None:
        self.picked.emit(None)

    def paintEvent(self, event: QPaintEvent) -> None:
        bounds = QRectF(self.rect())
        with QPainter(self) as painter:
            painter.drawImage(bounds, self._shot)
            if self.selection_box.area is None:
                painter.fillRect(bounds, QColor(0, 0, 0, 70))
            self.selection_box.paint(painter, bounds, bounds)
            if not self.selection_box.is_dragged and (self._is_alone or self.isActiveWindow()):
                gap, flags = self.fontMetrics().height(), Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                words = painter.boundingRect(bounds.adjusted(2 * gap, 0, -2 * gap, 0), flags, self._help)
                words.moveTop(2 * gap)
                if (area := self.selection_box.area) is not None and area.center().y() < 0.5:  # out of the box's way
                    words.moveBottom(bounds.bottom() - 2 * gap)
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setBrush(QColor(20, 20, 20))
                painter.setPen(QColor("white"))
                painter.drawRoundedRect(words.adjusted(-gap, -gap / 2, gap, gap / 2), gap / 2, gap / 2)
                painter.drawText(words, flags, self._help)

    def _pick(self) -> None:
        size = self._shot.width(), self._shot.height()
        left, top, right, bottom = area_of(edges(self.selection_box.area or WHOLE), size)
        self.picked.emit(self._shot.copy(QRect(left, top, right - left, bottom - top)))
