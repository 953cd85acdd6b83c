"""Getting what a job needs before it begins. Its methods and signals are the UI thread's."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from desktop_vlm.errors import Error
from desktop_vlm.language import joined, tr
from desktop_vlm.models import store
from desktop_vlm.models.fit import Fit
from desktop_vlm.models.inventory import title_of
from desktop_vlm.models.store import ModelLocation
from desktop_vlm.progress import Progress
from desktop_vlm.ui.models.download_sheet import Download, DownloadSheet
from desktop_vlm.ui.models.model_controller import ModelController
from desktop_vlm.ui.models.model_library import ModelLibrary, is_fault
from desktop_vlm.ui.models.purposes import CHAT, Purpose
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.worker.device_checks import REFERENCE


def missing_for(purpose: Purpose, chat: ModelLocation | None) -> list[Download]:
    """For a worker thread. `chat` is the language model, unless one is loaded. Empty if all that is needed is here."""
    found: dict[str, Download] = {}
    for name in (*purpose.needs, *purpose.helps):
        place = chat if name == CHAT else store.locate(name)
        if place and (place is chat or not place.is_installed):
            fit = Fit.of_entry(place.entry, REFERENCE.precision) if place.entry else None
            is_begun = bool(place.hub_id) and any(place.folder.rglob("*.part"))
            caveat = str(fit) if fit and not fit.is_easy else ""
            found.setdefault(place.key, Download(place, name not in purpose.needs, None, is_begun, caveat))
    if all(each.is_optional for each in found.values()):
        return []
    if chat and chat.key in found and (reader := store.missing_companion(chat)):
        offered = found.get(reader.name)
        if not offered or offered.is_optional:
            is_optional = bool(offered) and found[chat.key].is_optional
            found[reader.name] = Download(store.locate(reader.name), is_optional, comes_with=chat)
    return list(found.values())


class FirstRun(QObject):
    models_requested = Signal()
    import_requested = Signal()
    failed = Signal(object)  # Error

    def __init__(self, library: ModelLibrary, model_controller: ModelController, window: QWidget) -> None:
        super().__init__(window)
        self._library, self._model_controller, self._window = library, model_controller, window
        self._task_queue = TaskQueue(self)
        self.sheet: DownloadSheet | None = None
        self._done: list[Download] = []
        self._fetching: Download | None = None
        self._warnings: list[str] = []
        library.warned.connect(self._warnings.append)
        library.getting.connect(self._show_progress)
        library.got.connect(self._got)

    def ensure(self, purpose: Purpose, then: Callable[[], object]) -> None:
        """`then` is called once all that it needs is here, and never if the person gives up."""

        def found(downloads: list[Download]) -> None:
            if not downloads:
                then()
            elif not self.sheet:
                self._open(purpose, downloads, then)

        self._warnings.clear()
        chat = None if self._model_controller.is_wanted else self._model_controller.place
        if chat or {*purpose.needs} - {CHAT}:
            self._task_queue.run(partial(missing_for, purpose, chat), found, self.failed.emit)
        else:
            then()

    def repeat_warnings(self) -> None:
        """Of extras that did not come, once the job's page has opened and cleared the banner."""
        if self._warnings:
            self.failed.emit(Error(joined("\n", self._warnings)))
            self._warnings.clear()

    def close(self) -> None:
        self._task_queue.close()

    def _open(self, purpose: Purpose, downloads: list[Download], then: Callable[[], object]) -> None:
        def finish(is_accepted: int) -> None:
            if self._fetching:
                self._library.pause(self._fetching.place)
            self.sheet = self._fetching = None
            sheet.deleteLater()
            if is_accepted:
                then()

        has_chat = any(each.place.key == self._model_controller.place.key for each in downloads)
        self.sheet = sheet = DownloadSheet(self._window, purpose, downloads, has_chat)
        self._done = []
        sheet.pressed.connect(lambda: self._library.pause(self._fetching.place) if self._fetching else self._fetch())
        sheet.finished.connect(finish)
        for asked, signal in (
            (sheet.models_requested, self.models_requested),
            (sheet.import_requested, self.import_requested),
        ):
            asked.connect(sheet.reject)
            asked.connect(signal)
        sheet.open()

    def _fetch(self) -> None:
        """The next one. The language model comes last, since the window moves on as soon as that is loaded."""
        if not (sheet := self.sheet):
            return
        chat = self._model_controller.place.key
        left = [each for each in sheet.chosen() if each not in self._done and each.is_separate]
        self._fetching = min(left, key=lambda each: (each.place.key == chat, each.is_optional), default=None)
        self._library.get(self._fetching.place) if self._fetching else sheet.accept()

    def _show_progress(self, place: ModelLocation, progress: Progress) -> None:
        """One bar for all, so that it fills once."""
        if not (self.sheet and self._fetching and place.key == self._fetching.place.key):
            return
        if progress.stage == "download" and progress.total:
            others = [each for each in self.sheet.chosen() if each != self._fetching and each.is_separate]
            done = sum(each.size for each in others if each in self._done)
            progress = replace(progress, done=progress.done + done, total=progress.total + sum(e.size for e in others))
        self.sheet.show_progress(progress)

    def _got(self, place: ModelLocation, error: Error | None) -> None:
        if not (self.sheet and (download := self._fetching) and place.key == download.place.key):
            return
        self._fetching = None
        if error and not (download.is_optional and is_fault(error)):
            self.sheet.show_stopped(error)
            return
        if error:
            text = tr(
                "{model} could not be fetched. Get it later in File ▸ Models. {error}",
                model=title_of(place),
                error=error,
            )
            self._warnings.append(text)
            self.failed.emit(Error(text))
        else:
            self.sheet.rows[place.key].show_done()
        self._done.append(download)
        self._fetch()
