"""llama.cpp as an engine: `llama-server` on loopback once loaded, and `llama-mtmd-cli` from a cold start."""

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
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import llama_setup
from .engine import FOLLOW_UP, PROMPT, Detail, Reply, peak_bytes, seconds_to_output, threads

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
_TRIAL_TOKENS = 32


@dataclass(frozen=True)
class Trial:
    """Settings, and how they did."""

    bits: int
    projector: str
    flash_attention: str
    reading_s: float = 0.0
    writing_s: float = 0.0  # for `_TRIAL_TOKENS` tokens

    def options(self, one_tile: bool, slots: int = 1) -> list[str | Path]:
        # No more context than is needed: its default would only add to its memory and its start.
        context = 512 * slots if one_tile else 2048
        return [
            *("--model", llama_setup.decoder(self.bits), "--mmproj", llama_setup.projector(self.projector, one_tile)),
            *("--flash-attn", self.flash_attention, "--threads", str(threads()), "--ctx-size", str(context)),
            *("--temp", "0", "--top-k", "1", "--fit", "off", "--offline"),
        ]


class Server:
    def __init__(self, settings: Trial, one_tile: bool, slots: int = 1, warm: bool = True) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self._url, self._one_tile, self._log = f"http://127.0.0.1:{port}", one_tile, tempfile.TemporaryFile()  # noqa: SIM115
        self._messages: list[dict[str, Any]] = []
        command = [
            *(llama_setup.program("llama-server"), *settings.options(one_tile, slots)),
            *("--host", "127.0.0.1", "--port", str(port), "--parallel", str(slots), "--cache-ram", "0", "--no-webui"),
            "--warmup" if warm else "--no-warmup",
        ]
        self._process = subprocess.Popen(command, stdout=self._log, stderr=self._log)
        while self._process.poll() is None:
            try:
                _DIRECT.open(f"{self._url}/health").close()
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
        request = urllib.request.Request(f"{self._url}/v1/chat/completions", body, {"Content-Type": "application/json"})
        with _DIRECT.open(request) as response:
            return json.load(response)


def tune(pictures: Sequence[Path]) -> list[Trial]:
    """Each type of projector with and without flash attention, then the 4-bit decoder likewise. Each keeps its best."""

    def attempt(bits: int, projector: str, flash: str) -> Trial:
        with closing(Server(Trial(bits, projector, flash), one_tile=True)) as server:
            replies = [server.answer(picture, _TRIAL_TOKENS) for picture in pictures]
        reading_s = min(reply.seconds - (reply.new_tokens - 1) / reply.tokens_per_s for reply in replies)
        trial = Trial(bits, projector, flash, reading_s, _TRIAL_TOKENS / max(reply.tokens_per_s for reply in replies))
        print(trial, file=sys.stderr)
        return trial

    trials = [attempt(8, projector, flash) for projector in llama_setup.PROJECTORS for flash in ("on", "off")]
    return trials + [attempt(4, best(trials, 8, "reading").projector, flash) for flash in ("on", "off")]


def best(trials: Sequence[Trial], bits: int, *goals: str) -> Trial:
    fitting = [trial for trial in trials if trial.bits == bits]
    return min(fitting, key=lambda trial: sum(getattr(trial, f"{goal}_s") for goal in goals))


@dataclass(frozen=True)
class Llama:
    trials: Sequence[Trial]

    def open(self, detail: Detail, bits: int, goal: str) -> Server:
        return Server(best(self.trials, bits, goal), one_tile=detail == "low")

    def start(self, picture: Path) -> float:
        options = best(self.trials, 8, "reading").options(one_tile=True)
        question = ("--image", picture, "--prompt", PROMPT, "--predict", "4", "--no-warmup")
        return seconds_to_output([llama_setup.program("llama-mtmd-cli"), *options, *question])

    def caption(self, pictures: Sequence[Path], tokens: int) -> int:
        """A slot for each picture, up to eight, so that it decodes them together."""
        slots = min(8, len(pictures))
        server = Server(best(self.trials, 8, "reading", "writing"), one_tile=True, slots=slots, warm=False)
        with closing(server), ThreadPoolExecutor(slots) as pool:
            return sum(pool.map(lambda picture: server.answer(picture, tokens).new_tokens, pictures))
