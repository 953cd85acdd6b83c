"""Gated DeltaNet, in our operator and in plain ones, against its definition in f64."""

import numpy as np
import pytest

from desktop_vlm.backends.devices import cpu_precisions
from desktop_vlm.backends.ort.runtime import ort
from desktop_vlm.backends.ort.session import options_for
from desktop_vlm.graph.builder import GRAPH_FILE, WEIGHTS_FILE, Graph
from desktop_vlm.graph.delta_net import LONGEST_RUN, DeltaHeads, DeltaNet
from tests.support.sites import error

HEADS = DeltaHeads(key=3, value=9, key_size=24, value_size=64, taps=4)
WIDTH = sum(HEADS.widths())
RANDOM = np.random.default_rng(0)
TAPS = RANDOM.standard_normal((HEADS.taps, WIDTH), np.float32)
RATES = np.stack([np.geomspace(1e-4, 100, HEADS.value), RANDOM.standard_normal(HEADS.value)]).astype(np.float32)


def defined(x, gates):
    """For one sequence."""
    padded = np.pad(x.astype(np.float64), ((HEADS.taps - 1, 0), (0, 0)))
    mixed = sum(padded[at : at + len(x)] * tap for at, tap in enumerate(TAPS))
    *pair, values = np.split(mixed / (1 + np.exp(-mixed)), np.cumsum(HEADS.widths()[:2]), axis=1)
    pair = [each.reshape(len(x), HEADS.key, -1).repeat(HEADS.value // HEADS.key, axis=1) for each in pair]
    queries, keys = (each / np.sqrt((each**2).sum(-1, keepdims=True) + 1e-6) for each in pair)
    state, attended = np.zeros((HEADS.value, HEADS.key_size, HEADS.value_size)), []
    for query, key, value, both in zip(queries, keys, values, gates.astype(np.float64), strict=True):
        b, a = both.reshape(2, -1)
        state *= np.exp(-RATES[0] * np.logaddexp(0, a + RATES[1]))[:, None, None]
        missed = value.reshape(HEADS.value, -1) - np.einsum("hk,hkv->hv", key, state)
        state += np.einsum("hk,hv,h->hkv", key, missed, 1 / (1 + np.exp(-b)))
        attended.append(np.einsum("hk,hkv->hv", query, state) / np.sqrt(HEADS.key_size))
    return np.array(attended)


def layer(folder, precision):
    """A function of inputs, gates and where runs end. Each run also has `beyond` positions that are not settled."""
    with (folder / WEIGHTS_FILE).open("wb") as file:
        graph = Graph(cpu_precisions(has_kernels=True)[precision][1].target, file)
        x, gates = graph.input("x", ["batch", "new", WIDTH]), graph.input("gates", ["batch", "new", 2 * HEADS.value])
        y = DeltaNet(graph, HEADS).attend(0, x, gates, TAPS, RATES)
        graph.output("y", y, ["batch", "new", HEADS.value, HEADS.value_size])
        graph.save(folder / GRAPH_FILE)
    session = ort.InferenceSession(folder / GRAPH_FILE, options_for(graph.target))
    names = [port.name for port in session.get_inputs()]

    def run(x, gates, ends, beyond=0):
        states = {f"state.{name}": np.zeros((len(x), *shape), np.float32) for name, shape in HEADS.states(0).items()}
        attended = np.zeros((*x.shape[:2], HEADS.value, HEADS.value_size), np.float32)
        for start, end in zip([0, *ends], ends, strict=False):
            some = np.s_[:, start : end + beyond]
            order = np.indices((*x[some].shape[:2], 1), np.int32)[1] + 1
            feeds = {"x": x[some], "gates": gates[some], "settled": np.array([end - start], np.int32), **states}
            feeds |= {"order": order, "is_settled": (order <= end - start).astype(np.float32)}
            *after, attended[some] = session.run(None, {name: feeds[name] for name in names})
            states = dict(zip(states, after, strict=True))
        return attended

    return run


@pytest.fixture
def ours(tmp_path, instructions, monkeypatch):
    monkeypatch.setenv("DESKTOP_VLM_KERNELS", instructions)
    return layer(tmp_path, "int8")


def inputs(batch, length):
    random = np.random.default_rng(length)
    x, gates = (random.standard_normal((batch, length, width), np.float32) for width in (WIDTH, 2 * HEADS.value))
    return x, gates * 3


def cases():
    yield inputs(2, LONGEST_RUN + 9)
    x, gates = inputs(1, LONGEST_RUN + 9)
    yield x[:, :1].repeat(x.shape[1], axis=1), np.full_like(gates, 8) * np.repeat(np.float32([1, -1]), HEADS.value)
    yield x, gates * 40


def check(run):
    """Noise; one key again and again, fully written and hardly forgotten; and gates far out on both sides."""
    for x, gates in cases():
        for found, *sequence in zip(run(x, gates, [LONGEST_RUN, 129, 132, 137], beyond=0), x, gates, strict=True):
            assert error(found, defined(*sequence)) < 3e-5
    x, gates = inputs(1, 20)
    assert error(run(x, gates, [1, 2, 9, 16], beyond=4)[0], defined(x[0], gates[0])) < 3e-5


def test_our_operator(ours):
    check(ours)


def test_the_plain_form(tmp_path):
    check(layer(tmp_path, "f32"))


def test_cutting_batching_and_speculating_change_no_bit(ours):
    x, gates = inputs(3, 21)
    whole = ours(x, gates, [21])
    np.testing.assert_array_equal(ours(x, gates, [1, 2, 7, 18], beyond=3), whole)
    np.testing.assert_array_equal(ours(x[1:2], gates[1:2], [5, 21]), whole[1:2])


@pytest.mark.parametrize("ends", [[0], [5]])
def test_settling_no_position_or_too_many_is_refused(ours, ends):
    with pytest.raises(Exception, match="do not fit"):
        ours(*inputs(1, 4), ends, beyond=2)
