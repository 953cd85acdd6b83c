"""A page with the print that a cell rests on outlined. It can be zoomed and moved."""

from collections.abc import Sequence
from functools import reduce

from PySide6.QtCore import QPointF, QRectF, QSize, QSizeF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QGuiApplication,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QPixmap,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QLabel, QSizePolicy

from desktop_vlm.language import tr
from desktop_vlm.ui.accessibility.shortcuts import note_keys
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.viewer.canvas import Canvas
from desktop_vlm.ui.viewer.image_loading import LoadedPicture
from desktop_vlm.ui.viewer.selection_box import ARROWS
from desktop_vlm.ui.viewer.viewport import Viewport, within
from desktop_vlm.ui.widgets.colours import EVIDENCE, Colours

STEP = 2**0.5  # of the zoom
_LEGIBLE = 17  # px: the height of a line of print
_AROUND = 3  # px between print and its outline
_NEAR = 0.15  # of the page's height
_PAN = 0.15  # of the view, for an arrow key


class EvidenceView(QLabel):
    """A label that holds a pixmap, never drawn, because screen readers know that as a graphic."""

    turned = Signal(int)  # by so many pages

    def __init__(self, task_queue: TaskQueue) -> None:
        super().__init__()
        self._task_queue = task_queue
        self.page: LoadedPicture | None = None
        self.areas: Sequence[QRectF] = ()  # in fractions of the page
        self.viewport = Viewport(QSizeF(1, 1))
        self._canvas: Canvas | None = None
        self._note, self._is_moved = "", False
        self._held: QPointF | None = None
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setPixmap(QPixmap(1, 1))
        self.setAccessibleName(tr("The picture of this row"))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.OpenHandCursor)
        keys = {
            "+ -": tr("Zoom in or out"),
            "Left Right Up Down": tr("Move the view"),
            "PgUp PgDown": tr("Turn the page"),
        }
        note_keys(self, {**keys})

    def show_page(self, page: LoadedPicture | None, areas: Sequence[QRectF] = (), note: str = "") -> None:
        """`note` stands in where there is no page."""
        if page is not self.page:
            self._canvas = Canvas(page, self._task_queue, self.update) if page else None
            self.viewport = Viewport(QSizeF(*page.picture.full_size) if page else QSizeF(1, 1))
        if (page is not self.page) or areas != self.areas:
            self.page, self.areas, self._is_moved = page, areas, False
            self._frame()
        self._note = note
        self.setAccessibleDescription(note)
        self.update()

    def zoom_by(self, factor: float, anchor: QPointF | None = None) -> None:
        self.viewport.zoom_to(self.viewport.zoom * factor, anchor)
        if self.areas and anchor is None:
            self.viewport.reveal(self.areas[0])
        self._move(QPointF())

    def toggle_fit(self) -> None:
        """Between the whole page and the print that is outlined."""
        if self.viewport.can_pan:
            self.viewport.zoom_to(None)
            self._move(QPointF())
        else:
            self._is_moved = False
            self._frame()

    def minimumSizeHint(self) -> QSize:
        return QSize(4, 4) * self.fontMetrics().height()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._frame()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if (key := event.key()) in ARROWS:
            self._move(QPointF(ARROWS[key][0] * self.width(), ARROWS[key][1] * self.height()) * -_PAN)
        elif key in (Qt.Key.Key_Plus, Qt.Key.Key_Equal, Qt.Key.Key_Minus):
            self.zoom_by(1 / STEP if key == Qt.Key.Key_Minus else STEP)
        elif key in (Qt.Key.Key_PageUp, Qt.Key.Key_PageDown):
            self.turned.emit(-1 if key == Qt.Key.Key_PageUp else 1)
        else:
            super().keyPressEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """A receipt is long, so a wheel moves along it."""
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.zoom_by(STEP ** (event.angleDelta().y() / 240), event.position())
        else:
            self._move(QPointF(event.angleDelta()) / 2 if event.pixelDelta().isNull() else QPointF(event.pixelDelta()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._held = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._held is not None:
            self._move(event.position() - self._held)
            self._held = event.position()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.toggle_fit()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, ink = Colours.of(QGuiApplication.palette()), QColor(EVIDENCE)
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), colours.backdrop)
            if self._canvas:
                self._canvas.paint(painter, self.viewport, 0, self.devicePixelRatioF())
            else:
                painter.setPen(colours.quiet)
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect().adjusted(24, 0, -24, 0), flags, self._note)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for area in self.areas:
                box = within(self.viewport.rect, area).adjusted(-_AROUND, -_AROUND, _AROUND, _AROUND)
                for pen, alpha in ((QPen(QColor("white"), 4), 22), (QPen(ink, 2), 0)):  # a page may be of any colour
                    painter.setPen(pen)
                    painter.setBrush(QColor(ink.red(), ink.green(), ink.blue(), alpha))
                    painter.drawRoundedRect(box, _AROUND, _AROUND)
            if self.hasFocus():
                painter.setPen(QPen(colours.accent, 2))
                painter.drawRect(QRectF(self.rect()).adjusted(1, 1, -1, -1))

    def _move(self, by: QPointF) -> None:
        self._is_moved = True
        self.viewport.pan(by)
        self.update()

    def _frame(self) -> None:
        """As wide as the view, or larger if the outlined print could not be read so. A view that was moved stays."""
        view = self.viewport
        view.bounds = QSizeF(self.size().expandedTo(QSize(1, 1)))
        if not self._is_moved:
            zoom, centre = view.bounds.width() / view.picture.width(), QPointF(0.5, 0)
            if self.areas:
                first, every = self.areas[0], reduce(QRectF.united, self.areas)
                area = every if every.height() < _NEAR else first  # a label and its value, but not half a page
                line, whole = (within(QRectF(QPointF(), view.picture), each).size() for each in (first, area))
                legible = _LEGIBLE / max(1, min(line.width(), line.height()))
                fitting = 0.85 * min(self.width() / max(1, whole.width()), self.height() / max(1, whole.height()))
                zoom, centre = max(zoom, min(legible, fitting)), area.center()
            view.zoom_to(zoom)
            view.centre = centre
            view.pan(QPointF())
        self.update()
