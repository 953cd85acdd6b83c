"""A publisher's generation settings fill in what the caller leaves open, where the answer is free text."""

import json

import numpy as np
import pytest

import desktop_vlm
from desktop_vlm.decoding.publisher import completed, published_sampling
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.errors import ModelError
from tests.support.pictures import noise
from tests.support.tiny_families import write_model

CARD = {"temperature": 0.7, "top_p": 0.8, "top_k": 20, "presence_penalty": 1.5}


def settings(sampling):
    return sampling.temperature, sampling.top_p, sampling.top_k, sampling.presence_penalty, sampling.no_repeat_ngram


@pytest.mark.parametrize(
    ("stated", "card", "expected"),
    [
        (None, {}, (0, 1, 0, 0, 0)),
        (None, CARD, (0.7, 0.8, 20, 1.5, 0)),
        ({"_from_model_config": True, "eos_token_id": 2}, CARD, (0.7, 0.8, 20, 1.5, 0)),
        ({"do_sample": True, "temperature": 0.6, "top_k": None}, CARD, (0.6, 0.8, 20, 1.5, 0)),
        ({"do_sample": False}, CARD, (0, 1, 0, 1.5, 0)),
        ({"do_sample": True}, {}, (1, 1, 50, 0, 0)),
        ({"temperature": 0.9, "no_repeat_ngram_size": 3}, {}, (0, 1, 0, 0, 3)),
    ],
)
def test_the_file_goes_before_the_card(tmp_path, stated, card, expected):
    if stated:
        (tmp_path / "generation_config.json").write_text(json.dumps(stated), encoding="utf-8-sig")
    assert settings(published_sampling(tmp_path, card)) == expected


def test_a_wrong_file_is_named(tmp_path):
    (tmp_path / "generation_config.json").write_text('{"do_sample": true, "top_p": 7}')
    with pytest.raises(ModelError, match=r"generation_config\.json cannot be used: top_p must be"):
        published_sampling(tmp_path, {})


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        (Sampling.of({}), (0.7, 0.8, 20, 1.5, 0)),
        (Sampling.of({"temperature": 1.2, "presence_penalty": 0}), (1.2, 0.8, 20, 0, 0)),
        (Sampling.of({"top_k": 0}), (0.7, 0.8, 0, 1.5, 0)),
        *((Sampling.of(each), (0, 1, 0, 0, 0)) for each in ({"temperature": 0}, {"beams": 2}, {"choices": ["a", "b"]})),
        (Sampling.of({"schema": {"type": "object"}}), (0, 1, 0, 0, 0)),
        (Sampling(), (0, 1, 0, 0, 0)),
    ],
)
def test_the_caller_goes_before_both(asked, expected):
    assert settings(completed(asked, Sampling(**CARD))) == expected


def test_a_presence_penalty_is_taken_once_from_each_token_of_the_answer():
    scores = Sampling(presence_penalty=1.5).without_repeats(np.float32([2, -1, 4]), [1, 0, 1])
    assert scores.tolist() == [0.5, -2.5, 4]


def test_a_description_is_sampled_alike_each_time_and_a_fact_is_not_sampled(tmp_path, monkeypatch):
    monkeypatch.setenv("DESKTOP_VLM_SELF_TEST", "0")
    with desktop_vlm.load(write_model("qwen3.5", tmp_path / "model"), device="cpu", cache=False) as model:

        def ask(question, **options):
            return model.chat(noise(1, (60, 40)), checked=False).ask(question, max_tokens=24, **options).text

        free, fact = "Describe this picture.", "What colour is the car?"
        assert ask(free) == ask(free) == ask(free, seed=0, **CARD) != ask(free, temperature=0)
        assert ask(fact) == ask(fact, temperature=0) != ask(fact, seed=0, **CARD)
