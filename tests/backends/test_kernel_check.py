"""The kernel checker passes sound graphs and can fail in each of its ways."""

import onnx
import pytest
from onnx import TensorProto, helper

from tests.support.kernels import faults

F16, F32, I32, I64 = TensorProto.FLOAT16, TensorProto.FLOAT, TensorProto.INT32, TensorProto.INT64
# Every graph has these inputs, named for their types, and 4-bit weights "w" in a file that does not exist.
INPUTS = {"f16": F16, "f32": F32, "bf16": TensorProto.BFLOAT16, "i32": I32, "i64": I64}
OPSET_17 = (("", 17), ("com.microsoft", 1))
BOTH = pytest.mark.parametrize("provider", ["directml", "cuda"])


def node(operator, inputs, outputs="y", **attributes):
    """A node from names separated by spaces, with "-" for one that is left out and "ms." for com.microsoft."""
    names = [["" if name == "-" else name for name in side.split()] for side in (inputs, outputs)]
    domain = "com.microsoft" if operator.startswith("ms.") else ""
    return helper.make_node(operator.removeprefix("ms."), *names, domain=domain, **attributes)


def model(*nodes, opsets=(("", 20), ("com.microsoft", 1)), **outputs):
    weights = TensorProto(name="w", data_type=TensorProto.UINT8, dims=[8, 2, 16], data_location=TensorProto.EXTERNAL)
    weights.external_data.add(key="location", value="absent.bin")
    inputs, outputs = ([helper.make_tensor_value_info(*item, None) for item in d.items()] for d in (INPUTS, outputs))
    graph = helper.make_graph(nodes, "graph", inputs, outputs, [weights])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid(*opset) for opset in opsets])


def linear(inputs="f16 w f16", outputs="y", **changes):
    return node("ms.MatMulNBits", inputs, outputs, **{"K": 64, "N": 8, "bits": 4, "block_size": 32} | changes)


def grouped(inputs, **attributes):
    return node("ms.GroupQueryAttention", inputs, "y keys values", num_heads=4, kv_num_heads=2, **attributes)


def only_fault(graph: onnx.ModelProto, provider: str) -> str:
    [fault] = faults(graph, provider)
    return fault


@BOTH
def test_a_sound_graph_passes(provider):
    graph = model(
        node("SimplifiedLayerNormalization", "f32 f32", "normed", axis=-1, epsilon=1e-5),
        node("Cast", "normed", "half", to=F16),
        linear("half w f16", "packed", accuracy_level=4),
        node("Constant", "", "sizes", value_ints=[2, 2, 4]),
        node("Split", "packed sizes", "q k v", axis=-1),
        node("ScatterElements", "f16 i64 k", "keys", axis=1),
        node("ms.MultiHeadAttention", "q keys v - - f16", "heads", num_heads=2),
        node("Concat", "heads heads heads", "joined", axis=-1),
        node("Cast", "joined", "y", to=F32),
        opsets=OPSET_17,
        y=F32,
    )
    assert faults(graph, provider) == []


@pytest.mark.parametrize(
    ("subject", "accepts", "refuses", "words"),
    [
        (node("Gelu", "f16", approximate="tanh"), "cuda", "directml", "runs on the CPU"),
        (node("ms.FastGelu", "f16"), "cuda", "directml", "erf form"),
        (node("ms.DynamicQuantizeMatMul", "f32 w f32"), "directml", "cuda", "not registered"),
        (node("Sigmoid", "bf16"), "cuda", "directml", "input 0 is bfloat16"),
        (node("Cast", "f32", to=TensorProto.BFLOAT16), "cuda", "directml", "the target is bfloat16"),
        (linear(K=72), "cuda", "directml", "K must be a multiple of block_size"),
        (grouped("f32 f32 f32 f32 f32 i32 i32"), "directml", "cuda", "input 0 is float,"),
        (grouped("f16 - - f16 f16 i32 i32"), "cuda", "directml", "input 1 is required"),
        (grouped("f16 f16 f16 f16 f16 i32 i32 f16 f16", do_rotary=1), "cuda", "directml", "do_rotary is 1"),
        (
            node("ms.MultiHeadAttention", "f16 f16 f16", num_heads=2, unidirectional=1),
            "cuda",
            "directml",
            "unidirectional is 1",
        ),
    ],
)
def test_the_providers_differ(subject, accepts, refuses, words):
    assert faults(model(subject), accepts) == []
    assert words in faults(model(subject), refuses)[0]


@BOTH
@pytest.mark.parametrize(
    ("subject", "words"),
    [
        (node("Unheard", "f32"), "not in the table"),
        (node("ms.Add", "f32 f32"), "not in the table"),
        (node("MatMul", "i32 f32"), "input 0 is int32"),
        (node("Reshape", "f32 i32"), "input 1 is int32"),
        (node("Add", "f32 f16"), "input 1 is float16, but"),
        (node("Concat", "f32 f32 f16", axis=0), "input 2 is float16, but"),
        (linear("f16 w f32"), "input 2 is float, but"),
        (node("Add", "f32"), "input 1 is required"),
        (node("Add", "f32 nothing"), "not produced before it is used"),
        (linear("f16 w f16 - - f16"), "input 5 is not honoured"),
        (node("LayerNormalization", "f32 f32", "y mean"), "output 1 is not honoured"),
        (node("Sigmoid", "f32", alpha=2.0), "attribute alpha is not honoured"),
        (linear(bits=2), "attribute bits is 2"),
    ],
)
def test_a_faulty_node_is_reported(provider, subject, words):
    assert words in only_fault(model(subject), provider)


@pytest.mark.parametrize("operator", ["ScatterElements", "ScatterND"])
def test_directml_scatters_only_up_to_opset_17_and_without_reduction(operator):
    plain, adding = node(operator, "f16 i64 f16"), node(operator, "f16 i64 f16", reduction="add")
    assert faults(model(plain), "cuda") == []
    assert faults(model(plain, opsets=OPSET_17), "directml") == []
    assert "opset 20 is outside 16 to 17" in only_fault(model(plain), "directml")
    assert "attribute reduction is 'add'" in only_fault(model(adding, opsets=OPSET_17), "directml")


def test_block_quantised_gather_is_refused_on_directml():
    assert "not registered" in only_fault(model(node("ms.GatherBlockQuantized", "w i64 f16")), "directml")


def test_a_refused_input_between_honoured_ones_is_reported():
    packed = "f16 - - f16 f16 i32 i32 f16 f16"
    assert faults(model(grouped(f"{packed} i64 - f16", do_rotary=1)), "cuda") == []
    assert "input 10 is not honoured" in only_fault(model(grouped(f"{packed} - f16", do_rotary=1)), "cuda")


@BOTH
@pytest.mark.parametrize("opset", [13, 21])
def test_an_opset_outside_the_range_is_reported(provider, opset):
    graph = model(node("Add", "f32 f32"), opsets=[("ai.onnx", opset)])
    assert f"opset {opset} is outside 14 to 20" in only_fault(graph, provider)


@BOTH
def test_a_domain_must_be_imported(provider):
    assert "imports no opset" in only_fault(model(linear(), opsets=[("", 20)]), provider)


@BOTH
def test_types_pass_through_casts_and_contributed_operators(provider):
    graph = model(node("Cast", "f32", "a", to=F16), linear("a w f16", "b"), node("Add", "f32 b", name="residual"))
    assert only_fault(graph, provider).startswith("Add (residual): input 1 is float16")


@BOTH
def test_a_fault_is_not_repeated_downstream(provider):
    assert "Unheard" in only_fault(model(node("Unheard", "f32", "a"), node("Sigmoid", "a"), y=F32), provider)


@BOTH
def test_graph_outputs_are_checked(provider):
    assert "declared float but is float16" in only_fault(model(linear(), y=F32), provider)
    assert "never produced" in only_fault(model(linear(), z=F16), provider)


def test_an_unknown_provider_is_refused():
    with pytest.raises(ValueError, match="directml, cuda"):
        faults(model(), "dml")
