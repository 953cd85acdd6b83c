"""What an experiment may ask of an engine."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

import psutil

US, US_OLD = "Desktop VLM", "Desktop VLM, ONNX Runtime 1.24"
LLAMA, IK, OPTIMUM, TRANSFORMERS = "llama.cpp", "ik_llama.cpp", "optimum-intel int8", "transformers f32"
PROMPT, FOLLOW_UP = "Describe this image in detail.", "What colours do you see?"
# What is being timed, since an engine's best settings differ. "writing" is without speculation. Each picture is one
# tile, but under "full", where it is cut up as its publisher does.
Goal = Literal["reading", "text", "writing", "speculating", "full"]


@dataclass(frozen=True)
class Reply:
    seconds: float  # from handing over the file's name to holding the whole answer
    prompt_tokens: int
    new_tokens: int
    tokens_per_s: float


@dataclass(frozen=True)
class Captions:
    seconds: float
    lengths: list[int]  # in tokens, of each that was written


class Session(Protocol):
    """A loaded model. Give it a picture only once, so that no cache can help."""

    def warm_up(self, picture: Path) -> None: ...

    def answer(self, picture: Path, tokens: int) -> Reply: ...

    def read(self, text: str) -> Reply:
        """To the first token, with no picture."""

    def follow_up(self) -> float | None:
        """Seconds to the first token of another question about the last picture."""

    def peak_bytes(self) -> int:
        """Of the whole program."""

    def close(self) -> None: ...


class Engine(Protocol):
    def open(self, goal: Goal, bits: int = 8) -> Session: ...

    def start(self, picture: Path) -> float:
        """Seconds from starting a process to the first token, at one tile."""

    def caption(self, pictures: Sequence[Path], tokens: int, seconds: float) -> Captions:
        """Start, caption a folder's pictures at one tile, and stop. After `seconds`, a peer begins no more."""


def threads() -> int:
    """One for each real core that this process may use, which is what the app takes."""
    allowed = len(psutil.Process().cpu_affinity()) if hasattr(psutil.Process, "cpu_affinity") else None
    return min(count for count in (allowed, psutil.cpu_count(logical=False), psutil.cpu_count()) if count)


def peak_bytes(pid: int) -> int:
    """Of a process and all below it. Their peaks are added, and pages that they share count for each."""
    return sum(map(_own_peak, (pid, *(each.pid for each in psutil.Process(pid).children(recursive=True)))))


def _own_peak(pid: int) -> int:
    """The most resident memory that a process has had. macOS does not keep that, and gives today's."""
    if (status := Path(f"/proc/{pid}/status")).exists():
        return 1024 * int(status.read_text(errors="replace").split("VmHWM:")[1].split()[0])
    memory = psutil.Process(pid).memory_info()
    return int(getattr(memory, "peak_wset", memory.rss))


def seconds_to_output(command: Sequence[str | Path], environment: Mapping[str, str] | None = None) -> float:
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, env=environment) as process:
            assert process.stdout
            while (byte := process.stdout.read(1)).isspace():
                pass
            seconds = time.perf_counter() - start
            process.stdout.read()
        if process.returncode or not byte:
            log.seek(0)
            sys.exit(f"{command[0]} gave no answer:\n{log.read()[-2000:].decode(errors='replace')}")
    return seconds
