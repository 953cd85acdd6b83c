"""`locate`."""

import os
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from desktop_vlm.cli.inputs import Inputs, add_pages_argument, report_failure
from desktop_vlm.cli.terminal import Terminal
from desktop_vlm.errors import PictureError, StorageError, UsageError
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.pipelines.boxes import ScoredBox
from desktop_vlm.wording import shown, whole_characters
from desktop_vlm.worker.device_selection import DEVICE_NAMES

if TYPE_CHECKING:
    from desktop_vlm.pipelines.locate.locator import Located


def add_arguments(parser: ArgumentParser) -> None:
    parser.description = "Find things in pictures. A box's edges run from 0 to 1, in the picture as a viewer shows it."
    add = parser.add_argument
    add("paths", nargs="+", metavar="IMAGE", help="a picture or PDF, a folder of them, or - for standard input")
    add("words", metavar="WORDS", help='what to find, such as "cars and bikes" or "the man on the left"')
    masks = parser.add_mutually_exclusive_group().add_argument
    masks("--mask", metavar="FILE.png", help="save a mask of one picture, in which the thing is white")
    masks("--mask-beside", action="store_true", help="save each mask as NAME-masklabel.png, as OneTrainer reads it")
    masks("--mask-folder", metavar="FOLDER", help="save each mask there as NAME.png, as kohya's scripts read it")
    add("--recursive", action="store_true", help="look in subfolders too")
    add_pages_argument(parser)
    add("--device", default="auto", choices=DEVICE_NAMES)
    add("--no-cache", action="store_true", help="neither read nor write what was found on disk")
    add("--json", action="store_true", help="print one JSON object a line for each picture or page")
    parser.set_defaults(run=run)


def run(options: Namespace, terminal: Terminal) -> int:
    from desktop_vlm.api.locate import locate_in, prepare_locator  # the other commands start without these

    # Put off until a picture has been read, so that a wrong name starts no download.
    locator = cache(partial(prepare_locator, options.words, options.device, not options.no_cache, terminal.progress))
    inputs, shown_notices = Inputs(options, terminal), set()
    masks = _MaskNames(options, inputs.is_several)
    for name, picture in inputs:
        source, prefix = None if name == "-" else Path(name), f"{shown(name)}: " * inputs.is_several
        if masks.is_mask(source):
            terminal.print_message(f"{prefix}This is a mask itself, and was left out.")
            continue
        for page in inputs.pages(name, picture):
            try:
                file = masks.claim(source, picture, page)
            except StorageError as fault:
                report_failure(name, PictureError(fault.notice), options, terminal)
                inputs.status = 1
                continue
            located = locate_in(locator(), page, options.words, file, source)
            if options.json:
                terminal.write_json(_fields(located, name, page, file))
            else:
                start = prefix + f"Page {page.page}: " * (page.pages > 1)
                lines = [*map(_line, located.boxes)] or ["Not found (rough)." if located.is_rough else "Not found."]
                terminal.write("".join(f"{start}{line}\n" for line in lines))
            for notice in located.notices:
                if (message := notice if notice in located.general_notices else prefix + notice) not in shown_notices:
                    shown_notices.add(message)
                    terminal.print_message(message)
    return inputs.status


def _line(box: ScoredBox) -> str:
    return (
        f"{shown(box.label)} ({box.confidence:.0%}{', rough' * box.is_rough}) {box.place}: "
        f"left {box.left:.3f}, top {box.top:.3f}, right {box.right:.3f}, bottom {box.bottom:.3f}"
    )


def _fields(located: "Located", name: str, page: Picture, mask: Path | None) -> dict[str, object]:
    boxes = [
        {key.removeprefix("is_"): each for key, each in asdict(box).items()} | {"place": box.place}
        for box in located.boxes
    ]
    return {
        "image": whole_characters(name),
        "boxes": boxes,
        "notices": located.notices,
        "page": page.page,
        "rough": located.is_rough,
        **({"mask": whole_characters(mask), "mask_source": located.mask_source} if mask else {}),
    }


class _MaskNames:
    """Where each picture's mask goes, if any does."""

    def __init__(self, options: Namespace, is_several: bool) -> None:
        from desktop_vlm.pipelines.locate import mask_files

        self._options, self._files = options, mask_files
        self._for_each = options.mask_beside or options.mask_folder is not None
        self._owners: dict[str, Path | None] = {}
        if options.mask is not None:
            if is_several or os.path.isdir(options.mask):  # noqa: PTH112  (this one never raises)
                raise UsageError("--mask saves one file, of one picture. Use --mask-beside or --mask-folder FOLDER.")
            mask_files.require_png(Path(options.mask))
        if self._for_each and "-" in options.paths:
            raise UsageError("Standard input has no name to give its mask. Use --mask FILE.png.")

    def is_mask(self, source: Path | None) -> bool:
        """As a second run over the same files would meet."""
        return bool(
            self._for_each and source and (source.stem.endswith("-masklabel") or self._files.is_untouched_mask(source))
        )

    def claim(self, source: Path | None, picture: Picture, page: Picture) -> Path | None:
        """Raises `StorageError` if its name is taken."""
        from desktop_vlm.api.locate import require_one_page

        number = page.page if page.pages > 1 and page.origin else None
        if self._options.mask is not None:
            require_one_page(picture)
            file = Path(self._options.mask)
        elif not (self._for_each and source):
            return None
        elif self._options.mask_beside:
            file = self._files.beside(source, number)
        else:
            within = next(
                (source.parent.relative_to(top) for top in self._options.paths if source.parent.is_relative_to(top)), ""
            )
            file = Path(self._options.mask_folder, within, f"{self._files.stem_of(source, number)}.png")
        # In lower case, as most disks do not tell the cases apart.
        if (owner := self._owners.setdefault(str(file.absolute()).lower(), source)) != source:
            raise StorageError(f"{source} and {owner} would have the same mask, {file}. Rename one of them.")
        self._files.require_free(file, source)
        return file
