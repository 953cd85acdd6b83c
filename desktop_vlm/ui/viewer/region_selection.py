"""Making what the person looks at, a page or a region, the picture that questions are about.

The model is shown it alone: with the whole picture or another page in its context, it answers about those.
"""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, QRectF, QTimer, Signal

from desktop_vlm.errors import Error
from desktop_vlm.language import tr
from desktop_vlm.pictures.originals import area_of, read_region
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.viewer.image_loading import LoadedPicture, load_page, with_preview
from desktop_vlm.ui.viewer.image_panel import ImagePanel
from desktop_vlm.ui.viewer.viewport import PaneState, edges

_DEBOUNCE_MS = 500  # a page that is left sooner is never shown to the model


class RegionSelection(QObject):
    began = Signal()
    committed = Signal(object)  # the list of `LoadedPicture` to ask about; empty if they are the same as before
    failed = Signal(str)

    def __init__(self, parent: QObject, image_panel: ImagePanel, task_queue: TaskQueue) -> None:
        super().__init__(parent)
        self._image_panel, self._task_queue = image_panel, task_queue
        self._is_pending = self._is_working = False
        self._debounce = QTimer(self, singleShot=True, interval=_DEBOUNCE_MS)
        self._debounce.timeout.connect(self._advance)
        image_panel.selection_changed.connect(self._begin)

    def _begin(self, is_turn: bool) -> None:
        if is_turn:
            self._debounce.start()
        if not self._is_pending:
            self._is_pending = True
            self.began.emit()
        self._advance()

    def _advance(self) -> None:
        """One piece of work at a time, chosen by what is wanted now, so that nothing piles up."""
        if self._is_working or not self._is_pending:
            return
        for state in self._image_panel.states:
            if state.page and (page := state.whole.page):
                work, done = partial(load_page, page.document, state.page), partial(self._turned, state, state.page)
            elif state.area is not None and not state.part:
                work, done = partial(_cut, state.whole, state.area), partial(self._boxed, state, state.area)
            else:
                continue
            self._is_working = True
            self._task_queue.run(work, done, done)
            return
        if not self._debounce.isActive():
            self._commit()

    def _turned(self, state: PaneState, number: int, outcome: LoadedPicture | Error) -> None:
        if state.page == number:
            state.page = None
        if isinstance(outcome, LoadedPicture):
            state.whole, state.boxes = outcome, ()
            state.choose(None)
        self._task_done(outcome)

    def _boxed(self, state: PaneState, area: QRectF, outcome: LoadedPicture | Error) -> None:
        if state.area is area:
            state.area, state.part = (area, outcome) if isinstance(outcome, LoadedPicture) else (None, None)
            if state.part and state.whole.original.is_lost:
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
        wanted = [state.part for state in image_panel.states if state.part] or [
            state.whole for state in image_panel.states
        ]
        is_same = [shown.picture for shown in wanted] == [shown.picture for shown in image_panel.pictures]
        focus = image_panel.window().focusWidget()
        self.committed.emit([] if is_same else [replace(shown, continues=True) for shown in wanted])
        if focus:  # which a new picture gives to the question, but the person may be turning pages or making a box
            focus.setFocus()
        if wanted and not is_same:
            names = ", ".join(shown.picture.name for shown in wanted)
            announce(image_panel, tr("Questions are now about {names}", names=names))


def _cut(whole: LoadedPicture, fractions: QRectF) -> LoadedPicture:
    area = area_of(edges(fractions), whole.original.size)
    return with_preview(read_region(whole.original, area, tr("Region of {name}", name=whole.picture.name)))
