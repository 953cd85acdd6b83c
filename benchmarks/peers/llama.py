"""llama.cpp or its fork as an engine: `llama-server` on loopback, and `llama-mtmd-cli` for a cold start."""

import base64
import json
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from . import ik_setup, llama_setup, results
from .engine import FOLLOW_UP, IK, LLAMA, PROMPT, Captions, Goal, Reply, peak_bytes, seconds_to_output, threads

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
_TRIAL_TOKENS, _LOOKUP_TOKENS = 32, 96
_TRIAL_TEXT = " ".join(f"The ferry {number} leaves at nine." for number in range(80))  # about 700 tokens


@dataclass(frozen=True)
class _Fork:
    build: Path
    kept_as: str  # the name of its trials among the results
    options: str
    server_options: str
    lookups: Sequence[str]  # its own sizes are for long stretches of repeated code, and would never draft in a caption


FORKS = {
    LLAMA: _Fork(
        llama_setup.BUILD,
        "trials",
        "--fit off --offline",
        "--no-webui",
        (
            "ngram-simple --spec-ngram-simple-size-n 2 --spec-ngram-simple-size-m 2",
            "ngram-simple --spec-ngram-simple-size-n 3 --spec-ngram-simple-size-m 4",
            "ngram-mod --spec-ngram-mod-n-match 3 --spec-ngram-mod-n-min 1 --spec-ngram-mod-n-max 3",
        ),
    ),
    IK: _Fork(
        ik_setup.BUILD,
        "ik trials",
        "",
        "--webui none --run-time-repack",
        (
            "ngram-simple:ngram_size_n=2,ngram_size_m=2",
            "ngram-simple:ngram_size_n=3,ngram_size_m=4",
            "suffix:n_max=3,n_min=1,suffix_min_match_len=2",
        ),
    ),
}


@dataclass(frozen=True)
class Trial:
    """Settings, and how they did."""

    bits: int
    projector: str
    flash_attention: str
    reading_s: float = 0.0
    writing_s: float = 0.0  # for `_TRIAL_TOKENS` tokens
    text_s: float = 0.0  # 0 if it was not tried
    lookup: str = ""  # its speculative decoding, which only the server has
    fork: str = LLAMA

    def program(self, name: str) -> Path:
        return llama_setup.program(name, FORKS[self.fork].build)

    def options(self, one_tile: bool, slots: int = 1) -> list[str | Path]:
        # No more context than is needed: its default would only add to its memory and its start.
        context = 512 * slots if one_tile else 2048
        return [
            *("--model", llama_setup.decoder(self.bits), "--mmproj", llama_setup.projector(self.projector, one_tile)),
            *("--flash-attn", self.flash_attention, "--threads", str(threads()), "--ctx-size", str(context)),
            *("--temp", "0", "--top-k", "1", *FORKS[self.fork].options.split()),
        ]


class Server:
    def __init__(self, settings: Trial, one_tile: bool, slots: int = 1, warm: bool = True) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url, self._one_tile, self._log = f"http://127.0.0.1:{port}", one_tile, tempfile.TemporaryFile()  # noqa: SIM115
        self._messages: list[dict[str, Any]] = []
        command = [
            *(settings.program("llama-server"), *settings.options(one_tile, slots)),
            *("--host", "127.0.0.1", "--port", str(port), "--parallel", str(slots), "--cache-ram", "0"),
            *FORKS[settings.fork].server_options.split(),
            *(() if warm else ("--no-warmup",)),
            *(("--spec-type", *settings.lookup.split()) if settings.lookup else ()),
        ]
        self._process = subprocess.Popen(command, stdout=self._log, stderr=self._log)
        while self._process.poll() is None:
            try:
                _DIRECT.open(f"{self.url}/health").close()
                return
            except OSError:
                time.sleep(0.02)
        self._log.seek(0)
        sys.exit(f"llama-server did not start:\n{self._log.read()[-2000:].decode(errors='replace')}")

    def warm_up(self, picture: Path) -> None:
        if self._one_tile:  # at full detail this would take most of a minute, and the server has warmed itself
            self.answer(picture, 2)

    def answer(self, picture: Path, tokens: int) -> Reply:
        start = time.perf_counter()
        address = f"data:image/jpeg;base64,{base64.b64encode(picture.read_bytes()).decode()}"
        content = [{"type": "image_url", "image_url": {"url": address}}, {"type": "text", "text": PROMPT}]
        return self._ask(content, tokens, start)

    def read(self, text: str) -> Reply:
        return self._ask(text, 1, time.perf_counter())

    def _ask(self, content: object, tokens: int, start: float) -> Reply:
        asked = {"role": "user", "content": content}
        reply = self._post([asked], tokens)
        self._messages = [asked, reply["choices"][0]["message"]]
        usage, rate = reply["usage"], reply["timings"]["predicted_per_second"] or 0.0
        return Reply(time.perf_counter() - start, usage["prompt_tokens"], usage["completion_tokens"], rate)

    def follow_up(self) -> float:
        start = time.perf_counter()
        self._post([*self._messages, {"role": "user", "content": FOLLOW_UP}], 1)
        return time.perf_counter() - start

    def peak_bytes(self) -> int:
        return peak_bytes(self._process.pid)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._log.close()

    def _post(self, messages: list[dict[str, Any]], tokens: int) -> Any:
        body = json.dumps({"messages": messages, "max_tokens": tokens}).encode()
        request = urllib.request.Request(f"{self.url}/v1/chat/completions", body, {"Content-Type": "application/json"})
        with _DIRECT.open(request) as response:
            return json.load(response)


def tune(pictures: Sequence[Path], fork: str) -> list[Trial]:
    """Flash attention or not, then each type of projector, then each kind of lookup. Each keeps its best."""

    def attempt(settings: Trial, with_text: bool = False) -> Trial:
        with closing(Server(settings, one_tile=True)) as server:
            replies = [server.answer(each, _LOOKUP_TOKENS if settings.lookup else _TRIAL_TOKENS) for each in pictures]
        reading_s = min(reply.seconds - (reply.new_tokens - 1) / reply.tokens_per_s for reply in replies)
        writing_s = _TRIAL_TOKENS / fmean(reply.tokens_per_s for reply in replies)
        trial = replace(settings, reading_s=reading_s, writing_s=writing_s, text_s=0.0)
        if with_text:
            with closing(Server(settings, one_tile=False)) as server:
                trial = replace(trial, text_s=server.read(_TRIAL_TEXT).seconds)
        print(trial, file=sys.stderr)
        return trial

    *others, first = llama_setup.PROJECTORS
    trials = [attempt(Trial(8, first, flash, fork=fork), with_text=True) for flash in ("on", "off")]
    trials += [attempt(replace(best(trials, 8, "reading"), projector=projector)) for projector in others]
    writer = replace(best(trials, 8, "writing"), projector=best(trials, 8, "reading").projector)
    return trials + [attempt(replace(writer, lookup=lookup)) for lookup in FORKS[fork].lookups]


def tuned(file: Path, pictures: Sequence[Path], again: bool = False, fork: str = LLAMA) -> list[Trial]:
    """The trials that `file` keeps, or else new ones, on these pictures."""
    name = FORKS[fork].kept_as
    if again or name not in results.read(file):
        results.keep({}, file, **{name: [asdict(trial) for trial in tune(pictures, fork)]})
    return [Trial(**trial) for trial in results.read(file)[name]]


def best(trials: Sequence[Trial], bits: int, *goals: str) -> Trial:
    """The trials are at 8 bits, and their settings serve at 4 too."""
    times = [{"speculating": "writing_s", "full": "reading_s"}.get(goal, f"{goal}_s") for goal in goals]
    fitting = [each for each in trials if bool(each.lookup) == ("speculating" in goals) and getattr(each, times[0])]
    return replace(min(fitting, key=lambda trial: sum(getattr(trial, name) for name in times)), bits=bits)


@dataclass(frozen=True)
class Llama:
    trials: Sequence[Trial]

    def open(self, goal: Goal, bits: int = 8) -> Server:
        return Server(best(self.trials, bits, goal), one_tile=goal not in ("text", "full"))

    def start(self, picture: Path) -> float:
        settings = best(self.trials, 8, "reading")
        question = ("--image", picture, "--prompt", PROMPT, "--predict", "4", "--no-warmup")
        return seconds_to_output([settings.program("llama-mtmd-cli"), *settings.options(one_tile=True), *question])

    def caption(self, pictures: Sequence[Path], tokens: int, seconds: float) -> Captions:
        """A slot for each picture, up to eight, so that it decodes them together."""
        start, slots = time.perf_counter(), min(8, len(pictures))

        def length(picture: Path) -> int | None:
            return server.answer(picture, tokens).new_tokens if time.perf_counter() < start + seconds else None

        server = Server(best(self.trials, 8, "reading", "writing"), one_tile=True, slots=slots, warm=False)
        with closing(server), ThreadPoolExecutor(slots) as pool:
            lengths = [each for each in pool.map(length, pictures) if each is not None]
            return Captions(time.perf_counter() - start, lengths)
