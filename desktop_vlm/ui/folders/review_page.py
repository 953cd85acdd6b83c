"""The page on which a job is watched and its answers are checked."""

from typing import Any, cast

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QButtonGroup, QFrame, QStackedWidget, QWidget

from desktop_vlm.folders.jobs import Job, Summary
from desktop_vlm.folders.left_out import LeftOut
from desktop_vlm.folders.request import YES_NO
from desktop_vlm.folders.running import Pace
from desktop_vlm.history.job_results import View
from desktop_vlm.language import tr, trn
from desktop_vlm.progress import Progress
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.accessibility.shortcuts import note_keys, shortcut
from desktop_vlm.ui.folders import caption_editor, job_actions
from desktop_vlm.ui.folders.grid_view import GridView
from desktop_vlm.ui.folders.replace_bar import ReplaceBar
from desktop_vlm.ui.folders.results_model import ResultsModel, status_of, title_of_paths
from desktop_vlm.ui.folders.results_view import ResultsView
from desktop_vlm.ui.folders.table_view import TableView
from desktop_vlm.ui.folders.thumbnails import Thumbnails
from desktop_vlm.ui.widgets.basic import ProgressBar, button, column, label, order_tabs, row, set_role
from desktop_vlm.ui.widgets.controls import ComboBox, field, frame, line

_TYPING_MS = 200
_MOST_DOUBT = 700  # characters, so that the pictures keep their room
_FILTERS = {
    "all": tr("All pictures"),
    "doubtful": tr("Only doubtful"),
    "edited": tr("Only edited"),
    "failed": tr("Only failed"),
    "waiting": tr("Only waiting"),
}


class FilterBar(QFrame):
    def __init__(self, results_model: ResultsModel) -> None:
        super().__init__()
        self._results_model = results_model
        self.search = field(tr("Search captions, answers and names"), tr("Search captions, answers and names"))
        self.search.setClearButtonEnabled(True)
        self.column = ComboBox(tr("Caption or question to show"), characters=14)
        self.only = ComboBox(tr("Show"), characters=14)
        self.order = ComboBox(tr("Order"), characters=16)
        self.setLayout(row(self.search, self.only, self.order, self.column))
        self._typing = QTimer(self, singleShot=True, interval=_TYPING_MS)
        self._typing.timeout.connect(self._apply)
        self.search.textChanged.connect(lambda: self._typing.start())
        self.search.returnPressed.connect(self._apply)
        self.only.currentIndexChanged.connect(self._apply)
        self.order.currentIndexChanged.connect(self._apply)

    def reset(self) -> None:
        """For a new job."""
        titles = self._results_model.titles
        self.search.clear()
        self.column.fill((title, column) for column, title in enumerate(titles))
        answers = [
            (f"{choice}  ·  {titles[column]}", ("all", ((column, choice),)))
            for column, question in enumerate(self._results_model.questions)
            for choice in (YES_NO if question.field and question.field.type == "yes-no" else question.sampling.choices)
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
            self._results_model.show(View(self.search.text().strip(), sort, descending, only, equal))


_KEYS = tr("Enter edits  ·  Space opens the picture in a conversation")


class ReviewPage(QFrame):
    requested = Signal(str)  # an action's name
    chat_requested = Signal(object)  # a list of one path

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("page")
        self.setAccessibleName(tr("Review a job"))
        self.results_model, self.thumbnails = ResultsModel(self), Thumbnails(self)
        self.grid = GridView(self.results_model, self.thumbnails)
        self.table = TableView(self.results_model, self.thumbnails)
        self.filter_bar, self.replace_bar = FilterBar(self.results_model), ReplaceBar(self.results_model)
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
        self.grid_button = button(tr("Grid"), lambda: self.show_view(self.grid))
        self.table_button = button(tr("Table"), lambda: self.show_view(self.table))
        self.replace_button = button(tr("Replace…"), self.replace_bar.begin)
        self.failures_button = button("", self._show_failures, "quiet")
        self.left_out_button = button("", self._show_left_out, "quiet")
        self.left_out_button.setAccessibleDescription(tr("Lists what the job did not take, and why"))
        self.left_out_button.hide()
        self.refresh_button = button(tr("Take in new answers (F5)"), self.refresh, "quiet")
        self.title, self.progress, self._bar = line("heading"), label(wrap=False), ProgressBar()
        self.shown, self._keys = label("", "quiet", wrap=False), line("quiet")
        self.doubts = label("", "doubt")  # of the current picture
        self._doubts_strip = frame("footer", column(self.doubts), (18, 8))
        self._views = QStackedWidget()
        self._lay_out()
        self._connect()
        self._bind_keys()

    @property
    def results_view(self) -> ResultsView:
        return self.table if self._views.currentWidget() is self.table else self.grid

    def open(self, job: Job) -> None:
        self.end_edit()
        self.thumbnails.clear()
        self.grid.show_column(0)
        self.results_model.open(job)
        self.filter_bar.reset()
        self.replace_bar.reset()
        self.title.setText(title_of_paths(job.request.paths))
        has_captions = not all(question.field for question in job.request.questions)
        self.buttons["write"].setVisible(has_captions)
        self.buttons["write"].setEnabled(has_captions)
        set_role(self.buttons["export"], "" if has_captions else "primary")
        self.show_view(self.grid if job.request.questions[0].style else self.table)
        self.table.share_width()
        self._show_order()

    def show_view(self, results_view: ResultsView) -> None:
        self.end_edit()
        position = self.results_view.position
        self._views.setCurrentWidget(results_view)
        (self.grid_button if results_view is self.grid else self.table_button).setChecked(True)
        self.filter_bar.column.setVisible(results_view is self.grid and len(self.results_model.titles) > 1)
        results_view.go_to(position, self.grid.column)
        self.replace_bar.show_column(self.grid.column)
        results_view.setFocus()

    def show_summary(self, summary: Summary, is_running: bool) -> None:
        waiting, failed = summary.counts["waiting"], summary.counts["failed"]
        self._total = summary.total
        if not is_running:
            self.progress.setText(status_of(summary))
            self._show_share(summary.total - waiting, summary.total)
        had_focus = self.buttons["pause"].hasFocus() or self.buttons["resume"].hasFocus()
        self.buttons["resume"].setText(tr("Resume") if waiting else tr("Try the failed again"))
        self.buttons["resume"].setVisible(not is_running and bool(waiting or failed))
        self.buttons["pause"].setVisible(is_running)
        if had_focus:
            action = self.buttons["pause" if is_running else "resume"]
            (action if is_running or waiting else self.results_view).setFocus()
        self._bar.setVisible(is_running or bool(waiting))
        self.buttons["undo"].setEnabled(summary.can_undo)
        self.failures_button.setText(trn("{count:,} failed", "{count:,} failed", failed))
        self.failures_button.setAccessibleDescription(tr("Lists those pictures, each with its cause"))
        self.failures_button.setVisible(bool(failed))
        self._left_out = summary.left_out
        self.left_out_button.setText(trn("{count:,} left out", "{count:,} left out", self._left_out.count))
        self.left_out_button.setVisible(bool(self._left_out.count))
        self._show_count()

    def show_pace(self, pace: Pace | Progress | None) -> None:
        self.progress.setText(str(pace) if pace else tr("Starting…"))
        self._show_share(*((pace.done, pace.total) if pace else (0, 0)))

    def refresh(self) -> None:
        if self.refresh_button.hasFocus():
            self.results_view.setFocus()
        self.results_model.refresh()

    def end_edit(self) -> None:
        self.grid.editor.end()
        self.table.editor.end()

    def shut_down(self) -> None:
        self.results_model.close()
        self.thumbnails.close()
        self.replace_bar.shut_down()

    def _lay_out(self) -> None:
        jobs, export, undo, write, pause, resume = self.buttons.values()
        top = row(jobs, self.title, export, undo, write, stretch=(0, 1))
        self.title.setIndent(8)
        self.title.setMinimumWidth(100)
        switch = QButtonGroup(self)
        for each in (self.grid_button, self.table_button):
            each.setCheckable(True)
            switch.addButton(each)
        views = row(self.grid_button, self.table_button, spacing=4)
        first = row(views, self.filter_bar, self.replace_button, spacing=14, stretch=(0, 1))
        tools = frame("tools", column(first, self.replace_bar, spacing=10), (18, 8))
        self._bar.setFixedWidth(120)
        self._keys.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._keys.setText(_KEYS)
        below = row(self.shown, self.left_out_button, self.refresh_button, self._keys, spacing=12, stretch=(0, 0, 0, 1))
        work = row(self.progress, self._bar, self.failures_button, None, resume, pause, spacing=12)
        top.insertLayout(2, work)
        header, footer = frame("header", top, (18, 10)), frame("footer", below, (18, 2))
        footer.setMinimumHeight(self.refresh_button.sizeHint().height() + 10)
        self.refresh_button.hide()
        self._doubts_strip.hide()
        self._views.addWidget(self.grid)
        self._views.addWidget(self.table)
        self.setLayout(column(header, tools, self._views, self._doubts_strip, footer, spacing=0, stretch=(0, 0, 1)))
        order_tabs(
            *(jobs, self.failures_button, resume, pause, export, undo, write, self.grid_button, self.table_button),
            *(*self.filter_bar.controls(), self.replace_button, *self.replace_bar.controls()),
            *(self.grid, self.table, self.left_out_button, self.refresh_button),
        )

    def _connect(self) -> None:
        self.filter_bar.column.currentIndexChanged.connect(self.grid.show_column)
        self.filter_bar.column.currentIndexChanged.connect(self.replace_bar.show_column)
        self.filter_bar.order.currentIndexChanged.connect(self._show_order)
        self.filter_bar.search.returnPressed.connect(lambda: self.results_view.setFocus())
        self.table.horizontalHeader().sectionClicked.connect(self._sort_by)
        self.table.selectionModel().currentColumnChanged.connect(
            lambda now: self.replace_bar.show_column(now.column() - 1) if self.results_view is self.table else None
        )
        self.results_model.reordered.connect(self._reordered)
        self.results_model.updated.connect(self._show_doubts)
        self.results_model.outdated.connect(self.refresh_button.setVisible)
        self.replace_bar.closed.connect(self.close_replace_bar)
        for results_view in (self.grid, self.table):
            results_view.selectionModel().currentChanged.connect(self._show_doubts)
            results_view.editing.connect(
                lambda is_editing: self._keys.setText(caption_editor.KEYS if is_editing else _KEYS)
            )
            results_view.open_requested.connect(lambda path: self.chat_requested.emit([str(path)]))

    def _bind_keys(self) -> None:
        def pause_or_resume() -> None:
            self.requested.emit("pause" if self.buttons["pause"].isVisible() else "resume")

        shortcut(self, "Ctrl+F", tr("Search"), self._search)
        shortcut(self, "Ctrl+H", tr("Find and replace"), self.replace_bar.begin)
        shortcut(self, "F5", tr("Take in new answers"), self.refresh)
        shortcut(self, "Ctrl+1", tr("Grid"), self.grid_button.click)
        shortcut(self, "Ctrl+2", tr("Table"), self.table_button.click)
        shortcut(self, "Ctrl+S", tr("Write files"), self.buttons["write"].click)
        shortcut(self, "Ctrl+Shift+Z", tr("Undo writes"), self.buttons["undo"].click)
        shortcut(self, "Ctrl+E", tr("Export table"), self.buttons["export"].click)
        shortcut(self, "Ctrl+P", tr("Pause or resume"), pause_or_resume)
        shortcut(self, "Ctrl+Shift+X", tr("List the pictures that failed"), self._show_failures)
        own: dict[str, str] = {
            "Return F2": tr("Edit the caption"),
            "Space": tr("Open the picture in a conversation"),
            "Ctrl+C": tr("Copy the caption"),
            "Home End": tr("First or last picture"),
            "Tab": tr("While editing: save, and edit the next"),
            "Shift+Return": tr("While editing: start a new line"),
            "Esc": tr("Cancel the edit, or clear the search"),
        }
        note_keys(self, own)

    def close_replace_bar(self) -> None:
        self.results_view.setFocus()
        self.replace_bar.hide()

    def _search(self) -> None:
        self.filter_bar.search.setFocus()
        self.filter_bar.search.selectAll()

    def _show_failures(self) -> None:
        self.filter_bar.search.clear()
        self.filter_bar.only.choose(("failed", ()))
        self.show_view(self.table)

    def _show_left_out(self) -> None:
        text = tr("These are in the folder, and have no answers in this job.")
        job_actions.Report(self, tr("What was left out"), text, [*self._left_out.sentences(most_names=100)]).open_once()

    def _sort_by(self, section: int) -> None:
        sort = section - 1 if section else "name"
        self.filter_bar.order.choose((sort, self.filter_bar.order.value == (sort, False)))
        self._show_order()

    def _show_order(self) -> None:
        view = self.results_model.view
        section = view.sort + 1 if isinstance(view.sort, int) else 0 if view.sort == "name" else -1
        order = Qt.SortOrder.DescendingOrder if view.descending else Qt.SortOrder.AscendingOrder
        self.table.horizontalHeader().setSortIndicator(section, order)

    def _show_share(self, done: int, total: int) -> None:
        self._bar.setMaximum(total)
        self._bar.setValue(done)

    def _reordered(self, former: list[int] | None) -> None:
        self._show_count()
        self._show_doubts()
        if former is None and self.results_model.is_filtered:
            announce(self, self.shown.text())

    def _show_doubts(self) -> None:
        row, titles = self.results_model.row(self.results_view.position), self.results_model.titles
        cells = zip(titles, row.cells if row else (), strict=False)
        lines: list[str] = [
            tr("{title}: {text}", title=title, text=cell.doubts) for title, cell in cells if cell.doubts
        ]
        lines += [cell.note for cell in (row.cells if row else ()) if cell.state == "failed"][:1]  # a cell may cut it
        text = "\n".join(lines)
        self.doubts.setText(text[:_MOST_DOUBT] + "…" * (len(text) > _MOST_DOUBT))
        self._doubts_strip.setVisible(bool(lines))

    def _show_count(self) -> None:
        count, is_filtered = len(self.results_model.pictures), self.results_model.is_filtered
        if is_filtered:
            self.shown.setText(
                trn("{shown:,} of {count:,} picture", "{shown:,} of {count:,} pictures", self._total, shown=count)
            )
        else:
            self.shown.setText(trn("{count:,} picture", "{count:,} pictures", self._total))
        self.grid.empty_text = self.table.empty_text = tr("No picture matches.") * is_filtered
