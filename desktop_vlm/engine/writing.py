"""One answer as it is written, alone or in a batch."""

from collections.abc import Callable, Iterator, Sequence
from typing import Self

from desktop_vlm.decoding.loop import Step
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.engine.decoder_state import DecoderState
from desktop_vlm.engine.messages import Token
from desktop_vlm.families.family import Position
from desktop_vlm.graph.weights import Floats


class Writing:
    """Its tokens, each made when it is asked for: by `step` on the decoder's own cache, until it is handed over."""

    def __init__(
        self, sampling: Sampling, state: DecoderState, step: Step, tokens: Callable[[Step], Iterator[Token]]
    ) -> None:
        self.sampling, self._state, self._step = sampling, state, step
        self.prompt_length = self.length = len(state.held)
        self.newest = 0  # token
        self._given: list[Floats] = []
        self._tokens = tokens(self._logits)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Token:
        token = next(self._tokens)
        self.newest, self.length = token.token, self.length + 1
        if token.stop:
            next(self._tokens, None)  # so that it tidies up
        return token

    def hand_over(self) -> list[Position]:
        """Its positions. The decoder is left with all but the newest token, and without any that were only drafted."""
        self._state.rewind(self.length - 1)
        return [*self._state.held, self.newest]

    def give(self, logits: Floats) -> None:
        """Those that follow the newest token."""
        self._given.append(logits)

    def _logits(self, parents: Sequence[int], tokens: Sequence[int]) -> Floats:
        return self._given.pop() if self._given else self._step(parents, tokens)
