"""The app as an engine, through its Python interface and its command line alone."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import setup
from json_child import JsonChild

from desktop_vlm.decoding.speculative import SWITCH

from .engine import FOLLOW_UP, PROMPT, Captions, Goal, Reply, peak_bytes, seconds_to_output

OLD_RUNTIME = "1.24.4"
_COMMAND = (sys.executable, "-m", "desktop_vlm")
_ONE_TILE = (
    "--unchecked",
    "--model",
    setup.MODEL,
    "--device",
    "cpu",
    "--precision",
    "int8",
    "--detail",
    "low",
    "--no-cache",
)


@dataclass(frozen=True)
class Loaded:
    child: JsonChild
    detail: str

    def warm_up(self, picture: Path) -> None:
        self.child.call(do="answer", picture=picture, detail="low", prompt=PROMPT, tokens=2)

    def answer(self, picture: Path, tokens: int) -> Reply:
        return Reply(*self.child.call(do="answer", picture=picture, detail=self.detail, prompt=PROMPT, tokens=tokens))

    def read(self, text: str) -> Reply:
        return Reply(*self.child.call(do="answer", picture=[], detail=self.detail, prompt=text, tokens=1))

    def follow_up(self) -> float:
        return float(self.child.call(do="ask", prompt=FOLLOW_UP))

    def typed(self, picture: Path) -> float:
        """Seconds to the first token of a question that comes once the picture has been read."""
        self.child.call(do="show", picture=picture, detail=self.detail)
        return float(self.child.call(do="ask", prompt=PROMPT))

    def peak_bytes(self) -> int:
        return peak_bytes(self.child.process.pid)

    def close(self) -> None:
        self.child.close()


@dataclass(frozen=True)
class Ours:
    environment: Mapping[str, str]

    @classmethod
    def set_up(cls, old_runtime: bool) -> "Ours":
        """Each runtime has a home of its own, so that neither meets the other's graphs, nor the user's settings."""
        environment = {**os.environ, "DESKTOP_VLM_HOME": str(setup.CACHE / ("home-old" if old_runtime else "home"))}
        search = [str(setup.HERE.parent), *filter(None, [os.environ.get("PYTHONPATH")])]
        if old_runtime:
            wheel = f"onnxruntime=={OLD_RUNTIME}"
            search.insert(0, str(setup.packages(f"onnxruntime-{OLD_RUNTIME}", sys.executable, wheel)))
        return cls(environment | {"PYTHONPATH": os.pathsep.join(search)})

    def prepare(self, bits: int) -> str:
        """Get the model and build its graphs, which no row is meant to time. Returns ONNX Runtime's version."""
        with closing(self.open("reading", bits)) as loaded:
            return str(loaded.child.call(do="runtime"))

    def open(self, goal: Goal, bits: int = 8, detail: str = "low") -> Loaded:
        command = [sys.executable, str(setup.HERE / "app_child.py"), setup.MODEL, f"int{bits}"]
        environment = {**self.environment, SWITCH: "0" if goal == "writing" else "1"}
        return Loaded(JsonChild(command, environment), "high" if goal == "full" else detail)

    def start(self, picture: Path) -> float:
        return seconds_to_output([*_COMMAND, "ask", picture, PROMPT, *_ONE_TILE, "--max-tokens", "4"], self.environment)

    def caption(self, pictures: Sequence[Path], tokens: int, seconds: float) -> Captions:
        start, asking = time.perf_counter(), ("--ask", PROMPT, "--max-tokens", str(tokens), "--json")
        command = [*_COMMAND, "caption", str(pictures[0].parent), *_ONE_TILE, *asking]
        done = subprocess.run(command, env=self.environment, capture_output=True)
        if done.returncode or len(lines := done.stdout.splitlines()) != len(pictures):
            sys.exit(f"desktop-vlm caption did not caption every picture:\n{done.stderr.decode(errors='replace')}")
        return Captions(time.perf_counter() - start, [json.loads(line)["new_tokens"] for line in lines])
