"""Getting answers from the reference or from us, and keeping them by question id so that a run can resume."""

import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any

import workshop
from helper import start_reference
from scoring.tasks import Task

import desktop_vlm

Replies = dict[str, dict[str, Any]]  # by task id
Answerer = Callable[[Path, list[Task]], list[dict[str, Any]]]
FOLDER = workshop.CACHE / "answers-1"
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
    replies = workshop.read_json(_file(label), {"replies": {}})["replies"]
    return {task.id: replies[_key(task)] for task in tasks if _key(task) in replies}


def forget(label: str) -> None:
    _file(label).unlink(missing_ok=True)


def collect(
    label: str,
    settings: Mapping[str, str],
    pictures: Mapping[Path, list[Task]],
    answerer: AbstractContextManager[Answerer],
) -> None:
    document = workshop.read_json(_file(label), {"settings": settings, "replies": {}})
    if document["settings"] != settings:
        sys.exit(f"“{label}” holds answers made with {document['settings']}. Give another --label, or --fresh.")
    replies = document["replies"]
    missing = {picture: [task for task in tasks if _key(task) not in replies] for picture, tasks in pictures.items()}
    if not any(missing.values()):
        return
    with answerer as answer:
        for place, (picture, tasks) in enumerate(missing.items(), 1):
            if tasks:
                new = answer(picture, tasks)
                replies.update(zip(map(_key, tasks), new, strict=True))
                workshop.write_json(_file(label), document)
                print(f"{place}/{len(missing)} {picture.name}: {[each['text'] for each in new]}", file=sys.stderr)


@contextmanager
def reference(python: Path | None) -> Iterator[Answerer]:
    with closing(start_reference(workshop.reference_python(python), workshop.weights())) as helper:
        yield lambda picture, tasks: helper.call(
            picture=picture, prompts=[(task.prompt, task.max_tokens) for task in tasks], split=True
        )


@contextmanager
def ours(model: str, device: str, precision: str, detail: Any) -> Iterator[Answerer]:
    def answer(picture: Path, tasks: list[Task]) -> list[dict[str, Any]]:
        replies, start = [], time.perf_counter()
        chat = loaded.chat(picture, detail=detail)
        for task in tasks:
            reply = chat.ask(task.prompt, max_tokens=task.max_tokens)
            chat.undo()
            end = time.perf_counter()
            replies.append({name: getattr(reply, name) for name in _KEPT} | {"seconds": end - start})
            start = end
        return replies

    with desktop_vlm.load(model, device=device, precision=precision, cache=False) as loaded:
        yield answer


def _file(label: str) -> Path:
    return FOLDER / f"{label}.json"


def _key(task: Task) -> str:
    """An answer to another wording is kept too, but does not stand in for this one."""
    return f"{task.id} {task.max_tokens} {task.prompt}"
