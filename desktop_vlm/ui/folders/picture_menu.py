"""A menu that is made as it opens, of those entries that then apply."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QMenu, QWidget

from desktop_vlm.ui.accessibility.shortcuts import native, plain, shortcut

Section = Literal["open", "text", "tags", "photos", "job", "select", "undo"]


@dataclass(frozen=True)
class _Entry:
    section: Section
    text: str
    act: Callable[[], object]
    keys: str
    when: Callable[[], object]
    under: str


class PictureMenu:
    def __init__(self, page: QWidget, name: str) -> None:
        self._page, self._name = page, name
        self._entries: list[_Entry] = []

    def add(
        self,
        section: Section,
        text: str,
        act: Callable[[], object],
        keys: str = "",
        when: Callable[[], object] = lambda: True,
        under: str = "",
        binds: bool = True,
    ) -> None:
        """`under` names a submenu. Unless it `binds` them, its keys are only shown: something else handles them."""
        self._entries.append(_Entry(section, text, act, keys, when, under))
        for each in keys.split() if binds else ():
            shortcut(self._page, each, plain(text), lambda: act() if when() else None)

    def open(self, place: QPoint) -> None:
        self._make().popup(place)

    def open_below(self, widget: QWidget) -> None:
        menu = self._make()
        menu.popup(widget.mapToGlobal(widget.rect().bottomRight()) - QPoint(menu.sizeHint().width(), -4))

    def _make(self) -> QMenu:
        menu, inner = QMenu(self._page), dict[str, QMenu]()
        menu.setAccessibleName(self._name)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for section in get_args(Section):
            menu.addSeparator()
            for entry in (each for each in self._entries if each.section == section and each.when()):
                if entry.under and entry.under not in inner:
                    inner[entry.under] = menu.addMenu(entry.under)
                keys = native(*entry.keys.split()[:1])
                action = inner.get(entry.under, menu).addAction(f"{entry.text}\t{keys}" if keys else entry.text)
                action.triggered.connect(lambda _=False, entry=entry: entry.act())
        return menu
