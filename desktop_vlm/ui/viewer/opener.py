"""Every way that a picture gets into the window."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QMimeData, QObject, Qt, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QGuiApplication
from PySide6.QtWidgets import QFileDialog, QWidget

from desktop_vlm.errors import Cancelled, Error
from desktop_vlm.language import tr, trn
from desktop_vlm.pictures.formats import SUFFIXES
from desktop_vlm.settings import load_settings, save_settings_soon
from desktop_vlm.ui.capture.screenshot import ScreenCapture, front_window
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.viewer import mime_data
from desktop_vlm.ui.viewer.drop_overlay import DropOverlay
from desktop_vlm.ui.viewer.image_loading import LoadedPicture, Locked, job_paths, model_files, read_all
from desktop_vlm.ui.viewer.image_panel import ImagePanel
from desktop_vlm.ui.viewer.mime_data import DroppedItem
from desktop_vlm.ui.viewer.region_selection import RegionSelection
from desktop_vlm.ui.widgets import dialogs
from desktop_vlm.ui.widgets.controls import Menus

_FAULTS_SHOWN = 3
_Read = tuple[list[LoadedPicture], Sequence[Error]]


class Opener(QObject):
    began = Signal()  # each is followed by one `opened` or `settled`
    settled = Signal()  # a page has been turned, or the like, and questions are about the same pictures as before
    opened = Signal(object, bool)  # a list of `LoadedPicture`, perhaps empty; whether they start a new conversation
    folders_arrived = Signal(object)  # paths for a job
    model_arrived = Signal(object)  # the Path of a model file
    failed = Signal(str)

    def __init__(self, window: QWidget, menus: Menus, image_panel: ImagePanel) -> None:
        super().__init__(window)
        self._window, self._image_panel = window, image_panel
        self._reading = TaskQueue(self)  # apart from the model's, so that a preview never waits for an answer
        self.screen_capture = ScreenCapture(window)
        self._region_selection = RegionSelection(self, image_panel, self._reading)
        self.drop_overlay = DropOverlay(image_panel)
        menus.add("file", tr("&Open…"), "Ctrl+O", self.choose)
        menus.add("file", tr("&Add to conversation…"), "Ctrl+Shift+O", partial(self.choose, add=True))
        menus.add("file", tr("&Paste picture"), "Ctrl+V", self.paste)
        menus.add("file", tr("Paste &into conversation"), "Ctrl+Shift+V", partial(self.paste, add=True))
        capture = self.screen_capture.capture
        menus.add("picture", tr("&Capture part of the screen"), "Ctrl+G", partial(capture, region=True))
        menus.add("picture", tr("Capture the whole &screen"), "Ctrl+Shift+G", partial(capture, region=False))
        image_panel.open_requested.connect(self.choose)
        image_panel.add_requested.connect(partial(self.choose, add=True))
        image_panel.sample_requested.connect(lambda file: self.open([file]))
        self.screen_capture.taken.connect(lambda shot: self.open([shot]))
        self.screen_capture.failed.connect(self.failed)
        self._region_selection.began.connect(self.began)
        self._region_selection.committed.connect(lambda pictures: self.opened.emit(pictures, True))
        self._region_selection.settled.connect(self.settled)
        self._region_selection.failed.connect(self.failed)

    def open(self, items: Sequence[DroppedItem], add: bool = False) -> None:
        """Start a conversation about them, or with `add` show them in the present one.

        A model file is imported, and a folder is offered as a job.
        """
        if items:
            self._run(self._reading, partial(self._read, items, add), add)

    def capture_front(self, done: Callable[[], None]) -> None:
        """Open a picture of the window in front, which stays there. `done` is called only if that succeeds."""
        self._run(self.screen_capture.task_queue, lambda: read_all([front_window()]), add=False, done=done)

    def choose(self, add: bool = False) -> None:
        patterns = " ".join(f"*{suffix} *{suffix.upper()}" for suffix in SUFFIXES)
        dialog = QFileDialog(self._window, tr("Add pictures") if add else tr("Open pictures"), load_settings().folder)
        dialog.setNameFilters([tr("Pictures and PDFs ({patterns})", patterns=patterns), tr("All files (*)")])
        dialog.setFileMode(QFileDialog.FileMode.ExistingFiles)
        dialog.setOption(QFileDialog.Option.HideNameFilterDetails)
        if dialogs.run(dialog) and (files := dialog.selectedFiles()):
            if not load_settings().is_private:
                save_settings_soon(folder=str(Path(files[0]).parent))
            self.open(files, add)

    def paste(self, add: bool = False) -> None:
        nothing = tr("There is no picture on the clipboard. Copy one, or its file, and paste again.")
        self._open_mime_data(QGuiApplication.clipboard().mimeData() or QMimeData(), add, nothing)

    def drag(self, event: QDragEnterEvent) -> None:
        if mime_data.may_hold_pictures(event.mimeData()):
            _accept_as_copy(event)
            self.drop_overlay.cover(can_add=bool(self._image_panel.pictures))

    def drop(self, event: QDropEvent) -> None:
        _accept_as_copy(event)
        self.drop_overlay.uncover()
        nothing = tr("There is no picture in what was dropped. Copy the picture itself and paste it here.")
        self._open_mime_data(event.mimeData(), self.drop_overlay.adds(event), nothing)

    def close(self) -> None:
        self._reading.close()
        self.screen_capture.close()
        self._image_panel.close_tasks()

    def _open_mime_data(self, data: QMimeData, add: bool, nothing: str) -> None:
        if items := mime_data.dropped_items(data):
            self.open(items, add)
        elif mime_data.is_link(data):
            self.failed.emit(
                tr("That is a link, and links are never fetched. Copy the picture itself and paste it here.")
            )
        else:
            self.failed.emit(nothing)

    def _run(
        self, task_queue: TaskQueue, read: Callable[[], _Read], add: bool, done: Callable[[], None] | None = None
    ) -> None:
        self.began.emit()
        opened = partial(self._opened, add=add, done=done)
        task_queue.run(read, opened, lambda error: opened(([], [] if isinstance(error, Cancelled) else [error])))

    def _read(self, items: Sequence[DroppedItem], add: bool) -> _Read:
        """On the reading thread."""
        if not add and (paths := job_paths(items)):
            self._reading.post(partial(self.folders_arrived.emit, paths))
            return [], []
        models = model_files(items)
        if models:
            self._reading.post(partial(self.model_arrived.emit, Path(models[0])))
        shown, faults = read_all([item for item in items if not (isinstance(item, str) and item in models)])
        too_many = Error(tr("Models are imported one at a time. Drop the next when this one is done."))
        return shown, [*faults, *[too_many] * (len(models) > 1)]

    def _opened(self, result: _Read, add: bool, done: Callable[[], None] | None) -> None:
        pictures, errors = result
        self.opened.emit(pictures, not (add and self._image_panel.pictures))
        if pictures and done:
            done()
        faults, unlocked = [], []
        for error in errors:
            item = error.item if isinstance(error, Locked) else None
            if item and (password := dialogs.ask_password(self._window, item.name, bool(item.password))):
                unlocked.append(replace(item, password=password))
            else:
                faults.append(str(error))
        self.open(unlocked, add or bool(pictures))
        if (more := len(faults) - _FAULTS_SHOWN) > 0:
            faults[_FAULTS_SHOWN:] = [trn("…and {count:,} more.", "…and {count:,} more.", more)]
        if faults:
            self.failed.emit("\n".join(faults))


def _accept_as_copy(event: QDropEvent) -> None:
    """Never as a move, after which the sender would delete the file."""
    event.setDropAction(Qt.DropAction.CopyAction)
    event.accept()
