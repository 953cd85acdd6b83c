"""Describing the window in front, for someone who stays in that window and only listens."""

from collections.abc import Sequence

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QWidget

from desktop_vlm.language import tr
from desktop_vlm.ui.accessibility.answer_reader import AnswerReader
from desktop_vlm.ui.chat.chat_panel import ChatPanel
from desktop_vlm.ui.models.model_controller import ModelController
from desktop_vlm.ui.viewer.image_loading import LoadedPicture
from desktop_vlm.ui.viewer.opener import Opener


class WindowDescriber(QObject):
    def __init__(
        self,
        window: QWidget,
        answer_reader: AnswerReader,
        model_controller: ModelController,
        conversation: ChatPanel,
        opener: Opener,
    ) -> None:
        super().__init__(window)
        self.is_awaited = False  # whether the next answer is the one that the keys asked for
        self._answer_reader, self._model_controller = answer_reader, model_controller
        self._chat_panel, self._opener = conversation, opener
        self._is_capturing = False
        opener.opened.connect(self._opened)
        opener.failed.connect(self._capture_failed)

    def describe(self) -> None:
        """The same keys stop the voice, since no others reach us from there."""
        if self._is_capturing or (self.is_awaited and self._chat_panel.is_answering):
            self._answer_reader.remark(tr("Still looking."))
        elif self._answer_reader.voice.is_speaking:
            self._answer_reader.stop()
        elif not self._model_controller.is_wanted:
            self._say(tr("Desktop VLM has no model yet. Go to its window to download one."))
        else:
            self._is_capturing = True
            self._opener.capture_front(self._captured)
            self._answer_reader.remark(tr("Looking."))

    def is_answered(self) -> bool:
        """Asked once of each answer: whether it is ours."""
        was_awaited, self.is_awaited = self.is_awaited, False
        return was_awaited

    def _say(self, text: str) -> None:
        self._answer_reader.say(text, aloud=self._answer_reader.is_behind)

    def _captured(self) -> None:
        self._is_capturing, self.is_awaited = False, True
        self._chat_panel.describe()

    def _opened(self, pictures: Sequence[LoadedPicture]) -> None:
        """A fault follows at once, unless it was the person who refused the desktop's request to capture."""
        if self._is_capturing and not pictures:
            QTimer.singleShot(0, self, self._give_up)

    def _give_up(self) -> None:
        self._capture_failed(tr("Nothing was captured."))

    def _capture_failed(self, fault: str) -> None:
        if self._is_capturing:
            self._is_capturing = False
            if self._answer_reader.is_behind:  # or the banner has said it
                self._say(fault)
