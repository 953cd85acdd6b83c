import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from desktop_vlm.decoding.loop import generate
from desktop_vlm.decoding.sampling import Sampling

END = 256


def recite(script, max_tokens=2000, room=2000, begun=0):
    """Decode from a model that says `script` and then END. Returns the choices and the tokens fed back."""
    tokens, fed = [*script, END], []

    def logits():
        return np.where(np.arange(257) == tokens[begun + len(fed)], math.log(256), 0).astype(np.float32)[None]

    def step(parents, tokens):
        fed.extend(tokens)
        return logits()

    return list(generate(logits(), step, Sampling(max_tokens), {END}, room, tuple(tokens[:begun]))), fed


def test_a_stop_token_ends_the_answer_and_is_not_fed_back():
    choices, fed = recite(b"Hi")
    assert [(choice.token, choice.stop) for choice in choices] == [(72, None), (105, None), (END, "end")]
    assert fed == [72, 105]
    assert [choice.log_probability for choice in choices] == pytest.approx([math.log(0.5)] * 3, abs=1e-5)


@pytest.mark.parametrize(
    ("limits", "count", "stop"),
    [
        ({"max_tokens": 1}, 1, "length"),
        ({"max_tokens": 4}, 4, "length"),
        ({"room": 3}, 3, "length"),
        ({"max_tokens": 4, "begun": 3}, 1, "length"),
        ({"room": 4, "begun": 2}, 2, "length"),
        ({"max_tokens": 7}, 7, "end"),
    ],
)
def test_the_length_limit_counts_the_whole_answer(limits, count, stop):
    choices, fed = recite(b"abcdef", **limits)
    assert [choice.stop for choice in choices] == [None] * (count - 1) + [stop]
    assert len(fed) == count - 1


def test_a_resumed_answer_goes_on_as_it_would_have():
    flat, sampling = np.zeros((1, 200), np.float32), Sampling(30, temperature=1, seed=5)

    def answer(begun):
        return [*begun, *(choice.token for choice in generate(flat, lambda *_: flat, sampling, (), 99, begun))]

    whole = answer([])
    assert answer(whole[:11]) == whole and len(set(whole)) > 20


@given(lead=st.integers(0, 20), period=st.integers(1, 128))
def test_a_loop_is_stopped_after_three_rounds_and_48_tokens(lead, period):
    choices, _ = recite([*range(200, 200 + lead), *list(range(period)) * 60])
    assert (len(choices), choices[-1].stop) == (lead + max(3 * period, 48), "loop")


def test_a_loop_is_seen_across_a_resumption():
    choices, _ = recite(b"a" * 99, begun=40)
    assert (len(choices), choices[-1].stop) == (8, "loop")


@pytest.mark.parametrize(
    "text",
    [
        "1,000,000,000,000,000,000 or 1000000000000000000000000",
        "Total\n" + "-" * 40 + "\n12.50",
        "| a | b | c | d | e |\n" + "|---" * 5 + "|\n" + "".join(f"| {n} | 0 | 0 | 0 | 0 |\n" for n in range(20)),
        "".join(f"{n}. A red car is parked on the street.\n" for n in range(1, 30)),
        "And miles to go before I sleep,\n" * 2,
        "Chapter one " + ". " * 20 + "7",
    ],
    ids=["zeros", "rule", "table", "list", "refrain", "leader"],
)
def test_honest_repetition_runs_to_its_end(text):
    choices, _ = recite(text.encode())
    assert [choice.token for choice in choices] == [*text.encode(), END]
