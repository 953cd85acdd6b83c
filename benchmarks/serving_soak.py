"""Mixed requests from eight clients, with bad ones and hang-ups among them, and the model's process killed once.

A sound request must get its answer, a bad one its error in the protocol's form, and memory must stay flat. The status
is 1 otherwise. Without --model, this uses the tests' tiny model and no specialists.
"""

import argparse
import http.client
import json
import os
import random
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import psutil
import setup
from serving import CLIENTS, serving

sys.path.insert(0, str(setup.HERE.parent))
from tests.support import tiny_model
from tests.support.processes import engines
from tests.support.serving import call, complaint, data_url, encoded, picture, send, user

OPENAI, OLLAMA = "/v1/chat/completions", "/api/chat"
SCHEMA = {
    "type": "object",
    "properties": {"outdoors": {"type": "boolean"}},
    "required": ["outdoors"],
    "additionalProperties": False,
}
BAD = {"damaged picture": 400, "link": 400, "unknown model": 404, "bad schema": 400, "not JSON": 400, "web page": 403}
HANG_UPS = ("hang-up while sending", "hang-up while waiting", "hang-up while reading")
KINDS = (*["picture"] * 4, *["text"] * 3, *["schema"] * 2, *BAD, *HANG_UPS)
BLOCKS, FLAT = 10, 1.05


def body_of(kind: str, number: int, path: str, is_streamed: bool) -> dict[str, Any]:
    """Each has a picture and a question that no other has."""
    content = picture(number, "JPEG", 512)
    image = {"damaged picture": data_url(content[:200]), "link": "photo.jpg"}.get(kind, data_url(content))
    images, question = [image] * (kind != "text"), f"What is picture {number} of?"
    schema = {"schema": SCHEMA, "bad schema": {"type": "colour"}}.get(kind)
    tokens = 1000 if kind in HANG_UPS else 48 if schema else 8
    asked = {"model": "absent" if kind == "unknown model" else "desktop-vlm", "stream": is_streamed}
    if path == OLLAMA:
        message = {"role": "user", "content": question, "images": [encoded(content)] if kind == "picture" else images}
        return asked | {"messages": [message], "format": schema, "options": {"num_predict": tokens}}
    form = {"type": "json_schema", "json_schema": {"name": "scene", "schema": schema}} if schema else None
    return asked | {"messages": [user(question, *images)], "response_format": form, "max_tokens": tokens}


def text_of(reply: str, path: str) -> str:
    """Raises unless the reply is a whole answer."""
    parts = [json.loads(line.removeprefix("data: ")) for line in reply.splitlines() if line not in ("", "data: [DONE]")]
    assert "desktop_vlm" in parts[-1], parts[-1]
    if path == OLLAMA:
        return "".join(part["message"]["content"] for part in parts)
    choices = [part["choices"][0] for part in parts]
    return "".join((choice.get("message") or choice["delta"]).get("content", "") for choice in choices)


def hang_up(port: int, kind: str, path: str, body: bytes) -> None:
    is_cut = kind == "hang-up while sending"
    with closing(
        send(port, path, body[: len(body) // 2] if is_cut else body, {"Content-Length": len(body)})
    ) as connection:
        if kind == "hang-up while reading":
            with connection.getresponse() as response:
                assert response.status == 200 and response.readline()
        else:
            time.sleep(0.02)


def attempt(port: int, number: int) -> tuple[str, str]:
    """The kind of request, and what was wrong with the reply, if anything."""
    chance = random.Random(number)
    kind, path = chance.choice(KINDS), chance.choice((OPENAI, OLLAMA))
    body = json.dumps(body_of(kind, number, path, chance.random() < 0.5 or kind == "hang-up while reading")).encode()
    try:
        if kind in HANG_UPS:
            hang_up(port, kind, path, body)
            return kind, ""
        headers = {"Origin": "https://site.example"} if kind == "web page" else {}
        response = call(port, path, body[:-9] if kind == "not JSON" else body, headers)
        if kind in BAD:
            complaint(response, path, BAD[kind])
        elif kind == "schema":
            assert json.loads(text_of(response.text, path)) in ({"outdoors": True}, {"outdoors": False})
        else:
            text_of(response.text, path)
    except (AssertionError, OSError, LookupError, ValueError, http.client.HTTPException) as error:
        return kind, f"request {number}, to {path}: {error!r:.300}"
    return kind, ""


def soak(port: int, server: psutil.Process, count: int) -> bool:
    outcomes: list[tuple[str, str]] = []
    totals = []
    print("requests  server MB  children MB  threads  sockets")
    for block in range(BLOCKS):
        numbers = range(block * count // BLOCKS, (block + 1) * count // BLOCKS)
        with ThreadPoolExecutor(CLIENTS) as clients:
            for number, outcome in zip(numbers, clients.map(partial(attempt, port), numbers), strict=True):
                outcomes.append(outcome)
                if block == 2 and number == numbers[0]:  # with others under way
                    min(engines(server.pid), key=lambda each: each.create_time()).kill()
        time.sleep(1)
        own, children = server.memory_info().rss, sum(each.memory_info().rss for each in server.children(True))
        totals.append(own + children)
        held = f"{server.num_threads():8} {len(server.net_connections()):8}"
        print(f"{len(outcomes):8} {own / 1e6:10.1f} {children / 1e6:12.1f} {held}", flush=True)
    for kind, made in sorted(Counter(kind for kind, _ in outcomes).items()):
        print(f"{kind}: {outcomes.count((kind, ''))} of {made} as they should be")
    faults = [f"{kind}, {fault}" for kind, fault in outcomes if fault]
    growth = max(totals[-3:]) / max(totals[1:5])
    print(
        *faults[:20],
        f"{len(faults)} faults. Memory in the last 3 tenths is {growth:.3f} times that in tenths 2 to 5.",
        sep="\n",
    )
    return not faults and growth <= FLAT


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--requests", type=int, default=1000, metavar="N", help="default: %(default)s")
    parser.add_argument("--model", help="one in the app's home")
    parser.add_argument("--unchecked", action="store_true", help="leave out the specialists of that home")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        environment = {**os.environ} | ({} if options.model else {"DESKTOP_VLM_HOME": scratch})
        model = options.model or tiny_model.write(Path(scratch) / "tiny")
        with serving(
            "--model", model, "--detail", "low", *["--unchecked"] * options.unchecked, environment=environment
        ) as (url, pid):
            sys.exit(0 if soak(int(url.rpartition(":")[2]), psutil.Process(pid), options.requests) else 1)


if __name__ == "__main__":
    main()
