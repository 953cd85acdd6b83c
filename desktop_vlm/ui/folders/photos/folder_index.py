"""What is known of a job's pictures from their pixels, by their ids. Every call blocks, and this imports NumPy."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from desktop_vlm.api.model import reader_device
from desktop_vlm.cancel import Cancel
from desktop_vlm.folders.index.grouping import Kind, find_groups
from desktop_vlm.folders.index.picture_index import OnProgress, PictureIndex
from desktop_vlm.folders.index.searching import by_picture, by_words
from desktop_vlm.folders.ranking import Ranker, are_stars
from desktop_vlm.pipelines.embedder import Embedder, TextTooLong
from desktop_vlm.pipelines.reader import Reader
from desktop_vlm.progress import Report
from desktop_vlm.settings import Settings
from desktop_vlm.ui.folders.photos.print_index import PrintIndex

_CLOSEST, _FEWEST_SIMILAR, _MOST_SIMILAR = 24, 8, 200
# Suggestions are shown a part at a time. Each part lists the folder again, so there are not many.
_SMALLEST_PART, _MOST_PARTS = 48, 20


class Suggestion(NamedTuple):
    score: float
    stars: int
    advice: tuple[str, ...]


@dataclass(frozen=True)
class Found:
    printed: list[int]
    shown: list[int]  # best first


class FolderIndex:
    """One thread may grow it while others search."""

    def __init__(self, embedder: Embedder) -> None:
        self._index = PictureIndex(embedder)
        self._print, self._ranker = PrintIndex(self._index), Ranker.of(self._index)
        self._ids: dict[Path, int] = {}

    @classmethod
    def installed(cls, settings: Settings, is_private: bool, report: Report) -> "FolderIndex | None":
        embedder = Embedder.installed(reader_device(settings.device), not is_private, report)
        return cls(embedder) if embedder else None

    def stop_saving(self) -> None:
        """From any thread."""
        self._index.store.can_write = False

    def load(self, paths: Mapping[int, Path], cancel: Cancel) -> None:
        """What is stored about them, which needs no model."""
        self._ids = ids = {path: id for id, path in paths.items()}
        self._index.discard([path for path in self._index.paths if path not in ids])
        self._index.load(list(ids), cancel)

    def grow(self, cancel: Cancel, on_progress: OnProgress) -> None:
        self._index.grow(list(self._ids), cancel, on_progress=on_progress)

    def read_print(self, script: str, cancel: Cancel, on_progress: OnProgress) -> None:
        specialist = self._index.embedder.specialist
        reader = Reader.installed(script, specialist.device, self._index.store.can_write, specialist.report)
        self._print.grow(reader, cancel, on_progress)

    def use_scorer(
        self, scorer: Path | None, taste: Mapping[Path, float], cancel: Cancel, on_progress: OnProgress
    ) -> None:
        """Someone's own or else ours, fitted to a person's ratings if there are any."""
        its, cache = self._index.embedder.specialist, self._index.store.can_write
        ranker = Ranker.get(its.device, cache, its.report, cancel, scorer) if scorer else Ranker.of(self._index)
        self._ranker = ranker.learn(taste, cancel, are_stars(taste), on_progress=on_progress) if taste else ranker

    def rank(self, cancel: Cancel, on_progress: OnProgress, take: Callable[[dict[int, Suggestion]], None]) -> None:
        """Our scorer grows the index in the same pass."""
        paths = list(self._ids)
        size = max(_SMALLEST_PART, len(paths) // _MOST_PARTS)
        for start in range(0, len(paths), size):
            ranked = self._ranker.rank(
                paths[start : start + size],
                cancel,
                on_progress=lambda done, _, start=start: on_progress(start + done, len(paths)),  # type: ignore[misc]
            )
            take(
                {
                    self._ids[each.image]: Suggestion(each.score, each.stars, tuple(its.notice for its in each.advice))
                    for each in ranked
                }
            )

    def groups(self, cancel: Cancel, on_progress: OnProgress) -> list[tuple[Kind, list[int]]]:
        """Each with its best picture first."""
        return [(group.kind, self._of(list(group.paths))) for group in find_groups(self._index, cancel, on_progress)]

    def search(self, words: str, cancel: Cancel, wants_closest: bool = False) -> Found:
        """A phrase in quotes is to be found as it is written, and so not by its meaning."""
        is_literal, top = words.count('"') > 1 and not wants_closest, _CLOSEST if wants_closest else None
        try:
            hits = [] if is_literal else by_words(self._index, words, cancel, top)
        except TextTooLong:  # a whole caption, pasted to find where it is
            hits = []
        return Found(self._of(self._print.search(words)), self._of([hit.path for hit in hits]))

    def similar(self, picture: Path, cancel: Cancel) -> dict[int, bool]:
        """The most alike first, each with whether it really is: a few are given even if none is."""
        hits = by_picture(self._index, picture, cancel, _MOST_SIMILAR)
        kept = (hit for place, hit in enumerate(hits) if hit.is_match or place < _FEWEST_SIMILAR)
        return {id: hit.is_match for hit in kept for id in self._of([hit.path])}

    def _of(self, paths: list[Path]) -> list[int]:
        return [id for id in map(self._ids.get, paths) if id is not None]
