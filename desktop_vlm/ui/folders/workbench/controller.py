"""Puts the workbench on the review page: existing text, undoable edits, and what can be done with a selection."""

from collections.abc import Callable

from PySide6.QtCore import QObject

from desktop_vlm.folders.jobs import Job
from desktop_vlm.ui.folders.job_runner import JobRunner
from desktop_vlm.ui.folders.review_page import ReviewPage
from desktop_vlm.ui.folders.workbench.editing import Editing


class Workbench(QObject):
    def __init__(self, page: ReviewPage, runner: JobRunner, resume: Callable[[Job, bool], None]) -> None:
        super().__init__(page)
        self.editing = Editing(page)
        page.replace_bar.requested.connect(self.editing.reword)
        page.replace_bar.undo_requested.connect(page.undo_stack.undo)
