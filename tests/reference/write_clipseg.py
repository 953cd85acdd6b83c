"""Write clipseg.npz from Hugging Face transformers 5. docs/development.md says how to run it."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
import transformers

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parents[1]))

from tests.support import clipseg  # noqa: E402


@torch.no_grad()
def results(folder):
    model, loading = transformers.CLIPSegForImageSegmentation.from_pretrained(folder, output_loading_info=True)
    assert not any(loading.values()), loading  # so the weights' names and shapes are transformers' own
    tokenizer = transformers.CLIPTokenizer.from_pretrained(folder)
    pixels = transformers.ViTImageProcessorPil.from_pretrained(folder)(clipseg.picture(), return_tensors="pt")
    most = model.config.text_config.max_position_embeddings
    for index, text in enumerate(clipseg.TEXTS):
        tokens = tokenizer(text, truncation=True, max_length=most, return_tensors="pt")
        yield f"{index}/tokens", tokens["input_ids"][0]
        yield f"{index}/logits", model.eval()(**tokens, **pixels).logits[0][clipseg.SAMPLED]


def main():
    arrays = {}
    for head in ("refined", "plain"):
        with tempfile.TemporaryDirectory() as folder:
            found = results(clipseg.write_seeded(Path(folder), head == "refined"))
            arrays |= {f"{head}/{name}": array.numpy() for name, array in found}
    np.savez_compressed(HERE / "clipseg.npz", **arrays)


if __name__ == "__main__":
    main()
