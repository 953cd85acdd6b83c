"""`models export --onnx` and `models publish`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from desktop_vlm.cancel import Cancel
from desktop_vlm.cli.terminal import Terminal
from desktop_vlm.models import exporting, store


def add_arguments(export_parser: ArgumentParser, publish_parser: ArgumentParser) -> None:
    for parser in (export_parser, publish_parser):
        parser.add_argument(
            "--precision",
            action="append",
            choices=exporting.PRECISIONS,
            help="of the ONNX graphs (default: f32); repeat it for several variants",
        )
    publish_parser.add_argument("--private", action="store_true", help="if the repository is new, make it private")
    publish_parser.add_argument(
        "--licence", "--license", metavar="ID", help="the hub's name for it, such as mit (default: the model's own)"
    )


def export_onnx(options: Namespace, terminal: Terminal) -> int:
    folder = Path(options.destination).expanduser()
    exporting.require_empty(folder)  # before any download
    bundle = store.get(options.name, Cancel(), terminal.progress)
    exporting.export(bundle, folder, options.precision or ["f32"], Cancel(), terminal.progress)
    terminal.tell(f"Wrote {bundle.name} to {folder}. Give that folder to --model to run it.")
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
    terminal.tell(f"Published at {published.address}. `--model {options.hub_id}` runs it.")
    if not published.licence:
        terminal.tell("Its card names no licence, as none was found. Publish it again with --licence to give one.")
    return 0
