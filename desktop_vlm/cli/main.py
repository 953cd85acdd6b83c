"""The entry point: runs a command, and turns its faults into a message and an exit status."""

import os
import sys
from collections.abc import Sequence

from desktop_vlm.cli.arguments import parse
from desktop_vlm.cli.terminal import Terminal
from desktop_vlm.errors import Error, UsageError


def main(arguments: Sequence[str] | None = None) -> int:
    terminal = Terminal()
    options = parse(sys.argv[1:] if arguments is None else arguments)
    try:
        return int(options.run(options, terminal))
    except Error as error:
        terminal.tell(str(error))
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        terminal.tell("Stopped.")
        return 130
    except BrokenPipeError:  # as under `| head`; the redirect keeps Python's last flush quiet too
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
