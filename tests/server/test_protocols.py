"""Requests in the shapes that real programs send. The answers must be those that the Python API gives."""

import base64
import json
from datetime import datetime

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from desktop_vlm import Message
from tests.support.serving import call, complaint, data_url, encoded, picture, user

OPENAI, CHAT, GENERATE = "/v1/chat/completions", "/api/chat", "/api/generate"
UNSURE = "\n\nI am not sure of this answer."
PNG, FEW = picture(), {"num_predict": 6}
LABELS = {
    "type": "object",
    "properties": {"keywords": {"type": "array", "items": {"enum": ["sea", "sky"]}, "maxItems": 2}},
    "required": ["keywords"],
    "additionalProperties": False,
}


@pytest.fixture
def expected(model):
    def text_of(*messages, **options):
        answer = model.generate(list(messages), **{"max_tokens": 6, "checked": False} | options).answer()
        return answer.text + UNSURE * answer.is_doubtful

    return text_of


def lines(response):
    assert response.getheader("Content-Type") == "application/x-ndjson"
    return [json.loads(line) for line in response.text.splitlines()]


def content(response):
    assert response.status == 200, response.text
    return response.json["choices"][0]["message"]["content"]


def test_nvda_s_describer_lists_asks_and_follows_up(server, expected):
    (name,) = (each["model"] for each in call(server.port, "/api/tags").json["models"])
    first = {"role": "user", "content": "Describe it.", "images": [encoded(PNG)]}
    reply = call(server.port, CHAT, {"model": name, "messages": [first], "stream": False, "options": FEW}).json
    assert reply["message"] == {"role": "assistant", "content": expected(Message("user", "Describe it.", [PNG]))}
    assert reply["desktop_vlm"]["doubtful"] and reply["desktop_vlm"]["doubts"]

    (name,) = (each["id"] for each in call(server.port, "/v1/models").json["data"])
    messages = [user("Describe it.", data_url(PNG, "image/jpeg")), reply["message"], user("And then?")]
    earlier = Message("user", "Describe it.", [PNG]), Message("assistant", reply["message"]["content"][:6])
    again = call(server.port, OPENAI, {"model": name, "messages": messages, "stream": False, "max_tokens": 6})
    assert content(again) == expected(*earlier, Message("user", "And then?"))


def test_open_webui_reads_the_version_and_what_runs_and_asks_for_a_title(server, expected):
    assert tuple(map(int, call(server.port, "/api/version").json["version"].split("."))) >= (0, 5)
    (running,) = call(server.port, "/api/ps").json["models"]
    assert datetime.fromisoformat(running["expires_at"]).timestamp() > datetime.now().timestamp()
    asked = {"model": running["name"], "messages": [{"role": "user", "content": "A title?"}], "options": FEW}
    *pieces, last = lines(call(server.port, CHAT, asked | {"metadata": {"task": "title_generation"}, "stream": True}))
    assert "".join(each["message"]["content"] for each in pieces) == expected(Message("user", "A title?"))
    assert (last["done"], last["done_reason"], last["eval_count"]) == (True, "length", 6)
    assert len(pieces) >= 6 and not any(each["done"] for each in pieces) and last["eval_duration"] > 0
    assert call(server.port, GENERATE, {"model": running["name"], "keep_alive": 0, "prompt": ""}).json["done"]


def test_paperless_gpt_sends_an_empty_format_and_no_stream(server, model, expected):
    message = {"role": "user", "content": "Read it.", "images": [encoded(PNG)]}
    options = FEW | {"temperature": 0, "num_ctx": 4096}
    asked = {"model": model.name.rpartition("/")[2], "messages": [message], "format": "", "options": options}
    said = "".join(each["message"]["content"] for each in lines(call(server.port, CHAT, asked)))
    assert said == expected(Message("user", "Read it.", [PNG]))


def test_photoprism_gets_json_whatever_its_stop(server):
    options = {"temperature": 0.1, "top_p": 0.9, "stop": ["\n\n", '"'], "num_predict": 12}
    asked = {"id": "1", "system": "Give labels.", "prompt": "Labels?", "images": [encoded(PNG)], "stream": False}
    reply = call(server.port, GENERATE, asked | {"format": "json", "options": options}).json
    assert reply["response"].startswith("{") and UNSURE not in reply["response"]
    assert reply["done_reason"] == "length" or isinstance(json.loads(reply["response"]), dict)


@pytest.mark.parametrize("image", [PNG, None], ids=["photo", "blank"])
def test_home_assistant_and_lrgenius_get_their_schema(server, image, tmp_path):
    Image.new("RGB", (64, 64), "white").save(blank := tmp_path / "blank.png")
    question = {"role": "user", "content": "Keywords?", "images": [encoded(image or blank.read_bytes())]}
    asked = {"messages": [{"role": "system", "content": "Be exact."}, question], "format": LABELS, "tools": []}
    rest = {"keep_alive": "-1s", "think": False, "options": {"num_ctx": 8192.0, "num_keep": -1}, "stream": True}
    said = "".join(each["message"]["content"] for each in lines(call(server.port, CHAT, asked | rest)))
    jsonschema.validate(json.loads(said), LABELS)


def test_sampling_and_stop_reach_the_model(server, expected):
    sampling = {"temperature": 1.5, "top_p": 0.9, "top_k": 20, "seed": 7, "presence_penalty": 1.5}
    text = expected(Message("user", "Go on."), **sampling, repetition_penalty=1.3, max_tokens=12)
    asked = {"prompt": "Go on.", "stream": False, "options": sampling | {"repeat_penalty": 1.3, "num_predict": 12}}
    assert call(server.port, GENERATE, asked).json["response"] == text
    asked = {"messages": [user("Go on.")], "repetition_penalty": 1.3, "max_tokens": 12, "stop": text[5:8]} | sampling
    stopped = call(server.port, OPENAI, asked)
    assert content(stopped).removesuffix(UNSURE) == text.partition(text[5:8])[0]
    assert stopped.json["choices"][0]["finish_reason"] == "stop"


def test_a_stream_has_openai_s_form(server, expected):
    asked = {"messages": [user("Hello")], "max_tokens": 6, "stream": True, "stream_options": {"include_usage": True}}
    response = call(server.port, OPENAI, asked | {"frequency_penalty": 0.5, "logit_bias": {}, "user": "a"})
    *events, done, rest = response.text.split("\n\n")
    assert response.getheader("Content-Type").startswith("text/event-stream") and (done, rest) == ("data: [DONE]", "")
    first, *pieces, last, usage = (json.loads(each.removeprefix("data: ")) for each in events)
    assert first["choices"][0]["delta"]["role"] == "assistant" and last["choices"][0]["finish_reason"] == "length"
    assert "".join(each["choices"][0]["delta"]["content"] for each in pieces) == expected(Message("user", "Hello"))
    assert usage["choices"] == [] and usage["usage"]["total_tokens"] - usage["usage"]["prompt_tokens"] == 6
    assert last["desktop_vlm"]["notices"] == ["These settings have no effect here: frequency_penalty."]


def test_messages_in_any_order_are_taken_whole(server, expected):
    messages = [
        {"role": "developer", "content": "One."},
        {"role": "user", "content": [{"type": "image_url", "image_url": data_url(PNG)}]},
        {"role": "system", "content": [{"type": "text", "text": "Two."}]},
        {"role": "assistant", "content": None},
        {"role": "USER", "content": "Well?", "name": "someone"},
    ]
    reply = call(server.port, "/v1//chat/completions/", {"messages": messages, "max_tokens": 6, "temperature": None})
    assert content(reply) == expected(Message("system", "One.\n\nTwo."), Message("user", "Well?", [PNG]))


@pytest.mark.parametrize(("detail", "tiles"), [("low", 1), ("high", 17)])
def test_a_picture_s_detail_is_followed(server, detail, tiles):
    image = {"type": "image_url", "image_url": {"url": data_url(picture(side=256)), "detail": detail}}
    reply = call(server.port, OPENAI, {"messages": [{"role": "user", "content": [image]}], "max_tokens": 1})
    assert reply.json["desktop_vlm"]["tiles"] == tiles  # four by four, and the whole


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_bodies_and_base_64_as_shells_write_them(server, expected, encoding):
    images = [base64.encodebytes(PNG).decode(), base64.urlsafe_b64encode(PNG).decode().rstrip("="), data_url(PNG, "")]
    asked = {"prompt": "Où?", "images": images, "stream": False, "options": FEW | {"seed": -1}}
    body = json.dumps(asked, ensure_ascii=False, indent=1).replace("\n", "\r\n").encode(encoding)
    reply = call(server.port, GENERATE, body, {"Content-Type": "application/x-www-form-urlencoded"})
    assert reply.json["response"] == expected(Message("user", "Où?", [PNG] * 3))


HELLO, TOOLS = [{"role": "user", "content": "Hello"}], [{"type": "function", "function": {"name": "lights"}}]


@pytest.mark.parametrize("path", [OPENAI, CHAT])
@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ({"model": "llava:7b", "messages": HELLO}, 404, "“desktop-vlm” for whichever"),
        ({"messages": HELLO, "tools": TOOLS}, 400, "does not support tools"),
        ({"messages": [*HELLO, {"role": "tool", "content": "on"}]}, 400, "does not support tools"),
        ({"messages": HELLO, "logprobs": True}, 400, "does not support logprobs"),
        ({"messages": [*HELLO, {"role": "assistant", "content": "Well"}]}, 400, "last message"),
        ({"messages": [{"role": "user", "content": " "}], "stream": True}, 400, "empty"),
        ({"messages": [{"role": "critic", "content": "Hm"}]}, 400, "A role is"),
        ({"messages": [{"role": "user", "content": 5}]}, 400, "messages[0].content"),
        ({"messages": [{"role": "user", "content": "a" * 3000}], "stream": True}, 400, "this model holds 2,048"),
        ({"messages": HELLO, "temperature": -1, "options": {"temperature": -1}}, 400, "temperature must be"),
        (b'{"messages": [', 400, "JSON"),
        (b"[" * 100_000, 400, "JSON"),
        (b"", 400, "JSON"),
    ],
    ids=lambda each: str(each)[:30],
)
def test_a_bad_request_is_told_why(server, path, body, status, words):
    assert words in complaint(call(server.port, path, body), path, status)


@pytest.mark.parametrize(
    "schema",
    [{"type": "colour"}, {"$ref": "other.json"}, {"enum": ["x" * 99 + str(each) for each in range(20_000)]}],
    ids=["wrong", "linked", "large"],
)
def test_a_bad_schema_is_refused(server, schema):
    form = {"type": "json_schema", "json_schema": {"name": "a", "schema": schema}}
    assert "schema" in complaint(call(server.port, OPENAI, {"messages": HELLO, "response_format": form}), OPENAI, 400)
    assert "schema" in complaint(call(server.port, CHAT, {"messages": HELLO, "format": schema}), CHAT, 400)


def test_unknown_addresses_and_methods(server):
    for path in ("/v1/embeddings", "/api/delete"):
        complaint(call(server.port, path, {}), path, 404)
    complaint(response := call(server.port, OPENAI), OPENAI, 405)
    assert response.getheader("Allow") == "POST" and call(server.port, "/", method="HEAD").status == 200


FIELDS = [
    "model",
    "stream",
    "stop",
    "seed",
    "top_k",
    "top_p",
    "temperature",
    "n",
    "response_format",
    "format",
    "system",
    "images",
    "stream_options",
]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4) | st.just("\ud800"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from([*FIELDS, "type"]), inner, max_size=2),
    max_leaves=3,
)


@settings(max_examples=150)
@given(st.sampled_from([OPENAI, CHAT, GENERATE]), st.sampled_from(FIELDS), VALUES)
def test_any_value_in_any_field_gets_an_answer_or_a_complaint(server, path, field, value):
    asked = {"messages": HELLO, "prompt": "Hello", "max_tokens": 1, "options": {"num_predict": 1, field: value}}
    if (response := call(server.port, path, asked | {field: value})).status != 200:
        complaint(response, path, 404 if response.status == 404 and field == "model" else 400)
