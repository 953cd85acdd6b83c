"""A row that goes on to the next line when it is out of room, as large fonts and long translations need."""

from PySide6.QtCore import QRect, QSize
from PySide6.QtWidgets import QLayout, QLayoutItem, QWidget


class Flow(QLayout):
    """Widgets after a None keep to the far end of their line."""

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
        lines = self._lines(width)
        return sum(
            max(item.sizeHint().height() for item in line) + self.spacing() for line in lines
        ) - self.spacing() * bool(lines)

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
