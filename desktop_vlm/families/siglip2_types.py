"""What is asked of SigLIP 2, and what it gives. The parent process imports this without the networks."""

from collections.abc import Sequence
from dataclasses import dataclass

from PIL import Image

from desktop_vlm.graph.deferred import np
from desktop_vlm.graph.weights import Floats


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12), np.float32)


@dataclass(frozen=True)
class EmbeddingQuery:
    images: Sequence[Image.Image] = ()
    texts: Sequence[str] = ()
    with_patches: bool = False


@dataclass(frozen=True, eq=False)
class Embedding:
    """Of a picture. Vectors are of unit length, and the grids cover the whole picture, whatever its shape."""

    vector: Floats
    attention: Floats  # [rows, columns]: each patch's share in the vector, averaged over the pooling's heads
    patches: Floats | None = None  # [rows, columns, width]: the vector that each patch would give alone


@dataclass(frozen=True, eq=False)
class TextEmbedding:
    vector: Floats
    is_cut: bool  # the text was too long, and this is of its start


@dataclass(frozen=True)
class Embeddings:
    images: Sequence[Embedding]
    texts: Sequence[TextEmbedding]
