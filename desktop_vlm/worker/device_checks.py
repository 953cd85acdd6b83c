"""Examining a device, in a child process of its own, which is free to crash."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from desktop_vlm.backends.devices import CPU, DEVICES
from desktop_vlm.backends.protocols import Hardware
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine.graphs import known_answer_file
from desktop_vlm.engine.integrity import read_checked
from desktop_vlm.engine.messages import CheckDevice, Load, Probe, Speed
from desktop_vlm.errors import DeviceError
from desktop_vlm.language import tr
from desktop_vlm.models.bundle import Bundle
from desktop_vlm.progress import Progress, Report, unreported
from desktop_vlm.worker.child import Child
from desktop_vlm.worker.device_check_cache import DeviceCheckResult, DeviceChoice

# What every other device is compared with.
REFERENCE = DeviceChoice(CPU.name, next(iter(CPU.precisions)))


def probe(device: str, cancel: Cancel) -> DeviceCheckResult:
    """Whether the device is there at all. Needs no model."""
    try:
        with throwaway_child(cancel, unreported) as child:
            return _find(child, device, cancel)
    except DeviceError as fault:
        return DeviceCheckResult().failing(fault)


def examine(
    bundle: Bundle,
    choice: DeviceChoice,
    check_reference: Callable[[], DeviceCheckResult],
    cancel: Cancel,
    report: Report,
    reference: DeviceChoice = REFERENCE,
) -> DeviceCheckResult:
    """Find the device and put it through the known-answer check. `check_reference` supplies a missing known answer."""
    device, known, found = DEVICES[choice.device], known_answer_file(bundle), DeviceCheckResult()
    is_lasting = True
    try:
        with throwaway_child(cancel, lambda _: report(Progress("check", note=device.label))) as child:
            if (found := _find(child, choice.device, cancel)).fault:
                return found
            if choice != reference and not read_checked(known):
                is_lasting = check_reference().is_lasting
            is_comparable = choice == reference or bool(read_checked(known))
            if device.accelerator and not is_comparable:
                why = tr("it cannot be checked, because the model does not run on the CPU")
                return DeviceCheckResult(found.hardware, why, is_lasting=is_lasting)
            child.submit(Load(bundle, choice.device, choice.precision, cache=False)).wait(cancel)
            request = CheckDevice(known if is_comparable else None, is_reference=choice == reference)
            return replace(found, speed=child.submit(request).result(Speed, cancel))
    except DeviceError as fault:
        return found.failing(fault)


def _find(child: Child, device: str, cancel: Cancel) -> DeviceCheckResult:
    hardware = child.submit(Probe(device)).result(Hardware, cancel)
    return DeviceCheckResult(hardware.name, tr("it is a software renderer, not a GPU") if hardware.software else "")


@contextmanager
def throwaway_child(cancel: Cancel, report: Report) -> Iterator[Child]:
    cancel.check()
    child = Child(report)
    try:
        with cancel.interrupting(child.kill):
            yield child
    finally:
        child.kill()
        cancel.check()  # a kill of our own says nothing of the device
