"""Repositories as people really publish them, and some that nobody should."""

import json
import pickle
from pathlib import PurePosixPath, PureWindowsPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from desktop_vlm.errors import ModelError
from desktop_vlm.files import is_inside
from desktop_vlm.graph.weights import Checkpoint
from desktop_vlm.models import store
from tests.models import checkpoints
from tests.models.checkpoints import REPO, SHARDS, get, stop_half_way
from tests.support import tiny_model

INDEX = "model.safetensors.index.json"


def resharded(folder, *names):
    index = checkpoints.sharded(folder) / INDEX
    text = index.read_text()
    for old, new in zip(SHARDS, names, strict=False):
        text = text.replace(json.dumps(old), json.dumps(new))
        if is_inside(new):
            (folder / new).parent.mkdir(exist_ok=True)
            (folder / old).rename(folder / new)
    index.write_text(text)
    return folder


@pytest.mark.parametrize("by_id", [True, False])
def test_shards_may_have_any_names_that_the_index_lists(hub, tmp_path, by_id):
    folder = resharded(tmp_path / "model", "vision tower é.safetensors", "weights/part2.safetensors")
    (folder / "optimizer.safetensors").write_bytes(b"unwanted")
    hub.add(REPO, folder)
    bundle = get(REPO if by_id else folder)
    assert [path.name for path in bundle.weights] == ["vision tower é.safetensors", "part2.safetensors"]
    assert Checkpoint(bundle.weights).size(lambda _: True) == sum(x.size for x in tiny_model.weights().values())
    assert hub.downloads("optimizer.safetensors") == []


def test_an_oddly_named_shard_resumes(hub, tmp_path):
    hub.add(REPO, resharded(tmp_path / "model", "deep/a.safetensors"))
    stop_half_way(hub, "deep/a.safetensors")
    get()
    assert [bool(request.headers["Range"]) for request in hub.downloads("deep/a.safetensors")] == [False, True]


@pytest.mark.parametrize("by_id", [True, False])
@pytest.mark.parametrize("name", ["../x.safetensors", "/x.safetensors", "..\\x.safetensors", "pytorch_model.bin"])
def test_an_index_cannot_name_a_pickle_or_leave_its_folder(hub, tmp_path, name, by_id):
    hub.add(REPO, folder := resharded(tmp_path / "model", name))
    with pytest.raises(ModelError, match="not a safetensors file in its folder"):
        get(REPO if by_id else folder)
    assert hub.downloads(name) == []


class Marks:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.mark.parametrize("by_id", [True, False])
def test_pickles_and_code_are_refused_unopened(hub, tmp_path, by_id):
    folder, mark = tiny_model.write(tmp_path / "model"), tmp_path / "ran"
    (folder / "model.safetensors").unlink()
    (folder / "pytorch_model.bin").write_bytes(pickle.dumps(Marks(mark)))
    (folder / "modeling.py").write_text(f"open({str(mark)!r}, 'w')")
    (folder / "config.json").write_text(json.dumps({**tiny_model.config(), "auto_map": {"AutoModel": "modeling.M"}}))
    hub.add(REPO, folder)
    with pytest.raises(ModelError, match="save the model as safetensors"):
        get(REPO if by_id else folder)
    assert not mark.exists() and hub.downloads("pytorch_model.bin") == hub.downloads("modeling.py") == []


def too_large(_):
    raise ModelError("It does not fit.")


@pytest.mark.parametrize("lacking", ["tokenizer.json", "model.safetensors", "memory"])
def test_another_architecture_is_named_whatever_else_is_wrong(hub, tmp_path, lacking):
    folder = checkpoints.unsupported(tmp_path / "model")
    (folder / lacking).unlink(missing_ok=True)
    hub.add(REPO, folder)
    with pytest.raises(ModelError, match=r"qwen2_vl.*Supported: .*SmolVLM"):
        get(precheck=too_large)
    assert hub.downloads() == [] and not store.locate(REPO).folder.exists()


def test_an_adapter_is_told_to_be_merged(hub, tmp_path):
    (folder := tmp_path / "lora").mkdir()
    (folder / "adapter_config.json").write_text("{}")
    hub.add(REPO, folder)
    with pytest.raises(ModelError, match="Merge it"):
        get()


@given(st.lists(st.sampled_from(["..", ".", "/", "\\", "a", "C:", " ", "nul", "é"]), max_size=6).map("".join))
def test_a_name_that_is_inside_is_so_on_every_system(name):
    if is_inside(name):
        for path in (PurePosixPath(name), PureWindowsPath(name)):
            assert path.parts == tuple(name.split("/")) and not path.anchor and ".." not in path.parts
