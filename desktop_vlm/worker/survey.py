"""Every device and its state, for people to read."""

from dataclasses import dataclass

from desktop_vlm.backends.devices import DEVICES
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine.messages import Speed
from desktop_vlm.worker import checks
from desktop_vlm.worker.chooser import Chooser
from desktop_vlm.worker.verdicts import Verdict

_NOT_FOR_IT = "it does not run"  # nothing is wrong with the device, so there is nothing to cure


@dataclass(frozen=True)
class DeviceState:
    device: str
    hardware: str
    precision: str | None
    fault: str
    speed: Speed | None
    chosen: bool

    @property
    def reason(self) -> str:
        """Why it cannot be used, and the cure."""
        cure = "" if self.fault.startswith(_NOT_FOR_IT) else DEVICES[self.device].cure
        return f"{self.fault[0].upper()}{self.fault[1:]}. {cure}".strip() if self.fault else ""

    @property
    def pace(self) -> str:
        return f"{self.speed.tile_s:.2f} s a tile, {self.speed.write_per_s:.0f} tokens/s" if self.speed else ""


def survey(chooser: Chooser | None, cancel: Cancel) -> list[DeviceState]:
    """What is on record. A device that is not, or every one when there is no model, is only looked for."""
    choices = {choice.device: choice for choice in chooser.candidates} if chooser else {}
    best = chooser.best_known() if chooser else checks.REFERENCE
    states = []
    for name in DEVICES:
        choice = choices.get(name)
        if chooser and not choice:
            verdict = Verdict(fault=f"{_NOT_FOR_IT} {'this export' if chooser.bundle.export else chooser.precision}")
        else:
            verdict = (chooser and choice and chooser.verdicts.get(choice)) or checks.probe(name, cancel)
        chosen = best is not None and best.device == name and not verdict.fault
        precision = choice.precision if choice else None
        states.append(DeviceState(name, verdict.hardware, precision, verdict.fault, verdict.speed, chosen))
    return states
