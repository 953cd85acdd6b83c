"""What is known of each device, kept until a driver, a runtime or the model changes."""

import contextlib
import json
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

from desktop_vlm.backends import system
from desktop_vlm.backends.devices import DEVICES
from desktop_vlm.engine.graphs import known_answer_file
from desktop_vlm.engine.integrity import read_checked, write_checked
from desktop_vlm.engine.messages import Speed
from desktop_vlm.errors import DeviceError, OutOfMemory
from desktop_vlm.language import notice_from_json, notice_to_json
from desktop_vlm.models.bundle import Bundle


@dataclass(frozen=True)
class DeviceChoice:
    device: str
    precision: str


@dataclass(frozen=True)
class DeviceCheckResult:
    hardware: str = ""
    fault: str = ""  # empty if the device works
    speed: Speed | None = None  # None until it has passed the known-answer check
    is_lasting: bool = True  # if not, it holds for this process alone

    def failing(self, fault: DeviceError) -> "DeviceCheckResult":
        """Memory may be free next time."""
        return DeviceCheckResult(self.hardware, str(fault), is_lasting=not isinstance(fault, OutOfMemory))


class DeviceCheckCache:
    """A file for each, so that processes never undo one another's findings."""

    def __init__(self, bundle: Bundle) -> None:
        self._known_answer = known_answer_file(bundle)
        self._folder = self._known_answer.parent  # which is new for each edition of the model's graphs
        self._unsaved: dict[DeviceChoice, DeviceCheckResult] = {}

    @cached_property
    def _conditions(self) -> str:
        return system.fingerprint()

    def get(self, choice: DeviceChoice) -> DeviceCheckResult | None:
        if choice in self._unsaved:
            return self._unsaved[choice]
        if not (data := read_checked(self._file(choice))):
            return None
        stored = json.loads(data)
        if stored["conditions"] != self._conditions:
            return None
        speed = stored["speed"] and Speed(**stored["speed"])
        if speed and DEVICES[choice.device].accelerator and not read_checked(self._known_answer):
            return None  # it is held to that at every load
        return DeviceCheckResult(notice_from_json(stored["hardware"]), notice_from_json(stored["fault"]), speed)

    def put(self, choice: DeviceChoice, check_result: DeviceCheckResult) -> None:
        """One that cannot be saved holds for this process."""
        self._unsaved[choice] = check_result
        if check_result.is_lasting:
            facts = {
                "conditions": self._conditions,
                "hardware": notice_to_json(check_result.hardware),
                "fault": notice_to_json(check_result.fault),
                "speed": check_result.speed and asdict(check_result.speed),
            }
            with contextlib.suppress(OSError):
                write_checked(self._file(choice), json.dumps(facts).encode())
                del self._unsaved[choice]

    def put_after_check(self, choice: DeviceChoice, check_result: DeviceCheckResult) -> None:
        """An accelerator that is short of memory in two checks in a row is not tried again at every start."""
        mark = self._file(choice).with_suffix(".short-of-memory")
        with contextlib.suppress(OSError):
            if check_result.is_lasting or not DEVICES[choice.device].accelerator:
                mark.unlink(missing_ok=True)
            elif read_checked(mark) == self._conditions.encode():
                check_result = replace(check_result, is_lasting=True)
            else:
                write_checked(mark, self._conditions.encode())
        self.put(choice, check_result)

    def _file(self, choice: DeviceChoice) -> Path:
        return self._folder / f"{choice.device.replace(':', '-')}-{choice.precision}"
