"""What a back end asks of a graph."""

from dataclasses import dataclass
from typing import Literal

# How a linear layer is stored and multiplied; graph/linear.py has one function for each.
Scheme = Literal["float", "dynamic8", "blocks8", "blocks4"]


@dataclass(frozen=True)
class Target:
    """Devices with equal targets share their graphs on disk."""

    name: str
    linear: Scheme
    delicate_linear: Scheme  # for the few layers that a network marks as easily spoiled
    opset: int = 20
