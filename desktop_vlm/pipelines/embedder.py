"""Pictures and texts as vectors of one space, in which a picture lies near the words that fit it."""

import hashlib
import json
import math
import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Generic, TypeVar, cast

from PIL import Image

from desktop_vlm import paths
from desktop_vlm.backends import system
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine import feature_files
from desktop_vlm.errors import UsageError
from desktop_vlm.families.siglip2_types import Embedding, EmbeddingQuery, Embeddings, TextEmbedding
from desktop_vlm.graph.deferred import np
from desktop_vlm.graph.weights import Checkpoint, Floats
from desktop_vlm.language import tr
from desktop_vlm.models.catalogue import EMBEDDER
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.progress import Report
from desktop_vlm.wording import one_line, whole_characters
from desktop_vlm.worker.specialists import Specialist

if TYPE_CHECKING:
    from desktop_vlm.families.siglip2 import Siglip2

__all__ = ["Embedder", "Embedding", "TextTooLong", "sigmoid"]

# In one request. With more, the cores wait less for the last of them, and a search waits longer for its turn.
_IMAGES_A_CORE, _TEXTS_A_CORE = 4, 12
_RECENT_PICTURES, _RECENT_TEXTS = 4, 4096
_KEPT_TEXTS_BYTES = 128_000_000

T = TypeVar("T")


class TextTooLong(UsageError):
    """The model reads only so many tokens."""


class Embedder:
    """Every vector is of unit length. Any number of threads may share one."""

    def __init__(self, specialist: Specialist[EmbeddingQuery, Embeddings]) -> None:
        self.specialist = specialist
        self._pictures: _Recent[Embedding] = _Recent(_RECENT_PICTURES)
        self._texts: _Recent[TextEmbedding] = _Recent(_RECENT_TEXTS)

    @classmethod
    def get(cls, device: str, cache: bool, report: Report, cancel: Cancel) -> "Embedder":
        """Download it unless it is here."""
        return cls(Specialist.get(EMBEDDER, device, cache, report, cancel))

    @classmethod
    def installed(cls, device: str, cache: bool, report: Report) -> "Embedder | None":
        """Never downloads."""
        specialist = Specialist[EmbeddingQuery, Embeddings].installed(EMBEDDER, device, cache, report)
        return cls(specialist) if specialist else None

    @property
    def key(self) -> str:
        """Changes whenever a result might, however slightly."""
        return self.specialist.key

    @cached_property
    def space(self) -> str:
        """Changes only with the weights. Vectors of one space can be compared, whatever release made them."""
        return self.specialist.bundles[0].weights_key()

    @property
    def cache(self) -> bool:
        return self.specialist.cache

    @property
    def width(self) -> int:
        return self._family.width

    @property
    def side(self) -> int:
        return self._family.side

    def resized(self, image: Image.Image) -> Image.Image:
        """As the model sees it. A thread that decodes pictures can do this ahead."""
        return self._family.resized(image)

    def picture(self, picture: Picture, cancel: Cancel) -> Floats:
        """[width], kept by the picture's content."""

        def compute() -> bytes:
            if not (found := self._pictures.get(picture.key)):
                found = self._pictures.put(picture.key, self.embed([picture.image], cancel)[0])
            return found.vector.tobytes()

        return np.frombuffer(self.specialist.kept(picture, bytes, compute), np.float32).copy()

    def dense(self, picture: Picture, cancel: Cancel) -> Embedding:
        """With its patches, which are too large to keep on disk."""
        if not (found := self._pictures.get(picture.key)) or found.patches is None:
            found = self._pictures.put(picture.key, self.embed([picture.image], cancel, with_patches=True)[0])
            self.specialist.kept(picture, bytes, found.vector.tobytes)
        return found

    def images(self, images: Sequence[Image.Image], cancel: Cancel) -> Floats:
        """[images, width], not kept."""
        return self._rows([each.vector for each in self.embed(images, cancel)])

    def embed(self, images: Sequence[Image.Image], cancel: Cancel, with_patches: bool = False) -> list[Embedding]:
        found: list[Embedding] = []
        for some in _batches(images, _IMAGES_A_CORE):
            query = EmbeddingQuery([self.resized(image) for image in some], with_patches=with_patches)
            found += self.specialist.ask(query, cancel).images
        return found

    def texts(self, texts: Sequence[str], cancel: Cancel, *, may_cut: bool = False, keep: bool = False) -> Floats:
        """[texts, width]. With `keep` the list's vectors stay on disk: for vocabularies, not for queries."""
        if not (keep and self.cache and texts):
            return self._embed_texts(texts, cancel, may_cut)
        name = hashlib.sha256(json.dumps([self.space, may_cut, *texts]).encode()).hexdigest()[:32]
        file = paths.cache() / "texts" / name
        if stored := feature_files.read(file):
            return np.frombuffer(stored, np.float32).reshape(len(texts), -1).copy()
        vectors = self._embed_texts(texts, cancel, may_cut)
        feature_files.write(file, vectors.tobytes(), _KEPT_TEXTS_BYTES)
        return vectors

    def logits(self, pictures: Floats, texts: Floats) -> Floats:
        """[..., width] and [texts, width] to [..., texts]. The sigmoid of each is the model's belief in that pair."""
        scale, bias = self._scale_and_bias
        return pictures @ texts.T * np.float32(scale) + np.float32(bias)

    def _embed_texts(self, texts: Sequence[str], cancel: Cancel, may_cut: bool) -> Floats:
        known = {text: found for text in texts if (found := self._texts.get(text))}
        for some in _batches([text for text in dict.fromkeys(texts) if text not in known], _TEXTS_A_CORE):
            for text, found in zip(some, self.specialist.ask(EmbeddingQuery(texts=some), cancel).texts, strict=True):
                known[text] = self._texts.put(text, found)
        if not may_cut and (long := [text for text in texts if known[text].is_cut]):
            raise TextTooLong(
                tr(
                    "“{start}…” is too long. The model reads {tokens} tokens, which is about 45 words: use fewer.",
                    start=one_line(whole_characters(long[0][:40])),
                    tokens=self._family.most_tokens,
                )
            )
        return self._rows([known[text].vector for text in texts])

    def _rows(self, vectors: Sequence[Floats]) -> Floats:
        return np.stack(vectors) if vectors else np.empty((0, self.width), np.float32)

    @cached_property
    def _family(self) -> "Siglip2":
        return cast("Siglip2", self.specialist.predictor)

    @cached_property
    def _scale_and_bias(self) -> tuple[float, float]:
        return self._family.scale_and_bias(Checkpoint(self.specialist.bundles[0].weights))


def sigmoid(logit: float) -> float:
    return 0.5 + 0.5 * math.tanh(logit / 2)


def _batches(items: Sequence[T], each_core: int) -> Iterator[list[T]]:
    size = each_core * system.cores()
    return (list(items[start : start + size]) for start in range(0, len(items), size))


class _Recent(Generic[T]):
    """The values that were last used."""

    def __init__(self, most: int) -> None:
        self._most, self._lock = most, threading.Lock()
        self._values: OrderedDict[str, T] = OrderedDict()

    def get(self, key: str) -> T | None:
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
            return self._values.get(key)

    def put(self, key: str, value: T) -> T:
        with self._lock:
            self._values[key] = value
            if len(self._values) > self._most:
                self._values.popitem(last=False)
        return value
