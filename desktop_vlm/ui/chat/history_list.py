"""The list of kept conversations, with a search."""

import re
from functools import partial
from pathlib import Path

from PySide6.QtCore import QDate, QDateTime, QLocale, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QPixmap, QShowEvent
from PySide6.QtWidgets import QFileDialog, QFrame, QListWidget, QListWidgetItem, QWidget

from desktop_vlm.history.conversations import ConversationSummary
from desktop_vlm.language import tr
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.accessibility.shortcuts import note_keys
from desktop_vlm.ui.chat.history_controller import HistoryController
from desktop_vlm.ui.settings.preferences import Preferences
from desktop_vlm.ui.widgets import dialogs
from desktop_vlm.ui.widgets.basic import GAP, SECTION, column, label, order_tabs, rounded, row, untinted
from desktop_vlm.ui.widgets.buttons import tool_button
from desktop_vlm.ui.widgets.controls import CheckBox, field

_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*.]+')
_LONGEST = 50  # characters, which even at four bytes each fit a file's name


def choose_export(parent: QWidget, folder: Path, picture: str) -> Path | None:
    suffixes = {tr("Web page") + " (*.html)": "html", "Markdown (*.md)": "md"}
    dialog = QFileDialog(parent, tr("Export the conversation"), str(folder))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setNameFilters(list(suffixes))
    dialog.setDefaultSuffix("html")
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(suffixes.get(chosen, "html")))
    name = _UNSAFE.sub(" ", re.sub(r"\.\w{2,4}\b", "", picture))[:_LONGEST].strip()
    dialog.selectFile(tr("About {name}", name=name) + ".html")
    return dialogs.chosen(dialog)


_PAGE = 25  # more are listed as the end comes into view
_TYPING_MS = 150
_THUMBNAIL = 40  # px, roughly


class ConversationList(QListWidget):
    opened = Signal()
    deleted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("conversationList")
        self.setAccessibleName(tr("Earlier conversations"))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setUniformItemSizes(True)
        self.setIconSize(QSize(side := round(2.4 * self.fontMetrics().lineSpacing()), side))
        self.itemClicked.connect(lambda _: self.opened.emit())
        note_keys(self, {"Return": tr("Open the conversation"), "Del": tr("Delete the conversation")})

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.opened.emit()
        elif event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self.deleted.emit()
        else:
            super().keyPressEvent(event)


class HistoryPanel(QFrame):
    open_requested = Signal(str)  # a conversation's token

    def __init__(self, history_controller: HistoryController, preferences: Preferences) -> None:
        super().__init__()
        self.setObjectName("history")
        self.setAccessibleName(tr("History"))
        self._history_controller, self._most = history_controller, _PAGE
        self.listed: list[ConversationSummary] = []
        self._in_hand = ""
        self.search, self.list = field(tr("Search the history"), tr("Search")), ConversationList()
        self.empty = label("", "quiet", centred=True)
        self.empty.setContentsMargins(GAP, SECTION, GAP, 0)
        self.delete_button = tool_button("trash-2", tr("Delete the chosen conversation"), self._delete)
        self.private = CheckBox(tr("Private mode"))
        self.private.setAccessibleDescription(tr("New conversations are not kept"))
        footer = row(self.private, None, self.delete_button)
        self.setLayout(column(self.search, self.empty, self.list, footer, margin=GAP, stretch=(0, 0, 1)))
        order_tabs(self.search, self.list, self.private, self.delete_button)
        self._typing = QTimer(self, singleShot=True, interval=_TYPING_MS)
        self._typing.timeout.connect(self._search)
        self.search.textChanged.connect(lambda _: self._typing.start())
        self.search.returnPressed.connect(lambda: self.list.setFocus())
        self.list.opened.connect(self._open)
        self.list.deleted.connect(self._delete)
        bar = self.list.verticalScrollBar()
        bar.valueChanged.connect(lambda value: self._list_more(value >= bar.maximum() - bar.pageStep()))
        self.list.currentRowChanged.connect(lambda place: self._list_more(place == self._most - 1))
        self.private.toggled.connect(lambda is_private: preferences.change(is_private=is_private))
        preferences.watch("is_private", self.private.setChecked)
        history_controller.changed.connect(self._refresh)

    def mark(self, token: str) -> None:
        """The conversation in hand."""
        self._in_hand = token
        self._choose(token)

    def delete(self, token: str) -> None:
        text = tr("Its questions, its answers and the app's copies of its pictures go for good. Your own files stay.")
        if dialogs.confirm(self.window(), tr("Delete this conversation?"), text, tr("Delete")):
            self._history_controller.delete(token, partial(announce, self, tr("Conversation deleted")))

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._refresh()

    @property
    def _chosen(self) -> str:
        return self.listed[place].token if (place := self.list.currentRow()) >= 0 else ""

    def _choose(self, token: str) -> None:
        self.list.setCurrentRow(next((place for place, each in enumerate(self.listed) if each.token == token), -1))

    def _open(self) -> None:
        if self._chosen:
            self.open_requested.emit(self._chosen)

    def _delete(self) -> None:
        if self._chosen:
            self.delete(self._chosen)

    def _search(self) -> None:
        self._most = _PAGE
        self._refresh(is_search=True)

    def _list_more(self, is_near_end: bool) -> None:
        if is_near_end and len(self.listed) == self._most:
            self._most += _PAGE
            self._refresh()

    def _refresh(self, is_search: bool = False) -> None:
        if self.isVisible():
            self._history_controller.find(self.search.text(), self._most, partial(self._fill, is_search=is_search))

    def _fill(self, listed: list[ConversationSummary], is_search: bool) -> None:
        """Rows are changed where they stand, so that a reader's place and the scrolling hold."""
        chosen, place = self._chosen, self.list.currentRow()
        old, self.listed = self.listed, listed
        while self.list.count() > len(listed):
            self.list.takeItem(self.list.count() - 1)
        for index, each in enumerate(listed):
            if index >= len(old) or old[index] != each:
                _describe(self.list.item(index) or QListWidgetItem(self.list), each)
        tokens = [each.token for each in listed]
        if self._in_hand in tokens and not self.list.hasFocus():
            self._choose(self._in_hand)
        elif chosen in tokens:
            self._choose(chosen)
        else:
            self.list.setCurrentRow(min(place, len(listed) - 1) if self.list.hasFocus() else -1)
        is_sought = bool(self.search.text().strip())
        self.empty.setText(tr("No conversation has those words.") if is_sought else tr("Conversations are kept here."))
        self.empty.setVisible(not listed)
        self.delete_button.setEnabled(bool(listed))
        if is_search and not listed:
            announce(self, self.empty.text())


def _describe(item: QListWidgetItem, listed: ConversationSummary) -> None:
    when, locale = QDateTime.fromSecsSinceEpoch(int(listed.changed)), QLocale()
    short = QLocale.FormatType.ShortFormat
    day = (
        locale.toString(when.time(), short)
        if when.date() == QDate.currentDate()
        else locale.toString(when.date(), short)
    )
    item.setText(f"{listed.title}\n{day}  ·  {listed.picture}")
    thumbnail = QPixmap()
    thumbnail.loadFromData(listed.thumbnail, "JPG")  # or Qt would load every format's plug-in, to guess
    item.setIcon(untinted(rounded(thumbnail, _THUMBNAIL) if thumbnail.width() else thumbnail))
