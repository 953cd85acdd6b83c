"""Expected values that tests/reference/write.py took from transformers."""

import json
from pathlib import Path

import numpy as np

_FOLDER = Path(__file__).parents[1] / "reference"
REAL = json.loads((_FOLDER / "smolvlm-256m.json").read_bytes())
TINY = dict(np.load(_FOLDER / "tiny.npz"))
FAMILIES = json.loads((_FOLDER / "families.json").read_bytes())
FAMILY_ARRAYS = dict(np.load(_FOLDER / "families.npz"))
SAMPLED = slice(33, 65)  # the part of the tiny vocabulary whose logits were kept
