import errno
import shutil
from types import SimpleNamespace

import pytest

from desktop_vlm.errors import DownloadError, StorageError
from desktop_vlm.models import store
from tests.models.checkpoints import REPO, RecordedSleeps, contents, get, stop_half_way
from tests.support.hub import LISTING, WEIGHTS, Hub, closed_port


@pytest.fixture(autouse=True)
def published(hub):
    hub.add(REPO)


def failure(model=REPO):
    with pytest.raises(DownloadError) as caught:
        get(model)
    assert not store.locate(model).is_installed
    return str(caught.value)


def use_proxy(monkeypatch, url):
    monkeypatch.delenv("NO_PROXY")
    monkeypatch.setenv("HTTP_PROXY", url)
    monkeypatch.setenv("HTTPS_PROXY", url)


def leave_free(monkeypatch, free):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free))


def test_a_missing_model_is_named_and_leaves_nothing(hub):
    assert "owner/absent was not found" in failure("owner/absent")
    assert len(hub.requests) == 1
    assert not store.locate("owner/absent").folder.exists()


def test_a_gated_model_asks_for_a_token_and_takes_it(hub, tiny, monkeypatch):
    hub.add(REPO, token="hf_pretend")
    message = failure()
    assert f"{REPO} is gated" in message and "HF_TOKEN" in message
    monkeypatch.setenv("HF_TOKEN", "hf_pretend")
    assert contents(get().folder) == contents(tiny)


def test_refused_access_is_not_retried(hub):
    hub.fail(403, 403)
    assert "refused access" in failure()
    assert len(hub.downloads()) == 1


def test_being_offline_is_said_after_one_more_try(monkeypatch):
    host, sleeps = f"127.0.0.1:{closed_port()}", RecordedSleeps()
    monkeypatch.setenv("HF_ENDPOINT", f"http://me:sesame@{host}")
    with pytest.raises(DownloadError, match=f"^Cannot reach {host}: .*offline"):
        store.get(REPO, sleeps)
    assert len(sleeps.waits) == 1


def test_offline_mode_makes_no_request(hub, monkeypatch, fetch_in_process):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    process = fetch_in_process(REPO)
    assert "Unset HF_HUB_OFFLINE" in process.stdout.read()
    assert process.wait() == 1 and hub.requests == []


def test_a_sign_in_page_is_recognised(hub):
    hub.fail("page", name=LISTING)
    assert "sign-in page" in failure()


@pytest.mark.parametrize("endpoint", ["no scheme", "http://[::1"])
def test_an_endpoint_that_is_no_address_is_blamed(monkeypatch, endpoint):
    monkeypatch.setenv("HF_ENDPOINT", endpoint)
    assert "HF_ENDPOINT is not a web address" in failure()


def test_a_proxy_is_used(hub, tiny, monkeypatch):
    with Hub(tiny) as proxy:
        proxy.add(REPO)
        use_proxy(monkeypatch, proxy.url)
        assert contents(get().folder) == contents(tiny)
    assert hub.requests == [] and proxy.downloads()[0].path.startswith(hub.url)


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_refusing_proxy_is_named_without_its_password(hub, monkeypatch, scheme):
    monkeypatch.setenv("HF_ENDPOINT", f"{scheme}://{hub.host}")
    with Hub() as proxy:
        proxy.refusal = 407
        use_proxy(monkeypatch, f"http://me:sesame@{proxy.host}")
        message = failure()
    assert f"The proxy at {proxy.host} " in message and "sesame" not in message
    assert proxy.requests[0].method == {"http": "GET", "https": "CONNECT"}[scheme]


@pytest.mark.parametrize("start", ["http://me:sesame", "socks5://me:sesame", "ftp://me:sesame", "http://me:sesame/@1"])
def test_an_unusable_proxy_is_named_without_its_password(monkeypatch, start):
    host = f"127.0.0.1:{closed_port()}"
    use_proxy(monkeypatch, f"{start}@{host}")
    message = failure()
    assert f"The proxy at {host} " in message and "sesame" not in message


def test_a_working_proxy_is_not_blamed_for_the_hub(monkeypatch):
    with Hub() as proxy:
        proxy.refusal = 503
        use_proxy(monkeypatch, proxy.url)
        assert "busy or failing" in failure("owner/proxy-reader")


def test_disk_space_for_the_files_and_their_graphs_is_checked_first(hub, tiny, monkeypatch):
    leave_free(monkeypatch, sum(map(len, contents(tiny).values())))
    with pytest.raises(StorageError, match=r"Not enough disk space.*needs 3 MB.*2 MB free"):
        get()
    assert [request.name for request in hub.requests if request.method == "GET"] == [LISTING]


def test_bytes_already_fetched_need_no_space(hub, tiny, monkeypatch):
    stop_half_way(hub)
    leave_free(monkeypatch, int(1.1 * (tiny / WEIGHTS).stat().st_size))
    assert contents(get().folder) == contents(tiny)


def test_a_disk_that_fills_meanwhile_is_named(tiny, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", full)
        with pytest.raises(StorageError, match="is full"):
            get()
    assert not store.locate(REPO).is_installed
    assert contents(get().folder) == contents(tiny)


def test_a_home_that_cannot_be_written_is_named(home):
    home.write_text("a file in the way")
    with pytest.raises(StorageError, match=r"Cannot write to .*DESKTOP_VLM_HOME"):
        get()
