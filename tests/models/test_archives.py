"""Export to one file, and import of it."""

import errno
import json
import os
import pickle
import random
import shutil
import stat
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest

import desktop_vlm
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Cancelled, ModelError, StorageError
from desktop_vlm.models import importing, packing, storage, store
from desktop_vlm.progress import unreported
from tests.models.checkpoints import REPO, flip_last_bit, get, retrained, sharded, unsupported
from tests.support import pictures, tiny_model
from tests.support.model_files import CARRIED, files_of, write
from tests.support.processes import COMMAND, cli

SAMPLES = Path(__file__).parents[1] / "samples"


def install(path, **options):
    return importing.import_model(path, Cancel(), unreported, **options)


def export(model, path):
    packing.export_model(store.locate(model), path, Cancel(), unreported)
    return path


def held(place):
    return {name: data for name, data in files_of(place.folder).items() if name != "bundle.json"}


def refused(path, message, tmp_path):
    """Nothing is left anywhere, but for the lock."""

    def everything():
        return {path for path in tmp_path.rglob("*") if path.is_file() and path.suffix != ".lock"}

    before = everything()
    with pytest.raises(ModelError, match=message):
        install(path)
    assert everything() == before


def test_a_model_is_carried_to_a_computer_that_asks_the_hub_nothing(hub, tiny, tmp_path, monkeypatch):
    hub.add("HuggingFaceTB/SmolVLM-256M-Instruct")
    cli("models", "export", "smolvlm-256m", tmp_path / "é.vlm")
    hub.requests.clear()
    monkeypatch.setenv("DESKTOP_VLM_HOME", str(tmp_path / "laptop"))
    assert "Imported smolvlm-256m" in cli("models", "import", tmp_path / "é.vlm").stderr
    assert held(store.locate("smolvlm-256m")) == files_of(tiny)
    with desktop_vlm.load("smolvlm-256m", device="cpu") as model:
        assert model.chat(pictures.noise()).ask("What?", max_tokens=2).new_tokens == 2
    assert not hub.requests


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_an_import_opens_no_internet_socket(tiny, tmp_path):
    command = [*COMMAND, "models", "import", write(tmp_path / "a.vlm", files_of(tiny))]
    subprocess.run(["strace", "-f", "-e", "trace=%network", "-o", tmp_path / "trace", *command], check=True)
    assert "AF_INET" not in (tmp_path / "trace").read_text()


def test_the_sample_of_format_1_imports():
    place = install(SAMPLES / "model-1.vlm")
    assert (place.name, place.is_installed) == ("samples/Bundle-1", True)
    written, sample = files_of(place.folder), files_of(SAMPLES / "bundle-1")
    assert json.loads(written.pop("bundle.json")) == json.loads(sample.pop("bundle.json")) | {"format": 2}
    assert written == sample


def test_an_own_folder_travels_without_its_code_and_never_takes_the_place_of_a_namesake(tmp_path):
    first, second = sharded(tmp_path / "a" / "Modèle final"), retrained(tmp_path / "b" / "Modèle final")
    expected = files_of(first)
    for name in ("modeling.py", "optimizer.pt", "notes.txt"):
        (first / name).write_text("private")
    one, other = install(export(first, tmp_path / "1.vlm")), install(export(second, tmp_path / "2.vlm"))
    assert one.name.startswith("_own/modele-final-")
    assert (held(one), held(other)) == (expected, files_of(second))
    assert store.get(one.name, Cancel(), verify=True).folder == one.folder


def test_files_in_a_subfolder_travel(tiny, tmp_path):
    files = {("" if name.endswith("tensors") else "config/") + name: data for name, data in files_of(tiny).items()}
    place = install(write(tmp_path / "a.vlm", files))
    export(CARRIED, tmp_path / "b.vlm")
    store.remove(CARRIED)
    assert held(install(tmp_path / "b.vlm")) == files
    assert place.is_installed


def test_sizes_past_the_old_zip_limit_travel(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 1000)  # stands for 4 GB
    assert held(install(export(tiny, tmp_path / "a.vlm"))) == files_of(tiny)


@pytest.mark.parametrize(
    "name",
    [
        *("../x.json", "onnx/../../x.json", "{}/x.json", "C:/x.json", "C:x.json", "..\\x.json", "a.json:b.json"),
        *("NUL.json", "onnx/com1.onnx", "aux/x.json", "x.json.", "x.json ", "a\n.json", "a//b.json", "BUNDLE~1.json"),
        *("Bundle.json", "bundle.json/x.json", "modeling.py", "pytorch_model.bin", "a.pkl", "a.pt", "a.so", "a.dll"),
    ],
)
def test_a_name_that_is_no_plain_data_file_is_refused(tiny, tmp_path, name):
    refused(write(tmp_path / "a.vlm", {**files_of(tiny), name.format(tmp_path): b"{}"}), "no part of a model", tmp_path)


@pytest.mark.parametrize(
    "hub_id", ["..", "../..", "a/..", "{}", "a/b/c", "smolvlm-500m", "", "nul.a/b", "a\0/b", "a--b/c"]
)
def test_a_name_that_is_no_hub_id_is_refused(tiny, tmp_path, hub_id):
    refused(write(tmp_path / "a.vlm", files_of(tiny), hub_id=hub_id.format(tmp_path)), "no hub id", tmp_path)


def member(name, **fields):
    info = zipfile.ZipInfo(name)
    for field, value in fields.items():
        setattr(info, field, value)
    return info


@pytest.mark.parametrize(
    ("listed", "stored", "message"),
    [
        ({"x.json": b"/"}, [(member("x.json", external_attr=stat.S_IFLNK << 16), b"/")], "is a link"),
        (
            {"x.json": bytes(10**6)},
            [(member("x.json", compress_type=zipfile.ZIP_DEFLATED), bytes(10**6))],
            "compressed",
        ),
        ({}, [("config.json", b"{}")], "two files of one name"),
        ({"Config.json": b"{}"}, [("Config.json", b"{}")], "two files of one name"),
        ({"config.json/a.json": b"{}"}, [("config.json/a.json", b"{}")], "two files of one name"),
        ({}, [("x.json", b"{}")], "not those that its index lists"),
        ({"x.json": b"{}"}, [], "not those that its index lists"),
        ({"x.json": b"{}"}, [("x.json", b"{ }")], "not those that its index lists"),
        ({"x.json": b"{}"}, [("x.json", b"[]")], "does not match its checksum"),
        ({}, [(f"{number}.json", b"") for number in range(1000)], "more than 1,000 files"),
        ({"x.safetensors": pickle.dumps([])}, [("x.safetensors", pickle.dumps([]))], "not what its name says"),
    ],
)
def test_members_that_are_not_as_listed_are_refused(tiny, tmp_path, listed, stored, message):
    files = files_of(tiny)
    refused(write(tmp_path / "a.vlm", {**files, **listed}, [*files.items(), *stored]), message, tmp_path)


def test_what_cannot_run_is_refused_before_its_weights_are_copied(tmp_path):
    files, seen = files_of(unsupported(tmp_path / "other")), []
    with pytest.raises(ModelError, match=r"qwen2_vl, is not supported\. Supported: "):
        importing.import_model(write(tmp_path / "a.vlm", files), Cancel(), seen.append)
    assert seen[-1].done == seen[-1].total - len(files["model.safetensors"])


def test_other_files_are_told_apart(tiny, tmp_path):
    files = files_of(tiny)
    refused(write(tmp_path / "a.vlm", files, format=3), "newer Desktop VLM", tmp_path)
    refused(write(tmp_path / "a.vlm", files, revision="../x"), "index cannot be read", tmp_path)
    refused(write(tmp_path / "a.vlm", files, hub_id=5), r"a\.vlm .*index cannot be read.*hub_id.*export it", tmp_path)
    refused(
        write(tmp_path / "a.vlm", {k: v for k, v in files.items() if k.endswith("json")}), "set of weights", tmp_path
    )
    refused(tiny / "config.json", "not a model file", tmp_path)
    refused(tiny, "not a model file", tmp_path)
    refused(tmp_path / "absent.vlm", "Cannot read absent.vlm", tmp_path)


def test_any_cut_or_changed_byte_gives_a_message_or_the_same_model(tmp_path):
    whole, chance = (SAMPLES / "model-1.vlm").read_bytes(), random.Random(0)
    expected, refusals = held(install(SAMPLES / "model-1.vlm")), 0
    for _ in range(300):
        at = chance.randrange(len(whole))
        changed = whole[:at] + bytes([whole[at] ^ chance.randrange(1, 256)]) + whole[at + 1 :]
        (tmp_path / "a.vlm").write_bytes(chance.choice([whole[:at], changed, changed]))
        try:
            install(tmp_path / "a.vlm")
        except ModelError:
            refusals += 1
        assert held(store.locate("samples/Bundle-1")) == expected
    assert refusals > 200


def test_the_same_model_repairs_and_another_version_replaces_only_when_told(tiny, tmp_path):
    place = install(write(tmp_path / "a.vlm", files_of(tiny)))
    edition = store.get(CARRIED, Cancel()).fingerprint
    install(tmp_path / "a.vlm")
    assert store.get(CARRIED, Cancel()).fingerprint == edition  # so its graphs still count
    flip_last_bit(place.folder / "model.safetensors")
    assert held(install(tmp_path / "a.vlm")) == files_of(tiny)
    newer = files_of(retrained(tmp_path / "newer"))
    assert "--replace" in cli("models", "import", write(tmp_path / "b.vlm", newer), status=1).stderr
    assert held(place) == files_of(tiny)
    assert held(install(tmp_path / "b.vlm", replace=True)) == newer


def test_a_cancel_or_a_full_disk_leaves_the_installed_copy(tiny, tmp_path, home, monkeypatch):
    place, cancel = install(write(tmp_path / "a.vlm", files_of(tiny))), Cancel()
    newer = write(tmp_path / "b.vlm", files_of(retrained(tmp_path / "newer")))
    with pytest.raises(Cancelled):
        importing.import_model(
            newer, cancel, lambda progress: progress.done == progress.total and cancel.set(), replace=True
        )
    monkeypatch.setattr(os, "fsync", lambda _: (_ for _ in ()).throw(OSError(errno.ENOSPC, "full")))
    with pytest.raises(StorageError, match="is full"):
        install(newer, replace=True)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(StorageError, match="Not enough disk space"):
        install(newer, replace=True)
    assert held(place) == files_of(tiny)
    assert list((home / "models").iterdir()) == [place.folder]


KILLED = """
import os, sys
from pathlib import Path
from desktop_vlm.cancel import Cancel
from desktop_vlm.models.importing import import_model
sys.addaudithook(lambda event, args: event == sys.argv[2] and str(args[0]).endswith(sys.argv[3]) and os._exit(9))
import_model(Path(sys.argv[1]), Cancel(), lambda _: None, replace=True)
"""


@pytest.mark.parametrize("moment", [("open", "model.safetensors"), ("os.rename", "new")])
def test_after_a_kill_the_old_copy_is_there_and_nothing_else(tiny, tmp_path, home, moment):
    place = install(write(tmp_path / "a.vlm", files_of(tiny)))
    newer = write(tmp_path / "b.vlm", files_of(retrained(tmp_path / "newer")))
    assert subprocess.run([sys.executable, "-c", KILLED, newer, *moment]).returncode == 9
    assert (home / "models" / ".importing").exists()
    storage.tidy()
    assert held(place) == files_of(tiny)
    assert list((home / "models").iterdir()) == [place.folder]


def test_an_export_that_fails_leaves_the_earlier_file(hub, tmp_path):
    hub.add(REPO)
    folder, cancel, out = get().folder, Cancel(), tmp_path / "out"
    out.mkdir()
    earlier = export(REPO, out / "a.vlm").read_bytes()
    with pytest.raises(Cancelled):
        packing.export_model(store.locate(REPO), out / "a.vlm", cancel, lambda _: cancel.set())
    flip_last_bit(folder / "model.safetensors")
    with pytest.raises(ModelError, match=r"model\.safetensors of owner/Tiny is damaged"):
        export(REPO, out / "a.vlm")
    assert files_of(out) == {"a.vlm": earlier}


def test_an_export_overwrites_nothing_else(tmp_path):
    folder = tiny_model.write(tmp_path / "own")
    before = files_of(folder)
    for path, message in (
        (folder / "config.json", "left alone"),
        (folder, "is a folder"),
        (folder / "x/y", "no folder"),
    ):
        with pytest.raises(StorageError, match=message):
            export(folder, path)
    assert files_of(folder) == before


def test_an_onnx_export_travels_and_answers(tiny, tmp_path):
    assert "goes with --onnx" in cli("models", "export", tiny, tmp_path / "x", "--precision", "f32", status=2).stderr
    cli("models", "export", tiny, tmp_path / "graphs", "--onnx")
    place = install(export(tmp_path / "graphs", tmp_path / "a.vlm"))
    assert any(name.startswith("onnx/") for name in held(place))
    assert held(place).items() <= files_of(tmp_path / "graphs").items()
    with desktop_vlm.load(place.name, device="cpu") as model:
        assert model.chat(pictures.noise()).ask("What?", max_tokens=2).new_tokens == 2
