"""Self-tests by a model's name, for the Models page and the `models` command."""

from collections.abc import Iterable
from contextlib import suppress

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Error, ModelError
from desktop_vlm.language import tr
from desktop_vlm.models import inventory, store
from desktop_vlm.models.bundle import cache_of
from desktop_vlm.models.inventory import ModelStatus
from desktop_vlm.models.store import ModelLocation
from desktop_vlm.progress import Progress, Report
from desktop_vlm.worker.self_test import SelfTest, Verdict, set_aside_error


def prove(place: ModelLocation, cancel: Cancel, report: Report, variant: str = "auto") -> None:
    """A model with a self-test takes it now, so that a failure is seen as it is installed. `variant` is an export's."""
    if (task := inventory.task_at(place)) == "chat":
        verdict = SelfTest(store.get(_name(place), cancel, precision=variant)).run("auto", cancel, report)
        if verdict.is_set_aside:
            raise set_aside_error(verdict, place.name)
        if verdict.fault:
            report(Progress("warning", note=verdict.sentence))
    elif task != "text":
        from desktop_vlm.worker.specialists import Specialist  # slow to import

        Specialist.get(_name(place), "auto", False, report, cancel).prove(cancel)


def prove_again(place: ModelLocation, cancel: Cancel, report: Report) -> str:
    """Of any chat model, once its files have been verified. Returns a sentence if it passes, and raises if not."""
    if not place.is_installed:
        raise ModelError(tr("{model} is not installed, so it cannot be tested.", model=place.name))
    bundle = store.get(_name(place), cancel, report, verify=True, task="chat")
    verdict = SelfTest(bundle).run("auto", cancel, report, again=True)
    if verdict.fault:
        raise ModelError(verdict.sentence)
    return verdict.sentence or tr("{model} passed its self-test.", model=inventory.title_of(place))


def verdicts(statuses: Iterable[ModelStatus]) -> dict[str, Verdict]:
    """By key, of the models that have been tested."""
    found = {}
    for place in (each.place for each in statuses if each.task == "chat" and each.state == "installed"):
        with suppress(Error, OSError):
            if any(cache_of(place.key).glob("*/checks/self-test-*")):  # which spares opening the others
                self_test = SelfTest(store.get(_name(place), Cancel()))
                if self_test.has_results and (verdict := self_test.verdict()):
                    found[place.key] = verdict
    return found


def _name(place: ModelLocation) -> store.Name:
    return place.name if place.hub_id else place.folder
