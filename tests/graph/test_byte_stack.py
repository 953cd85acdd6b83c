"""One block in bytes, against its definition in NumPy."""

import numpy as np
import pytest
from safetensors.numpy import save_file

from desktop_vlm.backends.devices import cpu_precisions
from desktop_vlm.backends.ort.runtime import ort
from desktop_vlm.graph.builder import GRAPH_FILE, WEIGHTS_FILE, Graph
from desktop_vlm.graph.byte_stack import Block, byte_stack
from desktop_vlm.graph.weights import Checkpoint, Weights
from tests.support.sites import error

NAMES = ("first_norm", "query", "key", "value", "out", "second_norm", "up", "down")
INNER, EPSILON, TOLERANCE = 200, 1e-6, 0.035


def seeded(width):
    random, tensors = np.random.default_rng(width), {}
    for name in NAMES:
        outputs, inputs = {"up": (INNER, width), "down": (width, INNER)}.get(name, (width, width))
        if name.endswith("norm"):
            tensors[f"{name}.weight"] = random.normal(1, 0.3, width)
        else:
            tensors[f"{name}.weight"] = random.normal(0, inputs**-0.5, (outputs, inputs))
        tensors[f"{name}.bias"] = random.normal(0, 0.3, outputs)
    return tensors


def patches(width, tiles=1):
    return np.random.default_rng(0).normal(2, 1, (tiles, 25, width)).astype(np.float32)


def centred(x):
    return x - x.mean(-1, keepdims=True)


def defined(x, tensors, heads):
    def norm(x, name):
        unit = centred(x) / np.sqrt(x.var(-1, keepdims=True) + EPSILON)
        return unit * tensors[f"{name}.weight"] + tensors[f"{name}.bias"]

    def linear(x, name):
        return x @ tensors[f"{name}.weight"].T + tensors[f"{name}.bias"]

    q, k, v = (linear(norm(x, "first_norm"), name).reshape(*x.shape[:2], heads, -1) for name in NAMES[1:4])
    odds = np.exp(np.einsum("tqhc,tkhc->thqk", q, k) / np.sqrt(q.shape[-1]))
    x = x + linear(np.einsum("thqk,tkhc->tqhc", odds / odds.sum(-1, keepdims=True), v).reshape(x.shape), "out")
    up = linear(norm(x, "second_norm"), "up")
    return x + linear(up / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (up + 0.044715 * up**3))), "down")


def error_of_what_is_added(folder, x, tensors, heads):
    save_file({name: tensor.astype(np.float32) for name, tensor in tensors.items()}, folder / "model.safetensors")
    w = Weights(Checkpoint([folder / "model.safetensors"]))
    with (folder / WEIGHTS_FILE).open("wb") as file:
        target = cpu_precisions(has_kernels=False)["int8"][0].target
        graph, shape = Graph(target, file), ["tiles", "patches", x.shape[-1]]
        block = Block(**{name: w / name for name in NAMES})
        graph.output("y", byte_stack(graph.input("x", shape), [block], heads, INNER, EPSILON), shape)
        graph.save(folder / GRAPH_FILE)
    (found,) = ort.InferenceSession(folder / GRAPH_FILE).run(None, {"x": x})
    return error(found - centred(x), centred(defined(x, tensors, heads) - x))


@pytest.mark.parametrize(("width", "heads", "tiles"), [(128, 2, 1), (144, 2, 3), (128, 1, 1), (60, 4, 2)])
def test_any_shape_of_block_follows_its_definition(tmp_path, width, heads, tiles):
    assert error_of_what_is_added(tmp_path, patches(width, tiles), seeded(width), heads) < TOLERANCE


def test_an_outlier_channel_does_not_drown_the_others(tmp_path):
    x, tensors = patches(128), seeded(128)
    x[:, ::5, 7] = 300
    assert error_of_what_is_added(tmp_path, x, tensors, 2) < TOLERANCE


def test_small_queries_with_large_keys_lose_nothing(tmp_path):
    tensors = seeded(128)
    for part in ("weight", "bias"):
        tensors[f"query.{part}"][:40] /= 100
        tensors[f"key.{part}"][:40] *= 100
    assert error_of_what_is_added(tmp_path, patches(128), tensors, 2) < TOLERANCE


@pytest.mark.parametrize("name", ["query", "key", "value", "up"])
def test_a_head_or_neurons_pruned_to_zero_do_no_harm(tmp_path, name):
    tensors = seeded(128)
    tensors[f"{name}.weight"][:64] = tensors[f"{name}.bias"][:64] = 0
    assert error_of_what_is_added(tmp_path, patches(128), tensors, 2) < TOLERANCE


def test_queries_that_are_only_a_bias_do_not_drown_the_others(tmp_path):
    tensors = seeded(128)
    tensors["query.weight"][:5] = 0
    assert error_of_what_is_added(tmp_path, patches(128), tensors, 2) < TOLERANCE
