"""Qwen3-VL: a whole picture in its own shape, whose tokens know their row and column, and a Qwen3 decoder."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import Protocol

import numpy as np
from PIL import Image

from desktop_vlm.families.family import (
    Control,
    Family,
    Feature,
    Messages,
    Part,
    Piece,
    Pixels,
    Position,
    Tile,
    pieces_of,
)
from desktop_vlm.families.image_processor import CLIP_MEAN, CLIP_SPREAD, ImageProcessor, preprocessing
from desktop_vlm.graph.attention import Heads
from desktop_vlm.graph.builder import Graph, Value
from desktop_vlm.graph.weights import Arrays, Checkpoint, EmbeddingTable, Floats, Weights
from desktop_vlm.networks import blocks
from desktop_vlm.networks.blocks import output_head
from desktop_vlm.networks.config import Config
from desktop_vlm.networks.qwen3 import Qwen3
from desktop_vlm.networks.qwen3_vision import Qwen3Vision
from desktop_vlm.types import Detail

_START, _END = Control("<|im_start|>"), Control("<|im_end|>")
_OPEN, _CLOSE = Control("<|vision_start|>"), Control("<|vision_end|>")
_TAGS = [Control(f"<{slash}{name}>") for name in ("think", "tool_call", "tool_response") for slash in ("", "/")]
_TOWER, _LANGUAGE = ("model.visual", "visual"), ("model.language_model", "model")
# Attention's cost goes with the square of these. The publisher allows 16,384, which would take a CPU half an hour.
_MOST_TOKENS: dict[Detail, int] = {"low": 256, "auto": 768, "high": 4096}


class _Text(Protocol):
    @property
    def width(self) -> int: ...

    @property
    def vocabulary(self) -> int: ...

    @property
    def heads(self) -> Heads: ...


class QwenFamily(Family):
    """All but the decoder's network, which is where Qwen3.5 differs."""

    takes_text = True
    sampling = MappingProxyType(
        {"temperature": 0.7, "top_p": 0.8, "top_k": 20, "presence_penalty": 1.5}
    )  # for pictures

    def __init__(self, folder: Path, config: Config, vision: Qwen3Vision, text: _Text, placeholder: int) -> None:
        self._vision, self._text = vision, text
        (config / "vision_config").require("out_hidden_size", self._text.width)
        self._is_tied = config.flag("tie_word_embeddings", (config / "text_config").flag("tie_word_embeddings", False))
        self._step = self._vision.patch * self._vision.merge  # pixels along a token's side

        settings = preprocessing(folder)
        self._image_processor = ImageProcessor.from_config(settings, Image.Resampling.BICUBIC, CLIP_MEAN, CLIP_SPREAD)
        # Whatever their names, these are areas.
        self._least = settings.count("min_pixels", (settings / "size").count("shortest_edge", 65536))
        self._most = settings.count("max_pixels", (settings / "size").count("longest_edge", 16777216))

        self.context = self._text.heads.context
        self.placeholder = config.index("image_token_id", placeholder)
        self.stops = [_END, Control("<|endoftext|>")]
        self.controls = [_START, _OPEN, _CLOSE, Control("<|image_pad|>"), *self.stops, *_TAGS]

    def part_of(self, weight: str) -> Part:
        return "encoder" if weight.startswith(_TOWER) else "decoder"

    def build(self, part: Part, graph: Graph, checkpoint: Checkpoint) -> None:
        w = Weights(checkpoint)
        if part == "encoder":
            blocks.write_features(self._vision(graph, w.either(*_TOWER)), "tokens")
        else:
            language = w.either(*_LANGUAGE)
            head = output_head(w / "lm_head", language / "embed_tokens", self._is_tied)
            network = partial(self._logits, w=language, head=head)
            blocks.write_decoder(graph, checkpoint, self.embedding_table(w), network)

    def embedding_table(self, w: Weights) -> EmbeddingTable:
        return (w.either(*_LANGUAGE) / "embed_tokens").table(self._text.vocabulary, self._text.width)

    def split(self, picture: Image.Image, detail: Detail) -> list[Piece]:
        across, down = self._grid(picture.size, detail)
        pixels = np.asarray(self._image_processor.resize(picture, across * self._step, down * self._step))
        return [_OPEN, Tile(pixels, across * down), _CLOSE]

    def shows_more(self, size: tuple[int, int], detail: Detail) -> bool:
        return self._grid(size, detail) != self._grid(size, "high")

    def encoder_inputs(self, tile: Pixels) -> Arrays:
        return self._vision.inputs(self._image_processor.values(tile))

    def prompt(self, messages: Messages) -> list[Piece]:
        pieces: list[Piece] = []
        for message in messages:
            pieces += [_START, f"{message.role}\n", *pieces_of(message)]
            if message.text:
                pieces += [message.text, _END, "\n"]
        return [*pieces, _START, "assistant\n"] if messages[-1].text else pieces

    def decoder_inputs(self, positions: Sequence[Position], rows: Sequence[Floats]) -> Arrays:
        width = self._text.width
        wide = np.zeros((len(rows), (1 + len(self._vision.deep_layers)) * width), np.float32)
        for target, row in zip(wide, rows, strict=True):
            target[: len(row)] = row  # a token has no deep features
        coordinates = np.array(self._coordinates(positions)[-len(rows) :], np.int32)
        return {"embeddings": wide[:, :width], "deep_features": wide[:, width:], "coordinates": coordinates}

    @abstractmethod
    def _logits(self, x: Value, w: Weights, head: Weights) -> Value: ...

    def _coordinates(self, positions: Sequence[Position]) -> list[tuple[int, int, int]]:
        """Time, row and column. A picture takes up as much time as its longer side has tokens."""
        now, coordinates = 0, []
        for position in positions:
            if isinstance(position, Feature):
                row, column = divmod(position.row, position.tile.pixels.shape[1] // self._step)
                coordinates.append((now, now + row, now + column))
                now += 1 + max(row, column) if position.row == position.tile.tokens - 1 else 0
            else:
                coordinates.append((now, now, now))
                now += 1
        return coordinates

    def _grid(self, size: tuple[int, int], detail: Detail) -> tuple[int, int]:
        """Tokens across and down, rounded as the publisher does."""
        most = min(self._most, _MOST_TOKENS[detail] * self._step**2)
        area, step, least = math.prod(size), self._step, min(self._least, most)
        across, down = (round(side / step) for side in size)
        if across * down * step**2 > most:
            across, down = (max(1, math.floor(side / math.sqrt(area / most) / step)) for side in size)
        elif across * down * step**2 < least:
            across, down = (math.ceil(side * math.sqrt(least / area) / step) for side in size)
        # A strip that is thinner than a token, which the publisher refuses, would have no bound.
        longest = max(1, most // step**2)
        return min(across, longest), min(down, longest)


class Qwen3VL(QwenFamily):
    def __init__(self, folder: Path) -> None:
        config = Config.read(folder / "config.json")
        vision = Qwen3Vision.from_config(config / "vision_config")
        self._network = Qwen3.from_config(config / "text_config")
        super().__init__(folder, config, vision, self._network, placeholder=151655)

    def _logits(self, x: Value, w: Weights, head: Weights) -> Value:
        return self._network(x, w, head, depth=len(self._vision.deep_layers))
