"""SmolVLM (`idefics3`): SigLIP on square tiles, a pixel shuffle, and a Llama decoder."""

import math
from pathlib import Path

import numpy as np
from PIL import Image

from desktop_vlm.families.family import Control, ExportSpec, Family, Messages, Part, Piece, Pixels, Tile, pieces_of
from desktop_vlm.families.image_processor import ImageProcessor, preprocessing
from desktop_vlm.graph.builder import Graph, Value
from desktop_vlm.graph.linear import linear
from desktop_vlm.graph.weights import Arrays, Checkpoint, EmbeddingTable, Weights
from desktop_vlm.language import tr
from desktop_vlm.networks import blocks
from desktop_vlm.networks.blocks import output_head
from desktop_vlm.networks.config import Config
from desktop_vlm.networks.llama import Llama
from desktop_vlm.networks.siglip import Siglip
from desktop_vlm.pictures.content import amount_of_print
from desktop_vlm.types import Detail

_START = Control("<|im_start|>")
_AROUND = Control("<fake_token_around_image>")
_WHOLE = Control("<global-img>")
_END = Control("<end_of_utterance>")
_MARKED = range(1, 7)  # rows and columns that have a marker
_MILD_SHRINK = 1.25  # `auto` shrinks a picture by this much rather than pay for more tiles
_PAGE_TILES, _MOST_ENLARGED = 3, 4  # along a page's longer side; and its scale
_SLACK = 1.15  # what a page may be squeezed by: enough for 4:3 to take two rows of three


def _marker(row: int, column: int) -> Control:
    return Control(f"<row_{row}_col_{column}>")


class SmolVLM(Family):
    takes_text = True
    knows_only_english = True

    def __init__(self, folder: Path) -> None:
        config = Config.read(folder / "config.json")
        self._vision = Siglip.from_config(config / "vision_config")
        self._text = Llama.from_config(config / "text_config")
        self._shuffle = config.count("scale_factor", 2)
        self._is_tied = config.flag("tie_word_embeddings", False)
        self._tile_tokens = (self._vision.side // self._vision.patch // self._shuffle) ** 2

        settings = preprocessing(folder)
        (settings / "max_image_size").require("longest_edge", self._vision.side)
        self._longest = (settings / "size").count("longest_edge")
        if self._longest > len(_MARKED) * self._vision.side:
            raise (settings / "size").fault("longest_edge", tr("at most {limit} tiles", limit=len(_MARKED)))
        self._splits = settings.flag("do_image_splitting", True)
        self._image_processor = ImageProcessor.from_config(settings, Image.Resampling.LANCZOS)

        self.context = self._text.heads.context
        self.placeholder = config.index("image_token_id", 128257)
        self.stops = [_END]
        heads = self._text.heads
        self.exports = ExportSpec((heads.key_value, heads.size), patches=self._vision.side // self._vision.patch)
        markers = (_marker(row, column) for row in _MARKED for column in _MARKED)
        self.controls = [_START, Control("<image>"), _AROUND, _WHOLE, _END, *markers]

    def part_of(self, weight: str) -> Part:
        return "encoder" if weight.startswith(("model.vision_model.", "model.connector.")) else "decoder"

    def build(self, part: Part, graph: Graph, checkpoint: Checkpoint) -> None:
        w = Weights(checkpoint)
        if part == "encoder":
            patches = self._vision(blocks.square_pixels(graph, self._vision.side), w / "model.vision_model")
            projection = (w / "model.connector.modality_projection.proj", self._text.width)
            blocks.write_features(linear(self._pixel_shuffle(patches), projection), self._tile_tokens)
        else:
            language = w / "model.text_model"
            head = output_head(w / "lm_head", language / "embed_tokens", self._is_tied)
            blocks.write_decoder(graph, checkpoint, self.embedding_table(w), lambda x: self._text(x, language, head))

    def embedding_table(self, w: Weights) -> EmbeddingTable:
        return (w / "model.text_model.embed_tokens").table(self._text.vocabulary, self._text.width)

    def split(self, picture: Image.Image, detail: Detail) -> list[Piece]:
        side, resize = self._vision.side, self._image_processor.resize
        if detail == "high":
            # The publisher resizes twice, and each resizing leaves its trace in the pixels.
            picture = resize(picture, *_with_longest_edge(picture.size, self._longest))
            columns, rows = (math.ceil(length / side) if self._splits else 1 for length in picture.size)
        else:
            columns, rows = self._grid(picture) if detail == "auto" and self._splits else (1, 1)
        picture = resize(picture, columns * side, rows * side)
        pieces: list[Piece] = []
        if columns * rows > 1:
            pixels = np.asarray(picture)
            for row in range(rows):
                for column in range(columns):
                    tile = pixels[row * side : (row + 1) * side, column * side : (column + 1) * side]
                    pieces += [_AROUND, _marker(row + 1, column + 1), Tile(tile, self._tile_tokens)]
                pieces.append("\n")
            pieces.append("\n")
        return [*pieces, _AROUND, _WHOLE, Tile(np.asarray(resize(picture, side, side)), self._tile_tokens), _AROUND]

    def shows_more(self, size: tuple[int, int], detail: Detail) -> bool:
        return self._splits and detail != "high"

    def encoder_inputs(self, tile: Pixels) -> Arrays:
        return {"pixel_values": self._image_processor.values(tile)[None]}

    def prompt(self, messages: Messages) -> list[Piece]:
        pieces: list[Piece] = [_START]
        for message in messages:
            pieces += [message.role.capitalize(), ":" if message.pictures else ": ", *pieces_of(message)]
            if message.text:
                pieces += [message.text, _END, "\n"]
        return [*pieces, "Assistant:"] if messages[-1].text else pieces

    def _grid(self, picture: Image.Image) -> tuple[int, ...]:
        """A scene is understood from one tile. Print needs its pixels, and a page is read better enlarged."""
        side, edge = self._vision.side, max(picture.size)
        if (amount := amount_of_print(picture)) not in ("much", "page"):
            return 1, 1
        scale = 1 / _MILD_SHRINK
        if amount == "page":
            scale = max(scale, min(_MOST_ENLARGED, _PAGE_TILES * side / edge) / _SLACK)
        scale = min(scale, self._longest / edge)
        return tuple(math.ceil(round(length * scale / side, 6)) or 1 for length in picture.size)

    def _pixel_shuffle(self, x: Value) -> Value:
        """Lay each square of neighbouring patches end to end: [1, patches, width] to [1, tokens, factor² * width]."""
        factor, across = self._shuffle, math.isqrt(self._tile_tokens)
        squares = x.reshape(across, factor, across, factor * x.width).transpose(0, 2, 1, 3)
        return squares.reshape(1, self._tile_tokens, factor * factor * x.width)


def _with_longest_edge(size: tuple[int, int], longest: int) -> tuple[int, int]:
    """The publisher's rounding: down, then up to an even number."""
    width, height = size
    ratio = width / height
    short = int(longest / ratio) if width >= height else int(longest * ratio)
    short = max(1, short + short % 2)
    return (longest, short) if width >= height else (short, longest)
