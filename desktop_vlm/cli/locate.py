"""`locate`."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from functools import cache, partial

from desktop_vlm.cancel import Cancel
from desktop_vlm.cli.inputs import Inputs, add_pages_argument
from desktop_vlm.cli.terminal import Terminal
from desktop_vlm.wording import shown, whole_characters
from desktop_vlm.worker.device_selection import DEVICE_NAMES


def add_arguments(parser: ArgumentParser) -> None:
    parser.description = "Find things in pictures. A box's edges run from 0 to 1, in the picture as a viewer shows it."
    add = parser.add_argument
    add("paths", nargs="+", metavar="IMAGE", help="a picture or PDF, a folder of them, or - for standard input")
    add("words", metavar="WORDS", help='what to find, such as "the dogs" or "cars and bikes"')
    add("--recursive", action="store_true", help="look in subfolders too")
    add_pages_argument(parser)
    add("--device", default="auto", choices=DEVICE_NAMES)
    add("--no-cache", action="store_true", help="neither read nor write what was found on disk")
    add("--json", action="store_true", help="print one JSON object a line for each picture or page")
    parser.set_defaults(run=run)


def run(options: Namespace, terminal: Terminal) -> int:
    from desktop_vlm.api.locate import prepare_search  # the other commands start without these
    from desktop_vlm.pipelines.locate import locate_objects

    # Put off until a picture has been read, so that a wrong name starts no download.
    search = cache(partial(prepare_search, options.words, options.device, not options.no_cache, terminal.progress))
    inputs, shown_notices = Inputs(options, terminal), set()
    for name, picture in inputs:
        for page in inputs.pages(name, picture):
            detector, query = search()
            located = locate_objects(detector, page, query, Cancel())
            prefix = f"{shown(name)}: " * inputs.is_several
            if options.json:
                terminal.write_json(asdict(located) | {"image": whole_characters(name), "page": page.page})
            else:
                lines = [
                    f"{box.label} ({box.confidence:.0%}): left {box.left:.3f}, top {box.top:.3f}, "
                    f"right {box.right:.3f}, bottom {box.bottom:.3f}"
                    for box in located.boxes
                ]
                place = prefix + f"Page {page.page}: " * (page.pages > 1)
                terminal.write("".join(f"{place}{line}\n" for line in lines or ["Not found."]))
            for notice in (*query.notices, *(prefix + each for each in page.notices)):
                if notice not in shown_notices:
                    shown_notices.add(notice)
                    terminal.print_message(notice)
    return inputs.status
