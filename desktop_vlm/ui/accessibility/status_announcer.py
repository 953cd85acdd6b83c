"""What a screen reader is told of work in the background. The banner and the dialogs speak for themselves."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QWidget

from desktop_vlm.errors import AccessRefused, Cancelled, Error
from desktop_vlm.folders.jobs import Job
from desktop_vlm.folders.running import Begun, Step
from desktop_vlm.language import tr, trn
from desktop_vlm.models.inventory import title_of
from desktop_vlm.models.store import ModelLocation
from desktop_vlm.progress import Progress
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.folders.job_runner import JobRunner
from desktop_vlm.ui.models.model_controller import ModelController
from desktop_vlm.ui.models.model_library import ModelLibrary
from desktop_vlm.ui.viewer.image_loading import LoadedPicture
from desktop_vlm.ui.viewer.text.page_reader import PageReader

FIRST_MS = 1200  # work that is over sooner is never mentioned
GAP_MS = 10_000
_STEPS = 10


class ProgressThrottle(QObject):
    """Says the progress of one piece of work, if a stage or a tenth has passed, and never twice within the gap."""

    def __init__(self, parent: QObject, say: Callable[[str], object]) -> None:
        super().__init__(parent)
        self._say = say
        self._text = ""
        self._reached: Hashable = None
        self._said: Hashable = None
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._speak)

    def follow(self, progress: Progress) -> None:
        self.note(str(progress), progress.stage, progress.done, progress.total)

    def note(self, text: str, image_panel: str, done: int = 0, total: int = 0) -> None:
        self._text, self._reached = text, (image_panel, _STEPS * done // total if total else 0)
        if not self._timer.isActive() and self._reached != self._said:
            self._timer.start(FIRST_MS)

    def end(self) -> bool:
        """Whether anything was said of it."""
        said, self._reached, self._said = self._said, None, None
        self._timer.stop()
        return said is not None

    def _speak(self) -> None:
        if self._reached != self._said:
            self._said = self._reached
            self._timer.start(GAP_MS)
            self._say(self._text)


class StatusAnnouncer(QObject):
    def __init__(
        self,
        window: QWidget,
        model_controller: ModelController,
        library: ModelLibrary,
        runner: JobRunner,
    ) -> None:
        super().__init__(window)
        self._model_controller, self._announce = model_controller, partial(announce, window)
        self._model, self._storage, self._job = (ProgressThrottle(self, self._announce) for _ in range(3))
        self._is_loading_told = True
        self._downloads: dict[str, ProgressThrottle] = {}  # by key
        model_controller.progressed.connect(self._model_progressed)
        model_controller.idle.connect(self._model_idle)
        model_controller.missing.connect(self._model_missed)
        for ending in (model_controller.answered, model_controller.failed):
            ending.connect(self._model.end)
        model_controller.wrote.connect(self._thinking)
        library.getting.connect(self._getting)
        library.got.connect(self._got)
        library.working.connect(self._worked)
        runner.started.connect(self._job_started)
        runner.stepped.connect(self._job_stepped)
        runner.ended.connect(self._job_ended)

    def follow_reading(self, page_reader: PageReader, is_awaited: Callable[[], bool]) -> None:
        """Only while Find or a listener waits for it. The pages on show are read unasked."""

        def note() -> None:
            status = page_reader.status if page_reader.is_searching or is_awaited() else ""
            throttle.note(status, status) if status else throttle.end()

        throttle = ProgressThrottle(self, self._announce)
        page_reader.changed.connect(note)

    def pass_over_loading(self) -> None:
        """Until a question waits for the model: a page is being read out, which needs none."""
        self._model.end()
        self._is_loading_told = False

    def asked(self) -> None:
        self._model.end()
        self._thinking()

    def _thinking(self) -> None:
        self._model.note(tr("Thinking…"), "answer")

    def _model_progressed(self, progress: Progress) -> None:
        is_wanted = self._is_loading_told and progress.stage not in ("encode", "read", "page")
        if progress.stage != "fit" and (
            is_wanted or self._model_controller.is_answering
        ):  # the banner tells of the fit
            self._model.follow(progress)

    def _model_idle(self) -> None:
        self._is_loading_told = True
        if not self._model_controller.is_answering and self._model.end():
            self._announce(tr("The model is ready."))

    def _model_missed(self, error: Error | None) -> None:
        self._model.end()
        if error:
            self._announce(str(error), urgent=True)

    def opened(self, pictures: Sequence[LoadedPicture], afresh: bool) -> None:
        if pictures and not pictures[-1].continues:  # the image panel announces another page or a region
            count, name = len(pictures), pictures[0].stored.title
            opened = trn("Opened {name}.", "Opened {count} pictures.", count, name=name)
            self._announce(opened if afresh else trn("Added {name}.", "Added {count} pictures.", count, name=name))

    def _getting(self, place: ModelLocation, progress: Progress) -> None:
        if place.key not in self._downloads:
            self._downloads[place.key] = ProgressThrottle(self, self._announce)
        self._downloads[place.key].follow(progress)

    def _got(self, place: ModelLocation, error: Error | None) -> None:
        if throttle := self._downloads.get(place.key):
            throttle.end()
        if error is None:
            self._announce(tr("{model} is on this computer.", model=title_of(place)))
        elif isinstance(error, Cancelled):
            self._announce(tr("Paused. What has arrived is kept."))
        elif not isinstance(error, AccessRefused):  # for which a dialog opens
            self._announce(str(error), urgent=True)

    def _worked(self, progress: Progress | None) -> None:
        self._storage.follow(progress) if progress else self._storage.end()

    def _job_started(self) -> None:
        self._announce(tr("The folder job has started."))

    def _job_stepped(self, _: Job, event: Begun | Step) -> None:
        if isinstance(event, Step) and not self._model_controller.is_answering:
            self._model.end()  # whatever was loading for this picture has loaded
        self._job.note(tr("Folder job: {pace}", pace=event.pace), "job", event.pace.done, event.pace.total)

    def _job_ended(self, _: Job, error: Error | None, is_finished: bool) -> None:
        self._job.end()
        if not error:
            self._announce(tr("The folder job is finished.") if is_finished else tr("The folder job is paused."))
