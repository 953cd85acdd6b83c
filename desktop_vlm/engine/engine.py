"""One loaded model, answering one question at a time."""

import time
from collections.abc import Callable, Sequence

import numpy as np

from desktop_vlm import paths
from desktop_vlm.backends.devices import DEVICES
from desktop_vlm.cancel import Cancel
from desktop_vlm.decoding.loop import generate
from desktop_vlm.decoding.vocabulary import Vocabulary
from desktop_vlm.engine.features import FeatureCache
from desktop_vlm.engine.graphs import ensure_graphs, graph_folders
from desktop_vlm.engine.messages import Ask, Event, Load, Planned, Token
from desktop_vlm.engine.prompts import Feature, Position, Prompts
from desktop_vlm.errors import DeviceError
from desktop_vlm.families.registry import open_family
from desktop_vlm.graph.weights import Checkpoint, Floats
from desktop_vlm.progress import Progress

Emit = Callable[[Event], None]

_CHUNK = 256  # positions read at once: bounds the runtime's scratch memory, and the work that a Stop throws away


class Engine:
    def __init__(self, load: Load, cancel: Cancel, emit: Emit) -> None:
        bundle, device = load.bundle, DEVICES[load.device]
        self.family = family = open_family(bundle.folder)
        self.vocabulary = Vocabulary(bundle.folder / "tokenizer.json", (token.name for token in family.controls))
        self._stops = {self.vocabulary.control(token.name) for token in family.stops}
        self._placeholder = self.vocabulary.control(family.placeholder.name)
        self.prompts = Prompts(family, self.vocabulary)

        self._device, self.precision = load.device, load.precision
        encoder, decoder = sites = device.precisions[load.precision]
        device.probe()  # before the time goes into graphs
        ensure_graphs(bundle, family, {"encoder": encoder.target, "decoder": decoder.target}, cancel, emit)
        emit(Progress("load"))
        encoder_folder, decoder_folder = graph_folders(bundle, sites)
        self.encoder = encoder.open_encoder(encoder_folder)
        self.decoder = decoder.open_decoder(decoder_folder)
        self.embed = Checkpoint(bundle.weights).table(*family.embedding_table())

        disk = paths.cache() / "features" if load.cache else None
        self._features = FeatureCache(f"{device.name} {encoder_folder.parts[-3:]}", family.tile_tokens, disk)
        self._held: list[Position] = []  # what the decoder's cache holds

    def answer(self, ask: Ask, cancel: Cancel, emit: Emit) -> None:
        prompt = self.prompts.make(ask)
        positions = [*prompt.positions, *ask.begun]
        self._rewind_to_shared_start(positions[:-1])  # the last is read again if need be, for its logits
        tokens = [self._placeholder if isinstance(position, Feature) else position for position in prompt.positions]
        tiles = tokens.count(self._placeholder) // self.family.tile_tokens
        emit(Planned(self._device, tokens, len(self._held), tiles, prompt.forgotten, prompt.pictures_forgotten))
        logits = self._read(positions[len(self._held) :], cancel, emit)
        if ask.turns[-1].question is None:
            return

        def step(token: int) -> Floats:
            return self._extend([token], [self.embed(token)], cancel)

        writer = self.vocabulary.writer()
        for token in ask.begun:
            writer.add(token)
        room = self.family.context - len(prompt.positions)
        now = time.perf_counter()
        for choice in generate(logits, step, ask.sampling, self._stops, room, ask.begun):
            before, now = now, time.perf_counter()
            emit(Token(choice.token, choice.log_probability, writer.add(choice.token), choice.stop, now - before))

    def _rewind_to_shared_start(self, positions: Sequence[Position]) -> None:
        limit = min(self.decoder.length, len(positions))
        shared = next((index for index in range(limit) if self._held[index] != positions[index]), limit)
        self.decoder.rewind(shared)
        del self._held[shared:]

    def _read(self, positions: Sequence[Position], cancel: Cancel, emit: Emit) -> Floats:
        has_tiles = any(isinstance(position, Feature) for position in positions)
        rows: list[Floats] = []
        for index, position in enumerate(positions):
            if not rows or (isinstance(position, Feature) and position.row == 0):
                emit(Progress("encode" if has_tiles else "read", index, len(positions)))
            rows.append(self._row(position, cancel))
            if len(rows) == _CHUNK or index == len(positions) - 1:
                logits = self._extend(positions[index + 1 - len(rows) : index + 1], rows, cancel)
                rows = []
        return logits

    def _row(self, position: Position, cancel: Cancel) -> Floats:
        if not isinstance(position, Feature):
            return self.embed(position)
        features = self._features.get(position.key)
        if features is None:
            features = finite(self.encoder.encode(self.family.pixel_values(position.tile.pixels), cancel))
            self._features.put(position.key, features)
        row: Floats = features[position.row]
        return row

    def _extend(self, positions: Sequence[Position], rows: Sequence[Floats], cancel: Cancel) -> Floats:
        logits: Floats = self.decoder.extend(np.stack(rows)[None], cancel)[0]
        self._held += positions
        return finite(logits)


def finite(values: Floats) -> Floats:
    if not np.isfinite(values).all():
        raise DeviceError("it returned values that are not numbers")
    return values
