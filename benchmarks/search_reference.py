"""SigLIP 2 in transformers at f32. This file runs in the reference's environment, as a `JsonChild`."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
import transformers
from PIL import Image, ImageOps

BATCH = 16


def main() -> None:
    def prepare(some: list[str]) -> Any:
        images = [ImageOps.exif_transpose(Image.open(path)).convert("RGB") for path in some]
        return processor(images=images, return_tensors="pt")

    replies, sys.stdout = sys.stdout, sys.stderr
    transformers.logging.disable_progress_bar()
    processor = transformers.AutoProcessor.from_pretrained(sys.argv[1])
    model = transformers.AutoModel.from_pretrained(sys.argv[1], dtype=torch.float32)
    with torch.inference_mode(), ThreadPoolExecutor(1) as reader:  # which decodes ahead, as a DataLoader would
        for request in map(json.loads, sys.stdin):
            if pictures := request.get("pictures"):
                batches = [pictures[start : start + BATCH] for start in range(0, len(pictures), BATCH)]
                outputs = [model.get_image_features(**inputs) for inputs in reader.map(prepare, batches)]
            else:
                texts = [text.lower() for text in request["texts"]]
                inputs = processor(text=texts, padding="max_length", max_length=64, return_tensors="pt")
                outputs = [model.get_text_features(**inputs)]
            vectors = torch.nn.functional.normalize(torch.cat([output.pooler_output for output in outputs]))
            print(json.dumps(vectors.tolist()), file=replies, flush=True)


if __name__ == "__main__":
    main()
