import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

from desktop_vlm.ui.system import file_open_events, instance
from desktop_vlm.ui.system.instance import Instance, Launch
from tests.support import desktop, pictures
from tests.support.processes import COMMAND

FIRST = """
from desktop_vlm.ui.system.instance import Instance
first = Instance()
print(first.claim(), flush=True)
input()
"""


@pytest.fixture
def first(qapp):
    with closing(Instance()) as first:
        assert not first.hand_over([])
        yield first


def test_a_second_launch_hands_over_relative_paths_without_loading_qt_and_the_window_returns(harness, first, tmp_path):
    names = ["é 1.png", "-2.png"]
    for name in names:
        pictures.saved(pictures.noise(), tmp_path / name)
    file_open_events.FileOpenEvents(harness, harness.opener.open, first)
    harness.hide()
    env = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1", "PYTHONPATH": str(Path(__file__).parents[3])}
    second = subprocess.run(
        [*COMMAND, names[0], f"./{names[1]}"], cwd=tmp_path, env=env, capture_output=True, timeout=60
    )
    assert second.returncode == 0
    assert b"filelock" in second.stderr
    assert b"PySide6" not in second.stderr
    harness.until(lambda: harness.given)
    assert [picture.name for picture in harness.wait_for_pictures()] == names
    assert harness.isVisible()


def test_of_launches_at_once_one_opens_and_gets_the_files_of_all_the_others(tmp_path):
    launches, start, got = [Instance() for _ in range(8)], threading.Barrier(8), []

    def launch(number):
        start.wait()
        return launches[number].hand_over([str(tmp_path / f"{number}.png")])

    with ThreadPoolExecutor(8) as pool:
        handed = list(pool.map(launch, range(8)))
    assert handed.count(False) == 1
    with closing(launches[opener := handed.index(False)]) as window:
        window.deliver_to(got.append)  # they came before there was a window
    assert sorted(each.files for each in got) == [[str(tmp_path / f"{n}.png")] for n in range(8) if n != opener]


@pytest.mark.skipif(sys.platform == "win32", reason="a pipe goes with its process")
def test_a_window_that_was_killed_or_is_frozen_bars_nobody_and_nothing_is_left(home, monkeypatch):
    with desktop.running(sys.executable, "-c", FIRST, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as old:
        assert old.stdout.readline() == b"True\n"
        (record,) = home.glob("locks/*.address")
        socket = Path(record.read_text())
        assert socket.parent.stat().st_mode & 0o077 == 0
        os.kill(old.pid, signal.SIGSTOP)
        os.waitpid(old.pid, os.WUNTRACED)
        with monkeypatch.context() as patch:
            patch.setattr(instance, "_TIMEOUT_S", 0.1)
            assert not Instance().hand_over(["a.png"])
        old.kill()
        old.wait()
    assert socket.exists()
    got = []
    with closing(Instance()) as new:
        assert not new.hand_over([])
        assert not socket.parent.exists()
        new.deliver_to(got.append)
        socket = Path(record.read_text())
        assert Instance().hand_over(["https://example.invalid/a.png"])
    assert got == [Launch(["https://example.invalid/a.png"], os.environ.get(instance.TOKEN, ""))]
    assert not socket.parent.exists()


@pytest.mark.parametrize("name", ["DESKTOP_VLM_HOME", "USER", "DISPLAY"])
def test_another_home_person_or_screen_has_its_own_window(first, monkeypatch, tmp_path, name):
    monkeypatch.setenv(name, str(tmp_path / "other"))
    with closing(Instance()) as other:
        assert other.claim()


def test_a_home_that_cannot_be_written_still_gets_a_window(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("DESKTOP_VLM_HOME", str(tmp_path / "file"))
    with closing(Instance()) as alone:
        assert not alone.hand_over([])


def test_the_files_that_macos_sends_one_by_one_open_together(qapp, harness, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        events = file_open_events.FileOpenEvents(harness, harness.opener.open, None)
    try:
        for name in ("a.png", "b.png"):
            QApplication.sendEvent(qapp, QFileOpenEvent(pictures.saved(pictures.noise(), tmp_path / name)))
    finally:
        qapp.removeEventFilter(events)
    harness.until(lambda: harness.given)
    assert [picture.name for picture in harness.wait_for_pictures()] == ["a.png", "b.png"]
