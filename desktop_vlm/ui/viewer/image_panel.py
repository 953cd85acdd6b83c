"""The picture side of the window."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from PySide6.QtCore import QRectF, QSize, Qt, Signal
from PySide6.QtGui import QAction, QHideEvent, QKeySequence, QPixmap, QShowEvent
from PySide6.QtWidgets import QFrame, QListWidget, QListWidgetItem, QStackedLayout, QWidget

from desktop_vlm.language import tr
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.accessibility.shortcuts import native
from desktop_vlm.ui.help.samples import SampleRow
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.viewer.image_loading import LoadedPicture
from desktop_vlm.ui.viewer.image_pane import ImagePane
from desktop_vlm.ui.viewer.image_view import STEP, ImageView
from desktop_vlm.ui.viewer.viewport import PaneState
from desktop_vlm.ui.widgets.basic import GAP, MARGIN, button, column, container, label, order_tabs, row, untinted
from desktop_vlm.ui.widgets.buttons import divider, name_button, tool_button, with_icon
from desktop_vlm.ui.widgets.cards import EmptyState
from desktop_vlm.ui.widgets.controls import Menus, frame

_THUMBNAIL = 48


class ImagePanel(QFrame):
    open_requested = Signal()
    add_requested = Signal()
    sample_requested = Signal(str)  # its file
    folder_requested = Signal()
    question_wanted = Signal()  # the keyboard should go to the question
    selection_changed = Signal()  # a pane's page, region or rotation has been changed
    refreshed = Signal()  # other pages may be on show

    def __init__(self, menus: Menus) -> None:
        super().__init__()
        self.setObjectName("imagePanel")
        self.pictures: list[LoadedPicture] = []  # those that the model has
        self.states: list[PaneState] = []  # those that the person has, which are the same until a box is drawn
        self._recent: list[PaneState] = []  # the active one comes last
        self._is_paired = True
        self._task_queues = (TaskQueue(self), TaskQueue(self))  # for detail, and for thumbnails
        self.panes = (ImagePane(*self._task_queues), ImagePane(*self._task_queues))
        self._pages = QStackedLayout()
        self._pages.addWidget(self._drop_zone())
        self._pages.addWidget(self._viewer_page())
        layout = column()
        layout.addLayout(self._pages)
        self.setLayout(layout)
        self._add_actions(menus)
        for pane in self.panes:
            pane.turned.connect(partial(self._turn, pane.viewer))
            pane.viewer.chosen.connect(partial(self._choose, pane.viewer))
            pane.viewer.finished.connect(self.question_wanted)
            pane.viewer.used.connect(partial(self._viewer_used, pane.viewer))
            pane.viewer.resized.connect(self._refresh_tools)
        self.refresh()

    @property
    def pane(self) -> ImagePane:
        """The one that the buttons and shortcuts act on."""
        return self.panes[bool(self._recent) and self.panes[1].viewer.state is self._recent[-1]]

    @property
    def viewer(self) -> ImageView:
        return self.pane.viewer

    def in_view(self) -> list[LoadedPicture]:
        """Of the model's pictures, those on show, or else the regions. Of a document, it is the page in view."""
        asked = [shown.picture for shown in self.pictures]
        states = [state for state in self.visible_states() if state.subject.picture in asked]
        states = states or [state for state in self.states if state.subject.picture in asked[-2:]]
        return [state.part or state.whole for state in states] or self.pictures[-2:]

    def put_above(self, tools: QWidget, controls: Sequence[QWidget]) -> None:
        self._viewer_layout.insertWidget(0, tools)
        order_tabs(*controls, *(each for pane in self.panes for each in pane.controls()), *self._controls)

    def show_pictures(self, pictures: Sequence[LoadedPicture], afresh: bool) -> None:
        if not pictures:
            return
        self.pictures = [*pictures] if afresh else [*self.pictures, *pictures]
        last = pictures[-1].picture
        owners = [state for state in self.states if state.subject.picture is last]
        if not (pictures[-1].continues and owners):
            owners = [PaneState(shown) for shown in pictures]
            self.states = owners if afresh else self.states + owners
            # The first two of a batch are on show, or else a single new one and the one that was active.
            self._recent = [*([] if afresh else self._recent), *reversed(owners)]
            self._is_paired = True
        for state in self.states:
            state.boxes, state.evidence = (), ()
        self.refresh()

    def resume(self, pictures: Sequence[LoadedPicture], kept: Mapping[str, LoadedPicture]) -> None:
        """Those of another conversation, if any. A region is shown as a box, if what it was cut from is `kept`."""
        self.pictures, self.states, self._is_paired = [*pictures], [], True
        for shown in pictures:
            placement = shown.placement
            opened = kept.get(placement.key) if placement else None
            is_usable = placement and opened and bool(placement.page) == bool(opened.picture.document)
            self.states.append(state := PaneState(opened if opened and is_usable else shown))
            if placement and is_usable:
                state.resume(shown, placement)
        self._recent = self.states[::-1]
        if any(state.page for state in self.states):
            self.selection_changed.emit()
        self.refresh()

    def add_guest(self, shown: LoadedPicture) -> PaneState:
        self.states.append(state := PaneState(shown, is_guest=True))
        self._recent.insert(0, state)
        return state

    def go_to(self, state: PaneState, number: int) -> None:
        """Bring this page of this picture on show."""
        is_turn = number != (state.page or state.number) and 1 <= number <= state.count
        if is_turn or state is not self._recent[-1]:
            self._activate(state)
            if is_turn:
                state.page = number
                self.selection_changed.emit()
            self.refresh()

    def show_marks(self) -> None:
        for pane in self.panes:
            pane.viewer.show_marks()
        self._refresh_tools()

    def close_tasks(self) -> None:
        for task_queue in self._task_queues:
            task_queue.close()

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh_tools()

    def hideEvent(self, event: QHideEvent) -> None:
        self._refresh_tools()

    def refresh(self) -> None:
        asked = [shown.picture for shown in self.pictures]
        has_box = any(state.area is not None for state in self.states)
        for pane, state in zip(self.panes, [*self.visible_states(), None, None], strict=False):
            pane.viewer.is_dimmed = has_box and state is not None and state.subject.picture not in asked
            pane.show_state(state)
        self._fill_strip()
        self._pages.setCurrentIndex(1 if self.states else 0)
        self._refresh_tools()
        self.refreshed.emit()

    def _drop_zone(self) -> QWidget:
        opening = with_icon(button(tr("Open a picture…"), self.open_requested.emit, "primary"), "image")
        self.folder_button = with_icon(button(tr("Open a folder…"), self.folder_requested.emit), "folder-open")
        paste = native(QKeySequence(QKeySequence.StandardKey.Paste))
        heading, text = tr("Drop a picture, a PDF or a folder here"), tr("or paste a picture with {keys}", keys=paste)
        empty = EmptyState("image-plus", heading, text, opening, self.folder_button)
        self.samples = SampleRow()
        self.samples.chosen.connect(self.sample_requested)
        return container(
            column(frame("dropZone", column(empty)), self.samples, margin=MARGIN, spacing=MARGIN, stretch=(1,))
        )

    def _viewer_page(self) -> QWidget:
        self.hint = label("", "small", centred=True)
        self.strip = strip = QListWidget()
        strip.setObjectName("strip")
        strip.setAccessibleName(tr("Pictures in this conversation"))
        strip.setFlow(QListWidget.Flow.LeftToRight)
        strip.setIconSize(QSize(_THUMBNAIL, _THUMBNAIL))
        strip.setFixedHeight(_THUMBNAIL + 22)
        strip.currentRowChanged.connect(self._select)
        self._listed: list[LoadedPicture] = []
        self.out_button = tool_button("zoom-out", tr("Zoom out"), lambda: self.viewer.zoom_by(1 / STEP), keys="Ctrl+-")
        self.in_button = tool_button("zoom-in", tr("Zoom in"), lambda: self.viewer.zoom_by(STEP), keys="Ctrl++")
        self.zoom_button = button("", self._toggle_fit, "tool")
        name_button(self.zoom_button, tr("Fit, or show at full size"), "Ctrl+0")
        self.left_button = tool_button("rotate-ccw", tr("Rotate left"), partial(self._rotate, -90), keys="Ctrl+[")
        self.right_button = tool_button("rotate-cw", tr("Rotate right"), partial(self._rotate, 90), keys="Ctrl+]")
        self.box_button = with_icon(button(tr("Select region"), self._toggle_box, "tool"), "square-dashed")
        self.box_button.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # a click must not end the box that it cancels
        self.pair_button = tool_button("columns-2", tr("Side by side"), self._toggle_pair, keys="Ctrl+U")
        self.pair_button.setCheckable(True)
        adding = tr("Add a picture to the conversation")
        self.add_button = tool_button("image-plus", adding, self.add_requested.emit, keys="Ctrl+Shift+O")
        zoom, turn = (self.out_button, self.zoom_button, self.in_button), (self.left_button, self.right_button)
        rest = (self.box_button, self.pair_button, self.add_button)
        self._controls = [strip, *zoom, *turn, *rest]
        tools = frame("floating", row(*zoom, divider(), *turn, divider(), *rest, margin=3, spacing=2))
        pair = row(*self.panes, spacing=MARGIN, stretch=(1, 1))
        self._viewer_layout = column(pair, strip, row(None, tools, None), self.hint, stretch=(1,))
        self._viewer_layout.setContentsMargins(MARGIN, GAP, MARGIN, GAP)
        return container(self._viewer_layout)

    def _add_actions(self, menus: Menus) -> None:
        def add(text: str, keys: str, act: Callable[[], object]) -> QAction:
            return menus.add("picture", text, keys, act)

        self._actions = [
            add(tr("Zoom &in"), "Ctrl++ Ctrl+=", self.in_button.click),
            add(tr("Zoom &out"), "Ctrl+-", self.out_button.click),
            add(tr("&Fit, or full size"), "Ctrl+0", self._toggle_fit),
            add(tr("Rotate &left"), "Ctrl+[", partial(self._rotate, -90)),
            add(tr("Rotate rig&ht"), "Ctrl+]", partial(self._rotate, 90)),
            add(tr("&Go to the picture"), "Ctrl+I", lambda: self.viewer.setFocus(Qt.FocusReason.ShortcutFocusReason)),
            add(tr("Select a &region"), "Ctrl+B", self._start_box),
            add(tr("Ask about the &whole picture"), "Ctrl+Shift+B", self._drop_boxes),
            add(tr("Side &by side"), "Ctrl+U", self._toggle_pair),
        ]
        self._page_actions = [
            add(tr("&Previous page"), "Ctrl+PgUp Alt+PgUp", lambda: self._paged().turn(-1)),
            add(tr("&Next page"), "Ctrl+PgDown Alt+PgDown", lambda: self._paged().turn(1)),
            add(tr("Go &to page"), "Ctrl+T", self._focus_page_number),
        ]
        menus.separate("picture")

    def visible_states(self) -> list[PaneState]:
        return sorted(self._recent[-2 if self._is_paired else -1 :], key=self.states.index)

    def _activate(self, state: PaneState) -> None:
        self._recent = [*(other for other in self._recent if other is not state), state]

    def _fill_strip(self) -> None:
        wholes, strip = [state.opened for state in self.states], self.strip
        strip.blockSignals(True)
        if list(map(id, wholes)) != list(map(id, self._listed)):
            self._listed = wholes
            strip.clear()
            for shown in wholes:
                item = QListWidgetItem(untinted(QPixmap.fromImage(shown.thumbnail)), "", strip)
                item.setSizeHint(QSize(_THUMBNAIL + 10, _THUMBNAIL + 8))
                item.setData(Qt.ItemDataRole.AccessibleTextRole, shown.picture.name)
        strip.setCurrentRow(self.states.index(self._recent[-1]) if self._recent else -1)
        strip.blockSignals(False)
        strip.setVisible(len(wholes) > len(self.visible_states()))

    def _refresh_tools(self) -> None:
        viewer, boxed = self.viewer, sum(state.area is not None for state in self.states)
        if viewer.is_selecting:
            hint = tr("Drag a box, or use the arrows and Shift, then Enter.")
        elif boxed:
            hint = tr("Questions are about the box alone.") if boxed == 1 else tr("Questions are about the boxes.")
        elif viewer.text_selection.hasFocus():
            hint = tr("The arrows move through the text, and with Shift select it.")
        elif viewer.text_selection.has_text:
            hint = tr("Drag over text to select it. Shift and drag to ask about a region.")
        elif viewer.viewport.can_pan:
            hint = tr("Drag to move. Shift and drag to ask about a region.")
        else:
            hint = tr("Drag a box to ask about a region.")
        self.hint.setText(hint)
        for pane, other in (self.panes, self.panes[::-1]):
            pane.align_with(other, pane is self.pane)
        self.box_button.setText(tr("Whole picture") if boxed or viewer.is_selecting else tr("Select region"))
        self.zoom_button.setText(tr("{percent}%", percent=viewer.percent))
        self.pair_button.setVisible(len(self.states) > 1)
        self.pair_button.setChecked(self._is_paired)
        for action in self._actions:
            action.setEnabled(self.isVisible() and bool(self.states))  # the folder pages have keys of their own
        for action in self._page_actions:
            action.setEnabled(self.isVisible() and not self._paged().pager.isHidden())

    def _viewer_used(self, viewer: ImageView) -> None:
        if viewer.state in self.states and viewer.state is not self._recent[-1]:
            self._activate(viewer.state)
            self._fill_strip()
            self.refreshed.emit()
        self._refresh_tools()

    def _select(self, index: int) -> None:
        if index >= 0:
            self._activate(self.states[index])
            self.refresh()

    def _paged(self) -> ImagePane:
        return next((pane for pane in (self.pane, *self.panes) if not pane.pager.isHidden()), self.pane)

    def _focus_page_number(self) -> None:
        self._paged().number.setFocus(Qt.FocusReason.ShortcutFocusReason)
        self._paged().number.selectAll()

    def _turn(self, viewer: ImageView, number: int) -> None:
        if viewer.state:
            viewer.state.sought = None
            self.go_to(viewer.state, number)
            announce(self, tr("Page {number:,} of {count:,}", number=number, count=viewer.state.count), urgent=True)

    def _rotate(self, by: int) -> None:
        if (state := self.viewer.state) and not state.page:
            state.rotations[state.number] = (state.rotation + by) % 360
            state.choose(state.area)
            self.selection_changed.emit()
            self.refresh()
            announce(self, tr("Rotated right") if by > 0 else tr("Rotated left"))

    def _choose(self, viewer: ImageView, area: QRectF | None) -> None:
        if viewer.state and area != viewer.state.area:
            viewer.state.choose(area)
            self.selection_changed.emit()
            self.refresh()

    def _start_box(self) -> None:
        self.viewer.start_box()
        announce(self, self.hint.text())

    def _drop_boxes(self) -> None:
        if self.viewer.is_selecting:
            self.viewer.end_box(is_kept=False)
        if boxed := [state for state in self.states if state.area is not None]:
            for state in boxed:
                state.choose(None)
            self.selection_changed.emit()
            self.refresh()

    def _toggle_box(self) -> None:
        has_box = self.viewer.is_selecting or any(state.area is not None for state in self.states)
        self._drop_boxes() if has_box else self._start_box()

    def _toggle_fit(self) -> None:
        self.viewer.toggle_fit()

    def _toggle_pair(self) -> None:
        if len(self.states) < 2:
            self.add_requested.emit()
        else:
            self._is_paired = not self._is_paired
            self.refresh()
