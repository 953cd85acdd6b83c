"""The one place where a job speaks to the model."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing

from desktop_vlm.api.chat import Chat
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Cancelled, DeviceError, PictureError
from desktop_vlm.folders.request import Question
from desktop_vlm.language import tr
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.types import Answer, Detail
from desktop_vlm.worker.batch import Batch
from desktop_vlm.worker.supervisor import Supervisor

_FAULTS_IN_A_ROW = 3  # which show that the device is to blame, and not the pictures


class Asker:
    def __init__(self, supervisor: Callable[[], Supervisor]) -> None:
        """`supervisor` is called for each readable picture, so that nothing is downloaded or loaded without one."""
        self._supervisor = supervisor
        self._faults = self._spoilt = 0  # pictures, and batches, that have failed in a row
        self._batch: Batch | None = None

    def batch(self) -> Batch | None:
        """For answering several pictures at once, unless that keeps failing."""
        self._spoilt = self._spoilt + 1 if self._batch and self._batch.has_failed else 0
        if self._spoilt >= _FAULTS_IN_A_ROW:
            return None
        self._batch = Batch(self._supervisor)
        return self._batch

    def ask(
        self, picture: Picture, questions: Sequence[Question], detail: Detail, cancel: Cancel
    ) -> Iterator[str | Answer]:
        """For each question in turn, its answer in pieces and then whole."""
        chat = Chat(self._supervisor(), detail)
        try:
            chat.add(picture)
            for question in questions:
                own = Cancel()  # the chat sets this one for reasons of its own
                with cancel.interrupting(own.set), closing(chat._stream(question.text, question.sampling, own)) as text:
                    yield from text
                answer = chat.undo()  # each question stands alone, and the picture stays encoded
                if answer.stop == "cancelled":
                    raise Cancelled
                yield answer
            self._faults = 0
        except DeviceError as error:
            self._faults += 1
            if self._faults >= _FAULTS_IN_A_ROW:
                raise
            raise PictureError(
                tr("{picture} could not be answered. {error}", picture=picture.name, error=error)
            ) from error
        finally:
            chat.stop()
