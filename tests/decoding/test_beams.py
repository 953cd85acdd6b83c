import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from desktop_vlm.decoding.loop import generate
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.errors import UsageError

END = 0


class Model:
    """Its odds are a seeded function of all that a sequence has said, so a cache in the wrong order shows."""

    def __init__(self, seed, vocabulary=3):
        self.seed, self.vocabulary, self.said, self.steps = seed, vocabulary, [()], 0

    def odds(self, said):
        return np.log(np.random.default_rng([self.seed, len(said), *said]).dirichlet([1] * self.vocabulary))

    def step(self, parents, tokens):
        self.said = [(*self.said[parent], token) for parent, token in zip(parents, tokens, strict=True)]
        self.steps += 1
        return np.stack([*map(self.odds, self.said)]).astype(np.float32)

    def answer(self, sampling, stops=(END,)):
        return generate(self.odds(())[None].astype(np.float32), self.step, sampling, stops, 99)


@given(st.integers(0, 999), st.sampled_from([0.0, 1.0, 2.5]))
def test_beams_enough_for_every_answer_find_the_best_of_all(seed, penalty):
    model = Model(seed)
    every = {each[: (*each, END).index(END) + 1] for each in itertools.product(range(3), repeat=4)}

    def merit(said):
        return sum(model.odds(said[:index])[token] for index, token in enumerate(said)) / len(said) ** penalty

    choices = list(model.answer(Sampling(4, beams=32, length_penalty=penalty)))
    best = max(every, key=merit)
    assert tuple(choice.token for choice in choices) == best
    assert [choice.stop for choice in choices] == [None] * (len(best) - 1) + ["end" if best[-1] == END else "length"]
    assert sum(each.log_probability for each in choices) / len(best) ** penalty == pytest.approx(merit(best), abs=1e-4)


def test_what_all_beams_agree_on_is_given_before_the_search_ends():
    model = Model(0, vocabulary=20)
    next(answer := model.answer(Sampling(40, beams=3), stops=()))
    assert model.steps < 20
    assert len(list(answer)) == 39


@given(st.integers(0, 999), st.integers(1, 3), st.sampled_from([{}, {"beams": 3}, {"temperature": 1, "seed": 0}]))
def test_no_run_of_tokens_comes_twice(seed, run, options):
    said = [choice.token for choice in Model(seed, 12).answer(Sampling(12, no_repeat_ngram=run, **options), ())]
    runs = [tuple(said[start : start + run]) for start in range(len(said) - run + 1)]
    assert len(said) == 12
    assert len(set(runs)) == len(runs)


def test_a_penalty_makes_what_was_said_less_likely_whatever_its_sign():
    scores = np.array([2, -2, 1, -1], np.float32)
    assert Sampling(repetition_penalty=2).without_repeats(scores, [0, 1, 1]).tolist() == [1, -4, 1, -1]


@pytest.mark.parametrize(
    "options",
    [{"beams": 0}, {"beams": 33}, {"beams": 2, "temperature": 1}, {"repetition_penalty": 0}, {"no_repeat_ngram": -1}],
)
def test_a_wrong_setting_is_named(options):
    with pytest.raises(UsageError, match=next(iter(options))):
        Sampling(**options)
