"""Writing several answers at once. Each prompt is read alone, and then one pass over the weights serves them all."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial

from desktop_vlm.cancel import Cancel
from desktop_vlm.engine.decoder_state import finite, stacked
from desktop_vlm.engine.engine import Emit, Engine
from desktop_vlm.engine.messages import MOST_ANSWERS, Ask, BatchEvent, Event, Planned, Token
from desktop_vlm.engine.writing import Writing
from desktop_vlm.families.family import Position

# For all the sequences, each as long as the longest. So a batch takes no more memory than a long conversation does.
_POSITIONS = 2048
_USUAL_ANSWER = 128  # tokens


@dataclass
class _Sequence:
    writing: Writing
    held: list[Position]  # the last is yet to be read


class Batch:
    """Answers that have begun, by tags of the caller's. They may join and leave between any two steps."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._members: dict[int, _Sequence] = {}
        self._cache = engine.decoder_state.flexible.batch_cache() if engine.decoder_state.flexible else None

    @property
    def tags(self) -> list[int]:
        return list(self._members)

    def suits(self, writing: Writing) -> bool:
        """Whether it could share a batch with another like it."""
        return bool(self._cache) and writing.sampling.beams == 1 and 2 * _needs(writing) <= _POSITIONS

    def has_room(self, writing: Writing) -> bool:
        writings = [*(each.writing for each in self._members.values()), writing]
        return len(writings) <= MOST_ANSWERS and len(writings) * max(map(_needs, writings)) <= _POSITIONS

    def add(self, tag: int, writing: Writing) -> None:
        """Take over the answer that the engine was writing alone."""
        assert self._cache
        self._members[tag] = _Sequence(writing, writing.hand_over())
        self._cache.add()

    def drop(self, tags: Collection[int]) -> None:
        if tags and self._cache:
            self._cache.keep([row for row, tag in enumerate(self._members) if tag not in tags])
            self._members = {tag: member for tag, member in self._members.items() if tag not in tags}

    def step(self, cancel: Cancel, deliver: Callable[[int, Callable[[], Token]], bool]) -> None:
        """`deliver` is given each tag and what chooses its next token, and says whether that answer goes on."""
        assert self._cache
        start, members = time.perf_counter(), self._members.values()
        rows = [[self._engine.networks.embed(member.writing.newest)] for member in members]
        embeddings, extra_inputs = stacked(self._engine.family, [member.held for member in members], rows)
        for member, logits in zip(members, finite(self._cache.step(embeddings, cancel, extra_inputs)), strict=True):
            member.writing.give(logits[None])
        seconds = time.perf_counter() - start

        def choose(member: _Sequence) -> Token:
            token = next(member.writing)
            member.held.append(token.token)
            return replace(token, seconds=seconds)  # its own clock ran on while it waited for others

        self.drop([tag for tag, member in self._members.items() if not deliver(tag, partial(choose, member))])


def _needs(writing: Writing) -> int:
    """Positions, by the time that it has ended."""
    return max(writing.length, writing.prompt_length + min(writing.sampling.max_tokens, _USUAL_ANSWER))


class BatchDecoder:
    """A folder job's answers, which are put off until there are enough of them."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._batch = engine, Batch(engine)

    def join(self, tag: int, ask: Ask, cancel: Cancel, emit: Emit) -> None:
        """An answer that could share a batch with no other like it is written at once."""

        def emit_tagged(event: Event) -> None:
            emit(BatchEvent(tag, event) if isinstance(event, Planned | Token) else event)

        writing = self._engine.begin(ask, cancel, emit_tagged)
        assert writing
        for token in writing:
            emit_tagged(token)
            if not token.stop and self._batch.suits(writing):
                if not self._batch.has_room(writing):
                    self.flush(cancel, emit)
                self._batch.add(tag, writing)
                return

    def flush(self, cancel: Cancel, emit: Emit) -> None:
        def deliver(tag: int, choose: Callable[[], Token]) -> bool:
            emit(BatchEvent(tag, token := choose()))
            return token.stop is None

        while self._batch.tags:
            self._batch.step(cancel, deliver)
