"""The graphs of devices that are not here: held to their providers' kernels, and run on the CPU provider."""

import os
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest

from desktop_vlm.backends.devices import DEVICES
from desktop_vlm.backends.ort.runtime import ort
from desktop_vlm.backends.protocols import CachePosition
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import DeviceError
from desktop_vlm.families.registry import open_family
from tests.support import kernels, sites, tiny_model
from tests.support.reference import SAMPLED, TINY

OLDEST = "1.24.4"  # the last with DirectML


def graph(model, part, target):
    return onnx.load(sites.build(model, part, target) / "graph.onnx", load_external_data=False)


@pytest.mark.parametrize("provider", ["cuda", "directml"])
@pytest.mark.parametrize("precision", ["f16", "int4"])
def test_the_provider_has_a_kernel_for_every_node(tiny, provider, precision):
    encoder, decoder = DEVICES[provider].precisions[precision]
    assert kernels.faults(graph(tiny, "encoder", encoder.target), provider) == []
    assert kernels.faults(graph(tiny, "decoder", decoder.target), provider) == []
    assert kernels.faults(graph(tiny, "decoder", DEVICES["cpu"].precisions["int8"][1].target), provider)


@pytest.mark.parametrize(("device", "precision"), sites.EVERY)
def test_the_cpu_provider_runs_every_graph_rightly(tiny, device, precision):
    encoder, decoder = (replace(site, runtime="ort", unit="cpu") for site in sites.PAIRS[device, precision])
    pixels = open_family(tiny).encoder_inputs(tiny_model.tile())
    features = encoder.open_encoder(sites.build(tiny, "encoder", encoder.target)).encode(pixels, Cancel())
    folder, embeddings = sites.build(tiny, "decoder", decoder.target), tiny_model.sequences()[:1, :9]
    if decoder.target.cache == "growing":  # which only OpenVINO has a decoder for
        inputs = {f"past.{slot}": np.zeros((1, 2, 0, 32), np.float32) for slot in range(2 * tiny_model.LAYERS)}
        inputs |= {
            "embeddings": embeddings,
            "beam_idx": np.zeros(1, np.int32),
            **CachePosition(9, False).inputs(0, 9, 9),
        }
        logits = ort.InferenceSession(folder / "graph.onnx").run(["logits"], inputs)[0][0]
    else:
        logits = decoder.open_decoder(folder).extend(embeddings, Cancel())
    assert sites.error(features, TINY["features"]) < sites.TOLERANCE[precision]
    assert sites.error(logits[0, SAMPLED], TINY["logits"][0, 8]) < sites.TOLERANCE[precision]


def test_all_that_holds_on_the_oldest_onnx_runtime_too(kept_home):
    site = kept_home / f"onnxruntime-{OLDEST}-{sys.implementation.cache_tag}"
    if not site.exists():
        install = ["pip", "install", "--quiet", "--no-deps", "--target", site, f"onnxruntime=={OLDEST}"]
        subprocess.run([sys.executable, "-m", *install], check=True)
    env = {**os.environ, "PYTHONPATH": str(site)}
    version = "from desktop_vlm.backends.ort.runtime import ort; print(ort.__version__)"
    assert subprocess.check_output([sys.executable, "-c", version], env=env, text=True).strip() == OLDEST
    here = Path(__file__)
    tests = [f"{here}::test_the_cpu_provider_runs_every_graph_rightly", here.with_name("test_conformance.py")]
    tests.append(f"{here.parents[1]}/families/test_against_transformers.py::test_every_form_of_a_recurrent_graph")
    chosen = "every_graph or not (openvino or webgpu)"
    subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", chosen, *tests], env=env, check=True
    )


def test_the_cpu_decoder_writes_its_cache_in_place(tiny):
    site = DEVICES["cpu"].precisions["int8"][1]
    decoder = site.open_decoder(sites.build(tiny, "decoder", site.target))
    decoder.extend(tiny_model.sequences()[:1, :5], Cancel())
    keys = decoder._buffers[0].numpy()
    before = keys.tobytes()
    assert decoder.extend(tiny_model.sequences()[:1, 5:6], Cancel()).shape == (1, tiny_model.VOCABULARY)
    assert keys.tobytes() != before


@pytest.mark.parametrize("precision", ["f32", "int8", "int4"])
def test_openvino_fuses_attention_with_a_stateful_cache(tiny, precision):
    site = DEVICES["openvino"].precisions[precision][1]
    folder = sites.build(tiny, "decoder", site.target)
    request = site.open_decoder(folder)._request
    compiled = request.get_compiled_model().get_runtime_model().get_ops()
    kinds = Counter(node.get_rt_info()["layerType"].astype(str) for node in compiled)
    assert kinds["ScaledDotProductAttention"] == tiny_model.LAYERS
    assert kinds["Softmax"] == 0
    assert len(request.query_state()) == 2 * tiny_model.LAYERS


def test_a_provider_that_does_not_start_is_an_error_and_not_a_run_on_the_cpu(tiny):
    site = DEVICES["directml" if sys.platform == "linux" else "cuda"].precisions["f16"][0]
    with pytest.raises(DeviceError):
        site.open_encoder(sites.build(tiny, "encoder", site.target))


def test_webgpu_was_itself_put_through_the_conformance_suite():
    if sites.here(DEVICES["webgpu"].precisions["f16"][0]).unit != "webgpu":
        assert not os.environ.get("VK_DRIVER_FILES"), "the Vulkan driver that was named does not work"
        pytest.skip("no Vulkan driver that WebGPU can use: its graphs ran on the CPU provider instead")
    assert DEVICES["webgpu"].probe().name
