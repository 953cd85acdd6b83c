"""A picture that can be zoomed, moved and boxed, and its print selected, by mouse, touchpad, touch or keyboard."""

from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, QSizeF, Qt, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QFocusEvent,
    QImage,
    QInputDevice,
    QKeyEvent,
    QMouseEvent,
    QNativeGestureEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QPixmap,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QGestureEvent, QLabel, QPinchGesture, QSizePolicy

from desktop_vlm.language import tr
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.accessibility.shortcuts import note_keys
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.viewer.canvas import Canvas, paint_boxes, paint_outlines
from desktop_vlm.ui.viewer.image_loading import LoadedPicture
from desktop_vlm.ui.viewer.marks import paint_marks
from desktop_vlm.ui.viewer.selection_box import ARROWS, SHADE, SelectionBox
from desktop_vlm.ui.viewer.text.text_selection import TextSelection
from desktop_vlm.ui.viewer.viewport import Mark, PaneState, Viewport, edges, polygon_of, rotating
from desktop_vlm.ui.widgets.colours import Colours

STEP = 2**0.5  # of the zoom, for a key or a button
_NOTCH = 1.25  # and for a wheel
_PAN = 0.15  # of the view, for an arrow key
_NEAR = 4  # px from print, within which a drag selects it
_Key, _Modifier, _Reason = Qt.Key, Qt.KeyboardModifier, Qt.FocusReason
_USER_FOCUS = (
    _Reason.MouseFocusReason,
    _Reason.TabFocusReason,
    _Reason.BacktabFocusReason,
    _Reason.ShortcutFocusReason,
)


class ImageView(QLabel):
    """A label that holds a pixmap, never drawn, because screen readers know that as a graphic."""

    chosen = Signal(object)  # a QRectF in fractions of the picture, or None for all of it
    finished = Signal()  # with Enter or the mouse, so that a question comes next
    turned = Signal(int)  # by so many pages
    used = Signal()  # the person has zoomed it, worked on its box or given it the focus
    resized = Signal()

    def __init__(self, task_queue: TaskQueue) -> None:
        super().__init__()
        self._task_queue = task_queue
        self.state: PaneState | None = None
        self.canvas: Canvas | None = None
        self._shown: LoadedPicture | None = None
        self.viewport, self.selection_box = Viewport(QSizeF(1, 1)), SelectionBox()
        self.is_selecting = False  # the arrows move a box that is not yet asked about
        self.is_dimmed = False  # questions are about a region of another picture
        self._panned_from: QPointF | None = None
        self._has_focus_ring = False
        self._rotation = 0  # the viewport and the box are of the picture as it is shown, so rotated by this
        self._revealed: Mark | None = None
        self.text_selection = TextSelection(self)
        self.text_selection.moved.connect(self._follow_caret)
        self.text_selection.turned.connect(self.turned)
        self.text_selection.left.connect(lambda: self.setFocus(_Reason.ShortcutFocusReason))
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setPixmap(QPixmap(1, 1))
        self.setAccessibleName(tr("Picture"))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.grabGesture(Qt.GestureType.PinchGesture)
        note_keys(
            self,
            {
                "+ -": tr("Zoom in or out"),
                "Left Right Up Down": tr("Move the view, or the box being made"),
                "Shift+Left Shift+Right Shift+Up Shift+Down": tr("Resize the box"),
                "Ctrl+Left Ctrl+Right Ctrl+Up Ctrl+Down": tr("Move the box a little"),
                "Return": tr("Ask about the box"),
                "Esc": tr("Take the box away"),
                "PgUp PgDown": tr("Turn the page"),
                "Ctrl+A": tr("Select all the text"),
                "Ctrl+C": tr("Copy the selected text"),
            },
        )

    @property
    def image(self) -> QImage:
        return self._shown.preview if self._shown else QImage()

    @property
    def percent(self) -> int:
        """At 100, a pixel of the picture is one of the screen's own."""
        return max(1, round(100 * self.viewport.zoom * self.devicePixelRatioF()))

    @property
    def placing(self) -> QTransform:
        """From fractions of the page to the widget."""
        rect = self.viewport.rect
        return rotating(self._rotation) * QTransform(rect.width(), 0, 0, rect.height(), rect.left(), rect.top())

    def show_state(self, state: PaneState | None) -> None:
        shown, rotation = (state.whole, state.rotation) if state else (None, 0)
        if shown is not self._shown or rotation != self._rotation:
            if state and shown is self._shown:  # what was scrolled to stays on show when the page is rotated
                state.sought = state.sought or self._revealed
            else:
                self.text_selection.show_text(None)
            self._revealed = None
            size = QSizeF(*shown.picture.full_size) if shown else QSizeF(1, 1)
            size = size.transposed() if rotation % 180 else size
            if state is self.state and size == self.viewport.picture:  # another page: read on from its top, as large
                self.viewport.centre = QPointF(self.viewport.centre.x(), 0)
            else:
                self.viewport = Viewport(size, self._view_size())
            self.canvas = Canvas(shown, self._task_queue, self.update) if shown else None
            self.selection_box, self.is_selecting = SelectionBox(), False
            self.setAccessibleName(tr("Picture: {name}", name=shown.picture.name) if shown else tr("Picture"))
        self.state, self._shown, self._rotation = state, shown, rotation
        if not self.is_selecting and not self.selection_box.is_dragged:
            self._show_area()
        self.show_marks()

    def show_marks(self) -> None:
        state = self.state
        self.text_selection.show_text(state.text if state else None)
        if state and state.sought and state.sought.page == state.number and not state.page:
            self.viewport.reveal_print(rotating(self._rotation).mapRect(state.sought.area))
            self._revealed, state.sought = state.sought, None
        self.update()

    def zoom_to(self, zoom: float | None, anchor: QPointF | None = None) -> None:
        self.viewport.zoom_to(zoom, anchor)
        self._changed()

    def zoom_by(self, factor: float) -> None:
        """Towards the box, if there is one visible."""
        area = self.selection_box.area
        is_target = area is not None and self.viewport.visible.intersects(area)
        self.zoom_to(self.viewport.zoom * factor)
        if area is not None and is_target:
            self.viewport.reveal(area)
        self._announce_zoom()

    def toggle_fit(self, anchor: QPointF | None = None) -> None:
        """A picture that is at full size already when it is fitted grows to twice that."""
        full, fit = 1 / self.devicePixelRatioF(), self.viewport.fit
        self.zoom_to(None if self.viewport.zoom > fit else full if full > fit else 2 * fit, anchor)
        self._announce_zoom()

    def start_box(self) -> None:
        self.is_selecting = True
        if self.selection_box.area is None:
            self.selection_box.start_in(self.viewport.visible)
        self.setFocus(Qt.FocusReason.ShortcutFocusReason)
        self._changed()

    def end_box(self, is_kept: bool) -> None:
        self.is_selecting = False
        self.selection_box.release()
        if not is_kept:
            self.selection_box.area = None
        area = self.selection_box.area
        self.chosen.emit(None if area is None else rotating(-self._rotation).mapRect(area))
        self._changed()

    def minimumSizeHint(self) -> QSize:
        return QSize(3, 3) * self.fontMetrics().height()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QNativeGestureEvent) and event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture:
            self.zoom_to(self.viewport.zoom * (1 + event.value()), event.position())
        elif isinstance(event, QGestureEvent) and (pinch := event.gesture(Qt.GestureType.PinchGesture)):
            assert isinstance(pinch, QPinchGesture)
            self._cancel_drag()  # the first finger came as a mouse
            if pinch.changeFlags() & QPinchGesture.ChangeFlag.ScaleFactorChanged:
                self.zoom_to(self.viewport.zoom * pinch.scaleFactor(), self.mapFromGlobal(pinch.centerPoint()))
        elif event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent) and self._is_escape(event):
            pass  # ours, before the window's Stop
        else:
            return super().event(event)
        event.accept()
        return True

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = event.key()
        if key in ARROWS and (self.is_selecting or event.modifiers() & _Modifier.ShiftModifier):
            self.is_selecting = self.selection_box.move_by_key(event, self.viewport.visible)
            self.viewport.reveal(self.selection_box.area or QRectF())
            announce(self, self.selection_box.description(), urgent=True)
            self._changed()
        elif key in ARROWS:
            self._pan(QPointF(ARROWS[key][0] * self.width(), ARROWS[key][1] * self.height()) * -_PAN)
        elif key in (_Key.Key_Plus, _Key.Key_Equal, _Key.Key_Minus):
            self.zoom_by(1 / STEP if key == _Key.Key_Minus else STEP)
        elif key in (_Key.Key_PageUp, _Key.Key_PageDown):
            self.turned.emit(-1 if key == _Key.Key_PageUp else 1)
        elif self._is_escape(event):
            self.end_box(is_kept=False)
        elif key in (_Key.Key_Return, _Key.Key_Enter):
            self.end_box(is_kept=True)
            self.finished.emit()
        elif not self.text_selection.take_key(event):
            super().keyPressEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """A wheel zooms. Two fingers on a touchpad move the picture, and their pinch may come as Ctrl and a wheel."""
        is_pad = event.deviceType() == QInputDevice.DeviceType.TouchPad or event.phase() != Qt.ScrollPhase.NoScrollPhase
        turn, pixels = event.angleDelta(), event.pixelDelta()
        if event.modifiers() & _Modifier.ControlModifier or (turn.y() and not is_pad):
            self.zoom_to(self.viewport.zoom * _NOTCH ** (turn.y() / 120), event.position())
        else:
            self._pan(QPointF(turn) / 2 if pixels.isNull() else QPointF(pixels))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        is_left = event.button() == Qt.MouseButton.LeftButton
        if is_left and self._would_select(event):
            self.text_selection.press(self._on_page(event))
            self._leave_spoken()
        elif is_left and self._would_box(event):
            self.text_selection.deselect()
            self.selection_box.press(self.viewport.rect, event.position(), anew=self._would_start(event))
        else:
            self._panned_from = event.position()
        self._update_cursor(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.text_selection.is_dragged:
            x, y = event.position().x(), event.position().y()
            self._pan(QPointF(min(max(x, 0), self.width()) - x, min(max(y, 0), self.height()) - y))
            self.text_selection.drag(self._on_page(event))
        elif self.selection_box.is_dragged:
            self.selection_box.drag(self.viewport.rect, event.position())
            self.update()
        elif self._panned_from is not None:
            self._pan(event.position() - self._panned_from)
            self._panned_from = event.position()
        else:
            self._update_cursor(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._panned_from, self.text_selection.is_dragged = None, False
        if self.selection_box.release():
            self.end_box(is_kept=True)
            self.finished.emit()
        self._update_cursor(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self._would_select(event):
            self.text_selection.select_word(self._on_page(event))
        else:
            self.toggle_fit(event.position())

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if self.text_selection.textCursor().hasSelection():  # or else the right button moves the picture
            self._cancel_drag()
            self.text_selection.contextMenuEvent(event)

    def focusInEvent(self, event: QFocusEvent) -> None:
        self._has_focus_ring = event.reason() != Qt.FocusReason.MouseFocusReason
        self._changed() if event.reason() in _USER_FOCUS else self.update()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        """A box that is left on show is the one that is asked about."""
        if self.is_selecting and event.reason() in _USER_FOCUS:
            self.end_box(is_kept=True)
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.viewport.bounds = self._view_size()
        self.resized.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.canvas or not self.state:
            return
        rect, bounds = self.viewport.rect, QRectF(self.rect())
        with QPainter(self) as painter:
            self.canvas.paint(painter, self.viewport, self._rotation, self.devicePixelRatioF())
            if self.is_dimmed and self.selection_box.area is None:
                painter.fillRect(rect.intersected(bounds), SHADE)
            self.selection_box.paint(painter, rect, bounds, is_committed=not self.is_selecting)
            paint_marks(painter, self.placing, self.state, self.text_selection)
            paint_boxes(painter, self.placing, bounds, self.state.boxes)
            if self.state.outlines:
                paint_outlines(painter, rect, bounds, self.state.outlines)
            if (self.hasFocus() and self._has_focus_ring) or self.text_selection.hasFocus():
                painter.setPen(QPen(Colours.of(self.palette()).accent, 2))
                painter.drawRect(bounds.adjusted(1, 1, -1, -1))

    def _announce_zoom(self) -> None:
        announce(self, tr("Zoom {percent}%", percent=self.percent))

    def _view_size(self) -> QSizeF:
        return QSizeF(self.size().expandedTo(QSize(1, 1)))

    def _is_escape(self, event: QKeyEvent) -> bool:
        return event.key() == _Key.Key_Escape and self.selection_box.area is not None

    def _would_start(self, event: QMouseEvent) -> bool:
        """A new box, even inside the one that is there."""
        is_proposed = self.is_selecting and self.state is not None and self.state.area is None
        return is_proposed or bool(event.modifiers() & _Modifier.ShiftModifier)

    def _would_select(self, event: QMouseEvent) -> bool:
        """A drag that begins on print selects it, unless a box is meant."""
        is_boxing = self.is_selecting or self._would_start(event)
        if is_boxing or self.selection_box.is_under(self.viewport.rect, event.position()):
            return False
        near = QRectF(event.position(), event.position()).adjusted(-_NEAR, -_NEAR, _NEAR, _NEAR)
        text = self.text_selection.page_text
        return bool(text and text.reaches(*edges(self.placing.inverted()[0].mapRect(near))))

    def _on_page(self, event: QMouseEvent) -> tuple[float, float]:
        point = self.placing.inverted()[0].map(event.position())
        return point.x(), point.y()

    def _follow_caret(self) -> None:
        selection = self.text_selection
        if selection.page_text and selection.has_text and (selection.hasFocus() or selection.is_dragged):
            caret = polygon_of(selection.page_text.caret(selection.position)).boundingRect()
            if selection.hasFocus():
                self.viewport.reveal_print(rotating(self._rotation).mapRect(caret.adjusted(-1e-4, -1e-4, 1e-4, 1e-4)))
                self._leave_spoken()
            selection.move(self.placing.map(caret.center()).toPoint())  # for a screen magnifier to follow
        self._changed()

    def _leave_spoken(self) -> None:
        """Reading aloud goes on from the caret."""
        if self.state:
            self.state.spoken = None

    def _show_area(self) -> None:
        area = self.state.area if self.state else None
        self.selection_box.area = None if area is None else rotating(self._rotation).mapRect(area)

    def _would_box(self, event: QMouseEvent) -> bool:
        """A drag draws a box, unless there is more of the picture to pan to."""
        is_asked = self.is_selecting or self._would_start(event)
        return (
            is_asked or not self.viewport.can_pan or self.selection_box.is_under(self.viewport.rect, event.position())
        )

    def _update_cursor(self, event: QMouseEvent) -> None:
        if self._panned_from is not None:
            self.setCursor(Qt.CursorShape.ClosedHandCursor)
        elif self.text_selection.is_dragged or self._would_select(event):
            self.setCursor(Qt.CursorShape.IBeamCursor)
        elif not self._would_box(event):
            self.setCursor(Qt.CursorShape.OpenHandCursor)
        elif self._would_start(event):
            self.setCursor(Qt.CursorShape.CrossCursor)
        else:
            self.setCursor(self.selection_box.cursor(self.viewport.rect, event.position()))

    def _cancel_drag(self) -> None:
        self._panned_from, self.text_selection.is_dragged = None, False
        if self.selection_box.release():
            self._show_area()

    def _pan(self, by: QPointF) -> None:
        self.viewport.pan(by)
        self.update()

    def _changed(self) -> None:
        self.update()
        self.used.emit()
