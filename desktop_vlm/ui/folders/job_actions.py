"""What a job does to the disk: writing, undoing, exporting and forgetting. Each asks first."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QDialog, QFileDialog, QPlainTextEdit, QWidget

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Error
from desktop_vlm.folders.jobs import Job
from desktop_vlm.folders.tables.merging import export
from desktop_vlm.folders.undoing import Undone, undo
from desktop_vlm.history.job_results import View
from desktop_vlm.language import tr, trn
from desktop_vlm.ui.folders.job_runner import JobRunner
from desktop_vlm.ui.folders.results_model import ResultsModel, folder_of, title_of_paths, within
from desktop_vlm.ui.folders.write_dialog import WriteDialog
from desktop_vlm.ui.system.tasks import T, TaskQueue
from desktop_vlm.ui.widgets import dialogs
from desktop_vlm.ui.widgets.basic import button, column, fit_screen, label, row
from desktop_vlm.version import TITLE
from desktop_vlm.wording import whole_characters

_TABLES = {
    "xlsx": tr("Excel workbook") + " (*.xlsx)",
    "csv": tr("CSV, for spreadsheets") + " (*.csv)",
    "jsonl": tr("JSON Lines") + " (*.jsonl)",
}


class Report(QDialog):
    """A message that comes with a list, which can be read through and copied."""

    def __init__(self, parent: QWidget, heading: str, text: str, lines: Sequence[str], *answers: str) -> None:
        super().__init__(parent)
        self.setObjectName("dialog")
        self.setWindowTitle(TITLE)
        self.setAccessibleName(heading)
        self.setAccessibleDescription(text)
        self.lines = QPlainTextEdit("\n".join(lines), readOnly=True, tabChangesFocus=True)
        self.lines.setAccessibleName(heading)
        self.close_button = button(tr("Go back") if answers else tr("Close"), self.reject, "primary")
        self.answers = [button(answer, self.accept) for answer in answers]
        buttons = row(None, *self.answers, self.close_button)
        self.setLayout(column(label(heading, "heading"), label(text), self.lines, buttons, margin=22, spacing=12))
        self.close_button.setDefault(True)
        self.close_button.setFocus()
        fit_screen(self, self.fontMetrics().averageCharWidth() * 96, self.fontMetrics().height() * 21)

    def open_once(self) -> None:
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.open()


def agrees_to_lose(parent: QWidget, edits: Sequence[str]) -> bool:
    heading = trn("{count:,} edit could not be saved", "{count:,} edits could not be saved", len(edits))
    text = tr(
        "The history's disk may be full, or busy. Go back to see why and close again, or copy the text from here."
    )
    return dialogs.run(Report(parent, heading, text, edits, tr("Close without saving")))


def choose_table(parent: QWidget, title: str, beside: Path, suffix: str) -> Path | None:
    dialog = QFileDialog(parent, title, str(beside.parent))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setNameFilters(list(_TABLES.values()))
    dialog.selectNameFilter(_TABLES[suffix])
    dialog.setDefaultSuffix(suffix)
    suffixes = {name: each for each, name in _TABLES.items()}
    dialog.filterSelected.connect(lambda name: dialog.setDefaultSuffix(suffixes[name]))
    dialog.selectFile(f"{beside.name}.{suffix}")
    return dialogs.chosen(dialog)


class JobActions(QObject):
    message_posted = Signal(str)
    failed = Signal(object)  # Error
    changed = Signal()  # a job's summary may have
    forgot = Signal(object)  # Job

    def __init__(self, results_model: ResultsModel, runner: JobRunner, page: QWidget) -> None:
        super().__init__(page)
        self._results_model, self._runner, self._page = results_model, runner, page
        self._task_queue, self._closing = TaskQueue(self), Cancel()
        self.changed.connect(results_model.files_changed)

    def write(self, job: Job) -> None:
        """The job waits meanwhile, so that what is written is what was shown."""

        def count_waiting() -> int:
            return sum(not row.cells[0] for row in job.results.each(job.results.ids(View(only="waiting"))))

        def show_dialog(waiting: int) -> None:
            resume, pictures = self._runner.interrupt(), self._results_model.pictures
            shown = pictures if self._results_model.is_filtered else None
            dialog = WriteDialog(self._page, job, shown, waiting, self._runner.task_queue)
            dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            dialog.finished.connect(lambda: self.changed.emit())
            dialog.finished.connect(lambda: resume())
            dialog.open()

        self._results_model.after_saving(count_waiting, show_dialog)

    def undo(self, job: Job) -> None:
        def work() -> tuple[Undone, str]:
            return undo(job, self._closing), os.path.realpath(folder_of(job))

        def done(outcome: tuple[Undone, str]) -> None:
            undone, folder = outcome
            restored = trn("{count:,} file put back as before.", "{count:,} files put back as before.", undone.restored)
            if lines := [within(folder, line) for line in (*undone.failed, *undone.left)]:
                self.message_posted.emit(" ".join([restored, tr("Some were left alone.")]))
                Report(self._page, tr("Some files were left alone"), restored, lines).open_once()
            else:
                self.message_posted.emit(restored)

        text = tr(
            "Files that it made are deleted, and files that it changed get their old contents back. A file that has "
            "been edited since is left alone. The captions stay here, and can be written again."
        )
        if dialogs.confirm(self._page, tr("Undo all that this job wrote?"), text, tr("Undo writes")):
            self.message_posted.emit(tr("Undoing…"))
            self._between_answers(work, done)

    def export(self, job: Job) -> None:
        def choose(found: tuple[Path, list[int]]) -> None:
            folder, pictures = found
            title = trn("Export the {count:,} row on show", "Export the {count:,} rows on show", len(pictures))
            suffix = "xlsx" if any(question.field for question in job.request.questions) else "csv"
            if file := choose_table(self._page, title, folder, suffix):
                message = trn(
                    "Exported {count:,} row to {file}",
                    "Exported {count:,} rows to {file}",
                    len(pictures),
                    file=whole_characters(file),
                )
                self._task_queue.run(
                    partial(export, job, file, pictures), lambda _: self.message_posted.emit(message), self.failed.emit
                )

        def work() -> tuple[Path, list[int]]:
            left_out = set() if listing.view.only == "excluded" else set(job.results.ids(View(only="excluded")))
            return folder_of(job), [picture for picture in listing.ids(job) if picture not in left_out]

        listing = self._results_model.listing
        self._results_model.after_saving(work, choose)

    def forget(self, job: Job) -> None:
        text = tr(
            "Its answers and your edits are deleted from the app, and its writes can no longer be undone. "
            "No file in the folder is touched."
        )
        heading = tr("Forget the job on {folder}?", folder=title_of_paths(job.request.paths))
        if dialogs.confirm(self._page, heading, text, tr("Forget")):
            self._task_queue.run(job.forget, lambda _: self.forgot.emit(job), self.failed.emit)

    def close(self) -> None:
        self._closing.set()
        self._task_queue.close()

    def _between_answers(self, work: Callable[[], T], done: Callable[[T], None]) -> None:
        def finish(outcome: T | Error) -> None:
            self.changed.emit()
            self.failed.emit(outcome) if isinstance(outcome, Error) else done(outcome)

        resume = self._runner.interrupt()
        self._runner.task_queue.run(work, finish, finish)
        resume()
