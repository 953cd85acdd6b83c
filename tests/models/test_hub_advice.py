"""Which fault gets which advice, and waiting for the hub's rate limit."""

import threading
import time
from email.utils import formatdate

import pytest

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Cancelled, DownloadError
from desktop_vlm.language import Notice
from desktop_vlm.models import store
from tests.models.checkpoints import REPO, RecordedSleeps, contents, get
from tests.support.hub import LISTING, WEIGHTS, Hub, closed_port

REQUESTS = [(LISTING, "GET"), (WEIGHTS, "HEAD"), (WEIGHTS, "GET")]


@pytest.fixture(autouse=True)
def published(hub):
    hub.add(REPO)


def advice(model=REPO):
    """For a fault that has nothing to do with the model's name or with an account."""
    with pytest.raises(DownloadError) as caught:
        get(model)
    message = str(caught.value)
    assert isinstance(caught.value.notice, Notice)  # and so can be worded in another language
    assert not any(word in message.lower() for word in ("spelling", "private", "token", "gated", "offline")), message
    return message


@pytest.mark.parametrize("status", [404, None])
def test_a_catalogue_model_that_a_mirror_lacks_blames_the_mirror(hub, status):
    hub.refusal = status
    message = advice("smolvlm-500m")
    assert f"HuggingFaceTB/SmolVLM-500M-Instruct was not found on {hub.host}" in message
    assert "HF_ENDPOINT" in message


@pytest.mark.parametrize("method", ["HEAD", "GET"])
def test_a_listed_file_that_is_missing_is_not_a_missing_model(hub, method):
    hub.fail(404, method=method)
    assert f"lists {REPO}, but does not send all of its files" in advice()


@pytest.mark.parametrize("status", [400, 401, 403, 404, 410])
def test_a_fault_of_the_file_server_is_tried_again_and_named(hub, tiny, monkeypatch, status):
    monkeypatch.setenv("HF_TOKEN", "hf_pretend")
    with Hub(tiny) as hub.storage:
        hub.storage.add(REPO)
        hub.storage.fail(*[status] * 7)
        assert f"its file server, {hub.storage.host}, did not send a file (HTTP {status})" in advice()
        assert contents(get().folder) == contents(tiny)


def test_a_file_server_that_cannot_be_reached_is_named(hub, tiny):
    with Hub(tiny) as hub.storage:
        hub.storage.url = f"http://127.0.0.1:{(port := closed_port())}"
        assert f"its file server, 127.0.0.1:{port}, cannot be reached" in advice()


def test_a_refusal_does_not_blame_a_token_that_was_not_sent(hub):
    hub.fail(403)
    assert "refused access" in advice()


@pytest.mark.parametrize(("name", "method"), REQUESTS)
def test_the_rate_limit_is_waited_out_and_announced(hub, tiny, name, method):
    hub.rate_limit, sleeps, reports = '"resolvers";r=0;t=187', RecordedSleeps(), []
    hub.fail(429, name=name, method=method)
    assert contents(store.get(REPO, sleeps, reports.append).folder) == contents(tiny)
    assert sleeps.waits == [187]
    assert any("a pause until" in str(report) for report in reports)


@pytest.mark.parametrize(("status", "header"), [(503, '"api";r=0;t=99'), (429, '"api";r=4;t=99'), (429, "nonsense")])
def test_a_limit_that_is_not_the_cause_is_not_waited_for(hub, status, header):
    hub.rate_limit, sleeps = header, RecordedSleeps()
    hub.fail(status)
    store.get(REPO, sleeps)
    assert sleeps.waits == [0.5]


@pytest.mark.parametrize(
    ("seconds", "waits", "when"), [(3541, [], "60 minutes"), (120, [120, 120], "2 minutes"), (10**400, [], "minutes")]
)
def test_a_long_wait_ends_the_download_and_says_when_to_come_back(hub, seconds, waits, when):
    hub.refusal, hub.rate_limit, sleeps = 429, f'"api";r=0;t={seconds}', RecordedSleeps()
    with pytest.raises(DownloadError, match=f"too many requests.*Try again in .*{when}"):
        store.get(REPO, sleeps)
    assert sleeps.waits == waits


def test_retry_after_may_be_a_date(hub):
    hub.retry_after, sleeps = formatdate(time.time() + 3600, usegmt=True), RecordedSleeps()
    hub.fail(503)
    store.get(REPO, sleeps)
    assert sleeps.waits == [60]


def test_the_wait_can_be_cancelled(hub):
    hub.refusal, hub.rate_limit, cancel = 429, '"api";r=0;t=300', Cancel()
    with pytest.raises(Cancelled):
        store.get(REPO, cancel, lambda report: report.stage == "retry" and threading.Timer(0.05, cancel.set).start())
    assert len(hub.requests) == 1
