"""The first run: what will be downloaded, one button, then progress."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from desktop_vlm.errors import AccessRefused, Cancelled, Error
from desktop_vlm.language import joined, tr, translated, trn
from desktop_vlm.models.catalogue import CATALOGUE, DETECTOR, EMBEDDER, SEGMENTER, CatalogueEntry
from desktop_vlm.models.fit import Fit
from desktop_vlm.models.inventory import title_of
from desktop_vlm.models.store import ModelLocation, missing_companion
from desktop_vlm.progress import Progress
from desktop_vlm.ui.widgets.basic import ProgressBar, button, column, label, logo, row
from desktop_vlm.ui.widgets.controls import CheckBox
from desktop_vlm.wording import size
from desktop_vlm.worker.device_checks import REFERENCE


class Extras(QFrame):
    """The specialists that can be got along with the model."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")
        self.setAccessibleName(heading := tr("Extras, now or later"))
        self.boxes: dict[CatalogueEntry, CheckBox] = {}
        layout = column(label(heading, "name"), margin=18, spacing=2)
        for entry in (each for each in CATALOGUE if each.name in (DETECTOR, EMBEDDER, SEGMENTER)):
            self.boxes[entry] = box = CheckBox(tr("{model} ({size})", model=entry.title, size=size(entry.size)))
            box.setAccessibleDescription(about := joined(" ", [entry.summary, translated(entry.licence_note)]))
            words = label(about, "quiet")
            words.setIndent(round(1.9 * self.fontMetrics().height()))  # in line with the box's text
            layout.addWidget(box)
            layout.addWidget(words)
        self.setLayout(layout)

    def take_chosen(self) -> list[CatalogueEntry]:
        """Once: they are unticked."""
        chosen = [entry for entry, box in self.boxes.items() if box.isChecked()]
        for entry in chosen:
            self.boxes[entry].setChecked(False)
        return chosen


class WelcomePage(QFrame):
    requested = Signal(str, object)  # an action's name, and the ModelLocation that it is for or None
    models_requested = Signal()

    def __init__(self, place: ModelLocation) -> None:
        super().__init__()
        self.setObjectName("welcome")
        self._lines = [label("", role) for role in ("heading", "", "", "", "", "quiet")]
        card = QFrame()
        card.setObjectName("card")
        card.setLayout(column(*self._lines, margin=18, spacing=6))
        self.button = button("", self._press, "primary")
        self.models_button = button(tr("Choose another model"), self.models_requested.emit, "quiet")
        self.import_button = button(tr("Import a model file…"), lambda: self.requested.emit("import", None), "quiet")
        self._bar, self.status, self.fault = (
            ProgressBar(),
            label("", "quiet", centred=True),
            label("", "fault", centred=True),
        )
        self.extras, middle = Extras(), QFrame()
        middle.setMaximumWidth(self.fontMetrics().averageCharWidth() * 104)
        promise = tr("One download, and it all works offline. Your pictures never leave this computer.")
        middle.setLayout(
            column(
                row(None, logo(44), label(tr("Ask about any picture"), "title", wrap=False), None, spacing=14),
                label(promise, "quiet", centred=True),
                card,
                row(None, self.button, None),
                row(None, self.models_button, self.import_button, None),
                self._bar,
                self.status,
                self.fault,
                self.extras,
                spacing=12,
            )
        )
        self.setLayout(column(None, row(None, middle, None, margin=12, stretch=[1, 1000]), None))
        self.setAccessibleName(tr("Welcome"))
        self.setAccessibleDescription(tr("F1 lists the keyboard shortcuts."))
        self.offer(place)

    def offer(self, place: ModelLocation) -> None:
        self._place, self._running = place, False
        entry, reader = place.entry, missing_companion(place)
        more = reader.size if reader else 0
        texts = (
            tr("{model}, with a text reader", model=title_of(place)) if reader else title_of(place),
            entry.summary if entry else "",
            tr("{size} download  ·  {licence} licence", size=size(entry.size + more), licence=entry.licence)
            if entry
            else tr("See its page for its licence"),
            tr("{model} is the model, and {reader} the reader.", model=size(entry.size), reader=size(more))
            if entry and reader
            else "",
            str(Fit.of_entry(entry, REFERENCE.precision)) if entry else "",
            tr("From Hugging Face: {name}", name=", ".join([place.hub_id, *(reader.hub_ids if reader else ())]))
            if place.hub_id
            else tr("A folder of your own"),
        )
        for line, text in zip(self._lines, texts, strict=True):
            line.setText(text)
            line.setVisible(bool(text))
        self.button.setAccessibleDescription("\n".join(filter(None, texts)))  # labels cannot be reached by Tab
        begun = place.hub_id and any(place.folder.rglob("*.part"))
        self.button.setText(tr("Resume download") if begun else tr("Download and start"))
        self._bar.hide()
        self.status.clear()
        self.fault.hide()

    def show_progress(self, place: ModelLocation, progress: Progress) -> None:
        if place.key == self._place.key:
            self._running = True
            self.button.setText(tr("Pause"))
            self.fault.hide()
            self._bar.show_progress(progress)
            self.status.setText(str(progress))

    def show_waiting(self, pictures: int) -> None:
        self.status.setText(
            trn(
                "{count} picture will open once the model is here.",
                "{count} pictures will open once the model is here.",
                pictures,
            )
        )

    def show_stopped(self, place: ModelLocation, error: Error | None) -> None:
        if place.key != self._place.key or error is None:
            return
        self._running = False
        paused = isinstance(error, Cancelled)
        self.button.setText(tr("Resume download") if paused else tr("Try again"))
        self._bar.hide()
        self.status.setText(tr("Paused. What has arrived is kept.") if paused else "")
        self.fault.setText(error.cause if isinstance(error, AccessRefused) else str(error))
        self.fault.setVisible(not paused)

    def _press(self) -> None:
        self.requested.emit("pause" if self._running else "get", self._place)
