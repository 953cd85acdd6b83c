"""Writing several answers at once. Each prompt is read alone, and then one pass over the weights serves them all."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from desktop_vlm.cancel import Cancel
from desktop_vlm.engine.decoder_state import finite, stacked
from desktop_vlm.engine.engine import Emit, Engine
from desktop_vlm.engine.messages import Ask, BatchEvent, Event, Planned, Token
from desktop_vlm.families.family import Position
from desktop_vlm.graph.weights import Floats

# For all the lanes, each as long as the longest. So a batch takes no more memory than a long conversation does.
_POSITIONS = 2048
_USUAL_ANSWER = 128  # tokens


@dataclass
class _Sequence:
    tag: int
    held: list[Position]
    newest: int = field(init=False)  # the last of those, which is yet to be read
    needs: int  # positions, by the time that it has ended
    logits: list[Floats]  # the next that `tokens` will take
    tokens: Iterator[Token]


class BatchDecoder:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._members: list[_Sequence] = []
        self._batch_cache = engine.decoder_state.flexible.batch_cache() if engine.decoder_state.flexible else None

    def join(self, tag: int, ask: Ask, cancel: Cancel, emit: Emit) -> None:
        """An answer that could share a batch with no other like it is written at once."""

        def emit_tagged(event: Event) -> None:
            emit(BatchEvent(tag, event) if isinstance(event, Planned | Token) else event)

        engine = self._engine
        logits = engine.prefill(ask, cancel, emit_tagged)
        assert logits is not None
        needs = len(engine.decoder_state.held) + min(ask.sampling.max_tokens, _USUAL_ANSWER)
        if not self._batch_cache or ask.sampling.beams > 1 or 2 * needs > _POSITIONS:
            engine.decode(ask, logits, cancel, emit_tagged)
            return
        later: list[Floats] = []
        tokens = engine.tokens(replace(ask, images={}), logits, lambda *_: later.pop())  # pixels need not wait too
        member = _Sequence(tag, list(engine.decoder_state.held), needs, later, tokens)
        if self._goes_on(member, 0.0, emit):
            if (len(self._members) + 1) * max(each.needs for each in (*self._members, member)) > _POSITIONS:
                self.flush(cancel, emit)
            self._batch_cache.add()
            self._members.append(member)

    def flush(self, cancel: Cancel, emit: Emit) -> None:
        family, embed = self._engine.family, self._engine.networks.embed
        while self._batch_cache and (members := self._members):
            start = time.perf_counter()
            rows = [[embed(member.newest)] for member in members]
            embeddings, extra_inputs = stacked(family, [member.held for member in members], rows)
            for member, logits in zip(
                members, finite(self._batch_cache.step(embeddings, cancel, extra_inputs)), strict=True
            ):
                member.logits.append(logits[None])
            seconds = time.perf_counter() - start
            going = [row for row, member in enumerate(members) if self._goes_on(member, seconds, emit)]
            if len(going) < len(members):
                self._batch_cache.keep(going)
                self._members = [members[row] for row in going]

    @staticmethod
    def _goes_on(member: _Sequence, seconds: float, emit: Emit) -> bool:
        token = next(member.tokens)
        emit(BatchEvent(member.tag, replace(token, seconds=seconds)))  # its own clock ran on while it waited for others
        member.newest = token.token
        member.held.append(token.token)
        return token.stop is None
