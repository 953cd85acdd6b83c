"""A decoder's attention on its cache, against NumPy in f64."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from desktop_vlm.graph.attention import Heads
from desktop_vlm.graph.caches import open_cache
from tests.support.sites import error

CONTEXT, THETA = 608, 100.0
USUAL = Heads(6, 2, 64, CONTEXT, THETA)


class Reader:
    """Its cache starts full of NaN, so that a look at anything unwritten shows."""

    def __init__(self, opened, heads, batch=1, threads=1, capacity=CONTEXT):
        self._session = opened(lambda x: open_cache(x.graph, heads).attend(x), sum(heads.widths()), threads)
        self.cache = [np.full((batch, heads.key_value, capacity, heads.size // 2 + 1), np.nan, np.float32)] * 2

    def read(self, qkv, ends):
        past = {f"past.{slot}": each for slot, each in enumerate(self.cache)}
        feeds = {"x": np.ascontiguousarray(qkv), "last_positions": np.array(ends, np.int32) - 1, **past}
        y, *self.cache = self._session.run(["y", "present.0", "present.1"], feeds)
        return y

    def read_in_pieces(self, qkv, cuts):
        pieces = zip([0, *cuts], [*cuts, qkv.shape[1]], strict=True)
        return np.concatenate([self.read(qkv[:, start:end], [end] * len(qkv)) for start, end in pieces], axis=1)


def normal(heads, batch, length):
    return np.random.default_rng(0).normal(size=(batch, length, sum(heads.widths()))).astype(np.float32)


def defined(qkv, heads):
    batch, length, _ = qkv.shape
    parts = qkv.astype(float).reshape(batch, length, -1, heads.size).swapaxes(1, 2)
    query, key, value = np.split(parts, [heads.query, heads.query + heads.key_value], axis=1)
    if heads.rope_theta:
        half = heads.size // 2
        turn = np.exp(1j * np.outer(np.arange(length), THETA ** -(np.arange(half) / half)))
        query, key = ((x[..., :half] + 1j * x[..., half:]) * turn for x in (query, key))
    scores = (query @ key.repeat(heads.group, 1).conj().swapaxes(2, 3)).real / np.sqrt(heads.size)
    scores = np.where(np.tri(length, dtype=bool), scores, -np.inf)
    odds = np.exp(scores - scores.max(-1, keepdims=True))
    attended = odds / odds.sum(-1, keepdims=True) @ value.repeat(heads.group, 1)
    return attended.swapaxes(1, 2).reshape(batch, length, -1)


@settings(max_examples=25)
@given(
    st.integers(1, 2), st.integers(1, 8), st.sampled_from([32, 64, 96, 256]), st.booleans(), st.integers(1, 2),
    st.sets(st.integers(1, 140), min_size=1, max_size=4),
)  # fmt: skip
@example(1, 3, 64, True, 1, {31, 32, 33, 255, 257, CONTEXT})
def test_any_shape_read_in_any_pieces(opened, shared, group, size, is_rotary, batch, ends):
    heads, (*cuts, length) = Heads(shared * group, shared, size, CONTEXT, THETA if is_rotary else None), sorted(ends)
    qkv = normal(heads, batch, length)
    assert error(Reader(opened, heads, batch).read_in_pieces(qkv, cuts), defined(qkv, heads)) < 5e-4


def test_scores_that_lie_far_apart(opened):
    qkv = normal(USUAL, 1, 200) * 10
    assert error(Reader(opened, USUAL).read(qkv, [200]), defined(qkv, USUAL)) < 5e-3


def test_a_first_position_that_takes_most_attention_and_has_a_tiny_value_costs_the_rest_no_digits(opened):
    heads = Heads(1, 1, 64, CONTEXT, None)
    qkv = normal(heads, 1, 300)
    qkv[0, :, 0], qkv[0, 0, 64], qkv[0, 0, 128:] = 8, 14, 1e-6
    assert error(Reader(opened, heads).read(qkv, [300])[:, 200:], defined(qkv, heads)[:, 200:]) < 1e-3


def test_the_greatest_sums_do_not_overflow(opened):
    heads = Heads(1, 1, 256, CONTEXT, None)
    assert error(Reader(opened, heads).read(np.ones((1, 300, 768), np.float32), [300]), np.ones((1, 300, 256))) < 1e-3


def test_pieces_threads_and_company_change_no_bit(opened):
    qkv = normal(USUAL, 2, 300)
    together = Reader(opened, USUAL, batch=2, threads=3)
    whole = together.read(qkv, [300, 300])
    assert np.array_equal(Reader(opened, USUAL).read_in_pieces(qkv[1:], [1, 6, 7, 70, 255, 259]), whole[1:])
    places = [0, 1], [270, 17]  # each sequence is taken back to a length of its own
    assert np.array_equal(together.read(qkv[places][:, None], [271, 18])[:, 0], whole[places])


@pytest.mark.parametrize("channel", [0, 400, 520], ids=["query", "key", "value"])
def test_a_value_that_is_not_a_number_shows(opened, channel):
    qkv = normal(USUAL, 1, 9)
    qkv[0, 8, channel] = np.nan
    assert np.isnan(Reader(opened, USUAL).read(qkv, [9])).any(axis=-1).tolist() == [[False] * 8 + [True]]


@pytest.mark.parametrize(("capacity", "ends"), [(32, [33]), (32, [4]), (640, [CONTEXT + 1]), (32, [9, 9]), (20, [9])])
def test_positions_outside_the_cache_or_the_tables_are_refused(opened, capacity, ends):
    with pytest.raises(Exception, match="do not fit"):
        Reader(opened, USUAL, capacity=capacity).read(normal(USUAL, 1, 5), ends)
