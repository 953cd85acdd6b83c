import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QMainWindow

from desktop_vlm.ui.accessibility import announcer
from desktop_vlm.ui.accessibility.answer_reader import AnswerReader
from desktop_vlm.ui.accessibility.read_aloud import ReadAloud
from desktop_vlm.ui.settings.preferences import Preferences
from desktop_vlm.ui.viewer.image_panel import ImagePanel
from desktop_vlm.ui.viewer.opener import Opener
from desktop_vlm.ui.viewer.text.page_reader import PageReader
from desktop_vlm.ui.viewer.text.text_tools import TextTools
from desktop_vlm.ui.widgets.controls import Menus
from tests.support import desktop
from tests.support.window import PATIENCE


class ViewerHarness(QMainWindow):
    """The image panel, its text tools and the opener, with a list in the place of the model."""

    def __init__(self, qtbot):
        super().__init__()
        self.qtbot, self.given, self.faults, self.pending = qtbot, [], [], 0
        menus = Menus(self.menuBar())
        self.image_panel = ImagePanel(menus)
        self.opener = Opener(self, menus, self.image_panel)
        self.is_private, self.said, self.messages = False, [], []
        self.page_reader = PageReader(self.image_panel, Preferences(self), lambda: self)
        self.tools = TextTools(self.image_panel, self.page_reader, menus)
        self.tools.message_posted.connect(self.messages.append)
        self.image_panel.put_above(self.tools, self.tools.controls())
        self.answer_reader = AnswerReader(self)
        ReadAloud(self.answer_reader, self.image_panel, self.tools, menus)
        self.setCentralWidget(self.image_panel)
        self.opener.began.connect(self._began)
        self.opener.opened.connect(self._opened)
        self.opener.settled.connect(lambda: self._opened([], False))
        self.opener.failed.connect(self.faults.append)

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE)

    def wait_for_pictures(self):
        """What the model has, once nothing is on its way to it."""
        self.until(lambda: not self.pending)
        return [shown.picture for shown in self.image_panel.pictures]

    def open(self, *items, add=False):
        self.opener.open(items, add)
        return self.wait_for_pictures()

    def read(self):
        """The state of the picture in view, once its page has been drawn and read."""
        self.until(lambda: not self.pending and self.image_panel.viewer.state.is_read)
        return self.image_panel.viewer.state

    def keys(self, *names):
        for name in names:
            self.qtbot.keySequence(self.focusWidget() or self, name)

    def point(self, x, y, viewer=None):
        """Where this pixel of the picture is in the viewer."""
        viewport = (viewer or self.image_panel.viewer).viewport
        return (viewport.rect.topLeft() + QPoint(x, y).toPointF() * viewport.zoom).toPoint()

    def drag(self, start, end, widget=None, keys=Qt.NoModifier):
        widget = widget or self.image_panel.viewer
        self.qtbot.mousePress(widget, Qt.LeftButton, keys, start)
        self.qtbot.mouseMove(widget, end)
        self.qtbot.mouseRelease(widget, Qt.LeftButton, keys, end)

    def grab_at_full_detail(self):
        """The viewer as it is drawn, once it has all the detail that there is."""
        viewer = self.image_panel.viewer
        self.until(lambda: viewer.grab() and not viewer.canvas.is_loading_detail)
        return viewer.grab().toImage()

    def closeEvent(self, event):
        self.opener.close()
        self.page_reader.close()
        self.answer_reader.voice.close()

    def _began(self):
        self.pending += 1

    def _opened(self, pictures, afresh):
        self.pending -= 1
        if pictures:
            self.given.append(pictures)
            self.image_panel.show_pictures(pictures, afresh)


@pytest.fixture
def harness(qtbot, monkeypatch):
    harness = ViewerHarness(qtbot)
    monkeypatch.setattr(announcer, "listeners", [harness.said.append])
    qtbot.addWidget(harness)
    harness.setGeometry(0, 0, 832, 640)
    with qtbot.waitActive(harness):
        harness.show()
        harness.activateWindow()
    return harness


@pytest.fixture
def sender():
    """Starts another program, whose window is at 1250, 700 and 120 by 80 large."""
    desktop.need("xdotool", "Xvfb")
    with ExitStack() as stack:

        def start(kind, file):
            command = (sys.executable, Path(desktop.__file__).with_name("sender.py"), kind, file)
            process = stack.enter_context(desktop.running(*command, stdout=subprocess.PIPE, text=True))
            assert process.stdout.readline() == "shown\n"
            return process

        yield start
