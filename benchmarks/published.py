"""The shapes of the published checkpoints that are too large for tests, and finding the weights that each implies.

Each config holds the sizes that its publisher's does, and leaves to a default what that leaves. docs/limits.md says
how well each is attested.
"""

import io
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from desktop_vlm.families.registry import open_family
from desktop_vlm.graph import linear
from desktop_vlm.graph.builder import Graph, Value
from desktop_vlm.graph.target import Target
from desktop_vlm.graph.weights import Checkpoint, Floats

Json = dict[str, Any]


def _paligemma(text: Json, **seeing: int) -> Json:
    vision = {"hidden_size": 1152, "intermediate_size": 4304, "num_attention_heads": 16, "num_hidden_layers": 27}
    text = {**text, "num_attention_heads": 8, "vocab_size": 257216}
    return {"model_type": "paligemma", "text_config": text, "vision_config": {**vision, "patch_size": 14, **seeing}}


def _qwen3_vl(width: int, inner: int, layers: int, heads: int) -> Json:
    text: Json = {"hidden_size": width, "intermediate_size": inner, "num_hidden_layers": layers, "head_dim": 128}
    text |= {"num_attention_heads": heads, "num_key_value_heads": 8, "vocab_size": 151936, "rope_theta": 5000000}
    text["rope_scaling"] = {"mrope_interleaved": True, "mrope_section": [24, 20, 20], "rope_type": "default"}
    vision: Json = {"depth": 24, "hidden_size": 1024, "intermediate_size": 4096, "out_hidden_size": width}
    vision["deepstack_visual_indexes"] = [5, 11, 17]
    return {"model_type": "qwen3_vl", "tie_word_embeddings": True, "text_config": text, "vision_config": vision}


def _qwen3_5(width: int, inner: int, depth: int, seeing: int) -> Json:
    text: Json = {"hidden_size": width, "intermediate_size": inner, "num_hidden_layers": 24, "vocab_size": 248320}
    text |= {"num_attention_heads": 8, "num_key_value_heads": 2, "head_dim": 256, "full_attention_interval": 4}
    text |= {"linear_num_key_heads": 16, "linear_num_value_heads": 16, "linear_conv_kernel_dim": 4}
    text |= {"linear_key_head_dim": 128, "linear_value_head_dim": 128, "max_position_embeddings": 262144}
    text["rope_parameters"] = {"mrope_section": [11, 11, 10], "partial_rotary_factor": 0.25, "rope_theta": 10**7}
    vision: Json = {"depth": depth, "hidden_size": seeing, "intermediate_size": 4 * seeing, "out_hidden_size": width}
    vision |= {"num_heads": seeing // 64, "deepstack_visual_indexes": []}
    return {"model_type": "qwen3_5", "tie_word_embeddings": True, "text_config": text, "vision_config": vision}


_GEMMA: Json = {"model_type": "gemma", "hidden_size": 2048, "intermediate_size": 16384}
_GEMMA |= {"num_hidden_layers": 18, "num_key_value_heads": 1}
_GEMMA2: Json = {"model_type": "gemma2", "hidden_size": 2304, "intermediate_size": 9216}
_GEMMA2 |= {"num_hidden_layers": 26, "num_key_value_heads": 4}
_OPT: Json = {"model_type": "opt", "hidden_size": 2560, "ffn_dim": 10240, "word_embed_proj_dim": 2560}
_OPT |= {"num_attention_heads": 32, "num_hidden_layers": 32, "vocab_size": 50304}
_FLAN: Json = {"model_type": "t5", "d_model": 2048, "d_ff": 5120, "d_kv": 64, "num_heads": 32, "num_layers": 24}
_FLAN |= {"feed_forward_proj": "gated-gelu", "dense_act_fn": "gelu", "tie_word_embeddings": False, "vocab_size": 32128}

CONFIGS = {
    "paligemma-3b-224": _paligemma(_GEMMA),
    "paligemma2-3b-224": _paligemma(_GEMMA2),
    "paligemma2-3b-448": _paligemma(_GEMMA2, image_size=448),
    "blip2-opt-2.7b": {"model_type": "blip-2", "text_config": _OPT},
    "blip2-flan-t5-xl": {"model_type": "blip-2", "text_config": _FLAN},
    "qwen3-vl-2b": _qwen3_vl(2048, 6144, 28, 16),
    "qwen3-vl-4b": _qwen3_vl(2560, 9728, 36, 32),
    "qwen3.5-0.8b": _qwen3_5(1024, 3584, 12, 768),
    "qwen3.5-2b": _qwen3_5(2048, 6144, 24, 1024),
}


def write_settings(folder: Path, config: Json) -> None:
    (folder / "config.json").write_text(json.dumps(config), encoding="utf-8")
    (folder / "preprocessor_config.json").write_text("{}", encoding="utf-8")


class _Recorder(Checkpoint):
    """Has whatever it is asked for."""

    def __init__(self, names: Iterable[str]) -> None:
        super().__init__([])
        self._holder = dict.fromkeys(names, (Path(), None))
        self.shapes: dict[str, tuple[int, ...]] = {}

    def claim(self, name: str, shape: tuple[int, ...]) -> None:
        self.shapes[name] = shape

    def take(self, name: str, shape: tuple[int, ...], rows: slice | None = None) -> Floats:
        self.claim(name, shape)
        is_large = len(shape) == 2 and shape[0] * shape[1] > 2**18 and "pos" not in name
        return np.zeros((shape[0], 0) if is_large else shape, np.float32)[rows or slice(None)]


def _no_product(x: linear.Source, matrix: Floats, bias: Floats | None, **_: bool) -> Value:
    return (x if isinstance(x, Value) else x.value()).op("Identity", width=len(matrix))


def weights_of(folder: Path, names: Iterable[str] = ()) -> dict[str, tuple[int, ...]]:
    """The names and shapes that a build reads, given a model's settings. `names` decides between spellings."""
    family, recorder = open_family(folder), _Recorder(names)
    with mock.patch.object(linear, "product", _no_product):
        for part in family.parts:
            family.build(part, Graph(Target("dry", "float", "float"), io.BytesIO()), recorder)
    return recorder.shapes
