"""The page on which a job is watched and its answers are checked."""

from typing import Any, cast

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QButtonGroup, QFrame, QStackedWidget, QWidget

from desktop_vlm.folders.jobs import Job, Summary
from desktop_vlm.folders.left_out import LeftOut
from desktop_vlm.folders.running import Pace
from desktop_vlm.history.job_results import View
from desktop_vlm.language import tr, trn
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.accessibility.shortcuts import note_keys, shortcut
from desktop_vlm.ui.folders import caption_editor, job_dialogs
from desktop_vlm.ui.folders.grid_view import Grid
from desktop_vlm.ui.folders.replace_bar import Replacer
from desktop_vlm.ui.folders.results_model import Listing
from desktop_vlm.ui.folders.results_view import Sheet
from desktop_vlm.ui.folders.table_view import Table
from desktop_vlm.ui.folders.thumbnails import Thumbnails
from desktop_vlm.ui.folders.titles import standing, title_of_paths
from desktop_vlm.ui.widgets.basic import Bar, button, column, label, order_tabs, row
from desktop_vlm.ui.widgets.controls import Menu, field, frame, line

_TYPING_MS = 200
_FILTERS = {
    "all": tr("All pictures"),
    "doubtful": tr("Only doubtful"),
    "edited": tr("Only edited"),
    "failed": tr("Only failed"),
    "waiting": tr("Only waiting"),
}


class Finder(QFrame):
    def __init__(self, listing: Listing) -> None:
        super().__init__()
        self._listing = listing
        self.search = field(tr("Search captions, answers and names"), tr("Search captions, answers and names"))
        self.search.setClearButtonEnabled(True)
        self.column, self.only = Menu(tr("Caption or question to show"), characters=14), Menu(tr("Show"), characters=14)
        self.order = Menu(tr("Order"), characters=16)
        self.setLayout(row(self.search, self.only, self.order, self.column))
        self._typing = QTimer(self, singleShot=True, interval=_TYPING_MS)
        self._typing.timeout.connect(self._apply)
        self.search.textChanged.connect(lambda: self._typing.start())
        self.search.returnPressed.connect(self._apply)
        self.only.currentIndexChanged.connect(self._apply)
        self.order.currentIndexChanged.connect(self._apply)

    def reset(self) -> None:
        """For the listing's new job."""
        titles = self._listing.titles
        self.search.clear()
        self.column.fill((title, column) for column, title in enumerate(titles))
        answers = [
            (f"{choice}  ·  {titles[column]}", ("all", ((column, choice),)))
            for column, choices in enumerate(self._listing.choices)
            for choice in choices
        ]
        self.only.fill([*((text, (only, ())) for only, text in _FILTERS.items()), *answers])
        ways = ((tr("A to Z"), False), (tr("Z to A"), True))
        by_answer = [
            (f"{way}  ·  {title}", (column, down)) for column, title in enumerate(titles) for way, down in ways
        ]
        usual = [(tr("By name"), ("name", False)), (tr("Most doubtful first"), ("doubt", False))]
        self.order.fill([*usual, (tr("By name, Z to A"), ("name", True)), *by_answer])

    def controls(self) -> list[QWidget]:
        return [self.search, self.only, self.order, self.column]

    def _apply(self) -> None:
        if self.only.value and self.order.value:
            (only, equal), (sort, descending) = cast(Any, self.only.value), cast(Any, self.order.value)
            self._listing.show(View(self.search.text().strip(), sort, descending, only, equal))


_KEYS = tr("Enter edits  ·  Space opens the picture in a conversation")


class Review(QFrame):
    requested = Signal(str)  # an action's name
    talk_requested = Signal(object)  # a list of one path

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("page")
        self.setAccessibleName(tr("Review a job"))
        self.listing, self.thumbnails = Listing(self), Thumbnails(self)
        self.grid, self.table = Grid(self.listing, self.thumbnails), Table(self.listing, self.thumbnails)
        self.finder, self.replacer = Finder(self.listing), Replacer(self.listing)
        self._total, self._left_out = 0, LeftOut()
        actions = {
            "jobs": (tr("←  Jobs"), ""),
            "export": (tr("Export table…"), ""),
            "undo": (tr("Undo writes…"), ""),
            "write": (tr("Write files…"), "primary"),
            "pause": (tr("Pause"), ""),
            "resume": (tr("Resume"), ""),
        }
        self.buttons = {
            action: button(text, lambda action=action: self.requested.emit(action), role)  # type: ignore[misc]
            for action, (text, role) in actions.items()
        }
        self.buttons["jobs"].setAccessibleName(tr("Back to jobs"))
        self.grid_button = button(tr("Grid"), lambda: self.show_sheet(self.grid))
        self.table_button = button(tr("Table"), lambda: self.show_sheet(self.table))
        self.replace_button = button(tr("Replace…"), self.replacer.begin)
        self.failures_button = button("", self._show_failures, "quiet")
        self.left_out_button = button("", self._show_left_out, "quiet")
        self.left_out_button.setAccessibleDescription(tr("Lists what the job did not take, and why"))
        self.left_out_button.hide()
        self.refresh_button = button(tr("Take in new answers (F5)"), self.refresh, "quiet")
        self.title, self.progress, self._bar = line("heading"), label(wrap=False), Bar()
        self.shown, self._keys = label("", "quiet", wrap=False), line("quiet")
        self._sheets = QStackedWidget()
        self._lay_out()
        self._connect()
        self._bind_keys()

    @property
    def sheet(self) -> Sheet:
        return self.table if self._sheets.currentWidget() is self.table else self.grid

    def open(self, job: Job) -> None:
        self.end_edit()
        self.thumbnails.clear()
        self.grid.show_column(0)
        self.listing.open(job)
        self.finder.reset()
        self.replacer.reset()
        self.title.setText(title_of_paths(job.request.paths))
        self.show_sheet(self.grid if job.request.questions[0].style else self.table)
        self.table.share_width()
        self._show_order()

    def show_sheet(self, sheet: Sheet) -> None:
        self.end_edit()
        position = self.sheet.position
        self._sheets.setCurrentWidget(sheet)
        (self.grid_button if sheet is self.grid else self.table_button).setChecked(True)
        self.finder.column.setVisible(sheet is self.grid and len(self.listing.titles) > 1)
        sheet.go_to(position, self.grid.column)
        self.replacer.show_column(self.grid.column)
        sheet.setFocus()

    def show_summary(self, summary: Summary, is_running: bool) -> None:
        waiting, failed = summary.counts["waiting"], summary.counts["failed"]
        self._total = summary.total
        if not is_running:
            self.progress.setText(standing(summary))
            self._show_share(summary.total - waiting, summary.total)
        had_focus = self.buttons["pause"].hasFocus() or self.buttons["resume"].hasFocus()
        self.buttons["resume"].setText(tr("Resume") if waiting else tr("Try the failed again"))
        self.buttons["resume"].setVisible(not is_running and bool(waiting or failed))
        self.buttons["pause"].setVisible(is_running)
        if had_focus:
            (self.buttons["pause" if is_running else "resume"] if is_running or waiting else self.sheet).setFocus()
        self._bar.setVisible(is_running or bool(waiting))
        self.buttons["undo"].setEnabled(summary.can_undo)
        self.failures_button.setText(trn("{count:,} failed", "{count:,} failed", failed))
        self.failures_button.setAccessibleDescription(tr("Lists those pictures, each with its cause"))
        self.failures_button.setVisible(bool(failed))
        self._left_out = summary.left_out
        self.left_out_button.setText(trn("{count:,} left out", "{count:,} left out", self._left_out.count))
        self.left_out_button.setVisible(bool(self._left_out.count))
        self._show_count()

    def show_pace(self, pace: Pace | None) -> None:
        self.progress.setText(str(pace) if pace else tr("Starting…"))
        self._show_share(*((pace.done, pace.total) if pace else (0, 0)))

    def refresh(self) -> None:
        if self.refresh_button.hasFocus():
            self.sheet.setFocus()
        self.listing.refresh()

    def end_edit(self) -> None:
        self.grid.editor.end()
        self.table.editor.end()

    def shut(self) -> None:
        self.listing.close()
        self.thumbnails.close()
        self.replacer.shut()

    def _lay_out(self) -> None:
        jobs, export, undo, write, pause, resume = self.buttons.values()
        top = row(jobs, self.title, export, undo, write)
        top.setStretch(1, 1)
        self.title.setIndent(8)
        self.title.setMinimumWidth(100)
        switch = QButtonGroup(self)
        for each in (self.grid_button, self.table_button):
            each.setCheckable(True)
            switch.addButton(each)
        first = row(row(self.grid_button, self.table_button, spacing=4), self.finder, self.replace_button, spacing=14)
        first.setStretch(1, 1)
        tools = frame("tools", column(first, self.replacer, spacing=10), (18, 8))
        self._bar.setFixedWidth(120)
        self._keys.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._keys.setText(_KEYS)
        below = row(self.shown, self.left_out_button, self.refresh_button, self._keys, spacing=12)
        below.setStretch(3, 1)
        work = row(self.progress, self._bar, self.failures_button, None, resume, pause, spacing=12)
        top.insertLayout(2, work)
        header, footer = frame("header", top, (18, 10)), frame("footer", below, (18, 2))
        footer.setMinimumHeight(self.refresh_button.sizeHint().height() + 10)
        self.refresh_button.hide()
        self._sheets.addWidget(self.grid)
        self._sheets.addWidget(self.table)
        page = column(header, tools, self._sheets, footer, spacing=0)
        page.setStretch(2, 1)
        self.setLayout(page)
        order_tabs(
            *(jobs, self.failures_button, resume, pause, export, undo, write, self.grid_button, self.table_button),
            *(*self.finder.controls(), self.replace_button, *self.replacer.controls()),
            *(self.grid, self.table, self.left_out_button, self.refresh_button),
        )

    def _connect(self) -> None:
        self.finder.column.currentIndexChanged.connect(self.grid.show_column)
        self.finder.column.currentIndexChanged.connect(self.replacer.show_column)
        self.finder.order.currentIndexChanged.connect(self._show_order)
        self.finder.search.returnPressed.connect(lambda: self.sheet.setFocus())
        self.table.horizontalHeader().sectionClicked.connect(self._sort_by)
        self.table.selectionModel().currentColumnChanged.connect(
            lambda now: self.replacer.show_column(now.column() - 1) if self.sheet is self.table else None
        )
        self.listing.reordered.connect(self._reordered)
        self.listing.outdated.connect(self.refresh_button.setVisible)
        self.replacer.closed.connect(self.close_replacer)
        for sheet in (self.grid, self.table):
            sheet.editing.connect(lambda is_editing: self._keys.setText(caption_editor.KEYS if is_editing else _KEYS))
            sheet.look_requested.connect(lambda path: self.talk_requested.emit([str(path)]))

    def _bind_keys(self) -> None:
        def pause_or_resume() -> None:
            self.requested.emit("pause" if self.buttons["pause"].isVisible() else "resume")

        shortcut(self, "Ctrl+F", tr("Search"), self._search)
        shortcut(self, "Ctrl+H", tr("Find and replace"), self.replacer.begin)
        shortcut(self, "F5", tr("Take in new answers"), self.refresh)
        shortcut(self, "Ctrl+1", tr("Grid"), self.grid_button.click)
        shortcut(self, "Ctrl+2", tr("Table"), self.table_button.click)
        shortcut(self, "Ctrl+S", tr("Write files"), self.buttons["write"].click)
        shortcut(self, "Ctrl+Shift+Z", tr("Undo writes"), self.buttons["undo"].click)
        shortcut(self, "Ctrl+E", tr("Export table"), self.buttons["export"].click)
        shortcut(self, "Ctrl+P", tr("Pause or resume"), pause_or_resume)
        shortcut(self, "Ctrl+Shift+X", tr("List the pictures that failed"), self._show_failures)
        own = {
            "Return F2": tr("Edit the caption"),
            "Space": tr("Open the picture in a conversation"),
            "Ctrl+C": tr("Copy the caption"),
            "Home End": tr("First or last picture"),
            "Tab": tr("While editing: save, and edit the next"),
            "Shift+Return": tr("While editing: start a new line"),
            "Esc": tr("Cancel the edit, or clear the search"),
        }
        note_keys(self, own)

    def close_replacer(self) -> None:
        self.sheet.setFocus()
        self.replacer.hide()

    def _search(self) -> None:
        self.finder.search.setFocus()
        self.finder.search.selectAll()

    def _show_failures(self) -> None:
        self.finder.search.clear()
        self.finder.only.choose(("failed", ()))
        self.show_sheet(self.table)

    def _show_left_out(self) -> None:
        text = tr("These are in the folder, and have no answers in this job.")
        job_dialogs.Report(self, tr("What was left out"), text, [*self._left_out.sentences(most_names=100)]).open_once()

    def _sort_by(self, section: int) -> None:
        sort = section - 1 if section else "name"
        self.finder.order.choose((sort, self.finder.order.value == (sort, False)))
        self._show_order()

    def _show_order(self) -> None:
        view = self.listing.view
        section = view.sort + 1 if isinstance(view.sort, int) else 0 if view.sort == "name" else -1
        order = Qt.SortOrder.DescendingOrder if view.descending else Qt.SortOrder.AscendingOrder
        self.table.horizontalHeader().setSortIndicator(section, order)

    def _show_share(self, done: int, total: int) -> None:
        self._bar.setMaximum(total)
        self._bar.setValue(done)

    def _reordered(self, former: list[int] | None) -> None:
        self._show_count()
        if former is None and self.listing.is_filtered:
            announce(self, self.shown.text())

    def _show_count(self) -> None:
        count, is_filtered = len(self.listing.pictures), self.listing.is_filtered
        if is_filtered:
            self.shown.setText(
                trn("{shown:,} of {count:,} picture", "{shown:,} of {count:,} pictures", self._total, shown=count)
            )
        else:
            self.shown.setText(trn("{count:,} picture", "{count:,} pictures", self._total))
        self.grid.empty_text = self.table.empty_text = tr("No picture matches.") * is_filtered
