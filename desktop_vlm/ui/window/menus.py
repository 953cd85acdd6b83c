"""The menu bar. Each part of the window adds its own actions, so that every one has a place and a shortcut."""

from collections.abc import Callable
from typing import Literal

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QMenuBar

from desktop_vlm.language import tr

Name = Literal["file", "picture", "answer", "history", "speech", "help"]


class Menus:
    def __init__(self, bar: QMenuBar) -> None:
        titles: dict[Name, str] = {
            "file": tr("&File"),
            "picture": tr("&Picture"),
            "answer": tr("&Answer"),
            "history": tr("Hi&story"),
            "speech": tr("Sp&eech"),
            "help": tr("&Help"),
        }
        self.all: dict[Name, QMenu] = {name: bar.addMenu(title) for name, title in titles.items()}

    def add(self, menu: Name, text: str, keys: str, act: Callable[[], object]) -> QAction:
        """A space parts alternative keys."""
        action = self.all[menu].addAction(text)
        action.setShortcuts([QKeySequence(each) for each in keys.split()])
        action.triggered.connect(lambda: act())
        return action

    def separate(self, menu: Name) -> None:
        self.all[menu].addSeparator()
