"""A checkpoint of about a megabyte for each family after SmolVLM, with seeded weights under their published names."""

import json
from dataclasses import dataclass
from functools import partial

from safetensors.numpy import save_file

from tests.support import tiny_model
from tests.support.seeded import Seeded, byte_tokenizer

WIDTH, INNER, VOCABULARY, SIDE, PATCH = 64, 96, 272, 48, 8
HALF = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}


@dataclass
class Model:
    config: dict
    preprocessor: dict
    tokenizer: dict
    tensors: dict

    def write(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        for name, document in (
            ("config", self.config),
            ("preprocessor_config", self.preprocessor),
            ("tokenizer", self.tokenizer),
        ):
            (folder / f"{name}.json").write_text(json.dumps(document), encoding="utf-8")
        save_file(self.tensors, folder / "model.safetensors", metadata={"format": "pt"})
        return folder


def _head(w, name, stop, scale):
    """Only printable ASCII and the stop token are ever likely, so answers are text and of many lengths."""
    w.table(f"{name}.weight", VOCABULARY, WIDTH, scale=scale)
    rows = w.tensors[f"{name}.weight"]
    rows[:33] *= 0.1
    rows[127:] *= 0.1
    rows[stop] *= 15


def _last_norm(w, name, offset=0):
    """Of both signs, or a tied head would say the last token again for ever."""
    w.table(f"{name}.weight", WIDTH, centre=-offset)


def _patches(w, name, *kernel):
    w.table(f"{name}.weight", WIDTH, 3, *kernel, scale=0.1)
    w.table(f"{name}.bias", WIDTH, scale=0.2)


def _mlp(w, first, second, width=WIDTH):
    w.linear(first, INNER, width, bias=True)
    w.linear(second, width, INNER, bias=True)


def _decoder_layer(w, layer, queries, keys, gain):
    for name, outputs in (("q_proj", queries), ("k_proj", keys), ("v_proj", keys)):
        w.linear(f"{layer}.self_attn.{name}", outputs, WIDTH, gain=1.4)
    w.linear(f"{layer}.self_attn.o_proj", WIDTH, queries, gain=gain)
    w.linear(f"{layer}.mlp.gate_proj", INNER, WIDTH)
    w.linear(f"{layer}.mlp.up_proj", INNER, WIDTH)
    w.linear(f"{layer}.mlp.down_proj", WIDTH, INNER, gain=gain)


_VISION = {"hidden_size": WIDTH, "intermediate_size": INNER, "num_hidden_layers": 2, "num_attention_heads": 2}
_SQUARE = {**_VISION, "image_size": SIDE, "patch_size": PATCH}
_SQUARE_PIXELS = {"size": {"height": SIDE, "width": SIDE}, "resample": 3}
_TEXT = {"hidden_size": WIDTH, "intermediate_size": INNER, "num_attention_heads": 4, "vocab_size": VOCABULARY}


def paligemma(version):
    w, vision, language = Seeded(version), "vision_tower.vision_model", "language_model.model"
    _patches(w, f"{vision}.embeddings.patch_embedding", PATCH, PATCH)
    w.table(f"{vision}.embeddings.position_embedding.weight", (SIDE // PATCH) ** 2, WIDTH, scale=0.5)
    w.norm(f"{vision}.post_layernorm", WIDTH, bias=True)
    w.linear("multi_modal_projector.linear", WIDTH, WIDTH, bias=True)
    _head(w, f"{language}.embed_tokens", stop=257, scale=0.25)
    _last_norm(w, f"{language}.norm", offset=1)
    for index in range(2):
        layer = f"{vision}.encoder.layers.{index}"
        for name in ("q_proj", "k_proj", "v_proj", "out_proj"):
            w.linear(f"{layer}.self_attn.{name}", WIDTH, WIDTH, bias=True)
        _mlp(w, f"{layer}.mlp.fc1", f"{layer}.mlp.fc2")
        for name in ("layer_norm1", "layer_norm2"):
            w.norm(f"{layer}.{name}", WIDTH, bias=True)
        layer = f"{language}.layers.{index}"
        _decoder_layer(w, layer, 128, 32 * version, gain=2)
        w.norm(f"{layer}.input_layernorm", WIDTH, centre=0)
        w.norm(f"{layer}.post_attention_layernorm", WIDTH, centre=0)
        if version == 2:
            w.norm(f"{layer}.pre_feedforward_layernorm", WIDTH, centre=0)
            w.norm(f"{layer}.post_feedforward_layernorm", WIDTH, centre=0)
    text = {**_TEXT, "model_type": "gemma", "num_hidden_layers": 2, "num_key_value_heads": version, "head_dim": 32}
    if version == 2:
        text |= {"model_type": "gemma2", "sliding_window": 24, "query_pre_attn_scalar": 20}
        text |= {"attn_logit_softcapping": 4.0, "final_logit_softcapping": 9.0}
    config = {"model_type": "paligemma", "image_token_index": 258, "projection_dim": WIDTH, "text_config": text}
    config["vision_config"] = {**_SQUARE, "model_type": "siglip_vision_model", "vision_use_head": False}
    pixels = {**_SQUARE_PIXELS, **HALF, "image_seq_length": (SIDE // PATCH) ** 2}
    return Model(config, pixels, byte_tokenizer(["<bos>", "<eos>", "<image>"]), w.tensors)


def _opt(w):
    body = "language_model.model.decoder"
    _head(w, f"{body}.embed_tokens", stop=10, scale=0.6)
    w.table(f"{body}.embed_positions.weight", 514, WIDTH, scale=0.6)
    _last_norm(w, f"{body}.final_layer_norm")
    w.table(f"{body}.final_layer_norm.bias", WIDTH, scale=0.2)
    for index in range(2):
        layer = f"{body}.layers.{index}"
        for name in ("q_proj", "k_proj", "v_proj", "out_proj"):
            w.linear(f"{layer}.self_attn.{name}", WIDTH, WIDTH, bias=True, gain=1.3)
        _mlp(w, f"{layer}.fc1", f"{layer}.fc2")
        for name in ("self_attn_layer_norm", "final_layer_norm"):
            w.norm(f"{layer}.{name}", WIDTH, bias=True)
    sizes = {"hidden_size": WIDTH, "ffn_dim": INNER, "num_hidden_layers": 2, "num_attention_heads": 4}
    return {**sizes, "model_type": "opt", "vocab_size": VOCABULARY, "max_position_embeddings": 512}


def _t5(w, kind, is_gated, is_tied):
    _head(w, "language_model.shared", stop=256, scale=2)
    if not is_tied:
        _head(w, "language_model.lm_head", stop=256, scale=0.3)
    for stack, attentions in (("encoder", ["SelfAttention"]), ("decoder", ["SelfAttention", "EncDecAttention"])):
        _last_norm(w, f"language_model.{stack}.final_layer_norm")
        w.table(f"language_model.{stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight", 16, 3, scale=2)
        for index in range(2):
            layer = f"language_model.{stack}.block.{index}.layer"
            for place, attention in enumerate(attentions):
                for name in "qkv":
                    w.linear(f"{layer}.{place}.{attention}.{name}", 96, WIDTH, gain=0.5)
                w.linear(f"{layer}.{place}.{attention}.o", WIDTH, 96, gain=2)
            for place in range(len(attentions) + 1):
                w.norm(f"{layer}.{place}.layer_norm", WIDTH)
            for name in ("wi_0", "wi_1") if is_gated else ("wi",):
                w.linear(f"{layer}.{place}.DenseReluDense.{name}", INNER, WIDTH)
            w.linear(f"{layer}.{place}.DenseReluDense.wo", WIDTH, INNER, gain=2)
    config = {"model_type": kind, "d_model": WIDTH, "d_ff": INNER, "d_kv": 32, "num_heads": 3, "num_layers": 2}
    config |= {"relative_attention_num_buckets": 16, "relative_attention_max_distance": 20, "vocab_size": VOCABULARY}
    config |= {"feed_forward_proj": "gated-gelu" if is_gated else "relu", "tie_word_embeddings": is_tied}
    if (kind, is_gated) == ("t5", True):
        config["dense_act_fn"] = "gelu"  # as in BLIP-2's Flan-T5, and unlike Google's
    return {**config, "decoder_start_token_id": 0}


def blip2(language, seed=3):
    w = Seeded(seed)
    _patches(w, "vision_model.embeddings.patch_embedding", PATCH, PATCH)
    w.table("vision_model.embeddings.class_embedding", 1, 1, WIDTH)
    w.table("vision_model.embeddings.position_embedding", 1, 1 + (SIDE // PATCH) ** 2, WIDTH, scale=0.5)
    w.norm("vision_model.post_layernorm", WIDTH, bias=True)
    w.table("query_tokens", 1, 6, 32)
    w.norm("qformer.layernorm", 32, bias=True)
    w.linear("language_projection", WIDTH, 32, bias=True)
    for index in range(2):
        layer = f"vision_model.encoder.layers.{index}"
        w.linear(f"{layer}.self_attn.qkv", 3 * WIDTH, WIDTH, bias=True)
        w.linear(f"{layer}.self_attn.projection", WIDTH, WIDTH, bias=True)
        _mlp(w, f"{layer}.mlp.fc1", f"{layer}.mlp.fc2")
        for name in ("layer_norm1", "layer_norm2"):
            w.norm(f"{layer}.{name}", WIDTH, bias=True)
        layer = f"qformer.encoder.layer.{index}"
        for attention, seen in (("attention", 32), ("crossattention", WIDTH))[: 2 - index]:
            for name, inputs in (("query", 32), ("key", seen), ("value", seen)):
                w.linear(f"{layer}.{attention}.attention.{name}", 32, inputs, bias=True, gain=1.3)
            w.linear(f"{layer}.{attention}.output.dense", 32, 32, bias=True)
            w.norm(f"{layer}.{attention}.output.LayerNorm", 32, bias=True)
        _mlp(w, f"{layer}.intermediate_query.dense", f"{layer}.output_query.dense", 32)
        w.norm(f"{layer}.output_query.LayerNorm", 32, bias=True)
    config = {"model_type": "blip-2", "image_token_index": 257, "num_query_tokens": 6, "text_config": language(w)}
    config |= {"vision_config": _SQUARE, "qformer_config": {**_VISION, "hidden_size": 32}}
    return Model(config, _SQUARE_PIXELS, byte_tokenizer(["</s>", "<image>"]), w.tensors)


def _qwen_block(w, block):
    w.linear(f"{block}.attn.qkv", 3 * WIDTH, WIDTH, bias=True, gain=1.4)
    w.linear(f"{block}.attn.proj", WIDTH, WIDTH, bias=True)
    _mlp(w, f"{block}.mlp.linear_fc1", f"{block}.mlp.linear_fc2")
    for name in ("norm1", "norm2"):
        w.norm(f"{block}.{name}", WIDTH, bias=True)


def _qwen_ends(w, deep):
    """The vision tower but for its blocks, and the embeddings."""
    vision = "model.visual"
    _patches(w, f"{vision}.patch_embed.proj", 2, PATCH, PATCH)
    w.table(f"{vision}.pos_embed.weight", 25, WIDTH)
    for merger, normed in (("merger", WIDTH), *((f"deepstack_merger_list.{index}", 4 * WIDTH) for index in deep)):
        w.norm(f"{vision}.{merger}.norm", normed, bias=True)
        w.linear(f"{vision}.{merger}.linear_fc1", 4 * WIDTH, 4 * WIDTH, bias=True)
        w.linear(f"{vision}.{merger}.linear_fc2", WIDTH, 4 * WIDTH, bias=True, gain=2)
    _head(w, "model.language_model.embed_tokens", stop=257, scale=0.5)


def _qwen(w, kind, text, depth, deep, tags):
    text = {**_TEXT, **text, "model_type": f"{kind}_text", "num_key_value_heads": 2, "head_dim": 32}
    text |= {"max_position_embeddings": 1024, "tie_word_embeddings": True}
    seeing = {"model_type": kind, "depth": depth, "hidden_size": WIDTH, "intermediate_size": INNER, "num_heads": 2}
    seeing |= {"patch_size": PATCH, "out_hidden_size": WIDTH, "num_position_embeddings": 25}
    config = {"model_type": kind, "image_token_id": 261, "vision_start_token_id": 259, "text_config": text}
    config |= {"tie_word_embeddings": True, "vision_config": {**seeing, "deepstack_visual_indexes": deep}}
    pixels = {**HALF, "size": {"shortest_edge": 1024, "longest_edge": 12000}, "patch_size": PATCH, "merge_size": 2}
    names = ("im_start", "im_end", "endoftext", "vision_start", "vision_end", "image_pad", "video_pad")
    tokenizer = byte_tokenizer([*(f"<|{name}|>" for name in names), *tags], unmarked=tags)
    return Model(config, pixels, tokenizer, w.tensors)


def qwen3_vl():
    w, language = Seeded(4), "model.language_model"
    _qwen_ends(w, deep=[0, 1])
    _last_norm(w, f"{language}.norm")
    for index in range(3):
        _qwen_block(w, f"model.visual.blocks.{index}")
        layer = f"{language}.layers.{index}"
        _decoder_layer(w, layer, 128, 64, gain=1)
        for name in ("input_layernorm", "post_attention_layernorm"):
            w.norm(f"{layer}.{name}", WIDTH)
        for name in ("q_norm", "k_norm"):
            w.norm(f"{layer}.self_attn.{name}", 32, centre=1.2)
    rope = {"rope_type": "default", "mrope_interleaved": True, "mrope_section": [8, 5, 3]}
    text = {"num_hidden_layers": 3, "rope_scaling": rope, "rope_theta": 100}
    return _qwen(w, "qwen3_vl", text, depth=3, deep=[0, 1], tags=["<think>"])


def _delta_net(w, layer):
    """Two heads of keys, of 16, serve four of values, of 64. The heads forget at very different rates."""
    for name, outputs in (("qkv", 320), ("z", 256), ("b", 4), ("a", 4)):
        w.linear(f"{layer}.in_proj_{name}", outputs, WIDTH)
    w.table(f"{layer}.conv1d.weight", 320, 1, 4, scale=0.5)
    w.table(f"{layer}.A_log", 4, scale=0.2, centre=[-6, -4, -2, 1])
    w.table(f"{layer}.dt_bias", 4)
    w.norm(f"{layer}.norm", 64)
    w.linear(f"{layer}.out_proj", WIDTH, 256)


def qwen3_5():
    w, language = Seeded(6), "model.language_model"
    _qwen_ends(w, deep=[])
    _qwen_block(w, "model.visual.blocks.0")
    _last_norm(w, f"{language}.norm", offset=1)
    w.norm("mtp.norm", WIDTH)  # which neither transformers nor we use
    for index in range(3):
        layer = f"{language}.layers.{index}"
        _decoder_layer(w, layer, 128, 64, gain=1)
        for name in ("input_layernorm", "post_attention_layernorm"):
            w.norm(f"{layer}.{name}", WIDTH, centre=0)
        if index == 1:
            w.linear(f"{layer}.self_attn.q_proj", 256, WIDTH, gain=1.4)
            for name in ("q_norm", "k_norm"):
                w.norm(f"{layer}.self_attn.{name}", 32, centre=0.2)
        else:
            w.tensors = {name: each for name, each in w.tensors.items() if not name.startswith(f"{layer}.self_attn")}
            _delta_net(w, f"{layer}.linear_attn")
    rope = {"rope_type": "default", "mrope_section": [4, 3, 1], "rope_theta": 100, "partial_rotary_factor": 0.5}
    text = {"num_hidden_layers": 3, "full_attention_interval": 2, "rope_parameters": rope}
    text |= {"linear_num_key_heads": 2, "linear_num_value_heads": 4}
    text |= {"linear_key_head_dim": 16, "linear_value_head_dim": 64}
    return _qwen(w, "qwen3_5", text, depth=1, deep=[], tags=["<think>", "</think>"])


MODELS = {
    "paligemma": partial(paligemma, 1),
    "paligemma2": partial(paligemma, 2),
    "blip2-opt": partial(blip2, _opt),
    "blip2-flan-t5": partial(blip2, partial(_t5, kind="t5", is_gated=True, is_tied=False)),
    "blip2-t5": partial(blip2, partial(_t5, kind="t5", is_gated=False, is_tied=True)),
    "blip2-mt5": partial(blip2, partial(_t5, kind="mt5", is_gated=True, is_tied=False), seed=5),
    "qwen3-vl": qwen3_vl,
    "qwen3.5": qwen3_5,
}


def write_model(name, folder):
    return tiny_model.write(folder) if name == "smolvlm" else MODELS[name]().write(folder)
