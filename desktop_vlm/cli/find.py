"""`find`."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from os.path import exists
from pathlib import Path
from typing import TYPE_CHECKING

from desktop_vlm.cli.inputs import open_input, report_failure
from desktop_vlm.cli.terminal import Terminal
from desktop_vlm.errors import PictureError, UsageError
from desktop_vlm.wording import shown, whole_characters
from desktop_vlm.worker.device_selection import DEVICE_NAMES

if TYPE_CHECKING:
    from desktop_vlm.folders.index.calls import Collection


def add_arguments(parser: ArgumentParser) -> None:
    parser.description = "Search pictures by meaning, best first. New and changed pictures are indexed first."
    parser.usage = "%(prog)s [options] WORDS PATH...\n       %(prog)s [options] --like IMAGE PATH..."
    add = parser.add_argument
    add("arguments", nargs="+", metavar="WORDS PATH", help='such as "a dog on a beach", then pictures or folders')
    add("--like", metavar="IMAGE", help="a picture to look for in place of words, or - for standard input")
    add("--top", type=int, metavar="N", help="the N best, however poor (default: all that match)")
    add("--indexed-only", action="store_true", help="search at once, without the pictures that are not yet indexed")
    add_index_arguments(parser, "picture")
    parser.set_defaults(run=run)


def add_index_arguments(parser: ArgumentParser, result: str) -> None:
    add = parser.add_argument
    add("--recursive", action="store_true", help="look in subfolders too")
    add("--device", default="auto", choices=DEVICE_NAMES)
    add("--no-cache", action="store_true", help="neither read nor write the index on disk")
    add("--json", action="store_true", help=f"print one JSON object a line for each {result}")


class Faults:
    """Names each file that cannot be read, and sets `status` to 1."""

    def __init__(self, options: Namespace, terminal: Terminal) -> None:
        self._options, self._terminal = options, terminal
        self._faults: list[tuple[Path, PictureError]] = []

    def collection(self, paths: list[str]) -> "Collection":
        from desktop_vlm.folders.index.calls import Collection  # the other commands start without it

        options, report = self._options, self._terminal.progress
        return Collection(paths, options.recursive, options.device, not options.no_cache, report, self.add)

    def finish(self) -> int:
        """In JSON they come after the results, so that the first line is always the best."""
        for path, fault in self._faults if self._options.json else ():
            self._terminal.write_json({"image": whole_characters(path), "error": str(fault)})
        return int(bool(self._faults))

    def add(self, path: Path, fault: PictureError) -> None:
        self._faults.append((path, fault))
        self._terminal.print_message(str(fault))


def run(options: Namespace, terminal: Terminal) -> int:
    from desktop_vlm.folders.index.calls import picture_query

    query: object
    if options.indexed_only and options.no_cache:
        raise UsageError("--indexed-only searches the index on disk, which --no-cache forbids. Leave one out.")
    if options.like is None:
        query, *paths = options.arguments
        if not paths:
            raise UsageError('Give words and then where to look, such as: desktop-vlm find "a dog" Pictures')
        if len(paths) > 1 and paths[0].isalpha() and not exists(paths[0]):  # noqa: PTH110  (this one never raises)
            raise UsageError(f"“{paths[0]}” is neither a file nor a folder. Put quotes around several words.")
    else:
        paths = options.arguments
        try:
            query = open_input("-", argument="--like").image if options.like == "-" else picture_query(options.like)
        except PictureError as error:
            report_failure(options.like, error, options, terminal)
            return 1
    faults = Faults(options, terminal)
    hits = faults.collection(paths).find(query, options.top, options.indexed_only)
    if hits and not hits[0].match:
        terminal.print_message("Nothing matches well. These are the nearest.")
    for hit in hits:
        if options.json:
            terminal.write_json(asdict(hit) | {"image": whole_characters(hit.image)})
        else:
            terminal.write(f"{hit.score:.3f}  {shown(hit.image)}\n")
    return faults.finish()
