"""The current picture, as large as there is room for."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QRect, QSize, Qt, Signal
from PySide6.QtGui import QGuiApplication, QImage, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from desktop_vlm.documents.loader import thumbnail
from desktop_vlm.language import tr
from desktop_vlm.ui.folders import painting
from desktop_vlm.ui.folders.thumbnails import Thumbnails
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.viewer.image_loading import to_qt
from desktop_vlm.ui.widgets.colours import Colours
from desktop_vlm.ui.widgets.icons import icon

_STEP, _LARGEST = 512, 2560  # px. It is read again only when it has grown by a step
_ICON = 40  # px


class Preview(QWidget):
    """Its thumbnail stands in until it has been read."""

    double_clicked = Signal()

    def __init__(self, thumbnails: Thumbnails) -> None:
        super().__init__()
        self.setAccessibleName(tr("Preview"))
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.path: Path | None = None
        self.image: QImage | None = None
        self._thumbnails, self._task_queue = thumbnails, TaskQueue(self)
        self._side = 0  # at which `path` has been asked for
        self._task_queue.busy.connect(lambda is_busy: None if is_busy else self.update())

    def minimumSizeHint(self) -> QSize:
        return QSize(120, 40)

    def show_picture(self, path: Path | None) -> None:
        if path != self.path:
            self.path, self.image, self._side = path, None, 0
            self.update()

    def read_again(self) -> None:
        self._side = 0
        self.update()

    def shut_down(self) -> None:
        self._task_queue.close()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.double_clicked.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours = Colours.of(QGuiApplication.palette())
        image = self._thumbnails.get(self.path) if self.path and self.image is None else self.image
        self._read()
        with QPainter(self) as painter:
            painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
            painting.box(painter, self.rect(), colours.backdrop)
            place = QRect(0, 0, _ICON, _ICON)
            if image is not None and not image.isNull():
                place.setSize(image.size().scaled(self.size() - QSize(12, 12), Qt.AspectRatioMode.KeepAspectRatio))
                place.moveCenter(self.rect().center())
                painter.drawImage(place, image)
            elif image is not None or not self.path:
                place.moveCenter(self.rect().center())
                icon("image-off" if self.path else "image", "quiet").paint(painter, place)

    def _read(self) -> None:
        """One at a time, so that a held arrow key leaves no queue behind."""
        needed = round(max(self.width(), self.height()) * self.devicePixelRatioF())
        side = min(_LARGEST, -(-needed // _STEP) * _STEP)
        if (path := self.path) and side > self._side and not self._task_queue.is_busy:
            self._side, keep = side, partial(self._keep, path)
            self._task_queue.run(lambda: to_qt(thumbnail(path, side)), keep, lambda _: keep(QImage()))

    def _keep(self, path: Path, image: QImage) -> None:
        if path == self.path:
            self.image = image
