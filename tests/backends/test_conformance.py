"""What every back end must do, at every precision, held to the logits of transformers on the tiny model."""

import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Cancelled
from desktop_vlm.families.registry import open_family
from tests.support import sites, tiny_model
from tests.support.reference import SAMPLED, TINY

SEQUENCES = tiny_model.sequences()
SHARED_START = 20
GROUPED = [pytest.param(each, marks=pytest.mark.xdist_group("-".join(each))) for each in sites.EVERY]  # opened once


class Subject:
    def __init__(self, tiny, device, precision):
        encoder, decoder = map(sites.here, sites.PAIRS[device, precision])
        self.encoder = encoder.open_encoder(sites.build(tiny, "encoder", encoder.target))
        self.decoder = decoder.open_decoder(sites.build(tiny, "decoder", decoder.target))
        self.pixels = open_family(tiny).encoder_inputs(tiny_model.tile())
        self.tolerance = sites.TOLERANCE[precision]

    def extend(self, to, rows=(0,)):
        """Read these sequences on from where the decoder is, and check the logits."""
        logits = self.decoder.extend(SEQUENCES[list(rows), self.decoder.length : to], Cancel())
        assert self.decoder.length == to
        assert logits.dtype == np.float32
        for found, row in zip(logits, rows, strict=True):
            assert sites.error(found[SAMPLED], TINY["logits"][row, to - 1]) < self.tolerance


@pytest.fixture(scope="module", params=GROUPED, ids="-".join)
def opened(request, tiny, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DESKTOP_VLM_HOME", str(tmp_path_factory.mktemp("hôme")))
        return Subject(tiny, *request.param)


@pytest.fixture
def subject(opened):
    opened.decoder.rewind(0)
    return opened


def test_encode(subject):
    assert sites.error(subject.encoder.encode(subject.pixels, Cancel()), TINY["features"]) < min(
        subject.tolerance, 0.05
    )


@pytest.mark.parametrize("length", [1, 2, 17, 300])
def test_prefill(subject, length):
    subject.extend(length)


def test_step(subject):
    for length in [5, 6, 7, 8, 254, 255, 256, 257, 258]:
        subject.extend(length)


def test_extend(subject):
    for length in [3, 10, 11, 140, 300]:
        subject.extend(length)


def test_rewind(subject):
    subject.extend(40)
    subject.decoder.rewind(SHARED_START)
    subject.extend(21, rows=[1])
    subject.extend(30, rows=[1])
    subject.decoder.rewind(99)
    assert subject.decoder.length == 30


def test_reorder(subject):
    subject.extend(SHARED_START)
    subject.decoder.reorder([0, 0])
    subject.extend(30, rows=[0, 1])
    subject.decoder.reorder([1, 0, 1])
    subject.extend(31, rows=[1, 0, 1])
    subject.decoder.reorder([2, 1])
    subject.decoder.reorder([1, 0])
    subject.decoder.rewind(27)
    subject.extend(28, rows=[0, 1])
    subject.decoder.reorder([1])
    subject.extend(35, rows=[1])


def test_growing_the_cache_keeps_what_it_holds(subject):
    subject.extend(30)
    subject.decoder.extend(np.tile(SEQUENCES[:1], (1, 2, 1)), Cancel())
    subject.decoder.rewind(30)
    subject.extend(31)


@settings(max_examples=8)
@given(st.lists(st.tuples(st.integers(0, 60), st.integers(1, 20), st.lists(st.integers(0, 9), min_size=1, max_size=3))))
def test_any_order_of_calls(subject, moves):
    subject.decoder.rewind(0)
    rows = [0, 1]
    subject.extend(25, rows)
    for length, new, picks in moves[:5]:
        subject.decoder.rewind(length)
        subject.decoder.reorder(picks := [pick % len(rows) for pick in picks])
        rows = [rows[pick] for pick in picks]
        subject.extend(subject.decoder.length + new, rows)


@pytest.mark.parametrize(("device", "precision"), sites.ON_THE_CPU)
def test_guesses_and_lanes_of_different_lengths_that_come_go_and_grow(tiny, device, precision):
    subject = Subject(tiny, device, precision)
    subject.extend(9)
    for position, found in enumerate(subject.decoder.extend_each(SEQUENCES[:1, 9:14], Cancel()), 9):
        assert sites.error(found[SAMPLED], TINY["logits"][0, position]) < subject.tolerance
    batch_cache, places = subject.decoder.batch_cache(), []

    def add(row, length):
        subject.decoder.rewind(0)
        subject.extend(length, [row])
        batch_cache.add()
        places.append((row, length))

    def step(count):
        for _ in range(count):
            logits = batch_cache.step(np.stack([SEQUENCES[place][None] for place in places]), Cancel())
            expected = np.stack([TINY["logits"][place] for place in places])
            assert sites.error(logits[:, SAMPLED], expected) < subject.tolerance
            places[:] = [(row, length + 1) for row, length in places]

    for place in [(0, 30), (1, 3), (1, 50), (0, 41)]:
        add(*place)
    step(3)
    batch_cache.keep([0, 2, 3])
    del places[1]
    step(70)
    add(1, 24)
    step(2)
    subject.extend(25, [1])  # the decoder's own sequence is as it was


def test_cancel_before_a_call(subject):
    cancel = Cancel()
    cancel.set()
    subject.extend(10)
    with pytest.raises(Cancelled):
        subject.encoder.encode(subject.pixels, cancel)
    with pytest.raises(Cancelled):
        subject.decoder.extend(SEQUENCES[1:, 100:110], cancel)
    assert subject.decoder.length <= 10
    subject.extend(15)


class CancelOnceRunning(Cancel):
    def interrupting(self, interrupt):
        threading.Timer(0.001, self.set).start()
        return super().interrupting(interrupt)


def test_cancel_during_a_call(subject):
    long = np.tile(SEQUENCES[1:], (1, 6, 1))
    for _ in range(50):  # the tiny model can win the race
        subject.decoder.rewind(0)
        subject.extend(10)
        try:
            subject.decoder.extend(long, CancelOnceRunning())
        except Cancelled:
            break
    else:
        pytest.fail("no run was ever interrupted")
    assert subject.decoder.length <= 10
    subject.extend(15)
    subject.extend(16)
