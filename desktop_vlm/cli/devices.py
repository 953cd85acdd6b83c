"""`devices`."""

from argparse import Namespace

from desktop_vlm.cancel import Cancel
from desktop_vlm.cli.terminal import Terminal
from desktop_vlm.errors import ModelError
from desktop_vlm.models import store
from desktop_vlm.models.catalogue import CATALOGUE
from desktop_vlm.worker.device_selection import DeviceSelector, DeviceState, survey


def run(options: Namespace, terminal: Terminal) -> int:
    """Never downloads: without a model, devices are found but not checked."""
    names = [options.model] if options.model else [entry.name for entry in CATALOGUE if entry.task == "chat"]
    model = next((name for name in names if store.locate(name).is_installed), None)
    if options.model and not model:
        raise ModelError(f"{options.model} is not installed. Run `desktop-vlm models get {options.model}` first.")
    selector = DeviceSelector(store.get(model, Cancel(), task="chat"), "auto", options.precision) if model else None
    if selector:
        selector.check_all(Cancel(), terminal.progress, options.check)
    states = survey(selector, Cancel())
    if options.json:
        for state in states:
            terminal.write_json(_fields(state, model))
        return 0
    rows = [
        (state.device, _word(state), state.hardware, state.pace and f"{state.precision}: {state.pace}")
        for state in states
    ]
    terminal.write_table([("DEVICE", "STATE", "HARDWARE", f"SPEED OF {model}" if model else ""), *rows])
    terminal.write("\n" + "".join(f"{state.device}: {state.reason}\n" for state in states if state.fault))
    if not model:
        terminal.print_message("No model is installed, so no device has been checked or timed.")
    return 0


def _word(state: DeviceState) -> str:
    if state.fault:
        return "unusable"
    return "chosen" if state.chosen else "works" if state.speed else "not checked"


def _fields(state: DeviceState, model: str | None) -> dict[str, object]:
    return {
        "device": state.device,
        "usable": not state.fault,
        "reason": state.reason,
        "chosen": state.chosen,
        "hardware": state.hardware,
        "model": model,
        "precision": state.precision,
        "tile_s": state.speed and round(state.speed.tile_s, 4),
        "tokens_per_s": state.speed and round(state.speed.write_per_s, 2),
    }
