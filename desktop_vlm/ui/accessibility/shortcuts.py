"""Keys that are not a menu's, and the list of all keys, which is read from the window itself."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence, QShortcut
from PySide6.QtWidgets import QDialog, QHeaderView, QLineEdit, QMainWindow, QMenu, QTreeWidget, QTreeWidgetItem, QWidget

from desktop_vlm.language import tr, trn
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.widgets.basic import button, column, fit_screen, label, row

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


def note_keys(widget: QWidget, keys: Mapping[str, str]) -> None:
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


class KeysDialog(QDialog):
    def __init__(self, parent: QWidget, keys: Sequence[Key], remark: str = "") -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Keyboard shortcuts"))
        self.setObjectName("dialog")
        self.setAccessibleDescription(remark)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._keys = keys
        self.search = QLineEdit(placeholderText=tr("Search"))
        self.search.setAccessibleName(tr("Search the shortcuts"))
        self.list = QTreeWidget()
        self.list.setRootIsDecorated(False)
        self.list.setAllColumnsShowFocus(True)
        self.list.setObjectName("changes")
        self.list.setAccessibleName(tr("Shortcuts"))
        self.list.setHeaderLabels([tr("Action"), tr("Keys"), tr("Where")])
        self.list.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self._fill()
        note, close = label(remark, "fault"), button(tr("Close"), self.accept)
        self.setLayout(column(self.search, self.list, note, row(None, close), margin=18, spacing=12))
        note.setVisible(bool(remark))
        close.setAutoDefault(False)  # Enter in the search goes to what was found
        self.search.textChanged.connect(self._fill)
        self.search.returnPressed.connect(self._go_to_list)
        metrics = self.fontMetrics()
        fit_screen(self, metrics.averageCharWidth() * 110, metrics.height() * 36)

    def _fill(self) -> None:
        self.list.clear()
        words = self.search.text().casefold().split()
        for key in self._keys:
            whole = f"{key.name}, {key.keys}, {key.place}"
            if all(word in whole.casefold() for word in words):
                item = QTreeWidgetItem(self.list, [key.name, key.keys, key.place])
                if sys.platform != "linux":  # so that Down reads the whole row, as Orca does by itself
                    item.setData(0, Qt.ItemDataRole.AccessibleTextRole, whole)

    def _go_to_list(self) -> None:
        announce(self, trn("{count} shortcut", "{count} shortcuts", self.list.topLevelItemCount()))
        if first := self.list.topLevelItem(0):
            self.list.setCurrentItem(first)
            self.list.setFocus()
