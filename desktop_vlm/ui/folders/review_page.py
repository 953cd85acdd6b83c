"""The page on which a job is watched and its answers are checked."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QUndoStack
from PySide6.QtWidgets import QButtonGroup, QFrame, QGridLayout, QPushButton, QSplitter, QStackedWidget, QWidget

from desktop_vlm.folders.jobs import Job, Summary
from desktop_vlm.language import tr
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.accessibility.shortcuts import note_keys, shortcut
from desktop_vlm.ui.folders.empty_state import EmptyState, Hint
from desktop_vlm.ui.folders.filter_bar import FilterBar
from desktop_vlm.ui.folders.grid_view import GridView
from desktop_vlm.ui.folders.listing import Narrowing, tagged
from desktop_vlm.ui.folders.picture_menu import PictureMenu
from desktop_vlm.ui.folders.replace_bar import ReplaceBar
from desktop_vlm.ui.folders.results_model import DisplayRow, ResultsModel
from desktop_vlm.ui.folders.results_view import ResultsView
from desktop_vlm.ui.folders.review_footer import ReviewFooter
from desktop_vlm.ui.folders.review_header import ReviewHeader
from desktop_vlm.ui.folders.side_pane import SidePane
from desktop_vlm.ui.folders.table_view import TableView
from desktop_vlm.ui.folders.thumbnails import Thumbnails
from desktop_vlm.ui.widgets.basic import button, column, container, order_tabs, row
from desktop_vlm.ui.widgets.controls import frame
from desktop_vlm.ui.widgets.icons import icon

_UNDO_LIMIT = 200  # steps, each of which may hold a text for every picture
_PANE_WIDTH = 360  # px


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
        self.grid_button = _tool("layout-grid", tr("Grid"), lambda: self.show_view(self.grid))
        self.table_button = _tool("table", tr("Table"), lambda: self.show_view(self.table))
        self.replace_button = _tool("replace", tr("Find and replace"), self.replace_bar.begin)
        self.tools_button = button(tr("Photo tools"), self._open_tools)
        self.tools_button.setIcon(icon("sparkles"))
        self.pane_button = _tool("panel-right", tr("Side pane"), lambda: self.side.set_open(not self.side.is_open))
        self.narrowing_button = button("", self.widen, "chip")
        self.narrowing_button.setIcon(icon("x"))
        self._narrowed = container(row(self.narrowing_button, None))
        self._announced: object = None
        self._views, self._split = QStackedWidget(), QSplitter(childrenCollapsible=False, handleWidth=1)
        self._current: tuple[DisplayRow | None, int] = (None, 0)
        self._lay_out()
        self._connect()
        self._bind_keys()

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
        self.tools_button.setVisible(not any(question.field for question in job.request.questions))
        self.show_view(self.grid if job.request.questions[0].style else self.table)
        self.table.share_width()
        self._show_order()
        self._order_tabs()
        self.opened.emit(job)

    def show_view(self, results_view: ResultsView) -> None:
        self.end_edit()
        position = self.results_view.position
        self._views.setCurrentWidget(results_view)
        (self.grid_button if results_view is self.grid else self.table_button).setChecked(True)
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
            self.empty.show_hint(self.hint() or self._usual_hint())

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
        self.results_model.show(narrowing=narrowing)

    def narrow_to(self, title: str, pictures: Sequence[int]) -> None:
        self.narrow(Narrowing(title, lambda _: pictures))

    def narrow_to_tag(self, column: int, tag: str) -> None:
        self.narrow(tagged(column, tag))

    def widen(self) -> None:
        self.results_view.setFocus()
        self.narrow(None)

    def refresh(self) -> None:
        if self.footer.refresh_button.hasFocus():
            self.results_view.setFocus()
        self.results_model.refresh()
        self.refreshed.emit()

    def end_edit(self) -> None:
        self.grid.editor.end()
        self.table.editor.end()

    def close_replace_bar(self) -> None:
        self.results_view.setFocus()
        self.replace_bar.hide()

    def escape(self) -> None:
        """Takes away one thing at a time."""
        if self.replace_bar.isVisible():
            self.close_replace_bar()
        elif len(self.selection) > 1 and self.results_view.hasFocus():
            self.selection.choose_only(self.results_view.position)
        elif self.filter_bar.search.text():
            self.filter_bar.search.clear()
        elif self.results_view.hasFocus():
            self.widen()
        self.results_view.setFocus()

    def shut_down(self) -> None:
        self.closing.emit()
        self.results_model.close()
        self.thumbnails.close()
        self.replace_bar.shut_down()

    def _lay_out(self) -> None:
        switch = QButtonGroup(self)
        for each in (self.grid_button, self.table_button):
            each.setCheckable(True)
            switch.addButton(each)
        self.pane_button.setCheckable(True)
        views = row(self.grid_button, self.table_button, spacing=4)
        first = row(views, self.filter_bar, self.tools_button, self.replace_button, self.pane_button, stretch=(0, 1))
        tools = frame("tools", column(first, self.replace_bar, self._narrowed, spacing=10), (18, 8))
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
        self.setLayout(column(self.header, tools, self._split, self.footer, spacing=0, stretch=(0, 0, 1)))
        self._narrowed.hide()

    def _order_tabs(self) -> None:
        in_pane, stop = list[QWidget](), self.nextInFocusChain()
        while stop and stop is not self:
            if self.side.isAncestorOf(stop) and stop.focusPolicy() & Qt.FocusPolicy.TabFocus and not stop.focusProxy():
                in_pane.append(stop)
            stop = stop.nextInFocusChain()
        order_tabs(
            *(*self.header.controls(), self.grid_button, self.table_button, *self.filter_bar.controls()),
            *(
                self.tools_button,
                self.replace_button,
                self.pane_button,
                *self.replace_bar.controls(),
                self.narrowing_button,
            ),
            *(self.grid, self.table, self.empty.button, *in_pane, *self.footer.controls()),
        )

    def _connect(self) -> None:
        self.header.requested.connect(self.requested)
        self.header.failures_requested.connect(self._show_failures)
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
        self.side.changed.connect(self._show_pane)
        self.replace_bar.closed.connect(self.close_replace_bar)
        for results_view in (self.grid, self.table):
            results_view.selectionModel().currentChanged.connect(self._follow_current)
            results_view.editing.connect(self.footer.show_keys)
            results_view.open_requested.connect(lambda path: self.chat_requested.emit([str(path)]))
            results_view.menu_requested.connect(self.menu.open)

    def _bind_keys(self) -> None:
        shortcut(self, "Ctrl+F", tr("Search"), self._search)
        shortcut(self, "Ctrl+H", tr("Find and replace"), self.replace_bar.begin)
        shortcut(self, "F5", tr("Take in new answers, stars and pictures"), self.refresh)
        shortcut(self, "Ctrl+1", tr("Grid"), self.grid_button.click)
        shortcut(self, "Ctrl+2", tr("Table"), self.table_button.click)
        shortcut(self, "Ctrl+3", tr("Show or hide the side pane"), self.pane_button.click)
        shortcut(self, "Ctrl+S", tr("Write files"), self.buttons["write"].click)
        shortcut(self, "Ctrl+Alt+Z", tr("Undo writes"), self.buttons["undo"].click)
        shortcut(self, "Ctrl+E", tr("Export table"), self.buttons["export"].click)
        shortcut(self, "Ctrl+P", tr("Start, pause or resume"), self.header.pause_or_resume)
        shortcut(self, "Ctrl+Shift+X", tr("List the pictures that failed"), self._show_failures)
        add, has_some = self.menu.add, lambda: self.results_model.pictures
        add(
            "open",
            tr("Ask about this picture"),
            lambda: self.results_view.open_current(),
            "Space",
            has_some,
            binds=False,
        )
        add("text", tr("Edit the caption"), lambda: self.results_view.edit_current(), "Return", has_some, binds=False)
        add("text", tr("Copy the caption"), lambda: self.results_view.copy_current(), "Ctrl+C", has_some, binds=False)
        add("select", tr("Select all"), self.selection.choose_all, "Ctrl+A", has_some, binds=False)
        add("undo", tr("Undo"), lambda: self._step(back=True), "Ctrl+Z", self.undo_stack.canUndo)
        add("undo", tr("Redo"), lambda: self._step(back=False), "Ctrl+Shift+Z Ctrl+Y", self.undo_stack.canRedo)
        own: dict[str, str] = {
            "Return F2": tr("Edit the caption"),
            "Space": tr("Open the picture in a conversation"),
            "Ctrl+C": tr("Copy the caption"),
            "Home End": tr("First or last picture"),
            "Ctrl+A": tr("Select all the pictures on show"),
            "Shift+Left Shift+Right Shift+Up Shift+Down": tr("Select several pictures"),
            "Ctrl+Left Ctrl+Right Ctrl+Up Ctrl+Down": tr("Move, and keep the selection"),
            "Ctrl+Space": tr("Select or unselect this picture"),
            "1 2 3 4 5": tr("Give the selected pictures stars"),
            "0": tr("Take their stars away"),
            "Menu Shift+F10": tr("The menu of the selected pictures"),
            "Tab": tr("While editing: save, and edit the next"),
            "Shift+Return": tr("While editing: start a new line"),
            "Esc": tr("Cancel the edit, or clear the selection or the search"),
        }
        note_keys(self, own)

    def _step(self, back: bool) -> None:
        self.end_edit()
        stack = self.undo_stack
        said = tr("Undone: {edit}", edit=stack.undoText()) if back else tr("Redone: {edit}", edit=stack.redoText())
        stack.undo() if back else stack.redo()
        announce(self, said)

    def _open_tools(self) -> None:
        self.tools_menu.open(self.tools_button.mapToGlobal(self.tools_button.rect().bottomLeft()))

    def _search(self) -> None:
        self.filter_bar.search.setFocus()
        self.filter_bar.search.selectAll()

    def _show_failures(self) -> None:
        self.show_all()
        self.filter_bar.only.choose(("failed", ()))
        self.show_view(self.table)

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
        self.pane_button.setVisible(self.side.panel is not None)
        self.pane_button.setChecked(self.side.is_open)

    def _show_selected(self) -> None:
        was_several = not self.footer.selected.isHidden()
        self.footer.show_selected(len(self.selection))
        if was_several or len(self.selection) != 1:
            announce(self, self.footer.selected.text() if self.results_model.pictures else "")

    def _reordered(self, former: list[int] | None) -> None:
        position = self.results_view.position
        self.selection.choose_only(position) if former is None else self.selection.drop_hidden(position)
        listing = self.results_model.listing
        self.filter_bar.show_relevance(bool(listing.found or listing.printed))
        if narrowing := listing.narrowing:
            self.narrowing_button.setText(narrowing.title.replace("&", "&&"))
            self.narrowing_button.setAccessibleName(tr("{filter}. Show all again", filter=narrowing.title))
        self._narrowed.setVisible(bool(narrowing))
        self.footer.show_count(len(self.results_model.pictures), listing.is_filtered)
        self.show_hint()
        self._follow_current()
        asked = (listing.view, narrowing, listing.keeps, listing.found is None)  # and not each time that more are found
        if asked != self._announced and listing.is_filtered:
            hint = self.empty.hint
            announce(self, f"{hint.heading}\n{hint.text}" if hint else self.shown.text())
        self._announced = asked

    def _follow_current(self) -> None:
        if (current := (self.current_row, self.current_column)) != self._current:
            self._current = current
            self.footer.show_doubts(current[0], self.results_model.titles)
            self.current_changed.emit()

    def _usual_hint(self) -> Hint:
        listing, way_on = self.results_model.listing, (tr("Show all pictures"), self.show_all)
        if not listing.is_filtered:
            return Hint("images", tr("There are no pictures here"), tr("Drop another folder on the window."))
        if words := listing.view.search:
            return Hint(
                "search-x", tr("Nothing found for “{words}”", words=words[:80]), tr("Try fewer words."), *way_on
            )
        text = listing.narrowing.empty_text if listing.narrowing else self.filter_bar.empty_text
        return Hint("images", tr("No pictures to show"), text, *way_on)


def _tool(picture: str, name: str, act: Callable[[], object]) -> QPushButton:
    widget = button("", act)
    widget.setIcon(icon(picture))
    widget.setAccessibleName(name)
    widget.setToolTip(name)
    return widget
