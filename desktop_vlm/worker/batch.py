"""First questions about several pictures, answered together. It is only ever a short cut, and may answer none."""

import itertools
from collections.abc import Callable, Sequence
from contextlib import closing

from desktop_vlm.cancel import Cancel
from desktop_vlm.decoding.choices import with_choices
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.engine.bugs import report_fault
from desktop_vlm.engine.messages import Ask, BatchEvent, Flush, JoinBatch, PromptTurn
from desktop_vlm.errors import Cancelled, DeviceError, Error
from desktop_vlm.pictures.content import blank_colour
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.types import Answer, Detail
from desktop_vlm.worker.answer_builder import AnswerBuilder, shrunk_print
from desktop_vlm.worker.supervisor import Supervisor

_SEATS = 8  # answers. More would gain little, and be more to wait for and to lose.
_TICKETS = itertools.count()


class Batch:
    """Whatever goes wrong, what it has not answered is left for a `Chat`, which recovers or says why it cannot."""

    def __init__(self, supervisor: Callable[[], Supervisor]) -> None:
        self._supervisor = supervisor
        self._builders: dict[int, AnswerBuilder] = {}
        self._notices: dict[int, tuple[str, ...]] = {}  # of each ticket's picture
        self.has_failed = False

    def has_room(self, questions: int) -> bool:
        """Not when nothing is left to wait for, so that answers that are ready are not held back."""
        if not self._builders:
            return True
        return not self.has_failed and self._is_waiting and len(self._builders) + questions <= _SEATS

    def add(
        self, picture: Picture, questions: Sequence[tuple[str, Sampling]], detail: Detail, cancel: Cancel
    ) -> list[int]:
        """Returns a ticket for each question once the picture has been read, so that its pixels need not be kept."""
        if blank_colour(picture.image):
            return []
        tickets: list[int] = []
        for question, sampling in questions:
            turn = PromptTurn([picture.key], with_choices(question, sampling.choices))
            ask = Ask([turn], 0, detail, sampling.seeded(), images={} if tickets else {picture.key: picture.image})
            join = JoinBatch(next(_TICKETS), ask, is_first=not self._builders)
            self._builders[join.tag] = AnswerBuilder(question, 0 if tickets else picture.read_s)
            self._notices[join.tag] = picture.notices
            tickets.append(join.tag)
            self._send(join, cancel)
        return tickets

    def finish(self, cancel: Cancel) -> dict[int, Answer]:
        """By ticket."""
        if self._is_waiting:
            self._send(Flush(), cancel)
        return {ticket: self._answer(ticket) for ticket, builder in self._builders.items() if builder.is_whole}

    @property
    def _is_waiting(self) -> bool:
        return not all(builder.is_whole for builder in self._builders.values())

    def _send(self, request: JoinBatch | Flush, cancel: Cancel) -> None:
        if self.has_failed:
            return
        supervisor = self._supervisor()
        try:
            with closing(supervisor.attempt(request, cancel)) as events:
                for event in events:
                    if isinstance(event, BatchEvent) and (builder := self._builders.get(event.tag)):
                        builder.take(event.event)
        except Cancelled:
            raise
        except Error as error:
            if isinstance(error, DeviceError):
                report_fault(error)
            self.has_failed = True

    def _answer(self, ticket: int) -> Answer:
        supervisor, builder = self._supervisor(), self._builders[ticket]
        notices = [*supervisor.take_notices(), *self._notices[ticket], *shrunk_print(builder.plan)]
        return builder.answer(supervisor.selector.bundle.name, supervisor.current_choice.device, notices)
