"""Commands and their options."""

import argparse
import io
import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import closing, redirect_stderr, redirect_stdout
from difflib import get_close_matches
from typing import NoReturn, get_args

from desktop_vlm.cli import answers, devices, duplicates, find, jobs, locate, models, rank, read, serve
from desktop_vlm.cli.terminal import Terminal
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.errors import Error
from desktop_vlm.models.catalogue import DEFAULT_MODEL, LISTENER
from desktop_vlm.types import Detail
from desktop_vlm.version import VERSION
from desktop_vlm.wording import shown
from desktop_vlm.worker.device_selection import DEVICE_NAMES, PRECISIONS

_QT_LIBRARIES = "On Linux, install Qt's system libraries: docs/install.md lists them."


def _open_window(options: Namespace, terminal: Terminal) -> int:
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise Error("There is no screen to open the window on. Use `desktop-vlm ask` or `desktop-vlm caption`.")
    from desktop_vlm.ui.system.instance import Instance

    with closing(Instance()) as instance:
        if options.model:  # which the running window may not have: this launch gets its own
            instance.claim()
        elif instance.hand_over(options.paths):
            return 0
        try:
            from desktop_vlm.ui.window.app import run_window  # the other commands need no Qt
        except ImportError as error:
            raise Error(f"The window cannot open ({error}). {_QT_LIBRARIES}") from error
        return run_window(options.paths, options.model, instance)


_MODEL_HELP = "a catalogue name, a hub id or a folder"
_VOICE_HELP = "a spoken question in WAV, FLAC, MP3, M4A or Ogg, asked before any typed one (repeatable)"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(shown(message))  # it quotes arguments, which may be names of files


def parse(arguments: Sequence[str], terminal: Terminal) -> argparse.Namespace:
    """Help and complaints go through the terminal, since argparse would ignore a failure to print them."""
    printed, complaint = io.StringIO(), io.StringIO()
    try:
        with redirect_stdout(printed), redirect_stderr(complaint):
            return _parse(arguments)
    finally:
        for line in complaint.getvalue().splitlines():
            terminal.print_message(line)
        terminal.write(printed.getvalue())


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    """A first word that is no command is a picture for the window."""
    commands = {
        "ask": _ask,
        "caption": _caption,
        "read": read.add_arguments,
        "locate": locate.add_arguments,
        "find": find.add_arguments,
        "duplicates": duplicates.add_arguments,
        "rank": rank.add_arguments,
        "serve": serve.add_arguments,
        "models": models.add_arguments,
        "devices": _devices,
        **jobs.COMMANDS,
    }
    if arguments and arguments[0] in commands:
        parser = _parser(f"desktop-vlm {arguments[0]}")
        commands[arguments[0]](parser)
        take = parser.parse_args if arguments[0] == "models" else parser.parse_intermixed_args
        return take(arguments[1:])
    parser = _parser("desktop-vlm")
    _window(parser)
    options = parser.parse_intermixed_args(arguments)
    if options.paths and options.paths[0].isalpha() and not os.path.exists(word := options.paths[0]):  # noqa: PTH110
        guess = get_close_matches(word, commands, 1)
        parser.error(f"“{word}” is neither a command nor a file." + (f" Did you mean {guess[0]}?" if guess else ""))
    return options


def _parser(name: str) -> argparse.ArgumentParser:
    # Abbreviations would become promises that the next new option breaks.
    return _Parser(name, allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter)


def _window(parser: argparse.ArgumentParser) -> None:
    parser.description = "Ask about pictures, offline. Without a command, opens the window."
    parser.epilog = (
        "commands (each has its own --help):\n"
        "  ask IMAGE QUESTION...   answer questions about a picture\n"
        "  caption PATH...         caption pictures, or folders of them\n"
        "  read PATH...            read the print of pictures and documents\n"
        "  locate IMAGE WORDS      show where things are in pictures\n"
        "  find WORDS PATH...      search pictures by meaning\n"
        "  duplicates PATH...      group copies and bursts\n"
        "  rank PATH...            score pictures, and give them stars\n"
        f"{jobs.HELP}"
        "  serve                   answer other programs, as OpenAI's or Ollama's server does\n"
        "  models ACTION           list, get, remove, import and export models\n"
        "  devices                 show each device, whether it works, and how fast"
    )
    parser.add_argument("paths", nargs="*", metavar="PATH", help="pictures, or a folder, to open")
    parser.add_argument("--model", help=_MODEL_HELP)
    parser.add_argument("--version", action="version", version=f"Desktop VLM {VERSION}")
    parser.set_defaults(run=_open_window)


def _ask(parser: argparse.ArgumentParser) -> None:
    parser.description = "Answer questions about a picture, in one conversation."
    parser.add_argument("image", metavar="IMAGE", help="a picture, or - for standard input")
    parser.add_argument("questions", nargs="*", metavar="QUESTION", help="later questions are follow-ups")
    parser.add_argument("--voice", action="append", default=[], metavar="FILE", help=_VOICE_HELP)
    parser.add_argument("--voice-model", default=LISTENER, metavar="MODEL", help="that hears it (default: %(default)s)")
    parser.add_argument("--also", action="append", default=[], metavar="IMAGE", help="another picture (repeatable)")
    parser.add_argument("--system", default="", metavar="TEXT", help="tell the model how to answer")
    parser.add_argument("--schema", type=answers.schema_in, metavar="FILE", help="answer in JSON that fits this schema")
    _answer_options(parser)
    parser.set_defaults(run=answers.ask)


def _caption(parser: argparse.ArgumentParser) -> None:
    jobs.add_caption_arguments(parser)
    _answer_options(parser)


def _devices(parser: argparse.ArgumentParser) -> None:
    parser.description = "Show each device, whether it works and how fast. Devices not yet checked are checked now."
    parser.add_argument("--model", help=f"{_MODEL_HELP} (default: the first that is installed)")
    parser.add_argument("--precision", default="auto", choices=PRECISIONS)
    parser.add_argument("--check", action="store_true", help="check every device again, those set aside too")
    parser.add_argument("--json", action="store_true", help="print one JSON object a line for each device")
    parser.set_defaults(run=devices.run)


def _answer_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", default=DEFAULT_MODEL, help=f"{_MODEL_HELP} (default: %(default)s)")
    add("--device", default="auto", choices=DEVICE_NAMES)
    add("--precision", default="auto", choices=PRECISIONS)
    add("--detail", default="auto", choices=get_args(Detail), help="low is one tile; high is the publisher's way")
    add("--pages", metavar="1-3,7", help="of a PDF or a TIFF (default: all)")
    add("--script", default="auto", metavar="NAME", help="of the print, such as cyrillic (default: all installed)")
    add("--unchecked", action="store_true", help="the language model alone: no specialist checks its answers")
    add("--max-tokens", type=int, metavar="N", help=f"the longest answer (default: {Sampling.max_tokens})")
    add("--seed", type=int, metavar="N", help="makes sampling repeatable")
    add("--beams", type=int, default=Sampling.beams, metavar="N", help="follow this many answers, and give the best")
    longer = "with beams, more favours longer answers (default: %(default)s)"
    add("--length-penalty", type=float, default=Sampling.length_penalty, metavar="N", help=longer)
    for flag, kind, metavar, purpose in (  # left out of the options unless they are given
        ("--temperature", float, "T", "0 is greedy (default: the model's own for `ask`, and 0 for `caption`)"),
        ("--top-p", float, "P", "sample from this much probability"),
        ("--top-k", int, "K", "sample from this many tokens"),
        ("--repetition-penalty", float, "N", "above 1, tokens that the answer already has are less likely"),
        ("--presence-penalty", float, "N", "above 0, likewise, by a fixed amount"),
        ("--no-repeat-ngram", int, "N", "above 0, no run of this many tokens comes twice"),
    ):
        add(flag, type=kind, default=argparse.SUPPRESS, metavar=metavar, help=purpose)
    add("--no-cache", action="store_true", help="neither read nor write pictures' features on disk")
    add("--json", action="store_true", help="print one JSON object a line for each answer")
