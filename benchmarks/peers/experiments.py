"""The timed runs. Engines take turns within each round, on the same picture, and no session sees one twice."""

import shutil
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TypeVar

from json_child import JsonChild
from PIL import Image

from .engine import OPTIMUM, TRANSFORMERS, Engine, Goal, Reply, Session
from .machine import start_probe
from .ours import Loaded, Ours

Samples = dict[str, dict[str, list[float]]]  # measure, engine, round
WRITTEN_TOKENS, CAPTION_TOKENS, TEXT_TOKENS = 96, 32, 1500
_TILE_TOKENS = 64
T = TypeVar("T")


class Experiments:
    def __init__(self, engines: Mapping[str, Engine], pictures: Sequence[Path], spare: Path) -> None:
        """`spare` is for warming up."""
        self._engines, self._pictures, self._spare = engines, pictures, spare
        self.samples: Samples = defaultdict(lambda: defaultdict(list))

    def tile(self, rounds: int) -> None:
        with self._sessions("reading") as sessions, closing(start_probe()) as probe:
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
                _require_same_prompt(replies)
            for name, session in sessions.items():
                self._record("memory", name, session.peak_bytes() / 1e6)

    def full(self, rounds: int) -> None:
        with self._sessions("full") as sessions:
            for place, picture in enumerate(self._pictures[:rounds]):
                self._record_replies("full", {name: each.answer(picture, 1) for name, each in _turns(sessions, place)})
            for name, session in sessions.items():
                self._record("full memory", name, session.peak_bytes() / 1e6)

    def text(self, prompts: Sequence[str]) -> None:
        """The first prompt is for warming up."""
        with self._sessions("text", without=[TRANSFORMERS]) as sessions:
            for session in sessions.values():
                session.read(prompts[0][:200])
            for place, prompt in enumerate(prompts[1:]):
                self._record_replies("text", {name: each.read(prompt) for name, each in _turns(sessions, place)})

    def tokens(self, rounds: int, bits: int) -> None:
        """A library cannot speculate here, so its one figure serves for both measures."""
        libraries = (OPTIMUM, TRANSFORMERS)
        with (
            self._sessions("writing", bits, libraries if bits != 8 else ()) as plain,
            self._sessions("speculating", bits, libraries) as speculating,
            closing(start_probe()) as probe,
        ):
            for place, picture in enumerate(self._pictures[:rounds]):
                self._record_limits(f"plain{bits}", probe)
                replies = {}
                for name, session in _turns(plain, place):
                    replies[name] = session.answer(picture, WRITTEN_TOKENS)
                    rate = replies[name].tokens_per_s
                    self._record(f"plain{bits}", name, rate)
                    if name in speculating:
                        rate = speculating[name].answer(picture, WRITTEN_TOKENS).tokens_per_s
                    self._record(f"tokens{bits}", name, rate)
                _require_same_prompt(replies)

    def captions(self, count: int, seconds: float) -> None:
        if count > len(self._pictures):
            sys.exit(f"There are only {len(self._pictures)} unseen pictures. Give a smaller --folder.")
        with tempfile.TemporaryDirectory() as folder:
            pictures = [Path(shutil.copy(picture, folder)) for picture in self._pictures[:count]]
            for name, engine in _turns(self._engines, 0):
                made = engine.caption(pictures, CAPTION_TOKENS, seconds)
                self._record("captions", name, 60 * len(made.lengths) / made.seconds)
                self.samples["caption lengths"][name] += made.lengths

    def start(self, rounds: int) -> None:
        """The files are in the system's cache, as after any earlier run: the median drops a first, colder start.

        A library spends many seconds on its imports, which one round shows.
        """
        for place, picture in enumerate(self._pictures[:rounds]):
            for name, engine in _turns(self._engines, place):
                if not place or name not in (OPTIMUM, TRANSFORMERS):
                    self._record("start", name, engine.start(picture))

    def flat(self, count: int) -> None:
        """Our peak memory after `count` different pictures, over that after the first fifth of them.

        Each fifth has photos at all angles, since one that is turned far can pass for a page, and take more tiles.
        """
        ours = {name: each for name, each in self._engines.items() if isinstance(each, Ours)}
        for name, engine in ours.items():
            with closing(engine.open("reading", detail="auto")) as session, tempfile.TemporaryDirectory() as folder:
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
    def _sessions(self, goal: Goal, bits: int = 8, without: Sequence[str] = ()) -> Iterator[dict[str, Session]]:
        with ExitStack() as stack:
            sessions = {}
            for name in (name for name in self._engines if name not in without):
                sessions[name] = stack.enter_context(closing(self._engines[name].open(goal, bits)))
                if goal != "text":
                    sessions[name].warm_up(self._spare)
            yield sessions

    def _record_replies(self, measure: str, replies: Mapping[str, Reply]) -> None:
        _require_same_prompt(replies)
        for name, reply in replies.items():
            self._record(measure, name, reply.seconds)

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


def _require_same_prompt(replies: Mapping[str, Reply]) -> None:
    lengths = {name: reply.prompt_tokens for name, reply in replies.items()}
    if max(lengths.values()) - min(lengths.values()) >= _TILE_TOKENS:
        sys.exit(f"The engines did not read the same tiles or text. Their prompts' lengths: {lengths}")
