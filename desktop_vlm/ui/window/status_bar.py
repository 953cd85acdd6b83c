"""The status bar: what the model is doing, and how far a folder job is."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QStatusBar

from desktop_vlm.language import tr
from desktop_vlm.progress import Progress
from desktop_vlm.ui.models.model_controller import ModelController
from desktop_vlm.ui.widgets.basic import ProgressBar, button, label


class StatusBar(QStatusBar):
    def __init__(self, model_controller: ModelController, show_job: Callable[[], None]) -> None:
        super().__init__()
        self._model_controller = model_controller
        self._idle_text = ""
        self.is_model_shared = False  # with a job, whose pictures are not shown here
        self.doing = label("", "small", wrap=False)
        self._bar = ProgressBar()
        self._bar.setFixedWidth(20 * self.fontMetrics().averageCharWidth())
        self.setSizeGripEnabled(False)
        self.setContentsMargins(10, 2, 10, 2)
        self.addWidget(self.doing)
        self.addWidget(self._bar)
        self.job_button = button("", show_job, "quiet")
        self.job_button.setAccessibleDescription(tr("Shows this job"))
        self.addPermanentWidget(self.job_button)
        self.job_button.hide()
        model_controller.changed.connect(self._forget)
        model_controller.progressed.connect(self._show_progress)
        model_controller.wrote.connect(lambda _: self.say(tr("Writing…")))
        model_controller.answered.connect(lambda _: self.say(""))
        model_controller.failed.connect(lambda _: self.say(""))
        model_controller.idle.connect(self._show_ready)
        model_controller.released.connect(self._show_ready)
        model_controller.task_queue.busy.connect(self._follow_work)
        self.say("")

    def say(self, text: str) -> None:
        is_released = self._model_controller.is_released
        self.doing.setText(text or (tr("Model resting until it is needed") if is_released else self._idle_text))
        self._bar.hide()

    def show_job(self, text: str) -> None:
        metrics = self.fontMetrics()
        fitted = metrics.elidedText(text, Qt.TextElideMode.ElideLeft, 46 * metrics.averageCharWidth())
        self.job_button.setText(fitted.replace("&", "&&"))
        self.job_button.setVisible(bool(text))

    def _forget(self) -> None:
        self._idle_text = ""
        self.say("")

    def _show_ready(self) -> None:
        self._idle_text = tr("Ready")
        self.say("")

    def _follow_work(self, is_busy: bool) -> None:
        if not is_busy:
            self._bar.hide()  # however the work ended: a bar without a total is drawn again and again

    def _show_progress(self, progress: Progress) -> None:
        if not (self._model_controller.task_queue.is_busy or self.is_model_shared):
            return  # a move to a faster device while idle, whose end is not signalled
        if progress.stage == "fit":  # a sentence for the banner
            return
        is_reading = progress.stage in ("encode", "read", "page")
        if self.is_model_shared and is_reading and not self._model_controller.is_answering:
            return
        self.say(str(progress))
        if progress.stage != "read" or progress.done:  # a short question would only make it flicker
            self._bar.show_progress(progress)
