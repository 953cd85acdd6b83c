"""SmolVLM (`idefics3`): SigLIP on square tiles, a pixel shuffle, and a Llama decoder."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from desktop_vlm.families.family import Control, Detail, Exchange, Part, Piece, Pixels, Tile
from desktop_vlm.graph.builder import Graph, Value
from desktop_vlm.graph.linear import linear
from desktop_vlm.graph.weights import Checkpoint, Floats, Weights
from desktop_vlm.networks.config import Config
from desktop_vlm.networks.llama import Llama
from desktop_vlm.networks.siglip import Siglip

_AROUND = Control("<fake_token_around_image>")
_WHOLE = Control("<global-img>")
_END = Control("<end_of_utterance>")
_MARKED = range(1, 7)  # rows and columns that have a marker
_MILD_SHRINK = 1.25  # `auto` shrinks a picture by this much rather than pay for more tiles


def _marker(row: int, column: int) -> Control:
    return Control(f"<row_{row}_col_{column}>")


class SmolVLM:
    def __init__(self, folder: Path) -> None:
        config = Config.read(folder / "config.json")
        self._vision = Siglip.from_config(config / "vision_config")
        self._text = Llama.from_config(config / "text_config")
        self._shuffle = config.count("scale_factor", 2)
        self._head = "model.text_model.embed_tokens" if config.flag("tie_word_embeddings", False) else "lm_head"

        preprocessing = _preprocessing(folder)
        (preprocessing / "max_image_size").require("longest_edge", self._vision.side)
        self._longest = (preprocessing / "size").count("longest_edge")
        if self._longest > len(_MARKED) * self._vision.side:
            raise (preprocessing / "size").fault("longest_edge", f"at most {len(_MARKED)} tiles")
        self._splits = preprocessing.flag("do_image_splitting", True)
        self._mean = np.array(preprocessing.triple("image_mean", 0.5), np.float32)
        self._spread = np.array(preprocessing.triple("image_std", 0.5), np.float32)

        self._start = Control("<|im_start|>")
        self.context = self._text.heads.context
        self.tile_side = self._vision.side
        self.tile_tokens = (self._vision.side // self._vision.patch // self._shuffle) ** 2
        self.placeholder = Control("<image>")
        self.stops: Sequence[Control] = [_END]
        self.controls: Sequence[Control] = [self._start, self.placeholder, _AROUND, _WHOLE, _END]
        self.controls += [_marker(row, column) for row in _MARKED for column in _MARKED]

    def part_of(self, weight: str) -> Part:
        return "encoder" if weight.startswith(("model.vision_model.", "model.connector.")) else "decoder"

    def build(self, part: Part, graph: Graph, checkpoint: Checkpoint) -> None:
        w, width = Weights(checkpoint), self._text.width
        if part == "encoder":
            pixels = graph.input("pixel_values", [1, 3, self.tile_side, self.tile_side])
            merged = self._pixel_shuffle(self._vision(pixels, w / "model.vision_model"))
            features = linear(merged, (w / "model.connector.modality_projection.proj", width), delicate=True)
            graph.output("features", features.cast(np.float32), [1, self.tile_tokens, width])
        else:
            checkpoint.claim(*self.embedding_table())
            checkpoint.excuse("lm_head.weight")  # a tied model may have saved a copy
            embeddings = graph.input("embeddings", ["batch", "new", width])
            logits = self._text(embeddings, w / "model.text_model", w / self._head)
            graph.output("logits", logits.cast(np.float32), ["batch", 1, self._text.vocabulary])

    def embedding_table(self) -> tuple[str, tuple[int, int]]:
        return "model.text_model.embed_tokens.weight", (self._text.vocabulary, self._text.width)

    def split(self, picture: Image.Image, detail: Detail) -> list[Piece]:
        side = self.tile_side
        if detail == "high":
            # The publisher resizes twice, and each resizing leaves its trace in the pixels.
            picture = _resize(picture, *_with_longest_edge(picture.size, self._longest))
            columns, rows = (math.ceil(length / side) if self._splits else 1 for length in picture.size)
        elif detail == "auto" and self._splits:
            shrink = max(_MILD_SHRINK, max(picture.size) / self._longest)
            columns, rows = (math.ceil(round(length / shrink / side, 6)) or 1 for length in picture.size)
        else:
            columns = rows = 1
        picture = _resize(picture, columns * side, rows * side)
        pieces: list[Piece] = []
        if columns * rows > 1:
            pixels = np.asarray(picture)
            for row in range(rows):
                for column in range(columns):
                    tile = pixels[row * side : (row + 1) * side, column * side : (column + 1) * side]
                    pieces += [_AROUND, _marker(row + 1, column + 1), Tile(tile)]
                pieces.append("\n")
            pieces.append("\n")
        return [*pieces, _AROUND, _WHOLE, Tile(np.asarray(_resize(picture, side, side))), _AROUND]

    def pixel_values(self, tile: Pixels) -> Floats:
        values = (tile / np.float32(255) - self._mean) / self._spread
        return np.ascontiguousarray(values.transpose(2, 0, 1)[None], np.float32)

    def prompt(self, exchanges: Sequence[Exchange]) -> list[Piece]:
        pieces: list[Piece] = [self._start]
        for exchange in exchanges:
            pieces.append("User:" if exchange.pictures else "User: ")
            for picture in exchange.pictures:
                pieces += picture
            if exchange.question is not None:
                pieces += [exchange.question, _END, "\nAssistant:"]
            if exchange.answer is not None:
                pieces += [f" {exchange.answer}", _END, "\n"]
        return pieces

    def _pixel_shuffle(self, x: Value) -> Value:
        """Lay each square of neighbouring patches end to end: [1, patches, width] to [1, tokens, factor² * width]."""
        factor, across = self._shuffle, math.isqrt(self.tile_tokens)
        squares = x.reshape(across, factor, across, factor * x.width).transpose(0, 2, 1, 3)
        return squares.reshape(1, self.tile_tokens, factor * factor * x.width)


def _preprocessing(folder: Path) -> Config:
    """transformers 5 saves these settings inside processor_config.json."""
    newer = folder / "processor_config.json"
    if newer.exists() and (nested := Config.read(newer) / "image_processor").values:
        return nested
    return Config.read(folder / "preprocessor_config.json")


def _with_longest_edge(size: tuple[int, int], longest: int) -> tuple[int, int]:
    """The publisher's rounding: down, then up to an even number."""
    width, height = size
    ratio = width / height
    short = int(longest / ratio) if width >= height else int(longest * ratio)
    short = max(1, short + short % 2)
    return (longest, short) if width >= height else (short, longest)


def _resize(picture: Image.Image, width: int, height: int) -> Image.Image:
    return picture.resize((width, height), Image.Resampling.LANCZOS)
