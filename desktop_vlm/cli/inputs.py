"""How commands open what they are given: named and piped files, folders, chosen pages and passwords."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from getpass import getpass
from os.path import isdir
from pathlib import Path

from desktop_vlm.cancel import Cancel
from desktop_vlm.cli.terminal import Terminal
from desktop_vlm.documents.loader import each_page, open_document
from desktop_vlm.documents.page_ranges import parse_pages
from desktop_vlm.errors import Error, PasswordNeeded, PictureError, UsageError
from desktop_vlm.pictures.loader import Picture, opened, path_of
from desktop_vlm.wording import shown, whole_characters

PASSWORD_VARIABLE = "DESKTOP_VLM_PDF_PASSWORD"

_TRIES = 3


def add_pages_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--pages", metavar="1-3,7", help="only these pages of a PDF or TIFF (default: all)")


def given_password() -> str:
    return os.environ.get(PASSWORD_VARIABLE, "")


def open_input(name: str, pages: str | None = None, argument: str = "IMAGE") -> Picture:
    """`name` is a file, or - for standard input. A password is asked for if there is a person to ask."""
    source, name = (_piped(argument), "Standard input") if name == "-" else (_rereadable(name), whole_characters(name))
    password, tries = given_password(), 0
    while True:
        try:
            return open_document(source, name, pages=pages, password=password)
        except PasswordNeeded as locked:
            again = "That password does not open it. " if tries else ""
            if tries == _TRIES or not (password := _ask(f"{again}Password for {shown(name)}: ")):
                raise PasswordNeeded(_how_to_unlock(name, locked.is_wrong, tries > 0), locked.is_wrong) from None
            tries += 1


def report_failure(name: str, error: Error, options: Namespace, terminal: Terminal, page: int | None = None) -> None:
    if options.json:
        terminal.write_json({"image": whole_characters(name), **({"page": page} if page else {}), "error": str(error)})
    terminal.print_message(str(error))


class Inputs:
    """The files and folders in `options.paths`. What cannot be read is reported, and sets `status` to 1."""

    def __init__(self, options: Namespace, terminal: Terminal) -> None:
        if options.pages is not None:
            parse_pages(options.pages)
        self._options, self._terminal = options, terminal
        self.is_several = len(options.paths) > 1 or isdir(options.paths[0])  # noqa: PTH112  (this one never raises)
        self.status = 0

    def __iter__(self) -> Iterator[tuple[str, Picture]]:
        from desktop_vlm.folders.left_out import LeftOut  # the other commands start without these
        from desktop_vlm.folders.scan import find_pictures

        left_out = LeftOut()
        for given in self._options.paths:
            is_folder = given != "-" and isdir(given)  # noqa: PTH112
            found = find_pictures([Path(given)], self._options.recursive, left_out=left_out)
            for path, fault in found if is_folder else [(Path(given), None)]:
                name = given if path == Path(given) else str(path)
                try:
                    if fault:
                        raise fault
                    picture = open_input(name, self._options.pages)
                except PictureError as error:
                    self._report(name, error)
                else:
                    yield name, picture
        for sentence in left_out.sentences():
            self._terminal.print_message(sentence)

    def pages(self, name: str, picture: Picture) -> Iterator[Picture]:
        try:
            yield from each_page(picture, Cancel(), lambda number, error: self._report(name, error, number))
        except PictureError as error:
            self._report(name, error)

    def _report(self, name: str, error: PictureError, page: int | None = None) -> None:
        report_failure(name, error, self._options, self._terminal, page)
        self.status = 1


def _piped(argument: str) -> bytes:
    if not sys.stdin or sys.stdin.isatty():
        raise UsageError(f"{argument} is -, but nothing is piped in. Pipe a picture in, or name a file.")
    try:
        return sys.stdin.buffer.read()
    except OSError as error:
        raise PictureError(f"Standard input cannot be read ({error.strerror}). Pipe a picture in.") from error


def _rereadable(name: str) -> str | bytes:
    """A named pipe would be empty at the second try of a password."""
    with opened(name, whole_characters(name)) as file:
        return name if path_of(name, file) else file.read()


def _ask(prompt: str) -> str:
    """Empty if there is nobody to ask, as when a script runs the command."""
    if not all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr)):
        return ""
    try:
        return getpass(prompt)
    except (EOFError, UnicodeError):
        return ""


def _how_to_unlock(name: str, is_wrong: bool, was_typed: bool) -> str:
    if was_typed:
        return f"That password does not open {name}. Check it, and try again."
    if is_wrong:
        return f"The password in {PASSWORD_VARIABLE} does not open {name}. Check it, and try again."
    return f"{name} is locked, and needs its password. Type it on a terminal, or put it in {PASSWORD_VARIABLE}."
