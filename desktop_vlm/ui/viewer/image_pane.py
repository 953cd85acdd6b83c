"""A picture with its name and, for a document, its pages."""

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QFont, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractSpinBox, QLabel, QSizePolicy, QSpinBox, QWidget

from desktop_vlm.language import tr
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.viewer.image_view import ImageView
from desktop_vlm.ui.viewer.page_list import PageList
from desktop_vlm.ui.viewer.viewport import PaneState
from desktop_vlm.ui.widgets.basic import column, container, label, order_tabs, row
from desktop_vlm.ui.widgets.buttons import tool_button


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

    def __init__(self, detail_queue: TaskQueue, thumbnail_queue: TaskQueue) -> None:
        super().__init__()
        self.viewer, self.name = ImageView(detail_queue), _Name()
        self.page_list = PageList(self, thumbnail_queue)
        self.number = QSpinBox(minimum=1)
        self.number.setKeyboardTracking(False)
        self.number.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.number.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)
        self.number.setCorrectionMode(QAbstractSpinBox.CorrectionMode.CorrectToNearestValue)
        self.number.setAccessibleName(tr("Page"))
        self.back = tool_button("chevron-left", tr("Previous page"), lambda: self.turn(-1))
        self.forward = tool_button("chevron-right", tr("Next page"), lambda: self.turn(1))
        self._count = label(role="quiet", wrap=False)
        self.pager = container(row(self.back, self.number, self._count, self.forward, spacing=6))
        self.pager.hide()
        pages = row(self.page_list, self.viewer, spacing=4, stretch=(0, 1))
        self.setLayout(column(row(self.name, self.pager, stretch=(1,)), pages, stretch=(0, 1)))
        order_tabs(*self.controls())
        self.page_list.chosen.connect(self.number.setValue)
        self.number.valueChanged.connect(self.turned)
        self.viewer.turned.connect(self.turn)

    def controls(self) -> list[QWidget]:
        return [self.back, self.number, self.forward, self.page_list, self.viewer, self.viewer.text_selection]

    def show_state(self, state: PaneState | None) -> None:
        self.viewer.show_state(state)
        self.setVisible(state is not None)
        is_paged = state is not None and state.count > 1
        self.pager.setVisible(is_paged)
        self.number.blockSignals(True)
        self.number.setMaximum(state.count if state else 1)
        if state and is_paged:
            if (number := state.page or state.number) != self.number.value():  # or what is being typed would be lost
                self.number.setValue(number)
            self._count.setText(tr("of {count:,}", count=state.count))
        if state and state.opened.picture.origin:
            self.name.setText(state.opened.picture.name)
        elif state:
            picture, (width, height) = state.whole.picture, state.whole.picture.full_size
            self.name.setText(tr("{name}  ·  {width:,} × {height:,}", name=picture.name, width=width, height=height))
        self.number.blockSignals(False)
        self.page_list.show_page(state.opened.picture if state and is_paged else None, self.number.value())
        self._fit_page_list()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_page_list()

    def align_with(self, other: "ImagePane", is_active: bool) -> None:
        """Both pictures start at one height, and the name in bold is the one that the buttons act on."""
        self.name.setMinimumHeight(other.pager.sizeHint().height() if other.pager.isVisibleTo(other) else 0)
        font = QFont()  # all else is inherited
        font.setBold(is_active and not other.isHidden())
        self.name.setFont(font)

    def turn(self, by: int) -> None:
        self.number.setValue(self.number.value() + by)

    def _fit_page_list(self) -> None:
        """In a narrow pane the page itself needs the room."""
        self.page_list.setVisible(not self.pager.isHidden() and self.width() >= 4 * self.page_list.width())
