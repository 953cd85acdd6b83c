"""Each way in which a device can fail, injected into the runtime and survived."""

import re

import pytest

import desktop_vlm
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import OutOfMemory
from desktop_vlm.models import store
from desktop_vlm.progress import unreported
from desktop_vlm.worker import device_checks
from desktop_vlm.worker.device_check_cache import DeviceCheckResult, DeviceChoice
from desktop_vlm.worker.device_selection import DeviceSelector
from tests.support import pictures
from tests.support.processes import engines

GPU = DeviceChoice("openvino:gpu", "int8")
REASONS = {
    "load": "could not load the model (the driver refused the program)",
    "memory": "ran out of memory",
    "error": "failed while running (the device was lost)",
    "crash": "crashed (Segmentation fault",
    "hang": "stopped responding",
    "nan": "values that are not numbers",
}


@pytest.fixture(autouse=True)
def short_patience(monkeypatch):
    monkeypatch.setenv("DESKTOP_VLM_PATIENCE_S", "4")


def check_gpu(model):
    return DeviceSelector(store.get(model, Cancel()), "auto", "auto").check(GPU, Cancel(), unreported)


@pytest.mark.parametrize("fault", REASONS)
def test_a_trusted_device_that_fails_is_set_aside_and_the_answer_goes_on(fault_injector, tiny, fault):
    assert check_gpu(tiny).speed
    fault_injector.set(faults={"GPU": fault}, after=8, delays={})  # a few tokens into the answer
    with desktop_vlm.load(tiny) as model:
        chat = model.chat(pictures.noise())
        pieces = list(chat.stream("One?", max_tokens=12))
        second = chat.ask("Two?", max_tokens=2)
        assert len(engines()) == 1
    first = chat.answers[0]
    (notice,) = first.notices
    assert notice.startswith("The GPU (OpenVINO) was set aside because")
    assert REASONS[fault] in notice
    assert "\n" not in notice
    assert (first.device, first.new_tokens, "".join(pieces), first.stop) == ("cpu", 12, first.text, "length")
    assert (second.device, second.notices) == ("cpu", ())
    with desktop_vlm.load(tiny) as model:  # memory may be free next time; a driver's fault stays
        assert model.device == ("openvino:gpu" if fault == "memory" else "cpu")


@pytest.mark.parametrize("fault", ["wrong encoder", "wrong decoder", "nan", "crash", "hang"])
def test_a_device_that_fails_its_check_is_never_used(fault_injector, tiny, fault):
    fault_injector.set(faults={"GPU": fault}, after=2, delays={})  # past the glance that comes with loading
    assert REASONS.get(fault, "wrong results") in check_gpu(tiny).fault
    with desktop_vlm.load(tiny) as model:
        assert model.chat(pictures.noise()).ask("What?", max_tokens=2).device == "cpu"


@pytest.mark.parametrize("choice", [GPU, DeviceChoice("openvino", "int4")], ids=lambda choice: choice.device)
@pytest.mark.parametrize("fault", ["wrong batch of prompts", "wrong batch of beams"])
def test_a_device_that_is_wrong_only_in_a_batch_fails_its_check(fault_injector, tiny, choice, fault):
    fault_injector.set(faults={"GPU": fault, "CPU": fault}, delays={})
    check_result = DeviceSelector(store.get(tiny, Cancel()), "auto", "auto").check(choice, Cancel(), unreported)
    assert (check_result.fault, check_result.speed) == ("it gave wrong results for several sequences at once", None)


def test_a_trusted_device_that_turns_to_wrong_values_is_caught_as_it_loads(fault_injector, tiny):
    assert check_gpu(tiny).speed
    fault_injector.set(faults={"GPU": "wrong decoder"}, delays={})
    with desktop_vlm.load(tiny) as model:
        answer = model.chat(pictures.noise()).ask("What?", max_tokens=2)
    assert answer.device == "cpu"
    assert "wrong results" in answer.notices[0]


@pytest.mark.parametrize("when", ["in its check", "later"])
def test_a_device_asked_for_by_name_is_an_error_with_the_cure(fault_injector, tiny, when):
    fault_injector.set(faults={"GPU": "crash"}, after=0 if when == "in its check" else 10**6, delays={})
    with pytest.raises(desktop_vlm.Error, match=r"GPU \(OpenVINO\) cannot be used: it crashed.*current driver"):  # noqa: SIM117
        with desktop_vlm.load(tiny, device="openvino:gpu") as model:
            fault_injector.set(after=0)
            model.chat(pictures.noise()).ask("What?")
    assert not engines()
    fault_injector.set(faults={})
    with desktop_vlm.load(tiny, device="openvino:gpu") as model:  # once cured
        assert model.chat(pictures.noise()).ask("What?", max_tokens=2).device == "openvino:gpu"


def test_when_the_usual_cpu_runtime_fails_the_other_answers(fault_injector, tiny):
    fault_injector.set(faults={"ort": "crash"}, delays={})
    with desktop_vlm.load(tiny) as model:
        answer = model.chat(pictures.noise()).ask("What?", max_tokens=2)
    assert answer.device == "openvino"
    assert "The CPU was set aside because it crashed" in answer.notices[0]


def test_when_every_device_fails_the_error_says_why(fault_injector, tiny):
    fault_injector.set(faults={"ort": "memory", "CPU": "error"}, hardware={}, delays={})
    with desktop_vlm.load(tiny) as model:
        chat = model.chat(pictures.noise())
        with pytest.raises(desktop_vlm.Error) as raised:
            chat.ask("What?")
        fault_injector.set(faults={})
        again = chat.ask("What?", max_tokens=2)
    cpu, openvino = str(raised.value).splitlines()  # and not a word of devices that this computer lacks
    assert re.match(r"The CPU cannot be used: it ran out of memory.*Close other programs", cpu)
    assert re.match(r"The CPU \(OpenVINO\) cannot be used: .*the device was lost", openvino)
    assert (again.device, again.notices) == ("cpu", ())


@pytest.mark.parametrize("short", ["GPU", "ort"])  # the CPU gives the known answer
def test_a_lack_of_memory_in_a_check_lasts_one_run(fault_injector, tiny, short):
    fault_injector.set(faults={short: "memory"}, delays={})
    this_run, next_run = (DeviceSelector(store.get(tiny, Cancel()), "auto", "auto") for _ in range(2))
    assert this_run.check(GPU, Cancel(), unreported).fault
    assert GPU not in this_run.unchecked()
    assert GPU in next_run.unchecked()
    assert (DeviceChoice("cpu", "int8") in next_run.unchecked()) == (short == "ort")


def test_a_lack_of_memory_in_two_checks_in_a_row_is_remembered(tiny, monkeypatch):
    def start():
        return DeviceSelector(store.get(tiny, Cancel()), "auto", "auto")

    monkeypatch.setattr(device_checks, "examine", lambda *_: DeviceCheckResult().failing(OutOfMemory("no room")))
    for is_tried_again in (True, False):
        start().check(GPU, Cancel(), unreported)
        assert (GPU in start().unchecked()) == is_tried_again


def test_a_device_short_of_memory_stays_aside_until_it_is_checked_again(fault_injector, tiny):
    assert check_gpu(tiny).speed
    fault_injector.set(faults={"GPU": "memory"}, after=2)
    with desktop_vlm.load(tiny) as model:
        supervisor = model._supervisor
        assert model.chat(pictures.noise()).ask("What?", max_tokens=2).device == "cpu"
        fault_injector.set(faults={})
        supervisor.use_device("cpu")
        supervisor.use_device("auto")
        assert model.device == "cpu"
        supervisor.check_devices(Cancel())
        assert model.device == "cpu"
        supervisor.selector.check(GPU, Cancel(), unreported)
        supervisor.use_device("auto")
        assert model.device == "openvino:gpu"
