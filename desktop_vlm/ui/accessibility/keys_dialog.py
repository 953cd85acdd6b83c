"""Help ▸ Keyboard shortcuts."""

import sys
from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QHeaderView, QLineEdit, QTreeWidget, QTreeWidgetItem, QWidget

from desktop_vlm.language import tr, trn
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.accessibility.shortcuts import Key
from desktop_vlm.ui.widgets.basic import button, column, fit_screen, label, row


class KeysDialog(QDialog):
    def __init__(self, parent: QWidget, keys: Sequence[Key], remark: str = "") -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Keyboard shortcuts"))
        self.setObjectName("settings")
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
