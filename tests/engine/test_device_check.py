"""The part of the device check that tries a batch."""

import pytest

from desktop_vlm.cancel import Cancel
from desktop_vlm.engine import device_check
from tests.support.engines import open_engine
from tests.support.tiny_families import write_model


@pytest.mark.parametrize("device", ["openvino", "webgpu"])
@pytest.mark.parametrize("name", ["smolvlm", "paligemma2", "blip2-opt", "blip2-flan-t5", "qwen3-vl"])
def test_a_sound_device_gives_a_batch_what_it_gives_each_sequence_alone(tmp_path, name, device):
    engine = open_engine(write_model(name, tmp_path / name), device)
    features = device_check.take_sample(engine, None, Cancel(), lambda _: None)[0].features
    assert device_check.batch_divergence(engine, features, Cancel(), lambda _: None) < 1e-4
    assert not engine.decoder_state.held
    assert not engine.networks.decoder.length
