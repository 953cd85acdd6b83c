"""Small CLIPSegs: one with seeded weights, to compare with transformers, and one wired to mark a named colour."""

import json

import numpy as np
from safetensors.numpy import save_file

from tests.support.pictures import noise
from tests.support.seeded import Seeded, byte_tokenizer

TEXTS = ("a Red  disc", "it's 42 größe!? 犬", "blue " * 40)
SAMPLED = np.s_[::3, ::5]
COLOURS = ("red", "green", "blue")
_WIDTH, _INNER, _POSITIONS = 64, 96, 24


def picture():
    return noise(3, (150, 90))


def write_seeded(folder, is_refined=True):
    return _write(folder, _seeded(is_refined), 112, is_refined)


def write_colour_finder(folder):
    """Channels come in pairs of opposite sign, so that a layer norm only scales them. Unset layers add nothing."""
    tensors = {name: np.zeros_like(each) for name, each in _seeded(True).items()}
    for name, tensor in tensors.items():
        tensor += "norm" in name and name.endswith(".weight")
    text, vision, same = "clip.text_model", "clip.vision_model", np.eye(_WIDTH)
    for index, colour in enumerate(COLOURS):
        pair, excess = slice(2 * index, 2 * index + 2), (np.eye(3)[index] - 1 / 3) / 16**2
        tensors[f"{text}.embeddings.token_embedding.weight"][_vocabulary()[0][f"{colour}</w>"], pair] = 1, -1
        tensors[f"{vision}.embeddings.patch_embedding.weight"][pair] = np.outer((1, -1), excess)[..., None, None]
        tensors["decoder.transposed_convolution.0.weight"][0, pair, 1, 1] = 1
    tensors[f"{vision}.embeddings.position_embedding.weight"][:, 6:8] = 3, -3
    tensors["decoder.film_add.bias"][6:8] = 30, -30
    # With no queries or keys, the last token gets the mean of all: the colour that was named.
    gathering = (f"{text}.encoder.layers.0.self_attn.{name}" for name in ("v_proj", "out_proj"))
    for name in (*gathering, "clip.text_projection", "decoder.film_mul", "decoder.reduces.0"):
        tensors[f"{name}.weight"][:] = same
    tensors["decoder.transposed_convolution.2.weight"][0, 0] = 1
    tensors["decoder.transposed_convolution.4.weight"][0, 0] = 6
    tensors["decoder.transposed_convolution.4.bias"][:] = -6
    return _write(folder, tensors, 352, True)


def _vocabulary():
    letters = list(byte_tokenizer([])["model"]["vocab"])
    merges = [
        (word[:end], word[end] + "</w>" * (end == len(word) - 1)) for word in COLOURS for end in range(1, len(word))
    ]
    merges.sort(key=lambda pair: pair[0][0] != "g")  # or "re" would be joined in "green"
    tokens = [*letters, *(f"{each}</w>" for each in letters), *map("".join, merges), "<|startoftext|>", "<|endoftext|>"]
    return {token: index for index, token in enumerate(tokens)}, merges


def _seeded(is_refined):
    seeded = Seeded(11)
    for owner, count in (("clip.vision_model.encoder", 5), ("clip.text_model.encoder", 2), ("decoder", 3)):
        for layer in (f"{owner}.layers.{index}" for index in range(count)):
            for name in ("q_proj", "k_proj", "v_proj", "out_proj"):
                seeded.linear(f"{layer}.self_attn.{name}", _WIDTH, _WIDTH, bias=True)
            seeded.linear(f"{layer}.mlp.fc1", _INNER, _WIDTH, bias=True)
            seeded.linear(f"{layer}.mlp.fc2", _WIDTH, _INNER, bias=True)
            seeded.norm(f"{layer}.layer_norm1", _WIDTH, bias=True)
            seeded.norm(f"{layer}.layer_norm2", _WIDTH, bias=True)
    seeded.table("clip.vision_model.embeddings.patch_embedding.weight", _WIDTH, 3, 16, 16, scale=0.05)
    seeded.table("clip.vision_model.embeddings.class_embedding", _WIDTH)
    seeded.table("clip.vision_model.embeddings.position_embedding.weight", 1 + 4 * 4, _WIDTH)
    seeded.table("clip.text_model.embeddings.token_embedding.weight", len(_vocabulary()[0]), _WIDTH)
    seeded.table("clip.text_model.embeddings.position_embedding.weight", _POSITIONS, _WIDTH)
    for name in ("vision_model.pre_layrnorm", "vision_model.post_layernorm", "text_model.final_layer_norm"):
        seeded.norm(f"clip.{name}", _WIDTH, bias=True)
    for name in ("visual_projection", "text_projection"):
        seeded.linear(f"clip.{name}", _WIDTH, _WIDTH)
    seeded.tensors["clip.logit_scale"] = np.array(2.6, np.float32)
    for name in ("film_mul", "film_add", "reduces.0", "reduces.1", "reduces.2"):
        seeded.linear(f"decoder.{name}", _WIDTH, _WIDTH, bias=True)
    refined = {".0": (_WIDTH, _WIDTH, 3, 3), ".2": (_WIDTH, _WIDTH // 2, 4, 4), ".4": (_WIDTH // 2, 1, 4, 4)}
    for name, shape in (refined if is_refined else {"": (_WIDTH, 1, 16, 16)}).items():
        seeded.table(f"decoder.transposed_convolution{name}.weight", *shape, scale=0.1)
        seeded.table(f"decoder.transposed_convolution{name}.bias", shape[1], scale=0.2)
    return seeded.tensors


def _write(folder, tensors, side, is_refined):
    vocabulary, merges = _vocabulary()
    tower = {"hidden_size": _WIDTH, "intermediate_size": _INNER, "num_attention_heads": 2}
    reading = {"vocab_size": len(vocabulary), "max_position_embeddings": _POSITIONS, "eos_token_id": 2}
    settings = {
        "config.json": {
            "model_type": "clipseg",
            "vision_config": {**tower, "num_hidden_layers": 5, "image_size": 64, "patch_size": 16},
            "text_config": {**tower, **reading, "num_hidden_layers": 2, "bos_token_id": 0},
            "projection_dim": _WIDTH,
            "extract_layers": [0, 2, 3],
            "decoder_intermediate_size": _INNER,
            "use_complex_transposed_convolution": is_refined,
        },
        "preprocessor_config.json": {
            "size": {"height": side, "width": side} if is_refined else side,
            "image_mean": [0.485, 0.456, 0.406],
            "image_std": [0.229, 0.224, 0.225],
        },
        "vocab.json": vocabulary,
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in settings.items():
        (folder / name).write_text(json.dumps(content), encoding="utf-8")
    (folder / "merges.txt").write_text("#version: 0.2\n" + "".join(f"{a} {b}\n" for a, b in merges), encoding="utf-8")
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    return folder
