"""The window's screens, of which one is on show."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QScrollArea, QWidget

from desktop_vlm.ui.widgets.basic import column, container


class PageStack(QScrollArea):
    """A QStackedWidget would make the window as large as its largest page needs, even past the edge of the screen.

    Here only the page on show counts, and it scrolls if large text or a small screen leaves it no room.
    """

    def __init__(self, *pages: QWidget) -> None:
        super().__init__()
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # it follows the focus
        self.setMinimumSize(480, 260)
        self._pages, self._layout = pages, column(*pages, spacing=0)
        self._holder = container(self._layout)
        self.setWidget(self._holder)
        self.current = pages[0]
        self.show_page(self.current)

    def show_page(self, page: QWidget) -> None:
        self.current = page
        if (focused := self.focusWidget()) and not page.isAncestorOf(focused):
            focused.clearFocus()  # or Qt would pass it on, and a screen reader name whatever got it
        for other in sorted(self._pages, key=lambda other: other is page):
            other.setVisible(other is page)
        self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()
        super().resizeEvent(event)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest and watched is self._holder:
            self._fit()
        return super().eventFilter(watched, event)

    def _fit(self) -> None:
        """Qt's own rule would give a page with wrapped text all the height that it would like, and always scroll."""
        least, room = self._layout.totalMinimumSize(), self.viewport().size()
        width = max(least.width(), room.width())
        wrapped = self._layout.totalMinimumHeightForWidth(width) if isinstance(self.current.layout(), QBoxLayout) else 0
        self._holder.resize(
            width, max(least.height(), room.height(), wrapped)
        )  # other layouts know only their size hint
