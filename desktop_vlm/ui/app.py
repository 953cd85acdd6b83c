"""Starting Qt and the window."""

import signal
import sys
from collections.abc import Sequence

from PySide6.QtWidgets import QApplication

from desktop_vlm.models import store
from desktop_vlm.models.catalogue import DEFAULT_MODEL
from desktop_vlm.ui.window import TITLE, Window
from desktop_vlm.version import VERSION


def run_window(pictures: Sequence[str], model: str | None) -> int:
    place = store.locate(model or DEFAULT_MODEL)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Qt's loop would sit on Ctrl+C; the child ends with us
    app = QApplication(sys.argv[:1])
    app.setApplicationName(TITLE)
    app.setApplicationVersion(VERSION)
    window = Window(place)
    window.show()
    window.open_pictures(pictures)
    return app.exec()
