"""Answers that are written together are those that would be written alone."""

import weakref
from collections import defaultdict
from dataclasses import replace

import pytest

from desktop_vlm import kernels
from desktop_vlm.cancel import Cancel
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.engine import batch
from desktop_vlm.engine.messages import Ask, BatchEvent, Token
from desktop_vlm.types import Message
from tests.support import pictures
from tests.support.engines import cases, open_engine
from tests.support.reference import FAMILIES
from tests.support.tiny_families import write_model

ASKS = [
    Ask(
        [Message("user", question, [str(seed)])],
        0,
        detail,
        sampling,
        images={str(seed): pictures.noise(seed, (200, 150))},
    )
    for seed, (question, detail, sampling) in enumerate(
        [
            ("What is there?", "low", Sampling(12)),
            ("Why?", "high", Sampling(3)),
            ("Describe this image, and all that is in it.", "low", Sampling(9, temperature=1, seed=5)),
            ("Is it?", "low", Sampling(1)),
            ("Where?", "low", Sampling(choices=("indoors", "at sea"))),
            ("What else?", "low", Sampling(4, beams=2)),
            ("What is it?", "high", Sampling(14, repetition_penalty=1.5)),
        ]
    )
]


def together(engine, asks):
    """Each one's tokens with their odds, and the order in which tokens came."""
    events, decoder, answers = [], batch.BatchDecoder(engine), defaultdict(list)
    for tag, ask in enumerate(asks):
        decoder.join(tag, ask, Cancel(), events.append)
    decoder.flush(Cancel(), events.append)
    said = [event for event in events if isinstance(event, BatchEvent) and isinstance(event.event, Token)]
    for each in said:
        answers[each.tag].append((each.event.token, each.event.log_probability))
    return [answers[tag] for tag in range(len(asks))], [each.tag for each in said]


def but_for_rounding(answers):
    """The last bit of a float can depend on the other lanes."""
    return [[(token, pytest.approx(odds, abs=1e-4)) for token, odds in answer] for answer in answers]


@pytest.mark.parametrize("name", ["smolvlm", "qwen3-vl", "qwen3.5"])
def test_at_8_bits_company_changes_no_token_and_odds_only_by_rounding(tmp_path, monkeypatch, name):
    engine = open_engine(write_model(name, tmp_path / name), precision="int8")
    alone = [together(engine, [ask])[0][0] for ask in ASKS]
    answers, order = together(engine, ASKS)
    assert answers == but_for_rounding(alone)
    assert order != sorted(order)
    monkeypatch.setattr(batch, "_POSITIONS", 2 * (len(engine.prompts.make(ASKS[-1]).positions) + 14))
    answers, cramped = together(engine, ASKS)
    assert answers == but_for_rounding(alone)
    assert cramped != order


@pytest.mark.skipif(not kernels.best(), reason="our own operators do not run on this processor")
def test_with_our_operators_batching_and_speculation_change_no_bit_of_a_real_answer(real):
    engine = open_engine(real, "cpu" if kernels.are_chosen() else "other-cpu", "int8")
    questions = ['Repeat this twice: "The ferry leaves the harbour at nine."', "Describe this image in detail."]
    asks = [
        Ask([Message("user", each, ["disc"])], 0, "low", Sampling(20), images={"disc": pictures.disc()})
        for each in questions
    ]
    for ask, batched in zip(asks, together(engine, asks)[0], strict=True):
        events = []
        engine.answer(ask, Cancel(), events.append)
        assert [(each.token, each.log_probability) for each in events if isinstance(each, Token)] == batched


def test_a_picture_is_let_go_while_its_answer_waits(tiny):
    decoder, image = batch.BatchDecoder(open_engine(tiny)), pictures.noise()
    watched = weakref.ref(image)
    decoder.join(0, replace(ASKS[0], images={"0": image}), Cancel(), lambda _: None)
    del image
    assert watched() is None
    events = []
    decoder.flush(Cancel(), events.append)
    assert events[-1].event.stop


@pytest.mark.parametrize("name", FAMILIES["models"])
def test_every_family_gives_the_answers_of_transformers(tmp_path, name):
    engine, asked = open_engine(write_model(name, tmp_path / name)), cases(name)
    answers, _ = together(engine, [replace(case.ask, sampling=Sampling(FAMILIES["tokens"])) for case in asked])
    assert [[token for token, _ in answer] for answer in answers] == [case.expected["tokens"] for case in asked]
