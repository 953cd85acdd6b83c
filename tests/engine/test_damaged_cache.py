"""Damage anywhere in the cache, with dates kept, ends in the right answer: that of transformers."""

import os
import random
import shutil
from dataclasses import replace

import numpy as np
import pytest

import desktop_vlm
from desktop_vlm import paths
from desktop_vlm.backends.devices import DEVICES
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine import graphs, integrity
from desktop_vlm.engine.compiled import CompiledModels
from desktop_vlm.engine.engine import Engine
from desktop_vlm.engine.messages import Load
from desktop_vlm.models import store
from desktop_vlm.progress import unreported
from desktop_vlm.worker.device_check_cache import DeviceCheckResult, DeviceChoice
from desktop_vlm.worker.device_selection import DeviceSelector
from tests.support import pictures
from tests.support.engines import cases
from tests.support.tiny_families import write_model

KINDS = ["flipped bit", "zeroed block", "cut short"]
GPU = DeviceChoice("openvino:gpu", "int8")


def damage(path, kind, seed=0):
    """Returns what the file now holds. It is a new file, as this process may have the old one mapped."""
    data, state = bytearray(path.read_bytes()), path.stat()
    at = random.Random(f"{kind} {len(data)} {seed}").choice(np.flatnonzero(np.frombuffer(data, np.uint8)))
    if kind == "flipped bit":
        data[at] ^= 1
    elif kind == "zeroed block":
        data[at : at + 4096] = bytes(len(data[at : at + 4096]))
    else:
        del data[at:]
    path.unlink()
    path.write_bytes(data)
    os.utime(path, ns=(state.st_atime_ns, state.st_mtime_ns))
    return data


def start(folder, device="cpu"):
    return Engine(Load(store.get(folder, Cancel()), device, "f32", cache=True), Cancel(), lambda _: None)


def is_right(engine, name="smolvlm"):
    case = cases(name)[0]
    return case.answer(engine)[1] == case.expected["tokens"]


def cached(home):
    return sorted(path for path in home.glob("cache/**/*") if path.is_file())


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("name", "device"), [("blip2-flan-t5", "cpu"), pytest.param("smolvlm", "openvino", marks=pytest.mark.exhaustive)]
)
def test_each_cached_file_is_made_again(tmp_path, home, name, device, kind):
    model = write_model(name, tmp_path / "model")
    assert is_right(start(model, device), name)
    names = {path.suffix or path.name for path in cached(home)}
    assert {".onnx", ".bin", "checksums", *[".blob"] * (device == "openvino")} <= names
    assert any(paths.features().iterdir())
    for index in range(len(cached(home))):  # some get new names as they are made again
        if (path := cached(home)[index]).name != "source":  # which only tells whose graphs may be cleared
            damaged = damage(path, kind, index)
            assert is_right(start(model, device), name), path
            assert not path.exists() or path.read_bytes() != damaged, path


@pytest.mark.parametrize("at", [0, 99, 100, 249])
def test_a_file_is_checked_to_its_last_byte(tmp_path, monkeypatch, at):
    monkeypatch.setattr(integrity, "_CHUNK", 100)
    (tmp_path / "file").write_bytes(data := bytearray(250))
    assert integrity.ChecksumList.write(tmp_path, ["file"], Cancel()) == integrity.ChecksumList.verified(
        tmp_path, Cancel()
    )
    data[at] = 1
    (tmp_path / "file").write_bytes(data)
    assert integrity.ChecksumList.verified(tmp_path, Cancel()) is None


@pytest.mark.parametrize("then", ["found at the next start", "deleted by hand"])
def test_features_of_graphs_that_were_damaged_while_in_use_do_not_outlive_them(tiny, home, monkeypatch, then):
    start(tiny)
    (weights,) = home.glob("cache/graphs/*/*/encoder-*/weights.bin")
    lists = {folder: integrity.ChecksumList.verified(folder, Cancel()) for folder in weights.parents[1].iterdir()}
    weights.write_bytes(bytes(weights.stat().st_size))
    with monkeypatch.context() as patch:  # as for a process that started before the damage
        patch.setattr(integrity.ChecksumList, "verified", lambda folder, _: lists[folder])
        assert not is_right(start(tiny))
    spoiled = set(paths.features().iterdir())
    assert spoiled
    if then == "deleted by hand":
        shutil.rmtree(weights.parent)
    assert is_right(start(tiny))
    if then == "found at the next start":
        assert not any(path.exists() for path in spoiled)


def test_an_intact_cache_is_used_as_it_is(tiny, home):
    def files():
        return {path: path.stat().st_ino for path in cached(home)}

    assert is_right(start(tiny, "openvino"))
    before = files()
    engine = start(tiny, "openvino")
    engine.networks = replace(engine.networks, encoder=None)  # so the features must come from the disk
    assert is_right(engine)
    assert engine.networks.decoder._request.get_compiled_model().get_property("LOADED_FROM_CACHE")
    assert files() == before


def test_a_runtime_is_not_given_compiled_files_that_no_checksum_list_names(tmp_path):
    def files_seen(folder):
        folder.mkdir(exist_ok=True)
        seen = [path.name for path in folder.glob("*.blob")]
        (folder / "whole.blob").write_bytes(b"compiled")
        return seen

    def reopen():
        site = DEVICES[GPU.device].site_for_export("decoder")
        return CompiledModels("key", Cancel(), unreported).open("decoder", site, tmp_path, files_seen)

    assert reopen() == []
    (tmp_path / "decoder-GPU" / "left by a kill.blob").write_bytes(b"comp")
    assert reopen() == ["whole.blob"]


def selector(model):
    return DeviceSelector(store.get(model, Cancel()), "auto", "auto")


def test_a_damaged_verdict_or_known_answer_is_found_again_and_not_held_against_the_device(fault_injector, tiny, home):
    fault_injector.set(delays={})
    assert selector(tiny).check(GPU, Cancel(), unreported).speed
    for name in ("known-answer", "openvino-gpu-int8"):
        (path,) = home.glob(f"cache/graphs/*/*/checks/{name}")
        damage(path, "flipped bit")
        assert GPU in selector(tiny).unchecked()
        with desktop_vlm.load(tiny, device=GPU.device) as model:
            assert model.chat(pictures.noise()).ask("What?", max_tokens=2).device == GPU.device


def test_an_installed_program_does_not_trust_verdicts_from_before_the_check_of_batches(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(graphs, "__file__", str(tmp_path / "no sources" / "engine" / "graphs.py"))
    monkeypatch.setattr(graphs, "recipe", graphs.recipe.__wrapped__)
    with monkeypatch.context() as patch:
        patch.setattr(graphs, "_FORMAT", 1)
        selector(tiny).check_cache.put(GPU, DeviceCheckResult("Old Graphics", "a fault"))
        assert GPU not in selector(tiny).unchecked()
    assert GPU in selector(tiny).unchecked()


def test_settings_that_were_gathered_from_two_folders_are_copied_again(tmp_path, home):
    model = write_model("smolvlm", tmp_path / "model")
    (model / "config").mkdir()
    (model / "tokenizer.json").rename(model / "config" / "tokenizer.json")
    copies = {path: path.read_bytes() for path in store.get(model, Cancel()).settings.iterdir()}
    assert copies and set(copies) <= set(cached(home))
    for path in copies:
        damage(path, "flipped bit")
    assert is_right(start(model))
    assert {path: path.read_bytes() for path in copies} == copies
