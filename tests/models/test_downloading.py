from concurrent.futures import ThreadPoolExecutor

import pytest

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Cancelled, DownloadError, ModelError
from desktop_vlm.models import store
from tests.models import checkpoints
from tests.models.checkpoints import REPO, SHARDS, RecordedSleeps, contents, get, stop_half_way
from tests.support import tiny_model
from tests.support.hub import LISTING, WEIGHTS, Hub


@pytest.fixture(autouse=True)
def published(hub):
    hub.add(REPO)


def ranges(hub):
    return [request.headers["Range"] for request in hub.downloads()]


def test_a_model_arrives_as_published(tiny, home):
    bundle = get()
    assert contents(bundle.folder) == contents(tiny)
    assert bundle.weights == [home / "models" / "owner--tiny" / WEIGHTS]
    assert store.installed_hub_ids() == [REPO]


def test_a_catalogue_name_fetches_its_repository(hub, tiny):
    hub.add("HuggingFaceTB/SmolVLM-256M-Instruct")
    assert contents(get("smolvlm-256m").folder) == contents(tiny)


def test_code_and_pickles_are_left_on_the_hub(hub, tiny, tmp_path):
    folder = tiny_model.write(tmp_path / "cluttered")
    for name in ("modeling.py", "pytorch_model.bin", "training_args.bin"):
        (folder / name).write_text("unwanted")
    hub.add(REPO, folder)
    assert contents(get().folder) == contents(tiny)


@pytest.mark.parametrize("sized", [True, False])
def test_progress_counts_real_bytes(hub, tiny, sized):
    hub.gives_metadata = sized
    total, seen = sum(map(len, contents(tiny).values())), []

    def note(progress):
        if progress.stage == "download":
            on_disk = sum(map(len, contents(store.locate(REPO).folder).values()))
            seen.append((progress.done, on_disk, progress.total))

    get(report=note)
    done, on_disk, totals = zip(*seen, strict=True)
    assert done == on_disk == tuple(sorted(done))
    assert done[-1] == total and len(set(done)) > len(contents(tiny))
    assert set(totals) == {total if sized else 0}


def test_an_installed_model_makes_no_request(hub):
    first = get()
    hub.requests.clear()
    assert get() == get(verify=True) == first
    assert hub.requests == []


@pytest.mark.parametrize(("name", "share"), [(LISTING, 0), (WEIGHTS, 0), (WEIGHTS, 0.5)])
def test_cancel_does_not_wait_for_a_silent_server(hub, tiny, monkeypatch, name, share):
    for timeout in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
        monkeypatch.setattr(f"huggingface_hub.constants.{timeout}", 600)
    hold, cancel = hub.hold(name, share), Cancel()
    with ThreadPoolExecutor() as pool:
        try:
            result = pool.submit(store.get, REPO, cancel)
            assert hold.reached.wait(30)
            cancel.set()
            assert isinstance(result.exception(30), Cancelled)
        finally:
            hold.release()
    assert not store.locate(REPO).is_installed
    assert contents(get().folder) == contents(tiny)


def test_a_server_that_stays_silent_is_asked_again(hub, tiny, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DOWNLOAD_TIMEOUT", 0.5)
    hub.hold()
    assert contents(get().folder) == contents(tiny)
    assert f"bytes={(tiny / WEIGHTS).stat().st_size // 2}-" in ranges(hub)


def test_a_cut_download_resumes_where_it_stopped(hub, tiny):
    hub.fail("cut")
    assert contents(get().folder) == contents(tiny)
    assert ranges(hub) == [None, f"bytes={(tiny / WEIGHTS).stat().st_size // 2}-"]


def test_a_later_try_fetches_only_what_is_missing(hub, tiny):
    stop_half_way(hub)
    assert not store.locate(REPO).is_installed and store.installed_hub_ids() == []
    assert not (store.locate(REPO).folder / WEIGHTS).exists()
    hub.requests.clear()
    assert contents(get().folder) == contents(tiny)
    assert [request.name for request in hub.requests if request.method == "GET"] == [LISTING, WEIGHTS]
    assert ranges(hub) == [f"bytes={(tiny / WEIGHTS).stat().st_size // 2}-"]


def test_a_server_that_ignores_range_starts_again(hub, tiny):
    hub.honours_ranges = False
    hub.fail("cut")
    assert contents(get().folder) == contents(tiny)
    assert len(hub.downloads()) == 2


def test_a_part_longer_than_the_file_is_started_again(hub, tiny):
    stop_half_way(hub)
    (part,) = store.locate(REPO).folder.glob("*.part")
    part.write_bytes(bytes(3_000_000))
    assert contents(get().folder) == contents(tiny)


@pytest.mark.parametrize(("name", "method"), [(LISTING, "GET"), (WEIGHTS, "HEAD"), (WEIGHTS, "GET")])
def test_transient_faults_are_retried_with_growing_waits(hub, tiny, name, method):
    hub.fail(500, 503, 429, "drop", name=name, method=method)
    sleeps = RecordedSleeps()
    assert contents(store.get(REPO, sleeps).folder) == contents(tiny)
    assert sleeps.waits == [0.5, 1, 2, 4]


@pytest.mark.parametrize(("asked", "waited"), [(7, 7), (86400, 60), ("soon", 0.5)])
def test_retry_after_is_honoured_within_reason(hub, asked, waited):
    hub.retry_after, sleeps = asked, RecordedSleeps()
    hub.fail(429)
    store.get(REPO, sleeps)
    assert sleeps.waits == [waited]


def test_a_bad_connection_is_retried_while_it_makes_progress(hub, tiny):
    hub.fail(*["cut"] * 10)
    assert contents(get().folder) == contents(tiny)


@pytest.mark.parametrize(("fault", "words"), [(503, "busy or failing.*503"), ("cut", "keeps breaking")])
def test_retries_end_when_they_get_nowhere(hub, fault, words):
    hub.honours_ranges = False
    hub.fail(*[fault] * 20)
    with pytest.raises(DownloadError, match=words):
        get()
    assert len(hub.downloads()) == 6
    assert not store.locate(REPO).is_installed


@pytest.mark.parametrize("name", [WEIGHTS, "tokenizer.json"])
@pytest.mark.parametrize("fault", ["corrupt", "long", "page"])
def test_a_damaged_file_is_fetched_again(hub, tiny, name, fault):
    hub.fail(fault, name=name)
    assert contents(get().folder) == contents(tiny)


def test_a_sha256_repository_is_checked_by_its_blob_ids(hub, tiny):
    hub.git_hash = "sha256"
    hub.fail("corrupt", name="tokenizer.json")
    assert contents(get().folder) == contents(tiny)
    assert len(hub.downloads("tokenizer.json")) == 2
    hub.requests.clear()
    get(verify=True)
    assert hub.requests == []


def test_a_file_that_is_always_damaged_is_refused_and_not_kept(hub):
    hub.fail(*["corrupt"] * 5)
    with pytest.raises(DownloadError, match=r"model\.safetensors.*checksum"):
        get()
    place = store.locate(REPO)
    assert not place.is_installed and not list(place.folder.glob("model.*"))


@pytest.mark.parametrize("name", [WEIGHTS, "tokenizer.json"])
@pytest.mark.parametrize("fault", ["cut", "page"])
def test_a_mirror_without_sizes_cannot_pass_off_a_part_as_whole(hub, tiny, name, fault):
    hub.gives_metadata = False
    hub.fail(fault, name=name)
    assert contents(get().folder) == contents(tiny)


def test_a_mirror_without_sizes_that_always_ends_early_installs_nothing(hub):
    hub.gives_metadata = hub.honours_ranges = False
    hub.fail(*["cut"] * 20)
    with pytest.raises(DownloadError, match="ending early"):
        get()
    assert not store.locate(REPO).is_installed


def test_a_redirect_is_followed_without_the_token(hub, tiny, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_pretend")
    with Hub(tiny) as hub.storage:
        hub.storage.add(REPO)
        hub.storage.fail("cut")
        assert contents(get().folder) == contents(tiny)
    assert {request.headers["Authorization"] for request in hub.requests} == {"Bearer hf_pretend"}
    assert {request.headers["Authorization"] for request in hub.storage.requests} == {None}
    assert ranges(hub.storage) == [None, f"bytes={(tiny / WEIGHTS).stat().st_size // 2}-"]


@pytest.mark.parametrize(("sized", "named"), [(True, True), (True, False), (False, True), (False, False)])
def test_bytes_of_two_revisions_are_never_joined(hub, tmp_path, sized, named):
    hub.gives_metadata, hub.names_revisions = sized, named
    stop_half_way(hub)
    hub.add(REPO, newer := checkpoints.retrained(tmp_path / "newer"))
    assert contents(get().folder) == contents(newer)
    assert ranges(hub) == [None, None]


def test_a_download_keeps_to_the_revision_that_it_began(hub, tiny, tmp_path):
    newer = checkpoints.retrained(tmp_path / "newer")
    hub.fail("cut")
    bundle = get(report=lambda progress: progress.stage == "retry" and hub.add(REPO, newer))
    assert contents(bundle.folder) == contents(tiny)


def test_files_that_a_newer_revision_lacks_are_dropped(hub, tmp_path):
    (get().folder / "tokenizer.json").unlink()
    hub.add(REPO, newer := checkpoints.sharded(tmp_path / "newer"))
    bundle = get()
    assert [path.name for path in bundle.weights] == SHARDS
    assert contents(bundle.folder) == contents(newer)


def test_a_sharded_model_resumes_at_the_unfinished_shard(hub, tmp_path):
    hub.add(REPO, folder := checkpoints.sharded(tmp_path / "sharded"))
    stop_half_way(hub, SHARDS[1])
    bundle = get()
    assert contents(bundle.folder) == contents(folder)
    assert [path.name for path in bundle.weights] == SHARDS
    assert [len(hub.downloads(shard)) for shard in SHARDS] == [1, 2]


@pytest.mark.parametrize(
    ("lacking", "words"),
    [(SHARDS[1], "no complete set"), ("model.safetensors.index.json", "no complete set"), ("config.json", "no config")],
)
def test_an_incomplete_repository_is_refused_before_its_weights(hub, tmp_path, lacking, words):
    folder = checkpoints.sharded(tmp_path / "sharded")
    (folder / lacking).unlink()
    hub.add(REPO, folder)
    with pytest.raises(ModelError, match=words):
        get()
    assert not any(request.name in SHARDS for request in hub.requests) and not store.locate(REPO).folder.exists()


def test_another_architecture_is_refused_before_its_weights(hub, tmp_path):
    hub.add(REPO, checkpoints.unsupported(tmp_path / "other"))
    with pytest.raises(ModelError, match=r"qwen2_vl.*not supported"):
        get()
    assert hub.downloads() == [] and store.installed_hub_ids() == []
