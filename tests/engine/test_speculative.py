"""Guesses save steps, and change an answer only at a near-tie."""

from dataclasses import replace

import numpy as np
import pytest

from desktop_vlm.cancel import Cancel
from desktop_vlm.decoding.sampling import Sampling, log_softmax
from desktop_vlm.decoding.speculative import NgramTable, is_worth_speculating, stock_phrases
from desktop_vlm.engine.decoder_state import SpeculativeDecoder
from desktop_vlm.engine.messages import Ask, Token
from desktop_vlm.types import Message
from tests.support import pictures, sites
from tests.support.engines import open_engine
from tests.support.tiny_families import write_model

ASK = Ask([Message("user", "What is it?", ["disc"])], 0, "low", images={"disc": pictures.disc()})


@pytest.mark.parametrize(
    ("tokens", "draft"),
    [
        ([], []),
        ([1, 2, 3], []),
        ([1, 2, 3, 4, 1, 2], [3]),
        ([1, 2, 3, 4, 5, 6, 2, 3, 7, 1, 2, 3], [4, 5, 6]),  # the longer match, not the later one
        ([*range(20), *range(8)], [8, 9, 10, 11, 12]),
        ([7] * 9, [7] * 5),
    ],
)
def test_the_draft_is_what_followed_before(tokens, draft):
    assert NgramTable(tokens, {}.get).draft() == draft


@pytest.mark.parametrize(
    ("tokens", "draft"),
    [([1], [2, 3]), ([2], []), ([3], [4]), ([1, 9, 1], [2, 3]), ([5, 6, 7, 8, 3, 9, 5, 6, 7, 8, 3], [9, 5, 6, 7, 8])],
)
def test_the_likelier_of_stock_and_repetition_is_drafted_until_the_whole_is_unlikely(tokens, draft):
    assert NgramTable(tokens, {(1,): (0.5, 2), (1, 2): (0.9, 3), (3,): (0.2, 4)}.get).draft() == draft


def test_stock_phrases_serve_any_vocabulary_that_has_their_pieces():
    words = [" The", " image", " appears", " to", " be"]
    stock = stock_phrases(lambda text: [words.index(text)] if text in words else [90, 91], words.__getitem__)
    assert NgramTable([2], stock).draft() == [3, 4]  # and nothing that it would spell in two pieces


def test_the_switch_turns_it_off(monkeypatch):
    assert is_worth_speculating(Sampling())
    monkeypatch.setenv("DESKTOP_VLM_SPECULATION", "0")
    assert not is_worth_speculating(Sampling())


@pytest.mark.parametrize("name", ["smolvlm", "qwen3-vl", "qwen3.5"])
def test_right_and_wrong_drafts_give_the_logits_of_single_steps(tmp_path, name):
    engine = open_engine(write_model(name, tmp_path / name))
    text = [40, 41, 42, 43, 44, 45, 46, 47, 48, 49] * 2 + [40, 41, 42, 50, 40, 41, 51, 45, 46, 47, 48, 49, 52]
    engine.prefill(ASK, Cancel(), lambda _: None)
    expected = [engine.decoder_state.step([0], [token], Cancel()) for token in text]
    context = len(engine.decoder_state.held)
    engine.prefill(ASK, Cancel(), lambda _: None)
    speculator, found, lengths = SpeculativeDecoder(engine.decoder_state, lambda: {}.get, context, Cancel()), [], []
    for token in text:
        found.append(speculator.step([0], [token]))
        lengths.append(len(engine.decoder_state.held))
    assert max(map(sites.error, found, expected)) < 1e-4
    assert len(set(lengths)) < len(text) - 8
    assert max(lengths) == context


def test_real_weights_at_8_bits_stray_only_at_a_near_tie(real, monkeypatch):
    engine, events, runs = open_engine(real, precision="int8"), [], []
    question = 'Repeat this twice: "The quick brown fox jumps over the lazy dog near the river bank."'
    ask = replace(ASK, messages=[Message("user", question, ["disc"])], sampling=Sampling(32))
    through = engine.decoder_state.step_through
    monkeypatch.setattr(engine.decoder_state, "step_through", lambda *given: runs.append(given) or through(*given))
    engine.answer(ask, Cancel(), events.append)
    tokens = [event.token for event in events if isinstance(event, Token)]
    assert len(runs) < 0.7 * len(tokens)
    logits = [engine.prefill(ask, Cancel(), lambda _: None)]
    logits += [engine.decoder_state.step([0], [token], Cancel()) for token in tokens[:-1]]
    odds = np.stack([log_softmax(each[0]) for each in logits])
    assert (odds.max(axis=1) - odds[range(len(tokens)), tokens]).max() < 0.3
