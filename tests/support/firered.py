"""A small FireRedASR-AED with seeded weights, in the publisher's names, and sounds for it to hear."""

import struct
import zipfile
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from tests.support.seeded import Seeded

WIDTH, HEADS, ENCODER_LAYERS, DECODER_LAYERS, KERNEL, BINS = 64, 2, 2, 2, 7, 80
TOKENS = [
    "<blank>",
    "<unk>",
    "<pad>",
    "<sos>",
    "<eos>",
    *"这是什么图片里有几个人",
    "▁WHAT",
    "▁IS",
    "▁THE",
    "▁TO",
    "TAL",
    "'",
    "S",
]
PAD, START, END = 2, 3, 4
SOUNDS = {"long": 27_000, "short": 14_321, "shortest": 1360}  # samples
# Beams, softmax smoothing, length penalty and end penalty. The first is what the publisher advises.
SEARCHES = [(3, 1.25, 0.6, 1.0), (1, 1.0, 0.0, 1.0), (3, 1.0, 0.6, 1.0), (3, 1.25, 2.0, 1.0), (3, 1.25, 0.6, 0.5)]
SEARCHES += [(5, 2.0, 2.0, 0.8)]
FORCED = [START, 9, 17, 5, 20, 20, 11]  # logits are compared after each of these
SAMPLED = np.s_[..., ::3, ::5]
_SEED = 69  # one with which each setting of the search changes what is heard
EXPORT = Path(__file__).parents[1] / "reference" / "firered-export.zip"


def expected():
    return np.load(EXPORT.with_name("firered.npz"))


def sound(name):
    """Notes with overtones, over faint noise: 16-bit samples at 16 kHz."""
    count = SOUNDS[name]
    random = np.random.RandomState(count)
    pitch, loudness = (
        np.repeat(random.uniform(*span, 1 + count // 1500), 1500)[:count] for span in ((90, 400), (0, 1))
    )
    phase = 2 * np.pi * np.cumsum(pitch) / 16000
    notes = sum(np.sin(overtone * phase) / overtone for overtone in range(1, 16))
    return (6000 * loudness**2 * notes + 40 * random.standard_normal(count) + 100).astype(np.int16)


def samples(name):
    return sound(name).astype(np.float32) / 32768


def statistics():
    """As Kaldi keeps them: sums with their count, and sums of squares."""
    means, deviations, count = np.linspace(13, 16, BINS), np.linspace(4, 2, BINS), 5000
    return count * np.array([[*means, 1], [*(deviations**2 + means**2), 0]])


def write_seeded(folder):
    folder.mkdir(parents=True, exist_ok=True)
    save_file(tensors(), folder / "model.safetensors")
    (folder / "dict.txt").write_text("".join(f"{token} {index}\n" for index, token in enumerate(TOKENS)), "utf-8")
    (folder / "cmvn.ark").write_bytes(b"\0BDM " + struct.pack("<bibi", 4, 2, 4, BINS + 1) + statistics().tobytes())
    return folder


def write_export(folder, layout="fixed"):
    """The same model in sherpa-onnx's layout. tests/reference/write_firered.py describes its two kinds."""
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(EXPORT) as export:
        for part in ("encoder", "decoder"):
            (folder / f"{part}.onnx").write_bytes(_with_weights(export.read(f"{layout}/{part}.onnx")))
        (folder / "tokens.txt").write_bytes(export.read("tokens.txt"))
    return folder


def _with_weights(graph):
    """The graphs are stored without the seeded weights, which would take a megabyte."""
    import onnx

    model, seeded = onnx.load_from_string(graph), tensors()
    for tensor in model.graph.initializer:
        if tensor.name in seeded:
            tensor.raw_data = seeded[tensor.name].tobytes()
    return model.SerializeToString()


def tensors():
    seeded = Seeded(_SEED)
    _encoder(seeded)
    _decoder(seeded)
    return seeded.tensors


def _encoder(seeded):
    for index, inputs in ((0, 1), (2, 32)):
        conv = f"encoder.input_preprocessor.conv.{index}"
        seeded.table(f"{conv}.weight", 32, inputs, 3, 3, scale=(4.5 * inputs) ** -0.5)
        seeded.table(f"{conv}.bias", 32, scale=0.2)
    seeded.linear("encoder.input_preprocessor.out", WIDTH, 32 * 19, bias=True)
    for layer in (f"encoder.layer_stack.{index}" for index in range(ENCODER_LAYERS)):
        for net in (f"{layer}.ffn1.net", f"{layer}.ffn2.net"):
            seeded.norm(f"{net}.0", WIDTH, bias=True)
            seeded.linear(f"{net}.1", 4 * WIDTH, WIDTH, bias=True)
            seeded.linear(f"{net}.4", WIDTH, 4 * WIDTH, bias=True)
        for name in ("w_qs", "w_ks", "w_vs", "fc", "linear_pos"):
            seeded.linear(f"{layer}.mhsa.{name}", WIDTH, WIDTH)
        for name in ("pos_bias_u", "pos_bias_v"):
            seeded.table(f"{layer}.mhsa.{name}", HEADS, WIDTH // HEADS, scale=0.5)
        for name in (
            "mhsa.layer_norm_q",
            "mhsa.layer_norm_k",
            "mhsa.layer_norm_v",
            "conv.pre_layer_norm",
            "layer_norm",
        ):
            seeded.norm(f"{layer}.{name}", WIDTH, bias=True)
        seeded.norm(f"{layer}.conv.batch_norm", 2 * WIDTH, bias=True)
        seeded.table(f"{layer}.conv.pointwise_conv1.weight", 4 * WIDTH, WIDTH, 1, scale=WIDTH**-0.5)
        seeded.table(f"{layer}.conv.depthwise_conv.weight", 2 * WIDTH, 1, KERNEL, scale=KERNEL**-0.5)
        seeded.table(f"{layer}.conv.pointwise_conv2.weight", WIDTH, 2 * WIDTH, 1, scale=(2 * WIDTH) ** -0.5)


def _decoder(seeded):
    seeded.table("decoder.tgt_word_emb.weight", len(TOKENS), WIDTH, scale=0.05)
    seeded.tensors["decoder.tgt_word_emb.weight"][:START] = 0  # never chosen, as after training
    for layer in (f"decoder.layer_stack.{index}" for index in range(DECODER_LAYERS)):
        for attention in (f"{layer}.self_attn", f"{layer}.cross_attn"):
            seeded.norm(f"{attention}_norm", WIDTH, bias=True)
            for name in ("w_qs", "w_ks", "w_vs", "fc"):
                seeded.linear(f"{attention}.{name}", WIDTH, WIDTH, bias=name != "w_ks", gain=2 if name == "w_qs" else 1)
        seeded.norm(f"{layer}.mlp_norm", WIDTH, bias=True)
        seeded.linear(f"{layer}.mlp.w_1", 4 * WIDTH, WIDTH, bias=True)
        seeded.linear(f"{layer}.mlp.w_2", WIDTH, 4 * WIDTH, bias=True, gain=2)
    # Scales of either sign, or the head, which is the table again, would mostly repeat the last token.
    seeded.table("decoder.layer_norm_out.weight", WIDTH, scale=6)
    seeded.table("decoder.layer_norm_out.bias", WIDTH, scale=0.2)
