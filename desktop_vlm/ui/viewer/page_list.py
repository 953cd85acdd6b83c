"""A document's pages as thumbnails, each drawn only once it is on the screen."""

from collections import OrderedDict
from functools import partial

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, QSize, Qt, Signal
from PySide6.QtGui import QIcon, QImage, QPainter, QPixmap
from PySide6.QtWidgets import QListView, QWidget

from desktop_vlm.cancel import Cancel
from desktop_vlm.documents.loader import thumbnail_of
from desktop_vlm.language import tr
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.viewer.image_loading import to_qt
from desktop_vlm.ui.widgets.basic import untinted
from desktop_vlm.ui.widgets.theme import SCROLL_BAR

_SIDE = 64
_MOST_KEPT = 200
_Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_Role = Qt.ItemDataRole


class _Pages(QAbstractListModel):
    def __init__(self, view: QListView, task_queue: TaskQueue) -> None:
        super().__init__(view)
        self._view, self._task_queue = view, task_queue
        self.picture: Picture | None = None
        self.icons: OrderedDict[int, QIcon] = OrderedDict()  # by row; the least recently shown first
        self._is_drawing = False

    def show_document(self, picture: Picture | None) -> None:
        self.beginResetModel()
        self.picture = picture
        self.icons.clear()
        self.endResetModel()

    def rowCount(self, parent: _Index = _ROOT) -> int:
        return self.picture.pages if self.picture and not parent.isValid() else 0

    def data(self, index: _Index, role: int = _Role.DisplayRole) -> object:
        if role == _Role.DisplayRole:
            return str(index.row() + 1)
        if role == _Role.AccessibleTextRole:
            return str(tr("Page {number}", number=index.row() + 1))
        if role == _Role.DecorationRole:
            if index.row() not in self.icons:
                self._draw(index.row())
                return self._icon(QImage())
            self.icons.move_to_end(index.row())
            return self.icons[index.row()]
        return None

    def _draw(self, row: int) -> None:
        """One at a time. The next is asked for by the repainting, so none that has been scrolled past is drawn."""

        def done(picture: Picture, image: QImage) -> None:
            self._is_drawing = False
            if picture is self.picture:
                self.icons[row] = self._icon(image)
                if len(self.icons) > _MOST_KEPT:
                    self.icons.popitem(last=False)
            self._view.viewport().update()

        if (picture := self.picture) and not self._is_drawing:
            self._is_drawing, side = True, round(_SIDE * self._view.devicePixelRatioF())
            self._task_queue.run(
                lambda: to_qt(thumbnail_of(picture, row + 1, side, Cancel())),
                partial(done, picture),
                lambda _: done(picture, QImage()),  # turning to the page tells what is wrong with it
            )

    def _icon(self, image: QImage) -> QIcon:
        ratio = self._view.devicePixelRatioF()
        square = QPixmap(QSize(_SIDE, _SIDE) * ratio)
        square.fill(Qt.GlobalColor.transparent)
        with QPainter(square) as painter:
            painter.drawImage((square.width() - image.width()) // 2, (square.height() - image.height()) // 2, image)
        square.setDevicePixelRatio(ratio)
        return untinted(square)


class PageList(QListView):
    chosen = Signal(int)  # a page's number

    def __init__(self, parent: QWidget, task_queue: TaskQueue) -> None:
        super().__init__(parent)
        self.setObjectName("strip")
        self.setAccessibleName(tr("Pages"))
        self.pages = _Pages(self, task_queue)
        self.setModel(self.pages)
        self.setViewMode(QListView.ViewMode.IconMode)
        self.setFlow(QListView.Flow.TopToBottom)
        self.setWrapping(False)
        self.setMovement(QListView.Movement.Static)
        self.setUniformItemSizes(True)
        self.setIconSize(QSize(_SIDE, _SIDE))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFixedWidth(_SIDE + 14 + SCROLL_BAR)
        self._number = 0
        self.selectionModel().currentChanged.connect(self._choose)

    def show_page(self, picture: Picture | None, number: int) -> None:
        if picture is not self.pages.picture:
            self.pages.show_document(picture)
        self._number = number
        self.setCurrentIndex(self.pages.index(number - 1))

    def _choose(self, index: QModelIndex) -> None:
        if index.isValid() and index.row() + 1 != self._number:
            self.chosen.emit(index.row() + 1)
