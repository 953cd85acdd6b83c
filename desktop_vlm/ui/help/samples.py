"""The sample pictures and folders. scripts/drawings.py draws them."""

import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPaintEvent, QPen, QPixmap
from PySide6.QtWidgets import QWidget

from desktop_vlm import paths
from desktop_vlm.errors import StorageError
from desktop_vlm.language import tr
from desktop_vlm.ui.widgets.basic import GAP, TIGHT, column, label, row
from desktop_vlm.ui.widgets.cards import CardButton


@dataclass(frozen=True)
class Sample:
    name: str
    title: str
    questions: tuple[str, ...]

    @property
    def file(self) -> Path:
        return paths.asset(f"samples/{self.name}.png")


SAMPLES = (
    Sample(
        "lighthouse",
        tr("A scene"),
        # Translators: the samples' questions are put to the model. Keep them in English unless it knows your language.
        (tr("What colours is the lighthouse?"), tr("Is there a boat?"), tr("What is the weather like?")),
    ),
    Sample(
        "letter",
        tr("A letter"),
        (tr("What is the date of my appointment?"), tr("Which number do I ring?"), tr("What should I bring?")),
    ),
    Sample(
        "receipt", tr("A receipt"), (tr("What is the total?"), tr("What is the date?"), tr("How much was the soup?"))
    ),
    Sample(
        "chart",
        tr("A chart"),
        (tr("Which month had the most rain?"), tr("What is the title of the chart?"), tr("How much rain fell in May?")),
    ),
)


def questions_about(file: Path | None) -> tuple[str, ...]:
    """None, unless it is a sample."""
    return next((sample.questions for sample in SAMPLES if sample.file.absolute() == file), ())


def sample_folder(job: str) -> Path:
    """For a worker thread. A copy, since jobs write beside their pictures. What was changed in it before is kept."""
    name = "Receipts" if job == "receipts" else "Drawings"  # not translated: folders' names
    folder = paths.home() / "samples" / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for file in paths.asset(f"samples/{name.lower()}").iterdir():
            if not (folder / file.name).exists():
                shutil.copyfile(file, folder / file.name)
    except OSError as error:
        fault = tr(
            "The samples cannot be copied to {folder} ({cause}). Open a folder of your own.",
            folder=folder,
            cause=error.strerror,
        )
        raise StorageError(fault) from error
    return folder


class SampleRow(QWidget):
    chosen = Signal(str)  # its file

    def __init__(self, height: int = 84) -> None:
        """`height` is that of the pictures."""
        super().__init__()
        self.buttons: dict[str, CardButton] = {}
        for sample in SAMPLES:
            face = column(_Preview(sample, height), label(sample.title, centred=True), margin=TIGHT + 2, spacing=TIGHT)
            name, choose = tr("Sample: {title}", title=sample.title), partial(self.chosen.emit, str(sample.file))
            self.buttons[sample.name] = CardButton(name, tr("Opens it, with questions to try"), choose, face)
        self.setLayout(
            column(label(tr("Or try a sample"), "section"), row(*self.buttons.values(), spacing=GAP + TIGHT))
        )


class _Preview(QWidget):
    """A sample, as wide as there is room."""

    def __init__(self, sample: Sample, height: int) -> None:
        super().__init__()
        self._file, self._pixmap = sample.file.with_suffix(".small.png"), QPixmap()
        self.setFixedHeight(height)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._pixmap.isNull():
            self._pixmap = QPixmap(str(self._file))
        size = self.size() * self.devicePixelRatioF()
        filled = self._pixmap.scaled(
            size, Qt.AspectRatioMode.KeepAspectRatioByExpanding, Qt.TransformationMode.SmoothTransformation
        )
        part = QRectF((filled.width() - size.width()) / 2, (filled.height() - size.height()) / 3, *size.toTuple())
        outline = QPainterPath()
        outline.addRoundedRect(QRectF(self.rect()), 7, 7)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setClipPath(outline)
            painter.drawPixmap(QRectF(self.rect()), filled, part)
            painter.strokePath(outline, QPen(QColor(0, 0, 0, 30), 2))  # or a white page would have no edge
