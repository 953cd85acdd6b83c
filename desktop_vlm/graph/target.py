"""What a back end asks of a graph."""

from dataclasses import dataclass, replace
from typing import Literal

# How a linear layer is stored and multiplied; graph/linear.py has one function for each.
Scheme = Literal["float", "stored16", "dynamic8", "rows8", "runs8", "runs4", "blocks8", "blocks4"]
# How a decoder's graph takes its KV cache; graph/caches.py builds each.
CacheForm = Literal["shared", "fixed", "growing", "portable"]


@dataclass(frozen=True)
class Target:
    """Devices with equal targets share their graphs on disk."""

    name: str
    linear: Scheme
    delicate_linear: Scheme  # for the few layers that a network marks as sensitive to quantising
    cache: CacheForm = "shared"
    # Linear layers and attention in f16. Norms and the residual stream, which would overflow, stay in f32.
    half: bool = False
    opset: int = 20
    fused_attention: bool = True
    byte_stack: bool = False  # an encoder that can, uses graph/byte_stack.py, which needs opset 21
    # A decoder that can, gives the logits of any of its new positions, for speculative decoding and batches.
    flexible: bool = False
    static_step: bool = False  # a `fixed` decoder's steps run in a session of their own, with every dimension fixed
    padded: bool = False  # an encoder of pictures of any shape takes padding, so that it can be given static shapes

    @property
    def has_kernels(self) -> bool:
        """Whether the graph may use the operators in kernels/."""
        return self.linear in ("runs8", "runs4")

    def exact(self) -> "Target":
        """For the same device, all in f32."""
        name = self.name.partition("-")[0] + "-f32"
        plain = replace(self, half=False, byte_stack=False, padded=False)
        return replace(plain, name=name, linear="float", delicate_linear="float")
