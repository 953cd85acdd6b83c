"""The workbench as it is seen: a large preview, and beside or below it the text and the tags."""

from PySide6.QtCore import QEvent, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QStackedWidget, QWidget

from desktop_vlm.language import tr, trn
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.folders.review_keys import step_history
from desktop_vlm.ui.folders.review_page import ReviewPage
from desktop_vlm.ui.folders.workbench.all_tags import AllTags
from desktop_vlm.ui.folders.workbench.editing import Editing
from desktop_vlm.ui.folders.workbench.file_texts import FileTexts
from desktop_vlm.ui.folders.workbench.preview import Preview
from desktop_vlm.ui.folders.workbench.selection_page import SelectionPage
from desktop_vlm.ui.folders.workbench.tags import Tags
from desktop_vlm.ui.widgets.basic import GAP, MARGIN, column, container, order_tabs, row
from desktop_vlm.ui.widgets.buttons import name_button, segments, tool_button, with_icon
from desktop_vlm.ui.widgets.controls import line

_BESIDE = 96  # characters across, from which the editor stands beside the preview
_EDITOR = 50  # characters across, when it does
_ANY_WIDTH = (1 << 24) - 1  # Qt's most


class Panel(QWidget):
    again_requested = Signal()

    def __init__(self, page: ReviewPage, editing: Editing, tags: Tags, files: FileTexts) -> None:
        super().__init__()
        self.setObjectName("workbench")
        self.setAccessibleName(tr("Caption and tags"))
        self._page, self._tags, self._files = page, tags, files
        self.preview, self.title, self.outcome = Preview(page.thumbnails), line("section"), line("small")
        self.selected, self.all_tags = SelectionPage(page, editing, tags, files), AllTags(page, tags)
        self.previous_button = tool_button("chevron-left", tr("Previous picture"), lambda: self._step(-1), keys="PgUp")
        self.next_button = tool_button("chevron-right", tr("Next picture"), lambda: self._step(1), keys="PgDown")
        self.wide_button = tool_button("maximize-2", tr("Larger preview"), self.switch_width)
        self.undo_button = tool_button("undo-2", tr("Undo"), lambda: step_history(page, back=True), keys="Ctrl+Z")
        self.redo_button = tool_button("redo-2", tr("Redo"), lambda: step_history(page, back=False), keys="Ctrl+Y")
        self.again_button = tool_button("refresh-cw", tr("Caption again"), self.again_requested.emit, keys="Ctrl+R")
        self.selected_button = tool_button("type", tr("Caption"), lambda: self.show_part(self.selected), tr("Caption"))
        self.all_button = tool_button("tags", tr("All tags"), lambda: self.show_part(self.all_tags), tr("All tags"))
        self._parts = QStackedWidget()
        self._parts.addWidget(self.selected)
        self._parts.addWidget(self.all_tags)
        steps, tools = (self.previous_button, self.next_button, self.wide_button), self._tools()
        picture = column(row(self.title, *steps, spacing=2, stretch=(1,)), self.preview, spacing=4)
        switch = row(segments(self.selected_button, self.all_button), None, *tools, spacing=2)
        self._editor = container(column(switch, self._parts, self.outcome, spacing=GAP, stretch=(0, 1)))
        self._layout = column(picture, self._editor, spacing=12, stretch=(1, 1))
        self._layout.setContentsMargins(MARGIN, GAP, MARGIN, GAP)
        self.setLayout(self._layout)
        self.selected_button.setChecked(True)
        self._order_tabs()
        self.preview.double_clicked.connect(self.switch_width)
        self.selected.box.stepped.connect(self._step)
        for signal in (page.current_changed, page.selection.changed):
            signal.connect(self._show_current)
        page.undo_stack.indexChanged.connect(self._show_history)
        page.opened.connect(lambda: self.outcome.clear())
        page.refreshed.connect(self.preview.read_again)
        page.closing.connect(self.preview.shut_down)
        page.side.changed.connect(self._show_width)
        editing.busy.connect(lambda title: self.outcome.setText(title and tr("{edit}…", edit=title)))
        editing.reported.connect(self.outcome.setText)
        self._show_history()
        self._show_width()

    def show_part(self, part: QWidget, focus: QWidget | None = None) -> None:
        self._parts.setCurrentWidget(part)
        (self.selected_button if part is self.selected else self.all_button).setChecked(True)
        if focus:
            self._page.side.set_open(True)
            focus.setFocus()

    def switch_width(self) -> None:
        self._page.side.set_wide(not self._page.side.is_wide)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow() and self._page.isVisible():
            self._files.look_again()

    def resizeEvent(self, event: QResizeEvent) -> None:
        character = self.fontMetrics().averageCharWidth()
        is_beside = self.width() >= _BESIDE * character
        self._layout.setDirection(QBoxLayout.Direction.LeftToRight if is_beside else QBoxLayout.Direction.TopToBottom)
        self._editor.setMaximumWidth(max(_EDITOR * character, self.width() // 3) if is_beside else _ANY_WIDTH)
        super().resizeEvent(event)

    def _tools(self) -> tuple[QWidget, ...]:
        return self.again_button, self.undo_button, self.redo_button

    def _order_tabs(self) -> None:
        one, every = self.selected, self.all_tags
        order_tabs(
            *(self.previous_button, self.next_button, self.wide_button, self.selected_button, self.all_button),
            *(*self._tools(), one.box, one.use_file_button, one.keep_button, one.field),
            *(one.add_first_button, one.add_button, one.chips, every.search, *every.buttons.values(), every.list),
        )

    def _step(self, step: int) -> None:
        view = self._page.results_view
        if not 0 <= view.position + step < len(self._page.results_model.pictures):
            announce(self, tr("This is the last picture.") if step > 0 else tr("This is the first picture."))
            return
        view.go_to(view.position + step)
        if picture := self._page.current_row:
            announce(self, f"{picture.name}. {picture.cells[max(0, self._page.current_column)].spoken}")

    def _show_current(self) -> None:
        picture, count = self._page.current_row, len(self._page.selection)
        several = trn("{count:,} picture selected", "{count:,} pictures selected", count)
        self.title.setText(several if count > 1 else picture.name if picture else "")
        self.preview.show_picture(picture.path if picture else None)
        self.again_button.setEnabled(bool(count))

    def _show_history(self) -> None:
        stack = self._page.undo_stack
        for each, is_possible in ((self.undo_button, stack.canUndo()), (self.redo_button, stack.canRedo())):
            if each.hasFocus() and not is_possible:
                self._page.results_view.setFocus()
            each.setEnabled(is_possible)

    def _show_width(self) -> None:
        is_wide = self._page.side.is_wide
        with_icon(self.wide_button, "minimize-2" if is_wide else "maximize-2")
        name_button(self.wide_button, tr("Smaller preview") if is_wide else tr("Larger preview"), "Ctrl+4")
