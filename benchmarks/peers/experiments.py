"""The timed runs. Engines take turns within each round, on the same picture, and no session sees one twice."""

import shutil
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Literal, TypeVar

from json_child import JsonChild
from PIL import Image

from .engine import TRANSFORMERS, Detail, Engine, Reply, Session
from .machine import start_probe
from .ours import Loaded, Ours

Samples = dict[str, dict[str, list[float]]]  # measure, engine, round
WRITTEN_TOKENS, CAPTION_TOKENS = 64, 32
_TILE_TOKENS = 64
T = TypeVar("T")


def photos(data: Path) -> list[Path]:
    """Landscape photos of a common shape, which the publisher's preprocessing cuts into 13 tiles."""
    found = []
    for file in sorted((data / "questions" / "images").glob("coco_*.jpg")):
        with Image.open(file) as image:
            if image.width == 640 and 400 <= image.height <= 480:
                found.append(file.resolve())
    if not found:
        sys.exit(f"There are no photos under {data}. Give --data the folder that holds questions/.")
    return found


class Experiments:
    def __init__(self, engines: Mapping[str, Engine], pictures: list[Path], folder_size: int) -> None:
        self._engines, self._folder_size = engines, folder_size
        self._spare, *self._pictures = pictures
        self.samples: Samples = defaultdict(lambda: defaultdict(list))

    def tile(self, rounds: int) -> None:
        with self._sessions("low", 8, "reading") as sessions, closing(start_probe()) as probe:
            for place in range(rounds):
                self._record_limits("tile", probe)
                replies = {}
                for name, session in _turns(sessions, place):
                    replies[name] = session.answer(self._pictures[2 * place], 1)
                    self._record("tile", name, replies[name].seconds)
                    self._record("tile prompt", name, replies[name].prompt_tokens)
                    self._record("follow-up", name, session.follow_up())
                    if isinstance(session, Loaded):
                        self._record("typed", name, session.typed(self._pictures[2 * place + 1]))
                _require_same_tiles(replies)

    def photo(self, rounds: int) -> None:
        """The peers' default is full detail, so one run of theirs serves against both our default and our `high`."""
        ours = {name: each for name, each in self._engines.items() if isinstance(each, Ours)}
        with self._sessions("high", 8, "reading") as full, self._sessions("auto", 8, "reading", ours) as defaults:
            for place, picture in enumerate(self._pictures[:rounds]):
                replies = {}
                for name, session in _turns(full, place):
                    replies[name] = session.answer(picture, 1)
                    self._record("full", name, replies[name].seconds)
                    self._record(
                        "photo", name, (defaults[name].answer(picture, 1) if name in ours else replies[name]).seconds
                    )
                _require_same_tiles(replies)
            for name, session in full.items():
                self._record("memory", name, defaults.get(name, session).peak_bytes() / 1e6)
                self._record("full memory", name, session.peak_bytes() / 1e6)

    def tokens(self, rounds: int, bits: int) -> None:
        chosen = {name: each for name, each in self._engines.items() if bits == 8 or name != TRANSFORMERS}
        with self._sessions("low", bits, "writing", chosen) as sessions, closing(start_probe()) as probe:
            for place, picture in enumerate(self._pictures[:rounds]):
                self._record_limits(f"tokens{bits}", probe)
                for name, session in _turns(sessions, place):
                    self._record(f"tokens{bits}", name, session.answer(picture, WRITTEN_TOKENS).tokens_per_s)

    def captions(self, rounds: int) -> None:
        for place in range(rounds):
            with tempfile.TemporaryDirectory() as folder:
                pictures = [Path(shutil.copy(picture, folder)) for picture in self._pictures[: self._folder_size]]
                for name, engine in _turns(self._engines, place):
                    start = time.perf_counter()
                    tokens = engine.caption(pictures, CAPTION_TOKENS)
                    self._record("captions", name, 60 * len(pictures) / (time.perf_counter() - start))
                    self._record("caption length", name, tokens / len(pictures))

    def start(self, rounds: int) -> None:
        """The files are in the system's cache, as after any earlier run: the median drops a first, colder start."""
        for place, picture in enumerate(self._pictures[:rounds]):
            for name, engine in _turns(self._engines, place):
                self._record("start", name, engine.start(picture))

    def flat(self, count: int) -> None:
        """Our peak memory after `count` different pictures, over that after the first fifth of them.

        Each fifth has photos at all angles, since one that is turned far can pass for a page, and take more tiles.
        """
        ours = {name: each for name, each in self._engines.items() if isinstance(each, Ours)}
        for name, engine in ours.items():
            with closing(engine.open("auto", 8, "reading")) as session, tempfile.TemporaryDirectory() as folder:
                peaks, file = [], Path(folder) / "picture.jpg"
                for place in sorted(range(count), key=lambda place: place % 5):
                    lap, which = divmod(place, len(self._pictures))
                    with Image.open(self._pictures[which]) as image:
                        image.rotate(lap).save(file)
                    session.answer(file, 4)
                    peaks.append(session.peak_bytes())
            self._record("flat", name, peaks[-1] / peaks[count // 5])
            self._record("flat pictures", name, count)

    @contextmanager
    def _sessions(
        self,
        detail: Detail,
        bits: int,
        goal: Literal["reading", "writing"],
        chosen: Mapping[str, Engine] | None = None,
    ) -> Iterator[dict[str, Session]]:
        with ExitStack() as stack:
            sessions = {}
            for name, engine in (self._engines if chosen is None else chosen).items():
                sessions[name] = stack.enter_context(closing(engine.open(detail, bits, goal)))
                sessions[name].warm_up(self._spare)
            yield sessions

    def _record_limits(self, measure: str, probe: JsonChild) -> None:
        """In every round, since a shared machine's speed drifts by more than the shares that are wanted."""
        for name, rate in probe.call().items():
            self.samples[f"{measure} limits"][name].append(rate)

    def _record(self, measure: str, name: str, value: float | None) -> None:
        if value is not None:
            self.samples[measure][name].append(value)
            print(f"  {measure}, {name}: {value:.3f}", file=sys.stderr)


def _turns(chosen: Mapping[str, T], place: int) -> Iterator[tuple[str, T]]:
    """Every other round goes backwards, so that nobody always follows the same engine."""
    for entry in list(chosen.items())[:: -1 if place % 2 else 1]:
        time.sleep(0.2)  # the last one's threads may still be spinning
        yield entry


def _require_same_tiles(replies: Mapping[str, Reply]) -> None:
    lengths = {name: reply.prompt_tokens for name, reply in replies.items()}
    if max(lengths.values()) - min(lengths.values()) >= _TILE_TOKENS:
        sys.exit(f"The engines did not read the same tiles. Their prompts' lengths: {lengths}")
