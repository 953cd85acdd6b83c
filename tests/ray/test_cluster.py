"""`caption --ray` and `Captioner`, on real clusters that listen on loopback."""

import json
import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

import numpy as np
import psutil
import pytest

import desktop_vlm
from desktop_vlm.ray import Captioner, connect
from desktop_vlm.ray.cluster import private_ray
from tests.support import pdfs, pictures
from tests.support.processes import COMMAND, cli, engines, is_gone, wait_for

pytestmark = pytest.mark.xdist_group("in_turn")  # Ray joins a node that it finds among this computer's processes

OPTIONS = ("--device", "cpu", "--precision", "f32", "--detail", "low", "--max-tokens", "6", "--no-cache")
ASKED = ("--style", "short", "--ask", "Is this {name}?")
CHECKS = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500}  # so that a dead node is noticed soon
TURNED = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:tiff="http://ns.adobe.com/tiff/1.0/" tiff:Orientation="6"/></rdf:RDF></x:xmpmeta>"""


@pytest.fixture(autouse=True)
def ray_folder(monkeypatch):
    """With a short path, as it holds sockets."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        monkeypatch.setenv("RAY_TMPDIR", folder)
        yield


def fill(folder, count):
    folder.mkdir()
    for number in range(count):
        pictures.noise(number, (64, 48)).save(folder / f"{number:02}.png")
    (folder / "00.xmp").write_text(TURNED)
    (folder / "bad.png").write_bytes((folder / "01.png").read_bytes()[:40])
    (folder / "pages.pdf").write_bytes(pdfs.build(pdfs.text("The ferry", size=60), pdfs.text("leaves at nine.")))
    return folder


def rows_of(file):
    from pyarrow import parquet

    if file.suffix == ".parquet":
        return parquet.read_table(file).to_pylist()
    return [json.loads(line) for line in file.read_text().splitlines()]


def assert_same(rows, expected):
    assert len(rows) == len(expected)
    for row, other in zip(rows, expected, strict=True):
        assert row == pytest.approx(other, abs=2e-4)


def sockets_of(processes):
    found = []
    for process in processes:
        with suppress(psutil.Error):
            found += process.net_connections("inet")
    return found


def is_loopback(address):
    return ip_address(address.ip.removeprefix("::ffff:")).is_loopback


def test_with_one_of_two_nodes_killed_each_picture_gets_the_row_of_a_plain_run(tmp_path, hub, monkeypatch):
    """Neither node has the model at first, nor the home of the command."""
    hub.add("owner/tiny")
    folder, count = fill(tmp_path / "photos", 60), 62
    command = ("caption", "photos", "--model", "owner/tiny", *OPTIONS, *ASKED)
    cli(*command, "--out", "plain.jsonl", status=1, cwd=tmp_path)
    with private_ray(is_new=True):
        from ray.cluster_utils import Cluster

        cluster = Cluster(shutdown_at_exit=False)
        try:
            with monkeypatch.context() as patch:
                patch.setenv("DESKTOP_VLM_HOME", str(tmp_path / "home of the nodes"))
                cluster.add_node(no_monitor=True, include_log_monitor=False, _system_config=CHECKS)
                doomed = cluster.add_node()
            raylet = doomed.all_processes["raylet"][0].process.pid
            writing = ("--ray", cluster.address, "--out", "ray.parquet", "--write", "txt")
            with subprocess.Popen([*COMMAND, *command, *writing], cwd=tmp_path, stderr=subprocess.PIPE) as job:
                try:
                    [model] = wait_for(lambda: engines(raylet), 200)
                    assert model.environ()["DESKTOP_VLM_THREADS"] == "1"
                    head = cluster.head_node.all_processes["raylet"][0].process.pid
                    [survivor] = wait_for(lambda: engines(head), 200)
                    wait_for(lambda: list(folder.glob("*.txt")), 200)
                    survivor.suspend()  # so that the job cannot end first
                    model.suspend()
                    assert len(list(folder.glob("*.txt"))) < count - 1
                    started = psutil.Process().children(recursive=True)
                    sockets, lines = sockets_of(started), [" ".join(each.cmdline()) for each in started]
                    for process in (psutil.Process(raylet), *psutil.Process(raylet).children(recursive=True)):
                        with suppress(psutil.NoSuchProcess):
                            process.kill()
                    survivor.resume()
                    said = job.communicate(timeout=200)[1].decode()
                finally:
                    job.kill()
            wait_for(lambda: is_gone(survivor))
        finally:
            cluster.shutdown()
    assert job.returncode == 1 and "Traceback" not in said, said
    assert "was lost" in said or "is left out" in said
    rows = rows_of(tmp_path / "ray.parquet")
    assert len({row["image"] for row in rows}) == count and len({row["short"] for row in rows}) > 2
    assert_same(rows, rows_of(tmp_path / "plain.jsonl"))
    assert [Path(row["image"]).name for row in rows if row["error"]] == ["bad.png"]
    assert len(list(folder.glob("*.txt"))) == count - 1
    assert list((tmp_path / "home of the nodes" / "models").iterdir())
    assert sockets and all(is_loopback(end) for each in sockets for end in (each.laddr, each.raddr) if end)
    assert not [line for line in lines if f"dashboard{os.sep}dashboard.py" in line]


@pytest.mark.exhaustive
def test_a_local_cluster_is_started_and_stopped_and_prints_in_order(tmp_path, tiny):
    command = ("caption", fill(tmp_path / "photos", 5), "--model", tiny, *OPTIONS)
    before = set(psutil.pids())
    printed = cli(*command, "--ray", "local", "--ray-cpus", "1", status=1)
    plain = cli(*command, status=1)
    assert printed.stdout == plain.stdout and "bad.png" in printed.stderr
    for process in psutil.process_iter(["cmdline"]):
        if process.pid not in before and os.environ["RAY_TMPDIR"] in " ".join(process.info["cmdline"] or ()):
            wait_for(lambda process=process: is_gone(process))


@pytest.mark.exhaustive
def test_a_cluster_with_no_node_that_can_load_the_model_says_why(tmp_path, tiny):
    broken = shutil.copytree(tiny, tmp_path / "model")
    (broken / "model.safetensors").write_bytes(b"")
    said = cli("caption", fill(tmp_path / "photos", 2), "--model", broken, "--ray", "local", status=1).stderr
    assert "is left out" in said and "model.safetensors" in said and "No node of the cluster" in said


@pytest.mark.exhaustive
def test_ray_data_maps_batches_into_parquet(tmp_path, tiny):
    folder = fill(tmp_path / "photos", 10)
    (folder / "00.xmp").unlink()
    cli("caption", folder, "--model", tiny, *OPTIONS, "--out", tmp_path / "plain.jsonl", status=1)
    settings = {"model": str(tiny), "device": "cpu", "precision": "f32", "detail": "low", "max_tokens": 6}
    with connect("local"):
        import ray

        files = ray.data.read_binary_files(str(folder), include_paths=True)
        one = ray.data.ActorPoolStrategy(size=1)
        rows = files.map_batches(Captioner, fn_constructor_kwargs=settings, batch_size=4, num_cpus=0.5, compute=one)
        rows.write_parquet(str(tmp_path / "out.parquet"))
    rows = sorted(rows_of(tmp_path / "out.parquet"), key=lambda row: row["path"])
    assert_same([{"image": row.pop("path"), **row} for row in rows], rows_of(tmp_path / "plain.jsonl"))


def test_the_class_takes_bytes_paths_and_pixels_and_keeps_other_columns(tmp_path, tiny, request):
    file = pictures.saved(pictures.noise(1), tmp_path / "a.png")
    captioner = Captioner(str(tiny), questions="What?", device="cpu", precision="f32", detail="low", max_tokens=6)
    request.addfinalizer(captioner.close)
    with desktop_vlm.load(tiny, device="cpu", precision="f32") as model:
        expected = model.chat(file, detail="low").ask("What?", max_tokens=6).text
    for column, values in (
        ("bytes", [Path(file).read_bytes(), b"no picture", None]),
        ("path", [file, str(tmp_path / "gone.png"), None]),
        ("image", [np.asarray(pictures.noise(1)), np.zeros((2, 2, 7)), None]),
    ):
        made = captioner({"id": [1, 2, 3], column: values})
        assert made["id"] == [1, 2, 3] and (column in made) == (column == "path")
        assert made["What?"].to_pylist() == [expected, None, None]
        assert [bool(error) for error in made["error"].to_pylist()] == [False, True, True]
    with pytest.raises(desktop_vlm.Error, match="no column bytes/image/path"):
        captioner({"id": [1]})
