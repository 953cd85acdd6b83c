"""A small SigLIP with seeded weights, and the inputs that SigLIP is compared with transformers on."""

import json

import numpy as np
from safetensors.numpy import save_file

from tests.support.pictures import disc, noise, sign
from tests.support.seeded import Seeded, byte_tokenizer

END, PADDING, POSITIONS = 256, 257, 24
SMALL_TEXTS = ("A Red disc", "", "größe <eos>")
TEXTS = (
    "A red circle on a white background.",
    "Ein BLAUER Kreis",
    "un panneau où est écrit « EXIT »",
    "Красный круг",
    "红色的圆形",
    "دائرة زرقاء",
    "लाल वृत्त  🔴\n42",
)
SAMPLED = np.s_[::5, ::6]  # the patches that are kept
_WIDTH, _INNER = 64, 96
_TOWER = {"hidden_size": _WIDTH, "intermediate_size": _INNER, "num_hidden_layers": 2, "num_attention_heads": 4}


def pictures():
    return [disc("red", (300, 200)), disc("blue", (150, 420)), sign("EXIT"), noise(1, (301, 47))]


def write_small(folder):
    seeded = Seeded(5)
    for tower in ("vision_model", "text_model"):
        for layer in (f"{tower}.encoder.layers.{index}" for index in range(_TOWER["num_hidden_layers"])):
            for name in ("q_proj", "k_proj", "v_proj", "out_proj"):
                seeded.linear(f"{layer}.self_attn.{name}", _WIDTH, _WIDTH, bias=True)
            _mlp(seeded, layer)
            seeded.norm(f"{layer}.layer_norm1", _WIDTH, bias=True)
            seeded.norm(f"{layer}.layer_norm2", _WIDTH, bias=True)
    seeded.table("vision_model.embeddings.patch_embedding.weight", _WIDTH, 3, 8, 8, scale=0.1)
    seeded.table("vision_model.embeddings.patch_embedding.bias", _WIDTH, scale=0.2)
    seeded.table("vision_model.embeddings.position_embedding.weight", 7 * 7, _WIDTH)
    seeded.table("vision_model.head.probe", 1, 1, _WIDTH)
    seeded.table("vision_model.head.attention.in_proj_weight", 3 * _WIDTH, _WIDTH, scale=_WIDTH**-0.5)
    seeded.table("vision_model.head.attention.in_proj_bias", 3 * _WIDTH, scale=0.2)
    _mlp(seeded, "vision_model.head")
    seeded.table("text_model.embeddings.token_embedding.weight", PADDING + 1, _WIDTH)
    seeded.table("text_model.embeddings.position_embedding.weight", POSITIONS, _WIDTH)
    for name in ("vision_model.head.attention.out_proj", "text_model.head"):
        seeded.linear(name, _WIDTH, _WIDTH, bias=True)
    for name in ("vision_model.post_layernorm", "vision_model.head.layernorm", "text_model.final_layer_norm"):
        seeded.norm(name, _WIDTH, bias=True)
    seeded.table("logit_scale", 1, scale=0.1, centre=2)
    seeded.table("logit_bias", 1, centre=-3)
    settings = {
        "config.json": {
            "model_type": "siglip",
            "vision_config": {**_TOWER, "image_size": 56, "patch_size": 8},
            "text_config": {**_TOWER, "vocab_size": PADDING + 1, "max_position_embeddings": POSITIONS},
        },
        "preprocessor_config.json": {"size": {"height": 56, "width": 56}},
        "tokenizer.json": byte_tokenizer(["<eos>", "<pad>"]),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in settings.items():
        (folder / name).write_text(json.dumps(content), encoding="utf-8")
    save_file(seeded.tensors, folder / "model.safetensors", {"format": "pt"})
    return folder


def _mlp(seeded, owner):
    seeded.linear(f"{owner}.mlp.fc1", _INNER, _WIDTH, bias=True)
    seeded.linear(f"{owner}.mlp.fc2", _WIDTH, _INNER, bias=True)
