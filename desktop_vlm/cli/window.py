"""Opening the window from the command line."""

import os
import sys
from argparse import Namespace
from contextlib import closing

from desktop_vlm.cli.terminal import Terminal
from desktop_vlm.errors import Error

_QT_LIBRARIES = "On Linux, install Qt's system libraries: docs/install.md lists them."


def run(options: Namespace, terminal: Terminal) -> int:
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
