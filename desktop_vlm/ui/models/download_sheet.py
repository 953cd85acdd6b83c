"""The sheet that lists what a job needs downloaded, with sizes, and shows how far that is."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDialog, QFrame, QScrollArea, QWidget

from desktop_vlm.errors import AccessRefused, Cancelled, Error
from desktop_vlm.language import joined, tr, translated
from desktop_vlm.models.inventory import title_of
from desktop_vlm.models.store import ModelLocation
from desktop_vlm.progress import Progress
from desktop_vlm.ui.models.purposes import Purpose
from desktop_vlm.ui.widgets.basic import (
    GAP,
    MARGIN,
    SECTION,
    TIGHT,
    FlowLayout,
    ProgressBar,
    button,
    column,
    container,
    fit_screen,
    label,
    order_tabs,
    row,
)
from desktop_vlm.ui.widgets.controls import CheckBox, frame
from desktop_vlm.ui.widgets.icons import IconView
from desktop_vlm.wording import size

_WIDTH = 108  # characters
_KINDS = {  # by task
    "chat": (tr("Language model"), "message-circle"),
    "text": (tr("Text reader"), "scan-text"),
    "objects": (tr("Object finder"), "scan-search"),
    "embeddings": (tr("Photo search and keywords"), "tags"),
    "speech": (tr("Spoken questions"), "mic"),
}


@dataclass(frozen=True)
class Download:
    place: ModelLocation
    is_optional: bool = False
    comes_with: ModelLocation | None = None  # whose download brings it
    is_begun: bool = False
    caveat: str = ""

    @property
    def is_separate(self) -> bool:
        return self.is_optional or not self.comes_with

    @property
    def size(self) -> int:
        return entry.size if (entry := self.place.entry) else 0


class DownloadRow(QFrame):
    def __init__(self, download: Download) -> None:
        super().__init__()
        self.setObjectName("card")
        self.download, entry, model = download, download.place.entry, title_of(download.place)
        name, picture = _KINDS.get(entry.task if entry else "chat", (model, "package"))
        self.amount = label(size(download.size) if entry else "", "section", wrap=False)
        source = tr("{model}  ·  {licence} licence", model=model, licence=entry.licence) if entry else model
        about = entry.summary if entry else tr("See its page for its licence and its size.")
        caveat = joined(" ", [translated(entry.licence_note) if entry else "", download.caveat])
        self.spoken = joined(" ", [f"{name}, {self.amount.text()}.", about, f"{source}.", caveat])
        self.box = CheckBox("", bool(entry and entry.script)) if download.is_optional else None
        self._icon = IconView(picture, "accent", lines=1.3)
        words = column(label(name, "section"), label(about), label(source, "small"), spacing=2)
        if caveat:
            words.addWidget(label(caveat, "doubt"))
        if self.box:
            self.box.setAccessibleName(tr("Also get: {name}, {size}", name=name, size=size(download.size)))
            self.box.setAccessibleDescription(self.spoken)
            self._icon.hide()
        lead = container(column(self.box or self._icon, None))
        lead.setFixedWidth(round(2.2 * self.fontMetrics().height()))
        layout = row(lead, words, self.amount, stretch=(0, 1))
        layout.setAlignment(self.amount, Qt.AlignmentFlag.AlignTop)
        layout.setContentsMargins(MARGIN, MARGIN - TIGHT, MARGIN, MARGIN - TIGHT)
        self.setLayout(layout)

    @property
    def is_chosen(self) -> bool:
        return not self.box or self.box.isChecked()

    def show_done(self) -> None:
        self._icon.show_icon("circle-check", "good")
        self.amount.setText(tr("Done"))

    def mouseReleaseEvent(self, event: object) -> None:
        if self.box:
            self.box.click()


class DownloadSheet(QDialog):
    pressed = Signal()  # to begin, to pause or to try again
    models_requested = Signal()
    import_requested = Signal()

    def __init__(self, parent: QWidget, purpose: Purpose, downloads: Sequence[Download], has_chat: bool) -> None:
        super().__init__(parent)
        self.setObjectName("dialog")
        self.setWindowTitle(purpose.title)
        self.rows = {each.place.key: DownloadRow(each) for each in downloads}
        self.boxes = {key: each.box for key, each in self.rows.items() if each.box}
        self.button = button("", self.pressed.emit, "primary")
        self.cancel_button, self.without_button = (
            button(tr("Cancel"), self.reject),
            button(purpose.without, self.accept),
        )
        self.models_button = button(tr("Choose another model"), self.models_requested.emit, "quiet")
        self.import_button = button(tr("Import from a file…"), self.import_requested.emit, "quiet")
        self._bar, self.status, self.fault = ProgressBar(), label("", "quiet"), label("", "fault")
        promise = tr("One download, from Hugging Face, and it works offline. Your files stay here.")
        self._lay_out(purpose, promise)
        self.without_button.setVisible(bool(purpose.without))
        self.models_button.setVisible(has_chat)
        for each in (self._bar, self.status, self.fault):
            each.hide()
        for box in self.boxes.values():
            box.toggled.connect(self._show_total)
        self._show_total()
        needed = [each.spoken for each in self.rows.values() if not each.box]
        self.setAccessibleName(tr("{job}: what to download", job=purpose.title))
        self.setAccessibleDescription(promise)
        self.button.setAccessibleDescription("\n".join(needed))  # labels cannot be reached by Tab
        others = (self.models_button, self.import_button, self.cancel_button, self.without_button)
        order_tabs(*self.boxes.values(), *others, self.button)
        self.button.setDefault(True)
        self.button.setFocus()
        self._fit()

    def chosen(self) -> list[Download]:
        return [each.download for each in self.rows.values() if each.is_chosen]

    def show_progress(self, progress: Progress) -> None:
        self.button.setText(tr("Pause"))
        for box in self.boxes.values():
            box.setEnabled(False)
        self.fault.hide()
        self._bar.show_progress(progress)
        self.status.setText(str(progress))
        self.status.show()

    def show_stopped(self, error: Error) -> None:
        is_paused = isinstance(error, Cancelled)
        self.button.setText(tr("Resume download") if is_paused else tr("Try again"))
        for box in self.boxes.values():
            box.setEnabled(True)
        self._bar.hide()
        self.status.setText(tr("Paused. What has arrived is kept."))
        self.status.setVisible(is_paused)
        self.fault.setText(error.cause if isinstance(error, AccessRefused) else str(error))
        self.fault.setVisible(not is_paused)
        self._fit()

    def _lay_out(self, purpose: Purpose, promise: str) -> None:
        parts: list[QWidget] = [each for each in self.rows.values() if not each.box]
        if extras := [each for each in self.rows.values() if each.box]:
            parts += [frame("", column(label(tr("Optional, now or later"), "quiet"))), *extras]
            parts[-len(extras) - 1].setContentsMargins(0, GAP, 0, 0)
        self._list, scroller = frame("listing", column(*parts, None)), QScrollArea(widgetResizable=True)
        scroller.setObjectName("listing")
        scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroller.setWidget(self._list)
        words = column(label(purpose.title, "heading"), label(promise, "quiet"), spacing=TIGHT)
        top = row(IconView(purpose.icon, "accent", lines=3.2, is_on_tile=True), words, spacing=MARGIN, stretch=(0, 1))
        others = container(FlowLayout(self.models_button, self.import_button))
        last = container(FlowLayout(None, self.cancel_button, self.without_button, self.button, spacing=GAP))
        state = column(self._bar, self.status, self.fault, others, last)
        self._around = (container(top), container(state))
        self.setLayout(
            column(self._around[0], scroller, self._around[1], margin=SECTION, spacing=MARGIN, stretch=(0, 1))
        )

    def _fit(self) -> None:
        """With room for the progress, so that nothing moves when it begins."""
        metrics = self.fontMetrics()
        width = _WIDTH * metrics.averageCharWidth()
        heights = [each.heightForWidth(width - 2 * SECTION) for each in (self._list, *self._around)]
        fit_screen(self, width, sum(heights) + 2 * (SECTION + MARGIN) + metrics.height() + 3 * GAP)

    def _show_total(self) -> None:
        for each in self.rows.values():
            if each.box and (other := each.download.comes_with) and self.rows[other.key].is_chosen:
                each.box.setChecked(True)
        chosen = self.chosen()
        if any(each.is_begun for each in chosen):
            self.button.setText(tr("Resume download"))
        elif all(each.size for each in chosen):
            self.button.setText(tr("Download {size} and start", size=size(sum(each.size for each in chosen))))
        else:
            self.button.setText(tr("Download and start"))
