"""What the grid and the table share: cells that are only painted, a current picture, and editing in place.

Both are table views, which alone among Qt's views never visit an item that is off the screen.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QRect, Qt, QTimer, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QGuiApplication,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
)
from PySide6.QtWidgets import QHeaderView, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from desktop_vlm.ui.folders.caption_editor import CaptionEditor
from desktop_vlm.ui.folders.painting import Marks
from desktop_vlm.ui.folders.results_model import ResultsModel
from desktop_vlm.ui.folders.thumbnails import Thumbnails
from desktop_vlm.ui.widgets.colours import Colours

Index = QModelIndex | QPersistentModelIndex
_TOP = QModelIndex()
_READABLE = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
_EDIT_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_F2)
_ARROWS = (Qt.Key.Key_Left, Qt.Key.Key_Right, Qt.Key.Key_Up, Qt.Key.Key_Down)
_SHIFT, _CONTROL = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier
_COMMANDS = _CONTROL | Qt.KeyboardModifier.AltModifier | Qt.KeyboardModifier.MetaModifier  # some figures need Shift
_REPAINT_MS = 30  # thumbnails that arrive together are painted together


class ResultsView(QTableView):
    """A `position` counts the listed pictures; a `column` counts the job's captions and questions."""

    editing = Signal(bool)
    open_requested = Signal(object)  # a picture's Path
    stars_given = Signal(int)  # to the selection; 0 takes them away
    leave_out_requested = Signal()  # of the selection
    menu_requested = Signal(object)  # a QPoint on the screen

    def __init__(self, results_model: ResultsModel, thumbnails: Thumbnails) -> None:
        super().__init__()
        self.results_model, self.thumbnails = results_model, thumbnails
        self.selection = results_model.selection
        self._selects = True  # whether a picture that becomes current is selected, alone
        self.colours = Colours.of(QGuiApplication.palette())
        self.marks: Callable[[int], Marks] = lambda _: Marks()  # of a picture
        self.cells = _Cells(self)
        self.editor = CaptionEditor(self.viewport())
        self._editing_next = False
        self._repaint = QTimer(self, singleShot=True, interval=_REPAINT_MS)
        self.setModel(self.cells)
        self.setItemDelegate(_Painter(self))
        self.setFrameShape(QTableView.Shape.NoFrame)
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setEditTriggers(QTableView.EditTrigger.NoEditTriggers)
        self.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().hide()

        self.doubleClicked.connect(lambda: self.edit_current())
        self.editor.saved.connect(lambda *edit: results_model.on_edit(*edit))
        self.editor.textChanged.connect(self._place_editor)
        self.editor.ended.connect(self._edit_ended)
        self.verticalScrollBar().valueChanged.connect(self._scrolled)
        self._repaint.timeout.connect(self.viewport().update)
        thumbnails.arrived.connect(self.repaint_soon)
        self.selection.changed.connect(self.viewport().update)
        results_model.updated.connect(self._updated)
        results_model.reordered.connect(self._reordered)

    def shape(self) -> tuple[int, int]:
        raise NotImplementedError

    def locate(self, index: Index) -> tuple[int, int]:
        """The position and column that a cell shows."""
        raise NotImplementedError

    def cell_of(self, position: int, column: int) -> QModelIndex:
        raise NotImplementedError

    def describe(self, index: Index) -> str:
        """A cell in words, for screen readers."""
        raise NotImplementedError

    def paint_cell(self, painter: QPainter, place: QRect, index: Index) -> None:
        raise NotImplementedError

    def editor_place(self, cell: QRect) -> QRect:
        raise NotImplementedError

    def heading(self, section: int) -> str:
        return ""

    @property
    def position(self) -> int:
        return self.locate(self.currentIndex())[0] if self.currentIndex().isValid() else 0

    def go_to(self, position: int, column: int | None = None, selects: bool = True) -> None:
        if count := len(self.results_model.pictures):
            column = self.locate(self.currentIndex())[1] if column is None else column
            with self._keeping_selection():
                self.setCurrentIndex(self.cell_of(max(0, min(position, count - 1)), column))
            if selects and self._selects:
                self.selection.choose_only(self.position)

    def is_selected(self, position: int) -> bool:
        return any(picture in self.selection for picture in self.results_model.pictures[position : position + 1])

    def repaint_soon(self) -> None:
        if not self._repaint.isActive():
            self._repaint.start()

    def open_current(self) -> None:
        if row := self.results_model.row(self.position):
            self.open_requested.emit(row.path)

    def copy_current(self) -> None:
        position, column = self.locate(self.currentIndex())
        if row := self.results_model.row(position):
            QGuiApplication.clipboard().setText(row.cells[column].text if column >= 0 else row.name)

    def edit_current(self) -> None:
        position, column = self.locate(self.currentIndex())
        if column < 0:
            self.go_to(position, column := 0)
        row = self.results_model.row(position)
        self._editing_next = row is None and 0 <= position < len(self.results_model.pictures)  # once it has been read
        if row and not self.editor.subject:
            self.scrollTo(self.currentIndex())
            self.results_model.hold(True)
            self.editor.begin(
                row.id, column, row.cells[column].text, f"{self.results_model.titles[column]}: {row.name}"
            )
            bar, below = (
                self.verticalScrollBar(),
                self._preferred_editor_place().bottom() - self.viewport().rect().bottom(),
            )
            bar.setValue(bar.value() + max(0, below))
            self._place_editor()
            self.editor.ensureCursorVisible()
            self.editing.emit(True)

    def reshape(self, position: int) -> None:
        column, scrolled = self.locate(self.currentIndex())[1], self.verticalScrollBar().value()
        self.cells.reshape(*self.shape())
        self.updateGeometries()
        self.verticalScrollBar().setValue(scrolled)
        self.go_to(position, column, selects=False)
        self.updateGeometries()
        self.viewport().update()

    def updateGeometries(self) -> None:
        super().updateGeometries()
        self.verticalScrollBar().setSingleStep(self.fontMetrics().height() * 2)
        if hasattr(self, "editor"):  # Qt calls this while the view is being made
            self._place_editor()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _EDIT_KEYS:
            self.edit_current()
        elif event.key() == Qt.Key.Key_Space:
            self.selection.toggle(self.position) if event.modifiers() & _CONTROL else self.open_current()
        elif event.matches(QKeySequence.StandardKey.Copy):
            self.copy_current()
        elif event.matches(QKeySequence.StandardKey.SelectAll):
            self.selection.choose_all()
        elif Qt.Key.Key_0 <= event.key() <= Qt.Key.Key_5 and not event.modifiers() & _COMMANDS:
            if not event.isAutoRepeat():
                self.stars_given.emit(event.key() - Qt.Key.Key_0)
        elif event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            if not event.isAutoRepeat():
                self.leave_out_requested.emit()
        elif event.key() == Qt.Key.Key_F10 and event.modifiers() & _SHIFT:  # which only Windows turns into a menu
            self._open_menu_at_current()
        else:
            self._move(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        index = self.indexAt(event.position().toPoint())
        if not index.flags() & Qt.ItemFlag.ItemIsEnabled:
            return
        with self._keeping_selection():
            super().mousePressEvent(event)
        position, held = self.locate(index)[0], event.modifiers()
        if event.button() == Qt.MouseButton.RightButton:
            if not self.is_selected(position):
                self.selection.choose_only(position)
        elif held & _SHIFT:
            self.selection.extend_to(position, keeps_others=bool(held & _CONTROL))
        else:
            self.selection.toggle(position) if held & _CONTROL else self.selection.choose_only(position)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        """Qt's would let a click that slips a little undo a selection."""

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if event.reason() == QContextMenuEvent.Reason.Mouse:
            self.menu_requested.emit(event.globalPos())
        else:
            self._open_menu_at_current()

    def currentChanged(self, current: Index, previous: Index) -> None:
        super().currentChanged(current, previous)
        if self._selects and current.isValid():  # as when a screen reader moves it
            self.selection.choose_only(self.position)

    def keyboardSearch(self, search: str) -> None:
        """Qt's would visit every cell."""

    def paintEvent(self, event: QPaintEvent) -> None:
        self.colours = Colours.of(QGuiApplication.palette())
        super().paintEvent(event)

    @contextmanager
    def _keeping_selection(self) -> Iterator[None]:
        former, self._selects = self._selects, False
        try:
            yield
        finally:
            self._selects = former

    def _move(self, event: QKeyEvent) -> None:
        former, held = self.currentIndex(), event.modifiers()
        with self._keeping_selection():
            if event.matches(QKeySequence.StandardKey.MoveToStartOfDocument) or event.key() == Qt.Key.Key_Home:
                self.go_to(0)
            elif event.matches(QKeySequence.StandardKey.MoveToEndOfDocument) or event.key() == Qt.Key.Key_End:
                self.go_to(len(self.results_model.pictures))
            else:
                super().keyPressEvent(event)
        if self.currentIndex() != former and held & _SHIFT:
            self.selection.extend_to(self.position)
        elif self.currentIndex() != former and not (held & _CONTROL and event.key() in _ARROWS):
            self.selection.choose_only(self.position)

    def _open_menu_at_current(self) -> None:
        self.scrollTo(self.currentIndex())
        self.menu_requested.emit(self.viewport().mapToGlobal(self.visualRect(self.currentIndex()).center()))

    def _preferred_editor_place(self) -> QRect:
        place = self.editor_place(self.visualRect(self.currentIndex()))
        place.setHeight(max(place.height(), self.editor.height_at(place.width())))
        return place

    def _place_editor(self) -> None:
        """A long text grows downwards, or upwards where the screen ends."""
        if self.editor.subject:
            place, bottom = self._preferred_editor_place(), self.viewport().rect().bottom()
            if place.top() < bottom < place.bottom():
                place.moveBottom(bottom)
            self.editor.setGeometry(place)

    def _scrolled(self) -> None:
        self._place_editor()
        self.thumbnails.drop_requests()
        self.repaint_soon()

    def _updated(self) -> None:
        self.viewport().update()
        if self._editing_next and self.hasFocus():
            self.edit_current()

    def _reordered(self, former: list[int] | None) -> None:
        """After a mere refresh the current picture stays so; a new search or order starts from the top."""
        position = self.position if former else 0
        if former and position < len(former) and former[position] in self.results_model.pictures:
            position = self.results_model.pictures.index(former[position])
        self._editing_next = False
        self.reshape(position)
        if former is None:
            self.scrollToTop()

    def _edit_ended(self, step: int) -> None:
        self.editing.emit(False)
        if step and 0 <= self.position + step < len(self.results_model.pictures):
            self.go_to(self.position + step)
            self.edit_current()
        self.results_model.hold(self.editor.subject is not None)


class _Cells(QAbstractTableModel):
    def __init__(self, results_view: ResultsView) -> None:
        super().__init__(results_view)
        self._results_view, self._rows, self._columns = results_view, 0, 0

    def reshape(self, rows: int, columns: int) -> None:
        if (rows, columns) != (self._rows, self._columns):
            self.beginResetModel()
            self._rows, self._columns = rows, columns
            self.endResetModel()

    def rowCount(self, parent: Index = _TOP) -> int:
        return self._rows

    def columnCount(self, parent: Index = _TOP) -> int:
        return self._columns

    def flags(self, index: Index) -> Qt.ItemFlag:
        is_filled = self._results_view.locate(index)[0] < len(self._results_view.results_model.pictures)
        return _READABLE if is_filled else Qt.ItemFlag.NoItemFlags

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        return self._results_view.describe(index) if role == Qt.ItemDataRole.AccessibleTextRole else None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> str | None:
        is_asked = orientation == Qt.Orientation.Horizontal and role == Qt.ItemDataRole.DisplayRole
        return self._results_view.heading(section) if is_asked else None


class _Painter(QStyledItemDelegate):
    def __init__(self, results_view: ResultsView) -> None:
        super().__init__(results_view)
        self._results_view = results_view

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        painter.save()
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        self._results_view.paint_cell(painter, option.rect, index)
        painter.restore()
