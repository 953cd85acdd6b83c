"""`models`."""

from argparse import ArgumentParser, Namespace
from functools import partial

from desktop_vlm.cancel import Cancel
from desktop_vlm.cli.terminal import Terminal
from desktop_vlm.errors import ModelError
from desktop_vlm.models import store
from desktop_vlm.models.catalogue import CATALOGUE, DEFAULT_MODEL, find_entry
from desktop_vlm.models.fit import vet_fit
from desktop_vlm.wording import size
from desktop_vlm.worker.checks import REFERENCE


def add_arguments(parser: ArgumentParser) -> None:
    parser.description = "Manage the models on this computer."
    actions = parser.add_subparsers(required=True, dest="action")
    actions.add_parser("list", help="show the catalogue, installed or not").set_defaults(run=list_all)
    for name, run, purpose in (
        ("get", get, "download a model, or check and repair one that is here"),
        ("remove", remove, "delete a model and its graphs"),
    ):
        action = actions.add_parser(name, help=purpose)
        action.add_argument("name", metavar="NAME", help="a catalogue name or a hub id")
        action.set_defaults(run=run)


def list_all(options: Namespace, terminal: Terminal) -> int:
    rows = [("NAME", "STATE", "DOWNLOAD", "LICENCE", "")]
    for entry in CATALOGUE:
        summary = entry.summary + (" The default." if entry.name == DEFAULT_MODEL else "")
        rows.append((entry.name, _state(entry.name), size(entry.size), entry.licence, summary))
    rows += [(name, _state(name), "", "", "") for name in store.installed_hub_ids() if not find_entry(name)]
    terminal.write_table(rows)
    return 0


def get(options: Namespace, terminal: Terminal) -> int:
    vet = partial(vet_fit, precision=REFERENCE.precision, report=terminal.progress)
    bundle = store.get(options.name, Cancel(), terminal.progress, verify=True, vet=vet)
    terminal.tell(f"{bundle.name} is ready, in {bundle.folder}")
    return 0


def remove(options: Namespace, terminal: Terminal) -> int:
    if not store.remove(options.name, terminal.progress):
        raise ModelError(f"{options.name} is not installed. `desktop-vlm models list` shows what is.")
    terminal.tell(f"Removed {options.name}.")
    return 0


def _state(name: str) -> str:
    place = store.locate(name)
    try:
        if place.is_installed:
            return "installed"
    except ModelError:
        return "needs a newer app"
    return "incomplete" if any(place.folder.glob("*")) else "not installed"
