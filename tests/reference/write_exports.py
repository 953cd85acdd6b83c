"""Export the seeded models as others do, to exports-N.zip. Run it under transformers 4 and 5: docs/development.md.

Under 4, Gemma's decoder scales what it is given; under 5, its table does. optimum-intel takes SmolVLM only under 4.
"""

import copy
import sys
import tempfile
import zipfile
from pathlib import Path

import onnx
import torch
import transformers

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parents[1]))

from tests.support import exports, tiny_families  # noqa: E402

MAJOR = int(transformers.__version__.partition(".")[0])
HIDDEN = torch.finfo(torch.float16).min


class Part(torch.nn.Module):
    def __init__(self, model, run):
        super().__init__()
        self.model, self.run = model, run

    def forward(self, *inputs):
        return self.run(*inputs)


def load(folder):
    options = {"attn_implementation": "eager", "dtype": torch.float32}
    return transformers.AutoModelForImageTextToText.from_pretrained(folder, **options).eval()


def save(path, model, run, inputs, outputs, axes, external=False):
    """With the tracing exporter under transformers 4, as the published exports were, and the newer one under 5."""
    path.parent.mkdir(parents=True, exist_ok=True)
    names = {"input_names": list(inputs), "output_names": outputs}
    arguments = (Part(model, run).eval(), tuple(inputs.values()))
    if MAJOR == 4:
        torch.onnx.export(*arguments, path, **names, dynamic_axes=axes, opset_version=14, dynamo=False)
        if external:
            onnx.save(onnx.load(path), path, save_as_external_data=True, location=f"{path.name}_data")
        return
    shapes = (tuple(dict.fromkeys(axes.get(name, ()), torch.export.Dim.DYNAMIC) for name in inputs),)
    program = torch.onnx.export(*arguments, **names, dynamic_shapes=shapes, dynamo=True)
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # call stacks, with the paths of this computer
    program.save(path, external_data=True)


def write_table(model, folder, table=None):
    table = table or model.get_input_embeddings()
    axes = dict.fromkeys(("input_ids", "inputs_embeds"), {0: "batch_size", 1: "sequence_length"})  # noqa: RUF024
    ids = {"input_ids": torch.ones(2, 5, dtype=torch.int64)}
    save(folder / "embed_tokens.onnx", table, table, ids, ["inputs_embeds"], axes)


def write_decoder(model, language, folder, mask, external=False):
    """`mask` is "causal" for one made from a 2-D input, "given" for a 4-D input, and "none" for no input."""
    config = model.config.text_config
    slots = [f"{layer}.{which}" for layer in range(config.num_hidden_layers) for which in ("key", "value")]
    inputs = {"inputs_embeds": torch.randn(2, 5, config.hidden_size)}
    axes = {name: {0: "batch_size", 1: "sequence_length"} for name in ("inputs_embeds", "position_ids", "logits")}
    if mask == "causal":
        inputs["attention_mask"] = torch.ones(2, 8, dtype=torch.int64)
        axes["attention_mask"] = {0: "batch_size", 1: "total_sequence_length"}
    elif mask == "given":
        inputs["attention_mask"] = torch.zeros(2, 1, 5, 8)
        axes["attention_mask"] = {0: "batch_size", 2: "sequence_length", 3: "total_sequence_length"}
    inputs["position_ids"] = torch.arange(3, 8).repeat(2, 1)
    for slot in slots:
        inputs[f"past_key_values.{slot}"] = torch.randn(2, config.num_key_value_heads, 3, config.head_dim)
        axes[f"past_key_values.{slot}"] = {0: "batch_size", 2: "past_sequence_length"}
        axes[f"present.{slot}"] = {0: "batch_size", 2: "total_sequence_length"}

    def run(*values):
        given, cache = dict(zip(inputs, values, strict=True)), transformers.DynamicCache()
        past = values[-len(slots) :]
        for layer in range(config.num_hidden_layers):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        start, embeddings = past[0].shape[2], given["inputs_embeds"]
        keys = torch.arange(start + embeddings.shape[1])
        back = (keys[start:, None] - keys)[None, None]
        if mask == "causal":
            bias = ((back < 0) | (given["attention_mask"][:, None, None] == 0)).float() * HIDDEN
        else:
            bias = given.get("attention_mask", torch.zeros(1, 1, 1, 1))
        if config.model_type == "gemma2":  # the seeded model's window is short enough to matter, after the prefix
            far = (back >= config.sliding_window) & (keys[start] > 0)
            bias = {"full_attention": bias, "sliding_attention": bias + far.float() * HIDDEN}
        options = {"attention_mask": bias, "position_ids": given["position_ids"], "past_key_values": cache}
        logits = model.lm_head(language(inputs_embeds=embeddings, **options).last_hidden_state)
        if cap := getattr(config, "final_logit_softcapping", None):
            logits = torch.tanh(logits / cap) * cap
        return logits, *(x for layer in cache.layers for x in (layer.keys, layer.values))

    outputs = ["logits", *(f"present.{slot}" for slot in slots)]
    save(folder / "decoder_model_merged.onnx", model, run, inputs, outputs, axes, external)


def write_paligemma_encoder(model, folder, divided):
    def run(pixels):
        features = model.model.multi_modal_projector(model.model.vision_tower(pixels).last_hidden_state)
        return features / model.config.text_config.hidden_size**0.5 if divided else features

    side = model.config.vision_config.image_size
    axes = {name: {0: "batch_size"} for name in ("pixel_values", "image_features")}
    inputs = {"pixel_values": torch.randn(2, 3, side, side)}
    save(folder / "vision_encoder.onnx", model, run, inputs, ["image_features"], axes)


def write_smolvlm(source, folder):
    model = load(source)
    vision, config = model.model.vision_model, model.config.vision_config

    def run(pixels, mask):
        # transformers works out the patches' positions in a loop, which cannot be traced. Whole tiles have them all.
        x = vision.embeddings.patch_embedding(pixels.flatten(0, 1)).flatten(2).transpose(1, 2)
        real = torch.nn.functional.max_pool2d(mask.flatten(0, 1)[:, None].float(), config.patch_size).flatten(2)
        x = vision.encoder(x + vision.embeddings.position_embedding.weight, (1 - real[:, None]) * HIDDEN)
        return model.model.connector(vision.post_layernorm(x.last_hidden_state))

    side = config.image_size
    inputs = {
        "pixel_values": torch.randn(2, 3, 3, side, side),
        "pixel_attention_mask": torch.ones(2, 3, side, side) > 0,
    }
    axes = {name: {0: "batch_size", 1: "num_images"} for name in inputs} | {"image_features": {0: "tiles"}}
    save(folder / "vision_encoder.onnx", model, run, inputs, ["image_features"], axes)
    write_table(model, folder)
    write_decoder(model, model.model.text_model, folder, "causal")


def write_variants(folder):
    """With ONNX Runtime's own tools."""
    from onnxruntime.quantization import QuantType, matmul_nbits_quantizer, quantize_dynamic
    from onnxruntime.transformers.float16 import convert_float_to_float16

    for path in sorted(folder.glob("*.onnx")):
        quantize_dynamic(path, path.with_stem(f"{path.stem}_quantized"), weight_type=QuantType.QUInt8)
        kept = ["inputs_embeds", "logits", "pixel_values", "image_features"]  # so the cache alone is f16 outside
        half = convert_float_to_float16(onnx.load(path), keep_io_types=kept, min_positive_val=5.96e-8)
        onnx.save(half, path.with_stem(f"{path.stem}_fp16"))
    quantiser = matmul_nbits_quantizer.MatMulNBitsQuantizer(
        onnx.load(folder / "decoder_model_merged.onnx"), block_size=32, is_symmetric=True
    )
    quantiser.process()
    quantiser.model.save_model_to_file(str(folder / "decoder_model_merged_q4.onnx"))


def write_openvino(source, folder):
    from optimum.exporters.openvino import main_export

    main_export(str(source), folder, task="image-text-to-text")
    for path in folder.iterdir():
        if not path.name.startswith("openvino_") and path.name != "config.json":
            path.unlink()


def write_all(sources, root):
    model = load(sources["paligemma"])
    if MAJOR == 5:
        write_paligemma_encoder(model, folder := root / "paligemma/newer/onnx", divided=False)
        write_table(model, folder)
        write_decoder(model, model.model.language_model, folder, "given")
        return
    write_decoder(model, model.model.language_model, root / "paligemma/causal/onnx", "causal")
    table = copy.deepcopy(model.get_input_embeddings())
    table.weight *= table.embedding_dim**0.5
    write_table(model, root / "paligemma/folded/onnx", table)
    for name in ("paligemma", "paligemma2"):
        write_paligemma_encoder(model := load(sources[name]), folder := root / name / "published/onnx", divided=True)
        write_table(model, folder)
        write_decoder(model, model.model.language_model, folder, "none", external=True)
    write_smolvlm(sources["smolvlm"], root / "smolvlm/published/onnx")
    write_variants(root / "smolvlm/published/onnx")
    write_openvino(sources["smolvlm"], root / "smolvlm/optimum")


def main():
    with tempfile.TemporaryDirectory() as scratch, torch.no_grad():
        models, root = ("smolvlm", "paligemma", "paligemma2"), Path(scratch, "exports")
        write_all({name: tiny_families.write_model(name, Path(scratch, name)) for name in models}, root)
        with zipfile.ZipFile(HERE / f"exports-{MAJOR}.zip", "w") as archive:
            for path in sorted(path for path in root.rglob("*") if path.is_file()):
                exports.pack(archive, path.relative_to(root).as_posix(), path.read_bytes())


if __name__ == "__main__":
    main()
