"""Puts the workbench on the review page: existing text, undoable edits, and what can be done with a selection."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Qt

from desktop_vlm.folders.jobs import Job
from desktop_vlm.folders.rewording import Rewording
from desktop_vlm.history.job_results import View
from desktop_vlm.language import tr, trn
from desktop_vlm.ui.accessibility.shortcuts import shortcut
from desktop_vlm.ui.folders.job_runner import JobRunner
from desktop_vlm.ui.folders.review_keys import step_history
from desktop_vlm.ui.folders.review_page import ReviewPage
from desktop_vlm.ui.folders.workbench.editing import Editing
from desktop_vlm.ui.folders.workbench.file_texts import FileTexts
from desktop_vlm.ui.folders.workbench.mask_dialog import MaskDialog
from desktop_vlm.ui.folders.workbench.panel import Panel
from desktop_vlm.ui.folders.workbench.tags import Tags
from desktop_vlm.ui.widgets import dialogs


def _is_of_captions(job: Job | None) -> bool:
    return job is not None and not any(question.field for question in job.request.questions)


class Workbench(QObject):
    def __init__(self, page: ReviewPage, runner: JobRunner, resume: Callable[[Job, bool], None]) -> None:
        """`resume` runs a job, and is told whether to look for new pictures first."""
        super().__init__(page)
        self._page, self._model, self._runner, self._resume = page, page.results_model, runner, resume
        self.files = FileTexts(page)
        self.editing = Editing(page, self.files.wait)
        self.tags = Tags(page, self.editing)
        self.panel = Panel(page, self.editing, self.tags, self.files)
        page.side.add(self.panel, _is_of_captions)
        self.panel.again_requested.connect(self.caption_again)
        self.files.taken_in.connect(self.tags.recount)
        self.editing.changed.connect(self.files.compare_soon)
        runner.stepped.connect(lambda *_: self.tags.recount_soon())
        runner.ended.connect(lambda *_: self.tags.recount())
        page.replace_bar.requested.connect(self._replace)
        page.replace_bar.undo_requested.connect(lambda: step_history(page, back=True))
        page.undo_stack.indexChanged.connect(lambda: page.replace_bar.allow_undo(False))
        for view in (page.grid, page.table):
            view.leave_out_requested.connect(lambda: self.leave_out(not self._is_left_out()))
        self._add_menus()

    def caption_again(self) -> None:
        """The selection, in the column on show. Text that the model did not write is replaced only after asking."""
        self._page.end_edit()
        job, selected, column = self._model.job, self._page.selection.pictures, max(0, self._page.current_column)
        if not (job and selected):
            return

        def look() -> tuple[list[int], int]:
            left_out = set(job.results.ids(View(only="excluded")))
            pictures = [picture for picture in selected if picture not in left_out]
            cells = (row.cells[column] for row in job.results.each(pictures))
            return pictures, sum(bool(cell and cell.is_edited and cell.text and not cell.is_awaited) for cell in cells)

        def ask(found: tuple[list[int], int]) -> None:
            pictures, edited = found
            heading = trn(
                "Replace {count:,} caption that you edited?", "Replace {count:,} captions that you edited?", edited
            )
            text = tr("The model writes new text in place of yours. Undo brings yours back while this job is open.")
            if job != self._model.job:
                return
            if not pictures:
                self._page.message_posted.emit(tr("These pictures are left out. Take them back in first."))
            elif not edited or dialogs.confirm(self._page, heading, text, tr("Caption again")):
                self.editing.ask_again(column, pictures, lambda: self._run(job, pictures))

        self._model.after_saving(look, ask)

    def leave_out(self, is_left_out: bool) -> None:
        if pictures := self._page.selection.pictures:
            self.editing.exclude(pictures, is_left_out)

    def make_masks(self) -> None:
        if job := self._model.job:
            dialog = MaskDialog(self._page, job, self._page.selection.pictures)
            dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            dialog.open()

    def _run(self, job: Job, pictures: list[int]) -> None:
        """Only these, and whatever a run that is under way was to do."""
        others = running.chosen if (running := self._runner.job) and running == job else frozenset()
        self._resume(replace(job, chosen=None if others is None else others.union(pictures)), False)

    def _is_left_out(self) -> bool:
        return bool((row := self._page.current_row) and row.cells[0].state == "excluded")

    def _replace(
        self, title: str, column: int, pictures: list[int], change: Rewording, done: Callable[[int], None]
    ) -> None:
        def finish(count: int) -> None:
            self._page.replace_bar.allow_undo(bool(count) and self._page.undo_stack.index() == step)
            done(count)

        self.editing.reword(title, column, pictures, change, finish)
        step = self._page.undo_stack.index()

    def _add_menus(self) -> None:
        page, panel, one, add = self._page, self.panel, self.panel.selected, self._page.menu.add

        def has_captions() -> bool:
            return bool(page.selection) and _is_of_captions(self._model.job)

        def is_several() -> bool:
            return len(page.selection) > 1

        def use_files() -> None:
            self.editing.use_files(max(0, page.current_column), page.selection.pictures)

        def can_edit() -> bool:
            return has_captions() and not is_several()

        add("text", tr("Edit beside the preview"), lambda: panel.show_part(one, one.box), "Ctrl+Return", can_edit)
        add("text", tr("Caption again"), self.caption_again, "Ctrl+R", has_captions)
        add("text", tr("Use the file's text"), use_files, when=has_captions)
        add("tags", tr("Add tags…"), lambda: panel.show_part(one, one.field), "Ctrl+T", has_captions)
        for text, by_count in ((tr("From A to Z"), False), (tr("Commonest first"), True)):
            add("tags", text, partial(self.tags.sort, by_count), when=has_captions, under=tr("Sort the tags"))
        for text, is_out in ((tr("Leave out"), True), (tr("Take back in"), False)):

            def applies(is_out: bool = is_out) -> bool:
                return is_several() or (bool(page.selection) and self._is_left_out() != is_out)

            add("job", text, partial(self.leave_out, is_out), "Del", applies, binds=False)
        add("job", tr("Make masks…"), self.make_masks, when=has_captions)
        every = panel.all_tags
        shortcut(panel, "Ctrl+Shift+T", tr("List all tags"), lambda: panel.show_part(every, every.search))
        shortcut(panel, "Ctrl+4", tr("Larger or smaller preview"), panel.switch_width)
