"""The Llama decoder."""

from dataclasses import dataclass

from desktop_vlm.graph.attention import Heads
from desktop_vlm.graph.builder import Value
from desktop_vlm.graph.caches import Cache, open_cache
from desktop_vlm.graph.layers import Norm, rms_norm, silu
from desktop_vlm.graph.linear import linear
from desktop_vlm.graph.weights import Weights
from desktop_vlm.networks.config import Config

_MAX_CONTEXT = 16384  # beyond this a laptop's CPU takes minutes to read a conversation


@dataclass(frozen=True)
class Llama:
    width: int
    mlp_width: int
    layers: int
    heads: Heads
    vocabulary: int
    epsilon: float

    @classmethod
    def from_config(cls, config: Config) -> "Llama":
        config.require("model_type", "llama")
        config.require("hidden_act", "silu")
        config.require("rope_scaling", None)
        rope = config / "rope_parameters"  # where transformers 5 moved rope_theta
        rope.require("rope_type", "default")
        width, query_heads = config.count("hidden_size"), config.count("num_attention_heads", 32)
        heads = Heads(
            query=query_heads,
            key_value=config.count("num_key_value_heads", query_heads),
            size=config.count("head_dim", width // query_heads),
            rope_theta=rope.number("rope_theta", config.number("rope_theta", 10000)),
            context=min(config.count("max_position_embeddings", 2048), _MAX_CONTEXT),
        )
        return cls(
            width=width,
            mlp_width=config.count("intermediate_size"),
            layers=config.count("num_hidden_layers", 32),
            heads=heads,
            vocabulary=config.count("vocab_size"),
            epsilon=config.number("rms_norm_eps", 1e-6),
        )

    def __call__(self, x: Value, w: Weights, head: Weights) -> Value:
        """Embeddings [batch, new positions, width] to the last position's logits, [batch, 1, vocabulary]."""
        cache = open_cache(x.graph, self.heads)
        for index in range(self.layers):
            layer = w / "layers" / index
            x = x + self._attention(rms_norm(x, layer / "input_layernorm", self.epsilon), layer / "self_attn", cache)
            x = x + self._mlp(rms_norm(x, layer / "post_attention_layernorm", self.epsilon), layer / "mlp")
        last = rms_norm(cache.last_position(x), w / "norm", self.epsilon)
        return linear(last, (head, self.vocabulary), delicate=True)

    def _attention(self, x: Norm, w: Weights, cache: Cache) -> Value:
        query, key, value = self.heads.widths()
        qkv = linear(x, (w / "q_proj", query), (w / "k_proj", key), (w / "v_proj", value))
        return linear(cache.attend(qkv), (w / "o_proj", self.width))

    def _mlp(self, x: Norm, w: Weights) -> Value:
        both = linear(x, (w / "gate_proj", self.mlp_width), (w / "up_proj", self.mlp_width))
        gate, up = both.split(self.mlp_width, self.mlp_width)
        return linear(silu(gate) * up, (w / "down_proj", self.width))
