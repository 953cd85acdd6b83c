"""A model's self-test: it answers drawn pictures on the CPU, at rising precision until it gets them right.

The results are kept with the model's graphs, so they hold until its files or this program change.
"""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from PIL import Image

from desktop_vlm import paths
from desktop_vlm.backends.devices import CPU, DEVICES
from desktop_vlm.cancel import Cancel
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.engine.graphs import built_graphs, discard, known_answer_file
from desktop_vlm.engine.integrity import read_checked, write_checked
from desktop_vlm.engine.messages import Ask, Load, Token
from desktop_vlm.errors import DeviceError, ModelError, OutOfMemory, StorageError
from desktop_vlm.files import locked
from desktop_vlm.graph.weights import Checkpoint
from desktop_vlm.language import joined, notice_from_json, notice_to_json, tr
from desktop_vlm.models.bundle import Bundle
from desktop_vlm.models.catalogue import find_entry
from desktop_vlm.models.fit import Fit
from desktop_vlm.networks.config import Config
from desktop_vlm.progress import Progress, Report
from desktop_vlm.types import Message
from desktop_vlm.worker.device_check_cache import DeviceChoice
from desktop_vlm.worker.device_checks import REFERENCE, throwaway_child

RISING = ("int4", "int8", "f16", "f32")  # a pass at one holds for those that follow it
_RUN_ON_REAL_WEIGHTS = ("idefics3",)  # model types, which are tested only when that is asked for
_HOSTS = {"f16": "openvino"}  # where the usual CPU lacks a precision
_TESTING = Progress("self-test")


@dataclass(frozen=True)
class Verdict:
    fault: str = ""  # why it failed, at the first precision that was tried
    is_set_aside: bool = False  # only the catalogue's are: a person's own may be for work that the test is not about
    raised_to: DeviceChoice | None = None  # where it passed, if that is above its usual precision
    sentence: str = ""  # for the person, unless all is well


class SelfTest:
    def __init__(self, bundle: Bundle) -> None:
        self._bundle, self._entry = bundle, find_entry(bundle.key)
        self._known_answer = known_answer_file(bundle)
        self._unsaved: dict[str, str] = {}  # results that hold for this process alone

    @cached_property
    def is_required(self) -> bool:
        kind = Config.read(self._bundle.settings / "config.json").values.get("model_type")
        return kind not in _RUN_ON_REAL_WEIGHTS and os.environ.get("DESKTOP_VLM_SELF_TEST") != "0"

    @property
    def has_results(self) -> bool:
        return bool(self._files())

    def verdict(self, precision: str = "auto") -> Verdict | None:
        """For a model that is asked to run at this precision. None if it must be tested first."""
        faults: list[str] = []
        for step in self._steps(precision):
            if (fault := self._result(step.precision)) is None:
                if not faults:
                    return None if self.is_required else Verdict()
                if self._fits(step):
                    return None
            elif fault:
                faults.append(fault)
            else:
                return self._raised(step) if faults else Verdict()
        return self._failed(faults[0], precision)

    def run(self, precision: str, cancel: Cancel, report: Report, again: bool = False) -> Verdict:
        """Whatever has no result yet; or with `again`, afresh and whether or not it is required."""
        with locked(paths.lock(f"{self._bundle.key}.self-test"), cancel, report):
            if again:
                self._forget()
            elif verdict := self.verdict(precision):
                return verdict
            for index, step in enumerate(self._steps(precision)):
                if self._result(step.precision) is None and (not index or self._fits(step)):
                    self._try(step, cancel, report, is_first=not index)
                if self._result(step.precision) == "":
                    break
            verdict = self.verdict(precision) or Verdict()
        if verdict.raised_to and precision == "auto" and not again:
            report(Progress("warning", note=verdict.sentence))
        return verdict

    def _steps(self, precision: str) -> list[DeviceChoice]:
        """From the usual precision, which devices are checked against, up to the one that is named, if any."""
        if export := self._bundle.export:
            host = next(row for row in DEVICES.values() if row.runs_exports(export.form))
            return [DeviceChoice(host.name, export.precision)]
        last = len(RISING) - 1 if precision == "auto" else RISING.index(precision)
        names = RISING[min(last, RISING.index(REFERENCE.precision)) : last + 1]
        return [DeviceChoice(_HOSTS.get(name, CPU.name), name) for name in names]

    def _fit(self, step: DeviceChoice) -> Fit:
        export = self._bundle.export
        parameters = export.parameters if export else Checkpoint(self._bundle.weights).size(lambda _: True)
        return Fit.of(parameters, step.precision)

    def _fits(self, step: DeviceChoice) -> bool:
        return self._fit(step).is_possible

    def _try(self, step: DeviceChoice, cancel: Cancel, report: Report, is_first: bool) -> None:
        self._fit(step).require_possible()
        before, is_lasting = built_graphs(self._bundle), True
        try:
            fault = "" if self._passes(step, cancel, report) else tr("it gave wrong answers about simple pictures")
        except (OutOfMemory, StorageError) as error:  # which say nothing of the model
            if is_first:
                raise ModelError(
                    tr("{model} could not take its self-test: {fault}", model=self._title, fault=error.notice)
                ) from error
            fault, is_lasting = error.notice, False
        except DeviceError as error:
            fault = error.notice
        self._unsaved[step.precision] = fault
        with suppress(OSError):
            if is_lasting:
                write_checked(self._file(step.precision), json.dumps(notice_to_json(fault)).encode())
                del self._unsaved[step.precision]
            if fault and step == REFERENCE:
                self._known_answer.unlink(missing_ok=True)  # no device may be held to that
        if fault and (self._entry or not is_first):  # these graphs will not be used
            for folder in built_graphs(self._bundle) - before:
                discard(folder)

    def _passes(self, step: DeviceChoice, cancel: Cancel, report: Report) -> bool:
        from desktop_vlm.worker import self_test_pictures

        sampling = Sampling(max_tokens=self_test_pictures.MOST_TOKENS)
        with throwaway_child(cancel, lambda each: report(each if each.stage == "build" else _TESTING)) as child:

            def reply(message: Message[str], image: Image.Image) -> list[Token]:
                ask = Ask([message], 0, "low", sampling, images={message.pictures[0]: image})
                return [event for event in child.submit(ask).events(cancel) if isinstance(event, Token)]

            report(_TESTING)
            child.submit(Load(self._bundle, step.device, step.precision, cache=False)).wait(cancel)
            return self_test_pictures.passes(reply)

    def _result(self, precision: str) -> str | None:
        """Its fault, which is empty for a pass; or None if it has not been tried."""
        if precision in self._unsaved:
            return self._unsaved[precision]
        stored = read_checked(self._file(precision))
        return notice_from_json(json.loads(stored)) if stored else None

    def _forget(self) -> None:
        self._unsaved.clear()
        for file in self._files():
            with suppress(OSError):
                file.unlink()

    def _files(self) -> list[Path]:
        return list(self._known_answer.parent.glob("self-test-*"))

    def _file(self, precision: str) -> Path:
        return self._known_answer.with_name(f"self-test-{precision}")

    @property
    def _title(self) -> str:
        return self._entry.title if self._entry else self._bundle.name

    def _raised(self, step: DeviceChoice) -> Verdict:
        sentence = tr(
            "{model} passed its self-test only at a higher precision ({precision}), so it runs at that. It is slower, "
            "and needs more memory.",
            model=self._title,
            precision=step.precision,
        )
        return Verdict(raised_to=step, sentence=sentence)

    def _failed(self, fault: str, precision: str) -> Verdict:
        sentences = [tr("{model} failed its self-test: {fault}.", model=self._title, fault=fault)]
        if precision not in ("auto", RISING[-1]) and not self._bundle.export:
            sentences.append(tr("It may pass with the precision left on automatic, not {name}.", name=precision))
        if self._entry:
            sentences.append(tr("It has been set aside, so choose another model."))
        else:
            sentences.append(tr("Its answers may be nonsense, unless it was trained for other work."))
        return Verdict(fault, bool(self._entry), sentence=joined(" ", sentences))


def set_aside_error(verdict: Verdict, name: str) -> ModelError:
    return ModelError(
        tr(
            "{verdict} To try again, use Test again on the Models page, or `desktop-vlm models test {name}`.",
            verdict=verdict.sentence,
            name=name,
        )
    )
