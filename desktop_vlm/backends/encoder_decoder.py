"""A text encoder and a decoder that attends to it, as one `Decoder` on any runtime."""

from collections.abc import Sequence

import numpy as np

from desktop_vlm.backends.protocols import NOTHING, Beside, Decoder, Encoder
from desktop_vlm.cancel import Cancel
from desktop_vlm.graph.weights import Floats


class EncoderDecoder:
    """What is read first, one sequence, goes to the reader. The decoder then begins with the embedding `start`."""

    def __init__(self, reader: Encoder, decoder: Decoder, start: Floats) -> None:
        self._reader, self._decoder, self._start = reader, decoder, start
        self._memory = NOTHING
        self._prompt = 0

    @property
    def length(self) -> int:
        return self._decoder.length and self._prompt + self._decoder.length - 1

    def extend(self, embeddings: Floats, cancel: Cancel, beside: Beside = NOTHING) -> Floats:
        if not self.length:
            self._prompt = embeddings.shape[1]
            inputs = {"embeddings": embeddings, "positions": np.arange(self._prompt, dtype=np.int32)}
            self._memory = Beside(whole={"memory": self._reader.encode(inputs, cancel)})
            embeddings = self._start[None, None]
        return self._decoder.extend(embeddings, cancel, self._memory)

    def rewind(self, length: int) -> None:
        self._decoder.rewind(max(0, length - self._prompt + 1))

    def reorder(self, rows: Sequence[int]) -> None:
        self._decoder.reorder(rows)
