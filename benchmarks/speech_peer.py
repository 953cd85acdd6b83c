"""Whisper in transformers at f32, or in faster-whisper at int8; both greedy, without timestamps.

This file runs in the reference's environment, as a `JsonChild`. Its clock leaves out the pipe, which ours does not.
"""

import json
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

Hear = Callable[[Any, str | None], str]  # given samples, and their language unless it is to be detected


def with_transformers(weights: str, threads: int, converted: Path) -> Hear:
    import torch
    import transformers

    torch.set_num_threads(threads)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    extractor = transformers.WhisperFeatureExtractor.from_pretrained(weights)
    tokenizer = transformers.AutoTokenizer.from_pretrained(weights)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(weights, dtype=torch.float32).eval()

    def hear(samples: Any, language: str | None) -> str:
        features = extractor(samples, sampling_rate=16_000, return_tensors="pt").input_features
        with torch.inference_mode():
            tokens = model.generate(features, language=language, task="transcribe")
        return str(tokenizer.decode(tokens[0], skip_special_tokens=True))

    return hear


def with_faster_whisper(weights: str, threads: int, converted: Path) -> Hear:
    if not (converted / "tokenizer.json").exists():
        converter = import_module("ctranslate2.converters").TransformersConverter(
            weights, copy_files=["tokenizer.json"]
        )
        converter.convert(str(converted), quantization="int8", force=True)
    model = import_module("faster_whisper").WhisperModel(
        str(converted), "cpu", compute_type="int8", cpu_threads=threads
    )

    def hear(samples: Any, language: str | None) -> str:
        segments, _ = model.transcribe(samples, language, beam_size=1, temperature=0, without_timestamps=True)
        return "".join(segment.text for segment in segments)

    return hear


def main() -> None:
    replies, sys.stdout = sys.stdout, sys.stderr
    name, weights, threads, converted = sys.argv[1:]
    opener = with_transformers if name == "transformers" else with_faster_whisper
    hear = opener(weights, int(threads), Path(converted))
    for line in sys.stdin:
        request = json.loads(line)
        samples, start = np.array(request["samples"], np.float32), time.perf_counter()
        text = hear(samples, request["language"])
        print(json.dumps([text, time.perf_counter() - start]), file=replies, flush=True)


if __name__ == "__main__":
    main()
