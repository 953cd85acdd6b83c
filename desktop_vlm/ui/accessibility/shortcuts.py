"""Keys that are not a menu's, and the list of all keys, which is read from the window itself."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from PySide6.QtGui import QAction, QKeySequence, QShortcut
from PySide6.QtWidgets import QMainWindow, QMenu, QWidget

_NOTED = "notedKeys"


@dataclass(frozen=True)
class Key:
    place: str  # the menu that has it, or the page or control on which it works
    name: str
    keys: str  # as this system writes them


def shortcut(owner: QWidget, keys: str, name: str, act: Callable[[], object]) -> None:
    """Which works while `owner` is on show. It is listed under the accessible name of `owner`."""
    made = QShortcut(QKeySequence(keys), owner)
    made.setWhatsThis(name)
    made.activated.connect(lambda: act())


def note_keys(widget: QWidget, keys: dict[str, str]) -> None:
    """Have the keys that `widget` handles itself listed too: `{"Return": tr("Edit")}`. A space parts alternatives."""
    widget.setProperty(_NOTED, [[*pair] for pair in keys.items()])


def native(*keys: QKeySequence | str) -> str:
    return ", ".join(QKeySequence(each).toString(QKeySequence.SequenceFormat.NativeText) for each in keys)


def plain(text: str) -> str:
    """A menu's text without its mnemonic or its dots."""
    return "&".join(part.replace("&", "") for part in text.split("&&")).removesuffix("…")


def commands(menu: QMenu) -> Iterator[QAction]:
    for action in menu.actions():
        if isinstance(inner := action.menu(), QMenu):
            yield from commands(inner)
        elif action.text():
            yield action


def all_keys(window: QMainWindow) -> list[Key]:
    found = [
        Key(plain(top.text()), plain(action.text()), native(*action.shortcuts()))
        for top in window.menuBar().actions()
        if isinstance(menu := top.menu(), QMenu)
        for action in commands(menu)
        if action.shortcuts()
    ]
    for each in window.findChildren(QShortcut):
        if isinstance(owner := each.parent(), QWidget) and owner.window() is window:
            found.append(Key(_name_of(owner), each.whatsThis(), native(*each.keys())))
    for widget in window.findChildren(QWidget):
        found += [Key(_name_of(widget), name, native(*keys.split())) for keys, name in widget.property(_NOTED) or ()]
    return list(dict.fromkeys(found))


def _name_of(widget: QWidget) -> str:
    parent = widget.parentWidget()
    return widget.accessibleName() or (_name_of(parent) if parent else widget.windowTitle())
