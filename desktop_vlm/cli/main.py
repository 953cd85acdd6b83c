"""The entry point: runs a command, and turns its faults into a message and an exit status."""

import os
import sys
from collections.abc import Sequence
from contextlib import nullcontext

from desktop_vlm import paths
from desktop_vlm.backends.system import NO_SPINNING
from desktop_vlm.cli.terminal import Terminal
from desktop_vlm.errors import DeviceError, Error, UsageError
from desktop_vlm.frozen import PDF_FLAG, SOUND_FLAG
from desktop_vlm.worker.spawn import head_start

_NEED_A_CHILD = ("ask", "caption", "find", "locate", "rank", "read")


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments == [PDF_FLAG]:
        from desktop_vlm.documents import pdf_process

        pdf_process.main()
        return 0
    if arguments == [SOUND_FLAG]:
        from desktop_vlm.sound import decoder_process

        decoder_process.main()
        return 0
    os.environ.setdefault(*NO_SPINNING)
    terminal = Terminal()
    try:
        with head_start() if arguments and arguments[0] in _NEED_A_CHILD else nullcontext():
            from desktop_vlm.cli.arguments import parse

            options = parse(arguments, terminal)
            paths.restrict_personal_files()
            return int(options.run(options, terminal))
    except Error as error:
        for line in str(error).split("\n") if isinstance(error, DeviceError) else [str(error)]:  # one for each device
            terminal.print_message(line)
        return 2 if isinstance(error, UsageError) else 1
    except MemoryError:
        terminal.print_message("There is not enough memory. Close other programs, or raise the limit on this one.")
        return 1
    except KeyboardInterrupt:
        terminal.print_message("Stopped.")
        return 130
    except BrokenPipeError:  # as under `| head`
        return 1
