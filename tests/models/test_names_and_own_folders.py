import json
import os
from pathlib import Path

import pytest

from desktop_vlm.decoding.vocabulary import Vocabulary
from desktop_vlm.errors import ModelError
from desktop_vlm.families.registry import open_family
from desktop_vlm.models import store
from tests.models import checkpoints
from tests.models.checkpoints import SHARDS, contents, get
from tests.support import tiny_model


@pytest.mark.parametrize("name", ["smolvlm-256m", "SmolVLM-256M", "huggingfacetb/smolvlm-256m-instruct"])
def test_every_spelling_of_a_catalogue_model_is_one_place(home, name):
    place = store.locate(name)
    assert (place.hub_id, place.folder) == ("HuggingFaceTB/SmolVLM-256M-Instruct", home / "models" / "smolvlm-256m")
    assert not place.is_installed and not home.exists()


@pytest.mark.parametrize("name", ["", "smol", "a/b/c", "../absent", "a/..b", "a--b/c", "a/b\n", "a\0/b", Path("a/b")])
def test_an_unknown_name_is_answered_with_the_choices(name):
    with pytest.raises(ModelError, match=r"Use one of smolvlm-500m, smolvlm-256m"):
        store.locate(name)


def test_a_folder_wins_over_a_hub_id_and_is_never_changed(hub, tiny, tmp_path, monkeypatch):
    folder = tiny_model.write(tmp_path / "owner" / "name")
    monkeypatch.chdir(tmp_path)
    assert get("owner/name", verify=True).weights == [folder.resolve() / "model.safetensors"]
    with pytest.raises(ModelError, match="never deletes"):
        store.remove("owner/name")
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == contents(tiny)
    assert hub.requests == []


def test_caches_follow_the_folder_and_its_files(tiny, tmp_path):
    folder = tiny_model.write(tmp_path / "mödel one")
    first = get(folder)
    assert get(f"{folder}{os.sep}.").key == first.key != get(tiny).key
    assert get(folder).fingerprint == first.fingerprint
    os.utime(folder / "model.safetensors", (1e9, 1e9))
    assert get(folder).fingerprint != first.fingerprint


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_settings_saved_on_windows_are_read(tmp_path, encoding):
    folder = checkpoints.sharded(tmp_path / "model")
    for path in folder.glob("*.json"):
        text = json.dumps(json.loads(path.read_bytes()), indent=2, ensure_ascii=False)
        path.write_text(text, encoding=encoding, newline="\r\n")
    assert [path.name for path in get(folder).weights] == SHARDS
    assert open_family(folder).placeholder == tiny_model.config()["image_token_id"]
    assert Vocabulary(folder / "tokenizer.json", []).encode("é\n") == [0xC3, 0xA9, 10]


@pytest.mark.parametrize(
    ("lacking", "words"),
    [
        (SHARDS[1], f"lacks {SHARDS[1]}"),
        ("model.safetensors.index.json", "safetensors form"),
        ("config.json", "missing"),
    ],
)
def test_an_incomplete_folder_is_told_what_it_lacks(tmp_path, lacking, words):
    folder = checkpoints.sharded(tmp_path / "model")
    (folder / lacking).unlink()
    with pytest.raises(ModelError, match=words):
        get(folder)
