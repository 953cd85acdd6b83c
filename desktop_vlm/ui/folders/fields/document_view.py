"""The file of the current row, turned to the page that the current cell was read from."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from desktop_vlm.documents.loader import page_numbers
from desktop_vlm.errors import Error
from desktop_vlm.folders import stamps
from desktop_vlm.folders.jobs import Job
from desktop_vlm.language import tr
from desktop_vlm.types import Evidence
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.folders.fields.evidence_view import STEP, EvidenceView
from desktop_vlm.ui.folders.results_model import DisplayRow
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.viewer.image_loading import LoadedPicture, load_page, read_all
from desktop_vlm.ui.viewer.viewport import rect_of
from desktop_vlm.ui.widgets.basic import GAP, TIGHT, column, container, label, row
from desktop_vlm.ui.widgets.buttons import tool_button
from desktop_vlm.ui.widgets.controls import frame, line

_CHANGED = tr("The file has changed since it was read.")


@dataclass(frozen=True)
class Found:
    page: LoadedPicture
    number: int
    count: int  # of pages
    evidence: tuple[Evidence, ...]  # on any of them
    is_changed: bool


class _Pages:
    """For one worker thread. The last file and page are kept, since a row's cells are gone through one by one."""

    def __init__(self) -> None:
        self._open, self._page = lru_cache(1)(self._read), lru_cache(1)(self._turn)

    def find(self, job: Job, picture: int, column: int, number: int | None) -> Found:
        """Without a `number`, the page of the cell's evidence, or else of the row's."""
        if not (rows := job.results.rows([picture])):
            raise Error(tr("This job has been forgotten"))
        (stored,) = rows
        file = stored.path, stamps.status(stored.path)
        opened = self._open(*file).picture
        is_changed = bool(stored.stamp.pixels) and stamps.key_of(opened) != stored.stamp.pixels
        cells = [cell.details.get("evidence", ()) if cell and not is_changed else () for cell in stored.cells]
        own = tuple(Evidence(**each) for each in cells[column]) if column >= 0 else ()
        pages = [*(each.page for each in own), *(each["page"] for cell in cells for each in cell), opened.page]
        count = max(page_numbers(opened))
        number = min(max(1, pages[0] if number is None else number), count)
        page = self._open(*file) if number == opened.page else self._page(*file, number)
        return Found(page, number, count, own, is_changed)

    def _read(self, path: Path, status: str) -> LoadedPicture:
        pictures, faults = read_all([str(path)])
        if faults or not pictures:
            raise faults[0] if faults else Error(tr("No pictures here."))
        return pictures[0]

    def _turn(self, path: Path, status: str, number: int) -> LoadedPicture:
        return load_page(self._open(path, status).picture, number)


class DocumentView(QWidget):
    shown = Signal(str)  # where the cell's value stands, in words

    def __init__(self) -> None:
        super().__init__()
        self._task_queue, self._pages = TaskQueue(self), _Pages()
        self._cell: tuple[Job, DisplayRow, int] | None = None
        self._asked = 0
        self.found: Found | None = None
        self.view, self.name, self.page = (
            EvidenceView(self._task_queue),
            line("section"),
            label("", "quiet", wrap=False),
        )
        self.back_button = tool_button("chevron-left", tr("Previous page"), lambda: self._turn(-1))
        self.on_button = tool_button("chevron-right", tr("Next page"), lambda: self._turn(1))
        self._pager = container(row(self.back_button, self.page, self.on_button, spacing=0))
        self._zoom = (
            tool_button("zoom-out", tr("Zoom out"), lambda: self.view.zoom_by(1 / STEP)),
            tool_button("zoom-in", tr("Zoom in"), lambda: self.view.zoom_by(STEP)),
            tool_button("maximize", tr("The whole page, or close up"), self.view.toggle_fit),
        )
        self.name.setIndent(GAP)
        top = frame("tools", row(self.name, self._pager, *self._zoom, spacing=0, stretch=(1,)), (GAP, TIGHT))
        self.setLayout(column(top, self.view, spacing=0, stretch=(0, 1)))
        self._pager.hide()
        self.view.turned.connect(self._turn)

    def show_cell(self, job: Job | None, picture: DisplayRow | None, column: int) -> None:
        former, self._cell = self._cell, (job, picture, column) if job and picture else None
        self.name.setText(picture.name if picture else "")
        if not (picture and former and (former[0], former[1].id) == (job, picture.id)):
            self._show(None)  # one receipt must never stand beside another's figures
        if self._cell != former:
            self._load(None)

    def shut_down(self) -> None:
        self._task_queue.close()

    def _turn(self, by: int) -> None:
        if self.found:
            self._load((self.found.number - 1 + by) % self.found.count + 1)

    def _load(self, number: int | None) -> None:
        def work() -> Found | None:
            return self._pages.find(job, picture.id, column, number) if asked == self._asked else None

        def done(outcome: Found | Error | None) -> None:
            if asked == self._asked:
                self._show(outcome)
                if number:
                    announce(self, self.page.text())

        self._asked = asked = self._asked + 1
        if self._cell:
            job, picture, column = self._cell
            self._task_queue.run(work, done, done)

    def _show(self, outcome: Found | Error | None) -> None:
        self.found = found = outcome if isinstance(outcome, Found) else None
        self._pager.setVisible(bool(found and found.count > 1))
        if not found:
            self.view.show_page(None, note=str(outcome or (tr("Opening…") if self._cell else "")))
            self.shown.emit("")
            return
        self.page.setText(tr("Page {number:,} of {total:,}", number=found.number, total=found.count))
        self.view.show_page(found.page, [rect_of(each) for each in found.evidence if each.page == found.number])
        self.shown.emit(_CHANGED if found.is_changed else _in_words(found))


def _in_words(found: Found) -> str:
    if not (printed := "  ".join(dict.fromkeys(filter(None, (each.label for each in found.evidence[:3]))))[:200]):
        return ""
    if found.count > 1:
        return tr("Page {number:,} says “{text}”", number=found.evidence[0].page, text=printed)
    return tr("The print says “{text}”", text=printed)
