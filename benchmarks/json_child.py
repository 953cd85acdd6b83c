"""A child process that answers each line of JSON with one: how code in another environment is driven."""

import contextlib
import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}


class JsonChild:
    def __init__(self, command: Sequence[str | Path], environment: Mapping[str, str]) -> None:
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={**os.environ, **environment}, text=True
        )
        self._name = Path(command[1]).name

    def call(self, **request: object) -> Any:
        assert self.process.stdin and self.process.stdout
        with contextlib.suppress(BrokenPipeError):
            print(json.dumps(request, default=str), file=self.process.stdin, flush=True)
        if not (line := self.process.stdout.readline()):
            sys.exit(f"{self._name} ended with status {self.process.wait()}; its own message is above.")
        return json.loads(line)

    def close(self) -> None:
        try:
            self.process.communicate(timeout=10)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


def start_reference(python: Path, weights: Path, threads: int | None = None) -> JsonChild:
    environment = OFFLINE | ({"OMP_NUM_THREADS": str(threads)} if threads else {})
    return JsonChild([python, Path(__file__).with_name("reference.py"), weights], environment)
