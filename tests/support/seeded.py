"""The makings of small models: seeded weights, large enough that every rule of a network shows in its logits."""

import numpy as np


class Seeded:
    def __init__(self, seed=0):
        self._random = np.random.RandomState(seed)  # the legacy generator: its stream is the same in every NumPy
        self.tensors = {}

    def table(self, name, *shape, scale=1.0, centre=0.0):
        self.tensors[name] = (centre + scale * self._random.standard_normal(shape)).astype(np.float32)

    def linear(self, name, outputs, inputs, bias=False, gain=1.0):
        self.table(f"{name}.weight", outputs, inputs, scale=gain * inputs**-0.5)
        if bias:
            self.table(f"{name}.bias", outputs, scale=0.2)

    def norm(self, name, width, bias=False, centre=1.0):
        self.table(f"{name}.weight", width, scale=0.2, centre=centre)
        if bias:
            self.table(f"{name}.bias", width, scale=0.2)


def byte_tokenizer(controls, unmarked=()):
    """One token a byte, its id the byte's value, so that tests can work out token ids by hand. Controls follow."""
    visible = {*range(33, 127), *range(161, 173), *range(174, 256)}
    stand_ins = iter(range(256, 512))
    letters = [chr(byte if byte in visible else next(stand_ins)) for byte in range(256)]
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
    flags = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False}
    return {
        "version": "1.0",
        "added_tokens": [
            {"id": 256 + index, "content": name, "special": name not in unmarked, **flags}
            for index, name in enumerate(controls)
        ],
        "pre_tokenizer": byte_level,
        "decoder": byte_level,
        "model": {"type": "BPE", "vocab": {letter: byte for byte, letter in enumerate(letters)}, "merges": []},
    }
