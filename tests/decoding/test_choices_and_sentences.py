import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from desktop_vlm.decoding.choices import Choices
from desktop_vlm.decoding.loop import generate
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.engine.output_stream import whole_sentences
from desktop_vlm.errors import UsageError

END = 256


def choose(options, logits_after, sampling=None):
    choices, said = Choices(options, lambda text: list(text.encode()), [END]), [b""]

    def step(parents, tokens):
        said[:] = [said[parent] + bytes([token]) for parent, token in zip(parents, tokens, strict=True)]
        return np.stack([*map(logits_after, said)])

    made = list(generate(logits_after(b"")[None], step, sampling or Sampling(), [END], 999, (), choices.bias))
    return choices.chosen([each.token for each in made]), np.exp(sum(each.log_probability for each in made))


@given(
    st.lists(st.text("abcÉ ", min_size=1, max_size=4).map(str.strip).filter(bool), min_size=2, max_size=5),
    st.integers(0, 99),
    st.sampled_from([Sampling(), Sampling(beams=3), Sampling(temperature=2, top_p=0.9, seed=1)]),
)
def test_whatever_the_model_would_say_the_answer_is_a_choice(options, seed, sampling):
    def logits(said):
        return 5 * np.random.default_rng([seed, *said]).standard_normal(257).astype(np.float32)

    assert choose(options, logits, sampling)[0] in options


@pytest.mark.parametrize(("wish", "expected"), [(b" Car.", "car"), (b" Carpet.", "carpet"), (b"CAT!", "cat")])
def test_the_models_own_case_and_full_stop_cost_it_no_confidence(wish, expected):
    def logits(said):
        return np.where(np.arange(257) == wish[len(said)], 30, 0).astype(np.float32)

    assert choose(["carpet", "car", "cat"], logits) == (expected, pytest.approx(1, abs=1e-4))


def test_a_choice_that_the_model_did_not_want_is_doubtful():
    assert choose(["yes", "no"], lambda _: np.where(np.arange(257) == 65, 9, 0).astype(np.float32))[1] < 0.01


@pytest.mark.parametrize("choices", ["yes", ["yes"], ["a", "a "], ["a", ""], ["a", 1], ["a", "b" * 201]])
def test_wrong_choices_are_refused(choices):
    with pytest.raises(UsageError, match="choices"):
        Sampling(choices=choices)


@pytest.mark.parametrize(
    ("cut", "expected"),
    [
        ("A cat sits. It is gr", "A cat sits."),
        ("A cat sits. It is grey.", "A cat sits. It is grey."),
        ("A cat sits on", "A cat sits on"),
        ('A sign says "Stop!" Behind it', 'A sign says "Stop!"'),
        ("A bill. Mr. J. Smith owes 3.50 to St. Anne and", "A bill."),
        ("A bill. It comes to 3.", "A bill."),
        ("Two things.\n1. A cat.\n2. A", "Two things.\n1. A cat."),
        ("猫がいる。灰色", "猫がいる。"),
    ],
)
def test_a_cut_answer_ends_on_a_whole_sentence(cut, expected):
    assert whole_sentences(cut, is_cut=True) == expected


@given(st.text('aB1 .!"\n', max_size=30))
def test_what_was_streamed_is_never_taken_back(text):
    shown = ""
    for end in range(len(text) + 1):
        written = text[:end].strip()
        assert whole_sentences(written, is_cut=True).startswith(shown)
        before, shown = shown, whole_sentences(written, is_cut=False)
        assert shown.startswith(before)
