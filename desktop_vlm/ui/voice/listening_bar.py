"""Above the question box: that the microphone is on, how loud it is, and what came of it."""

from collections import deque

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QGuiApplication, QHideEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from desktop_vlm.language import tr
from desktop_vlm.ui.widgets.basic import GAP, label, row
from desktop_vlm.ui.widgets.buttons import tool_button
from desktop_vlm.ui.widgets.colours import Colours
from desktop_vlm.ui.widgets.icons import IconView

VOICE_KEY = "F2"
_BARS, _PITCH, _WIDTH = 16, 5, 3  # of the meter; px


class ListeningBar(QWidget):
    cancelled = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._icon, self.text, self._meter = IconView("mic"), label(), _Meter()
        self.cancel_button = tool_button(
            "x", tr("Cancel the spoken question"), self.cancelled.emit, keys="Esc", role="subtle"
        )
        self.setLayout(row(self._icon, self.text, self._meter, self.cancel_button, spacing=GAP, stretch=(0, 1)))
        self.hide()

    def show_listening(self, text: str) -> None:
        self._icon.show_icon("mic", "alarm")
        self._show(text, is_listening=True, is_busy=True)

    def show_loudness(self, loudness: float) -> None:
        self._meter.show_share(loudness)

    def show_work(self, text: str) -> None:
        self._icon.show_icon("audio-lines", "accent")
        self._show(text, is_listening=False, is_busy=True)

    def show_outcome(self, text: str) -> None:
        self._icon.show_icon("mic-off", "quiet")
        self._show(text, is_listening=False, is_busy=False)

    def _show(self, text: str, is_listening: bool, is_busy: bool) -> None:
        self.text.setText(text)
        self._meter.setVisible(is_listening)
        self.cancel_button.setVisible(is_busy)
        self.show()


class _Meter(QWidget):
    """Not a progress bar, whose every change a screen reader would sound into the microphone."""

    def __init__(self) -> None:
        super().__init__()
        self._shares = deque([0.0] * _BARS, _BARS)
        self.setFixedSize(_BARS * _PITCH, self.fontMetrics().height())

    def show_share(self, share: float) -> None:
        self._shares.append(share)
        self.update()

    def hideEvent(self, event: QHideEvent) -> None:
        self._shares.extend([0.0] * _BARS)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(Colours.of(QGuiApplication.palette()).accent)
            for place, share in enumerate(self._shares):
                height = max(_WIDTH, share * self.height())
                bar = QRectF(place * _PITCH, (self.height() - height) / 2, _WIDTH, height)
                painter.drawRoundedRect(bar, _WIDTH / 2, _WIDTH / 2)
