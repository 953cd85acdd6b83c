"""The app through its Python interface, as a `JsonChild`, so that it can run on another ONNX Runtime."""

import json
import sys
import time
from importlib.metadata import version
from typing import Any

import psutil

import desktop_vlm


class App:
    def __init__(self, model: desktop_vlm.Model) -> None:
        self._model = model

    def runtime(self) -> str:
        return version("onnxruntime")

    def answer(self, picture: Any, detail: Any, prompt: str, tokens: int) -> list[float]:
        start = time.perf_counter()
        self._chat = self._model.chat(picture, detail=detail, checked=False)
        answer = self._chat.ask(prompt, max_tokens=tokens)
        return [time.perf_counter() - start, answer.prompt_tokens, answer.new_tokens, answer.tokens_per_s]

    def ask(self, prompt: str) -> float:
        start = time.perf_counter()
        self._chat.ask(prompt, max_tokens=1)
        return time.perf_counter() - start

    def show(self, picture: str, detail: Any) -> None:
        """Return when the model has stopped working on the picture, as if someone had been typing."""
        self._chat = self._model.chat(picture, detail=detail, checked=False)
        before = -1.0
        while (used := _children_cpu_s()) - before > 0.02:
            before = used
            time.sleep(0.4)


def _children_cpu_s() -> float:
    return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(recursive=True))


if __name__ == "__main__":
    with desktop_vlm.load(sys.argv[1], device="cpu", precision=sys.argv[2], cache=False) as loaded:
        app = App(loaded)
        for line in sys.stdin:
            request = json.loads(line)
            print(json.dumps(getattr(app, request.pop("do"))(**request)), flush=True)
