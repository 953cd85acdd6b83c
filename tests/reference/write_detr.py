"""Write detr.npz from Hugging Face transformers 4. docs/development.md says how to run it."""

import json
import re
import sys
from pathlib import Path

import numpy as np
import torch
import transformers
from huggingface_hub import snapshot_download
from PIL import Image
from safetensors.torch import load_file

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parents[1]))

from tests.support import detr  # noqa: E402

DATA = HERE.parents[2] / "shared" / "data"
# The weights have timm's names, and timm needs torchvision. transformers' own ResNet is the same network.
RENAMES = [
    (r"model\.conv1\.", "model.embedder.embedder.convolution."),
    (r"model\.bn1\.", "model.embedder.embedder.normalization."),
    (r"layer(\d)\.(\d)\.", lambda found: f"encoder.stages.{int(found[1]) - 1}.layers.{found[2]}."),
    (r"\.conv(\d)\.", lambda found: f".layer.{int(found[1]) - 1}.convolution."),
    (r"\.bn(\d)\.", lambda found: f".layer.{int(found[1]) - 1}.normalization."),
    (r"downsample\.0", "shortcut.convolution"),
    (r"downsample\.1", "shortcut.normalization"),
]


def renamed(name):
    for pattern, replacement in RENAMES:
        name = re.sub(pattern, replacement, name)
    return name


def main():
    folder = Path(snapshot_download("facebook/detr-resnet-50", allow_patterns=["*.json", "*.safetensors"]))
    backbone = transformers.ResNetConfig(out_features=["stage4"])
    settings = json.loads((folder / "config.json").read_bytes())
    settings.update(use_timm_backbone=False, use_pretrained_backbone=False, backbone=None, backbone_config=backbone)
    model = transformers.DetrForObjectDetection(transformers.DetrConfig(**settings)).eval()
    model.load_state_dict({renamed(name): each for name, each in load_file(folder / "model.safetensors").items()})
    processor = transformers.DetrImageProcessor.from_pretrained(folder)

    def pixels_of(picture):
        return processor(picture, return_tensors="pt", input_data_format="channels_last")

    arrays = {"sizes": [pixels_of(Image.new("RGB", size))["pixel_values"].shape[:1:-1] for size in detr.SIZES]}
    for name in detr.PICTURES:
        inputs = pixels_of(detr.picture(name, DATA))
        with torch.no_grad():
            outputs = model(**inputs)
        (found,) = processor.post_process_object_detection(outputs, threshold=0.5, target_sizes=[(1, 1)])
        arrays |= {
            f"{name}/pixels": inputs["pixel_values"][detr.SAMPLED],
            f"{name}/logits": outputs.logits,
            f"{name}/boxes": outputs.pred_boxes,
            f"{name}/labels": [model.config.id2label[index] for index in found["labels"].tolist()],
            f"{name}/scores": found["scores"],
            f"{name}/corners": found["boxes"],
        }
    np.savez_compressed(HERE / "detr.npz", **{name: np.asarray(each) for name, each in arrays.items()})


if __name__ == "__main__":
    main()
