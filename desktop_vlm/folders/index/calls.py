"""`find` and `duplicates`, for scripts and for the command line."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image

from desktop_vlm.api.request import require_settings
from desktop_vlm.cancel import Cancel
from desktop_vlm.documents.loader import open_image
from desktop_vlm.errors import PictureError, UsageError, require_type
from desktop_vlm.folders.index.files import describe
from desktop_vlm.folders.index.grouping import Kind, find_groups
from desktop_vlm.folders.index.picture_index import OnFault, PictureIndex
from desktop_vlm.folders.index.searching import by_picture, by_words
from desktop_vlm.folders.left_out import LeftOut
from desktop_vlm.folders.scan import find_pictures
from desktop_vlm.folders.stamps import Identities
from desktop_vlm.language import tr
from desktop_vlm.pictures.loader import Source
from desktop_vlm.pipelines.embedder import Embedder
from desktop_vlm.progress import Progress, Report

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_NEAREST = 3  # that are given if nothing matches


@dataclass(frozen=True)
class Found:
    image: str
    score: float
    match: bool  # if not, it is merely among the nearest


@dataclass(frozen=True)
class Duplicates:
    images: tuple[str, ...]  # the one to keep first
    kind: Kind


def find(
    words: str | Paths | None = None,
    paths: Paths | None = None,
    *,
    like: Source | None = None,
    top: int | None = None,
    recursive: bool = False,
    indexed_only: bool = False,
    device: str = "auto",
    cache: bool = True,
    progress: Report | None = None,
) -> list[Found]:
    """Search files and folders by meaning, best first: `find("a dog", paths)` or `find(paths, like=picture)`.

    It gives the `top` best; without that, all that match, or else the nearest three. New and changed pictures are
    indexed first, unless `indexed_only`. `cache=False` keeps the index in memory, for this call. A file that cannot be
    read is skipped, and named to `progress` as a warning.
    """
    if like is not None and paths is None:
        words, paths = None, words
    if (words is None) == (like is None):
        raise UsageError(tr("Give either words or a picture to look for."))
    collection = Collection(paths, recursive, device, cache, require_settings(device, cache, progress))
    return collection.find(words if like is None else picture_query(like), top, indexed_only)


def duplicates(
    paths: Paths, *, recursive: bool = False, device: str = "auto", cache: bool = True, progress: Report | None = None
) -> list[Duplicates]:
    """Group the copies and the bursts among files and folders, which are taken as by `find`. Nothing is deleted."""
    return Collection(paths, recursive, device, cache, require_settings(device, cache, progress)).duplicates()


def picture_query(source: Source) -> Path | Image.Image:
    """Raises if it cannot be read. A file stays a path, so that it can be left out of its own hits."""
    if isinstance(source, str | os.PathLike) and os.path.isfile(source):  # noqa: PTH113  (this one never raises)
        describe(Path(source))
        return Path(source)
    return open_image(source)


class Collection:
    """The pictures that a call names. The model is fetched only once one of them has been read."""

    def __init__(
        self, paths: object, recursive: bool, device: str, cache: bool, report: Report, on_fault: OnFault | None = None
    ) -> None:
        """Without `on_fault`, a path that is not there raises, as does a fault that leaves nothing to search."""
        given: list[Any] = (
            list(paths) if isinstance(paths, Iterable) and not isinstance(paths, str | bytes) else [paths]
        )
        for path in given:
            require_type("paths", path, str | os.PathLike, tr("a file, a folder or a list of them"))
            if not os.fspath(path):
                raise UsageError(tr("A path is empty. Name a picture or a folder."))
        if not given:
            raise UsageError(tr("Name a picture or a folder."))
        self._given, self._recursive, self._device, self._cache = [*map(Path, given)], recursive, device, cache
        self._report, self._on_fault = report, on_fault
        self._first_fault: PictureError | None = None

    def find(self, query: object, top: int | None, is_indexed_only: bool = False) -> list[Found]:
        """`query` is words, or from `picture_query`."""
        if top is not None and (type(top) is not int or top < 1):
            raise UsageError(tr("top must be a whole number from 1 up, not {top!r}.", top=top))
        if not isinstance(query, Path | Image.Image):
            require_type("words", query, str, tr("text"))
            if not (query := str(query).strip()):
                raise UsageError(tr("Say what to look for, such as “a dog on a beach”."))
        if not (index := self._index(query if isinstance(query, str) else "", is_indexed_only)):
            return []
        for most in (top, top or _NEAREST):
            if isinstance(query, str):
                hits = by_words(index, query, Cancel(), most)
            else:
                hits = by_picture(index, query, Cancel(), most)
            if hits:
                break
        return [Found(str(hit.path), round(hit.score, 4), hit.is_match) for hit in hits]

    def duplicates(self) -> list[Duplicates]:
        if not (index := self._index()):
            return []
        groups = find_groups(index, Cancel(), lambda done, total: self._report(Progress("compare", done, total)))
        return [Duplicates(tuple(map(str, group.paths)), group.kind) for group in groups]

    def _index(self, words: str = "", is_indexed_only: bool = False) -> PictureIndex | None:
        files, index = self._files(), None
        embedder = Embedder.installed(self._device, self._cache, self._report)
        while files and not embedder:
            try:
                describe(files[0])
            except PictureError as fault:
                self._fail(files.pop(0), fault)
            else:
                embedder = Embedder.get(self._device, self._cache, self._report, Cancel())
        if files and embedder:
            index = PictureIndex(embedder)
            if words:  # so that too many are refused before the long work. Their vector is remembered
                embedder.texts([words], Cancel())
            if not is_indexed_only:
                index.grow(files, Cancel(), self._fail, self._on_progress)
            elif waiting := index.load(files, Cancel()):
                note = tr(
                    "Not searched, as not yet indexed: {count:,} of {total:,}.", count=len(waiting), total=len(files)
                )
                self._report(Progress("warning", note=note))
        if self._first_fault and not index and not self._on_fault:
            raise self._first_fault
        return index

    def _files(self) -> list[Path]:
        """Each once, however many of the paths lead to it."""
        files, left_out, identities = dict[object, Path](), LeftOut(), Identities()
        for path, fault in find_pictures(self._given, self._recursive, left_out=left_out):
            if fault:
                self._fail(path, fault)
            else:
                files.setdefault(identities.of(path) if len(self._given) > 1 else len(files), path)
        for path in () if self._on_fault else self._given:
            if not os.path.exists(path):  # noqa: PTH110  (this one never raises)
                describe(path)
        for sentence in left_out.sentences():
            self._report(Progress("warning", note=sentence))
        return list(files.values())

    def _on_progress(self, done: int, total: int) -> None:
        if done < total:
            self._report(Progress("index", done, total))

    def _fail(self, path: Path, fault: PictureError) -> None:
        self._first_fault = self._first_fault or fault
        if self._on_fault:
            self._on_fault(path, fault)
        else:
            self._report(Progress("warning", note=fault.notice))
