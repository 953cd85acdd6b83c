"""Labels, buttons and layouts. Text from people, files and the model is never read as markup."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

from PySide6.QtCore import QMargins, QRect, QSize, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPen, QPixmap, QTextCharFormat, QTextCursor, QTextOption
from PySide6.QtWidgets import (
    QBoxLayout,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLayoutItem,
    QProgressBar,
    QPushButton,
    QScrollArea,
    QTextEdit,
    QVBoxLayout,
    QWidget,
)

from desktop_vlm import paths
from desktop_vlm.language import tr
from desktop_vlm.progress import Progress

Item = QWidget | QBoxLayout | None  # None is a gap that stretches
_READABLE = Qt.TextInteractionFlag.TextSelectableByMouse | Qt.TextInteractionFlag.TextSelectableByKeyboard  # a caret
TIGHT, GAP, MARGIN, SECTION = 4, 8, 16, 24  # px: within a group, between controls, around a pane, between sections
_FRAME = QMargins(8, 40, 8, 8)  # what a window manager puts around a window


class FlowLayout(QLayout):
    """A row that wraps, as large fonts and long translations need. Widgets after a None keep to the far end."""

    def __init__(self, *widgets: QWidget | None, spacing: int = 0) -> None:
        super().__init__()
        self._items: list[QLayoutItem] = []
        self._near = widgets.index(None) if None in widgets else None
        self.setContentsMargins(0, 0, 0, 0)
        self.setSpacing(spacing)
        for widget in filter(None, widgets):
            self.addWidget(widget)

    def addItem(self, item: QLayoutItem) -> None:
        self._items.append(item)

    def count(self) -> int:
        return len(self._items)

    def itemAt(self, index: int) -> QLayoutItem | None:
        return self._items[index] if 0 <= index < len(self._items) else None

    def takeAt(self, index: int) -> QLayoutItem | None:
        return self._items.pop(index) if 0 <= index < len(self._items) else None

    def hasHeightForWidth(self) -> bool:
        return True

    def heightForWidth(self, width: int) -> int:
        heights = [max(item.sizeHint().height() for item in line) for line in self._lines(width)]
        return sum(heights) + self.spacing() * max(0, len(heights) - 1)

    def sizeHint(self) -> QSize:
        return self.minimumSize()

    def minimumSize(self) -> QSize:
        size = QSize(0, 0)
        for item in self._items:
            size = size.expandedTo(item.minimumSize())
        return size

    def setGeometry(self, area: QRect) -> None:
        super().setGeometry(area)
        top, far = area.top(), self._items[self._near :] if self._near is not None else []
        for line in self._lines(area.width()):
            sizes = [item.sizeHint() for item in line]
            left, height = area.left(), max(size.height() for size in sizes)
            spare = max(0, area.width() - sum(size.width() + self.spacing() for size in sizes) + self.spacing())
            for item, size in zip(line, sizes, strict=True):
                if any(item is other for other in far):
                    left, spare = left + spare, 0
                place = QRect(left, top, size.width(), height)
                if widget := item.widget():
                    place = widget.style().visualRect(widget.layoutDirection(), area, place)
                item.setGeometry(place)
                left += size.width() + self.spacing()
            top += height + self.spacing()

    def _lines(self, width: int) -> list[list[QLayoutItem]]:
        lines: list[list[QLayoutItem]] = []
        room = 0
        for item in self._items:
            if not item.isEmpty():
                if (needed := item.sizeHint().width()) > room or not lines:
                    lines.append([])
                    room = width
                lines[-1].append(item)
                room -= needed + self.spacing()
        return lines


def label(text: str = "", role: str = "", wrap: bool = True, centred: bool = False) -> QLabel:
    widget = QLabel()
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setText(text)
    widget.setWordWrap(wrap)
    widget.setProperty("role", role)
    if wrap:
        widget.setMinimumWidth(1)  # or one long path would widen the whole window
    if centred:
        widget.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return widget


def set_role(widget: QWidget, role: str) -> None:
    if widget.property("role") != role:
        widget.setProperty("role", role)
        widget.style().unpolish(widget)  # the style sheet does not watch properties
        widget.style().polish(widget)
        widget.updateGeometry()


def icon() -> QIcon:
    return QIcon(str(paths.asset("icon.svg")))


def untinted(pixmap: QPixmap) -> QIcon:
    """For a list, in which Qt would tint the chosen picture."""
    result = QIcon()
    for mode in (QIcon.Mode.Normal, QIcon.Mode.Selected):
        result.addPixmap(pixmap, mode)
    return result


def rounded(pixmap: QPixmap, width: int) -> QPixmap:
    """With round corners, to be shown this wide. It keeps all its pixels, for a screen that can show them."""
    result, radius = QPixmap(pixmap.size()), 6 * pixmap.width() / width
    result.fill(Qt.GlobalColor.transparent)
    with QPainter(result) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(128, 128, 128, 90), 2 * pixmap.width() / width))  # or a white page has no edge
        painter.setBrush(pixmap)
        painter.drawRoundedRect(result.rect(), radius, radius)
    result.setDevicePixelRatio(pixmap.width() / width)
    return result


def logo(side: int) -> QLabel:
    widget = label(centred=True, wrap=False)
    widget.setPixmap(icon().pixmap(side))
    return widget


def button(text: str, act: Callable[[], object], role: str = "") -> QPushButton:
    widget = QPushButton(text)
    widget.setProperty("role", role)
    widget.setAutoDefault(True)  # so that Enter presses it too
    widget.clicked.connect(lambda: act())
    return widget


def row(*items: Item, margin: int = 0, spacing: int = 8, stretch: Sequence[int] = ()) -> QBoxLayout:
    return _fill(QHBoxLayout(), items, margin, spacing, stretch)


def column(*items: Item, margin: int = 0, spacing: int = 8, stretch: Sequence[int] = ()) -> QBoxLayout:
    return _fill(QVBoxLayout(), items, margin, spacing, stretch)


def _fill(layout: QBoxLayout, items: tuple[Item, ...], margin: int, spacing: int, stretch: Sequence[int]) -> QBoxLayout:
    """`stretch` has the first items' shares of the spare room."""
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QWidget):
            layout.addWidget(item)
        else:
            layout.addLayout(item)
    for index, factor in enumerate(stretch):
        layout.setStretch(index, factor)
    return layout


def container(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def order_tabs(*widgets: QWidget) -> None:
    for first, second in pairwise(widgets):
        QWidget.setTabOrder(first, second)


def fit_screen(window: QWidget, width: int, height: int | None = None) -> None:
    """Give a dialog this size, or as much as the screen has. Without a height, it is as tall as its content."""
    room = window.screen().availableGeometry().size().shrunkBy(_FRAME)
    width = min(max(width, window.minimumSizeHint().width()), room.width())
    height = height or max(window.heightForWidth(width), window.minimumSizeHint().height())
    window.resize(width, min(height, room.height()))


class ProgressBar(QProgressBar):
    def __init__(self) -> None:
        super().__init__()
        self.setTextVisible(False)
        self.setAccessibleName(tr("Progress"))

    def show_progress(self, progress: Progress) -> None:
        self.setMaximum(1000 if progress.total else 0)  # a count of bytes would overflow Qt's int
        self.setValue(1000 * progress.done // (progress.total or 1))
        self.show()


class Text(QTextEdit):
    """Plain, selectable text that is as tall as its content, and breaks even a word that is wider than the window."""

    def __init__(self, name: str, text: str = "", most_lines: int | None = None) -> None:
        super().__init__()
        self._most_lines = most_lines
        self.setAccessibleName(name)
        self.setReadOnly(True)
        self.setTextInteractionFlags(_READABLE)
        self.setAcceptRichText(False)
        self.setAcceptDrops(False)  # drops are the window's
        self.setTabChangesFocus(True)
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        if most_lines is None:
            self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
        self.cursorPositionChanged.connect(self._follow_caret)
        self.setPlainText(text)

    def add(self, piece: str) -> None:
        cursor = QTextCursor(self.document())  # not the person's own, whose selection stays
        cursor.movePosition(QTextCursor.MoveOperation.End)
        cursor.insertText(piece)

    def mark(self, spans: Iterable[tuple[int, int]], text: str = "") -> None:
        """Underline and tint these parts of `text`, which is what the box holds. A copy of it stays plain."""
        look = QTextCharFormat()
        look.setBackground(QColor(240, 170, 20, 70))  # it shows through to light and to dark alike
        look.setUnderlineStyle(QTextCharFormat.UnderlineStyle.DotLine)
        marks = []
        for span in spans:
            cursor = QTextCursor(self.document())
            # Qt counts an emoji as two, and a Windows line end as one.
            start, end = (len(text[:place].replace("\r\n", "\n").encode("utf-16-le")) // 2 for place in span)
            cursor.setPosition(start)
            cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
            marks.append(mark := QTextEdit.ExtraSelection())
            mark.cursor, mark.format = cursor, look
        self.setExtraSelections(marks)

    def _follow_caret(self) -> None:
        """Since the box does not scroll, whatever it lies in must."""
        area = self.parentWidget() if self.hasFocus() and not self._most_lines else None
        while area and not isinstance(area, QScrollArea):
            area = area.parentWidget()
        if isinstance(area, QScrollArea) and (page := area.widget()):
            caret = self.viewport().mapTo(page, self.cursorRect().center())
            area.ensureVisible(caret.x(), caret.y(), 0, self.fontMetrics().height())

    def _fit(self) -> None:
        height = math.ceil(self.document().size().height())
        if self._most_lines:
            height = min(height, self._most_lines * self.fontMetrics().lineSpacing())
        self.setFixedHeight(height + 2 * self.frameWidth())
