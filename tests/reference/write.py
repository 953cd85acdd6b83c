"""Write the expected values in this folder from Hugging Face transformers. docs/development.md says how to run it."""

import hashlib
import json
import random
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
import transformers
from PIL import Image, ImageOps

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parents[1]))

from tests.support import tiny_model  # noqa: E402

DATA = HERE.parents[2] / "shared" / "data"
MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
DESCRIBE = "Describe this picture in detail."
# (pictures, questions, whether pictures are split into tiles)
CONVERSATIONS = [
    (["questions/images/coco_000000005802.jpg"], [DESCRIBE, "What are the people wearing? Describe it fully."], True),
    (["questions/images/receipt_000.jpg"], ["Read all the text on this receipt."], True),
    (["questions/images/coco_000000000025.jpg"], [DESCRIBE], True),
    (["formats/camera/Arbitro.tiff"], [DESCRIBE], True),
    (["questions/images/coco_000000012448.jpg"], [DESCRIBE], True),
    (["questions/images/chart_7430.png"], [DESCRIBE], True),
    (["formats/orientation/Landscape_6.jpg", "questions/images/coco_000000060760.jpg"], ["Describe both."], False),
]


def converse(model, processor, files, questions, split):
    pictures = [ImageOps.exif_transpose(Image.open(DATA / file)).convert("RGB") for file in files]
    messages, turns = [], []
    for question in questions:
        shown = [] if messages else [{"type": "image"}] * len(pictures)
        messages.append({"role": "user", "content": [*shown, {"type": "text", "text": question}]})
        text = processor.apply_chat_template(messages, add_generation_prompt=True)
        inputs = processor(text=text, images=[pictures], do_image_splitting=split, return_tensors="pt")
        output = model.generate(
            **inputs, max_new_tokens=32, do_sample=False, output_logits=True, return_dict_in_generate=True
        )
        prompt = inputs["input_ids"][0].tolist()
        tokens = output.sequences[0, len(prompt) :].tolist()
        answer = processor.decode(tokens, skip_special_tokens=True).strip()
        best = [step[0].topk(2).values for step in output.logits]
        turns.append(
            {
                "question": question,
                "prompt": prompt,
                "tokens": tokens,
                "margins": [round(float(first - second), 4) for first, second in best],
                "log_probabilities": [
                    round(float(step[0].log_softmax(-1)[token]), 4)
                    for step, token in zip(output.logits, tokens, strict=True)
                ],
                "answer": answer,
            }
        )
        messages.append({"role": "assistant", "content": [{"type": "text", "text": answer}]})
        print(files, answer, flush=True)
    return {"pictures": files, "detail": "high" if split else "low", "turns": turns}


def tilings(processor):
    """Digests of the publisher's tiles for seeded noise of awkward sizes."""
    sizes = random.Random(0)
    awkward = [(1, 1), (1, 3000), (3000, 1), (512, 512), (2048, 513), (1025, 2049), (4097, 1024)]
    for seed, (width, height) in enumerate(
        awkward + [(sizes.randint(1, 900), sizes.randint(1, 900)) for _ in range(8)]
    ):
        picture = Image.fromarray(np.random.RandomState(seed).randint(0, 256, (height, width, 3)).astype(np.uint8))
        tiles = processor.image_processor(picture, do_rescale=False, do_normalize=False, return_tensors="np")
        pixels = tiles["pixel_values"][0].transpose(0, 2, 3, 1).astype(np.uint8)
        digest = hashlib.sha256(pixels.tobytes()).hexdigest()
        yield {"seed": seed, "size": [width, height], "tiles": len(pixels), "sha256": digest}


def write_real():
    # The Pillow back end is the publisher's own preprocessing; torchvision's resizing differs in the last bit.
    processor = transformers.AutoProcessor.from_pretrained(MODEL)
    assert type(processor.image_processor).__name__.endswith("Pil"), "run without torchvision installed"
    model = transformers.AutoModelForImageTextToText.from_pretrained(MODEL, dtype=torch.float32)
    document = {
        "model": MODEL,
        "transformers": transformers.__version__,
        "tilings": list(tilings(processor)),
        "conversations": [converse(model, processor, *conversation) for conversation in CONVERSATIONS],
    }
    (HERE / "smolvlm-256m.json").write_text(json.dumps(document, separators=(",", ":")) + "\n", encoding="utf-8")


def write_tiny():
    with tempfile.TemporaryDirectory() as folder:
        model = transformers.AutoModelForImageTextToText.from_pretrained(tiny_model.write(Path(folder)))
        pixels = torch.tensor(tiny_model.tile()).permute(2, 0, 1)[None] / 127.5 - 1
        features = model.model.connector(model.model.vision_model(pixels).last_hidden_state)[0]
        hidden = model.model.text_model(inputs_embeds=torch.tensor(tiny_model.sequences())).last_hidden_state
        logits = model.lm_head(hidden)[..., 33:65]  # [sequence, position, a sample of the vocabulary]
    np.savez_compressed(HERE / "tiny.npz", features=features.numpy(), logits=logits.numpy())


if __name__ == "__main__":
    with torch.inference_mode():
        write_tiny()
        write_real()
