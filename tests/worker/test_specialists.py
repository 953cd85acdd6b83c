"""The specialists' child, the findings that are kept, and the line between specialists and chat models."""

import os
import threading
import time
from dataclasses import replace

import pytest

import desktop_vlm
from desktop_vlm import paths
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine import feature_files
from desktop_vlm.errors import DeviceError, ModelError
from desktop_vlm.history import conversations
from desktop_vlm.history.database import Database
from desktop_vlm.models import inventory
from desktop_vlm.models.catalogue import DETECTOR
from desktop_vlm.pictures.loader import read_picture
from desktop_vlm.progress import unreported
from desktop_vlm.worker import specialists
from desktop_vlm.worker.specialists import PROCESS, Specialist
from tests.support.detector import detector_bundle, small_detector  # noqa: F401  (fixtures)
from tests.support.pictures import disc
from tests.support.processes import engines, is_gone, wait_for

PICTURE = read_picture(disc("orange", (96, 96)))


@pytest.fixture
def specialist(small_detector):  # noqa: F811
    yield Specialist.get(small_detector, "auto", True, unreported, Cancel())
    PROCESS.close()


def started_by(action):
    before = set(engines())
    result = action()
    return result, list(set(engines()) - before)


def test_findings_are_kept_privately_checked_and_erased_with_the_history(specialist):
    def predict(**changes):
        return replace(specialist, **changes).predict(PICTURE, Cancel())

    found = predict(cache=False)
    assert found and not paths.features().exists()
    assert predict() == found
    (file,) = paths.features().iterdir()
    assert os.name != "posix" or not (file.stat().st_mode | paths.features().stat().st_mode) & 0o077

    sound = file.read_bytes()
    file.write_bytes(sound.replace(b":0.", b":1.", 1))
    assert predict() == found and file.read_bytes() == sound

    with Database() as database:
        conversations.forget_pictures(database, ["0" * 64])
        assert file.exists()
        conversations.forget_pictures(database, [PICTURE.key])
        assert not file.exists() and predict() == found
        conversations.clear(database)
        assert not file.exists() and predict() == found

    PROCESS.close()
    assert started_by(predict) == (found, [])


def test_the_oldest_findings_go_when_there_are_too_many(monkeypatch):
    monkeypatch.setattr(feature_files, "_MOST_FILES", 2)
    files = [feature_files.path(paths.features(), key, "model") for key in "abc"]
    for age, file in enumerate(files):
        feature_files.write(file, b"[]")
        os.utime(file, (age, age))
    assert sorted(paths.features().iterdir()) == files[1:]


def test_many_writes_seldom_list_the_folder_and_never_pass_its_limit(monkeypatch):
    listings, scandir = [], os.scandir
    monkeypatch.setattr(feature_files, "_MOST_FILES", 100)
    monkeypatch.setattr(os, "scandir", lambda folder: listings.append(folder) or scandir(folder))
    counts = []
    for key in range(300):
        feature_files.write(feature_files.path(paths.features(), str(key), "model"), b"[]")
        with scandir(paths.features()) as entries:
            counts.append(len(list(entries)))
    assert min(counts[100:]) >= 90 and max(counts) == 100 and len(listings) <= 30


def test_a_thread_that_asks_again_goes_behind_one_that_waits():
    process, order = specialists.SpecialistProcess(), []

    def ask(name):
        with process._turn(Cancel()):
            order.append(name)

    waiting = threading.Thread(target=ask, args=["question"])
    with process._turn(Cancel()):
        waiting.start()
        while not process._next_in_line.locked():
            time.sleep(0.001)
    ask("job")
    waiting.join()
    assert order == ["question", "job"]


def test_the_child_is_reused_started_again_if_it_dies_and_dropped_when_idle(specialist, monkeypatch):
    def predict():
        return replace(specialist, cache=False).predict(PICTURE, Cancel())

    found, (first,) = started_by(predict)
    assert started_by(predict) == (found, [])
    first.suspend()  # so that it dies with a request in hand
    submit = PROCESS._child.submit
    monkeypatch.setattr(PROCESS._child, "submit", lambda request: (submit(request), first.kill())[0])
    again, (second,) = started_by(predict)
    assert again == found
    monkeypatch.setattr(specialists, "IDLE_S", 0.01)
    predict()
    wait_for(lambda: is_gone(second))


def test_a_specialist_does_not_wait_for_the_chat_model(specialist, tiny):
    model, (child,) = started_by(lambda: desktop_vlm.load(tiny, device="cpu"))
    with model:
        child.suspend()  # as an answer that never ends
        assert specialist.predict(PICTURE, Cancel())


def test_an_accelerator_is_used_only_if_it_gives_the_known_answer(specialist, fault_injector):
    on_gpu = replace(specialist, device="openvino:gpu")
    fault_injector.set(faults={"GPU": "wrong encoder"})
    with pytest.raises(DeviceError, match="wrong results in a check against the CPU"):
        on_gpu.predict(PICTURE, Cancel())
    assert not paths.features().exists()
    fault_injector.set(faults={})
    assert "orange" in {each.box.label for each in on_gpu.predict(PICTURE, Cancel())}


def test_a_specialist_is_never_loaded_as_the_chat_model(hub, small_detector):  # noqa: F811
    for name in (DETECTOR, "facebook/detr-resnet-50", small_detector):
        with pytest.raises(ModelError, match="is a specialist, and cannot answer questions"):
            desktop_vlm.load(name)
    assert not hub.requests
    statuses = inventory.model_statuses([str(small_detector)])
    assert [each.place.name for each in statuses if each.task == "objects"] == [DETECTOR, str(small_detector)]
