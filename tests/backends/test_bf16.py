"""OpenVINO on processors that have bf16."""

import numpy as np
import pytest

from desktop_vlm.backends.devices import DEVICES
from desktop_vlm.backends.ov import backend
from desktop_vlm.backends.ov.runtime import ov
from desktop_vlm.cancel import Cancel
from desktop_vlm.graph.builder import GRAPH_FILE
from tests.support import sites, tiny_model
from tests.support.reference import SAMPLED, TINY

SITE = DEVICES["openvino"].precisions["f16"][1]


def test_a_cpu_computes_in_f32_for_our_graphs_and_exported_ones(tiny, tmp_path):
    folder = sites.build(tiny, "decoder", SITE.target)
    for opened in (SITE.open_decoder(folder), SITE.open_program(folder / GRAPH_FILE, False, tmp_path)):
        assert opened._request.get_compiled_model().get_property("INFERENCE_PRECISION_HINT") == ov.Type.f32


@pytest.mark.parametrize("length", [2, 25])
def test_a_batch_of_prompts_is_right_in_the_kernel_that_does_not_broadcast_a_mask(tiny, monkeypatch, length):
    if "BF16" not in ov.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
        pytest.skip("this processor lacks bf16")
    monkeypatch.setattr(backend, "_settings", lambda unit, exact: {"INFERENCE_PRECISION_HINT": "bf16"})
    decoder, rows = SITE.open_decoder(sites.build(tiny, "decoder", SITE.target)), [0, 1, 0]
    logits = decoder.extend(tiny_model.sequences()[rows, :length], Cancel())
    errors = list(map(sites.error, logits[:, SAMPLED], TINY["logits"][rows, length - 1]))
    assert np.max(errors) < sites.TOLERANCE["int8"]  # bf16 keeps eight bits of a number
