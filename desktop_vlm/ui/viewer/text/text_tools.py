"""The bar above the picture, and the Text menu: what can be done with the print."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QGuiApplication, QHideEvent, QShowEvent
from PySide6.QtWidgets import QPushButton, QWidget

from desktop_vlm.language import joined, tr, translated, trn
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.viewer.image_panel import ImagePanel
from desktop_vlm.ui.viewer.text.find_bar import FindBar
from desktop_vlm.ui.viewer.text.page_reader import NoReader, PageReader
from desktop_vlm.ui.viewer.text.page_text import PageText
from desktop_vlm.ui.viewer.text.table_copy import table_data
from desktop_vlm.ui.viewer.viewport import PaneState
from desktop_vlm.ui.widgets.basic import FlowLayout, column, container, label
from desktop_vlm.ui.widgets.buttons import tool_button
from desktop_vlm.ui.widgets.controls import Menus


class TextTools(QWidget):
    reading_aloud_requested = Signal()
    where_requested = Signal()
    saving_requested = Signal()
    reader_requested = Signal()
    script_requested = Signal()
    stopped = Signal()  # by Esc; or what `with_text` waited for will not come
    reader_missed = Signal()  # something that needs the text reader was asked for
    message_posted = Signal(str)
    failed = Signal(object)  # Error
    availability_changed = Signal(bool)

    def __init__(self, image_panel: ImagePanel, page_reader: PageReader, menus: Menus) -> None:
        super().__init__()
        self._image_panel, self.page_reader = image_panel, page_reader
        self._awaited: tuple[PaneState, Callable[[PaneState, PageText], None]] | None = None
        self.find_bar = FindBar(image_panel, page_reader)
        self.find_button = _tool("search", tr("Find text"), self.find_text, "Ctrl+F")
        self.where_button = _tool("scan-search", tr("Show me where"), self.where_requested.emit, "Ctrl+Shift+W")
        self.aloud_button = _tool("volume-2", tr("Read aloud"), self.reading_aloud_requested.emit, "F5")
        self.save_button = _tool("file-down", tr("Save text…"), self.saving_requested.emit, "Ctrl+Shift+S")
        self.table_button = _tool("table", tr("Copy table"), self._copy_table, "Ctrl+Shift+T")
        self.reader_button = _tool("download", tr("Get the text reader"), self.reader_requested.emit)
        self.reader_button.setAccessibleDescription(str(NoReader()))
        self.script_button = _tool("languages", tr("Choose a script…"), self.script_requested.emit)
        self.status, self.notices = label("", "quiet", wrap=False), label("", "doubt")
        self._buttons = [self.where_button, self.find_button, self.aloud_button, self.save_button]
        self._buttons += [self.table_button, self.reader_button, self.script_button]
        self.setLayout(
            column(container(FlowLayout(*self._buttons, None, self.status)), self.notices, self.find_bar, spacing=4)
        )
        self._actions = [
            menus.add("text", tr("&Next match"), "F3", partial(self.find_bar.step, 1)),
            menus.add("text", tr("&Previous match"), "Shift+F3", partial(self.find_bar.step, -1)),
            menus.add("text", tr("&Select text by keyboard"), "Ctrl+Shift+I", partial(self.with_text, self._enter)),
            menus.add("text", tr("Copy the &table"), "Ctrl+Shift+T", self._copy_table),
            menus.add("text", tr("Sa&ve as text or a searchable PDF…"), "Ctrl+Shift+S", self.saving_requested.emit),
        ]
        page_reader.changed.connect(self._refresh)
        for leaving in (self.find_bar.left, *(pane.viewer.text_selection.left for pane in image_panel.panes)):
            leaving.connect(self.stopped)
        self._offer()
        self._refresh()

    def controls(self) -> list[QWidget]:
        bar = self.find_bar
        return [*self._buttons, bar.field, bar.back, bar.forward, bar.close_button]

    def find_text(self) -> None:
        self.find_bar.begin()
        if (state := self._image_panel.viewer.state) and isinstance(state.fault, NoReader):
            self.reader_missed.emit()

    def with_text(self, act: Callable[[PaneState, PageText], None]) -> None:
        """Once the page in view has been read, in place of anything else that waits. If it cannot be, say why."""
        if state := self._image_panel.viewer.state:
            self._awaited = state, act
            self._refresh()
            if self._awaited and not state.page:
                announce(self, self.page_reader.status)

    def stop_waiting(self) -> None:
        self._awaited = None

    def showEvent(self, event: QShowEvent) -> None:
        self._offer()

    def hideEvent(self, event: QHideEvent) -> None:
        self._offer()

    def _offer(self) -> None:
        """The folder pages have keys of their own."""
        for action in self._actions:
            action.setEnabled(self.isVisible())
        self.availability_changed.emit(self.isVisible())

    def _refresh(self) -> None:
        state = self._image_panel.viewer.state
        text, fault = (state.text, state.fault) if state else (None, None)
        is_missing = isinstance(fault, NoReader)
        if not state and not self.find_bar.isHidden():
            self.find_bar.end()
        for each, is_shown in (
            (self.save_button, bool(text and text.lines)),
            (self.table_button, bool(text and text.tables)),
            (self.reader_button, is_missing),
            (self.script_button, bool(text and text.page and text.page.has_unread_script)),
        ):
            if each.hasFocus() and not is_shown:
                self.find_button.setFocus()
            each.setVisible(is_shown)
        self.status.setText(self.page_reader.status)
        self.notices.setText(notices := str(fault) if fault and not is_missing else _notices(text))
        self.notices.setVisible(bool(notices))
        if self._awaited and self._awaited[0] is not state:
            self._awaited = None
            self.stopped.emit()
        if self._awaited and state and state.is_read and not state.page:
            (_, act), self._awaited = self._awaited, None
            if text:
                act(state, text)
            else:
                self.stopped.emit()
                self.reader_missed.emit() if is_missing else self.failed.emit(fault)

    def _enter(self, _: PaneState, text: PageText) -> None:
        if text.lines:
            self._image_panel.viewer.text_selection.setFocus(Qt.FocusReason.ShortcutFocusReason)
            announce(self, _notices(text))
        else:
            self.message_posted.emit(joined(" ", [tr("No text was found on this page."), _notices(text)]))

    def _copy_table(self) -> None:
        def copy(state: PaneState, text: PageText) -> None:
            """The table that has the caret; and when that has just been copied, the next."""
            if not (tables := text.tables):
                self.message_posted.emit(tr("No table was found on this page."))
                return
            selection = self._image_panel.viewer.text_selection
            table = text.table_at(selection.position) or tables[0]
            if selection.span == text.span_of(table.lines):
                table = tables[(tables.index(table) + 1) % len(tables)]
            selection.select(*text.span_of(table.lines))
            state.seek_text(selection.span)
            self._image_panel.show_marks()
            QGuiApplication.clipboard().setMimeData(table_data(table))
            rows = trn("{count:,} row", "{count:,} rows", len(table.cells))
            columns = trn("{count:,} column", "{count:,} columns", len(table.cells[0]))
            more = tr("This page has {count} tables: do it again for the next.", count=len(tables))
            copied = tr("Copied a table of {rows} and {columns}.", rows=rows, columns=columns)
            self.message_posted.emit(joined(" ", [copied, more if len(tables) > 1 else ""]))

        self.with_text(copy)


def _tool(picture: str, text: str, act: Callable[[], object], keys: str = "") -> QPushButton:
    return tool_button(picture, text, act, text, keys)


def _notices(text: PageText | None) -> str:
    return joined(" ", map(translated, text.page.notices)) if text and text.page else ""
