"""The pane beside the pictures, which shows whichever of its panels suits the job."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QSplitter, QWidget

from desktop_vlm.folders.jobs import Job
from desktop_vlm.language import tr
from desktop_vlm.ui.widgets.basic import column

_NARROWEST = 300  # px
_LEFT_OVER = 290  # px, for one column of pictures


class SidePane(QFrame):
    changed = Signal()  # to another panel, or between open and closed

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("side")
        self.setAccessibleName(tr("Side pane"))
        self.setMinimumWidth(_NARROWEST)
        self.panel: QWidget | None = None
        self.is_open = True
        self.is_wide, self._usual_width = False, 0
        self._panels: dict[QWidget, Callable[[Job], bool]] = {}
        self._layout = column(spacing=0)
        self.setLayout(self._layout)
        self.hide()

    def add(self, panel: QWidget, suits: Callable[[Job], bool]) -> None:
        """Of those that suit a job, the first is shown."""
        self._panels[panel] = suits
        self._layout.addWidget(panel)
        panel.hide()

    def show_job(self, job: Job) -> None:
        self.set_wide(False)
        self.panel = next((panel for panel, suits in self._panels.items() if suits(job)), None)
        for panel in self._panels:
            panel.setVisible(panel is self.panel)
        self.set_open(self.is_open)

    def set_wide(self, is_wide: bool) -> None:
        """Nearly the whole page, or the width that it had before."""
        if isinstance(split := self.parentWidget(), QSplitter) and is_wide != self.is_wide:
            self._usual_width, self.is_wide = self.width() if is_wide else self._usual_width, is_wide
            width = split.width() - _LEFT_OVER if is_wide else self._usual_width
            split.setSizes([split.width() - width, width])
            self.changed.emit()

    def set_open(self, is_open: bool) -> None:
        self.is_open = is_open
        self.setVisible(is_open and self.panel is not None)
        self.changed.emit()
