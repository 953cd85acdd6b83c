"""The first screen: what the app can do, each thing a card that begins it."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QGridLayout

from desktop_vlm.errors import Error
from desktop_vlm.language import tr
from desktop_vlm.ui.folders.setup.job_choices import JOB_KINDS
from desktop_vlm.ui.help.samples import SampleRow
from desktop_vlm.ui.widgets.basic import GAP, MARGIN, SECTION, TIGHT, button, column, container, label, logo, row
from desktop_vlm.ui.widgets.buttons import with_icon
from desktop_vlm.ui.widgets.cards import CardButton
from desktop_vlm.ui.widgets.icons import IconView

_JOBS = {  # Lucide's icon, the title and a sentence
    "ask": (
        "message-circle",
        tr("Ask about a picture"),
        tr("Type or say a question about a photo, a screen or a PDF."),
    ),
    "post": ("mail-open", tr("Read the post"), tr("Hold a letter up to the camera, and have it read aloud.")),
    **{key: (kind.icon, kind.title, kind.about) for key, kind in JOB_KINDS.items()},
}
_COLUMNS = 3
_WIDEST = 134  # characters


class WelcomePage(QFrame):
    job_chosen = Signal(str)  # "ask", "post" or a kind of folder job
    guide_requested = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("welcome")
        self.setAccessibleName(tr("Welcome"))
        self.setAccessibleDescription(tr("F1 lists the keyboard shortcuts."))
        promise = tr("It all works offline, after one download. Your pictures never leave this computer.")
        words = column(label(tr("What would you like to do?"), "title"), label(promise, "quiet"), spacing=2)
        self.guide_button = with_icon(button(tr("Read the guide"), self.guide_requested.emit), "book-open")
        top = row(logo(3 * self.fontMetrics().height()), words, self.guide_button, spacing=MARGIN, stretch=(0, 1))
        self.cards = {key: self._card(key) for key in _JOBS}
        grid = QGridLayout()
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(GAP + TIGHT)
        for place, card in enumerate(self.cards.values()):
            grid.addWidget(card, *divmod(place, _COLUMNS))
        self.samples, self.fault = SampleRow(height=136), label("", "fault")
        middle = container(column(top, self.fault, container(grid), self.samples, spacing=SECTION + GAP))
        middle.setMaximumWidth(_WIDEST * self.fontMetrics().averageCharWidth())
        self.setLayout(column(None, row(None, middle, None, spacing=0, stretch=(1, 1000)), None, margin=SECTION))
        self.show_fault(None)

    def show_fault(self, error: Error | None) -> None:
        """Why the model that is here cannot be used."""
        self.fault.setText(str(error or ""))
        self.fault.setVisible(error is not None)

    def _card(self, key: str) -> CardButton:
        picture, title, about = _JOBS[key]
        tile = IconView(picture, "accent", lines=2.4, is_on_tile=True)
        words = column(label(title, "section"), label(about, "quiet"), None, spacing=2)
        face = row(tile, words, margin=MARGIN, spacing=GAP + TIGHT, stretch=(0, 1))
        face.setAlignment(tile, Qt.AlignmentFlag.AlignTop)
        return CardButton(title, about, partial(self.job_chosen.emit, key), face)
