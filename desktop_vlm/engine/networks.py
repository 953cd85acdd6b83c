"""A bundle's graphs, opened on a device and joined up."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from desktop_vlm.backends.devices import Device
from desktop_vlm.backends.protocols import NOTHING, Decoder, Encoder, ExtraInputs
from desktop_vlm.backends.recurrent import with_states
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine.compiled import CompiledModels
from desktop_vlm.engine.exported import open_export
from desktop_vlm.engine.graphs import edition, ensure_graphs, graph_folder, site_of
from desktop_vlm.families.family import Family, Part
from desktop_vlm.graph.weights import Arrays, Checkpoint, Floats, Weights
from desktop_vlm.models.bundle import Bundle
from desktop_vlm.progress import Progress, Report


class EncoderDecoder:
    """What is read first, one sequence, goes to the reader. The decoder then begins with the embedding `start`."""

    def __init__(self, reader: Encoder, decoder: Decoder, start: Floats) -> None:
        self._reader, self._decoder, self._start = reader, decoder, start
        self._memory = NOTHING
        self._prompt = 0

    @property
    def length(self) -> int:
        return self._decoder.length and self._prompt + self._decoder.length - 1

    def extend(self, embeddings: Floats, cancel: Cancel, extra_inputs: ExtraInputs = NOTHING) -> Floats:
        if not self.length:
            self._prompt = embeddings.shape[1]
            inputs = {"embeddings": embeddings, "positions": np.arange(self._prompt, dtype=np.int32)}
            self._memory = ExtraInputs(whole={"memory": self._reader.encode(inputs, cancel)})
            embeddings = self._start[None, None]
        return self._decoder.extend(embeddings, cancel, self._memory)

    def rewind(self, length: int) -> None:
        self._decoder.rewind(max(0, length - self._prompt + 1))

    def reorder(self, rows: Sequence[int]) -> None:
        self._decoder.reorder(rows)


T = TypeVar("T")


@dataclass(frozen=True)
class Networks:
    encoder: Encoder  # a tile to the features that take tokens' places
    embed: Callable[[int], Floats]
    decoder: Decoder
    edition: str  # tells this encoder's features from another's


@dataclass(frozen=True)
class BridgedEncoder:
    encoder: Encoder
    bridge: Encoder

    def encode(self, inputs: Arrays, cancel: Cancel) -> Floats:
        return self.bridge.encode({"patches": self.encoder.encode(inputs, cancel)[None]}, cancel)


def open_networks(
    bundle: Bundle, family: Family, device: Device, precision: str, cancel: Cancel, report: Report
) -> Networks:
    compiled = CompiledModels(bundle.key, cancel, report)
    if bundle.export:
        device.probe()
        report(Progress("load"))
        place = bundle.cache / edition(bundle) / "compiled"
        opened = open_export(bundle.export, family, device, compiled, place, cancel)
        return _join(family, *opened, f"{device.name} {place.parts[-3:]} {_of_features(compiled.builds)}")
    sites = {part: site_of(part, device.precisions[precision]) for part in family.parts}
    # The probe imports the runtime, which is one core's work, and fails before any time goes into building.
    targets = {part: site.target for part, site in sites.items()}
    builds = ensure_graphs(bundle, family, targets, cancel, report, meanwhile=device.probe)
    report(Progress("load"))

    def open_part(part: Part, opener: Callable[[Path, Path | None], T]) -> T:
        folder = graph_folder(bundle, part, targets[part])  # compiled models lie in it, and so are cleared with it
        return compiled.open(part, sites[part], folder / "compiled", partial(opener, folder))

    with ThreadPoolExecutor(1) as pool:
        # Opening is one core's work. A driver is given one thing at a time, though.
        open_decoder = partial(open_part, "decoder", sites["decoder"].open_decoder)
        opening = None if device.accelerator else pool.submit(open_decoder)
        plain: dict[str, Encoder] = {
            part: open_part(part, site.open_encoder) for part, site in sites.items() if part != "decoder"
        }
    decoder = with_states(opening.result() if opening else open_decoder(), family.states)
    checkpoint = Checkpoint(bundle.weights)
    embed = checkpoint.table(family.embedding_table(Weights(checkpoint)))
    return _join(family, plain, embed, decoder, f"{device.name} {_of_features(builds)} {_of_features(compiled.builds)}")


def _of_features(builds: Mapping[Part, str] | Mapping[str, str]) -> list[str]:
    """The builds of the parts that compute features."""
    return sorted(build for part, build in builds.items() if part in ("encoder", "bridge"))


def _join(
    family: Family, plain: Mapping[str, Encoder], embed: Callable[[int], Floats], decoder: Decoder, name: str
) -> Networks:
    return Networks(
        BridgedEncoder(plain["encoder"], plain["bridge"]) if "bridge" in plain else plain["encoder"],
        embed,
        EncoderDecoder(plain["reader"], decoder, embed(family.start)) if "reader" in plain else decoder,
        name,
    )
