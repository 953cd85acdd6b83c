"""`auto` finds, checks, times and remembers."""

import shutil

import pytest

import desktop_vlm
from desktop_vlm.backends import system
from desktop_vlm.cancel import Cancel
from desktop_vlm.models import store
from desktop_vlm.progress import unreported
from desktop_vlm.worker import device_checks, supervisor
from desktop_vlm.worker.child import Child
from desktop_vlm.worker.device_selection import DeviceSelector, survey
from tests.support import pictures, tiny_model
from tests.support.processes import engines, wait_for


def selector(model):
    return DeviceSelector(store.get(model, Cancel()), "auto", "auto")


def checked(model):
    selector(model).check_all(Cancel(), unreported)
    return {state.device: state for state in survey(selector(model), Cancel())}


def test_the_first_answer_does_not_wait_and_the_winner_takes_over_in_a_lull(fault_injector, tiny, monkeypatch):
    stages = []
    with desktop_vlm.load(tiny, progress=lambda progress: stages.append(progress.stage)) as model:
        chat = model.chat(pictures.noise())
        first = chat.ask("One?", max_tokens=3)
        assert (first.device, len(selector(tiny).unchecked())) == ("cpu", 4)
        monkeypatch.setattr(supervisor, "IDLE_S", 0.1)
        chat.ask("Two?", max_tokens=3)
        wait_for(lambda: model.device == "openvino:gpu")
        third = chat.ask("Three?", max_tokens=3)
        assert (third.device, third._prompt[: first.prompt_tokens]) == ("openvino:gpu", first._prompt)
    with desktop_vlm.load(tiny, progress=lambda progress: stages.append(progress.stage)) as model:
        assert model.chat(pictures.noise()).ask("One?", max_tokens=3).device == "openvino:gpu"
    assert "check" not in stages


def test_a_question_or_closing_ends_a_check_and_leaves_no_verdict(fault_injector, tiny, monkeypatch):
    monkeypatch.setattr(supervisor, "IDLE_S", 0.5)
    with desktop_vlm.load(tiny) as model:
        (serving,) = engines()
        wait_for(lambda: len(engines()) == 2)
        chat = model.chat(pictures.noise())
        assert engines() == [serving]
        assert chat.ask("What?", max_tokens=2).new_tokens == 2
        wait_for(lambda: len(engines()) == 2)
    assert not engines()
    assert len(selector(tiny).unchecked()) == 4


def test_time_spent_on_the_print_is_not_idle_time(tiny, monkeypatch):
    from desktop_vlm.pipelines import read

    paused, read_page = [], read.read_page
    with desktop_vlm.load(tiny, device="cpu") as model:
        monkeypatch.setattr(
            read, "read_page", lambda *given: paused.append(model._supervisor._idle.is_paused) or read_page(*given)
        )
        model.generate([desktop_vlm.Message("user", "What is the total?", [pictures.noise()])], max_tokens=1).answer()
    assert paused == [True]


def test_one_process_finds_and_tries_a_device_and_is_given_time_to_load(tiny, monkeypatch):
    asked, submit = [], Child.submit

    def watched(child, request):
        job = submit(child, request)
        asked.append((child, type(request).__name__, child.timeout_s))
        return job

    monkeypatch.setattr(Child, "submit", watched)
    assert selector(tiny).check(device_checks.REFERENCE, Cancel(), unreported).speed
    only = asked[0][0]
    assert asked == [(only, "Probe", 600), (only, "Load", 600), (only, "CheckDevice", 120)]


def test_the_winner_is_forgotten_when_the_system_or_the_model_changes(fault_injector, tiny, tmp_path, monkeypatch):
    model = shutil.copytree(tiny, tmp_path / "model")
    assert checked(model)["openvino:gpu"].chosen
    with monkeypatch.context() as patch:
        patch.setattr(system, "accelerators", lambda root: ["Pretend Graphics, a newer driver"])
        assert selector(model).best_known().device == "cpu"
    assert selector(model).best_known().device == "openvino:gpu"
    tiny_model.write(model, context=1024)
    assert selector(model).best_known().device == "cpu"


def test_slower_devices_lose_and_their_graphs_are_deleted(fault_injector, tiny, home):
    fault_injector.set(delays={"GPU": 0.03, "CPU": 0.03})
    states = checked(tiny)
    assert [name for name, state in states.items() if state.chosen] == ["cpu"]
    assert states["openvino:gpu"].speed.write_per_s < 1 / 0.03
    assert "no Intel NPU" in states["openvino:npu"].reason
    assert not list(home.glob("cache/graphs/*/*/*openvino*"))


def test_a_software_renderer_is_never_taken_for_a_gpu(fault_injector, tiny):
    fault_injector.set(hardware={"GPU": "llvmpipe (LLVM 19.1.7, 256 bits)"})
    states = checked(tiny)
    assert states["cpu"].chosen
    assert "software renderer" in states["openvino:gpu"].reason
    with pytest.raises(desktop_vlm.Error, match="software renderer"):
        desktop_vlm.load(tiny, device="openvino:gpu")


def test_the_npu_runs_the_encoder_and_the_cpu_the_decoder(fault_injector, tiny):
    fault_injector.set(hardware={"NPU": "Pretend Boost"}, delays={})
    with desktop_vlm.load(tiny, device="openvino:npu") as model:
        chat = model.chat(pictures.noise())
        assert chat.ask("One?", max_tokens=3).device == "openvino:npu"
        fault_injector.set(faults={"NPU": "error"})
        assert chat.ask("Two?", max_tokens=3).new_tokens == 3
        with pytest.raises(desktop_vlm.Error, match=r"NPU.*the device was lost"):
            model.chat(pictures.noise(1)).ask("One?")


def test_a_precision_that_the_cpu_lacks_goes_to_a_device_that_has_it(fault_injector, tiny):
    with desktop_vlm.load(tiny, precision="f16") as model:
        assert (model.device, model.precision) == ("openvino", "f16")
