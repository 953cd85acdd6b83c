"""The style `tags`, answered by the embedder from a vocabulary."""

from collections.abc import Sequence

from desktop_vlm.models.catalogue import EMBEDDER
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.pipelines.answers.direct import Printed
from desktop_vlm.pipelines.answers.specialists import Specialists
from desktop_vlm.pipelines.keywords.tagger import Tagger


def keywords_answer(pictures: Sequence[Picture], specialists: Specialists) -> Printed | None:
    """None if the language model must write them."""
    if not pictures:
        return None
    specialists.offer(EMBEDDER)
    if not (embedder := specialists.embedder):
        return None
    for picture in pictures:  # so that a fault of the detector is told as its own, and leaves it out
        specialists.objects(picture)
    tagger = Tagger(embedder, specialists.detector)
    if not (
        found := specialists.attempt(EMBEDDER, lambda: [tagger.tag(each, specialists.cancel) for each in pictures])
    ):
        return None
    return Printed(
        ", ".join(dict.fromkeys(keyword.name for tags in found for keyword in tags.keywords)),
        doubts=tuple(dict.fromkeys(doubt for tags in found for doubt in tags.doubts)),
        confidence=min(tags.confidence for tags in found),
    )
