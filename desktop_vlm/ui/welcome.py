"""The first run: what will be downloaded, one button, then progress."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from desktop_vlm.errors import Cancelled, Error
from desktop_vlm.models.catalogue import find_entry
from desktop_vlm.models.fit import Fit
from desktop_vlm.models.store import Place
from desktop_vlm.progress import Progress
from desktop_vlm.ui.widgets import Bar, button, column, label, logo, row
from desktop_vlm.wording import plural, size
from desktop_vlm.worker.checks import REFERENCE


class Welcome(QFrame):
    start_requested = Signal()
    pause_requested = Signal()

    def __init__(self, place: Place) -> None:
        super().__init__()
        self.setObjectName("welcome")
        self._running = False
        entry = find_entry(place.name)
        facts = f"{size(entry.size)} download  ·  {entry.licence} licence" if entry else "See its page for its licence"
        card = QFrame()
        card.setObjectName("card")
        card.setLayout(
            column(
                label(entry.title if entry else place.name, "heading"),
                *([label(entry.summary)] if entry else []),
                label(facts),
                *([label(str(Fit.of_download(entry.size, REFERENCE.precision)))] if entry else []),
                label(f"From Hugging Face: {place.hub_id}" if place.hub_id else "A folder of your own", "quiet"),
                margin=18,
                spacing=6,
            )
        )
        begun = place.hub_id and any(place.folder.glob("*.part"))
        self.button = button("Resume download" if begun else "Download and start", self._press, "primary")
        self._bar, self.status, self.fault = Bar(), label("", "quiet", centred=True), label("", "fault", centred=True)
        self._bar.hide()
        self.fault.hide()
        middle = QFrame()
        middle.setFixedWidth(self.fontMetrics().averageCharWidth() * 76)
        promise = "One download, and it all works offline. Your pictures never leave this computer."
        middle.setLayout(
            column(
                logo(96),
                label("Ask about any picture", "title", centred=True),
                label(promise, "quiet", centred=True),
                card,
                row(None, self.button, None),
                self._bar,
                self.status,
                self.fault,
                spacing=16,
            )
        )
        self.setLayout(column(None, row(None, middle, None), None))

    def show_progress(self, progress: Progress) -> None:
        if self._running:
            self._bar.show_progress(progress)
            self.status.setText(str(progress))

    def show_waiting(self, pictures: int) -> None:
        self.status.setText(f"{plural(pictures, 'picture')} will open once the model is here.")

    def show_stopped(self, error: Error) -> None:
        self._running = False
        paused = isinstance(error, Cancelled)
        self.button.setText("Resume download" if paused else "Try again")
        self._bar.hide()
        self.status.setText("Paused. What has arrived is kept." if paused else "")
        self.fault.setText(str(error))
        self.fault.setVisible(not paused)

    def _press(self) -> None:
        if self._running:
            self.pause_requested.emit()
            return
        self._running = True
        self.button.setText("Pause")
        self.fault.hide()
        self.show_progress(Progress("connect"))
        self.start_requested.emit()
