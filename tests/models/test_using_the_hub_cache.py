import errno
import shutil
from pathlib import Path

import huggingface_hub
import pytest

from desktop_vlm.errors import ModelError
from desktop_vlm.models import store
from tests.models import checkpoints
from tests.models.checkpoints import REPO, contents, flip_last_bit, get
from tests.support.hub import WEIGHTS


def cache(hub, folder, names=None):
    """Publish `folder`, and let huggingface_hub itself download it. Returns the snapshot."""
    hub.add(REPO, folder)
    files = [huggingface_hub.hf_hub_download(REPO, name, endpoint=hub.url) for name in names or contents(folder)]
    hub.requests.clear()
    return Path(files[0]).parent


def refuse(*_):
    raise OSError(errno.EPERM, "Operation not permitted")


def test_a_cached_model_needs_no_request_and_is_stored_once(hub, tiny):
    snapshot = cache(hub, tiny)
    bundle = get()
    assert hub.requests == []
    assert bundle.weights[0].samefile(snapshot / WEIGHTS)
    shutil.rmtree(snapshot.parents[1])
    assert contents(get(verify=True).folder) == contents(tiny) and hub.requests == []


def test_cached_weights_are_used_when_the_settings_must_be_fetched(hub, tiny):
    snapshot = cache(hub, tiny, [WEIGHTS])
    bundle = get()
    assert contents(bundle.folder) == contents(tiny)
    assert hub.downloads() == [] and bundle.weights[0].samefile(snapshot / WEIGHTS)


def test_cached_weights_of_an_older_revision_are_not_mixed_in(hub, tiny, tmp_path):
    cache(hub, tiny, [WEIGHTS])
    hub.add(REPO, newer := checkpoints.retrained(tmp_path / "newer"))
    assert contents(get().folder) == contents(newer)


def test_a_cache_that_lacks_a_needed_setting_is_made_up_from_the_hub(hub, tiny):
    cache(hub, tiny, ["config.json", "tokenizer.json", WEIGHTS])
    assert contents(get().folder) == contents(tiny)
    assert hub.downloads() == []


def test_damaged_cached_weights_are_passed_over(hub, tiny):
    snapshot = cache(hub, tiny)
    if not (snapshot / WEIGHTS).is_symlink():
        pytest.skip("a cache without links holds no checksums")
    flip_last_bit(snapshot / WEIGHTS)
    assert contents(get().folder) == contents(tiny)


@pytest.mark.parametrize("sized", [True, False])
def test_repair_does_not_take_the_same_damage_back_from_a_cache_without_links(hub, tiny, sized):
    snapshot = cache(hub, tiny)
    for name, content in contents(tiny).items():  # as on Windows
        (snapshot / name).unlink()
        (snapshot / name).write_bytes(content)
    hub.gives_metadata = sized
    flip_last_bit(get().weights[0])
    assert contents(get(verify=True).folder) == contents(tiny)


def test_a_lost_file_comes_back_from_the_cache(hub, tiny):
    cache(hub, tiny)
    get().weights[0].unlink()
    assert contents(get().folder) == contents(tiny) and hub.requests == []


@pytest.mark.parametrize("refused", [["hardlink_to"], ["hardlink_to", "symlink_to"]])
def test_a_cache_on_another_disk_is_still_used(hub, tiny, monkeypatch, refused):
    cache(hub, tiny)
    for link in refused:
        monkeypatch.setattr(Path, link, refuse)
    assert contents(get().folder) == contents(tiny) and hub.requests == []


def test_an_unreadable_cache_is_passed_over(hub, tiny):
    snapshot = cache(hub, tiny)
    shutil.rmtree(snapshot.parent)
    snapshot.parent.write_text("not a folder")
    assert contents(get().folder) == contents(tiny)


def test_removal_leaves_the_cache_alone(hub, tiny):
    snapshot = cache(hub, tiny)
    get()
    assert store.remove(REPO)
    assert contents(snapshot) == contents(tiny)


def test_a_cached_model_of_another_architecture_is_not_installed(hub, tmp_path):
    cache(hub, checkpoints.unsupported(tmp_path / "other"))
    with pytest.raises(ModelError, match="not supported"):
        get()
    assert store.installed_hub_ids() == []
