from types import SimpleNamespace

import psutil
import pytest

import desktop_vlm
from desktop_vlm.backends import system
from desktop_vlm.models.fit import check_fit, recommended


@pytest.fixture
def memory(monkeypatch):
    return lambda free, total: monkeypatch.setattr(
        psutil, "virtual_memory", lambda: SimpleNamespace(available=int(free), total=int(total))
    )


def said_on_loading(model):
    said = []
    desktop_vlm.load(model, progress=said.append).close()
    return [(progress.stage, str(progress)) for progress in said if progress.stage in ("fit", "download")]


def test_the_fit_is_said_before_the_download(hub, memory):
    hub.add("owner/name")
    memory(2e9, 4e9)
    (stage, text), *rest = said_on_loading("owner/name")
    assert (stage, rest[0][0]) == ("fit", "download")
    assert "fits: 2.00 GB is free" in text


def test_a_model_that_can_never_fit_is_neither_downloaded_nor_loaded(hub, tiny, memory):
    hub.add("owner/name")
    memory(1e8, 2e8)
    for model in ("owner/name", tiny):
        with pytest.raises(desktop_vlm.Error, match="does not fit this computer's 200 MB"):
            desktop_vlm.load(model)
    assert not hub.downloads()


def test_a_tight_fit_is_a_warning_before_the_load(tiny, memory):
    memory(1e8, 4e9)
    ((_, text),) = said_on_loading(tiny)
    assert "only 100 MB is free. Close other programs" in text


def test_weights_published_in_32_bits_are_not_counted_twice(memory):
    memory(8e9, 8e9)
    for model in ("blip2-opt-2.7b", "owner/a-fine-tune-of-it"):
        said = []
        check_fit(15_000_000_000, "int8", said.append, model)
        assert "and fits" in str(said[0])
    memory(64e9, 64e9)
    check_fit(15_000_000_000, "int8", said.append, "blip2-opt-2.7b")
    assert "about 6." in str(said[-1])


@pytest.mark.parametrize(
    ("gigabytes", "cores", "set_aside", "expected"),
    [
        (2, 2, [], "smolvlm-256m"),
        (8, 2, [], "smolvlm-500m"),
        (64, 2, [], "smolvlm-500m"),
        (4, 16, [], "smolvlm-500m"),
        (16, 8, ["qwen3.5-2b"], "qwen3-vl-2b"),
        (32, 16, [], "qwen3-vl-4b"),
        (16, 8, ["qwen3.5-2b", "qwen3-vl-2b", "qwen3.5-0.8b"], "smolvlm-500m"),
    ],
)
def test_the_best_model_that_runs_with_ease_is_recommended(memory, monkeypatch, gigabytes, cores, set_aside, expected):
    memory(1e8, gigabytes * 1e9)
    monkeypatch.setattr(system, "cores", lambda: cores)
    assert recommended(set_aside) == expected
