"""Qwen3-VL's vision transformer, which takes a whole picture of any shape."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from desktop_vlm.graph.attention import (
    full_attention,
    join_heads,
    multi_head_attention,
    plain_attention,
    rotary_angles,
    rotate,
    split_heads,
)
from desktop_vlm.graph.builder import Graph, Value
from desktop_vlm.graph.layers import ACTIVATIONS, Activation, Norm, gelu, layer_norm
from desktop_vlm.graph.linear import linear, product
from desktop_vlm.graph.padding import padding_mask
from desktop_vlm.graph.weights import Arrays, Floats, Weights
from desktop_vlm.language import tr
from desktop_vlm.networks.blocks import mlp
from desktop_vlm.networks.config import Config

_EPSILON, _THETA = 1e-6, 10000


@dataclass(frozen=True)
class Qwen3Vision:
    width: int
    mlp_width: int
    layers: int
    heads: int
    patch: int
    merge: int  # patches along each side of a token
    frames: int  # in a patch of video
    learnt_side: int  # of the grid of learnt positions
    out_width: int
    deep_layers: tuple[int, ...]  # whose results the decoder gets too
    activation: Activation

    @classmethod
    def from_config(cls, config: Config) -> "Qwen3Vision":
        layers = config.count("depth", 27)
        deep_layers = config.indices("deepstack_visual_indexes", (8, 16, 24))
        if any(layer >= layers for layer in deep_layers):
            raise config.fault("deepstack_visual_indexes", tr("layers below {layers}", layers=layers))
        return cls(
            width=config.count("hidden_size", 1152),
            mlp_width=config.count("intermediate_size", 4304),
            layers=layers,
            heads=config.count("num_heads", 16),
            patch=config.count("patch_size", 16),
            merge=config.count("spatial_merge_size", 2),
            frames=config.count("temporal_patch_size", 2),
            learnt_side=math.isqrt(config.count("num_position_embeddings", 2304)),
            out_width=config.count("out_hidden_size", 3584),
            deep_layers=deep_layers,
            activation=config.choice("hidden_act", ACTIVATIONS, "gelu_pytorch_tanh"),
        )

    def inputs(self, picture: Floats) -> Arrays:
        """For a picture [3, height, width]. Patches go token by token, so that merging them is a reshape."""
        down, across = (side // self.patch for side in picture.shape[1:])
        by_token = np.arange(down * across).reshape(-1, self.merge, across // self.merge, self.merge).swapaxes(1, 2)
        rows, columns = np.divmod(by_token.ravel(), across)
        patches = picture.reshape(3, down, self.patch, across, self.patch).transpose(1, 3, 0, 2, 4)[rows, columns]
        angles = rotary_angles(_THETA, self.width // self.heads // 2, max(down, across))
        angles = np.tile(np.concatenate([angles[rows], angles[columns]], axis=-1), 2)[None, :, None]
        # The learnt positions are stretched over the picture: each patch mixes the four nearest.
        (top, top_share), (left, left_share) = self._nearest(down), self._nearest(across)
        corners = top[rows, :, None] * self.learnt_side + left[columns, None]
        return {
            "pixel_values": patches.reshape(1, down * across, -1),
            "cos": np.cos(angles),
            "sin": np.sin(angles),
            "corners": corners.reshape(-1, 4).astype(np.int32),
            "corner_shares": (top_share[rows, :, None] * left_share[columns, None]).reshape(-1, 1, 4),
        }

    def __call__(self, graph: Graph, w: Weights) -> Value:
        """`inputs` to [1, tokens, the features and then those of each deep layer]."""
        pixels = graph.input("pixel_values", [1, "patches", 3 * self.patch**2])
        rotary = [graph.input(name, [1, "patches", 1, self.width // self.heads]) for name in ("cos", "sin")]
        corners = graph.input("corners", ["patches", 4], np.int32)
        learnt = graph.constant((w / "pos_embed").weight(self.learnt_side**2, self.width)).op("Gather", corners, axis=0)
        x = graph.input("corner_shares", ["patches", 1, 4]).op("MatMul", learnt).reshape(1, -1, self.width)
        # A still picture is every frame of its patch.
        kernel = (w / "patch_embed.proj").weight(self.width, 3, self.frames, self.patch, self.patch).sum(axis=2)
        offsets = (w / "patch_embed.proj").bias(self.width)
        x = x + product(pixels, kernel.reshape(self.width, -1), offsets, delicate=True)
        mask = padding_mask(graph, "patches") if graph.target.padded else None
        deep, merged_width = [], self.merge**2 * self.width
        for index in range(self.layers):
            block = w / "blocks" / index
            x = x + self._attention(layer_norm(x, block / "norm1", _EPSILON), block / "attn", rotary, mask)
            normed = layer_norm(x, block / "norm2", _EPSILON)
            x = x + mlp(normed, block / "mlp.linear_fc1", block / "mlp.linear_fc2", self.mlp_width, self.activation)
            if index in self.deep_layers:
                merger = w / "deepstack_merger_list" / self.deep_layers.index(index)
                deep.append(self._merge(layer_norm(x.reshape(1, -1, merged_width), merger / "norm", _EPSILON), merger))
        last = layer_norm(x, w / "merger.norm", _EPSILON).value().reshape(1, -1, merged_width)
        return self._merge(last, w / "merger").join(*deep)

    def _attention(self, x: Norm, w: Weights, rotary: list[Value], mask: Value | None) -> Value:
        *turned, value = linear(x, (w / "qkv", 3 * self.width), bias=True).split(*[self.width] * 3)
        each = (part.reshape(0, 0, self.heads, self.width // self.heads) for part in turned)
        query, key = (rotate(part, *rotary).reshape(0, 0, self.width) for part in each)
        if mask:
            query, key, value = (split_heads(part, self.heads) for part in (query, key, value))
            attended = join_heads(query.op("Attention", key, value, mask), self.heads)
        elif value.graph.target.has_kernels:
            attended = full_attention(query.join(key, value), self.heads)
        elif value.graph.target.fused_attention:
            attended = multi_head_attention(query, key, value, self.heads)
        else:
            attended = self._attention_in_pieces(query, key, value)
        return linear(attended, (w / "proj", self.width), bias=True)

    def _attention_in_pieces(self, query: Value, key: Value, value: Value) -> Value:
        """One head and a share of the queries at a time: 134 MB of scores for the largest picture, not 8.6 GB."""
        size, shares = self.width // self.heads, self.merge**2  # which divides any number of patches
        whole = [split_heads(x, self.heads) for x in (query * size**-0.5, key, value)]
        heads = []
        for head in range(self.heads):
            query, key, value = (x.op("Slice", np.array([head]), np.array([head + 1]), np.array([1])) for x in whole)
            counted = {"num_outputs": shares} if query.graph.opset >= 18 else {}
            first, *rest = (plain_attention(x, key, value) for x in query.ops("Split", shares, axis=2, **counted))
            heads.append(first.op("Concat", *rest, axis=2))
        return Value.join(*heads).reshape(1, -1, self.width)

    def _merge(self, x: Value | Norm, w: Weights) -> Value:
        hidden = gelu(linear(x, (w / "linear_fc1", x.width), bias=True, delicate=True))
        return linear(hidden, (w / "linear_fc2", self.out_width), bias=True, delicate=True)

    def _nearest(self, count: int) -> tuple[NDArray[np.int64], Floats]:
        """For each of `count` patches in a line, the two learnt positions around it and their shares."""
        places = np.linspace(0, self.learnt_side - 1, count)
        before = places.astype(np.int64)
        shares = np.stack([1 - (places - before), places - before], axis=-1).astype(np.float32)
        return np.stack([before, (before + 1).clip(max=self.learnt_side - 1)], axis=-1), shares
