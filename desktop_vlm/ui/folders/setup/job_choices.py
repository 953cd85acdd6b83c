"""The four jobs that a folder can be given, as cards."""

from dataclasses import dataclass

from PySide6.QtCore import QPoint, QRect, QSize, Qt, Signal
from PySide6.QtGui import QFont, QFontMetrics, QGuiApplication, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QGridLayout, QRadioButton, QSizePolicy, QWidget

from desktop_vlm.folders.presets import PRESETS, Preset
from desktop_vlm.language import tr
from desktop_vlm.ui.accessibility.shortcuts import note_keys
from desktop_vlm.ui.folders import painting
from desktop_vlm.ui.widgets.colours import Colours
from desktop_vlm.ui.widgets.icons import icon

_MARGIN, _ICON, _TICK = 12, 26, 18  # px
# In the cards' order. By their places, as Qt goes, someone who cannot see them would find only two.
_STEPS: dict[int, int] = {Qt.Key.Key_Right: 1, Qt.Key.Key_Down: 1, Qt.Key.Key_Left: -1, Qt.Key.Key_Up: -1}


@dataclass(frozen=True)
class JobKind:
    title: str
    about: str
    icon: str
    preset: Preset
    sections: tuple[str, ...]  # of the form, that are not folded away
    start: str  # the button that runs it
    opens: bool = False  # its work begins with looking at the pictures, and not with a model


JOB_KINDS = {
    "captions": JobKind(
        tr("Training captions"),
        tr("Write, edit and tag a caption for each picture, kept in a text file beside it."),
        "captions",
        PRESETS["training"],
        ("caption", "trigger"),
        tr("Open and start captioning"),
        opens=True,
    ),
    "photos": JobKind(
        tr("Photo library"),
        tr("Search by meaning, give stars, and add keywords and alt text for your photo app."),
        "images",
        PRESETS["photos"],
        ("caption", "keywords"),
        tr("Open and add keywords"),
        opens=True,
    ),
    "receipts": JobKind(
        tr("Receipts and documents"),
        tr("Read shops, dates and totals into a table, to check, add up and export."),
        "receipt-text",
        PRESETS["receipts"],
        ("fields",),
        tr("Make the table"),
    ),
    "questions": JobKind(
        tr("My own questions"),
        tr("Ask the same of every picture, and get a table of the answers."),
        "message-circle-question-mark",
        Preset(),
        ("questions",),
        tr("Ask every picture"),
    ),
}


class JobChoice(QRadioButton):
    entered = Signal()
    stepped = Signal(int)

    def __init__(self, kind: JobKind) -> None:
        super().__init__(kind.title)
        self._kind = kind
        self.setAccessibleDescription(kind.about)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)

    def hitButton(self, point: QPoint) -> bool:
        return self.rect().contains(point)

    def heightForWidth(self, width: int) -> int:
        return self._places(width)[1].bottom() + _MARGIN

    def sizeHint(self) -> QSize:
        return QSize(width := 50 * self.fontMetrics().averageCharWidth(), self.heightForWidth(width))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.click()
            self.entered.emit()
        elif step := _STEPS.get(event.key()):
            self.stepped.emit(step)
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, is_chosen = Colours.of(QGuiApplication.palette()), self.isChecked()
        title, about = self._places(self.width())
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            fill = colours.tint(colours.accent) if is_chosen else colours.wash if self.underMouse() else colours.base
            painting.box(painter, self.rect(), fill, colours.accent if is_chosen else colours.line, radius=12)
            if self.hasFocus():
                painting.ring(painter, self.rect(), colours.text, radius=12)
            if is_chosen:
                painting.tick(painter, QRect(self.width() - _MARGIN - _TICK, _MARGIN, _TICK, _TICK), colours)
            icon(self._kind.icon, "accent").paint(painter, QRect(_MARGIN + 2, _MARGIN + 2, _ICON, _ICON))
            for place, text, is_title in ((title, self._kind.title, True), (about, self._kind.about, False)):
                painter.setFont(self._font(is_title))
                painter.setPen(colours.text if is_title or is_chosen else colours.quiet)
                painter.drawText(place, Qt.TextFlag.TextWordWrap, text)

    def _font(self, is_title: bool) -> QFont:
        font = QFont(self.font())
        font.setWeight(QFont.Weight.DemiBold if is_title else QFont.Weight.Normal)
        return font

    def _places(self, width: int) -> tuple[QRect, QRect]:
        """Of the title, and of the words below it."""

        def place(top: int, width: int, text: str, is_title: bool) -> QRect:
            room = QRect(left, top, max(width, 1), 0)
            room.setHeight(
                QFontMetrics(self._font(is_title)).boundingRect(room, Qt.TextFlag.TextWordWrap, text).height()
            )
            return room

        left = 2 * _MARGIN + _ICON + 2
        title = place(_MARGIN, width - left - _MARGIN - _TICK, self._kind.title, True)
        return title, place(title.bottom() + 4, width - left - _MARGIN, self._kind.about, False)


class JobChoices(QWidget):
    chosen = Signal(str)  # a key of JOB_KINDS
    entered = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName(tr("The job"))
        self.cards = {key: JobChoice(kind) for key, kind in JOB_KINDS.items()}
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(10)
        for place, (key, card) in enumerate(self.cards.items()):
            grid.addWidget(card, *divmod(place, 2))
            card.toggled.connect(lambda is_on, key=key: self.chosen.emit(key) if is_on else None)
            card.entered.connect(self.entered)
            card.stepped.connect(lambda step, place=place: self._choose(place + step))
        note_keys(self, {"Left Right Up Down": tr("Choose another job"), "Return": tr("Begin the chosen job")})

    @property
    def key(self) -> str:
        return next(key for key, card in self.cards.items() if card.isChecked())

    def _choose(self, place: int) -> None:
        card = [*self.cards.values()][place % len(self.cards)]
        card.click()
        card.setFocus(Qt.FocusReason.TabFocusReason)
