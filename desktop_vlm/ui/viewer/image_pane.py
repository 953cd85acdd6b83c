"""A picture with its name and, for a PDF, its page."""

from collections.abc import Callable

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QFont, QPainter, QPaintEvent
from PySide6.QtWidgets import QAbstractSpinBox, QLabel, QPushButton, QSizePolicy, QSpinBox, QWidget

from desktop_vlm.language import tr
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.viewer.image_view import ImageView
from desktop_vlm.ui.viewer.viewport import PaneState
from desktop_vlm.ui.widgets.basic import button, column, container, label, row


def symbol_button(symbol: str, name: str, act: Callable[[], object]) -> QPushButton:
    widget = button(symbol, act)
    widget.setAccessibleName(name)
    widget.setToolTip(name)
    return widget


class _Name(QLabel):
    """One line, shortened in the middle where it does not fit."""

    def __init__(self) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", "quiet")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height())

    def sizeHint(self) -> QSize:
        return self.minimumSizeHint()

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideMiddle, self.width())
        with QPainter(self) as painter:
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, text)


class ImagePane(QWidget):
    turned = Signal(int)  # to this page

    def __init__(self, task_queue: TaskQueue) -> None:
        super().__init__()
        self.viewer, self.name = ImageView(task_queue), _Name()
        self.number = QSpinBox(minimum=1)
        self.number.setKeyboardTracking(False)
        self.number.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.number.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)
        self.number.setCorrectionMode(QAbstractSpinBox.CorrectionMode.CorrectToNearestValue)
        self.number.setAccessibleName(tr("Page"))
        self.back = symbol_button("\u2039", tr("Previous page"), lambda: self.turn(-1))
        self.forward = symbol_button("\u203a", tr("Next page"), lambda: self.turn(1))
        self._count = label(role="quiet", wrap=False)
        self.pager = container(row(self.back, self.number, self._count, self.forward, spacing=6))
        self.pager.hide()
        self.setLayout(column(row(self.name, self.pager, stretch=(1,)), self.viewer, stretch=(0, 1)))
        self.number.valueChanged.connect(self.turned)
        self.viewer.turned.connect(self.turn)

    def show_state(self, state: PaneState | None) -> None:
        self.viewer.show_state(state)
        self.setVisible(state is not None)
        page = state.whole.page if state else None
        self.pager.setVisible(page is not None and page.count > 1)
        self.number.blockSignals(True)
        self.number.setMaximum(page.count if page else 1)
        if state and page:
            if (number := state.page or page.number) != self.number.value():  # or what is being typed would be lost
                self.number.setValue(number)
            self._count.setText(tr("of {count:,}", count=page.count))
            self.name.setText(page.document.name)
        elif state:
            picture, (width, height) = state.whole.picture, state.whole.picture.full_size
            self.name.setText(tr("{name}  ·  {width:,} × {height:,}", name=picture.name, width=width, height=height))
        self.number.blockSignals(False)

    def align_with(self, other: "ImagePane", is_active: bool) -> None:
        """Both pictures start at one height, and the name in bold is the one that the buttons act on."""
        self.name.setMinimumHeight(other.pager.sizeHint().height() if other.pager.isVisibleTo(other) else 0)
        font = QFont()  # all else is inherited
        font.setBold(is_active and not other.isHidden())
        self.name.setFont(font)

    def turn(self, by: int) -> None:
        self.number.setValue(self.number.value() + by)
