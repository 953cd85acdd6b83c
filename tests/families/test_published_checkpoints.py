"""What a build reads, given each published config, is what the published index lists: no more and no less.

The names, counts and totals are from copies of the publishers' files; docs/limits.md says which could not be found.
"""

import math
import re

import pytest

from benchmarks.published import CONFIGS, weights_of, write_settings

BOTH = "{weight,bias}"
TOWER, GEMMA = "vision_tower.vision_model", "language_model.model"
OPT, QWEN = "language_model.model.decoder", "model.language_model"


def names(*patterns):
    """As a shell expands {a,b} and {0..5..2}."""
    for pattern in patterns:
        if not (group := re.search(r"\{([^{}]*)\}", pattern)):
            yield pattern
            continue
        options = group[1].split(",")
        if ".." in group[1]:
            first, last, step = map(int, f"{group[1]}..1".split("..")[:3])
            options = range(first, last + 1, step)
        yield from names(*(f"{pattern[: group.start()]}{option}{pattern[group.end() :]}" for option in options))


def paligemma(layers, norms):
    return [
        f"{TOWER}.embeddings.{{patch_embedding.weight,patch_embedding.bias,position_embedding.weight}}",
        f"{TOWER}.encoder.layers.{{0..26}}.{{layer_norm1,layer_norm2,mlp.fc1,mlp.fc2}}.{BOTH}",
        f"{TOWER}.encoder.layers.{{0..26}}.self_attn.{{q,k,v,out}}_proj.{BOTH}",
        f"{{{TOWER}.post_layernorm,multi_modal_projector.linear}}.{BOTH}",
        f"{GEMMA}.{{embed_tokens,norm}}.weight",
        f"{GEMMA}.layers.{{0..{layers - 1}}}.{{{norms}}}_layernorm.weight",
        f"{GEMMA}.layers.{{0..{layers - 1}}}.self_attn.{{q,k,v,o}}_proj.weight",
        f"{GEMMA}.layers.{{0..{layers - 1}}}.mlp.{{gate,up,down}}_proj.weight",
    ]


def qwen3_vl(layers):
    return [
        "model.visual.{pos_embed.weight,patch_embed.proj.weight,patch_embed.proj.bias}",
        f"model.visual.blocks.{{0..23}}.{{norm1,norm2,attn.qkv,attn.proj,mlp.linear_fc1,mlp.linear_fc2}}.{BOTH}",
        f"model.visual.{{merger,deepstack_merger_list.{{0..2}}}}.{{norm,linear_fc1,linear_fc2}}.{BOTH}",
        f"{QWEN}.{{embed_tokens,norm}}.weight",
        f"{QWEN}.layers.{{0..{layers - 1}}}.{{input,post_attention}}_layernorm.weight",
        f"{QWEN}.layers.{{0..{layers - 1}}}.self_attn.{{q_proj,k_proj,v_proj,o_proj,q_norm,k_norm}}.weight",
        f"{QWEN}.layers.{{0..{layers - 1}}}.mlp.{{gate,up,down}}_proj.weight",
    ]


def qwen3_5(depth):
    """Less the 15 tensors of `mtp`, which transformers does not load either."""
    recurrent = f"{QWEN}.layers.{{{','.join(str(index) for index in range(24) if index % 4 < 3)}}}.linear_attn"
    return [
        "model.visual.{pos_embed.weight,patch_embed.proj.weight,patch_embed.proj.bias}",
        f"model.visual.blocks.{{0..{depth - 1}}}.{{norm1,norm2,attn.qkv,attn.proj,mlp.linear_fc{{1,2}}}}.{BOTH}",
        f"model.visual.merger.{{norm,linear_fc1,linear_fc2}}.{BOTH}",
        f"{QWEN}.{{embed_tokens,norm}}.weight",
        f"{QWEN}.layers.{{0..23}}.{{{{input,post_attention}}_layernorm,mlp.{{gate,up,down}}_proj}}.weight",
        f"{QWEN}.layers.{{3..23..4}}.self_attn.{{q_proj,k_proj,v_proj,o_proj,q_norm,k_norm}}.weight",
        f"{recurrent}.{{A_log,dt_bias,{{conv1d,norm,out_proj,in_proj_{{qkv,z,a,b}}}}.weight}}",
    ]


ATTENTION = f"{{attention.query,attention.key,attention.value,output.dense,output.LayerNorm}}.{BOTH}"
BLIP2 = [
    "query_tokens",
    "vision_model.embeddings.{class_embedding,position_embedding,patch_embedding.weight,patch_embedding.bias}",
    f"vision_model.encoder.layers.{{0..38}}.{{layer_norm1,layer_norm2,mlp.fc1,mlp.fc2}}.{BOTH}",
    f"vision_model.encoder.layers.{{0..38}}.self_attn.{{qkv,projection}}.{BOTH}",
    f"{{vision_model.post_layernorm,qformer.layernorm,language_projection}}.{BOTH}",
    f"qformer.encoder.layer.{{0..11}}.attention.{ATTENTION}",
    f"qformer.encoder.layer.{{0..10..2}}.crossattention.{ATTENTION}",
    f"qformer.encoder.layer.{{0..11}}.{{intermediate_query.dense,output_query.dense,output_query.LayerNorm}}.{BOTH}",
]
WITH_OPT = [
    f"{OPT}.{{embed_tokens.weight,embed_positions.weight,final_layer_norm.weight,final_layer_norm.bias}}",
    f"{OPT}.layers.{{0..31}}.{{fc1,fc2,final_layer_norm,self_attn_layer_norm}}.{BOTH}",
    f"{OPT}.layers.{{0..31}}.self_attn.{{q,k,v,out}}_proj.{BOTH}",
]
WITH_FLAN = [
    "language_model.{shared,lm_head,encoder.final_layer_norm,decoder.final_layer_norm}.weight",
    "language_model.{en,de}coder.block.0.layer.0.SelfAttention.relative_attention_bias.weight",
    "language_model.{en,de}coder.block.{0..23}.layer.0.SelfAttention.{q,k,v,o}.weight",
    "language_model.{en,de}coder.block.{0..23}.layer.{0,1}.layer_norm.weight",
    "language_model.encoder.block.{0..23}.layer.1.DenseReluDense.{wi_0,wi_1,wo}.weight",
    "language_model.decoder.block.{0..23}.layer.1.EncDecAttention.{q,k,v,o}.weight",
    "language_model.decoder.block.{0..23}.layer.2.{layer_norm,DenseReluDense.{wi_0,wi_1,wo}}.weight",
]
SECOND = paligemma(26, "input,post_attention,pre_feedforward,post_feedforward")
# Names, tensors, and parameters: an index's total_size over the size of its type.
PUBLISHED = {
    "paligemma-3b-224": (paligemma(18, "input,post_attention"), 603, 2_923_466_480),
    "paligemma2-3b-224": (SECOND, 727, 6_064_484_832 // 2),
    "paligemma2-3b-448": (SECOND, 727, 6_066_254_304 // 2),
    "blip2-opt-2.7b": (BLIP2 + WITH_OPT, 1247, 14_979_047_424 // 4),
    "blip2-flan-t5-xl": (BLIP2 + WITH_FLAN, 1289, 15_769_786_368 // 4),
    "qwen3-vl-2b": (qwen3_vl(28), 625, 2_127_532_032),
    "qwen3-vl-4b": (qwen3_vl(36), 713, 8_875_631_616 // 2),
    "qwen3.5-0.8b": (qwen3_5(12), 488 - 15, 852_985_920),
    "qwen3.5-2b": (qwen3_5(24), 632 - 15, 2_213_241_664),
}


@pytest.mark.parametrize("name", CONFIGS)
def test_a_build_reads_just_what_was_published(tmp_path, name):
    patterns, tensors, parameters = PUBLISHED[name]
    write_settings(tmp_path, CONFIGS[name])
    read = weights_of(tmp_path, listed := set(names(*patterns)))
    assert set(read) == listed
    assert (len(read), sum(map(math.prod, read.values()))) == (tensors, parameters)
