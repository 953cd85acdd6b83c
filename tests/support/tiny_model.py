"""A SmolVLM checkpoint of a few hundred kilobytes with seeded weights: real enough to build, download and run."""

import json

import numpy as np
from safetensors.numpy import save_file

from tests.support.seeded import Seeded, byte_tokenizer

WIDTH, VISION_WIDTH, TILE, PATCH, LAYERS = 128, 64, 64, 8, 2
CONTROL = [
    "<|im_start|>",
    "<end_of_utterance>",
    "<fake_token_around_image>",
    "<global-img>",
    "<image>",
    *(f"<row_{row}_col_{column}>" for row in range(1, 7) for column in range(1, 7)),
]
VOCABULARY = 256 + len(CONTROL)


def config(context=2048):
    return {
        "architectures": ["Idefics3ForConditionalGeneration"],
        "model_type": "idefics3",
        "image_token_id": 256 + CONTROL.index("<image>"),
        "pad_token_id": 0,
        "scale_factor": 2,
        "tie_word_embeddings": False,
        "text_config": {
            "model_type": "llama",
            "hidden_size": WIDTH,
            "intermediate_size": 192,
            "num_hidden_layers": LAYERS,
            "num_attention_heads": 4,
            "num_key_value_heads": 2,
            "head_dim": 32,
            "max_position_embeddings": context,
            "rms_norm_eps": 1e-5,
            "rope_theta": 10000,
            "vocab_size": VOCABULARY,
        },
        "vision_config": {
            "hidden_size": VISION_WIDTH,
            "intermediate_size": 128,
            "num_hidden_layers": LAYERS,
            "num_attention_heads": 2,
            "image_size": TILE,
            "patch_size": PATCH,
        },
    }


def weights():
    seeded = Seeded()
    tensors, table, linear, norm = seeded.tensors, seeded.table, seeded.linear, seeded.norm
    vision = "model.vision_model"
    table(f"{vision}.embeddings.patch_embedding.weight", VISION_WIDTH, 3, PATCH, PATCH, scale=0.1)
    table(f"{vision}.embeddings.patch_embedding.bias", VISION_WIDTH, scale=0.2)
    table(f"{vision}.embeddings.position_embedding.weight", (TILE // PATCH) ** 2, VISION_WIDTH, scale=0.5)
    norm(f"{vision}.post_layernorm", VISION_WIDTH, bias=True)
    linear("model.connector.modality_projection.proj", WIDTH, VISION_WIDTH * 4)
    table("model.text_model.embed_tokens.weight", VOCABULARY, WIDTH)
    norm("model.text_model.norm", WIDTH)
    linear("lm_head", VOCABULARY, WIDTH, gain=3.0)
    # Only printable ASCII is ever likely, so answers are text and run to the length limit.
    tensors["lm_head.weight"][:33] = tensors["lm_head.weight"][127:] = 0
    for index in range(LAYERS):
        layer = f"{vision}.encoder.layers.{index}"
        for name in ("q_proj", "k_proj", "v_proj", "out_proj"):
            linear(f"{layer}.self_attn.{name}", VISION_WIDTH, VISION_WIDTH, bias=True)
        linear(f"{layer}.mlp.fc1", 128, VISION_WIDTH, bias=True)
        linear(f"{layer}.mlp.fc2", VISION_WIDTH, 128, bias=True)
        norm(f"{layer}.layer_norm1", VISION_WIDTH, bias=True)
        norm(f"{layer}.layer_norm2", VISION_WIDTH, bias=True)
        layer = f"model.text_model.layers.{index}"
        for name, outputs in (("q_proj", WIDTH), ("k_proj", 64), ("v_proj", 64), ("o_proj", WIDTH)):
            linear(f"{layer}.self_attn.{name}", outputs, WIDTH, gain=1.3)
        linear(f"{layer}.mlp.gate_proj", 192, WIDTH)
        linear(f"{layer}.mlp.up_proj", 192, WIDTH)
        linear(f"{layer}.mlp.down_proj", WIDTH, 192)
        norm(f"{layer}.input_layernorm", WIDTH)
        norm(f"{layer}.post_attention_layernorm", WIDTH)
    return tensors


def tokenizer():
    return byte_tokenizer(CONTROL, unmarked=["<image>"])  # as in some fine-tunes


def write(folder, context=2048, tensors=None):
    folder.mkdir(parents=True, exist_ok=True)
    documents = {
        "config.json": config(context),
        "tokenizer.json": tokenizer(),
        "tokenizer_config.json": {"bos_token": "<|im_start|>"},
        "preprocessor_config.json": {
            "image_mean": [0.5] * 3,
            "image_std": [0.5] * 3,
            "max_image_size": {"longest_edge": TILE},
            "size": {"longest_edge": 4 * TILE},
            "resample": 1,
        },
    }
    for name, document in documents.items():
        (folder / name).write_text(json.dumps(document), encoding="utf-8")
    save_file(weights() if tensors is None else tensors, folder / "model.safetensors")
    return folder


def tile():
    """Pixels of one tile, [side, side, 3]."""
    return np.random.RandomState(1).randint(0, 256, (TILE, TILE, 3)).astype(np.uint8)


def sequences():
    """Embeddings of two sequences that share their first 20 positions, [2, 300, width]."""
    embeddings = np.random.RandomState(2).standard_normal((2, 300, WIDTH)).astype(np.float32)
    embeddings[1, :20] = embeddings[0, :20]
    return embeddings
