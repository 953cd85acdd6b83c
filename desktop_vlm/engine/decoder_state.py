"""What the decoder has read, and feeding it more."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from desktop_vlm.backends.protocols import ExtraInputs, SpeculatingDecoder
from desktop_vlm.cancel import Cancel
from desktop_vlm.decoding.speculative import NgramTable, Stock
from desktop_vlm.engine.networks import Networks
from desktop_vlm.errors import DeviceError
from desktop_vlm.families.family import Family, Feature, Position
from desktop_vlm.graph.weights import Floats
from desktop_vlm.language import tr

Look = Callable[[Feature], Floats]  # the features of its whole tile

_CHUNK = 256  # positions read at once: bounds the runtime's scratch memory, and the work that a Stop throws away


class DecoderState:
    def __init__(self, family: Family, networks: Networks) -> None:
        self._family, self._decoder, self._embed = family, networks.decoder, networks.embed
        self._held: list[Position] = []  # by the first sequence in the decoder's cache
        self._sequences = 1
        self._parted_at: int | None = None  # where beams began to differ
        self.flexible = self._decoder if isinstance(self._decoder, SpeculatingDecoder) else None
        # Whether no bit depends on how a prompt is cut up, so that a picture and its question may be read in one run.
        self.is_exact: bool = getattr(self._decoder, "is_exact", False)

    @property
    def held(self) -> Sequence[Position]:
        return self._held

    def rewind_to_shared_start(self, positions: Sequence[Position], opening: int = 0) -> int:
        """Attention rounds differently as a prompt is cut up, which at 8 bits can tip a near-tie. A first question,
        which has an `opening`, is therefore always cut in the same places, whatever the cache held.
        """
        self.drop_beams()
        limit = 0 if self._family.reads_whole else min(self._decoder.length, len(positions))
        shared = next((index for index in range(limit) if self._held[index] != positions[index]), limit)
        if opening:
            shared = opening if shared >= opening else shared - shared % _CHUNK
        self.rewind(shared)
        return len(self._held)

    def rewind(self, length: int) -> None:
        self._decoder.rewind(length)
        del self._held[length:]

    def drop_beams(self) -> None:
        if self._parted_at is not None:
            self.rewind(self._parted_at)
            self._decoder.reorder([0])
            self._sequences, self._parted_at = 1, None

    def read(self, positions: Sequence[Position], look: Look, cancel: Cancel, report: Callable[[int], None]) -> Floats:
        """Returns the logits, [1, vocabulary]. `report` is told how many are done, before each piece of work."""
        chunk = len(positions) if self._family.reads_whole else _CHUNK
        for start in range(0, len(positions), chunk):
            new, rows = positions[start : start + chunk], []
            for index, position in enumerate(new, start):
                if index == start or (isinstance(position, Feature) and position.row == 0):
                    report(index)
                rows.append(look(position)[position.row] if isinstance(position, Feature) else self._embed(position))
            logits = self._extend([new], [rows], cancel)
        return logits

    def step(self, parents: Sequence[int], tokens: Sequence[int], cancel: Cancel) -> Floats:
        """Add a token to a copy of each parent sequence."""
        if list(parents) != list(range(self._sequences)):
            self._parted_at = len(self._held) if self._parted_at is None else self._parted_at
            self._decoder.reorder(parents)
            self._sequences = len(parents)
        return self._extend([[token] for token in tokens], [[self._embed(token)] for token in tokens], cancel)

    def step_through(self, tokens: Sequence[int], cancel: Cancel) -> Floats:
        """The logits after each of several tokens, [tokens, vocabulary]. For a flexible decoder only."""
        assert self.flexible
        return self._extend([tokens], [list(map(self._embed, tokens))], cancel, self.flexible.extend_each)

    def _extend(
        self,
        new: Sequence[Sequence[Position]],
        rows: Sequence[Sequence[Floats]],
        cancel: Cancel,
        extend: Callable[[Floats, Cancel, ExtraInputs], Floats] | None = None,
    ) -> Floats:
        embeddings, extra_inputs = stacked(self._family, [[*self._held, *more] for more in new], rows)
        logits = (extend or self._decoder.extend)(embeddings, cancel, extra_inputs)
        self._held += new[0]
        return finite(logits)


class SpeculativeDecoder:
    """Speculative decoding: checks several drafted tokens in one step.

    The loop still chooses every token from the model's own logits. A right draft only means that those are ready.
    Drafted tokens that are never reached stay in the KV cache, until the next question rewinds it.
    """

    def __init__(self, decoder_state: DecoderState, stock: Callable[[], Stock], context: int, cancel: Cancel) -> None:
        self._decoder_state, self._context, self._cancel = decoder_state, context, cancel
        self._stock = stock
        self._ahead: deque[tuple[int, Floats]] = deque()  # drafted tokens in the cache, and the logits after each

    @cached_property
    def _phrases(self) -> NgramTable:
        """Made at the first step, so that neither the first token nor an answer that joins a batch waits for it."""
        return NgramTable((each for each in self._decoder_state.held if isinstance(each, int)), self._stock())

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


def stacked(
    family: Family, sequences: Sequence[Sequence[Position]], rows: Sequence[Sequence[Floats]]
) -> tuple[Floats, ExtraInputs]:
    """A decoder's inputs for several sequences, given the rows of the last few positions of each."""
    each = [family.decoder_inputs(positions, its) for positions, its in zip(sequences, rows, strict=True)]
    inputs = {name: np.stack([one[name] for one in each]) for name in each[0]}
    return inputs.pop("embeddings"), ExtraInputs(inputs)


def finite(values: Floats) -> Floats:
    if not np.isfinite(values).all():
        raise DeviceError(tr("it returned values that are not numbers"))
    return values
