"""SigLIP 2, a specialist that puts pictures and texts in one space of vectors."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import tokenizers
from PIL import Image

from desktop_vlm.backends import system
from desktop_vlm.errors import ModelError
from desktop_vlm.families.family import Part, Predictor, Run
from desktop_vlm.families.image_processor import ImageProcessor, preprocessing
from desktop_vlm.families.siglip2_types import Embedding, EmbeddingQuery, Embeddings, TextEmbedding, unit
from desktop_vlm.graph.builder import Graph
from desktop_vlm.graph.weights import Checkpoint, EmbeddingTable, Weights
from desktop_vlm.language import tr
from desktop_vlm.networks.blocks import square_pixels
from desktop_vlm.networks.config import Config
from desktop_vlm.networks.siglip import Siglip
from desktop_vlm.networks.siglip_heads import AttentionPool, SiglipText
from desktop_vlm.wording import whole_characters

# What transformers takes for granted, and so leaves out of config.json.
_DEFAULTS = {"hidden_size": 768, "num_attention_heads": 12, "patch_size": 16}
_END, _PADDING = "<eos>", "<pad>"
_MOST_LETTERS_A_TOKEN = 64  # more than any token has, so that a huge text is not tokenised whole only to be cut


class Siglip2(Predictor[EmbeddingQuery, Embeddings]):
    """`encoder` gives a picture's vector, and `head` the vectors of its patches."""

    parts = ("encoder", "head", "text_encoder")
    parallel_parts = ("encoder", "head")  # a search waits for one text, so that is shared out among the cores
    is_quantised = True

    def __init__(self, folder: Path) -> None:
        config, processor = Config.read(folder / "config.json"), preprocessing(folder)
        self._folder = folder
        self._vision = Siglip.from_config(_tower(config / "vision_config"))
        self._pool = AttentionPool(self._vision.stack)
        self._text = SiglipText.from_config(_tower(config / "text_config"))
        (config / "text_config").require("projection_size", self._vision.stack.width)
        self._table = EmbeddingTable(
            "text_model.embeddings.token_embedding.weight", (self._text.vocabulary, self._text.stack.width)
        )
        self._processor = ImageProcessor.from_config(processor, Image.Resampling.BICUBIC)
        self.width, self.side, self.most_tokens = self._vision.stack.width, self._vision.side, self._text.positions - 1
        self._grid = self.side // self._vision.patch

    def part_of(self, weight: str) -> Part:
        return "encoder" if weight.startswith("vision_model.") else "text_encoder"

    def build(self, part: Part, graph: Graph, checkpoint: Checkpoint) -> None:
        w, each_patch = Weights(checkpoint), [1, self._grid**2, self.width]
        if part == "text_encoder":
            checkpoint.claim(self._table.name, self._table.shape)
            self.scale_and_bias(checkpoint)
            embeddings = graph.input("embeddings", [1, self._text.positions, self._text.stack.width])
            graph.output("vector", self._text(embeddings, w / "text_model", self.width), [1, 1, self.width])
        elif part == "encoder":
            x = self._vision(square_pixels(graph, self.side), w / "vision_model")
            pooled, attention, values = self._pool.attend(x, w / "vision_model.head")
            graph.output("vector", self._pool.project(pooled, w / "vision_model.head"), [1, 1, self.width])
            graph.output("attention", attention, [1, self._vision.stack.heads, 1, self._grid**2])
            graph.output("values", values, each_patch)
        else:
            patches = self._pool.project(graph.input("values", each_patch), w / "vision_model.head")
            graph.output("patches", patches, each_patch)

    def use_weights(self, checkpoint: Checkpoint) -> None:
        self._look_up = checkpoint.table(self._table)

    @staticmethod
    def scale_and_bias(checkpoint: Checkpoint) -> tuple[float, float]:
        """Which turn a cosine into a logit."""
        logarithm, bias = (float(checkpoint.take(name, (1,))[0]) for name in ("logit_scale", "logit_bias"))
        return float(np.exp(logarithm)), bias

    def resized(self, picture: Image.Image) -> Image.Image:
        if picture.mode != "RGB":
            picture = picture.convert("RGB")
        return self._processor.resize(picture, self.side, self.side)

    def tokens(self, text: str) -> tuple[list[int], bool]:
        """As it was trained: in lower case, ended and padded. And whether the text had to be cut."""
        start = text[: self._text.positions * _MOST_LETTERS_A_TOKEN]
        tokenizer, end, padding = self._tokenizer
        plainly = {"add_special_tokens": False, "encode_special_tokens": True, "padding": None, "truncation": None}
        tokens = tokenizer.encode(whole_characters(start).lower(), **plainly).ids
        kept = [*tokens[: self.most_tokens], end]
        kept += [padding] * (self._text.positions - len(kept))
        return kept, len(tokens) > self.most_tokens or start != text

    def sample_queries(self, card: Image.Image) -> Sequence[EmbeddingQuery]:
        return [EmbeddingQuery([card], ["a test card"], with_patches=True)]

    def predict(self, query: EmbeddingQuery, run: Run) -> Embeddings:
        """Each picture has a thread, which is faster than sharing each out, and leaves no thread spinning."""
        tokenised = [self.tokens(text) for text in query.texts]
        # With two pictures on each core, one that finishes early takes over from another, rather than wait for it.
        each_core = 2 if query.images and not system.given_threads() else 1
        with ThreadPoolExecutor(each_core * system.cores()) as pool:
            images = pool.map(partial(self._embed_image, run, query.with_patches), query.images)
            texts = pool.map(lambda each: self._embed_text(run, *each), tokenised)
            return Embeddings(list(images), list(texts))

    def _embed_image(self, run: Run, with_patches: bool, picture: Image.Image) -> Embedding:
        found = run("encoder", {"pixel_values": self._processor.values(np.asarray(self.resized(picture)))[None]})
        patches = None
        if with_patches:
            patches = unit(run("head", {"values": found["values"]})["patches"]).reshape(self._grid, self._grid, -1)
        attention = found["attention"].reshape(-1, self._grid, self._grid).mean(axis=0)
        return Embedding(unit(found["vector"][0, 0]), attention, patches)

    def _embed_text(self, run: Run, tokens: Sequence[int], is_cut: bool) -> TextEmbedding:
        rows = {token: self._look_up(token) for token in set(tokens)}
        found = run("text_encoder", {"embeddings": np.stack([rows[token] for token in tokens])[None]})
        return TextEmbedding(unit(found["vector"][0, 0]), is_cut)

    @cached_property
    def _tokenizer(self) -> tuple[Any, int, int]:
        """With its tokens for the end and for padding. It takes a second to read, which pictures need not wait for."""
        file = self._folder / "tokenizer.json"
        try:
            tokenizer = tokenizers.Tokenizer.from_str(file.read_text(encoding="utf-8-sig")).compile()
            added = {token.content: index for index, token in tokenizer.added_tokens.items()}
            return tokenizer, added[_END], added[_PADDING]
        except (OSError, ValueError, KeyError) as error:
            raise ModelError(
                tr("{file} cannot be read ({error}). Get the model again.", file=file, error=error)
            ) from error


def _tower(config: Config) -> Config:
    return replace(config, values={**_DEFAULTS, **config.values})
