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
from tests.conftest import REAL_MODEL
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


@pytest.fixture(scope="module")
def real_tokens(kept_home):
    file = kept_home / "models" / REAL_MODEL / "tokenizer.json"
    stop = Vocabulary(file, []).control("<end_of_utterance>")
    return SchemaVocabulary(file, {stop}, stop + 1)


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


def test_a_model_that_would_put_the_items_on_lines_of_their_own_gets_no_empty_list(write):
    on_one_line = wanting(b'["cat"]')

    def logits_after(text, pieces, stop):
        if text != b"[":
            return on_one_line(text, pieces, stop)
        odds = {b"\n": 0.9, b"]": 0.06, b'"': 0.04}
        return np.log([odds.get(piece, 1e-9) for piece in pieces])

    assert write(logits_after, schema={"type": "array", "items": TEXT}) == ["cat"]
    assert write(wanting(b"[]"), schema={"type": "array", "items": TEXT}) == []


@pytest.mark.parametrize(
    ("said", "odds", "chosen"),
    [
        ([b"["], {b' "': 0.9, b"]": 0.07, b'"': 0.03}, b'"'),
        ([b"["], {b'""': 0.7, b'"': 0.3}, b'"'),
        ([b'["', b"cat"], {b'","': 0.6, b'"]': 0.3, b'",': 0.1}, b'",'),
        ([b'["', b"cat"], {b'","': 0.1, b'"]': 0.8, b'",': 0.1}, b'"]'),
    ],
)
def test_punctuation_that_is_spaced_otherwise_counts_for_the_grammars_own(real_tokens, said, odds, chosen):
    pieces, schema = real_tokens.pieces, Sampling(schema={"type": "array", "items": TEXT}).schema
    given = np.log([odds.get(piece, 1e-12) for piece in pieces], dtype=np.float32)
    bias = SchemaConstraint(schema, real_tokens).bias([*map(pieces.index, said)], given)
    assert pieces[(given + bias).argmax()] == chosen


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
