"""Which device runs a model."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from desktop_vlm.backends.devices import CPU, DEVICES
from desktop_vlm.cancel import Cancel
from desktop_vlm.decoding.sampling import require_one_of
from desktop_vlm.engine.graphs import built_graphs, discard, graph_folders
from desktop_vlm.engine.messages import Speed
from desktop_vlm.errors import DeviceError, ModelError
from desktop_vlm.graph.weights import Checkpoint
from desktop_vlm.language import joined, tr
from desktop_vlm.models.bundle import Bundle
from desktop_vlm.models.exports import Export
from desktop_vlm.models.fit import Fit
from desktop_vlm.progress import Progress, Report
from desktop_vlm.wording import either
from desktop_vlm.worker import device_checks
from desktop_vlm.worker.device_check_cache import DeviceCheckCache, DeviceCheckResult, DeviceChoice
from desktop_vlm.worker.self_test import RISING, SelfTest, Verdict, set_aside_error

DEVICE_NAMES = ("auto", *DEVICES)
PRECISIONS = ("auto", "f32", "f16", "int8", "int4")

_MARGIN = 0.9  # a rival must take less than this share of the CPU's time, so that noise does not move the choice


def _require_known(device: str, precision: str) -> None:
    require_one_of("device", device, DEVICE_NAMES)
    require_one_of("precision", precision, PRECISIONS)


def precisions_of(device: str) -> list[str]:
    """Those that may be asked of it."""
    devices = DEVICES.values() if device == "auto" else [DEVICES[device]]
    return [name for name in PRECISIONS if any(each.precision(name) for each in devices)]


def candidates(device: str, precision: str) -> list[DeviceChoice]:
    """What these options allow, the CPU first."""
    _require_known(device, precision)
    devices = list(DEVICES.values()) if device == "auto" else [DEVICES[device]]
    if choices := [DeviceChoice(each.name, runs) for each in devices if (runs := each.precision(precision))]:
        return choices
    raise DeviceError(
        tr(
            "The {device} does not run {precision}. Use {names}.",
            device=devices[0].label,
            precision=precision,
            names=either(devices[0].precisions),
        )
    )


def _candidates_for(export: Export, device: str) -> list[DeviceChoice]:
    """An export has the one precision on every device that takes its kind of graph."""
    able = [name for name, row in DEVICES.items() if row.runs_exports(export.form)]
    if device not in ("auto", *able):
        raise DeviceError(
            tr("The {device} does not run this export. Use {names}.", device=DEVICES[device].label, names=either(able))
        )
    return [DeviceChoice(name, export.precision) for name in able if device in ("auto", name)]


def cannot_use(device: str, fault: object) -> DeviceError:
    row = DEVICES[device]
    return DeviceError(tr("The {device} cannot be used: {fault}. {cure}", device=row.label, fault=fault, cure=row.cure))


class DeviceSelector:
    """The CPU is trusted as it is; any other device only once it has passed the known-answer check.

    No device is chosen for a model that has yet to take its self-test.
    """

    def __init__(
        self,
        bundle: Bundle,
        device: str,
        precision: str,
        check_cache: DeviceCheckCache | None = None,
        self_test: SelfTest | None = None,
    ) -> None:
        self.bundle, self.device, self.precision = bundle, device, precision
        self.check_cache = check_cache or DeviceCheckCache(bundle)
        self._set_aside: set[DeviceChoice] = set()
        if export := bundle.export:
            _require_known(device, precision)
            self.candidates, self._reference = _candidates_for(export, device), _candidates_for(export, "auto")[0]
            self._parameters = export.parameters
        else:
            self.candidates, self._reference = candidates(device, precision), device_checks.REFERENCE
            self._parameters = Checkpoint(bundle.weights).size(lambda _: True)
        self.self_test = self_test or SelfTest(bundle)
        self.verdict: Verdict | None = None  # of the self-test, once that allows the model to be used
        with suppress(ModelError):  # which `choose` raises
            self._follow(self.self_test.verdict(precision))

    def for_device(self, device: str, precision: str | None = None) -> "DeviceSelector":
        """One that knows all that this one does, including what is not on disk."""
        return DeviceSelector(self.bundle, device, precision or self.precision, self.check_cache, self.self_test)

    def fit(self, choice: DeviceChoice) -> Fit:
        factor = 1 if self.bundle.export else DEVICES[choice.device].memory_factor(choice.precision)
        return Fit.of(int(self._parameters * factor), choice.precision)

    def best_known(self) -> DeviceChoice | None:
        """The fastest that may be used without any further check."""
        if not self.verdict:
            return None
        seconds = {}
        for choice in self._remaining():
            check_result = self.check_cache.get(choice)
            if check_result and check_result.speed:
                seconds[choice] = check_result.speed.question_s * (_MARGIN if choice.device == CPU.name else 1)
            elif choice.device == CPU.name:
                seconds[choice] = float("inf") if check_result else 0  # a last resort; or not timed, and so not beaten
        return min(seconds, key=seconds.__getitem__, default=None)

    def choose(self, cancel: Cancel, report: Report) -> DeviceChoice:
        self._require_self_test(cancel, report)
        if best := self.best_known():
            return best
        for choice in self._remaining():
            # A device asked for by name gets another chance, as the person may have applied the cure.
            if (self.device != "auto" or not self.check_cache.get(choice)) and self.check(choice, cancel, report).speed:
                return choice
        faults = self._faults()
        self._set_aside.clear()  # the next question starts afresh
        raise DeviceError(joined("\n", faults))

    def set_aside(self, choice: DeviceChoice, fault: DeviceError) -> None:
        """For good, unless memory was to blame or it is the CPU, on which all else rests."""
        self._set_aside.add(choice)
        check_result = (self.check_cache.get(choice) or DeviceCheckResult()).failing(fault)
        self.check_cache.put(
            choice, replace(check_result, is_lasting=False) if choice.device == CPU.name else check_result
        )

    def check(self, choice: DeviceChoice, cancel: Cancel, report: Report) -> DeviceCheckResult:
        report(Progress("check", note=DEVICES[choice.device].label))
        check_reference = partial(self.check, self._reference, cancel, report)
        check_result = device_checks.examine(self.bundle, choice, check_reference, cancel, report, self._reference)
        self.check_cache.put_after_check(choice, check_result)
        self._set_aside.discard(choice)
        return check_result

    def unchecked(self) -> list[DeviceChoice]:
        """Those without a check result that there is memory enough to check."""
        if not self.verdict:
            return []
        return [choice for choice in self.candidates if not self.check_cache.get(choice) and self.fit(choice).is_easy]

    def check_all(self, cancel: Cancel, report: Report, again: bool = False) -> None:
        """Try each device that has no result, or with `again` every one, and delete the losers' new graphs."""
        self._require_self_test(cancel, report)
        before = built_graphs(self.bundle)
        try:
            for choice in self.candidates if again else self.unchecked():
                self.check(choice, cancel, report)
        finally:
            best = self.best_known() or self._reference
            losers = {folder for choice in self.candidates for folder in self._graphs(choice)}
            for folder in losers - before - self._graphs(best) - self._graphs(self._reference):
                discard(folder)

    def _require_self_test(self, cancel: Cancel, report: Report) -> None:
        if not self.verdict:
            self._follow(self.self_test.run(self.precision, cancel, report))

    def _follow(self, verdict: Verdict | None) -> None:
        """Keep to the precision at which the model passed, where its known answer is then taken too."""
        if verdict and verdict.is_set_aside:
            raise set_aside_error(verdict, self.bundle.name)
        if verdict and (passed := verdict.raised_to):
            if self.precision == "auto":
                enough = RISING[RISING.index(passed.precision) :]
                runs = [name for name in enough if name in precisions_of(self.device)]
                if not runs:
                    unable = tr("The {device} does not run that.", device=DEVICES[self.device].label)
                    raise ModelError(joined(" ", [verdict.sentence, unable]))
                self.candidates = sorted(candidates(self.device, runs[0]), key=lambda choice: choice != passed)
            self._reference = passed
        self.verdict = verdict

    def _faults(self) -> list[str]:
        """A line for the first candidate, and for each other that this computer has."""
        lines = []
        for choice in self.candidates:
            check_result = self.check_cache.get(choice) or DeviceCheckResult()
            if choice == self.candidates[0] or (
                check_result.fault and (check_result.hardware or choice in self._set_aside)
            ):
                lines.append(str(cannot_use(choice.device, check_result.fault)))
        return lines

    def _graphs(self, choice: DeviceChoice) -> set[Path]:
        if self.bundle.export:
            return set()
        return set(graph_folders(self.bundle, DEVICES[choice.device].precisions[choice.precision]))

    def _remaining(self) -> list[DeviceChoice]:
        return [choice for choice in self.candidates if choice not in self._set_aside]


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


def survey(selector: DeviceSelector | None, cancel: Cancel) -> list[DeviceState]:
    """What is on record. A device that is not, or every one when there is no model, is only looked for."""
    choices = {choice.device: choice for choice in selector.candidates} if selector else {}
    best = selector.best_known() if selector else device_checks.REFERENCE
    states = []
    for name in DEVICES:
        choice = choices.get(name)
        if selector and choice:
            found = selector.check_cache.get(choice) or device_checks.probe(name, cancel)
        elif not selector:
            found = device_checks.probe(name, cancel)
        elif selector.bundle.export:
            found = DeviceCheckResult(fault=tr("it does not run this export"))
        else:
            needed = selector.candidates[0].precision
            found = DeviceCheckResult(fault=tr("it does not run {precision}", precision=needed))
        chosen = best is not None and best.device == name and not found.fault
        precision, is_suited = choice.precision if choice else None, bool(choice or not selector)
        states.append(DeviceState(name, found.hardware, precision, found.fault, found.speed, chosen, is_suited))
    return states
