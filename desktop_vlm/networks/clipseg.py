"""CLIPSeg: CLIP's two towers, and a small decoder that turns some of the picture's layers into a mask for a text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from desktop_vlm.graph.attention import full_attention, join_heads, plain_attention, split_heads
from desktop_vlm.graph.builder import Value
from desktop_vlm.graph.layers import ACTIVATIONS, Activation, Norm, layer_norm, relu
from desktop_vlm.graph.linear import linear
from desktop_vlm.graph.weights import Floats, Weights
from desktop_vlm.language import tr
from desktop_vlm.networks.blocks import mlp
from desktop_vlm.networks.config import Config

Attend = Callable[[Value, int], Value]  # from queries, keys and values side by side, and the number of heads


def quick_gelu(x: Value) -> Value:
    return x * (x * 1.702).op("Sigmoid")


@dataclass(frozen=True)
class Layers:
    width: int
    mlp_width: int
    count: int
    heads: int
    epsilon: float
    activation: Activation

    @classmethod
    def from_config(cls, config: Config, width: int) -> "Layers":
        """The defaults of both towers follow from their default widths."""
        return cls(
            width=config.count("hidden_size", width),
            mlp_width=config.count("intermediate_size", 4 * width),
            count=config.count("num_hidden_layers", 12),
            heads=config.count("num_attention_heads", width // 64),
            epsilon=config.number("layer_norm_eps", 1e-5),
            activation=config.choice("hidden_act", {**ACTIVATIONS, "quick_gelu": quick_gelu}, "quick_gelu"),
        )

    def pre_norm(self, x: Value, w: Weights, attend: Attend = full_attention) -> Value:
        x = x + self._attention(layer_norm(x, w / "layer_norm1", self.epsilon), w / "self_attn", attend)
        return x + self._mlp(layer_norm(x, w / "layer_norm2", self.epsilon), w)

    def post_norm(self, x: Value, w: Weights) -> Value:
        x = layer_norm(x + self._attention(x, w / "self_attn", full_attention), w / "layer_norm1", self.epsilon).value()
        return layer_norm(x + self._mlp(x, w), w / "layer_norm2", self.epsilon).value()

    def _attention(self, x: Value | Norm, w: Weights, attend: Attend) -> Value:
        qkv = linear(x, *((w / name, self.width) for name in ("q_proj", "k_proj", "v_proj")), bias=True)
        return linear(attend(qkv, self.heads), (w / "out_proj", self.width), bias=True)

    def _mlp(self, x: Value | Norm, w: Weights) -> Value:
        return mlp(x, w / "mlp.fc1", w / "mlp.fc2", self.mlp_width, self.activation)


@dataclass(frozen=True)
class ClipSegNetwork:
    vision: Layers
    text: Layers
    decoder: Layers
    patch: int
    trained_grid: int  # patches along a side, in the table of positions
    vocabulary: int
    text_positions: int
    projection: int
    taps: tuple[int, ...]  # the vision layers whose results the decoder reads
    conditioned: int  # the decoder layer before which the text comes in
    is_refined: bool

    @classmethod
    def from_config(cls, config: Config) -> "ClipSegNetwork":
        seeing, reading = config / "vision_config", config / "text_config"
        vision, taps = Layers.from_config(seeing, 768), config.indices("extract_layers", (3, 6, 9))
        if not taps or max(taps) >= vision.count:
            raise config.fault("extract_layers", tr("a list of the vision tower's layers"))
        sizes = config.count("reduce_dim", 64), config.count("decoder_intermediate_size", 2048), len(taps)
        return cls(
            vision=vision,
            text=Layers.from_config(reading, 512),
            decoder=Layers(*sizes, config.count("decoder_num_attention_heads", 4), vision.epsilon, relu),
            patch=(patch := seeing.count("patch_size", 32)),
            trained_grid=seeing.count("image_size", 224) // patch,
            vocabulary=reading.count("vocab_size", 49408),
            text_positions=reading.count("max_position_embeddings", 77),
            projection=config.count("projection_dim", 512),
            taps=taps,
            conditioned=config.index("conditional_layer", 0),
            is_refined=config.flag("use_complex_transposed_convolution", False),
        )

    def see(self, pixels: Value, w: Weights) -> Value:
        """[1, 3, side, side] to the tapped layers, last first and side by side: [1, 1 + patches, taps * reduced]."""
        tower, width, grid = w / "clip.vision_model", self.vision.width, pixels.width // self.patch
        kernel = (tower / "embeddings.patch_embedding").weight(width, 3, self.patch, self.patch)
        x = (
            pixels.op("Conv", kernel, strides=[self.patch] * 2)
            .reshape(1, width, grid**2)
            .transpose(0, 2, 1, width=width)
        )
        first = x.graph.constant((tower / "embeddings").array("class_embedding", width)[None, None])
        table = (tower / "embeddings.position_embedding").weight(1 + self.trained_grid**2, width)
        x = first.op("Concat", x, axis=1) + _resampled(table, self.trained_grid, grid)
        x = layer_norm(x, tower / "pre_layrnorm", self.vision.epsilon).value()  # so spelled in the checkpoint
        results = []
        for index in range(max(self.taps) + 1):
            results.append(x := self.vision.pre_norm(x, tower / "encoder.layers" / index))
        return Value.join(
            *(
                _exact_linear(results[tap], w / "decoder.reduces" / index, self.decoder.width)
                for index, tap in enumerate(reversed(self.taps))
            )
        )

    def unread(self) -> Sequence[str]:
        """The starts of the names of those weights that serve only to compare whole pictures with texts."""
        layers = (
            f"clip.vision_model.encoder.layers.{index}." for index in range(max(self.taps) + 1, self.vision.count)
        )
        return (*layers, "clip.vision_model.post_layernorm.", "clip.visual_projection.", "clip.logit_scale")

    def read(self, embeddings: Value, mask: Value, w: Weights) -> Value:
        """[1, tokens, width], the last of which ends the text, to [1, 1, projection]. `mask` is causal."""
        tower, count = w / "clip.text_model", embeddings.op("Shape", start=1, end=2)
        table = (tower / "embeddings.position_embedding").weight(self.text_positions, self.text.width)
        x = embeddings + embeddings.graph.constant(table).op("Slice", np.array([0]), count)
        for index in range(self.text.count):
            x = self.text.pre_norm(x, tower / "encoder.layers" / index, partial(_masked_attention, mask=mask))
        last = layer_norm(x.op("Gather", np.array([-1]), axis=1), tower / "final_layer_norm", self.text.epsilon)
        return linear(last, (w / "clip.text_projection", self.projection))

    def decode(self, seen: Value, text: Value, w: Weights, grid: int) -> Value:
        """To logits, [1, 1, height, width]."""
        width = self.decoder.width
        x, *others = seen.split(*[width] * len(self.taps))
        for index in range(self.decoder.count):
            if index:
                x = x + others[index - 1]
            if index == self.conditioned:  # FiLM
                x = x * _exact_linear(text, w / "film_mul", width) + _exact_linear(text, w / "film_add", width)
            x = self.decoder.post_norm(x, w / "layers" / index)
        x = x.op("Gather", np.arange(1, 1 + grid**2), axis=1).transpose(0, 2, 1).reshape(1, width, grid, grid)
        head = w / "transposed_convolution"
        if not self.is_refined:
            return _enlarged(x, head, width, 1, self.patch)
        x = relu(x.op("Conv", (head / 0).weight(width, width, 3, 3), (head / 0).bias(width), pads=[1] * 4))
        x = relu(_enlarged(x, head / 2, width, width // 2, self.patch // 4))
        return _enlarged(x, head / 4, width // 2, 1, self.patch // 4)


def _exact_linear(x: Value, w: Weights, outputs: int) -> Value:
    """For small layers that read what no norm has evened out."""
    return x.op("MatMul", w.weight(outputs, x.width).T, width=outputs) + w.bias(outputs)


def _enlarged(x: Value, w: Weights, inputs: int, outputs: int, factor: int) -> Value:
    return x.op("ConvTranspose", w.weight(inputs, outputs, factor, factor), w.bias(outputs), strides=[factor] * 2)


def _masked_attention(qkv: Value, heads: int, mask: Value) -> Value:
    query, key, value = (split_heads(x, heads) for x in qkv.split(*[qkv.width // 3] * 3))
    return join_heads(plain_attention(query * query.width**-0.5, key, value, mask=mask), heads)


def _resampled(table: Floats, old: int, new: int) -> Floats:
    """The patches' positions for another grid, by PyTorch's bicubic filter, which is sharper than Pillow's."""
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    sources = np.floor(centres).astype(int)[:, None] + np.arange(-1, 3)
    far, a = np.abs(sources - centres[:, None]), -0.75
    weights = np.where(far <= 1, ((a + 2) * far - (a + 3)) * far**2 + 1, a * (((far - 5) * far + 8) * far - 4))
    along = (np.eye(old)[sources.clip(0, old - 1)] * weights[..., None]).sum(axis=1)
    return np.concatenate([table[:1], np.kron(along, along) @ table[1:]]).astype(np.float32)
