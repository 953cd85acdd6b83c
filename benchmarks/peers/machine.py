"""The most that this machine can do, and the least that the model asks of it."""

import json
import os
import sys
from pathlib import Path

import setup
from json_child import JsonChild

from desktop_vlm.backends import system

from .engine import threads


def start_probe() -> JsonChild:
    """Its replies are this moment's rates. It has the environment of the app's child, and so the same pages."""
    return JsonChild([sys.executable, setup.HERE / "limits.py", str(threads())], system.tuned(os.environ))


def demands(weights: Path) -> dict[str, float]:
    """Operations to encode a tile and to read a token, and weights used to write one. Linear layers and attention."""
    config = json.loads((weights / "config.json").read_bytes())
    text = config["text_config"]
    vision = {"num_hidden_layers": 12, "intermediate_size": 3072} | config["vision_config"]  # left out if default
    patches, width = (vision["image_size"] // vision["patch_size"]) ** 2, vision["hidden_size"]
    layer = 2 * patches * width * (4 * width + 2 * vision["intermediate_size"]) + 4 * patches**2 * width
    hidden = text["hidden_size"]
    keys = hidden * text["num_key_value_heads"] // text["num_attention_heads"]
    body = text["num_hidden_layers"] * hidden * (2 * hidden + 2 * keys + 3 * text["intermediate_size"])
    return {
        "tile": layer * vision["num_hidden_layers"],
        "token": 2 * body,
        "weights": body + hidden * text["vocab_size"],
    }
