"""Answers in JSON, judged by the jsonschema library."""

import json

import jsonschema
import numpy as np
import pytest

from desktop_vlm.decoding.json_constraint import SchemaConstraint, SchemaVocabulary
from desktop_vlm.decoding.loop import generate
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.decoding.schema import LONGEST_SCHEMA
from desktop_vlm.decoding.vocabulary import Vocabulary
from desktop_vlm.errors import UsageError
from tests.support.tiny_model import VOCABULARY

TEXT = {"type": "string"}
LABEL = {"type": "object", "properties": {"name": TEXT, "share": {"type": "number", "minimum": 0, "maximum": 1}}}
SCHEMAS = [
    {"type": "object"},
    {"enum": ["indoors", "dehors, à l'été", 3, None]},
    {"type": "array", "items": {"type": "integer", "minimum": -5, "maximum": 40}, "minItems": 2, "maxItems": 4},
    {
        "type": "object",
        "$defs": {"label": {**LABEL, "required": ["name"]}},
        "properties": {"labels": {"type": "array", "items": {"$ref": "#/$defs/label"}}, "day": {"format": "date"}},
        "required": ["labels", "day"],
    },
    {"type": "object", "properties": {"a": TEXT}, "required": ["a", "unnamed"]},
    {"allOf": [{**LABEL, "required": ["name"]}, {"properties": {"more": {"type": "boolean"}}, "required": ["more"]}]},
]


@pytest.fixture(scope="module")
def write(tiny):
    """The answer of a model whose logits are a function of its text so far."""
    vocabulary = Vocabulary(tiny / "tokenizer.json", [])
    stop = vocabulary.control("<end_of_utterance>")
    tokens = SchemaVocabulary(tiny / "tokenizer.json", {stop}, VOCABULARY)

    def write(logits_after, **options):
        sampling, texts = Sampling(1500, **options), [b""]

        def logits():
            return np.stack([logits_after(text, tokens.pieces, stop) for text in texts]).astype(np.float32)

        def step(parents, new):
            texts[:] = [texts[parent] + tokens.pieces[token] for parent, token in zip(parents, new, strict=True)]
            return logits()

        bias = SchemaConstraint(sampling.schema, tokens).bias
        *said, last = generate(logits(), step, sampling, {stop}, 2000, bias=bias)
        assert last.stop == "end"
        return json.loads(b"".join(tokens.pieces[each.token] for each in said))

    return write


def wanting(script):
    """A model that writes a script, and then wants to end."""

    def logits_after(text, pieces, stop):
        logits = np.zeros(VOCABULARY)
        is_on_script = script.startswith(text) and script != text
        logits[pieces.index(script[len(text) :][:1]) if is_on_script else stop] = 20
        return logits

    return logits_after


@pytest.mark.parametrize("options", [{}, {"temperature": 1, "seed": 1, "no_repeat_ngram": 1}, {"beams": 2}])
@pytest.mark.parametrize("schema", SCHEMAS)
def test_whatever_the_model_wants_the_answer_fits(write, schema, options):
    for seed in range(3):
        random = np.random.default_rng(seed)

        def logits_after(text, pieces, stop, random=random):
            return random.normal(0, 3, VOCABULARY) + 8 * (np.arange(VOCABULARY) == stop)

        jsonschema.validate(write(logits_after, schema=schema, **options), schema)


def test_an_answer_that_fits_is_left_as_it_is(write):
    value = {"name": 'A "naïve" sign: [1, 2]\\', "none": "", "zeros": [0] * 8, "deep": {"yes": True, "x": -0.25}}
    assert write(wanting(json.dumps(value, ensure_ascii=False).encode()), schema={"type": "object"}) == value


def test_a_model_that_would_end_closes_what_is_open(write):
    assert write(wanting(b'{"name": "A cat.'), schema=LABEL)["name"] == "A cat."


@pytest.mark.parametrize(
    ("start", "loop", "schema"),
    [
        (b'"', b"and so, ", TEXT),
        (b"[", b'"cat", "dog", ', {"type": "array", "items": TEXT}),
        (b"[", b'{"name": "cat", "share": 0.5}, ', {"type": "array", "items": {**LABEL, "required": ["share"]}}),
        (b"[0.", b"3", {"type": "array"}),
    ],
)
def test_a_loop_is_closed(write, start, loop, schema):
    answer = write(wanting(start + loop * 2000), schema=schema)
    jsonschema.validate(answer, schema)
    assert len(json.dumps(answer)) < 150


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ("{'type': 'object'}", "not JSON"),
        ("[" * 5000, "not JSON"),
        ({"const": float("nan")}, "not JSON"),
        ([TEXT], "is an object"),
        ({"type": "text"}, "Invalid type: text"),
        ({"type": "array", "uniqueItems": True, "x-guidance": {"lenient": True}}, "uniqueItems"),
        ({"$ref": "other.json"}, "other.json"),
        ({"title": "x" * LONGEST_SCHEMA}, "100,000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_schema_that_cannot_be_enforced_is_refused(schema, cause):
    with pytest.raises(UsageError, match=cause):
        Sampling(schema=schema)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_schema_is_read_as_editors_save_it(encoding):
    saved = json.dumps(SCHEMAS[1], indent=2, ensure_ascii=False).replace("\n", "\r\n").encode(encoding)
    assert json.loads(Sampling(schema=saved).schema) == SCHEMAS[1]
