"""Write firered.npz and firered-export.zip from the publisher's code, a checkout of FireRedTeam/FireRedASR:

    python tests/reference/write_firered.py CHECKOUT

It needs torch, safetensors, onnx, kaldiio, kaldi-native-fbank and sentencepiece. Last run on commit 834635e.
"""

import io
import sys
import tempfile
import wave
import zipfile
from argparse import Namespace
from pathlib import Path

import numpy as np
import onnx
import torch
from safetensors.torch import load_file
from torch.nn.functional import scaled_dot_product_attention

HERE = Path(__file__).parent
sys.path[:0] = [str(HERE.parents[1]), sys.argv[1]]

from fireredasr.data.asr_feat import ASRFeatExtractor  # noqa: E402
from fireredasr.models.fireredasr_aed import FireRedAsrAed  # noqa: E402
from fireredasr.models.module.conformer_encoder import RelPositionalEncoding  # noqa: E402
from fireredasr.tokenizer.aed_tokenizer import ChineseCharEnglishSpmTokenizer  # noqa: E402

from tests.support import firered  # noqa: E402

LAYERS, HEADS, WIDTH, CAPACITY = firered.DECODER_LAYERS, firered.HEADS, firered.WIDTH, 64


def load(folder):
    sizes = {"idim": firered.BINS, "odim": len(firered.TOKENS), "d_model": WIDTH, "n_head": HEADS}
    sizes |= {"n_layers_enc": firered.ENCODER_LAYERS, "n_layers_dec": LAYERS, "kernel_size": firered.KERNEL}
    tokens = {"sos_id": firered.START, "eos_id": firered.END, "pad_id": firered.PAD}
    model = FireRedAsrAed(Namespace(**sizes, **tokens, residual_dropout=0.1, dropout_rate=0.1, pe_maxlen=CAPACITY))
    missing, unexpected = model.load_state_dict(load_file(folder / "model.safetensors"), strict=False)
    computed = {"encoder.positional_encoding.pe", "decoder.positional_encoding.pe", "decoder.tgt_word_prj.weight"}
    assert (set(missing), unexpected) == (computed, [])  # so the weights' names and shapes are the publisher's
    model.encoder.positional_encoding = RelPositionalEncoding(WIDTH, CAPACITY)  # a shorter table, for a smaller file
    return model.eval()


def features_of(name, folder):
    with wave.open(str(folder / "sound.wav"), "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes(firered.sound(name).tobytes())
    return ASRFeatExtractor(str(folder / "cmvn.ark"))([str(folder / "sound.wav")])[:2]


def forced_logits(decoder, encoded, mask):
    """With no cache, all positions at once."""
    tokens = torch.tensor([firered.FORCED])
    x = decoder.tgt_word_emb(tokens) * decoder.scale + decoder.positional_encoding(tokens)
    for layer in decoder.layer_stack:
        x = layer(x, encoded, decoder.ignored_target_position_is_0(tokens, firered.PAD), mask)
    return decoder.tgt_word_prj(decoder.layer_norm_out(x))[0]


def results(model, folder):
    tokenizer = ChineseCharEnglishSpmTokenizer(str(folder / "dict.txt"), None)
    for name in firered.SOUNDS:
        features, lengths = features_of(name, folder)
        encoded, (length,), mask = model.encoder(features, lengths)
        yield f"{name}/features", features[0, ::4]
        yield f"{name}/encoded", encoded[:, :length][firered.SAMPLED]
        yield f"{name}/logits", forced_logits(model.decoder, encoded, mask)
        for index, (beams, smoothing, length_penalty, end_penalty) in enumerate(firered.SEARCHES):
            ((best,),) = model.transcribe(features, lengths, beams, 1, 0, smoothing, length_penalty, end_penalty)
            yield f"{name}/{index}/tokens", best["yseq"]
            yield f"{name}/{index}/text", tokenizer.detokenize(best["yseq"].tolist())


class Encoder(torch.nn.Module):
    """The publisher's encoder, up to the keys and values of each decoder layer."""

    def __init__(self, model, is_masked):
        super().__init__()
        self.encoder, self.decoder, self.is_masked = model.encoder, model.decoder, is_masked

    def forward(self, x, x_len):
        x, lengths, mask = self.encoder(x, x_len)
        x = x if self.is_masked else x[:, : lengths[0]]
        crossings = [layer.cross_attn for layer in self.decoder.layer_stack]
        memory = torch.stack([each.w_ks(x) for each in crossings]), torch.stack([each.w_vs(x) for each in crossings])
        return (*memory, mask[:, 0].float()) if self.is_masked else memory


class Decoder(torch.nn.Module):
    """One step of the publisher's layers, with a cache that is written at `offset`."""

    def __init__(self, model):
        super().__init__()
        self.decoder = model.decoder

    def forward(self, tokens, keys, values, cross_keys, cross_values, offset, cross_mask=None):
        decoder, places = self.decoder, torch.arange(keys.shape[2])[None]
        x = decoder.tgt_word_emb(tokens) * decoder.scale + decoder.positional_encoding.pe[0, offset][:, None]
        is_new, is_seen = (places == offset[:, None])[..., None, None], places <= offset[:, None]
        is_heard, caches = None if cross_mask is None else cross_mask > 0, ([], [])
        for index, layer in enumerate(decoder.layer_stack):
            own, normed = layer.self_attn, layer.self_attn_norm(x)
            for cache, old, project in zip(caches, (keys, values), (own.w_ks, own.w_vs), strict=True):
                cache.append(torch.where(is_new, self.heads(project(normed)), old[index]))
            x = x + self.attend(own, normed, caches[0][-1], caches[1][-1], is_seen)
            memory = self.heads(cross_keys[index]), self.heads(cross_values[index])
            x = x + self.attend(layer.cross_attn, layer.cross_attn_norm(x), *memory, is_heard)
            x = x + layer.mlp(layer.mlp_norm(x))
        return decoder.tgt_word_prj(decoder.layer_norm_out(x)), *map(torch.stack, caches)

    def heads(self, x):
        return x.reshape(x.shape[0], -1, HEADS, WIDTH // HEADS)

    def attend(self, attention, x, keys, values, mask):
        by_head = (each.transpose(1, 2) for each in (self.heads(attention.w_qs(x)), keys, values))
        attended = scaled_dot_product_attention(*by_head, None if mask is None else mask[:, None, None])
        return attention.fc(attended.reshape(-1, 1, WIDTH))


def exported(module, inputs, outputs, axes, metadata):
    """Without the seeded weights, which tests/support/firered.py puts back, or notes on where the code lay."""
    file, seeded = io.BytesIO(), firered.tensors()
    ports = {"input_names": [*inputs], "output_names": outputs, "dynamic_axes": axes}
    torch.onnx.export(module.eval(), tuple(inputs.values()), file, **ports, dynamo=False, do_constant_folding=False)
    model = onnx.load_from_string(file.getvalue())
    onnx.helper.strip_doc_string(model)
    onnx.helper.set_model_props(model, {name: str(value) for name, value in metadata.items()})
    for tensor in model.graph.initializer:
        if tensor.name in seeded:
            tensor.raw_data = b""
    return model.SerializeToString()


def export(model, folder, is_masked):
    """sherpa-onnx has two layouts: one sequence in a cache of fixed size, and any number with a mask of the sound."""
    cmvn = ASRFeatExtractor(str(folder / "cmvn.ark")).cmvn
    metadata = {"model_type": "fire-red-asr-aed", "sos": firered.START, "eos": firered.END, "max_len": CAPACITY}
    metadata |= {"num_decoder_layers": LAYERS, "num_head": HEADS, "head_dim": WIDTH // HEADS}
    metadata["cmvn_mean"] = ",".join(map(str, cmvn.means))
    metadata["cmvn_inv_stddev"] = ",".join(map(str, cmvn.inverse_std_variences))
    inputs = dict(zip(("x", "x_len"), features_of("short", folder), strict=True))
    encoder, crossing = Encoder(model, is_masked), ["n_layer_cross_k", "n_layer_cross_v"]
    axes = {"x": {1: "T"}, **{name: {2: "T2"} for name in crossing}, "enc_mask": {1: "T2"}}
    yield "encoder", exported(encoder, inputs, crossing + ["enc_mask"] * is_masked, axes, metadata)

    keys, values, *mask = encoder(**inputs)
    pasts, presents = ([f"{way}_n_layer_self_{each}_cache" for each in "kv"] for way in ("in", "out"))
    inputs = {"tokens": torch.tensor([[firered.START]])}
    inputs |= {name: torch.zeros(LAYERS, 1, CAPACITY, HEADS, WIDTH // HEADS) for name in pasts}
    inputs |= {crossing[0]: keys, crossing[1]: values, "offset": torch.tensor([0])}
    axes = {name: {2: "T"} for name in crossing}
    if is_masked:
        inputs["cross_mask"] = mask[0]
        axes = {name: {1: "N", 2: "T"} for name in crossing} | {name: {1: "N", 2: "S"} for name in pasts + presents}
        axes |= {name: {0: "N"} for name in ("tokens", "offset", "logits")} | {"cross_mask": {0: "N", 1: "T"}}
    yield "decoder", exported(Decoder(model), inputs, ["logits", *presents], axes, {})


@torch.no_grad()
def main():
    with tempfile.TemporaryDirectory() as name:
        model = load(folder := firered.write_seeded(Path(name)))
        np.savez_compressed(HERE / "firered.npz", **dict(results(model, folder)))
        files = {"tokens.txt": (folder / "dict.txt").read_bytes()}
        for layout in ("fixed", "masked"):
            files |= {f"{layout}/{part}.onnx": graph for part, graph in export(model, folder, layout == "masked")}
    with zipfile.ZipFile(firered.EXPORT, "w") as zipped:
        for name, content in files.items():
            zipped.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    main()
