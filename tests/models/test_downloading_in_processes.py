import pytest

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Cancelled
from desktop_vlm.models import store
from tests.models.checkpoints import REPO, contents, get
from tests.support.hub import WEIGHTS


def test_a_killed_download_resumes(hub, tiny, fetch_in_process):
    hub.add(REPO)
    hub.hold()
    settings = sum(len(content) for name, content in contents(tiny).items() if name != WEIGHTS)
    process = fetch_in_process(REPO)
    reported = next(done - settings for line in process.stdout if (done := int(line.split()[1])) > settings)
    process.kill()
    process.wait()

    assert not store.locate(REPO).is_installed
    assert contents(get().folder) == contents(tiny)
    resumed = int(hub.downloads()[1].headers["Range"].removeprefix("bytes=").rstrip("-"))
    assert reported <= resumed <= (tiny / WEIGHTS).stat().st_size // 2


def test_two_processes_share_one_download(hub, tiny, fetch_in_process):
    hub.add(REPO)
    hold = hub.hold()
    first = fetch_in_process(REPO)
    assert hold.reached.wait(60)
    second = fetch_in_process(REPO)
    assert second.stdout.readline().startswith("wait")

    cancel = Cancel()  # a third is cancelled while it waits
    with pytest.raises(Cancelled):
        store.get(REPO, cancel, lambda _: cancel.set())

    hold.release()
    assert (first.wait(60), second.wait(60)) == (0, 0)
    assert contents(store.locate(REPO).folder) == contents(tiny)
    assert len(hub.downloads()) == len(hub.downloads("config.json")) == 1
