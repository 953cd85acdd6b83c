"""Fields and choices, each with a name for screen readers; and the menu bar."""

import sys
from collections.abc import Callable, Iterable
from typing import Literal

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence, QWheelEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QCheckBox,
    QComboBox,
    QFrame,
    QLabel,
    QLineEdit,
    QMenu,
    QMenuBar,
    QSizePolicy,
    QStyledItemDelegate,
    QWidget,
)

from desktop_vlm.language import tr
from desktop_vlm.ui.widgets.basic import label


class ComboBox(QComboBox):
    """Keeps its values itself, since Qt would turn a tuple into a list."""

    def __init__(self, name: str, items: Iterable[tuple[str, object]] = (), characters: int = 16) -> None:
        super().__init__()
        self.setAccessibleName(name)
        if sys.platform == "linux":
            self.setAccessibleDescription(name)  # there Qt names a combo box by its choice
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(characters)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setItemDelegate(QStyledItemDelegate(self))  # Qt's own for a list like this ignores the style sheet
        self.setMaxVisibleItems(20)
        self._values: list[object] = []
        self.fill(items)

    @property
    def value(self) -> object:
        return self._values[self.currentIndex()] if self._values else None

    def fill(self, items: Iterable[tuple[str, object]]) -> None:
        self.blockSignals(True)
        self.clear()
        self._values = []
        for text, value in items:
            self.addItem(text)
            self._values.append(value)
        self.blockSignals(False)

    def choose(self, value: object) -> None:
        if value in self._values:
            self.setCurrentIndex(self._values.index(value))

    def showPopup(self) -> None:
        self.view().setMinimumWidth(min(self.view().sizeHintForColumn(0) + 30, 640))
        super().showPopup()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling a page past it must not change it


def field(name: str, hint: str = "") -> QLineEdit:
    widget = QLineEdit(placeholderText=hint)
    widget.setAccessibleName(name)
    widget.setAcceptDrops(False)  # drops are the window's
    return widget


class CheckBox(QCheckBox):
    def __init__(self, text: str, is_ticked: bool = False) -> None:
        super().__init__(text.replace("&", "&&"))
        self.setChecked(is_ticked)


def caption(text: str, buddy: QWidget) -> QLabel:
    widget = label(text, "quiet", wrap=False)
    widget.setBuddy(buddy)
    return widget


def line(role: str = "") -> QLabel:
    """One line, which takes the room that there is and never asks for more."""
    widget = label("", role, wrap=False)
    widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    return widget


def frame(name: str, layout: QBoxLayout, margins: tuple[int, int] | None = None) -> QFrame:
    """`name` is the theme's for it. `margins` are those at the sides, and those above and below."""
    widget = QFrame()
    widget.setObjectName(name)
    widget.setLayout(layout)
    if margins:
        layout.setContentsMargins(*margins, *margins)
    return widget


MenuName = Literal["file", "picture", "text", "answer", "history", "speech", "help"]


class Menus:
    """The menu bar. Each part of the window adds its own actions, so that every one has a place and a shortcut."""

    def __init__(self, bar: QMenuBar) -> None:
        titles: dict[MenuName, str] = {
            "file": tr("&File"),
            "picture": tr("&Picture"),
            "text": tr("Te&xt"),
            "answer": tr("&Answer"),
            "history": tr("Hi&story"),
            "speech": tr("Sp&eech"),
            "help": tr("&Help"),
        }
        self.all: dict[MenuName, QMenu] = {name: bar.addMenu(title) for name, title in titles.items()}

    def add(self, menu: MenuName, text: str, keys: str, act: Callable[[], object]) -> QAction:
        """A space parts alternative keys."""
        action = self.all[menu].addAction(text)
        action.setShortcuts([QKeySequence(each) for each in keys.split()])
        action.triggered.connect(lambda: act())
        return action

    def separate(self, menu: MenuName) -> None:
        self.all[menu].addSeparator()


def claim_escape(event: QEvent) -> bool:
    """For `QWidget.event`: keeps Esc from the window's shortcuts, so that it arrives as a key press."""
    is_override = event.type() == QEvent.Type.ShortcutOverride
    if is_override and isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape:
        event.accept()
        return True
    return False
