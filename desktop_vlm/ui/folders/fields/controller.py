"""Puts the checking of fields on the review page: the picture beside the table, corrections, review and sums."""

from collections.abc import Iterator

from PySide6.QtCore import QObject
from PySide6.QtGui import QGuiApplication

from desktop_vlm.folders.jobs import Job
from desktop_vlm.folders.running import Begun, Step
from desktop_vlm.folders.tables.corrections import currency_named, is_currency, objection, tidied
from desktop_vlm.history.job_results import Cell
from desktop_vlm.language import joined, tr
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.folders.fields.cell_form import CellForm
from desktop_vlm.ui.folders.fields.checks import Checks
from desktop_vlm.ui.folders.fields.document_view import DocumentView
from desktop_vlm.ui.folders.fields.sums_strip import SumsStrip
from desktop_vlm.ui.folders.job_runner import JobRunner
from desktop_vlm.ui.folders.results_model import DisplayRow
from desktop_vlm.ui.folders.review_page import ReviewPage
from desktop_vlm.ui.folders.workbench.editing import Editing
from desktop_vlm.ui.widgets.basic import column, container


def has_fields(job: Job) -> bool:
    return any(question.field for question in job.request.questions)


class FieldsReview(QObject):
    def __init__(self, page: ReviewPage, runner: JobRunner, editing: Editing) -> None:
        super().__init__(page)
        self._page, self._model, self._store = page, page.results_model, page.results_model.on_edit
        self.checks, self.document, self.form, self.sums = Checks(self._model), DocumentView(), CellForm(), SumsStrip()
        self._is_stepping = False  # to a cell that is to be announced once its row has been read
        self._pane = container(column(self.document, self.form, spacing=0, stretch=(1, 0)))
        self._pane.setAccessibleName(tr("Check against the print"))
        page.side.add(self._pane, has_fields)
        page.footer.add_strip(self.sums)
        page.table.objection = self._objection
        self._model.on_edit = self.correct
        self._add_menu()
        self._connect()
        runner.stepped.connect(self._take_step)
        runner.ended.connect(lambda: self.checks.reread())
        editing.changed.connect(self.checks.reread)

    def correct(self, picture: int, column: int, text: str) -> None:
        if self.checks.job and (row := self._model.rows.get(picture)):
            text = tidied(self._model.questions[column], text, self._currency_of(row))
            if why := self._objection_to(row, column, text):
                announce(self._page, why, urgent=True)
        self._store(picture, column, text)

    def confirm(self) -> None:
        """What the cell holds becomes the person's own. Then on to the next, unless it cannot be right."""
        self._page.table.editor.end()
        was_typed, row, column = self.form.save(), self._page.current_row, self._page.current_column
        if not row or column < 0:
            return
        if why := self._objection(row, column):
            announce(self._page, why, urgent=True)
            return
        if not was_typed and row.cells[column].state in ("doubtful", "cut", "failed"):
            self.correct(row.id, column, row.cells[column].text)
        self.step(1, skips_current=True)

    def step(self, by: int, skips_current: bool = False) -> None:
        """To the next cell that needs review, or the previous, round the end of the table."""
        self._page.end_edit()
        view = self._page.results_view
        here = (view.position, self._page.current_column)
        if not (
            found := next((each for each in self._to_review(here, by) if not (skips_current and each == here)), None)
        ):
            announce(self._page, tr("Nothing needs review"))
            return
        if view is not self._page.table:
            self._page.show_view(self._page.table)
        self._is_stepping = not self._page.table.hasFocus()  # where a screen reader follows by itself
        self._page.table.go_to(*found)
        self._follow()

    def _to_review(self, here: tuple[int, int], by: int) -> Iterator[tuple[int, int]]:
        """Positions and columns, once round the table from `here`, which comes last."""
        pictures, to_review = self._model.pictures, self.checks.tally.to_review
        for away in range(len(pictures) + 1) if pictures and to_review else ():
            position = (here[0] + by * away) % len(pictures)
            if columns := to_review.get(pictures[position]):
                yield from ((position, each) for each in sorted(columns)[::by] if away or (each - here[1]) * by > 0)

    def _add_menu(self) -> None:
        add, applies = self._page.menu.add, lambda: self.checks.job
        add("job", tr("Next to review"), lambda: self.step(1), "F4", applies)
        add("job", tr("Previous to review"), lambda: self.step(-1), "Shift+F4", applies)
        add("job", tr("Accept this value"), self.confirm, "Ctrl+K", applies)
        add("job", tr("Copy the sums"), self._copy_sums, "Ctrl+Shift+C", lambda: self.checks.tally.sums)

    def _connect(self) -> None:
        page, checks, form = self._page, self.checks, self.form
        page.opened.connect(lambda job: checks.open(job if has_fields(job) else None))
        page.refreshed.connect(checks.reread)
        page.current_changed.connect(self._follow)
        page.side.changed.connect(self._follow)
        page.edit_ending.connect(form.save)
        page.closing.connect(checks.close)
        page.closing.connect(self.document.shut_down)
        self._model.reordered.connect(self._reordered)
        page.selection.changed.connect(self._follow_selection)
        checks.changed.connect(self._show_tally)
        checks.failed.connect(page.failed)
        self.document.shown.connect(form.show_printed)
        form.typed.connect(self.correct)
        form.confirmed.connect(self.confirm)
        form.stepped.connect(self.step)
        form.left.connect(lambda: page.results_view.setFocus())

    def _reordered(self, former: list[int] | None) -> None:
        if self.checks.job != self._model.job:
            self.checks.open(None)
        self.checks.recount()
        if former is None and self.checks.job and self._page.current_column < 0:
            self._page.table.go_to(0, 0)

    def _follow_selection(self) -> None:
        if len(self._page.selection) > 1 or self.checks.tally.is_selection or not self.checks.is_current:
            self.checks.recount()

    def _take_step(self, job: Job, event: Begun | Step) -> None:
        if job == self.checks.job:
            self.checks.reread(event.row.id if isinstance(event, Step) else None)

    def _follow(self) -> None:
        job, column = self.checks.job, self._page.current_column
        row = self._page.current_row if job else None
        title = self._model.titles[column] if row and column >= 0 else ""
        self.form.show_cell(row, column, title, why := self._objection(row, column) if row and title else "")
        self.document.show_cell(job if self._page.side.is_open else None, row, column)
        if row and self._is_stepping:
            self._is_stepping = False
            announce(self._page, joined(". ", [row.name, title, row.cells[column].spoken, why]))

    def _show_tally(self) -> None:
        tally = self.checks.tally
        self.form.show_remaining(len(tally.to_review))
        self.sums.show_sums(
            {self._model.titles[at]: each for at, each in tally.sums.items()}, tally.summed, tally.is_selection
        )

    def _copy_sums(self) -> None:
        QGuiApplication.clipboard().setText(self.sums.text)
        announce(self._page, self.sums.text)

    def _currency_of(self, row: DisplayRow) -> str:
        cells = zip(self._model.questions, row.cells, strict=True)
        return next((currency_named(cell.text) for question, cell in cells if is_currency(question)), "")

    def _objection(self, row: DisplayRow, column: int) -> str:
        cell = row.cells[column]
        return self._objection_to(row, column, cell.text) if cell.state == "edited" and self.checks.job else ""

    def _objection_to(self, row: DisplayRow, column: int, text: str) -> str:
        return objection(self._model.questions[column], Cell(text, is_edited=True), self._currency_of(row))
