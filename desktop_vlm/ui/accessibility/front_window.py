"""The system-wide keys: the window in front is read or described, for someone who stays in it and only listens."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QObject, QTimer, Signal

from desktop_vlm.language import tr
from desktop_vlm.ui.accessibility.answer_reader import AnswerReader
from desktop_vlm.ui.accessibility.narrator import Narrator
from desktop_vlm.ui.models.model_controller import ModelController
from desktop_vlm.ui.viewer.image_loading import LoadedPicture
from desktop_vlm.ui.viewer.opener import Opener


class FrontWindow(QObject):
    stop_requested = Signal()

    def __init__(
        self,
        answer_reader: AnswerReader,
        narrator: Narrator,
        model_controller: ModelController,
        opener: Opener,
        is_reading: Callable[[], bool],
    ) -> None:
        super().__init__(answer_reader)
        self._answer_reader, self._narrator, self._is_reading = answer_reader, narrator, is_reading
        self._model_controller, self._opener = model_controller, opener
        self.is_capturing = False
        opener.opened.connect(self._opened)
        opener.failed.connect(self._capture_failed)

    def tell(self) -> None:
        """The same keys stop the voice, since no others reach us from there."""
        if self.is_capturing or self._narrator.is_looking:
            self._answer_reader.remark(tr("Still looking."))
        elif self._answer_reader.voice.is_speaking or self._is_reading():
            self.stop_requested.emit()
        elif not self._model_controller.is_wanted:
            self._say(tr("Desktop VLM has no model yet. Go to its window to download one."))
        else:
            self.is_capturing = True
            self._opener.capture_front(self._captured)
            self._answer_reader.remark(tr("Looking."))

    def _say(self, text: str) -> None:
        self._answer_reader.say(text, aloud=self._answer_reader.is_behind)

    def _captured(self) -> None:
        self.is_capturing = False

    def _opened(self, pictures: Sequence[LoadedPicture]) -> None:
        """A fault follows at once, unless it was the person who refused the desktop's request to capture."""
        if self.is_capturing and not pictures:
            QTimer.singleShot(0, self, self._give_up)

    def _give_up(self) -> None:
        self._capture_failed(tr("Nothing was captured."))

    def _capture_failed(self, fault: str) -> None:
        if self.is_capturing:
            self.is_capturing = False
            if self._answer_reader.is_behind:  # or the banner has said it
                self._say(fault)
