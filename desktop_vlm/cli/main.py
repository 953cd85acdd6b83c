"""The entry point: runs a command, and turns its faults into a message and an exit status."""

import sys
from collections.abc import Sequence

from desktop_vlm.cli.arguments import parse
from desktop_vlm.cli.terminal import Terminal
from desktop_vlm.errors import DeviceError, Error, UsageError


def main(arguments: Sequence[str] | None = None) -> int:
    terminal = Terminal()
    try:
        options = parse(sys.argv[1:] if arguments is None else arguments, terminal)
        return int(options.run(options, terminal))
    except Error as error:
        for line in str(error).split("\n") if isinstance(error, DeviceError) else [str(error)]:  # one for each device
            terminal.tell(line)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        terminal.tell("Stopped.")
        return 130
    except BrokenPipeError:  # as under `| head`
        return 1
