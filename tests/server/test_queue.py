"""Many clients at once, those that hang up, and a model or a server that ends in mid-answer."""

import gc
import json
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

import desktop_vlm
from desktop_vlm import Message
from desktop_vlm.server import conversation
from tests.support.processes import engines, wait_for
from tests.support.serving import call, complaint, encoded, picture, send, user

OPENAI, GENERATE = "/v1/chat/completions", "/api/generate"
SHORT = {"prompt": "Hello", "stream": False, "options": {"num_predict": 2}}
LONG = {"num_predict": 1900, "temperature": 5, "seed": 1}  # so varied that it is not stopped as a loop


def at_work():
    return sum(thread.name == "request" for thread in threading.enumerate())


@contextmanager
def held_still():
    """The model's process, so that no answer ends before the test has looked."""
    (engine,) = engines()
    engine.suspend()
    try:
        yield engine
    finally:
        if engine.is_running():
            engine.resume()


@pytest.fixture
def generations(model, monkeypatch):
    made, generate = [], model.generate
    monkeypatch.setattr(model, "generate", lambda *arguments: made.append(each := generate(*arguments)) or each)
    return made


def test_clients_that_ask_together_each_get_their_own_answer(server, model):
    def ask(seed):
        asked = {"prompt": f"Number {seed}?", "images": [encoded(picture(seed))], "options": {"num_predict": 8}}
        return call(server.port, GENERATE, asked | {"stream": False}).json["response"][:8]

    with ThreadPoolExecutor(12) as pool:
        answers = list(pool.map(ask, range(12)))
    alone = [[Message("user", f"Number {seed}?", [picture(seed)])] for seed in range(12)]
    assert answers == [model.generate(each, max_tokens=8, checked=False).answer().text for each in alone]


@pytest.mark.parametrize("is_streamed", [False, True])
def test_a_client_that_hangs_up_stops_its_answer(server, generations, is_streamed):
    connection = send(server.port, GENERATE, {"prompt": "Hello", "stream": is_streamed, "options": LONG})
    if is_streamed:
        (response := connection.getresponse()).readline()
        response.close()
    wait_for(lambda: generations)
    connection.close()
    wait_for(lambda: not at_work())
    assert generations[0].answer().stop == "cancelled"
    assert call(server.port, GENERATE, SHORT).status == 200


def test_a_request_s_pixels_are_freed_without_the_garbage_collector(model, monkeypatch):
    opened, open_document = [], conversation.open_document

    def watched(*arguments, **named):
        opened.append(weakref.ref((found := open_document(*arguments, **named)).image))
        return found

    monkeypatch.setattr(conversation, "open_document", watched)
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        with desktop_vlm.serve(model, port=0) as server:
            for seed in (50, 51):
                asked = SHORT | {"prompt": "What is the dog doing?", "images": [encoded(picture(seed))]}
                assert call(server.port, GENERATE, asked).status == 200
            wait_for(lambda: opened[0]() is None, 10)
    finally:
        if was_enabled:
            gc.enable()


def test_a_full_queue_gets_429_until_those_in_it_leave(server, generations):
    with held_still():
        waiting = [send(server.port, GENERATE, SHORT) for _ in range(32)]
        wait_for(lambda: call(server.port, "/api/show", {}).status == 429)
        for path in (GENERATE, OPENAI):
            assert "busy" in complaint(response := call(server.port, path, SHORT), path, 429)
            assert int(response.getheader("Retry-After")) > 0
        wait_for(lambda: len(generations) == 8)
        assert at_work() == 8 and call(server.port, "/v1/models").status == 200
        for connection in waiting[10:]:
            connection.close()
        wait_for(lambda: call(server.port, "/api/show", {}).status == 200)
    for connection in waiting[:10]:
        with closing(connection):
            assert connection.getresponse().status == 200
    assert len(generations) < 32


def test_an_answer_goes_on_when_the_model_s_process_is_killed(server):
    asked = {"prompt": "Hello", "options": LONG | {"num_predict": 200}}
    with closing(send(server.port, GENERATE, asked)) as connection:
        response, (engine,) = connection.getresponse(), engines()
        engine.kill()
        *pieces, last = map(json.loads, response)
    assert (last["done_reason"], last["eval_count"]) == ("length", 200) and not any(each["done"] for each in pieces)


@pytest.mark.parametrize("path", [GENERATE, OPENAI])
def test_closing_tells_every_client_and_leaves_a_shared_model_open(model, path):
    asked = {"prompt": "Hello", "options": LONG, "messages": [user("Hello")], "max_tokens": 1900, "stream": True} | LONG
    with desktop_vlm.serve(model, port=0, checked=False) as server, closing(send(server.port, path, asked)) as first:
        stream = first.getresponse()
        with held_still(), closing(send(server.port, GENERATE, SHORT)) as second:
            wait_for(lambda: at_work() == 2)
            server.close()
            last = stream.read().decode().removesuffix("data: [DONE]\n\n").strip().splitlines()[-1]
            assert "stopped" in str(json.loads(last.removeprefix("data: "))["error"])
            assert second.getresponse().status == 503
    server.wait()
    assert model.generate([Message("user", "Hello")], max_tokens=1).answer().new_tokens == 1
