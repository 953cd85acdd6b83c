"""Opening the camera's dialog. Qt Multimedia is loaded only then, since it brings FFmpeg."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from desktop_vlm.language import tr
from desktop_vlm.ui.accessibility.answer_reader import AnswerReader
from desktop_vlm.ui.accessibility.shortcuts import note_keys
from desktop_vlm.ui.settings.preferences import Preferences
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.viewer.mime_data import Unsaved
from desktop_vlm.ui.widgets.controls import Menus

if TYPE_CHECKING:
    from desktop_vlm.ui.camera.dialog import CameraDialog


class CameraController(QObject):
    taken = Signal(object)  # Unsaved
    failed = Signal(str)

    def __init__(self, window: QWidget, menus: Menus, preferences: Preferences, speaker: AnswerReader) -> None:
        super().__init__(window)
        self._window, self._preferences, self._speaker = window, preferences, speaker
        self.dialog: CameraDialog | None = None
        # They outlive each dialog: Qt keeps a graphics context for each thread that has converted a frame.
        self._task_queues = TaskQueue(self), TaskQueue(self)
        menus.add("picture", tr("T&ake a photo…"), "Ctrl+Shift+K", self.open)
        keys = QWidget(window)  # never shown: F1 lists the dialog's keys while there is no dialog
        keys.hide()
        keys.setAccessibleName(tr("Take a photo"))
        note_keys(keys, {"Space Return": tr("Take the photo"), "Esc": tr("Switch the camera off")})

    def open(self) -> None:
        if self.dialog:
            return
        try:
            from desktop_vlm.ui.camera.dialog import CameraDialog
        except ImportError as error:
            fault = tr("The camera cannot be used, as one of the system’s libraries is missing: {cause}", cause=error)
            self.failed.emit(fault)
            return
        self.dialog = CameraDialog(self._window, self._preferences, self._task_queues, self._speaker)
        self.dialog.taken.connect(self._pass_on)
        self.dialog.finished.connect(self._forget)
        self.dialog.open()

    def close(self) -> None:
        if self.dialog:
            self.dialog.reject()
        for task_queue in self._task_queues:
            task_queue.close()

    def _pass_on(self, photo: QImage) -> None:
        self.taken.emit(Unsaved(tr("Photo from the camera"), photo))

    def _forget(self) -> None:
        if dialog := self.dialog:
            self.dialog = None
            dialog.deleteLater()
