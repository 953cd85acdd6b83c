"""FireRedASR-AED, which turns Mandarin and English speech into text."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from desktop_vlm.errors import ModelError
from desktop_vlm.families import firered_files, kaldi
from desktop_vlm.families.family import Part
from desktop_vlm.families.speech import Opening, SpeechFamily
from desktop_vlm.graph.builder import Graph
from desktop_vlm.graph.weights import Arrays, Checkpoint, EmbeddingTable, Floats, Weights
from desktop_vlm.language import tr
from desktop_vlm.networks.blocks import write_decoder
from desktop_vlm.networks.conformer import LEAST_FRAMES, conformer_inputs
from desktop_vlm.networks.firered import CONTEXT, FireRedNetwork

_START, _END = "<sos>", "<eos>"
_CONTROL = re.compile(r"<\w+>")
_FRAMES_A_TOKEN = 4  # the publisher's limit on the length of a transcript


class FireRedBase(SpeechFamily):
    """What its weights and its export have in common: features, the search, and text."""

    longest_s = 60.0  # its makers say that it invents words beyond this
    beams, smoothing, length_penalty, end_penalty = 3, 1.25, 0.6, 1.0  # as they advise

    def __init__(self, tokens_file: Path) -> None:
        self._tokens_file, self._tokens = tokens_file, kaldi.read_symbols(tokens_file)
        if _START not in self._tokens or _END not in self._tokens:
            raise ModelError(
                tr("{file} is not FireRedASR-AED's list of tokens. Use the one that came with it.", file=tokens_file)
            )
        self.stops = (self._tokens.index(_END),)

    def begin(self, samples: Floats, read: Callable[[Sequence[int]], Floats]) -> Opening:
        frames = max(kaldi.frame_count(len(samples)), LEAST_FRAMES)
        logits = read([self._tokens.index(_START)])
        if logits.shape[-1] != len(self._tokens):
            raise ModelError(
                tr(
                    "{file} lists {listed:,} tokens, but the model has {known:,}. Use the one that came with it.",
                    file=self._tokens_file,
                    listed=len(self._tokens),
                    known=logits.shape[-1],
                )
            )
        return Opening(logits, room=min(-(-frames // _FRAMES_A_TOKEN), self._context()))

    def text(self, tokens: Sequence[int]) -> str:
        """It writes English in capitals, which a screen reader may spell out, so only the first is kept."""
        pieces = (self._tokens[token].replace("<space>", " ") for token in tokens)
        written = "".join(piece for piece in pieces if not _CONTROL.fullmatch(piece))
        return written.replace("▁", " ").strip().capitalize()

    def _features(self, samples: Floats, cmvn: kaldi.Cmvn) -> Floats:
        features = cmvn(kaldi.filter_banks(samples))
        return np.pad(features, ((0, max(0, LEAST_FRAMES - len(features))), (0, 0)))

    def _context(self) -> int:
        return CONTEXT


class FireRed(FireRedBase):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder / firered_files.DICTIONARY)
        self._cmvn = kaldi.Cmvn.read(folder / firered_files.STATISTICS)

    def part_of(self, weight: str) -> Part:
        return "encoder" if FireRedNetwork.is_encoders(weight) else "decoder"

    def build(self, part: Part, graph: Graph, checkpoint: Checkpoint) -> None:
        network = FireRedNetwork.from_weights(w := Weights(checkpoint), kaldi.BINS)
        if part == "encoder":
            network.encode(graph, w)
        else:
            write_decoder(graph, checkpoint, network.table(w), lambda x: network(x, w))

    def embedding_table(self, w: Weights) -> EmbeddingTable:
        return FireRedNetwork.from_weights(w, kaldi.BINS).table(w)

    def encoder_inputs(self, samples: Floats) -> Arrays:
        return conformer_inputs(self._features(samples, self._cmvn))
