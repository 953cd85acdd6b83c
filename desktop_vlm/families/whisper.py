"""Whisper, which hears speech in about a hundred languages."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import tokenizers
from numpy.lib.stride_tricks import sliding_window_view

from desktop_vlm.errors import ModelError
from desktop_vlm.families.family import Part
from desktop_vlm.families.speech import Opening, SpeechFamily
from desktop_vlm.graph.builder import Graph
from desktop_vlm.graph.weights import Arrays, Checkpoint, EmbeddingTable, Floats, Weights
from desktop_vlm.language import tr
from desktop_vlm.networks.blocks import output_head, write_decoder
from desktop_vlm.networks.config import Config
from desktop_vlm.networks.whisper import WhisperNetwork
from desktop_vlm.sound.speech import SAMPLE_RATE

_WINDOW, _HOP = 400, 160  # samples
_BASE_WIDTH = 512  # models up to this size are quick enough in f32, and 8 bits would change some unclear words
_FLOOR, _RANGE = -10, 8  # of a band's power, in powers of ten: outright, and below the greatest


class Whisper(SpeechFamily):
    least_log_probability = -1.5  # its own guard lets through some of the words that it gives to beeps and hum

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._network = network = WhisperNetwork.from_config(Config.read(folder / "config.json"))
        self.is_quantised = network.width > _BASE_WIDTH
        self.longest_s = 2 * network.positions * _HOP / SAMPLE_RATE
        settings = Config.read(folder / "generation_config.json")
        self._start, end = settings.count("decoder_start_token_id"), settings.count("eos_token_id")
        self._no_timestamps = settings.count("no_timestamps_token_id")
        languages = settings / "lang_to_id"  # none for a model that knows only English
        self._languages = {languages.count(name): name.strip("<|>") for name in languages.values}
        self._transcribe = (settings / "task_to_id").count("transcribe") if self._languages else 0
        self.stops = (end,)
        # The publisher's list is of marks such as "[" and "♪". Controls and timestamps all come after the end token.
        self._banned = [*settings.indices("suppress_tokens", ()), *range(end + 1, network.vocabulary)]
        self._banned_first = [*self._banned, *settings.indices("begin_suppress_tokens", ())]
        if max(*self._banned_first, *self._languages, self._no_timestamps) >= network.vocabulary:
            raise ModelError(tr("{file} is not this model's. Get the model again.", file=settings.file))

    def part_of(self, weight: str) -> Part:
        return "encoder" if self._network.is_encoders(weight) else "decoder"

    def build(self, part: Part, graph: Graph, checkpoint: Checkpoint) -> None:
        root, network = Weights(checkpoint), self._network
        if part == "encoder":
            network.encode(graph, root / "model")
            return
        w = root / "model.decoder"
        head = output_head(root / "proj_out", w / "embed_tokens", is_tied=True)
        write_decoder(graph, checkpoint, self.embedding_table(root), lambda x: network(x, w, head))

    def embedding_table(self, w: Weights) -> EmbeddingTable:
        return self._network.table(w / "model")

    def encoder_inputs(self, samples: Floats) -> Arrays:
        """Log-mel frames of the sound, padded with silence. Only those that hold some of it are computed."""
        frames = 2 * self._network.positions
        length = min(frames * _HOP, len(samples) + 2 * _WINDOW)
        padded = np.pad(np.pad(samples[:length], (0, max(0, length - len(samples)))), _WINDOW // 2, mode="reflect")
        windows = sliding_window_view(padded, _WINDOW)[::_HOP][:frames] * np.hanning(_WINDOW + 1)[:-1]
        power = np.abs(np.fft.rfft(windows)) ** 2
        features = np.full((self._network.bands, frames), _FLOOR, np.float32)
        for band, (start, weights) in enumerate(_mel_filters(self._network.bands)):
            # Not one large product, after which the threads of NumPy's BLAS would spin while the encoder runs.
            summed = (power[:, start : start + len(weights)] * weights).sum(axis=1)
            features[band, : len(power)] = np.log10(summed.clip(min=10.0**_FLOOR))
        return {"features": (features.clip(min=features.max() - _RANGE)[None] + 4) / 4}

    def begin(self, samples: Floats, read: Callable[[Sequence[int]], Floats]) -> Opening:
        (logits,) = read([self._start])
        no_speech = np.exp(logits[self._no_timestamps - 1] - logits.max()) / np.exp(logits - logits.max()).sum()
        language = max(self._languages, key=lambda token: logits[token], default=None)
        rest = [self._no_timestamps] if language is None else [language, self._transcribe, self._no_timestamps]
        code = "en" if language is None else self._languages[language]
        return Opening(read(rest), self._network.heads.context - 1 - len(rest), code, float(no_speech))

    def banned(self, said: Sequence[int]) -> Sequence[int]:
        return self._banned if said else self._banned_first

    def text(self, tokens: Sequence[int]) -> str:
        return str(self._tokenizer.decode(list(tokens))).strip()

    @cached_property
    def _tokenizer(self) -> Any:
        file = self._folder / "tokenizer.json"
        try:
            return tokenizers.Tokenizer.from_str(file.read_text(encoding="utf-8-sig")).compile()
        except (OSError, ValueError) as error:
            raise ModelError(
                tr("{file} cannot be read ({error}). Get the model again.", file=file, error=error)
            ) from error


@cache
def _mel_filters(bands: int) -> list[tuple[int, Floats]]:
    """Each band's first bin and its weights. On Slaney's scale, linear up to 1 kHz and logarithmic above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2 / 1000) / step, bands + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp((mels - 15) * step))
    bins, filters = np.fft.rfftfreq(_WINDOW, 1 / SAMPLE_RATE), []
    for low, middle, high in sliding_window_view(edges, 3):
        start, end = np.searchsorted(bins, (low, high))
        filters.append((int(start), np.interp(bins[start:end], (low, middle, high), (0, 2 / (high - low), 0))))
    return filters
