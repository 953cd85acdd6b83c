"""What the buttons of the Models page do: ask, then set the work going."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from desktop_vlm import paths
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import AccessRefused, Error, ModelError
from desktop_vlm.language import joined, tr
from desktop_vlm.models import importing, inventory, packing, reader_folder, storage, store
from desktop_vlm.models.catalogue import LISTENER, CatalogueEntry, reader_for
from desktop_vlm.models.inventory import title_of
from desktop_vlm.models.store import ModelLocation
from desktop_vlm.progress import Progress, Report
from desktop_vlm.settings import load_settings, save_settings_soon
from desktop_vlm.ui.models.gate_dialog import GateDialog
from desktop_vlm.ui.models.model_controller import ModelController
from desktop_vlm.ui.models.model_library import ModelLibrary, is_fault, name_of
from desktop_vlm.ui.system.tasks import T
from desktop_vlm.ui.voice.listening_bar import VOICE_KEY
from desktop_vlm.ui.widgets import dialogs
from desktop_vlm.wording import whole_characters
from desktop_vlm.worker.proving import prove, prove_again


class ModelActions(QObject):
    message_posted = Signal(str)  # a message of success
    failed = Signal(object)  # Error
    added = Signal(object)  # the ModelLocation of a model that has just come onto the list
    left = Signal()  # the person is done with the Models page

    def __init__(self, library: ModelLibrary, model_controller: ModelController, window: QWidget) -> None:
        super().__init__(window)
        self._library, self._model_controller, self._window = library, model_controller, window
        library.got.connect(self._got)
        library.warned.connect(lambda warning: self.failed.emit(Error(warning)))
        library.working.connect(self._pause_if_waiting)

    def act(self, action: str, place: ModelLocation | None = None) -> None:
        for_one: dict[str, Callable[[ModelLocation], None]] = {
            "get": self._library.get,
            "pause": self._library.pause,
            "use": self.use,
            "test": self._test,
            "export": self._export,
            "remove": self._remove,
        }
        for_all: dict[str, Callable[[], None]] = {
            "back": self.left.emit,
            "add_hub_id": self._add_hub_id,
            "add_folder": self._add_folder,
            "import": self._choose_import,
            "move": self._choose_storage,
            "move_back": lambda: self._move(paths.home()),
            "onnx": self._export_onnx,
            "token": lambda: GateDialog(self._window).open(),
        }
        if action in ("back", "pause", "token") or self._is_free():
            for_one[action](place) if place else for_all[action]()

    def use(self, place: ModelLocation) -> None:
        if place != self._model_controller.place or not self._model_controller.is_wanted:
            save_settings_soon(model=name_of(place))
            self._model_controller.load(place)
        self.left.emit()

    def get_reader(self, script: str = "auto") -> None:
        """From any screen: its progress is the job's. Then the library emits `readers_changed`."""
        entry = reader_for(script)
        if self._is_free():
            self._run(Progress("connect"), partial(store.get, entry.name), lambda _: self._tell_of_reader(entry))

    def get_specialists(self, *entries: CatalogueEntry) -> None:
        """As `get_reader`, one after another. One that fails does not hold back the rest."""

        def work(cancel: Cancel, report: Report) -> None:
            store.get(entry.name, cancel, report)
            prove(store.locate(entry.name), cancel, report)

        def done(_: None) -> None:
            listener = load_settings().speech_model or LISTENER
            use = tr("Press {key} and ask your question.", key=VOICE_KEY) if entry.name == listener else entry.summary
            self.message_posted.emit(joined(" ", [tr("{model} is ready.", model=entry.title), use]))
            self.get_specialists(*rest)

        def failed(error: Error) -> None:
            self.get_specialists(*rest)
            self.failed.emit(error)

        if entries and self._is_free():
            entry, *rest = entries
            self._run(Progress("connect"), work, done, failed)

    def import_file(self, path: Path, replacing: ModelLocation | None = None) -> None:
        def work(cancel: Cancel, report: Report) -> ModelLocation:
            if replacing:
                _close_specialists()
            place = importing.import_model(path, cancel, report, replace=replacing is not None)
            prove(place, cancel, report)
            return place

        def done(place: ModelLocation) -> None:
            self.message_posted.emit(tr("{model} was imported.", model=title_of(place)))
            # On the first run, nothing else could be meant.
            if not self._model_controller.is_wanted and inventory.task_at(place) == "chat":
                self._library.pause(self._model_controller.place)
                self.use(place)
            elif place.key != self._model_controller.place.key:
                self.added.emit(place)

        def failed(error: Error) -> None:
            if not isinstance(error, importing.AnotherIsInstalled):
                self.failed.emit(error)
                return
            text = tr(
                "{file} holds a different version from the one that is installed.", file=whole_characters(path.name)
            )
            if dialogs.confirm(self._window, tr("Replace {model}?", model=title_of(error.place)), text, tr("Replace")):
                self.import_file(path, error.place)

        if self._is_free():
            self._run(Progress("import"), work, done, failed, unloading=self._is_loaded(replacing))

    def _pause_if_waiting(self, progress: Progress | None) -> None:
        if progress and progress.stage == "wait":  # perhaps for a download of ours, which could take an hour
            self._library.pause()

    def _got(self, place: ModelLocation, error: Error | None) -> None:
        if isinstance(error, AccessRefused):
            gate = GateDialog(self._window, place, error)
            gate.accepted.connect(partial(self._library.get, place))
            gate.open()
        elif error is None and (entry := place.entry) and entry.script:
            self._tell_of_reader(entry)
        elif error is None and place.key == self._model_controller.place.key and not self._model_controller.is_wanted:
            self._model_controller.load(place)

    def _tell_of_reader(self, entry: CatalogueEntry) -> None:
        self.message_posted.emit(tr("Print in {script} can now be read.", script=entry.script_title))

    def _add_hub_id(self) -> None:
        def find(cancel: Cancel, report: Report) -> ModelLocation:
            if place := inventory.hub_place(typed):
                return place
            raise ModelError(
                tr("That is not a hub id. One has the form owner/name, as at the top of the model's page.")
            )

        def found(place: ModelLocation) -> None:
            self._list(place)
            self._library.get(place)

        if typed := dialogs.ask_hub_id(self._window):
            self._run(Progress("verify"), find, found)

    def _add_folder(self) -> None:
        def check(folder: Path, cancel: Cancel, report: Report) -> ModelLocation | None:
            if reader_folder.parts_in(folder):
                return None
            store.get(folder, cancel, report)
            return store.locate(folder)

        def checked(folder: Path, place: ModelLocation | None) -> None:
            self._list(place) if place else self.import_file(folder)  # only an installed reader is used

        if folder := dialogs.choose_folder(self._window, tr("Choose a model's folder")):
            self._run(Progress("verify"), partial(check, folder), partial(checked, folder))

    def _list(self, place: ModelLocation) -> None:
        self._library.set_listed(place, True)
        self.added.emit(place)

    def _choose_import(self) -> None:
        if path := dialogs.choose_model_file(self._window):
            self.import_file(path)

    def _test(self, place: ModelLocation) -> None:
        work = partial(prove_again, place)
        self._run(Progress("self-test"), work, self.message_posted.emit, unloading=self._is_loaded(place))

    def _export(self, place: ModelLocation) -> None:
        if path := dialogs.choose_export(
            self._window, place.name.rpartition("/")[2] if place.hub_id else place.folder.name
        ):
            message = tr(
                "Exported to {file}. Drop that file on Desktop VLM on another computer.", file=whole_characters(path)
            )
            self._run(
                Progress("export"),
                partial(packing.export_model, place, path),
                lambda _: self.message_posted.emit(message),
            )

    def _export_onnx(self) -> None:
        from desktop_vlm.ui.models.onnx_dialog import OnnxDialog  # here, as the window starts without the exporter

        if not self._model_controller.is_wanted:
            self.failed.emit(Error(tr("There is no model to export yet. Get one in File ▸ Models.")))
            return
        dialog = OnnxDialog(self._window, self._model_controller.place)
        dialog.chosen.connect(lambda work: self._run(Progress("export"), work, self.message_posted.emit))
        dialog.open()

    def _remove(self, place: ModelLocation) -> None:
        def work(cancel: Cancel, report: Report) -> None:
            if place.hub_id:
                _close_specialists()
                store.remove(place.name, report)

        def done(_: None) -> None:
            self._library.set_listed(place, False)
            if load_settings().model == name_of(place):
                save_settings_soon(model="")

        deleted = tr(
            "Its files are deleted from this computer. To use it again, you will have to download or import it."
        )
        text = (
            deleted if place.hub_id else tr("It is only taken off this list. The folder is yours, and stays as it is.")
        )
        if dialogs.confirm(self._window, tr("Remove {model}?", model=title_of(place)), text, tr("Remove")):
            self._run(Progress("remove"), work, done, unloading=self._is_loaded(place))

    def _choose_storage(self) -> None:
        if folder := dialogs.choose_folder(self._window, tr("Choose where to keep the models")):
            self._move(folder)

    def _move(self, folder: Path) -> None:
        def done(new: Path) -> None:
            self.message_posted.emit(tr("Models are now kept in {folder}", folder=whole_characters(new)))

        def work(cancel: Cancel, report: Report) -> Path:
            _close_specialists()
            return storage.move_storage(folder, cancel, report)

        self._library.pause()
        self._run(Progress("move"), work, done, unloading=True)

    def _run(
        self,
        first: Progress,
        work: Callable[[Cancel, Report], T],
        done: Callable[[T], None],
        failed: Callable[[Error], None] | None = None,
        unloading: bool = False,
    ) -> None:
        """With `unloading`, the model lets go of its files first, and is loaded again afterwards if it can be."""
        unloaded = self._model_controller.unload() if unloading else None

        def job(cancel: Cancel, report: Report) -> T:
            while unloaded and not unloaded.wait(0.05):
                cancel.check()
            return work(cancel, report)

        def finished(outcome: T | Error) -> None:
            if not isinstance(outcome, Error):
                done(outcome)
            if unloading and not self._model_controller.is_wanted:
                self._model_controller.load_again(keep=first.stage != "remove" or isinstance(outcome, Error))
            if isinstance(outcome, Error) and is_fault(outcome):
                (failed or self.failed.emit)(outcome)

        self._library.run(first, job, finished)

    def _is_loaded(self, place: ModelLocation | None) -> bool:
        return place is not None and place.key == self._model_controller.place.key

    def _is_free(self) -> bool:
        if self._library.is_working:
            self.failed.emit(Error(tr("Something else is being done to the models. Wait for it to end, or cancel it.")))
        return not self._library.is_working


def _close_specialists() -> None:
    """Windows neither deletes nor moves a file that their process holds open. It starts again when it is needed."""
    from desktop_vlm.worker import specialists  # slow to import

    specialists.PROCESS.close()
