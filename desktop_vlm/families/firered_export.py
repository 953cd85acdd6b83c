"""FireRedASR-AED as sherpa-onnx exports it: two graphs, whose ports are known by their order, and tokens.txt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from desktop_vlm.backends.protocols import Program
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import ModelError
from desktop_vlm.families import firered_files, kaldi
from desktop_vlm.families.family import Part
from desktop_vlm.families.firered import FireRedBase
from desktop_vlm.graph.outline import read_outline
from desktop_vlm.graph.weights import Arrays, Floats
from desktop_vlm.language import tr

_MODEL_TYPE = "fire-red-asr-aed"
# The numbers of the encoder's inputs and outputs, and of the decoder's. Newer exports pass on a mask of the sound.
_PORTS = ((2, 2, 6, 3), (2, 3, 7, 3))
_GROWTH = 16  # positions; few, since the graph copies the whole cache at every step


@dataclass(frozen=True)
class Metadata:
    """What the encoder's file says of the model."""

    layers: int
    heads: int
    head_size: int
    context: int
    cmvn: kaldi.Cmvn

    @classmethod
    def read(cls, encoder: Path) -> "Metadata":
        found = {entry.key: entry.value for entry in read_outline(encoder).metadata_props}
        try:
            sizes = [int(found[key]) for key in ("num_decoder_layers", "num_head", "head_dim", "max_len")]
            cmvn = kaldi.Cmvn.of(found["cmvn_mean"].split(","), found["cmvn_inv_stddev"].split(","))
        except (KeyError, ValueError) as error:
            raise _not_an_export(encoder.parent) from error
        if found.get("model_type") != _MODEL_TYPE or min(sizes) < 1:
            raise _not_an_export(encoder.parent)
        layers, heads, head_size, context = sizes
        return cls(layers, heads, head_size, context, cmvn)


class ExportedFireRed(FireRedBase):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder / firered_files.EXPORT_TOKENS)
        graphs = firered_files.graphs(firered_files.names_in(folder))
        self.graph_files = {part: folder / name for part, name in graphs.items()}

    def exported(self, programs: Mapping[Part, Program]) -> "_Networks":
        encoder, decoder = programs["encoder"], programs["decoder"]
        if tuple(map(len, (encoder.inputs, encoder.outputs, decoder.inputs, decoder.outputs))) not in _PORTS:
            raise _not_an_export(self.graph_files["encoder"].parent)
        return _Networks(encoder, decoder, self._metadata)

    def encoder_inputs(self, samples: Floats) -> Arrays:
        features = self._features(samples, self._metadata.cmvn)
        return {"x": features[None], "x_len": np.array([len(features)], np.int64)}

    def _context(self) -> int:
        return self._metadata.context

    @cached_property
    def _metadata(self) -> Metadata:
        """Not read when the folder is opened, which a download does before the graphs have come."""
        return Metadata.read(self.graph_files["encoder"])


class _Networks:
    """The decoder takes one token of one sequence, and leaves a new cache, so that sequences can share an old one."""

    def __init__(self, encoder: Program, decoder: Program, metadata: Metadata) -> None:
        self._encoder, self._decoder, self._metadata = encoder, decoder, metadata
        self._memory: Sequence[Floats] = ()  # keys, values, and perhaps the mask
        self._caches: list[Sequence[Floats]] = []  # each sequence's keys and values
        self._length = 0

    def encode(self, inputs: Arrays, cancel: Cancel) -> None:
        self._memory, sizes = _run(self._encoder, [*inputs.values()], cancel), self._metadata
        capacity = [*self._decoder.inputs.values()][1].shape[2] or _GROWTH  # older exports fix it
        empty = np.zeros((sizes.layers, 1, capacity, sizes.heads, sizes.head_size), np.float32)
        self._caches, self._length = [(empty, empty)], 0

    def extend(self, tokens: Sequence[Sequence[int]], cancel: Cancel) -> Floats:
        (keys, values, *mask), last = self._memory, []
        for row, sequence in enumerate(tokens):
            for offset, token in enumerate(sequence, self._length):
                new, place = np.array([[token]], np.int64), np.array([offset], np.int64)
                cache = [_with_room(each, offset) for each in self._caches[row]]
                logits, *cache = _run(self._decoder, [new, *cache, keys, values, place, *mask], cancel)
                self._caches[row] = cache
            last.append(logits[0, -1])
        self._length += len(tokens[0])
        return np.stack(last)

    def reorder(self, rows: Sequence[int]) -> None:
        self._caches = [self._caches[row] for row in rows]


def _with_room(cache: Floats, offset: int) -> Floats:
    return cache if offset < cache.shape[2] else np.pad(cache, ((0, 0), (0, 0), (0, _GROWTH), (0, 0), (0, 0)))


def _run(program: Program, inputs: Sequence[NDArray[Any]], cancel: Cancel) -> list[Floats]:
    return [*program.run(dict(zip(program.inputs, inputs, strict=True)), cancel).values()]


def _not_an_export(folder: Path) -> ModelError:
    return ModelError(
        tr(
            "The graphs in {folder} are not sherpa-onnx's export of FireRedASR-AED, the only one of its exports that "
            "runs here.",
            folder=folder,
        )
    )
