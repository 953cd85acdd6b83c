"""BLIP-2: a vision transformer, a Q-Former that sums it up in a few tokens, and OPT or T5."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from desktop_vlm.families.family import (
    Control,
    Family,
    Messages,
    Part,
    Piece,
    Pixels,
    Tile,
    pieces_of,
    since_newest_picture,
)
from desktop_vlm.families.image_processor import CLIP_MEAN, CLIP_SPREAD, ImageProcessor, preprocessing
from desktop_vlm.families.intents import style_of
from desktop_vlm.graph.builder import Graph
from desktop_vlm.graph.linear import linear
from desktop_vlm.graph.weights import Arrays, Checkpoint, EmbeddingTable, Weights
from desktop_vlm.networks import blocks
from desktop_vlm.networks.blocks import output_head
from desktop_vlm.networks.config import Config
from desktop_vlm.networks.eva import Eva
from desktop_vlm.networks.opt import Opt
from desktop_vlm.networks.qformer import QFormer
from desktop_vlm.networks.t5 import T5
from desktop_vlm.types import Detail
from desktop_vlm.wording import one_line

_MARK = Control("</s>")  # begins OPT's text, and ends T5's
_NEW_LINE = Control("Ċ")  # as a byte-level vocabulary spells it
_LANGUAGE = "language_model"


class Blip2(Family):
    """What both language models share."""

    knows_only_english = True

    def __init__(self, folder: Path, width: int) -> None:
        config = Config.read(folder / "config.json")
        self._vision = Eva.from_config(config / "vision_config")
        self._qformer = QFormer.from_config(config / "qformer_config")
        self._queries, self._width = config.count("num_query_tokens", 32), width
        self._image_processor = ImageProcessor.from_config(
            preprocessing(folder), Image.Resampling.BICUBIC, CLIP_MEAN, CLIP_SPREAD
        )
        self.placeholder = config.index("image_token_index", 0)  # the first releases had no such token
        self.controls = [_MARK, Control("<image>")]

    def part_of(self, weight: str) -> Part:
        if weight.startswith("vision_model."):
            return "encoder"
        return "decoder" if weight.startswith(f"{_LANGUAGE}.") else "bridge"

    def build(self, part: Part, graph: Graph, checkpoint: Checkpoint) -> None:
        w, vision = Weights(checkpoint), self._vision
        if part == "encoder":
            blocks.write_features(
                vision(blocks.square_pixels(graph, vision.side), w / "vision_model"), vision.positions
            )
        elif part == "bridge":
            patches = graph.input("patches", [1, vision.positions, vision.width])
            queries = graph.constant(w.array("query_tokens", 1, self._queries, self._qformer.width))
            gathered = self._qformer(queries, patches, w / "qformer")
            blocks.write_features(linear(gathered, (w / "language_projection", self._width), bias=True), self._queries)
        else:
            self._build_language(part, graph, w)

    def split(self, picture: Image.Image, detail: Detail) -> list[Piece]:
        side = self._vision.side
        return [Tile(np.asarray(self._image_processor.resize(picture, side, side)), self._queries)]

    def encoder_inputs(self, tile: Pixels) -> Arrays:
        return {"pixel_values": self._image_processor.values(tile)[None]}

    def prompt(self, messages: Messages) -> list[Piece]:
        """A caption is what it writes when asked nothing. A question follows the earlier ones, as its makers did it."""
        messages = since_newest_picture(messages)
        tiles, last = pieces_of(messages[0]), messages[-1]
        if not last.text or (last.style or style_of(last.text)) in ("alt", "short", "detailed"):
            return [*tiles, *self._framed("")]
        turns = (
            f"Question: {one_line(each.text)} Answer:" if each.role == "user" else f"{one_line(each.text).rstrip('.')}."
            for each in messages
        )
        return [*tiles, *self._framed(" ".join(turns))]

    def _build_language(self, part: Part, graph: Graph, w: Weights) -> None:
        raise NotImplementedError

    def _framed(self, text: str) -> list[Piece]:
        raise NotImplementedError


class Blip2Opt(Blip2):
    parts = ("encoder", "bridge", "decoder")

    def __init__(self, folder: Path, language: Config) -> None:
        self._text, self._is_tied = Opt.from_config(language), language.flag("tie_word_embeddings", True)
        super().__init__(folder, self._text.width)
        self.context, self.stops = self._text.heads.context, [_NEW_LINE, _MARK]

    def embedding_table(self, w: Weights) -> EmbeddingTable:
        return (w / _LANGUAGE / "model.decoder.embed_tokens").table(self._text.vocabulary, self._text.width)

    def _build_language(self, part: Part, graph: Graph, w: Weights) -> None:
        body = w / _LANGUAGE / "model.decoder"
        head = output_head(w / _LANGUAGE / "lm_head", body / "embed_tokens", self._is_tied)
        blocks.write_decoder(graph, w.checkpoint, self.embedding_table(w), lambda x: self._text(x, body, head))

    def _framed(self, text: str) -> list[Piece]:
        return [_MARK, text]


class Blip2T5(Blip2):
    parts = ("encoder", "bridge", "reader", "decoder")
    reads_whole = True

    def __init__(self, folder: Path, language: Config) -> None:
        self._text = T5.from_config(language)
        super().__init__(folder, self._text.width)
        self.context, self.stops, self.start = self._text.heads.context, [_MARK], self._text.start

    def part_of(self, weight: str) -> Part:
        return "reader" if T5.is_encoders(weight.removeprefix(f"{_LANGUAGE}.")) else super().part_of(weight)

    def embedding_table(self, w: Weights) -> EmbeddingTable:
        return self._text.table(w / _LANGUAGE)

    def _build_language(self, part: Part, graph: Graph, w: Weights) -> None:
        if part == "reader":
            self._text.encode(graph, w / _LANGUAGE)
        else:
            blocks.write_decoder(graph, w.checkpoint, self.embedding_table(w), lambda x: self._text(x, w / _LANGUAGE))

    def _framed(self, text: str) -> list[Piece]:
        return [text, _MARK]


_KINDS: dict[str, Callable[[Path, Config], Family]] = {"opt": Blip2Opt, "t5": Blip2T5, "mt5": Blip2T5}


def open_blip2(folder: Path) -> Family:
    language = Config.read(folder / "config.json") / "text_config"
    return language.choice("model_type", _KINDS, "opt")(folder, language)
