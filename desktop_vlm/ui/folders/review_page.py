"""The page on which a job is watched and its answers are checked."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QUndoStack
from PySide6.QtWidgets import QFrame, QGridLayout, QSplitter, QStackedWidget, QWidget

from desktop_vlm.folders.jobs import Job, Summary
from desktop_vlm.language import tr, trn
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.folders.empty_state import EmptyState, Hint, usual_hint
from desktop_vlm.ui.folders.filter_bar import FilterBar
from desktop_vlm.ui.folders.grid_view import LARGEST_ZOOM, PHOTO_ZOOM, USUAL_ZOOM, GridView
from desktop_vlm.ui.folders.listing import Narrowing, tagged
from desktop_vlm.ui.folders.picture_menu import PictureMenu
from desktop_vlm.ui.folders.replace_bar import ReplaceBar
from desktop_vlm.ui.folders.results_model import DisplayRow, ResultsModel
from desktop_vlm.ui.folders.results_view import ResultsView
from desktop_vlm.ui.folders.review_footer import ReviewFooter
from desktop_vlm.ui.folders.review_header import ReviewHeader, is_of_photos
from desktop_vlm.ui.folders.review_tools import ToolRow
from desktop_vlm.ui.folders.side_pane import SidePane
from desktop_vlm.ui.folders.table_view import TableView
from desktop_vlm.ui.folders.thumbnails import Thumbnails
from desktop_vlm.ui.widgets.basic import column, container, order_tabs

_UNDO_LIMIT = 200  # steps, each of which may hold a text for every picture
_PANE_WIDTH = 440  # px


class ReviewPage(QFrame):
    requested = Signal(str)  # an action's name
    chat_requested = Signal(object)  # a list of one path
    opened = Signal(object)  # Job
    current_changed = Signal()  # to another picture or column, or its row has been read or has changed
    refreshed = Signal()  # by the person, so the files may have changed too
    counted = Signal(int)  # the job's pictures
    job_changed = Signal()  # its counts may have
    message_posted = Signal(str)
    failed = Signal(object)  # Error
    edit_ending = Signal()  # what is being typed must be saved now
    closing = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("page")
        self.setAccessibleName(tr("Review a job"))
        self.results_model, self.thumbnails = ResultsModel(self), Thumbnails(self)
        self.selection, self.menu = self.results_model.selection, PictureMenu(self, tr("Selected pictures"))
        self.tools_menu, self.empty = PictureMenu(self, tr("Photo tools")), EmptyState()
        self.hint: Callable[[], Hint | None] = lambda: None  # why no picture is on show, if not for the usual reasons
        self.undo_stack = QUndoStack(self, undoLimit=_UNDO_LIMIT)
        self.grid = GridView(self.results_model, self.thumbnails)
        self.table = TableView(self.results_model, self.thumbnails)
        self.filter_bar, self.replace_bar = FilterBar(self.results_model), ReplaceBar(self.results_model)
        self.header, self.footer, self.side = ReviewHeader(), ReviewFooter(self.refresh), SidePane()
        self.buttons, self.progress = self.header.buttons, self.header.progress
        self.failures_button, self.left_out_button = self.header.failures_button, self.footer.left_out_button
        self.shown, self.doubts = self.footer.shown, self.footer.doubts
        self.tools = ToolRow(self.filter_bar, self.replace_bar)
        self.grid_button, self.table_button = self.tools.grid_button, self.tools.table_button
        self.replace_button = self.tools.replace_button
        self._announced: object = None
        self._compared: tuple[Narrowing, Narrowing | None] | None = None  # with what was on show before
        self._views, self._split = QStackedWidget(), QSplitter(childrenCollapsible=False, handleWidth=1)
        self._current: tuple[DisplayRow | None, int] = (None, 0)
        self._lay_out()
        self._connect()

    @property
    def results_view(self) -> ResultsView:
        return self.table if self._views.currentWidget() is self.table else self.grid

    @property
    def current_row(self) -> DisplayRow | None:
        """None until it has been read."""
        return self.results_model.row(self.results_view.position)

    @property
    def current_column(self) -> int:
        """That of a question. On the table's names it is -1."""
        return self.results_view.locate(self.results_view.currentIndex())[1]

    @property
    def has_fields(self) -> bool:
        return any(question.field for question in self.results_model.questions)

    @property
    def is_at_start(self) -> bool:
        """The person has not begun on the pictures on show, so a better list may be shown from its top."""
        view, focused = self.results_view, self.focusWidget()
        is_at_work = view.editor.subject or (focused and self.side.isAncestorOf(focused)) or len(self.selection) > 1
        return not (is_at_work or view.position or view.verticalScrollBar().value())

    def open(self, job: Job) -> None:
        self.end_edit()
        self.undo_stack.clear()
        self.thumbnails.clear()
        self.grid.show_column(0)
        self.results_model.open(job)
        self.filter_bar.reset()
        self.replace_bar.reset()
        self.header.show_job(job)
        self.side.show_job(job)
        self.footer.show_job(self.has_fields)
        self.tools.photo_button.setVisible(not self.has_fields)
        self.show_view(self.grid if job.request.questions[0].style else self.table)
        self.grid.set_zoom(PHOTO_ZOOM if is_of_photos(job.request.questions) else USUAL_ZOOM)
        self.table.share_width()
        self._show_order()
        self._order_tabs()
        self.opened.emit(job)

    def show_view(self, results_view: ResultsView) -> None:
        self.end_edit()
        position = self.results_view.position
        self._views.setCurrentWidget(results_view)
        (self.grid_button if results_view is self.grid else self.table_button).setChecked(True)
        self.footer.zoom.setVisible(results_view is self.grid)
        self.filter_bar.column.setVisible(results_view is self.grid and len(self.results_model.titles) > 1)
        results_view.go_to(position, self.grid.column, selects=False)
        self.replace_bar.show_column(self.grid.column)
        results_view.setFocus()
        self._follow_current()

    def show_summary(self, summary: Summary, is_running: bool) -> None:
        self.header.show_summary(summary, is_running)
        self.footer.show_summary(summary)
        self.footer.show_count(len(self.results_model.pictures), self.results_model.is_filtered)
        self.counted.emit(summary.total)

    def show_hint(self) -> None:
        if self.results_model.pictures:
            if self.empty.button.hasFocus():
                self.results_view.setFocus()
            self.empty.show_hint(None)
        elif self.results_model.is_listed:
            self.empty.show_hint(
                self.hint() or usual_hint(self.results_model.listing, self.filter_bar.empty_text, self.show_all)
            )
        if self.results_model.is_listed:
            self._announce_count()

    def show_all(self, narrowing: Narrowing | None = None) -> None:
        """Or all of these: without a search or a filter."""
        self.filter_bar.clear()
        self.narrow(narrowing)
        self.results_view.setFocus()

    def go_to(self, picture: int, column: int | None = None) -> None:
        """If it is on show."""
        if picture in self.results_model.pictures:
            self.results_view.go_to(self.results_model.pictures.index(picture), column)

    def narrow(self, narrowing: Narrowing | None) -> None:
        self.end_edit()
        if narrowing:
            self._leave_large()
        self.results_model.show(narrowing=narrowing)

    def compare(self, pictures: Sequence[int]) -> None:
        """Side by side, until the person widens the view again."""
        title = trn("Comparing {count:,} picture", "Comparing {count:,} pictures", len(pictures))
        narrowing = Narrowing(title, lambda _: pictures, is_ordered=True, groups=dict.fromkeys(pictures, 0))
        self._compared = (narrowing, self._wider())
        self.show_view(self.grid)
        self.narrow(narrowing)

    def narrow_to(self, title: str, pictures: Sequence[int]) -> None:
        self.narrow(Narrowing(title, lambda _: pictures))

    def narrow_to_tag(self, column: int, tag: str) -> None:
        self.narrow(tagged(column, tag))

    def widen(self) -> None:
        """The current picture stays so, and the person keeps their place."""
        self.results_view.setFocus()
        self.end_edit()
        is_comparing = self._compared and self._compared[0] is self.results_model.listing.narrowing
        self.results_model.show(is_new=False, narrowing=self._wider() if is_comparing else None)

    def refresh(self) -> None:
        if self.footer.refresh_button.hasFocus():
            self.results_view.setFocus()
        self.results_model.refresh()
        self.refreshed.emit()

    def end_edit(self) -> None:
        self.edit_ending.emit()
        self.grid.editor.end()
        self.table.editor.end()

    def close_replace_bar(self) -> None:
        self.results_view.setFocus()
        self.replace_bar.hide()

    def escape(self) -> None:
        """Takes away one thing at a time."""
        if self.replace_bar.isVisible():
            self.close_replace_bar()
        elif self.grid.zoom == LARGEST_ZOOM and self.grid.hasFocus():
            self._leave_large()
        elif len(self.selection) > 1 and self.results_view.hasFocus():
            self.selection.choose_only(self.results_view.position)
        elif self.results_model.listing.narrowing and self.results_view.hasFocus():
            self.widen()
        elif self.filter_bar.search.text():
            self.filter_bar.search.clear()
        self.results_view.setFocus()

    def shut_down(self) -> None:
        self.closing.emit()
        self.results_model.close()
        self.thumbnails.close()
        self.replace_bar.shut_down()

    def _wider(self) -> Narrowing | None:
        """What is on show, but for a comparison."""
        narrowing = self.results_model.listing.narrowing
        return self._compared[1] if self._compared and self._compared[0] is narrowing else narrowing

    def _leave_large(self) -> None:
        if self.grid.zoom == LARGEST_ZOOM:
            self.grid.toggle_large()

    def _lay_out(self) -> None:
        self._views.addWidget(self.grid)
        self._views.addWidget(self.table)
        layers = QGridLayout()
        layers.setContentsMargins(0, 0, 0, 0)
        for layer in (self._views, self.empty):
            layers.addWidget(layer, 0, 0)
        self._split.addWidget(container(layers))
        self._split.addWidget(self.side)
        self._split.setStretchFactor(0, 1)
        self._split.setSizes([1, _PANE_WIDTH])
        self.setLayout(column(self.header, self.tools, self._split, self.footer, spacing=0, stretch=(0, 0, 1)))

    def _order_tabs(self) -> None:
        in_pane, stop = list[QWidget](), self.nextInFocusChain()
        while stop and stop is not self:
            if self.side.isAncestorOf(stop) and stop.focusPolicy() & Qt.FocusPolicy.TabFocus and not stop.focusProxy():
                in_pane.append(stop)
            stop = stop.nextInFocusChain()
        views = (self.grid, self.table, self.empty.button)
        order_tabs(*self.header.controls(), *self.tools.controls(), *views, *in_pane, *self.footer.controls())

    def _connect(self) -> None:
        self.grid_button.clicked.connect(lambda: self.show_view(self.grid))
        self.table_button.clicked.connect(lambda: self.show_view(self.table))
        self.tools.photo_button.clicked.connect(self._open_tools)
        self.tools.pane_button.clicked.connect(self.side.set_open)
        self.tools.narrowing_button.clicked.connect(self.widen)
        self.header.requested.connect(self.requested)
        self.header.failures_requested.connect(self.show_failures)
        self.header.focus_lost.connect(lambda: self.results_view.setFocus())
        self.filter_bar.column.currentIndexChanged.connect(self.grid.show_column)
        self.filter_bar.column.currentIndexChanged.connect(self.replace_bar.show_column)
        self.filter_bar.column.currentIndexChanged.connect(self._follow_current)
        self.filter_bar.order.currentIndexChanged.connect(self._show_order)
        self.filter_bar.search.returnPressed.connect(lambda: self.results_view.setFocus())
        self.table.horizontalHeader().sectionClicked.connect(self._sort_by)
        self.table.selectionModel().currentColumnChanged.connect(
            lambda now: self.replace_bar.show_column(now.column() - 1) if self.results_view is self.table else None
        )
        self.results_model.reordered.connect(self._reordered)
        self.results_model.updated.connect(self._follow_current)
        self.results_model.outdated.connect(self.footer.refresh_button.setVisible)
        self.selection.changed.connect(self._show_selected)
        self.footer.zoom.valueChanged.connect(self.grid.set_zoom)
        self.grid.zoomed.connect(self.footer.zoom.setValue)
        self.side.changed.connect(self._show_pane)
        self.replace_bar.closed.connect(self.close_replace_bar)
        for results_view in (self.grid, self.table):
            results_view.selectionModel().currentChanged.connect(self._follow_current)
            results_view.editing.connect(self.footer.show_keys)
            results_view.open_requested.connect(lambda path: self.chat_requested.emit([str(path)]))
            results_view.menu_requested.connect(self.menu.open)

    def show_failures(self) -> None:
        self.show_all()
        self.filter_bar.only.choose(("failed", ()))
        self.show_view(self.table)

    def _open_tools(self) -> None:
        self.results_view.setFocus()  # so that the pictures take the keys afterwards
        self.tools_menu.open_below(self.tools.photo_button)

    def _sort_by(self, section: int) -> None:
        sort = section - 1 if section else "name"
        self.filter_bar.order.choose((sort, self.filter_bar.order.value == (sort, False)))
        self._show_order()

    def _show_order(self) -> None:
        view = self.results_model.view
        section = view.sort + 1 if isinstance(view.sort, int) else 0 if view.sort == "name" else -1
        order = Qt.SortOrder.DescendingOrder if view.descending else Qt.SortOrder.AscendingOrder
        self.table.horizontalHeader().setSortIndicator(section, order)

    def _show_pane(self) -> None:
        self.tools.pane_button.setVisible(self.side.panel is not None)
        self.tools.pane_button.setChecked(self.side.is_open)
        self._show_doubts()

    def _show_selected(self) -> None:
        was_several = not self.footer.selected.isHidden()
        self.footer.show_selected(len(self.selection))
        if was_several or len(self.selection) != 1:
            announce(self, self.footer.selected.text() if self.results_model.pictures else "")

    def _reordered(self, former: list[int] | None) -> None:
        self.thumbnails.drop_requests()
        position = self.results_view.position
        self.selection.choose_only(position) if former is None else self.selection.drop_hidden(position)
        listing = self.results_model.listing
        self.tools.show_listing(listing)
        self.footer.show_count(len(self.results_model.pictures), listing.is_filtered)
        self.show_hint()
        self._follow_current()

    def _announce_count(self) -> None:
        """Once for each search or filter, and not again each time that more are found."""
        listing, hint = self.results_model.listing, self.empty.hint
        asked = (listing.view, listing.narrowing, listing.keeps, listing.found is None)
        if asked != self._announced and not (hint and hint.is_passing):
            self._announced = asked
            if listing.is_filtered:
                announce(self, f"{hint.heading}\n{hint.text}" if hint else self.shown.text())

    def _follow_current(self) -> None:
        if (current := (self.current_row, self.current_column)) != self._current:
            self._current = current
            self._show_doubts()
            self.current_changed.emit()

    def _show_doubts(self) -> None:
        """Unless the side pane has them."""
        is_in_pane = self.has_fields and not self.side.isHidden()
        self.footer.show_doubts(None if is_in_pane else self.current_row, self.results_model.titles)
