"""Opens the guide, and the samples that it offers."""

from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from desktop_vlm.language import tr
from desktop_vlm.ui.help.guide import GuideDialog
from desktop_vlm.ui.help.samples import sample_folder
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.widgets.controls import Menus


class HelpController(QObject):
    picture_chosen = Signal(str)  # a sample's file
    folder_chosen = Signal(object, str)  # the Path of a folder of samples, and the kind of job for it
    failed = Signal(object)  # Error

    def __init__(self, window: QWidget, menus: Menus) -> None:
        super().__init__(window)
        self._window, self._task_queue = window, TaskQueue(self)
        self.guide: GuideDialog | None = None
        action = menus.add("help", tr("&Guide"), "Ctrl+/", self.show_guide)
        menus.all["help"].insertAction(menus.all["help"].actions()[0], action)

    def show_guide(self) -> None:
        """It stays open beside the window, so that its steps can be followed."""
        if not self.guide:
            self.guide = GuideDialog(self._window)
            self.guide.picture_chosen.connect(self.picture_chosen)
            self.guide.job_chosen.connect(self.open_folder)
        self.guide.show()
        self.guide.raise_()
        self.guide.activateWindow()

    def open_folder(self, job: str) -> None:
        self._task_queue.run(
            partial(sample_folder, job), lambda folder: self.folder_chosen.emit(folder, job), self.failed.emit
        )

    def close(self) -> None:
        self._task_queue.close()
        if self.guide:
            self.guide.close()
