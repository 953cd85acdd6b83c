"""Speculative decoding: checking several drafted tokens in one step.

The loop still chooses every token from the model's own logits. A right draft only means that those are ready.
"""

from collections import deque
from collections.abc import Mapping, Sequence

from desktop_vlm.cancel import Cancel
from desktop_vlm.decoding.speculative import NgramTable, Phrase
from desktop_vlm.engine.decoder_state import DecoderState
from desktop_vlm.graph.weights import Floats


class SpeculativeDecoder:
    """Drafted tokens that are never reached stay in the KV cache, until the next question rewinds it."""

    def __init__(
        self, decoder_state: DecoderState, stock: Mapping[Phrase, Phrase], context: int, cancel: Cancel
    ) -> None:
        self._decoder_state, self._context, self._cancel = decoder_state, context, cancel
        self._phrases = NgramTable((each for each in decoder_state.held if isinstance(each, int)), stock)
        self._ahead: deque[tuple[int, Floats]] = deque()  # drafted tokens in the cache, and the logits after each

    def step(self, _: Sequence[int], tokens: Sequence[int]) -> Floats:
        (token,) = tokens
        self._phrases.add(token)
        if self._ahead and self._ahead[0][0] == token:
            return self._ahead.popleft()[1][None]
        length = len(self._decoder_state.held) - len(self._ahead)
        self._decoder_state.rewind(length)
        draft = self._phrases.draft()[: self._context - length - 1]
        logits = self._decoder_state.step_through([token, *draft], self._cancel)
        self._ahead = deque(zip(draft, logits[1:], strict=True))
        return logits[:1]
