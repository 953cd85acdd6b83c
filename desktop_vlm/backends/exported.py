"""`Encoder` and `Decoder` on a `Program` of any runtime. Names, shapes and types are read from the graph.

Our own encoders run this way too; our decoders have faster forms in each back end.
"""

import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from desktop_vlm.backends.faults import running
from desktop_vlm.backends.protocols import NOTHING, ExtraInputs, Program
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import ModelError
from desktop_vlm.graph.weights import Arrays, Floats
from desktop_vlm.language import tr

_PAST = re.compile(r"past_key_values\.(\d+\.(?:key|value))")
_HIDDEN = -30000.0  # leaves f16 room to add a score


def _run(program: Program, offered: Arrays, cancel: Cancel) -> dict[str, NDArray[Any]]:
    """With those of `offered` that the graph takes, each in the type that it wants."""
    if unknown := sorted(set(program.inputs) - set(offered)):
        raise _unsupported(tr("{graph} takes {names}", graph=program.name, names=", ".join(unknown)))
    feeds = {name: np.asarray(offered[name], port.dtype, order="C") for name, port in program.inputs.items()}
    return program.run(feeds, cancel)


def _require_rank(program: Program, name: str, ranks: Collection[int]) -> None:
    if name in program.inputs and (rank := len(program.inputs[name].shape)) not in ranks:
        raise _unsupported(tr("{graph} takes {name} with {rank} axes", graph=program.name, name=name, rank=rank))


def _unsupported(cause: str) -> ModelError:
    return ModelError(
        tr("{cause}, so it is not a kind of export that runs here. Use the model that it was made from.", cause=cause)
    )


class ExportedEncoder:
    """`patches` is how many a tile has along a side, for graphs that take their mask. `factor` scales the result."""

    def __init__(self, program: Program, patches: int = 0, factor: float = 1) -> None:
        self._program, self._patches, self._factor = program, patches, np.float32(factor)

    @running()
    def encode(self, inputs: Arrays, cancel: Cancel) -> Floats:
        offered = dict(inputs)
        if "embeddings" in inputs:
            offered["inputs_embeds"] = inputs["embeddings"]
        if "pixel_values" in inputs and "pixel_values" in self._program.inputs:
            offered |= self._whole_tile(inputs["pixel_values"])
        results = _run(self._program, offered, cancel)
        result = results.get("image_features", next(iter(results.values())))
        features: Floats = (result[0] if result.ndim > 2 else result).astype(np.float32) * self._factor
        return features

    def _whole_tile(self, pixels: Floats) -> Arrays:
        """Some graphs take a list of tiles for each prompt, and masks for padding, of which a tile has none."""
        if len(self._program.inputs["pixel_values"].shape) == pixels.ndim + 1:
            pixels = pixels[None]
        inputs = {"pixel_values": pixels, "pixel_attention_mask": np.ones(pixels.shape[:-3] + pixels.shape[-2:], bool)}
        if self._patches:
            inputs["patch_attention_mask"] = np.ones((1, self._patches, self._patches), bool)
            inputs["patch_position_ids"] = np.arange(self._patches**2)[None]
        return inputs


class ExportedTable:
    """A token's embedding."""

    def __init__(self, program: Program) -> None:
        self._program, self.factor = program, 1.0

    @running()
    def __call__(self, token: int) -> Floats:
        ids = np.array([[token]])
        result = next(iter(_run(self._program, {"input_ids": ids, "input": ids}, Cancel()).values()))
        row: Floats = result.reshape(-1).astype(np.float32) * np.float32(self.factor)
        return row


class ExportedDecoder:
    """The cache goes in and out of each run, unless the graph keeps it as state, as optimum-intel's do.

    With `prefix`, what an empty cache is given is attended in both directions. Positions count from `first`.
    `heads` is their number and size in the cache, in case the graph does not say.
    """

    def __init__(self, program: Program, prefix: bool, first: int, heads: tuple[int, int]) -> None:
        self._program, self._prefix, self._first, self._heads = program, prefix, first, heads
        self._presents = {name: f"present.{past[1]}" for name in program.inputs if (past := _PAST.fullmatch(name))}
        _require_rank(program, "attention_mask", (2, 4))
        _require_rank(program, "position_ids", (2,))
        if "inputs_embeds" not in program.inputs:
            raise _unsupported(tr("{graph} takes no inputs_embeds", graph=program.name))
        if lacking := sorted({"logits", *self._presents.values()} - set(program.outputs)):
            raise _unsupported(tr("{graph} gives no {name}", graph=program.name, name=lacking[0]))
        if not (self._presents or "beam_idx" in program.inputs):
            raise _unsupported(tr("{graph} has no cache", graph=program.name))
        for name in self._presents:
            _require_rank(program, name, (4,))
        self._cache: Arrays = {}  # each [rows, heads, positions, size]; rewinds and reorders wait for the next run
        self._rows = np.arange(0)
        self._stored: int | None = 0  # positions in the graph's state; None after a run that did not end
        self.length = 0

    @running()
    def extend(self, embeddings: Floats, cancel: Cancel, extra_inputs: ExtraInputs = NOTHING) -> Floats:
        batch, new, _ = embeddings.shape
        start = self.length
        # A prefix model's graph may let all of one run see one another, and fused attention refuses this of a batch.
        step = 1 if start and (self._prefix or batch > 1) else new
        try:
            for at in range(0, new, step):
                results = self._step(embeddings[:, at : at + step], cancel, extra_inputs[np.s_[:, at : at + step]])
        except BaseException:
            self.rewind(start)
            raise
        logits: Floats = results["logits"].reshape(batch, -1, results["logits"].shape[-1])[:, -1].astype(np.float32)
        return logits

    def rewind(self, length: int) -> None:
        self.length = min(self.length, length)

    def reorder(self, rows: Sequence[int]) -> None:
        if self.length:
            self._rows = self._rows[list(rows)]

    @running()
    def sees_ahead(self, rows: Floats, cancel: Cancel) -> bool:
        """Whether what the graph makes of the first of three embeddings depends on which of the others follows."""
        seen = []
        for second in (1, 2):
            results = self._step(rows[None, [0, second]], cancel, NOTHING)
            seen.append([results[name][0, :, 0].astype(np.float32) for name in self._presents.values()])
            self.rewind(0)
        return not np.allclose(seen[0], seen[1], rtol=1e-3, atol=1e-4)

    def _step(self, embeddings: Floats, cancel: Cancel, extra_inputs: ExtraInputs) -> Arrays:
        cancel.check()
        batch, new, _ = embeddings.shape
        start, unmoved = self.length, np.arange(batch)
        rows = self._rows if start else unmoved
        offered = {
            "inputs_embeds": embeddings,
            "attention_mask": self._mask(batch, start, new),
            "position_ids": np.tile(self._first + np.arange(start, start + new), (batch, 1)),
            "use_cache_branch": np.array([start > 0]),
            "num_logits_to_keep": np.array(1),
            "beam_idx": rows,
            **{name: self._past(name, rows) for name in self._presents},
            **extra_inputs.inputs,
        }
        if not self._presents:
            if not start or start != self._stored:
                self._program.cut_state(start)
            # A run that is cut short leaves the layers' states at odds. One step is worth waiting for.
            self.length, self._stored, cancel = 0, None, cancel if new > 1 else Cancel()
        results = _run(self._program, offered, cancel)
        for name in extra_inputs.inputs.keys() & results.keys():
            extra_inputs.inputs[name][...] = results[name]
        self._cache = {past: results[present] for past, present in self._presents.items()}
        self.length = self._stored = start + new
        self._rows = unmoved
        return results

    def _past(self, name: str, rows: NDArray[Any]) -> NDArray[Any]:
        if not self.length:
            _, heads, _, size = self._program.inputs[name].shape
            return np.zeros((len(rows), heads or self._heads[0], 0, size or self._heads[1]))
        past = self._cache[name][:, :, : self.length]
        return past if np.array_equal(rows, np.arange(len(past))) else past[rows]

    def _mask(self, batch: int, start: int, new: int) -> NDArray[Any]:
        port = self._program.inputs.get("attention_mask")
        if port is None or len(port.shape) == 2:
            return np.ones((batch, start + new), np.int64)
        seen = np.tile(np.tri(new, start + new, start, bool) | (self._prefix and not start), (batch, 1, 1, 1))
        return np.where(seen, 0, _HIDDEN) if port.dtype.kind == "f" else seen
