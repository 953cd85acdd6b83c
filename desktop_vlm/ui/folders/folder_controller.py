"""Folder work as the window sees it: two pages, and what their buttons do."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Error
from desktop_vlm.folders import existing, jobs
from desktop_vlm.folders.jobs import Job, JobBusy, Summary
from desktop_vlm.folders.request import JobRequest
from desktop_vlm.folders.running import Begun, Step
from desktop_vlm.history.database import Database
from desktop_vlm.language import tr
from desktop_vlm.models.inventory import title_of
from desktop_vlm.ui.folders import job_actions
from desktop_vlm.ui.folders.fields.controller import FieldsReview
from desktop_vlm.ui.folders.job_actions import JobActions
from desktop_vlm.ui.folders.job_runner import JobRunner
from desktop_vlm.ui.folders.photos.library import PhotoLibrary
from desktop_vlm.ui.folders.results_model import title_of_paths
from desktop_vlm.ui.folders.review_keys import bind_keys
from desktop_vlm.ui.folders.review_page import ReviewPage
from desktop_vlm.ui.folders.setup.needs import is_scan, purpose_of
from desktop_vlm.ui.folders.setup_page import SetupPage
from desktop_vlm.ui.folders.workbench.controller import Workbench
from desktop_vlm.ui.models.first_run import FirstRun
from desktop_vlm.ui.models.model_controller import ModelController
from desktop_vlm.ui.models.model_library import name_of
from desktop_vlm.ui.models.purposes import PURPOSES
from desktop_vlm.ui.models.specialist_offers import SpecialistOffers
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.widgets import dialogs


class FolderController(QStackedWidget):
    left = Signal()
    message_posted = Signal(str)
    failed = Signal(object)  # Error
    moved = Signal()  # to another page or state, where the last message no longer applies
    found_unfinished = Signal(object)  # Summary
    progressed = Signal(str)  # a few words on the job in hand, for the other screens

    def __init__(self, model_controller: ModelController, offers: SpecialistOffers, first_run: FirstRun) -> None:
        super().__init__()
        self._first_run = first_run
        self._model_controller, self._task_queue, self._closing = model_controller, TaskQueue(self), Cancel()
        self.database = Database(warn=lambda message: self._task_queue.post(partial(self.failed.emit, Error(message))))
        self.runner = JobRunner(model_controller, self)
        self.setup, self.review = SetupPage(self.database, self._task_queue, offers), ReviewPage()
        self._job_actions = JobActions(self.review.results_model, self.runner, self)
        bind_keys(self.review)
        self.workbench = Workbench(self.review, self.runner, self.resume)
        self.fields = FieldsReview(self.review, self.runner, self.workbench.editing)
        self.photos = PhotoLibrary(self.review, self.runner, model_controller.preferences, offers)
        self._summaries = 0
        self._shows_battery_notice = False
        self.addWidget(self.setup)
        self.addWidget(self.review)
        self.setup.back_requested.connect(self.left)
        self.setup.start_requested.connect(self._start)
        self.setup.open_requested.connect(self._open)
        self.setup.recent.requested.connect(self._act_on)
        self.review.requested.connect(self._act)
        self.review.job_changed.connect(self._summarise)
        self.review.message_posted.connect(self.message_posted)
        for part in (
            self.setup.form.styles,
            self.review,
            self.review.results_model,
            self.review.replace_bar,
            self._job_actions,
        ):
            part.failed.connect(self.failed)
        self._job_actions.message_posted.connect(self.message_posted)
        self._job_actions.changed.connect(self._summarise)
        self._job_actions.forgot.connect(self._on_forgotten)
        # The job then waits for Resume, and not for power.
        model_controller.unloading.connect(self._clear_battery_notice)
        self.runner.started.connect(self._started)
        self.runner.stepped.connect(self._on_step)
        self.runner.downloaded.connect(
            lambda job, progress: (
                self.review.header.show_pace(progress) if job == self.review.results_model.job else None
            )
        )
        self.runner.ended.connect(self._ended)

    def find_unfinished(self) -> None:
        def work() -> Summary | None:
            is_there = self.database.path and self.database.path.exists()  # never made for one who only chats
            newest = jobs.newest(self.database) if is_there else None
            return newest if newest and newest.counts["waiting"] and not newest.is_new else None

        self._task_queue.run(work, lambda found: self.found_unfinished.emit(found) if found else None, self.failed.emit)

    def show_setup(self, paths: Sequence[Path] | None = None, job: str | None = None) -> None:
        """`job` is a key of JOB_KINDS."""
        self.review.end_edit()
        if job:
            self.setup.jobs.cards[job].setChecked(True)
        self.setup.folder.show_paths(self.setup.folder.paths if paths is None else tuple(paths))
        self.setup.form.styles.reload()
        self._list_jobs()
        self.setCurrentWidget(self.setup)
        self.take_focus()

    def show_current(self) -> None:
        """The job that is running, or else whatever was last on show."""
        if job := self.runner.job or self.review.results_model.job:
            self.show_job(job)

    def show_job(self, job: Job) -> None:
        if job != self.review.results_model.job:
            self.review.open(job)
            self.review.header.show_pace(None)
            if not self.runner.job:
                self.progressed.emit(title_of_paths(job.request.paths))
        else:
            self.review.refresh()
        self._summarise()
        self.setCurrentWidget(self.review)
        self.take_focus()
        self.moved.emit()

    def open_folder(self, request: JobRequest) -> None:
        """Show its pictures, and run nothing."""
        self._prepare(partial(self._job_for, request), self.show_job)

    def take_focus(self) -> None:
        self.review.results_view.setFocus() if self.currentWidget() is self.review else self.setup.take_focus()

    def resume(self, job: Job, rescan: bool = True) -> None:
        """With `rescan`, pictures that have come since are taken in."""

        def ensure(has_scans: bool) -> None:
            self._ensure_models(job.request, has_scans, partial(self._run, job, rescan))

        self.show_job(job)
        if any(question.is_of_print for question in job.request.questions):
            self._task_queue.run(lambda: any(map(is_scan, job.results.paths().values())), ensure, self.failed.emit)
        else:
            ensure(has_scans=False)

    def escape(self) -> None:
        if self.currentWidget() is self.setup:
            self.left.emit()
        else:
            self.review.escape()

    def may_close(self) -> bool:
        self.review.end_edit()
        self.workbench.editing.finish()
        model = self.review.results_model
        return (
            model.flush() or job_actions.agrees_to_lose(self, list(model.unsaved.values()))
        ) and self.photos.may_close()

    def shut_down(self) -> None:
        self._closing.set()
        self._task_queue.close()
        self._job_actions.close()
        self.runner.close()
        self.setup.folder.shut_down()
        self.review.shut_down()

    def _job_for(self, request: JobRequest) -> Job:
        """For a worker thread. The last job that asked the same, and of no other model, is taken up with its edits."""
        asked = replace(request, model="").to_json()
        for job in (each.job for each in jobs.listed(self.database)):
            is_same_model = not (request.model and request.may_need_model) or job.request.model in ("", request.model)
            if is_same_model and replace(job.request, model="").to_json() == asked:
                job.rescan(self._closing)
                return job
        return jobs.create(self.database, request, self._closing)

    def _request(self) -> JobRequest | None:
        controller = self._model_controller
        try:
            return self.setup.request(name_of(controller.place), controller.preferences.current.script)
        except Error as error:
            self.setup.show_message(error)
            return None

    def _open(self) -> None:
        if request := self._request():
            show = partial(self.open_folder, replace(request, model=""))
            self._first_run.ensure(PURPOSES["photos"], show) if self.setup.jobs.key == "photos" else show()

    def _start(self) -> None:
        def create(request: JobRequest) -> Job:
            job = self._job_for(request)
            list(existing.take_in(job, self._closing))  # so that no caption is made again
            return job

        def run(job: Job) -> None:
            self.show_job(job)
            self._run(job, rescan=False)

        if request := self._request():
            self._ensure_models(request, self.setup.has_scans, partial(self._prepare, partial(create, request), run))

    def _ensure_models(self, request: JobRequest, has_scans: bool, then: Callable[[], None]) -> None:
        self._first_run.ensure(purpose_of(request, self._model_controller.is_wanted, has_scans), then)

    def _run(self, job: Job, rescan: bool) -> None:
        place = self._model_controller.place
        text = tr(
            "It was begun with {old}. The rest would be answered by {new}.", old=job.request.model, new=title_of(place)
        )
        is_same = not job.request.may_need_model or job.request.model in ("", name_of(place))
        if is_same or dialogs.confirm(self, tr("Use another model?"), text, tr("Resume")):
            self.runner.start(job, rescan)

    def _prepare(self, work: Callable[[], Job], done: Callable[[Job], None]) -> None:
        def finish(outcome: Job | Error) -> None:
            self.setup.set_busy(False)
            self.setup.show_message(outcome) if isinstance(outcome, Error) else done(outcome)
            self._first_run.repeat_warnings()

        self.setup.set_busy(True)
        self.setup.show_message(tr("Listing the pictures…"))
        self._task_queue.run(work, finish, finish)

    def _act_on(self, action: str, job: Job) -> None:
        {"Resume": self.resume, "Review": self.show_job, "Forget…": self._job_actions.forget}[action](job)

    def _act(self, action: str) -> None:
        self.review.end_edit()
        self.moved.emit()
        actions: dict[str, Callable[[Job], None]] = {
            "jobs": lambda _: self.show_setup(),
            "pause": lambda _: self.runner.pause(),
            "resume": self.resume,
            "write": self._job_actions.write,
            "undo": self._job_actions.undo,
            "export": self._job_actions.export,
        }
        if job := self.review.results_model.job:
            actions[action](job)

    def _clear_battery_notice(self) -> None:
        if self._shows_battery_notice:
            self._shows_battery_notice = False
            self.moved.emit()

    def _started(self, job: Job) -> None:
        self._clear_battery_notice()
        if job == self.review.results_model.job:
            self.review.header.show_pace(None)
        self.progressed.emit(tr("{folder}: starting", folder=title_of_paths(job.request.paths)))
        self._summarise()

    def _on_step(self, job: Job, event: Begun | Step) -> None:
        if job == self.review.results_model.job:
            self.review.header.show_pace(event.pace)
            if isinstance(event, Step):
                self.review.results_model.touch(event.row.id)
            else:
                self.review.results_model.refresh()
            if isinstance(event, Begun) or event.row.state == "failed":
                self._summarise()
        folder, pace = title_of_paths(job.request.paths), event.pace
        self.progressed.emit(tr("{folder}: {done:,} of {total:,}", folder=folder, done=pace.done, total=pace.total))

    def _ended(self, job: Job, error: Error | None, is_finished: bool) -> None:
        if isinstance(error, JobBusy):
            self.failed.emit(error)
        elif error:
            self.failed.emit(Error(tr("The job is paused, and its answers so far are kept. {error}", error=error)))
        if not self.runner.job:
            folder = title_of_paths(job.request.paths)
            finished, paused = tr("{folder}: finished", folder=folder), tr("{folder}: paused", folder=folder)
            self.progressed.emit(finished if is_finished else paused)
        if job == self.runner.unplugged:
            self.progressed.emit(tr("{folder}: paused on battery", folder=title_of_paths(job.request.paths)))
            self.message_posted.emit(
                tr("The job is paused until the computer is plugged in. Resume it to go on regardless.")
            )
            self._shows_battery_notice = True
        if job == self.review.results_model.job:
            self.review.results_model.reread()
        self._summarise()
        if self.currentWidget() is self.setup:
            self._list_jobs()

    def _on_forgotten(self, job: Job) -> None:
        if job == self.runner.unplugged:
            self.runner.pause()
        if job == self.review.results_model.job:
            self.review.results_model.open(None)
            self.photos.indexer.reset()
        if not self.runner.job:
            self.progressed.emit("")
        self._list_jobs()
        self.take_focus()

    def _list_jobs(self) -> None:
        def show(summaries: list[Summary]) -> None:
            self.setup.recent.show_jobs(summaries, self.runner.job)

        self._task_queue.run(partial(jobs.listed, self.database), show, self.failed.emit)

    def _summarise(self) -> None:
        def work(job: Job) -> Summary | None:
            return job.summary() if asked == self._summaries else None  # a run of bad files asks for thousands

        def show(summary: Summary | None) -> None:
            if summary and summary.job == self.review.results_model.job:
                self.review.show_summary(summary, summary.job == self.runner.job)

        self._summaries = asked = self._summaries + 1
        if job := self.review.results_model.job:
            self._task_queue.run(partial(work, job), show, self.failed.emit)
