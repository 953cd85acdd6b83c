"""Many conversations, answered several at a time where that works, and one at a time where it does not."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Protocol, TypeVar

from desktop_vlm.api.generation import Generation, Generative
from desktop_vlm.api.model_output import ModelOutput
from desktop_vlm.api.request import Messages, Options
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine.bugs import report_fault
from desktop_vlm.engine.messages import MOST_ANSWERS, BatchEvent, Flush, JoinBatch
from desktop_vlm.errors import Cancelled, DeviceError, Error, PictureError

_GATHERING_S = 20.0  # after this a batch takes no more, so that a slow computer still shows progress
_FAILED_BATCHES = 3  # in a row, after which no more are tried
_TAGS = itertools.count()


class Group(Protocol):
    """Conversations about the same pictures. They are read on demand, so that a batch need not hold their pixels."""

    batch_size: int  # how many there are; or 0 to have them answered alone, and read only once

    def read(self) -> Sequence[tuple[Messages, Options]]: ...

    def is_current(self) -> bool:
        """Whether reading again would give the same."""


G = TypeVar("G", bound=Group)


def generate_many(
    model: Callable[[], Generative], groups: Iterable[G], cancel: Cancel
) -> Iterator[tuple[G, Sequence[Generation] | PictureError]]:
    """Each group in order, with a generation for each of its conversations, or else why it could not be read.

    What a batch has not answered is read again in its turn and generated alone, which streams, and recovers from a
    fault or raises it. `model` is called only for a group that was read, so that none is loaded in vain.
    """

    def start(group: G) -> Sequence[Generation] | PictureError:
        try:
            conversations = group.read()
        except PictureError as error:
            return error
        return [model().generate(messages, options, cancel) for messages, options in conversations]

    remaining, failures = iter(groups), 0
    group = next(remaining, None)
    while group:
        batch, taken = _Batch(cancel), list[tuple[G, Sequence[Generation]]]()
        while group and (not taken or batch.has_room(group.batch_size)):
            cancel.check()
            taken.append((group, batch.add(start(group)) if group.batch_size and failures < _FAILED_BATCHES else ()))
            group = next(remaining, None)
        batch.flush()
        if any(generations for _, generations in taken):
            failures = failures + 1 if batch.has_failed else 0
        for each, generations in taken:
            if generations and all(generation.is_ready for generation in generations) and each.is_current():
                yield each, generations
            else:
                yield each, _resumed(start(each), generations)


def _resumed(
    fresh: Sequence[Generation] | PictureError, batched: Sequence[Generation]
) -> Sequence[Generation] | PictureError:
    """A check may need the pixels that the batch let go of. Only those are got again, and not the answers."""
    if not isinstance(fresh, PictureError) and len(fresh) == len(batched):
        for generation, earlier in zip(fresh, batched, strict=True):
            generation.take_over(earlier)
    return fresh


class _Batch:
    """Only ever a short cut: after a fault it leaves its generations unfinished."""

    def __init__(self, cancel: Cancel) -> None:
        self._cancel, self._deadline = cancel, time.monotonic() + _GATHERING_S
        self._members: dict[int, ModelOutput] = {}  # by tag
        self.has_failed = False

    def has_room(self, count: int) -> bool:
        """Not when nothing is left to wait for, so that answers that are ready are not held back."""
        is_open = self._is_waiting and not self.has_failed and time.monotonic() < self._deadline
        return is_open and len(self._members) + count <= MOST_ANSWERS

    def add(self, generations: Sequence[Generation] | PictureError) -> Sequence[Generation]:
        """Returns those that were taken, all or none, once the child has read their prompts."""
        if isinstance(generations, PictureError) or not all(each.can_be_batched for each in generations):
            return ()
        sent: set[object] = set()
        for generation in generations:
            ask = generation.begin()
            unsent = {key: image for key, image in ask.images.items() if (key, ask.views.get(key)) not in sent}
            sent |= {(key, ask.views.get(key)) for key in unsent}
            join = JoinBatch(next(_TAGS), replace(ask, images=unsent), is_first=not self._members)
            self._members[join.tag] = generation.output
            self._send(join)
        return generations

    def flush(self) -> None:
        if self._is_waiting:
            self._send(Flush())

    @property
    def _is_waiting(self) -> bool:
        return not all(member.is_whole for member in self._members.values())

    def _send(self, request: JoinBatch | Flush) -> None:
        if self.has_failed:
            return
        supervisor = next(iter(self._members.values())).supervisor
        try:
            with closing(supervisor.attempt(request, self._cancel)) as events:
                for event in events:
                    if isinstance(event, BatchEvent) and (member := self._members.get(event.tag)):
                        member.take(event.event)
        except Cancelled:
            raise
        except Error as error:
            if isinstance(error, DeviceError):
                report_fault(error)
            self.has_failed = True
