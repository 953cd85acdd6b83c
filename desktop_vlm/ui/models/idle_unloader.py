"""Giving back the model's memory when it has not been used for a while. It returns by itself when it is needed."""

from PySide6.QtCore import QObject, QTimer

from desktop_vlm.ui.folders.job_runner import JobRunner
from desktop_vlm.ui.models.model_controller import ModelController

MINUTE_MS = 60_000


class IdleUnloader(QObject):
    """One timer, which runs only while there is a model to unload."""

    def __init__(self, model_controller: ModelController, runner: JobRunner) -> None:
        super().__init__(model_controller)
        self._model_controller, self._runner = model_controller, runner
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._try_to_release)
        model_controller.released.connect(self._timer.stop)
        model_controller.progressed.connect(self._wait)
        model_controller.task_queue.busy.connect(self._wait)
        runner.ended.connect(self._wait)
        model_controller.preferences.watch("rest_minutes", lambda _: self._wait())

    def _wait(self) -> None:
        minutes = self._model_controller.preferences.current.rest_minutes
        if minutes and not self._model_controller.is_released and self._model_controller.is_wanted:
            self._timer.start(minutes * MINUTE_MS)
        else:
            self._timer.stop()

    def _try_to_release(self) -> None:
        """The end of any work starts the wait again; so does a try that a check of the devices has refused."""
        if not self._model_controller.task_queue.is_busy and not self._runner.job:
            self._model_controller.release_memory()
