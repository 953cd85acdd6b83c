"""The first run: what will be downloaded, one button, then progress."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from desktop_vlm.errors import AccessRefused, Cancelled, Error
from desktop_vlm.models.fit import Fit
from desktop_vlm.models.inventory import entry_of, title_of
from desktop_vlm.models.store import Place
from desktop_vlm.progress import Progress
from desktop_vlm.ui.widgets import Bar, button, column, label, logo, row
from desktop_vlm.wording import plural, size
from desktop_vlm.worker.checks import REFERENCE


class Welcome(QFrame):
    requested = Signal(str, object)  # an action's name, and the Place that it is for or None
    models_requested = Signal()

    def __init__(self, place: Place) -> None:
        super().__init__()
        self.setObjectName("welcome")
        self._lines = [label("", role) for role in ("heading", "", "", "", "quiet")]
        card = QFrame()
        card.setObjectName("card")
        card.setLayout(column(*self._lines, margin=18, spacing=6))
        self.button = button("", self._press, "primary")
        self.models_button = button("Choose another model", self.models_requested.emit, "quiet")
        self.import_button = button("Import a model file…", lambda: self.requested.emit("import", None), "quiet")
        self._bar, self.status, self.fault = Bar(), label("", "quiet", centred=True), label("", "fault", centred=True)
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
                row(None, self.models_button, self.import_button, None),
                self._bar,
                self.status,
                self.fault,
                spacing=14,
            )
        )
        self.setLayout(column(None, row(None, middle, None), None))
        self.offer(place)

    def offer(self, place: Place) -> None:
        self._place, self._running = place, False
        entry = entry_of(place)
        texts = (
            title_of(place),
            entry.summary if entry else "",
            f"{size(entry.size)} download  ·  {entry.licence} licence" if entry else "See its page for its licence",
            str(Fit.of(entry.parameters, REFERENCE.precision)) if entry else "",
            f"From Hugging Face: {place.hub_id}" if place.hub_id else "A folder of your own",
        )
        for line, text in zip(self._lines, texts, strict=True):
            line.setText(text)
            line.setVisible(bool(text))
        begun = place.hub_id and any(place.folder.rglob("*.part"))
        self.button.setText("Resume download" if begun else "Download and start")
        self._bar.hide()
        self.status.clear()
        self.fault.hide()

    def show_progress(self, place: Place, progress: Progress) -> None:
        if place.key == self._place.key:
            self._running = True
            self.button.setText("Pause")
            self.fault.hide()
            self._bar.show_progress(progress)
            self.status.setText(str(progress))

    def show_waiting(self, pictures: int) -> None:
        self.status.setText(f"{plural(pictures, 'picture')} will open once the model is here.")

    def show_stopped(self, place: Place, error: Error | None) -> None:
        if place.key != self._place.key or error is None:
            return
        self._running = False
        paused = isinstance(error, Cancelled)
        self.button.setText("Resume download" if paused else "Try again")
        self._bar.hide()
        self.status.setText("Paused. What has arrived is kept." if paused else "")
        self.fault.setText(error.cause if isinstance(error, AccessRefused) else str(error))
        self.fault.setVisible(not paused)

    def _press(self) -> None:
        self.requested.emit("pause" if self._running else "get", self._place)
