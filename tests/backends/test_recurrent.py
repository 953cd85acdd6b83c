"""However a recurrent decoder came to hold some sequences, it goes on as one that has read them afresh."""

import numpy as np
import pytest

from desktop_vlm.backends import recurrent
from desktop_vlm.backends.protocols import ExtraInputs, SpeculatingDecoder
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Cancelled
from tests.support import sites
from tests.support.engines import open_engine
from tests.support.tiny_families import WIDTH, write_model


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_model("qwen3.5", tmp_path_factory.mktemp("model"))


def read(extend, rows, start, cancel=None):
    coordinates = np.indices((*rows.shape[:2], 3), np.int32)[1] + int(start)
    return extend(rows, cancel or Cancel(), ExtraInputs({"coordinates": coordinates}))


@pytest.mark.parametrize(
    ("device", "precision"),
    [
        ("cpu", "f32"),
        ("cpu", "int8"),
        pytest.param("openvino", "f32", marks=pytest.mark.exhaustive),
        ("directml", "f16"),
    ],
)
def test_any_order_of_reading_rewinding_reordering_speculating_and_stopping(model, device, precision):
    decoder, fresh = (open_engine(model, device, precision).networks.decoder for _ in range(2))
    random, held = np.random.default_rng(1), np.zeros((1, 0, WIDTH), np.float32)
    (stopped := Cancel()).set()
    for _ in range(40):
        action, length = random.choice(["rewind", "reorder", "speculate", "stop", "read"]), held.shape[1]
        if action == "rewind":
            decoder.rewind(length := max(0, length - random.choice([1, 3, 30, 200])))
            held = held[:, :length]
        elif action == "reorder" and length:
            decoder.reorder(rows := random.integers(len(held), size=random.choice([1, 1, 3])).tolist())
            held = held[rows]
        is_draft = action == "speculate" and len(held) == 1 and isinstance(decoder, SpeculatingDecoder)
        count = 4 if is_draft else random.choice([1, 2] if len(held) > 1 else [1, 7, 140])
        new = random.standard_normal((len(held), count, WIDTH), np.float32)
        if action == "stop":
            with pytest.raises(Cancelled):
                read(decoder.extend, new, length, stopped)
            assert decoder.length == length
            continue
        found = read(decoder.extend_each, new, length)[-1:] if is_draft else read(decoder.extend, new, length)
        held = np.concatenate([held, new], axis=1)
        fresh.rewind(0)
        expected = read(fresh.extend, held[-1:], 0)
        assert sites.error(found[-1:], expected) < (0.02 if precision == "f16" else 1e-4), action
        assert decoder.length == held.shape[1]


def test_snapshots_are_few_and_a_second_question_does_not_read_the_picture_again(model, monkeypatch):
    decoder = open_engine(model).networks.decoder
    rows = np.random.default_rng(0).standard_normal((1, 200, WIDTH), np.float32)
    read(decoder.extend, rows, 0)
    for _ in range(12):
        read(decoder.extend, rows[:, :10], decoder.length)
    assert len(decoder._snapshots) == recurrent.MOST_SNAPSHOTS
    runs, extend = [], decoder._inner.extend
    monkeypatch.setattr(decoder._inner, "extend", lambda x, *rest: runs.append(x.shape[1]) or extend(x, *rest))
    decoder.rewind(203)
    read(decoder.extend, rows[:, :5], 203)
    assert runs == [3, 5]
