"""Write siglip.npz from Hugging Face transformers 5. docs/development.md says how to run it."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
import transformers
from torch.nn.functional import normalize

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parents[1]))

from tests.support import siglip  # noqa: E402

REAL = "google/siglip2-base-patch16-224"


@torch.no_grad()
def results(source, tokens):
    model = transformers.SiglipModel.from_pretrained(source).eval()
    pixels = transformers.SiglipImageProcessorPil.from_pretrained(source)(siglip.pictures(), return_tensors="pt")
    outputs, head = model(input_ids=tokens, pixel_values=pixels["pixel_values"]), model.vision_model.head
    rows = outputs.vision_model_output.last_hidden_state
    side = round(rows.shape[1] ** 0.5)
    alone = rows[0].reshape(side, side, -1)[siglip.SAMPLED]
    return {
        "tokens": tokens,
        "pictures": outputs.image_embeds,
        "texts": outputs.text_embeds,
        "logits": outputs.logits_per_image,
        "attention": head.attention(head.probe.repeat(len(rows), 1, 1), rows, rows)[1].reshape(-1, side, side),
        "patches": normalize(head(alone.flatten(0, 1)[:, None])).reshape(alone.shape),
    }


def main():
    small = [[*text.lower().encode(), siglip.END] for text in siglip.SMALL_TEXTS]
    small = torch.tensor([row + [siglip.PADDING] * (siglip.POSITIONS - len(row)) for row in small])
    tokenizer = transformers.AutoTokenizer.from_pretrained(REAL)
    real = tokenizer([text.lower() for text in siglip.TEXTS], padding="max_length", max_length=64, return_tensors="pt")
    with tempfile.TemporaryDirectory() as folder:
        both = {"small": results(siglip.write_small(Path(folder)), small), "real": results(REAL, real["input_ids"])}
    arrays = {f"{size}/{name}": array.numpy() for size, each in both.items() for name, array in each.items()}
    np.savez_compressed(HERE / "siglip.npz", **arrays)


if __name__ == "__main__":
    main()
