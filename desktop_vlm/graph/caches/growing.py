"""Gather by `beam_idx`, append, attend: the pattern that OpenVINO fuses and then does in place."""

import numpy as np

from desktop_vlm.graph.attention import Heads, join_heads
from desktop_vlm.graph.builder import Graph, Value
from desktop_vlm.graph.caches.common import Form, Slots
from desktop_vlm.graph.weights import Floats


class Growing(Form):
    def __init__(self, graph: Graph, heads: Heads) -> None:
        super().__init__(graph, heads)
        shared, size = heads.key_value, heads.size
        self._slots = Slots(graph, ["rows", shared, "past", size], ["batch", shared, "total", size])
        self._beams = graph.input("beam_idx", ["batch"], np.int32)
        self._batched: dict[str, Value] = {}

    def attend(self, qkv: Value, bias: Floats | None = None) -> Value:
        query, *new = self.split(qkv)
        keys, values = (
            self._slots.present(self._slots.past().op("Gather", self._beams, axis=0).op("Concat", x, axis=2))
            for x in new
        )
        if self.heads.cap:  # which the fused form lacks
            attended = self.attend_plainly(query, keys, values, bias)
        else:
            mask = self._for_each_sequence(self.mask(bias))
            attended = query.op("Attention", self._repeat(keys), self._repeat(values), mask)
        return join_heads(attended, self.heads.query)

    def _for_each_sequence(self, mask: Value) -> Value:
        """OpenVINO's oneDNN kernel, which reads prompts in bf16, does not broadcast a mask: it reads past its end."""
        if mask.name not in self._batched:
            shape = self._beams.op("Shape").op("Concat", np.ones(3, np.int64), axis=0)
            self._batched[mask.name] = mask.op("Expand", shape)
        return self._batched[mask.name]

    def _repeat(self, x: Value) -> Value:
        """A copy of each head for each query in its group. Spelt just so, it is fused away and nothing is copied."""
        heads = self.heads
        if heads.group == 1:
            return x
        ones = np.ones((1, 1, heads.group, 1, 1))
        return (x.op("Unsqueeze", np.array([2])) * ones).reshape(0, heads.query, -1, heads.size)
