"""Sharing the window's model with other programs. Its methods and signals are the UI thread's."""

from functools import cached_property, partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from desktop_vlm.api.request import Options
from desktop_vlm.errors import Error
from desktop_vlm.language import tr
from desktop_vlm.models.catalogue import LISTENER
from desktop_vlm.ui.models.model_controller import ModelController
from desktop_vlm.ui.system.tasks import TaskQueue

if TYPE_CHECKING:  # it is imported only when sharing is turned on
    from desktop_vlm.server.answering import Offer
    from desktop_vlm.server.running import Server


class Sharing(QObject):
    changed = Signal()  # `url` or `fault`
    failed = Signal(object)  # Error: it was left on, and cannot start now

    def __init__(self, model_controller: ModelController) -> None:
        super().__init__(model_controller)
        self._model_controller, self._preferences = model_controller, model_controller.preferences
        self.url = self.fault = ""
        self._port: int | None = None  # that is wanted; None when it is off
        self._server: Server | None = None  # the worker thread's
        self._follow(is_at_launch=True)
        self._preferences.changed.connect(lambda _: self._follow())

    def close(self) -> None:
        if "_task_queue" in vars(self):
            self._port = None
            self._task_queue.run(partial(self._move, None), lambda _: self._task_queue.close(), lambda _: None)

    @cached_property
    def _task_queue(self) -> TaskQueue:
        return TaskQueue(self)

    def _follow(self, is_at_launch: bool = False) -> None:
        settings = self._preferences.current
        if (port := settings.port if settings.shares_model else None) == self._port:
            return

        def finish(outcome: str | Error) -> None:
            if port == self._port:
                self._show(outcome)
                if self.fault and is_at_launch:
                    fault = tr("The model is not shared: see File ▸ Settings ▸ Sharing. {cause}", cause=self.fault)
                    self.failed.emit(Error(fault))

        self._port = port
        self._show("")
        self._task_queue.run(partial(self._move, port), finish, finish)

    def _show(self, outcome: str | Error) -> None:
        self.url, self.fault = ("", str(outcome)) if isinstance(outcome, Error) else (outcome, "")
        self.changed.emit()

    def _move(self, port: int | None) -> str:
        from desktop_vlm.server.running import Server

        if self._server:
            self._server.close()
        self._server = None
        if port is None:
            return ""
        self._server = Server(port=port)
        self._server.start(self._offer, partial(self._task_queue.post, self._note_use))
        return self._server.url

    def _offer(self) -> "Offer":
        """Called on the server's threads."""
        from desktop_vlm.server.answering import Offer

        controller, settings = self._model_controller, self._preferences.current
        options = Options(detail=settings.detail, is_checked=settings.is_checked, script=settings.script)
        return Offer(controller.model if controller.is_loaded else None, options, settings.speech_model or LISTENER)

    def _note_use(self) -> None:
        """A model at work refuses to rest. The end of any task of its own starts the wait for its rest again."""
        controller = self._model_controller
        if controller.is_loaded and not controller.task_queue.is_busy:
            controller.task_queue.run(lambda: None, lambda _: controller.idle.emit(), controller.failed.emit)
