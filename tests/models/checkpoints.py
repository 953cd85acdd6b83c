"""Variations on the tiny model, and ways to compare what was stored with what was published."""

import json

from safetensors.numpy import save_file

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Cancelled
from desktop_vlm.models import store
from tests.support import tiny_model

REPO = "owner/Tiny"
SHARDS = ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"]


class RecordedSleeps(Cancel):
    """Notes how long it is asked to sleep, and does not."""

    def __init__(self):
        super().__init__()
        self.waits = []

    def sleep(self, seconds):
        self.waits.append(seconds)


def get(model=REPO, **options):
    return store.get(model, RecordedSleeps(), **options)


def stop_half_way(hub, name="model.safetensors"):
    """Leave a download of REPO with some of `name` on disk."""
    cancel = Cancel()
    hub.fail("cut", name=name)
    try:
        store.get(REPO, cancel, lambda progress: progress.stage == "retry" and cancel.set())
    except Cancelled:
        return
    raise AssertionError("the download went on")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != "bundle.json"}


def flip_last_bit(path):
    """In place, as a failing disk would, so that every link to the file is damaged."""
    content = path.read_bytes()
    with path.open("r+b") as file:
        file.write(content[:-1] + bytes([content[-1] ^ 1]))


def retrained(folder):
    return tiny_model.write(folder, tensors={name: -tensor for name, tensor in tiny_model.weights().items()})


def sharded(folder):
    (tiny_model.write(folder) / "model.safetensors").unlink()
    tensors = tiny_model.weights()
    places = {name: SHARDS[index % 2] for index, name in enumerate(tensors)}
    for shard in SHARDS:
        save_file({name: tensors[name] for name in tensors if places[name] == shard}, folder / shard)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
    return folder


def unsupported(folder):
    (tiny_model.write(folder) / "config.json").write_text('{"model_type": "qwen2_vl"}')
    return folder
