import json

from desktop_vlm.backends import system
from desktop_vlm.cli.main import main
from tests.support import pictures
from tests.support.processes import cli


def devices(*options):
    return {line["device"]: line for line in map(json.loads, cli("devices", "--json", *options).stdout.splitlines())}


def test_without_a_model_devices_are_listed_and_nothing_is_downloaded(hub):
    found = devices()
    assert list(found) == ["cpu", "cuda", "directml", "webgpu", "openvino", "openvino:gpu", "openvino:npu"]
    assert [name for name, line in found.items() if line["chosen"]] == ["cpu"]
    assert found["openvino"]["usable"]
    assert all(line["usable"] != bool(line["reason"]) for line in found.values())
    assert not hub.requests


def test_devices_are_timed_set_aside_and_checked_again(fault_injector, tiny, every_core):
    fault_injector.set(faults={"GPU": "wrong encoder"})
    assert "wrong results" in devices("--model", tiny)["openvino:gpu"]["reason"]
    fault_injector.set(faults={})
    assert "openvino:gpu: It gave wrong results" in cli("devices", "--model", tiny).stdout
    gpu = devices("--model", tiny, "--check")["openvino:gpu"]
    assert (gpu["usable"], gpu["hardware"]) == (True, "Pretend Graphics")
    assert gpu["tokens_per_s"] > 0


def test_a_device_that_is_not_here_is_an_error_with_the_cure_before_any_download(hub, fault_injector, tmp_path):
    hub.add("owner/name")
    picture = pictures.saved(pictures.noise(), tmp_path / "a.png")
    result = cli("ask", picture, "What?", "--model", "owner/name", "--device", "openvino:npu", status=1)
    assert "OpenVINO finds no Intel NPU. It needs an Intel Core Ultra" in result.stderr
    assert (result.stdout, hub.downloads()) == ("", [])


def test_cuda_takes_its_runtime_from_a_folder_of_its_own(home):
    package = home / "runtimes" / "cuda" / "onnxruntime"
    package.mkdir(parents=True)
    (package / "__init__.py").write_text("raise ImportError('the build for CUDA')")
    found = devices()
    assert "the build for CUDA" in found["cuda"]["reason"]
    assert f'--target "{package.parent}"' in found["cuda"]["reason"]
    assert found["cpu"]["usable"]


def test_a_command_looks_for_a_faster_device_once_and_after_answering(
    fault_injector, tiny, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(system, "accelerators", lambda root=None: ["Pretend Graphics"])
    picture = pictures.saved(pictures.noise(), tmp_path / "a.png")
    for device, looks in (("cpu", True), ("openvino:gpu", False)):
        assert main(["ask", picture, "What?", "--model", str(tiny), "--max-tokens", "2", "--json"]) == 0
        printed = capsys.readouterr()
        assert (json.loads(printed.out)["device"], "Looking for a faster" in printed.err) == (device, looks)
