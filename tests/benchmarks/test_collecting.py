from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import pytest

from benchmarks.scoring.tasks import Task

PICTURES = {Path(name): [Task(name, "photo", Path(name), "?", 8, ("yes",))] for name in "abc"}


@pytest.fixture
def answering(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    module = import_module("answering")
    monkeypatch.setattr(module, "FOLDER", tmp_path)
    return module


def test_runs_take_turns_and_ask_nothing_twice(answering):
    calls = []

    @contextmanager
    def answerer(label):
        calls.append(f"open {label}")
        yield lambda picture, tasks: calls.append(f"{label} {picture}") or [{"text": label}]

    def collect(pictures, *labels):
        answering.collect(pictures, *(answering.Run(label, {}, answerer(label)) for label in labels))

    collect(dict(list(PICTURES.items())[:2]), "x", "y")
    assert calls == ["open x", "x a", "open y", "y a", "y b", "x b"]
    calls.clear()
    collect(PICTURES, "x")
    collect(PICTURES, "x")
    assert calls == ["open x", "x c"]
    assert answering.kept("y", [task for (task,) in PICTURES.values()]) == {"a": {"text": "y"}, "b": {"text": "y"}}
