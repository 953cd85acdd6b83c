"""Tags as chips. They are one list, so that Tab passes them in one step and a screen reader counts them."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QEvent, QPoint, QRect, QSize, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QGuiApplication, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QApplication, QListWidget, QListWidgetItem, QStyledItemDelegate, QStyleOptionViewItem

from desktop_vlm.language import tr
from desktop_vlm.ui.accessibility.shortcuts import note_keys
from desktop_vlm.ui.folders import painting
from desktop_vlm.ui.folders.results_view import Index
from desktop_vlm.ui.widgets.colours import Colours
from desktop_vlm.ui.widgets.icons import icon

MOST_CHIPS = 200
_PADDING, _GAP, _WIDEST = 10, 3, 230  # px
_KEY, _HELD = Qt.Key, Qt.KeyboardModifier


class Chip(NamedTuple):
    tag: str
    among: int = 0  # how many of the selected pictures have it, unless all do


class Chips(QListWidget):
    removed = Signal(str)
    renamed = Signal(str)
    moved = Signal(str, bool, object)  # as `rewording.moving` takes them
    menu_requested = Signal(object)  # a QPoint on the screen

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName(tr("Tags"))
        self.setAccessibleDescription(tr("Delete removes a tag, Enter renames it, and Alt with an arrow key moves it."))
        self.setFlow(QListWidget.Flow.LeftToRight)
        self.setWrapping(True)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setSpacing(_GAP)
        self.setFrameShape(QListWidget.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setItemDelegate(_Painter(self))
        self.viewport().setAutoFillBackground(False)
        self.chips: list[Chip] = []
        self.empty_text = ""
        self._pressed: tuple[str, QPoint] | None = None
        self._target = -1  # the chip whose place one that is dragged would take
        self.doubleClicked.connect(lambda: self.renamed.emit(self.tag))
        keys: dict[str, str] = {
            "Del": tr("Remove the tag"),
            "Return F2": tr("Rename the tag"),
            "Alt+Left Alt+Right": tr("Move the tag"),
            "Alt+Home Alt+End": tr("Move the tag to the start or the end"),
        }
        note_keys(self, keys)

    @property
    def tag(self) -> str:
        return self.chips[self.currentRow()].tag if self.currentRow() >= 0 else ""

    def show_chips(self, chips: Sequence[Chip], total: int = 1, empty_text: str = "") -> None:
        """The current one stays so. If it has gone, its neighbour takes over."""
        self.empty_text = empty_text
        self.viewport().update()
        if (chips := [*chips[:MOST_CHIPS]]) == self.chips:
            return
        tag, place, scrolled = self.tag, max(0, self.currentRow()), self.verticalScrollBar().value()
        self.clear()
        self.chips = chips
        for each in chips:
            some = tr("{tag}, in {count:,} of {total:,}", tag=each.tag, count=each.among, total=total)
            QListWidgetItem(some if each.among else each.tag, self)
        tags = [each.tag for each in chips]
        self.setCurrentRow(tags.index(tag) if tag in tags else min(place, len(tags) - 1))
        if not self.hasFocus():
            self.verticalScrollBar().setValue(scrolled)

    def step(self, is_later: bool) -> None:
        if self.tag and 0 <= (other := self.currentRow() + (1 if is_later else -1)) < len(self.chips):
            self.moved.emit(self.tag, is_later, self.chips[other].tag)

    def minimumSizeHint(self) -> QSize:
        return QSize(120, self.fontMetrics().height() + 8 + 2 * _GAP)

    def sizeHint(self) -> QSize:
        return QSize(120, 2 * self.minimumSizeHint().height() + _GAP)

    def event(self, event: QEvent) -> bool:
        is_override = event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent)
        if is_override and event.key() in (_KEY.Key_Left, _KEY.Key_Right, _KEY.Key_Home, _KEY.Key_End):  # type: ignore[attr-defined]
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, is_moving = event.key(), event.modifiers() & _HELD.AltModifier
        if key in (_KEY.Key_Delete, _KEY.Key_Backspace) and self.tag:
            self.removed.emit(self.tag)
        elif key in (_KEY.Key_Return, _KEY.Key_Enter, _KEY.Key_F2) and self.tag:
            self.renamed.emit(self.tag)
        elif key in (_KEY.Key_Left, _KEY.Key_Right) and self.tag:
            is_later = (key == _KEY.Key_Right) != self.isRightToLeft()
            place = max(0, min(self.currentRow() + (1 if is_later else -1), len(self.chips) - 1))
            self.step(is_later) if is_moving else self.setCurrentRow(place)
        elif key in (_KEY.Key_Home, _KEY.Key_End) and is_moving and self.tag:
            self.moved.emit(self.tag, key == _KEY.Key_End, None)
        elif key == _KEY.Key_F10 and event.modifiers() & _HELD.ShiftModifier:
            self._open_menu()
        else:
            super().keyPressEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self._open_menu()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        point = event.position().toPoint()
        is_on_chip = event.button() == Qt.MouseButton.LeftButton and self.indexAt(point).isValid()
        self._pressed = (self.tag, point) if is_on_chip else None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        if self._pressed and (point - self._pressed[1]).manhattanLength() >= QApplication.startDragDistance():
            self._target = place if (place := self.indexAt(point).row()) >= 0 else self._target
            self.viewport().update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        pressed, target, self._pressed, self._target = self._pressed, self._target, None, -1
        self.viewport().update()
        if not pressed or pressed[0] != self.tag:
            return
        cross = _cross(self.visualRect(self.currentIndex()))
        if 0 <= target < len(self.chips) and target != self.currentRow():
            self.moved.emit(self.tag, target > self.currentRow(), self.chips[target].tag)
        elif cross.contains(pressed[1]) and cross.contains(event.position().toPoint()):
            self.removed.emit(self.tag)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        if not _cross(self.visualRect(self.indexAt(point))).contains(point):
            super().mouseDoubleClickEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        colours, area = Colours.of(QGuiApplication.palette()), self.viewport().rect()
        with QPainter(self.viewport()) as painter:
            if not self.chips:
                painting.words(painter, area.adjusted(6, 6, -6, 0), self.empty_text, colours.quiet)
                if self.hasFocus():
                    painting.ring(painter, area, colours.accent, 7)
            elif 0 <= self._target < len(self.chips) and self._target != self.currentRow():
                place = self.visualItemRect(self.item(self._target))
                edge = place.right() + 2 if self._target > self.currentRow() else place.left() - _GAP
                painter.fillRect(edge, place.top(), 2, place.height(), colours.accent)

    def _open_menu(self) -> None:
        if self.tag:
            self.menu_requested.emit(self.viewport().mapToGlobal(self.visualRect(self.currentIndex()).bottomLeft()))


def _cross(chip: QRect) -> QRect:
    return QRect(chip.right() - chip.height() + 3, chip.top(), chip.height() - 2, chip.height())


class _Painter(QStyledItemDelegate):
    """A tag that only some of the selected pictures have is an outline, with their number."""

    def __init__(self, chips: Chips) -> None:
        super().__init__(chips)
        self._chips = chips

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        metrics = self._chips.fontMetrics()
        width = sum(map(metrics.horizontalAdvance, self._texts(index)))
        return QSize(_PADDING + width + metrics.height() + 7, metrics.height() + 8)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        colours, place, (tag, count) = Colours.of(QGuiApplication.palette()), option.rect, self._texts(index)
        radius, cross, flags = place.height() // 2, _cross(place), Qt.AlignmentFlag.AlignVCenter
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        edge = colours.faint if count or colours.is_strong else None
        painting.box(painter, place, colours.base if count else colours.tint(colours.accent), edge, radius)
        if self._chips.hasFocus() and index == self._chips.currentIndex():
            painting.ring(painter, place, colours.accent, radius)
        words = QRect(place.left() + _PADDING, place.top(), cross.left() - place.left() - _PADDING, place.height())
        painter.setPen(colours.text)
        painter.drawText(words, flags | Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignAbsolute, tag)
        painter.setPen(colours.quiet)
        painter.drawText(words, flags | Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignAbsolute, count)
        mark = QRect(0, 0, side := place.height() // 2, side)
        mark.moveCenter(cross.center())
        icon("x", "quiet").paint(painter, mark)
        painter.restore()

    def _texts(self, index: Index) -> tuple[str, str]:
        tag, count = self._chips.chips[index.row()]
        shortened = self._chips.fontMetrics().elidedText(tag[:200], Qt.TextElideMode.ElideRight, _WIDEST)
        return shortened, f"  {count:,}" * bool(count)
