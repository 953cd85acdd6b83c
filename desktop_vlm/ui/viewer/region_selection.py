"""Drawing the page that is turned to, and making a region or a rotated picture what questions are about.

The model is shown a region alone: with the whole picture in its context, it answers about that.
"""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, QRectF, Signal

from desktop_vlm.errors import Error
from desktop_vlm.language import tr
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.viewer.image_loading import LoadedPicture, load_page, load_part
from desktop_vlm.ui.viewer.image_panel import ImagePanel
from desktop_vlm.ui.viewer.viewport import WHOLE, PaneState, edges


class RegionSelection(QObject):
    began = Signal()
    committed = Signal(object)  # the list of `LoadedPicture` to ask about
    settled = Signal()  # in its place, if they are the same as before
    failed = Signal(str)

    def __init__(self, parent: QObject, image_panel: ImagePanel, task_queue: TaskQueue) -> None:
        super().__init__(parent)
        self._image_panel, self._task_queue = image_panel, task_queue
        self._is_pending = self._is_working = False
        image_panel.selection_changed.connect(self._begin)

    def _begin(self) -> None:
        if not self._is_pending:
            self._is_pending = True
            self.began.emit()
        self._advance()

    def _advance(self) -> None:
        """One piece of work at a time, chosen by what is wanted now, so that nothing piles up."""
        if self._is_working or not self._is_pending:
            return
        for state in self._image_panel.states:
            if state.page:
                work = partial(load_page, state.opened.picture, state.page)
                done = partial(self._turned, state, state.page)
            elif state.needs_part:
                work = partial(load_part, state.whole, edges(state.area or WHOLE), state.rotation)
                done = partial(self._cut, state, state.area, state.rotation)
            else:
                continue
            self._is_working = True
            self._task_queue.run(work, done, done)
            return
        self._commit()

    def _turned(self, state: PaneState, number: int, outcome: LoadedPicture | Error) -> None:
        if state.page == number:
            state.page = None
        state.turn_to(outcome if isinstance(outcome, LoadedPicture) else state.whole)
        self._task_done(outcome)

    def _cut(self, state: PaneState, area: QRectF | None, rotation: int, outcome: LoadedPicture | Error) -> None:
        if state.area is area and state.rotation == rotation:
            state.area, state.part = (area, outcome) if isinstance(outcome, LoadedPicture) else (None, None)
            if not state.part:
                state.rotations.pop(state.number, None)  # or it would be tried for ever
            elif state.whole.original.is_lost:
                self.failed.emit(
                    tr(
                        "The region is from a reduced copy of {name}. Open the file again for its full resolution.",
                        name=state.whole.picture.name,
                    )
                )
        self._task_done(outcome)

    def _task_done(self, outcome: LoadedPicture | Error) -> None:
        self._is_working = False
        if isinstance(outcome, Error):
            self.failed.emit(str(outcome))
        self._image_panel.refresh()
        self._advance()

    def _commit(self) -> None:
        self._is_pending, image_panel = False, self._image_panel
        regions = [state.subject for state in image_panel.states if state.area is not None]
        wanted = regions or [state.subject for state in image_panel.states if not state.is_guest]
        if [shown.picture for shown in wanted] == [shown.picture for shown in image_panel.pictures]:
            self.settled.emit()
            return
        focus = image_panel.window().focusWidget()
        self.committed.emit([replace(shown, continues=True) for shown in wanted])
        if focus:  # which a new picture gives to the question, but the person may be turning pages or making a box
            focus.setFocus()
        names = ", ".join(shown.picture.name for shown in wanted)
        announce(image_panel, tr("Questions are now about {names}", names=names))
