"""The `models` command."""

import getpass
import sys
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

from desktop_vlm import paths
from desktop_vlm.cancel import Cancel
from desktop_vlm.cli.terminal import Terminal
from desktop_vlm.errors import ModelError, UsageError
from desktop_vlm.language import translated
from desktop_vlm.models import access, archive, exporting, importing, inventory, packing, storage, store
from desktop_vlm.models.bundle import Bundle
from desktop_vlm.models.catalogue import DEFAULT_MODEL, READER, Verified
from desktop_vlm.models.fit import check_fit, recommended
from desktop_vlm.wording import shown, size
from desktop_vlm.worker import proving
from desktop_vlm.worker.device_checks import REFERENCE
from desktop_vlm.worker.device_selection import PRECISIONS

Action = Callable[[Namespace, Terminal], int]

_NAME_HELP = "a catalogue name or a hub id"
_ANY_NAME_HELP = "a catalogue name, a hub id or a folder"


def add_arguments(parser: ArgumentParser) -> None:
    parser.description = "Manage the models on this computer."
    actions = parser.add_subparsers(required=True, dest="action")

    def add(name: str, run: Action, purpose: str) -> ArgumentParser:
        action = actions.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        action.set_defaults(run=partial(_after_tidying, run))
        return action

    add("list", list_all, "show the catalogue, installed or not")
    getter = add("get", get, "download a model, or check and repair one that is here")
    getter.add_argument("name", metavar="NAME", help=_NAME_HELP)
    getter.add_argument("--precision", default="auto", choices=PRECISIONS, help="of an export, the variant to fetch")
    tester = add("test", self_test, "see whether a model answers a few simple pictures rightly")
    tester.add_argument("name", metavar="NAME", help=_ANY_NAME_HELP)
    add("remove", remove, "delete a model and its graphs").add_argument("name", metavar="NAME", help=_NAME_HELP)

    exporter = add("export", export, "write a model to one file, to carry to another computer")
    exporter.add_argument("name", metavar="NAME", help=_ANY_NAME_HELP)
    exporter.add_argument("destination", metavar="FILE", help=f"such as model{archive.SUFFIX}; with --onnx, a folder")
    exporter.add_argument("--onnx", action="store_true", help="write ONNX graphs that plain ONNX Runtime runs")

    publisher = add("publish", publish, "upload a model's ONNX graphs to the hub, with a model card")
    publisher.add_argument("name", metavar="NAME", help=_ANY_NAME_HELP)
    publisher.add_argument("hub_id", metavar="HUB_ID", help="the repository to write to")
    for each in (exporter, publisher):
        purpose = "of the ONNX graphs (default: f32); repeat it for several variants"
        each.add_argument("--precision", action="append", choices=exporting.PRECISIONS, help=purpose)
    publisher.add_argument("--private", action="store_true", help="if the repository is new, make it private")
    publisher.add_argument(
        "--licence", "--license", metavar="ID", help="the hub's name for it, such as mit (default: the model's own)"
    )

    importer = add("import", import_file, "install a model from an exported file, offline")
    importer.add_argument("file", metavar="FILE", help="or a folder with a text reader or FireRedASR, as published")
    importer.add_argument("--replace", action="store_true", help="even if a different version of it is installed")

    token_parser = add("token", token, "save an access token for gated models; it is asked for, and not shown")
    token_parser.add_argument("--forget", action="store_true", help="delete the saved token")
    token_parser.add_argument("given", nargs="*", help=SUPPRESS)  # or argparse's own complaint would print it

    where = add("storage", move, "show the folder that holds the models, or move them").add_mutually_exclusive_group()
    where.add_argument("folder", nargs="?", metavar="FOLDER", help="move them here")
    where.add_argument("--default", action="store_true", help="move them back to the app's own folder")


def list_all(options: Namespace, terminal: Terminal) -> int:
    rows = [("NAME", "STATE", "TASK", "DOWNLOAD", "LICENCE", "RUN ON", "")]
    verdicts = proving.verdicts(statuses := inventory.model_statuses())
    set_aside = [key for key, verdict in verdicts.items() if verdict.is_set_aside]
    best = recommended(set_aside)
    for status in statuses:
        details = ("", "", "", "")
        if entry := status.entry:
            summary = entry.summary + " The default." * (entry.name == DEFAULT_MODEL)
            summary += " Recommended for this computer." * (entry.name == best)
            summary += " Comes with the default model." * (entry.name == READER)
            summary = f"{summary} {translated(entry.licence_note)}" if entry.licence_note else summary
            details = (size(entry.size), entry.licence + ", gated" * entry.is_gated, entry.verified.value, summary)
        state = "set aside" if status.place.key in set_aside else status.state
        rows.append((status.place.name, state, status.task, *details))
    terminal.write_table(rows)
    terminal.print_message("")
    for kind in Verified:
        terminal.print_message(f"{kind.value}: {kind.sentence}")
    for verdict in verdicts.values():
        if verdict.sentence:
            terminal.print_message(f"{verdict.sentence} `desktop-vlm models test NAME` tries again.")
    return 0


def get(options: Namespace, terminal: Terminal) -> int:
    if (entry := store.locate(options.name).entry) and entry.licence_note:
        terminal.print_message(f"{entry.title}: {translated(entry.licence_note)}")
    bundle = _get(options.name, terminal, verify=True, precision=options.precision)
    proving.prove(store.locate(options.name), Cancel(), terminal.progress, options.precision)
    terminal.print_message(f"{bundle.name} is ready, in {bundle.folder}")
    return 0


def self_test(options: Namespace, terminal: Terminal) -> int:
    terminal.print_message(proving.prove_again(store.locate(options.name), Cancel(), terminal.progress))
    return 0


def remove(options: Namespace, terminal: Terminal) -> int:
    if not store.remove(options.name, terminal.progress):
        raise ModelError(f"{options.name} is not installed. `desktop-vlm models list` shows what is.")
    terminal.print_message(f"Removed {options.name}.")
    return 0


def export(options: Namespace, terminal: Terminal) -> int:
    if options.onnx:
        return export_onnx(options, terminal)
    if options.precision:
        raise UsageError("--precision goes with --onnx. A model file holds the model as it was published.")
    place, path = store.locate(options.name), Path(options.destination)
    packing.check_destination(path)  # before a download
    _get(options.name, terminal)
    packing.export_model(place, path, Cancel(), terminal.progress)
    terminal.print_message(
        f"Wrote {path} ({size(path.stat().st_size)}). `desktop-vlm models import` installs it, offline."
    )
    if place.key == DEFAULT_MODEL:
        terminal.print_message(f"Its text reader is a file of its own: `desktop-vlm models export {READER} FILE`.")
    return 0


def export_onnx(options: Namespace, terminal: Terminal) -> int:
    folder = Path(options.destination).expanduser()
    exporting.require_chat_model(store.locate(options.name))  # both before any download
    exporting.require_empty(folder)
    bundle = store.get(options.name, Cancel(), terminal.progress)
    exporting.export(bundle, folder, options.precision or ["f32"], Cancel(), terminal.progress)
    terminal.print_message(f"Wrote {bundle.name} to {folder}. Give that folder to --model to run it.")
    return 0


def publish(options: Namespace, terminal: Terminal) -> int:
    from desktop_vlm.models import publishing  # the hub's client is slow to import

    published = publishing.publish(
        options.name,
        options.hub_id,
        options.precision or (),
        Cancel(),
        terminal.progress,
        licence=options.licence,
        private=options.private,
    )
    terminal.print_message(f"Published at {published.address}. `--model {options.hub_id}` runs it.")
    if not published.licence:
        terminal.print_message(
            "Its card names no licence, as none was found. Publish it again with --licence to give one."
        )
    return 0


def import_file(options: Namespace, terminal: Terminal) -> int:
    place = importing.import_model(Path(options.file), Cancel(), terminal.progress, replace=options.replace)
    proving.prove(place, Cancel(), terminal.progress)
    uses = {"chat": f"Use it with --model {place.name}", "text": "Print is read with it from now on."}
    uses["speech"] = f"Use it with --voice-model {place.name}"
    terminal.print_message(f"Imported {place.name}. {uses.get(inventory.task_at(place), '')}".rstrip())
    return 0


def token(options: Namespace, terminal: Terminal) -> int:
    if options.given:
        raise UsageError("A command line is kept in the shell's history. Run `desktop-vlm models token` alone.")
    if options.forget:
        terminal.print_message("The saved token was deleted." if access.forget_token() else "No token was saved.")
    else:
        access.save_token(_read_secret(f"Paste a token from {access.TOKENS_PAGE} (it is not shown): "))
        terminal.print_message(f"The token was saved in {access.token_file()}.")
    if variable := access.overriding_variable():
        terminal.print_message(f"{variable} is set, and is used in place of any saved token.")
    return 0


def move(options: Namespace, terminal: Terminal) -> int:
    if options.default or options.folder:
        folder = storage.move_storage(Path(options.folder or paths.home()), Cancel(), terminal.progress)
        terminal.print_message(f"Models are now kept in {folder}")
    else:
        terminal.write(f"{shown(paths.storage())}\n")
    return 0


def _after_tidying(run: Action, options: Namespace, terminal: Terminal) -> int:
    storage.tidy()
    return run(options, terminal)


def _get(name: str, terminal: Terminal, verify: bool = False, precision: str = "auto") -> Bundle:
    expected = REFERENCE.precision if precision == "auto" else precision
    precheck = partial(check_fit, precision=expected, report=terminal.progress, model=name)
    return store.get(name, Cancel(), terminal.progress, verify=verify, precheck=precheck, precision=precision)


def _read_secret(prompt: str) -> str:
    if sys.stdin is None:
        return ""
    try:
        return (
            getpass.getpass(prompt) if sys.stdin.isatty() else sys.stdin.buffer.readline(8192).decode(errors="replace")
        )
    except (EOFError, OSError, UnicodeError):
        return ""
