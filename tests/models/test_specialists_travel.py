"""A specialist has neither a tokenizer nor a decoder, and is stored and carried like any other model."""

import json

import numpy as np
import pytest
from safetensors.numpy import save_file

from desktop_vlm.cancel import Cancel
from desktop_vlm.models import importing, inventory, packing, storage, store
from desktop_vlm.progress import unreported
from tests.models.checkpoints import contents, get
from tests.support.hub import WEIGHTS
from tests.support.processes import cli

HUB_ID = "facebook/detr-resnet-50"


@pytest.fixture
def published(hub, tmp_path):
    """Its weights are never run."""
    (folder := tmp_path / "published").mkdir()
    (folder / "config.json").write_text(json.dumps({"model_type": "detr", "id2label": {"0": "cat"}}))
    (folder / "preprocessor_config.json").write_text("{}")
    save_file({"bias": np.arange(4, dtype=np.float32)}, folder / WEIGHTS)
    hub.add(HUB_ID, folder)
    hub.add("owner/detector", folder)
    return folder


@pytest.mark.parametrize("name", ["detr-resnet-50", "owner/detector"])
def test_it_is_downloaded_carried_moved_and_removed(hub, published, tmp_path, name):
    assert contents(get(name).folder) == contents(published)
    hub.requests.clear()
    packing.export_model(store.locate(name), tmp_path / "a.vlm", Cancel(), unreported)
    assert store.remove(name)
    importing.import_model(tmp_path / "a.vlm", Cancel(), unreported)
    moved = storage.move_storage(tmp_path / "drive", Cancel(), unreported)
    folder = get(name, verify=True).folder
    assert folder.is_relative_to(moved) and contents(folder) == contents(published) and not hub.requests
    assert store.remove(name) and not folder.exists()


def test_its_own_folder_is_carried(published, tmp_path):
    packing.export_model(store.locate(published), tmp_path / "a.vlm", Cancel(), unreported)
    place = importing.import_model(tmp_path / "a.vlm", Cancel(), unreported)
    assert contents(place.folder) == contents(published) and inventory.task_at(place) == "objects"


@pytest.mark.parametrize("name", ["detr-resnet-50", "owner/detector"])
@pytest.mark.parametrize("action", ["export", "publish"])
def test_it_is_refused_as_onnx(hub, published, tmp_path, monkeypatch, action, name):
    monkeypatch.setenv("HF_TOKEN", hub.write_token)
    arguments = (tmp_path / "out", "--onnx") if action == "export" else ("me/copy",)
    assert "only chat models can be exported as ONNX" in cli("models", action, name, *arguments, status=1).stderr
    assert not (tmp_path / "out").exists() and all(request.method != "POST" for request in hub.requests)
    assert name == "owner/detector" or not hub.requests  # the catalogue says what it is
