"""Groups of copies and of bursts. A wrong group may get a picture deleted, so in doubt pictures stay apart."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal

from PIL import Image

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import PictureError
from desktop_vlm.folders.index import alignment, comparing
from desktop_vlm.folders.index.alignment import Placement
from desktop_vlm.folders.index.files import DESCRIPTION, Description, decode_description, describe
from desktop_vlm.folders.index.neighbours import near_pairs
from desktop_vlm.folders.index.picture_index import OnProgress, PictureIndex
from desktop_vlm.folders.index.store import Fact
from desktop_vlm.folders.index.vectors import Bytes, Floats, unpacked
from desktop_vlm.pictures.loader import read_reduced

Kind = Literal["copies", "burst"]

_COPY_FIT = 0.85  # of layouts, below which the files are not worth reading
_MOST_COMPARED = 4  # for each picture
_CROPPED_SHARE, _WHOLE_SHARE = 0.5, 0.97
_SAME_JPEG_STEP = 60  # at about quality 50. A coarser JPEG is worth fewer pixels than it has
# The most seconds between two frames of a burst, the least cosine between them, and the least fit of their layouts.
# Blur lowers the cosine and leaves the layout, so a spoilt frame is known by that.
_FRAMES = ((2, 0.88, 0.6), (2, 0.78, 0.92), (10, 0.9, 0.8))
_UNDATED_COSINE, _UNDATED_FIT = 0.94, 0.92
_NEXT_FRAMES = 3
# Two of these can be alike in all but their print, so they are never frames of a burst. Photos come to -7 or less.
_PAGES = ("a page of text", "a receipt", "a chart", "a screenshot", "a blank page", "a document")  # not translated
_PAGE_LOGIT = -6

_DIFFERENT, _CONTAINED, _OVERLAPPING = b"different", b"contained", b"overlapping"


@dataclass(frozen=True)
class Group:
    paths: tuple[Path, ...]  # the one to keep first. A burst has its frames sharpest first, each before its copies
    kind: Kind


@dataclass(frozen=True, slots=True)
class _File:
    path: Path
    content: bytes
    description: Description


def find_groups(index: PictureIndex, cancel: Cancel, on_progress: OnProgress | None = None) -> list[Group]:
    """No picture is in two groups, and they come in the order of their first paths."""
    identical: dict[bytes, list[_File]] = defaultdict(list)
    table = index.table.copy()  # as the index may grow or shrink meanwhile
    for file in _files(index, table.keys(), cancel):
        identical[file.content if file.description.has_more else file.description.pixels].append(file)
    sets = [_source_first(files) for files in identical.values()]
    groups = [
        Group(_distinct([each.path for each in files]), "copies") for files in sets if files[0].description.has_more
    ]
    sets = sorted((files for files in sets if not files[0].description.has_more), key=lambda files: _worth(files[0]))
    grouping = _Grouping(index, [files[0] for files in sets], table.rows([files[0].path for files in sets]), cancel)
    copies = grouping.copies(on_progress)
    for frames in grouping.bursts(list(copies)):
        frames.sort(key=lambda frame: -_merit(sets[frame][0].description))
        paths = _distinct([file.path for frame in frames for copy in copies[frame] for file in sets[copy]])
        groups.append(Group(paths, "burst" if len(frames) > 1 else "copies"))
    return sorted((group for group in groups if len(group.paths) > 1), key=lambda group: group.paths[0])


def _files(index: PictureIndex, contents: dict[Path, bytes], cancel: Cancel) -> Iterable[_File]:
    stored = index.store.facts(list(contents.values()), DESCRIPTION)
    for path, content in contents.items():
        cancel.check()
        if content in stored:
            yield _File(path, content, decode_description(stored[content]))
            continue
        with suppress(PictureError):  # the stored index has been erased or damaged, and since then the file has gone
            description = describe(path)[0]
            index.store.put(facts=[Fact(content, DESCRIPTION, description.encode())])
            yield _File(path, content, description)


def _distinct(paths: Sequence[Path]) -> tuple[Path, ...]:
    """Two paths that lead to one file are no copies: to delete either could lose it."""
    files: dict[str, Path] = {}
    for path in paths if len(paths) > 1 else ():
        if (real := os.path.realpath(path)) not in files or (files[real].is_symlink() and not path.is_symlink()):
            files[real] = path
    return tuple(files.values())


def _source_first(files: Sequence[_File]) -> list[_File]:
    """Of files with the very same pixels, a JPEG is what the others were made from."""
    return sorted(
        files, key=lambda file: (not (its := file.description.capture).is_raw, not its.jpeg_step, _worth(file))
    )


def _worth(file: _File) -> tuple[bool, float, bool, int, int, str]:
    """The least is the best: a raw file, the most pixels, the camera's own data, the most bytes, the shortest name."""
    facts, capture = file.description, file.description.capture
    pixels = facts.size[0] * facts.size[1] * min(1, _SAME_JPEG_STEP / (capture.jpeg_step or 1))
    return not capture.is_raw, -pixels, capture.taken is None, -facts.length, len(file.path.name), str(file.path)


def _merit(frame: Description) -> float:
    return frame.sharpness * math.sqrt(frame.size[0] * frame.size[1])


class _Grouping:
    """Of files with different pixels, the best first. They are known by their places."""

    def __init__(self, index: PictureIndex, files: Sequence[_File], vectors: Bytes, cancel: Cancel) -> None:
        self._index, self._files, self._vectors, self._cancel = index, files, vectors, cancel
        self._pairs = near_pairs(self._vectors, [file.description.layout for file in files], cancel)
        self._image = lru_cache(8)(_read)

    def copies(self, on_progress: OnProgress | None) -> dict[int, list[int]]:
        """Each original, with itself and its copies. Each copy matches the original, so no chain can drift."""
        better: dict[int, list[int]] = defaultdict(list)
        for first, second in sorted(self._pairs, key=self._pairs.__getitem__, reverse=True):
            better[second].append(first)
        originals, copies = list(range(len(self._files))), defaultdict(list)
        for done, place in enumerate(sorted(better)):
            self._cancel.check()
            if on_progress:
                on_progress(done, len(better))
            candidates = dict.fromkeys(originals[other] for other in better[place])
            originals[place] = self._original_of(place, [each for each in candidates if not self._gap(each, place)])
        for place, original in enumerate(originals):
            copies[original].append(place)
        return copies

    def bursts(self, originals: Sequence[int]) -> list[list[int]]:
        """Every original is in one, if need be alone."""
        burst_of = {place: [place] for place in originals}
        times = {place: self._files[place].description.capture.taken for place in originals}
        dated = [place for _, place in sorted((time, place) for place, time in times.items() if time is not None)]
        pairs = [pair for step in range(1, _NEXT_FRAMES + 1) for pair in zip(dated, dated[step:], strict=False)]
        for first, second in pairs + [pair for pair in self._pairs if pair[0] in times and pair[1] in times]:
            self._cancel.check()
            if burst_of[first] is not burst_of[second] and self._are_frames(first, second):
                fewer, more = sorted((burst_of[first], burst_of[second]), key=len)
                more += fewer
                burst_of.update(dict.fromkeys(fewer, more))
        return [sorted(burst) for place, burst in burst_of.items() if burst[0] == place]

    def _original_of(self, place: int, candidates: Sequence[int]) -> int:
        file = self._files[place]
        kind = f"copy 1 {file.content.hex()}"
        known = self._index.store.facts([self._files[each].content for each in candidates], kind)
        compared = 0
        for candidate in candidates:
            original = self._files[candidate]
            if not (verdict := known.get(original.content)):
                fit, rough = _fit(original.description, file.description, _COPY_FIT)
                if fit < _COPY_FIT or not (verdict := self._compare(original.path, file.path, rough)):
                    continue
                self._index.store.put(facts=[Fact(original.content, kind, verdict)])
            # What merely overlaps may be a page that was scrolled, or the next frame of the same second.
            is_recropped = verdict == _OVERLAPPING and self._gap(candidate, place) is None
            if verdict == _CONTAINED or (is_recropped and not self._is_page(place)):
                return candidate
            if (compared := compared + 1) == _MOST_COMPARED:
                break
        return place

    def _compare(self, original: Path, other: Path, rough: Placement) -> bytes | None:
        self._cancel.check()
        try:
            placement = comparing.as_copy(self._image(original), self._image(other), rough)
        except PictureError:  # it has gone since
            return None
        less, more = sorted((placement.share, placement.inverse.share)) if placement else (0, 0)
        return _DIFFERENT if less < _CROPPED_SHARE else _CONTAINED if more >= _WHOLE_SHARE else _OVERLAPPING

    def _are_frames(self, first: int, second: int) -> bool:
        one, other, gap = self._files[first].description, self._files[second].description, self._gap(first, second)
        limits = [(_UNDATED_COSINE, _UNDATED_FIT)] if gap is None else [each[1:] for each in _FRAMES if gap <= each[0]]
        if not limits or len({one.capture.camera, other.capture.camera} - {""}) > 1:
            return False
        vectors = unpacked(self._vectors[[first, second]])
        fits = [least_fit for least_cosine, least_fit in limits if vectors[0] @ vectors[1] >= least_cosine]
        if not fits or self._is_page(first) or self._is_page(second):
            return False
        return _fit(one, other, min(fits))[0] >= min(fits)

    def _gap(self, first: int, second: int) -> float | None:
        """The seconds between them, if both are dated. A copy may have lost the fraction of its second."""
        one, other = (self._files[place].description.capture.taken for place in (first, second))
        if one is None or other is None:
            return None
        return abs(one - other if one % 1 and other % 1 else int(one) - int(other))

    def _is_page(self, place: int) -> bool:
        return bool(self._index.embedder.logits(unpacked(self._vectors[[place]]), self._pages).max() > _PAGE_LOGIT)

    @cached_property
    def _pages(self) -> Floats:
        return self._index.embedder.texts(_PAGES, self._cancel, keep=True)


def _read(path: Path) -> Image.Image:
    return read_reduced(path, comparing.SIDE).image


def _fit(first: Description, second: Description, least: float) -> tuple[float, Placement]:
    """Either may be the one that was cropped. The other way is tried only if it might matter."""
    fit, placement = alignment.search(first.layout, second.layout)
    if least - 0.25 < fit < 0.98 and (other := alignment.search(second.layout, first.layout))[0] > fit:
        return other[0], other[1].inverse
    return fit, placement
