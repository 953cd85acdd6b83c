"""PaliGemma 1 and 2: SigLIP on one square, and a Gemma decoder that reads the picture and a task together."""

import math
import re
from pathlib import Path

import numpy as np
from PIL import Image

from desktop_vlm.families.family import (
    Control,
    ExportSpec,
    Family,
    Messages,
    ParsedAnswer,
    Part,
    Piece,
    Pixels,
    Tile,
    pieces_of,
    since_newest_picture,
)
from desktop_vlm.families.image_processor import ImageProcessor, preprocessing
from desktop_vlm.families.intents import style_of, things_to_find
from desktop_vlm.graph.builder import Graph
from desktop_vlm.graph.linear import linear
from desktop_vlm.graph.weights import Arrays, Checkpoint, EmbeddingTable, Weights
from desktop_vlm.networks import blocks
from desktop_vlm.networks.blocks import output_head
from desktop_vlm.networks.config import Config
from desktop_vlm.networks.gemma import Gemma
from desktop_vlm.networks.siglip import Siglip
from desktop_vlm.types import Box, Detail
from desktop_vlm.wording import one_line

_START, _END = Control("<bos>"), Control("<eos>")
# As published, and then as transformers has named them since.
_TOWER = ("vision_tower.vision_model", "model.vision_tower.vision_model", "model.vision_tower", "vision_tower")
_PROJECTOR = ("multi_modal_projector.linear", "model.multi_modal_projector.linear")
_LANGUAGE = ("language_model.model", "model.language_model", "language_model")
_HEAD = ("language_model.lm_head", "lm_head")

# In lower case, as the model's own tasks are. "describe it" is English, though Italian's code would fit.
_CODE = "(?!it|me|in)[a-z]{2}"
_OWN_TASK = re.compile(f"(?:cap|caption|describe) {_CODE}|ocr|(?:(?:answer|question) {_CODE}|detect|segment) .+")
_TASKS = {  # by style
    "alt": "caption en",
    "short": "caption en",
    "detailed": "describe en",
    "text": "ocr",
    "tags": "answer en What objects are in the image?",
}
# Top, left, bottom and right in 1024ths; a mask's codes, which are dropped; and a name.
_FOUND = re.compile(r"<loc(\d{4})>" * 4 + r"(?: ?<seg\d{3}>)*([^;<]*)")
_PLACES = (
    ("at the top left", "at the top", "at the top right"),
    ("on the left", "in the middle", "on the right"),
    ("at the bottom left", "at the bottom", "at the bottom right"),
)


class PaliGemma(Family):
    reads_whole = True

    def __init__(self, folder: Path) -> None:
        config = Config.read(folder / "config.json")
        self._vision = Siglip.from_config(config / "vision_config")
        self._text = Gemma.from_config(config / "text_config")
        self._is_tied = config.flag("tie_word_embeddings", True)
        self._image_processor = ImageProcessor.from_config(preprocessing(folder), Image.Resampling.BICUBIC)
        self._tile_tokens = (self._vision.side // self._vision.patch) ** 2
        self.context = self._text.heads.context
        self.placeholder = config.index("image_token_index", 256000)
        self.controls = [_START, _END, Control("<image>"), Control("<start_of_turn>"), Control("<end_of_turn>")]
        self.stops = [_END]
        heads = self._text.heads
        self.exports = ExportSpec((heads.key_value, heads.size), scale=math.sqrt(self._text.width), first_position=1)

    def part_of(self, weight: str) -> Part:
        return "encoder" if weight.startswith(_TOWER + _PROJECTOR) else "decoder"

    def build(self, part: Part, graph: Graph, checkpoint: Checkpoint) -> None:
        w = Weights(checkpoint)
        if part == "encoder":
            patches = self._vision(blocks.square_pixels(graph, self._vision.side), w.either(*_TOWER))
            features = linear(patches, (w.either(*_PROJECTOR), self._text.width), bias=True, delicate=True)
            blocks.write_features(features, self._tile_tokens)
        else:
            language = w.either(*_LANGUAGE)
            head = output_head(w.either(*_HEAD), language / "embed_tokens", self._is_tied)
            blocks.write_decoder(graph, checkpoint, self.embedding_table(w), lambda x: self._text(x, language, head))

    def embedding_table(self, w: Weights) -> EmbeddingTable:
        """Text is scaled, and the picture's features are not."""
        text = self._text
        return (w.either(*_LANGUAGE) / "embed_tokens").table(text.vocabulary, text.width, math.sqrt(text.width))

    def split(self, picture: Image.Image, detail: Detail) -> list[Piece]:
        side = self._vision.side
        return [Tile(np.asarray(self._image_processor.resize(picture, side, side)), self._tile_tokens)]

    def encoder_inputs(self, tile: Pixels) -> Arrays:
        return {"pixel_values": self._image_processor.values(tile)[None]}

    def prompt(self, messages: Messages) -> list[Piece]:
        """It was never trained on earlier turns, so each question is put on its own."""
        tiles, last = pieces_of(since_newest_picture(messages)[0]), messages[-1]
        return [*tiles, _START, f"{_TASKS.get(last.style) or task(last.text)}\n"] if last.text else tiles

    def reply(self, written: str, is_whole: bool) -> ParsedAnswer:
        """Coordinates become boxes, and words that say where each is."""
        before, mark, _ = written.partition("<loc")
        if not mark:
            return ParsedAnswer(written)
        finished = written if is_whole else written.rpartition(";")[0]
        boxes = tuple(_box(found) for found in _FOUND.finditer(finished))
        return ParsedAnswer(before + "; ".join(map(_in_words, boxes)), boxes)


def task(question: str) -> str:
    question = one_line(question)  # a new line would end the prompt
    if _OWN_TASK.fullmatch(question):
        return question
    if things := things_to_find(question):
        return "detect " + " ; ".join(things)
    return _TASKS.get(style_of(question)) or f"answer en {question}"


def _box(found: re.Match[str]) -> Box:
    top, left, bottom, right = (min(int(number) / 1024, 1) for number in found.groups()[:4])
    return Box(found[5].strip(), min(left, right), min(top, bottom), max(left, right), max(top, bottom))


def _in_words(box: Box) -> str:
    row, column = (min(int(1.5 * (low + high)), 2) for low, high in ((box.top, box.bottom), (box.left, box.right)))
    return f"{box.label or 'something'} {_PLACES[row][column]}"
