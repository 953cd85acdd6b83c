"""The top of the review page: the job's name, how far it is, and what can be done with all of it."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QWidget

from desktop_vlm.folders.jobs import Job, Summary
from desktop_vlm.folders.request import Question
from desktop_vlm.folders.running import Pace
from desktop_vlm.language import tr, trn
from desktop_vlm.progress import Progress
from desktop_vlm.ui.folders.results_model import status_of, title_of_paths
from desktop_vlm.ui.widgets.basic import GAP, MARGIN, TIGHT, ProgressBar, button, label, row, set_role
from desktop_vlm.ui.widgets.buttons import with_icon
from desktop_vlm.ui.widgets.controls import line


def is_of_photos(questions: Sequence[Question]) -> bool:
    """Whether a job that asks these is a photo library."""
    return any(question.style in ("alt", "tags") for question in questions)


class ReviewHeader(QFrame):
    requested = Signal(str)  # an action's name
    failures_requested = Signal()
    focus_lost = Signal()  # the button that had it is gone

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("header")
        actions = {
            "jobs": (tr("Jobs"), "tool"),
            "resume": (tr("Resume"), ""),
            "pause": (tr("Pause"), ""),
            "export": (tr("Export table…"), ""),
            "undo": (tr("Undo writes…"), "tool"),
            "write": (tr("Write files…"), "primary"),
        }
        self.buttons = {
            action: button(text, lambda action=action: self.requested.emit(action), role)  # type: ignore[misc]
            for action, (text, role) in actions.items()
        }
        jobs, resume, pause, export, undo, write = self.buttons.values()
        for each, picture in ((jobs, "chevron-left"), (resume, "play"), (pause, "pause"), (undo, "undo-2")):
            with_icon(each, picture)
        jobs.setAccessibleName(tr("Back to jobs"))
        self.failures_button = button("", self.failures_requested.emit, "quiet")
        self.failures_button.setAccessibleDescription(tr("Lists those pictures, each with its cause"))
        self.title, self.progress, self._bar = line("heading"), label("", "quiet", wrap=False), ProgressBar()
        self.title.setIndent(8)
        self.title.setMinimumWidth(100)
        self._bar.setFixedWidth(120)
        self._added: list[QWidget] = []
        self._extras = row(export, undo, write)
        work = row(self.progress, self._bar, self.failures_button, resume, pause, spacing=12)
        layout = row(jobs, self.title, work, self._extras, stretch=(0, 1))
        layout.setContentsMargins(MARGIN - TIGHT, GAP, MARGIN, GAP)
        self.setLayout(layout)

    def add(self, widget: QWidget) -> None:
        self._extras.insertWidget(len(self._added), widget)
        self._added.append(widget)

    def controls(self) -> list[QWidget]:
        jobs, resume, pause, *rest = self.buttons.values()
        return [jobs, self.failures_button, resume, pause, *self._added, *rest]

    def show_job(self, job: Job) -> None:
        self.title.setText(title_of_paths(job.request.paths))
        has_captions = not all(question.field for question in job.request.questions)
        self.buttons["write"].setVisible(has_captions)
        self.buttons["write"].setEnabled(has_captions)
        set_role(self.buttons["export"], "" if has_captions else "primary")

    def show_summary(self, summary: Summary, is_running: bool) -> None:
        waiting, failed = summary.counts["waiting"], summary.counts["failed"]
        resume, pause, is_new = self.buttons["resume"], self.buttons["pause"], summary.is_new
        if not is_running:
            self.progress.setText(status_of(summary))
            self._show_share(summary.total - waiting, summary.total)
        had_focus = pause.hasFocus() or resume.hasFocus()
        styles = [question.style for question in summary.job.request.questions]
        start = tr("Start captioning") if styles[0] else tr("Start")
        if {"alt", "tags"} <= {*styles}:
            start = tr("Add keywords and alt text")
        resume.setText(start if is_new else tr("Resume") if waiting else tr("Try the failed again"))
        resume.setVisible(not is_running and bool(waiting or failed))
        pause.setVisible(is_running)
        if had_focus:
            (pause if is_running else resume).setFocus() if is_running or waiting else self.focus_lost.emit()
        self._bar.setVisible(is_running or (bool(waiting) and not is_new))
        if self.buttons["undo"].hasFocus() and not summary.can_undo:
            self.focus_lost.emit()
        self.buttons["undo"].setEnabled(summary.can_undo)
        self.buttons["undo"].setVisible(summary.can_undo)
        self.failures_button.setText(trn("{count:,} failed", "{count:,} failed", failed))
        self.failures_button.setVisible(bool(failed))

    def show_pace(self, pace: Pace | Progress | None) -> None:
        self.progress.setText(str(pace) if pace else tr("Starting…"))
        self._show_share(*((pace.done, pace.total) if pace else (0, 0)))

    def pause_or_resume(self) -> None:
        self.requested.emit("pause" if self.buttons["pause"].isVisible() else "resume")

    def _show_share(self, done: int, total: int) -> None:
        self._bar.setMaximum(total)
        self._bar.setValue(done)
