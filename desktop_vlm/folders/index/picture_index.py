"""The index of the pictures at hand: loading what is stored, and embedding what is new or has changed."""

import os
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, Generic, TypeVar

from PIL import Image

from desktop_vlm import paths as places
from desktop_vlm.backends import system
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import PictureError
from desktop_vlm.files import locked_if_free
from desktop_vlm.folders.index.files import DESCRIPTION, SIDE, Folder, content_of, decode_description, describe
from desktop_vlm.folders.index.store import Fact, FileRow, Store
from desktop_vlm.folders.index.vectors import Floats, Vectors, packed, unpacked
from desktop_vlm.pipelines.embedder import Embedder, Embedding
from desktop_vlm.progress import Progress

OnFault = Callable[[Path, PictureError], None]
OnProgress = Callable[[int, int], None]  # how many are done, of how many
T = TypeVar("T")

_BATCH = 16  # the most that a kill loses
_MOST_READERS = 4  # each may hold a whole picture
_PATIENCE_S = 20  # with another process's batch. After that it is taken to be suspended


@dataclass(frozen=True)
class Measure(Generic[T]):
    """Something more to keep of each picture, from the same decoding and the same pass of the model."""

    name: str  # it must change whenever the result might
    side: int  # that is needed of the picture's longer one
    of: Callable[[Image.Image, tuple[int, int]], T]  # given the picture and its full size, on a decoding thread
    finish: Callable[[T, Embedding], bytes]  # the embedding has its patches


@dataclass
class _Read:
    path: Path
    row: FileRow
    found: dict[str, bytes] = field(default_factory=dict)  # facts about its pixels, by kind
    description: bytes = b""  # if it has just been decoded, as are the next two
    image: Image.Image | None = None
    measured: object = None


class PictureIndex:
    """Threads may search it while one grows it."""

    def __init__(self, embedder: Embedder) -> None:
        self.embedder = embedder
        report = embedder.specialist.report
        self.store = Store(embedder.specialist.cache, lambda message: report(Progress("warning", note=message)))
        self.table = Vectors(embedder.width)  # whose keys are the files' contents
        self.vector_kind = f"vector {embedder.space}"
        self._measured: dict[str, dict[Path, bytes]] = defaultdict(dict)
        self._takes_turns = True

    def __len__(self) -> int:
        return len(self.table)

    def __contains__(self, path: object) -> bool:
        return path in self.table

    @property
    def paths(self) -> list[Path]:
        return list(self.table.keys())

    def discard(self, paths: Iterable[Path]) -> None:
        self.table.discard(paths)

    def vectors(self, paths: Sequence[Path]) -> Floats:
        return unpacked(self.table.rows(paths))

    def measured(self, paths: Sequence[Path], measure: Measure[Any]) -> list[bytes | None]:
        return [self._measured[self._kind_of(measure)].get(path) if path in self else None for path in paths]

    def grow(
        self,
        paths: Sequence[Path],
        cancel: Cancel,
        on_fault: OnFault | None = None,
        on_progress: OnProgress | None = None,
        measure: Measure[Any] | None = None,
    ) -> None:
        """Bring these files up to date. One that cannot be read goes to `on_fault`, and out of the index."""
        waiting = self.load(paths, cancel, measure)
        done, unread = len(paths) - len(waiting), iter(waiting)
        reading: deque[tuple[Path, Future[_Read]]] = deque()
        # More readers would only get ahead of the model sooner, and meanwhile keep a window's thread from a core.
        pool = ThreadPoolExecutor(min(max(1, system.cores() // 2), _MOST_READERS))
        size = min(system.cores(), _BATCH)  # small at first, so that the model does not wait for the readers
        try:
            while True:
                if on_progress:
                    on_progress(done, len(paths))
                for path, folder in islice(unread, 2 * _BATCH - len(reading)):
                    reading.append((path, pool.submit(self._read, path, folder, measure, cancel)))
                if not reading:
                    return
                batch = []
                for path, future in [reading.popleft() for _ in range(min(size, len(reading)))]:
                    cancel.check()
                    done += 1
                    try:
                        batch.append(future.result())
                    except PictureError as fault:
                        if on_fault:
                            on_fault(path, fault)
                self._add(batch, measure, cancel)
                size = min(2 * size, _BATCH)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def load(
        self, paths: Sequence[Path], cancel: Cancel, measure: Measure[Any] | None = None
    ) -> list[tuple[Path, Folder]]:
        """Take in those that are stored and unchanged, and give the others. It needs no model."""
        by_folder: dict[str, dict[str, Path]] = defaultdict(dict)
        for path in paths:
            parent, name = os.path.split(path)
            by_folder[parent][name] = path
        self.table.reserve(len(paths) - len(self))
        waiting, used, gone = list[tuple[Path, Folder]](), [], []
        for parent, files in by_folder.items():
            folder = Folder(parent)
            gone += [(folder.key, name) for name in self._load_folder(folder, files, measure, cancel)]
            waiting += [(path, folder) for path in files.values()]
            used.append(folder.key)
        self.discard(path for path, _ in waiting)
        self.store.tidy(used, gone)
        return waiting

    def _load_folder(
        self, folder: Folder, files: dict[str, Path], measure: Measure[Any] | None, cancel: Cancel
    ) -> list[bytes]:
        """Those that are loaded leave `files`. Gives the names of stored files that have gone."""

        def take(row: FileRow, vector: bytes | None) -> None:
            if (name := os.fsdecode(row.name)) not in files:
                if folder.names is not None and name not in folder.names:
                    gone.append(row.name)
            elif vector and row.stamp == stamps[name]:
                self.table.put(files[name], row.content, vector)
                current[name] = row.pixels

        stamps, gone, current = {}, list[bytes](), dict[str, bytes]()
        for name in files:  # first, since no other process can write while the rows are read
            cancel.check()
            stamps[name] = folder.stamp(name)
        self.store.files(folder.key, self.vector_kind, take)
        if measure:
            values = self.store.facts(list(current.values()), kind := self._kind_of(measure))
            current = {name: pixels for name, pixels in current.items() if pixels in values}
            self._measured[kind].update({files[name]: values[pixels] for name, pixels in current.items()})
        for name in current:
            del files[name]
        return gone

    def _read(self, path: Path, folder: Folder, measure: Measure[Any] | None, cancel: Cancel) -> _Read:
        """A file that has only moved is not decoded."""
        stamp = folder.stamp(path.name)  # first, so that a change from now on shows next time
        row = FileRow(folder.key, os.fsencode(path.name), stamp, content := content_of(path, cancel), b"")
        if stored := self.store.facts([content], DESCRIPTION).get(content):
            read = _Read(path, row._replace(pixels=decode_description(stored).pixels))
            if not self._lacking([read], measure):
                return read
        description, image = describe(path, max(SIDE, measure.side if measure else 0))
        if folder.stamp(path.name) != stamp:  # as it is still being written, `content` may be that of other pixels
            row = row._replace(content=description.pixels)
        read = _Read(path, row._replace(pixels=description.pixels), description=description.encode())
        read.image, read.measured = self.embedder.resized(image), measure and measure.of(image, description.size)
        return read

    def _add(self, batch: Sequence[_Read], measure: Measure[Any] | None, cancel: Cancel) -> None:
        with self._turn(cancel):
            lacking = self._lacking([read for read in batch if read.image], measure)
            new = {read.row.pixels: read for read in lacking}
            images = [read.image for read in new.values() if read.image]
            embeddings = self.embedder.embed(images, cancel, with_patches=bool(measure)) if images else []
            for read, embedding in zip(new.values(), embeddings, strict=True):
                read.found[self.vector_kind] = packed(embedding.vector)
                if measure:
                    read.found[self._kind_of(measure)] = measure.finish(read.measured, embedding)
            for read in lacking:
                read.found = new[read.row.pixels].found
            facts = [Fact(pixels, *each) for pixels, read in new.items() for each in read.found.items()]
            facts += [Fact(read.row.content, DESCRIPTION, read.description) for read in batch if read.description]
            self.store.put([read.row for read in batch], facts)
        for read in batch:
            if measure:
                self._measured[self._kind_of(measure)][read.path] = read.found[self._kind_of(measure)]
            self.table.put(read.path, read.row.content, read.found[self.vector_kind])

    def _lacking(self, reads: Sequence[_Read], measure: Measure[Any] | None) -> list[_Read]:
        """Fills in what is stored about their pixels, and gives those for which that is not all."""
        kinds = [self.vector_kind, *([self._kind_of(measure)] if measure else [])]
        for kind in kinds:
            values = self.store.facts([read.row.pixels for read in reads], kind)
            for read in reads:
                if (value := values.get(read.row.pixels)) is not None:
                    read.found[kind] = value
        return [read for read in reads if len(read.found) < len(kinds)]

    def _kind_of(self, measure: Measure[Any]) -> str:
        return f"measure {measure.name} {self.embedder.space}"

    @contextmanager
    def _turn(self, cancel: Cancel) -> Iterator[None]:
        """Two processes that index one folder then share the work. Either would use every core."""
        deadline = time.monotonic() + _PATIENCE_S
        with ExitStack() as held:
            with suppress(OSError):  # in a home that cannot be written to
                while self._takes_turns and self.store.can_write:
                    if held.enter_context(locked_if_free(places.lock("search-index"))):
                        break
                    held.close()
                    cancel.sleep(0.02)
                    self._takes_turns = time.monotonic() < deadline
            yield
