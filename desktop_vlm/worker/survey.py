"""Every device and its state, for people to read."""

from dataclasses import dataclass

from desktop_vlm.backends.devices import DEVICES
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine.messages import Speed
from desktop_vlm.language import tr
from desktop_vlm.worker import device_checks
from desktop_vlm.worker.device_check_cache import Verdict
from desktop_vlm.worker.device_selection import Chooser


@dataclass(frozen=True)
class DeviceState:
    device: str
    hardware: str
    precision: str | None
    fault: str
    speed: Speed | None
    chosen: bool
    is_suited: bool = True  # to this model and precision. If not, nothing is wrong with it, so there is no cure

    @property
    def reason(self) -> str:
        """Why it cannot be used, and the cure."""
        cure = DEVICES[self.device].cure if self.is_suited else ""
        return f"{self.fault[0].upper()}{self.fault[1:]}. {cure}".strip() if self.fault else ""

    @property
    def pace(self) -> str:
        if not (speed := self.speed):
            return ""
        return tr("{seconds:.2f} s a tile, {rate:.0f} tokens/s", seconds=speed.tile_s, rate=speed.write_per_s)


def survey(chooser: Chooser | None, cancel: Cancel) -> list[DeviceState]:
    """What is on record. A device that is not, or every one when there is no model, is only looked for."""
    choices = {choice.device: choice for choice in chooser.candidates} if chooser else {}
    best = chooser.best_known() if chooser else device_checks.REFERENCE
    states = []
    for name in DEVICES:
        choice = choices.get(name)
        if chooser and not choice and chooser.bundle.export:
            verdict = Verdict(fault=tr("it does not run this export"))
        elif chooser and not choice:
            verdict = Verdict(fault=tr("it does not run {precision}", precision=chooser.precision))
        else:
            verdict = (chooser and choice and chooser.verdicts.get(choice)) or device_checks.probe(name, cancel)
        chosen = best is not None and best.device == name and not verdict.fault
        precision = choice.precision if choice else None
        is_suited = bool(choice or not chooser)
        states.append(DeviceState(name, verdict.hardware, precision, verdict.fault, verdict.speed, chosen, is_suited))
    return states
