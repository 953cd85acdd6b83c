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
from desktop_vlm.ui.viewer.image_loading import LoadedPicture, shown_of, shown_page
from desktop_vlm.ui.viewer.image_panel import ImagePanel
from desktop_vlm.ui.viewer.viewport import PaneState, edges

_SETTLE_MS = 500  # a page that is left sooner is never shown to the model


class RegionSelection(QObject):
    began = Signal()
    settled = Signal(object)  # the list of `LoadedPicture` to ask about; empty if they are the same as before
    failed = Signal(str)

    def __init__(self, parent: QObject, image_panel: ImagePanel, task_queue: TaskQueue) -> None:
        super().__init__(parent)
        self._image_panel, self._task_queue = image_panel, task_queue
        self._is_due = self._is_working = False
        self._flicking = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._flicking.timeout.connect(self._go_on)
        image_panel.looked_elsewhere.connect(self._begin)

    def _begin(self, is_turn: bool) -> None:
        if is_turn:
            self._flicking.start()
        if not self._is_due:
            self._is_due = True
            self.began.emit()
        self._go_on()

    def _go_on(self) -> None:
        """One piece of work at a time, chosen by what is wanted now, so that nothing piles up."""
        if self._is_working or not self._is_due:
            return
        for spot in self._image_panel.spots:
            if spot.page and (page := spot.whole.page):
                work, done = partial(shown_page, page.document, spot.page), partial(self._turned, spot, spot.page)
            elif spot.area is not None and not spot.part:
                work, done = partial(_cut, spot.whole, spot.area), partial(self._boxed, spot, spot.area)
            else:
                continue
            self._is_working = True
            self._task_queue.run(work, done, done)
            return
        if not self._flicking.isActive():
            self._settle()

    def _turned(self, spot: PaneState, number: int, outcome: LoadedPicture | Error) -> None:
        if spot.page == number:
            spot.page = None
        if isinstance(outcome, LoadedPicture):
            spot.whole, spot.boxes = outcome, ()
            spot.choose(None)
        self._worked(outcome)

    def _boxed(self, spot: PaneState, area: QRectF, outcome: LoadedPicture | Error) -> None:
        if spot.area is area:
            spot.area, spot.part = (area, outcome) if isinstance(outcome, LoadedPicture) else (None, None)
            if spot.part and spot.whole.original.is_lost:
                self.failed.emit(
                    tr(
                        "The region is from a reduced copy of {name}. Open the file again for its full resolution.",
                        name=spot.whole.picture.name,
                    )
                )
        self._worked(outcome)

    def _worked(self, outcome: LoadedPicture | Error) -> None:
        self._is_working = False
        if isinstance(outcome, Error):
            self.failed.emit(str(outcome))
        self._image_panel.refresh()
        self._go_on()

    def _settle(self) -> None:
        self._is_due, image_panel = False, self._image_panel
        wanted = [spot.part for spot in image_panel.spots if spot.part] or [spot.whole for spot in image_panel.spots]
        is_same = [shown.picture for shown in wanted] == [shown.picture for shown in image_panel.pictures]
        focus = image_panel.window().focusWidget()
        self.settled.emit([] if is_same else [replace(shown, continues=True) for shown in wanted])
        if focus:  # which a new picture gives to the question, but the person may be turning pages or making a box
            focus.setFocus()
        if wanted and not is_same:
            names = ", ".join(shown.picture.name for shown in wanted)
            announce(image_panel, tr("Questions are now about {names}", names=names))


def _cut(whole: LoadedPicture, shares: QRectF) -> LoadedPicture:
    area = area_of(edges(shares), whole.original.size)
    return shown_of(read_region(whole.original, area, tr("Region of {name}", name=whole.picture.name)))
