"""`locate`."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from functools import cache, partial
from os.path import isdir
from pathlib import Path

from desktop_vlm.cancel import Cancel
from desktop_vlm.cli.answers import read_piped, report_failure
from desktop_vlm.cli.terminal import Terminal
from desktop_vlm.errors import PictureError
from desktop_vlm.pictures.loader import read_picture
from desktop_vlm.wording import shown, whole_characters
from desktop_vlm.worker.device_selection import DEVICE_NAMES


def add_arguments(parser: ArgumentParser) -> None:
    parser.description = "Find things in pictures. A box's edges run from 0 to 1, in the picture as a viewer shows it."
    add = parser.add_argument
    add("paths", nargs="+", metavar="IMAGE", help="a picture, a folder of them, or - for standard input")
    add("words", metavar="WORDS", help='what to find, such as "the dogs" or "cars and bikes"')
    add("--recursive", action="store_true", help="look in subfolders too")
    add("--device", default="auto", choices=DEVICE_NAMES)
    add("--no-cache", action="store_true", help="neither read nor write what was found on disk")
    add("--json", action="store_true", help="print one JSON object a line for each picture")
    parser.set_defaults(run=run)


def run(options: Namespace, terminal: Terminal) -> int:
    from desktop_vlm.api.locate import prepare_search  # the other commands start without these
    from desktop_vlm.folders.left_out import LeftOut
    from desktop_vlm.folders.scan import find_pictures
    from desktop_vlm.pipelines.locate import locate_objects

    # Put off until a picture has been read, so that a wrong name starts no download.
    search = cache(partial(prepare_search, options.words, options.device, not options.no_cache, terminal.progress))
    is_several = len(options.paths) > 1 or isdir(options.paths[0])  # noqa: PTH112  (this one never raises)
    left_out, status, shown_notices = LeftOut(), 0, set()
    for given in options.paths:
        for path, fault in find_pictures([Path(given)], options.recursive, left_out=left_out):
            name = given if path == Path(given) else str(path)
            try:
                if fault:
                    raise fault
                picture = read_piped("IMAGE") if name == "-" else read_picture(name)
            except PictureError as error:
                report_failure(name, error, options, terminal)
                status = 1
                continue
            detector, query = search()
            located = locate_objects(detector, picture, query, Cancel())
            prefix = f"{shown(name)}: " * is_several
            if options.json:
                terminal.write_json(asdict(located) | {"image": whole_characters(name)})
            else:
                lines = [
                    f"{box.label} ({box.confidence:.0%}): left {box.left:.3f}, top {box.top:.3f}, "
                    f"right {box.right:.3f}, bottom {box.bottom:.3f}"
                    for box in located.boxes
                ]
                terminal.write("".join(f"{prefix}{line}\n" for line in lines or ["Not found."]))
            for notice in (*query.notices, *(prefix + each for each in picture.notices)):
                if notice not in shown_notices:
                    shown_notices.add(notice)
                    terminal.print_message(notice)
    for sentence in left_out.sentences():
        terminal.print_message(sentence)
    return status
