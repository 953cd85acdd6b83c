"""`serve`."""

import argparse
import json
import os
import signal
from argparse import Namespace
from contextlib import suppress
from pathlib import Path
from typing import get_args

from desktop_vlm.cli.terminal import Terminal
from desktop_vlm.errors import UsageError
from desktop_vlm.models.catalogue import DEFAULT_MODEL, LISTENER
from desktop_vlm.progress import Progress
from desktop_vlm.types import Detail
from desktop_vlm.worker.device_selection import DEVICE_NAMES, PRECISIONS

_KEY_VARIABLE = "DESKTOP_VLM_KEY"
_LONGEST_KEY_FILE = 8192  # bytes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    from desktop_vlm.settings import DEFAULT_PORT  # the other commands start without it

    parser.description = "Answer other programs: at /v1 by OpenAI's protocol, and at /api by Ollama's."
    add = parser.add_argument
    add("--port", type=int, default=DEFAULT_PORT, metavar="N", help="0 for any that is free (default: %(default)s)")
    add("--host", default="127.0.0.1", metavar="ADDRESS", help="any but loopback needs a key (default: %(default)s)")
    add("--key-file", type=Path, metavar="FILE", help=f"holds the key that clients must give; or set {_KEY_VARIABLE}")
    add("--model", default=DEFAULT_MODEL, help="a catalogue name, a hub id or a folder (default: %(default)s)")
    add("--voice-model", default=LISTENER, metavar="MODEL", help="for transcriptions (default: %(default)s)")
    add("--device", default="auto", choices=DEVICE_NAMES)
    add("--precision", default="auto", choices=PRECISIONS)
    add("--detail", default="auto", choices=get_args(Detail), help="unless a request asks for another")
    add("--script", default="auto", metavar="NAME", help="of the print, such as cyrillic (default: all installed)")
    add("--unchecked", action="store_true", help="the language model alone: no specialist checks its answers")
    add("--json", action="store_true", help="print the address as a JSON object")
    parser.set_defaults(run=run)


def run(options: Namespace, terminal: Terminal) -> int:
    from desktop_vlm.server.running import serve

    def report(progress: Progress) -> None:
        if progress.stage not in ("encode", "read"):  # of a client's picture
            terminal.progress(progress)

    server = serve(
        options.model,
        host=options.host,
        port=options.port,
        key=_key(options.key_file),
        detail=options.detail,
        checked=not options.unchecked,
        script=options.script,
        speech_model=options.voice_model,
        device=options.device,
        precision=options.precision,
        progress=report,
    )
    with server, suppress(KeyboardInterrupt):
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        if options.json:
            terminal.write_json({"url": server.url})
        else:
            terminal.write(server.url + "\n")
            terminal.print_message("That is the address for Ollama's clients; add /v1 for OpenAI's. Ctrl+C stops it.")
        server.wait()
    return 0


def _key(file: Path | None) -> str:
    """No option takes the key itself, since every user can read a program's arguments."""
    from_environment = os.environ.pop(_KEY_VARIABLE, "").strip()  # so that no child inherits it
    if not file:
        return from_environment
    try:
        with file.open("rb") as source:
            content = source.read(_LONGEST_KEY_FILE)
        key = content.decode(json.detect_encoding(content)).strip()
    except (OSError, ValueError) as error:
        raise UsageError(
            f"The key in {file} cannot be read ({getattr(error, 'strerror', 'it is not text')})."
        ) from None
    if not key:
        raise UsageError(f"{file} is empty. Put the key in it.")
    return key
