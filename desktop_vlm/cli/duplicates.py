"""`duplicates`."""

from argparse import ArgumentParser, Namespace

from desktop_vlm.cli.find import Faults, add_index_arguments
from desktop_vlm.cli.terminal import Terminal
from desktop_vlm.wording import shown, whole_characters

_HEADINGS = {"copies": "{} copies, the one to keep first:", "burst": "A burst of {}, the sharpest first:"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.description = "Group copies (resized, recompressed or cropped a little) and bursts. Nothing is deleted."
    parser.add_argument("paths", nargs="+", metavar="PATH", help="pictures, or folders of them")
    add_index_arguments(parser, "group")
    parser.set_defaults(run=run)


def run(options: Namespace, terminal: Terminal) -> int:
    faults = Faults(options, terminal)
    groups = faults.collection(options.paths).duplicates()
    for group in groups:
        if options.json:
            terminal.write_json({"images": [*map(whole_characters, group.images)], "kind": group.kind})
        else:
            lines = [_HEADINGS[group.kind].format(len(group.images)), *(f"  {shown(each)}" for each in group.images)]
            terminal.write("".join(f"{line}\n" for line in lines))
    status = faults.finish()
    if not groups and not status:
        terminal.print_message("No copies or bursts were found.")
    return status
