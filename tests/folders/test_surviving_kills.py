"""However a job is killed, repeating its command gives the files of an unbroken run, and undo gives the folder back."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from desktop_vlm.folders import jobs
from desktop_vlm.history.database import Database
from tests.support.folder_jobs import OLD_XMP, fill, snapshot
from tests.support.processes import COMMAND, cli

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and SIGKILL")

WRITES = ["--write", "txt", "--write", "xmp", "--write", "jsonl", "--out", "answers.csv"]


@pytest.fixture
def original(tmp_path):
    folder = fill(tmp_path / "original", "a.jpg", "b.PNG", "c é.png", "inner/d.webp", "inner/e.png")
    (folder / "bad.jpg").write_bytes(b"not a picture")
    (folder / "a.txt").write_bytes("Café\r\n".encode("utf-16"))
    (folder / "b.txt").write_bytes(b"\xef\xbb\xbfmine")
    (folder / "b.txt").chmod(0o600)
    (folder / "inner/d.webp.xmp").write_text(OLD_XMP)
    (folder / "metadata.jsonl").write_bytes(b'{"file_name": "a.jpg", "text": "old", "score": 1.50}\r\n')
    return folder


@pytest.fixture
def fork():
    command, root = [sys.executable, "-m", "tests.support.killing"], Path(__file__).parents[2]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=root) as server:

        def run(place, *arguments, **kill):
            places = {name: str(place / name) for name in ("home", "folder", "log")}
            print(json.dumps({"arguments": arguments, **places, **kill}), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())

        yield run


@pytest.mark.parametrize(("kills", "inside"), [(16, 1), pytest.param(50, 10, marks=pytest.mark.exhaustive)])
def test_kills_change_nothing(original, fork, tmp_path, kills, inside):
    def fresh(name):
        shutil.copytree(original, tmp_path / name / "folder")
        return tmp_path / name

    def command(existing):
        return "caption", ".", "--recursive", "--style", "alt", "--style", "tags", *WRITES, "--existing", existing

    def count_calls(place, *arguments):
        fork(place, *arguments, call=0)
        return int((place / "log").read_text().split()[-1])

    before, unbroken, seconds, calls = snapshot(original), {}, {}, {}
    for existing in ("skip", "append", "replace"):
        place, counted = fresh(existing), fresh(f"{existing} counted")
        status, seconds[existing] = fork(place, *command(existing))
        assert status == 1  # for bad.jpg
        unbroken[existing] = snapshot(place / "folder")
        calls[existing] = count_calls(counted, *command(existing)), count_calls(counted, "undo")
    assert unbroken["append"]["b.txt"] == (b"mine, A photo of b.", 0o600)
    assert unbroken["replace"]["a.txt"][0] == b"A photo of a."
    assert unbroken["skip"]["a.txt"] == before["a.txt"]

    chance, seen = random.Random(6), Counter()
    while seen["kills"] < kills:
        seen["trials"] += 1
        place, existing = fresh(f"trial {seen['trials']}"), chance.choice(["append", "append", "replace", "skip"])
        by_clock = {"seconds": chance.uniform(0, seconds[existing])}
        by_call = {"call": chance.randint(1, calls[existing][0])}
        if fork(place, *command(existing), **(by_clock if seen["trials"] % 2 else by_call))[0] != -signal.SIGKILL:
            continue  # it was over before the clock struck
        seen["kills"] += 1
        now = snapshot(place / "folder")
        seen["inside a write"] += any(name.endswith(".draft") for name in now)
        seen["inside a commit"] += any(path.stat().st_size for path in place.glob("home/*-journal"))
        for name in now.keys() & unbroken[existing].keys():  # no file is ever half written
            assert now[name] in (before.get(name), unbroken[existing][name]), name

        assert fork(place, *command(existing))[0] == 1
        assert snapshot(place / "folder") == unbroken[existing]
        with Database(place / "home/history.sqlite") as database:
            if len(jobs.listed(database)) == 1:  # the kill did not come after the job's end
                assert len((place / "log").read_text().splitlines()) <= 5 * 2 + 1  # one answer may be under way

        assert fork(place, "undo", call=chance.randint(1, calls[existing][1] - 1))[0] in (-signal.SIGKILL, 0)
        assert fork(place, "undo")[0] == 0
        assert snapshot(place / "folder") == before
    print(dict(seen))
    assert seen["inside a write"] >= inside


def test_undo_straight_after_a_kill_leaves_no_trace(original, fork, tmp_path):
    before = snapshot(original)
    for call in random.Random(6).sample(range(1, 90), 10):
        shutil.copytree(original, (place := tmp_path / str(call)) / "folder")
        status, _ = fork(place, "caption", ".", "--recursive", *WRITES, "--existing", "append", call=call)
        assert status == -signal.SIGKILL
        fork(place, "undo")
        assert snapshot(place / "folder") == before


def test_the_real_command_resumes_after_a_kill(tiny, original, tmp_path):
    arguments = ["caption", ".", "--recursive", *WRITES, "--existing", "append", "--json"]
    arguments += ["--model", str(tiny), "--max-tokens", "40", "--detail", "low", "--precision", "int8"]
    fill(original, *(f"more/{number}.png" for number in range(20)))  # so that the kill falls within a batch
    killed, whole = (shutil.copytree(original, tmp_path / name) for name in ("killed", "whole"))
    with subprocess.Popen([*COMMAND, *arguments], cwd=killed, stdout=subprocess.PIPE) as process:
        first = json.loads(process.stdout.readline())
        process.kill()
    resumed = cli(*arguments, cwd=killed, status=1)
    assert "Resuming" in resumed.stderr
    assert first["image"] not in [json.loads(line)["image"] for line in resumed.stdout.splitlines()]
    cli(*arguments, cwd=whole, status=1)
    assert snapshot(killed) == snapshot(whole) != snapshot(original)
    cli("undo")
    cli("undo")
    assert snapshot(killed) == snapshot(whole) == snapshot(original)
