"""Getting answers from the reference or from us, and keeping them by question id so that a run can resume."""

import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import setup
from json_child import start_reference
from scoring.tasks import Task

import desktop_vlm

Replies = dict[str, dict[str, Any]]  # by task id
Answerer = Callable[[Path, list[Task]], list[dict[str, Any]]]
FOLDER = setup.CACHE / "answers-1"
_KEPT = (
    "text",
    "stop",
    "confidence",
    "tiles",
    "prompt_tokens",
    "new_tokens",
    "first_token_s",
    "tokens_per_s",
    "_log_probabilities",
)


def kept(label: str, tasks: list[Task]) -> Replies:
    """A label's replies to these very prompts."""
    replies = setup.read_json(_file(label), {"replies": {}})["replies"]
    return {task.id: replies[_key(task)] for task in tasks if _key(task) in replies}


def forget(label: str) -> None:
    _file(label).unlink(missing_ok=True)


@dataclass(frozen=True)
class Run:
    label: str
    settings: Mapping[str, str]
    answerer: AbstractContextManager[Answerer]  # chosen only if it has something to answer


def collect(pictures: Mapping[Path, list[Task]], *runs: Run) -> None:
    """Several runs take turns at each picture, so that their times can be compared on a machine whose speed drifts."""
    documents = {run.label: _document(run) for run in runs}
    answerers: dict[str, Answerer] = {}
    with ExitStack() as stack:
        for place, (picture, asked) in enumerate(pictures.items(), 1):
            for run in runs[:: 1 if place % 2 else -1]:
                replies = documents[run.label]["replies"]
                if not (tasks := [task for task in asked if _key(task) not in replies]):
                    continue
                if run.label not in answerers:
                    answerers[run.label] = stack.enter_context(run.answerer)
                new = answerers[run.label](picture, tasks)
                replies.update(zip(map(_key, tasks), new, strict=True))
                setup.write_json(_file(run.label), documents[run.label])
                texts = [each["text"] for each in new]
                print(f"{place}/{len(pictures)} {run.label} {picture.name}: {texts}", file=sys.stderr)


@contextmanager
def reference(python: Path | None) -> Iterator[Answerer]:
    with closing(start_reference(setup.reference_python(python), setup.weights())) as child:
        yield lambda picture, tasks: child.call(
            picture=picture, prompts=[(task.prompt, task.max_tokens) for task in tasks], split=True
        )


@contextmanager
def ours(model: str, device: str, precision: str, detail: Any, cache: bool) -> Iterator[Answerer]:
    def answer(picture: Path, tasks: list[Task]) -> list[dict[str, Any]]:
        replies, start = [], time.perf_counter()
        chat = loaded.chat(picture, detail=detail, checked=False)
        for task in tasks:
            reply = chat.ask(task.prompt, max_tokens=task.max_tokens)
            chat.undo()
            end = time.perf_counter()
            replies.append({name: getattr(reply, name) for name in _KEPT} | {"seconds": end - start})
            start = end
        return replies

    with desktop_vlm.load(model, device=device, precision=precision, cache=cache) as loaded:
        yield answer


def _document(run: Run) -> Any:
    document = setup.read_json(_file(run.label), {"settings": run.settings, "replies": {}})
    if document["settings"] != run.settings:
        sys.exit(f"“{run.label}” holds answers made with {document['settings']}. Give another --label, or --fresh.")
    return document


def _file(label: str) -> Path:
    return FOLDER / f"{label}.json"


def _key(task: Task) -> str:
    """An answer to another wording is kept too, but does not stand in for this one."""
    return f"{task.id} {task.max_tokens} {task.prompt}"
