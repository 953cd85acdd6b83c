"""CLIPSeg, a specialist that marks the pixels which fit any English words."""

import io
import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw
from tokenizers import Tokenizer

from desktop_vlm.errors import ModelError
from desktop_vlm.families.family import Part, Predictor, Run
from desktop_vlm.families.image_processor import IMAGENET_MEAN, IMAGENET_SPREAD, ImageProcessor, preprocessing
from desktop_vlm.files import read_json
from desktop_vlm.graph.builder import Graph
from desktop_vlm.graph.weights import Checkpoint, EmbeddingTable, Floats, Weights
from desktop_vlm.language import tr
from desktop_vlm.networks.blocks import square_pixels
from desktop_vlm.networks.clipseg import ClipSegNetwork
from desktop_vlm.networks.config import Config
from desktop_vlm.wording import whole_characters

MaskQuery = tuple[Image.Image, Sequence[str]]
Maps = tuple[bytes, ...]  # for each text a square grey PNG of the whole picture, in which white is a certain fit

_START, _END = "<|startoftext|>", "<|endoftext|>"
_PIECE = r"'s|'t|'re|'ve|'m|'ll|'d|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+"
# All of CLIP's tokenizer.json but its model, which the publisher gives as vocab.json and merges.txt.
_TOKENIZER = {
    "version": "1.0",
    "normalizer": {"type": "Sequence", "normalizers": [{"type": "NFC"}, {"type": "Lowercase"}]},
    "pre_tokenizer": {
        "type": "Sequence",
        "pretokenizers": [
            {"type": "Split", "pattern": {"Regex": _PIECE}, "behavior": "Removed", "invert": True},
            {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True},
        ],
    },
}
_MOST_LETTERS = 4096

# The self-test's pictures: the colour and the centre of a disc, and those of a square.
_DRAWINGS = (
    (("red", 0.25, 0.3), ("blue", 0.75, 0.7)),
    (("green", 0.7, 0.25), ("red", 0.3, 0.75)),
    (("blue", 0.75, 0.55), ("green", 0.25, 0.45)),
)
_LEAST_LEAD = 0.1  # of the named shape's mean probability over the other's and the background's


class ClipSeg(Predictor[MaskQuery, Maps]):
    parts = ("encoder", "text_encoder", "decoder")
    is_quantised = True

    def __init__(self, folder: Path) -> None:
        self._folder, processor = folder, preprocessing(folder)
        self._network = network = ClipSegNetwork.from_config(Config.read(folder / "config.json"))
        is_number = isinstance(processor.values.get("size"), int)  # as older transformers wrote it
        self._side = processor.count("size") if is_number else (processor / "size").count("height", 352)
        self._processor = ImageProcessor.from_config(
            processor, Image.Resampling.BILINEAR, IMAGENET_MEAN, IMAGENET_SPREAD
        )
        self._table = EmbeddingTable(
            "clip.text_model.embeddings.token_embedding.weight", (network.vocabulary, network.text.width)
        )

    def part_of(self, weight: str) -> Part:
        if weight.startswith(tuple(self._network.unread())):
            return "head"  # which is never built
        if weight.startswith("clip.text_"):
            return "text_encoder"
        return "encoder" if weight.startswith(("clip.", "decoder.reduces.")) else "decoder"

    def build(self, part: Part, graph: Graph, checkpoint: Checkpoint) -> None:
        network, w, grid = self._network, Weights(checkpoint), self._side // self._network.patch
        seen, text = [1, 1 + grid**2, len(network.taps) * network.decoder.width], [1, 1, network.projection]
        if part == "encoder":
            graph.output("seen", network.see(square_pixels(graph, self._side), w), seen)
        elif part == "text_encoder":
            checkpoint.claim(self._table.name, self._table.shape)
            embeddings = graph.input("embeddings", [1, "tokens", network.text.width])
            graph.output("text", network.read(embeddings, graph.input("mask", ["tokens", "tokens"]), w), text)
        else:
            logits = network.decode(graph.input("seen", seen), graph.input("text", text), w / "decoder", grid)
            graph.output("logits", logits, [1, 1, "height", "width"])

    def use_weights(self, checkpoint: Checkpoint) -> None:
        self._look_up = checkpoint.table(self._table)

    def tokens(self, text: str) -> list[int]:
        tokenizer, start, end = self._tokenizer
        tokens = tokenizer.encode(whole_characters(text[:_MOST_LETTERS])).ids
        return [start, *tokens[: self._network.text_positions - 2], end]

    def sample_queries(self, card: Image.Image) -> Sequence[MaskQuery]:
        return [(card, ["some words"])]

    def predict(self, query: MaskQuery, run: Run) -> Maps:
        return tuple(_png(chances) for chances in self._chances(*query, run))

    def self_test(self, run: Run) -> None:
        """One that ignores the words can point at half of the shapes at most."""
        hits = []
        for drawing in _DRAWINGS:
            picture, names, regions = _drawn(drawing, self._side)
            for index, chances in enumerate(self._chances(picture, names, run)):
                shown = np.asarray(regions.resize(chances.shape, Image.Resampling.NEAREST))
                means = [chances[shown == region].mean() for region in range(3)]
                hits.append(means.pop(index) > max(means) + _LEAST_LEAD)
        if 2 * sum(hits) <= len(hits):
            raise ModelError(
                tr(
                    "CLIPSeg could not outline plain shapes in its own test, so it is set aside. Remove it and get it "
                    "again; if that does not help, please report it."
                )
            )

    def _chances(self, picture: Image.Image, texts: Sequence[str], run: Run) -> list[Floats]:
        pixels = self._processor.values(np.asarray(self._processor.resize(picture, self._side, self._side)))
        seen, found = run("encoder", {"pixel_values": pixels[None]}), []
        for text in texts:
            rows = np.stack([self._look_up(token) for token in self.tokens(text)])
            mask = np.triu(np.full((len(rows), len(rows)), -1e9, np.float32), 1)
            read = run("text_encoder", {"embeddings": rows[None], "mask": mask})
            found.append(np.exp(-np.logaddexp(0, -run("decoder", {**seen, **read})["logits"][0, 0])))
        return found

    @cached_property
    def _tokenizer(self) -> tuple[Any, int, int]:
        """With its tokens for the start and the end, which no text can spell."""
        try:
            if (self._folder / "vocab.json").exists():
                vocabulary = read_json(self._folder / "vocab.json")
                lines = (self._folder / "merges.txt").read_text(encoding="utf-8-sig").splitlines()
                merges = [line for line in lines if line and not line.startswith("#version")]
            else:  # as transformers 5 saves it
                stored = read_json(self._folder / "tokenizer.json")["model"]
                vocabulary, merges = stored["vocab"], stored["merges"]
            model = {"type": "BPE", "vocab": vocabulary, "merges": merges, "end_of_word_suffix": "</w>"}
            tokenizer = Tokenizer.from_str(json.dumps({**_TOKENIZER, "model": model}))
            return tokenizer.compile(), vocabulary[_START], vocabulary[_END]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise ModelError(
                tr(
                    "{file} cannot be read ({error}). Get the model again.",
                    file=self._folder / "vocab.json",
                    error=error,
                )
            ) from error


def _png(chances: Floats) -> bytes:
    Image.fromarray(np.rint(chances * 255).astype(np.uint8)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def _drawn(drawing: Sequence[tuple[str, float, float]], side: int) -> tuple[Image.Image, list[str], Image.Image]:
    """A picture, the names of its two shapes, and a map in which these are 0 and 1, and the background 2."""
    picture, regions, names = Image.new("RGB", (side, side), "white"), Image.new("L", (side, side), 2), []
    for index, (colour, across, down) in enumerate(drawing):
        edges = [side * (at + reach) for reach in (-0.17, 0.17) for at in (across, down)]
        for image, fill in ((picture, colour), (regions, index)):
            pen = ImageDraw.Draw(image)
            (pen.rectangle if index else pen.ellipse)(edges, fill=fill)
        names.append(f"a {colour} {'square' if index else 'circle'}")
    return picture, names, regions
