"""Readers of a few hundred bytes, laid out as their publisher does. They read nothing, and are only stored."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from desktop_vlm.models.catalogue import reader_for
from tests.support.stand_in import detector_settings, recogniser_settings, write_part

DETECTOR = "PaddlePaddle/PP-OCRv6_small_det_onnx"
RECOGNISER = "PaddlePaddle/PP-OCRv6_small_rec_onnx"
GREEK = "PaddlePaddle/el_PP-OCRv5_mobile_rec_onnx"


def write(folder, hub_id, characters="abc"):
    """One repository, in a folder of its name."""
    name = hub_id.partition("/")[2]
    if hub_id == DETECTOR:
        nodes = [helper.make_node("ReduceMean", ["x"], ["m"], axes=[1]), helper.make_node("Sigmoid", ["m"], ["y"])]
        return write_part(folder / name, _network(nodes, [], ["n", 1, "h", "w"]), detector_settings())
    nodes = [
        helper.make_node("ReduceMean", ["x"], ["columns"], axes=[2], keepdims=0),
        helper.make_node("Transpose", ["columns"], ["frames"], perm=[0, 2, 1]),
        helper.make_node("MatMul", ["frames", "head"], ["logits"]),
        helper.make_node("Softmax", ["logits"], ["y"], axis=2),
    ]
    head = numpy_helper.from_array(np.zeros((3, len(characters) + 2), np.float32), "head")
    settings = recogniser_settings(name.removesuffix("_onnx"), [*characters])
    return write_part(folder / name, _network(nodes, [head], ["n", "w", len(characters) + 2]), settings)


def publish(hub, folder, *scripts):
    """The default reader, and those of `scripts`."""
    for hub_id in (DETECTOR, RECOGNISER, *(reader_for(script).hub_id for script in scripts)):
        hub.add(hub_id, write(folder, hub_id))
    return folder


def _network(nodes, weights, shape):
    pixels = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["n", 3, "h", "w"])
    output = helper.make_tensor_value_info("y", TensorProto.FLOAT, shape)
    graph = helper.make_graph(nodes, "tiny", [pixels], [output], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 11)], ir_version=7).SerializeToString()
