import json
import shutil
from pathlib import Path

import pytest

from desktop_vlm.errors import DownloadError, ModelError
from desktop_vlm.models import store
from tests.models.checkpoints import REPO, contents, flip_last_bit, get, stop_half_way
from tests.support.hub import LISTING, WEIGHTS

# As format 1 stores a model, with no tensors and no vocabulary. Never rewrite it: a new format gets a new sample.
SAMPLE = Path(__file__).parents[1] / "samples" / "bundle-1"


@pytest.fixture(autouse=True)
def published(hub):
    hub.add(REPO)


@pytest.fixture
def sample(home):
    return shutil.copytree(SAMPLE, home / "models" / "samples--bundle-1")


def test_a_bundle_of_format_1_opens_and_verifies(hub, sample):
    assert get("samples/Bundle-1", verify=True).weights == [sample / WEIGHTS]
    assert store.installed_hub_ids() == ["samples/Bundle-1"] and hub.requests == []


def test_what_is_written_today_is_format_2(hub):
    revision = hub.add("samples/Bundle-1", SAMPLE)
    written = json.loads((get("samples/Bundle-1").folder / "bundle.json").read_bytes())
    assert written == {**json.loads((SAMPLE / "bundle.json").read_bytes()), "format": 2, "revision": revision}


@pytest.mark.parametrize("verify", [False, True])
def test_a_newer_format_is_refused_untouched(hub, sample, verify):
    (sample / "bundle.json").write_text('{"format": 99}')
    with pytest.raises(ModelError, match="newer Desktop VLM"):
        get("samples/Bundle-1", verify=verify)
    assert contents(sample) == contents(SAMPLE) and (sample / "bundle.json").read_text() == '{"format": 99}'
    assert hub.requests == []


def test_a_newer_format_does_not_hide_the_other_models(sample):
    (sample / "bundle.json").write_text('{"format": 99}')
    get()
    assert store.installed_hub_ids() == [REPO]


@pytest.mark.parametrize(
    "text", ["", "[]", '{"format": 1', '{"format": 1}', '{"format": 1, "hub_id": "a/b", "revision": "", "files": {}}']
)
def test_a_damaged_manifest_is_written_again_without_fetching_the_weights(hub, text):
    manifest = get().folder / "bundle.json"
    good = manifest.read_bytes()
    manifest.write_text(text)
    assert not store.locate(REPO).is_installed
    get()
    assert manifest.read_bytes() == good and len(hub.downloads()) == 1


@pytest.mark.parametrize("change", [{"checksum": 5}, {"checksum": "md5:00"}, {"size": "9"}])
def test_a_manifest_with_a_wrong_field_is_written_again(hub, change):
    manifest = get().folder / "bundle.json"
    good = manifest.read_bytes()
    document = json.loads(good)
    document["files"][WEIGHTS] |= change
    manifest.write_text(json.dumps(document))
    assert not store.locate(REPO).is_installed
    get(verify=True)
    assert manifest.read_bytes() == good and len(hub.downloads()) == 1


def test_a_shortened_file_is_noticed_without_verifying(tiny):
    get().weights[0].write_bytes(b"short")
    assert contents(get().folder) == contents(tiny)


@pytest.mark.parametrize("sized", [True, False])
@pytest.mark.parametrize("name", [WEIGHTS, "tokenizer.json"])
def test_verifying_replaces_the_damaged_file_alone(hub, tiny, name, sized):
    hub.gives_metadata = sized
    flip_last_bit(get().folder / name)
    hub.requests.clear()
    assert contents(get(verify=True).folder) == contents(tiny)
    assert [request.name for request in hub.requests if request.method == "GET"] == [LISTING, name]


def test_damage_that_could_not_be_repaired_is_not_forgotten(hub, tiny):
    flip_last_bit(get().weights[0])
    hub.refusal = 503
    with pytest.raises(DownloadError):
        get(verify=True)
    hub.refusal = None
    assert contents(get().folder) == contents(tiny)


def test_removal_takes_the_model_and_its_graphs_and_no_other(hub, tiny):
    hub.add("owner/other")
    bundle, other = get(), get("owner/other")
    for each in (bundle, other):
        each.cache.mkdir(parents=True)
        (each.cache / "graph").write_text("built")
    assert store.remove(REPO) is True
    assert not bundle.folder.exists() and not bundle.cache.exists()
    assert contents(other.folder) == contents(tiny) and (other.cache / "graph").exists()
    assert store.remove(REPO) is False


def test_removal_takes_a_partial_download(hub):
    stop_half_way(hub)
    assert store.remove(REPO) and not store.locate(REPO).folder.exists()


def test_removal_takes_the_graphs_of_a_model_deleted_by_hand():
    bundle = get()
    bundle.cache.mkdir(parents=True)
    shutil.rmtree(bundle.folder)
    assert store.remove(REPO) and not bundle.cache.exists()
