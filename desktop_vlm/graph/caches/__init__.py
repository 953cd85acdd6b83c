"""Attention over a KV cache, in each of the forms that runtimes can keep one.

Each form adds inputs `past.N` and outputs `present.N`, two a layer, and has a decoder in backends/ that feeds it.
"""

from collections.abc import Callable

from desktop_vlm.graph.attention import Heads
from desktop_vlm.graph.builder import Graph
from desktop_vlm.graph.caches.common import Cache
from desktop_vlm.graph.caches.forms import Fixed, Growing, Portable, shared
from desktop_vlm.graph.target import CacheForm

__all__ = ["Cache", "open_cache"]

_FORMS: dict[CacheForm, Callable[[Graph, Heads], Cache]] = {
    "shared": shared,
    "fixed": Fixed,
    "growing": Growing,
    "portable": Portable,
}


def open_cache(graph: Graph, heads: Heads) -> Cache:
    graph.facts.update(context=str(heads.context), prefix=str(int(heads.prefix)))
    return _FORMS[graph.target.cache](graph, heads)
