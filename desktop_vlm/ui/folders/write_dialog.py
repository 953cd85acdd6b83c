"""Shows what would be written, and then writes it."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, cast

from PySide6.QtWidgets import QDialog, QPlainTextEdit, QWidget

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Cancelled, Error
from desktop_vlm.folders.changes import Change, WriteOptions
from desktop_vlm.folders.jobs import Job
from desktop_vlm.folders.presets import PRESETS
from desktop_vlm.folders.writing import preview, write
from desktop_vlm.history.job_results import View
from desktop_vlm.language import tr, trn
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.folders.changes_view import ChangeList, ChangesView
from desktop_vlm.ui.folders.results_model import folder_of
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.widgets.basic import ProgressBar, button, column, fit_screen, label, order_tabs, row, set_role
from desktop_vlm.ui.widgets.controls import CheckBox, ComboBox, caption

_FORMATS = {
    "xmp": tr("XMP sidecars"),
    "embedded": tr("Inside the pictures"),
    "jsonl": "metadata.jsonl",
}
_UNTOUCHED = tr("No picture is changed, and Undo takes all of this back.")
_EMBEDDED = tr(
    "Lightroom reads a JPEG's keywords only from inside it. Pixels stay as they are, and Undo takes it back."
)
_EXISTING = [(tr("Keep it"), "skip"), (tr("Append to it"), "append"), (tr("Replace it"), "replace")]
_XMP_NAMES = [(tr("As the folder has them"), "auto"), ("a.xmp", "short"), ("a.jpg.xmp", "long")]
_REPORT_EVERY = 50  # files


class WriteDialog(QDialog):
    def __init__(self, parent: QWidget, job: Job, shown: list[int] | None, waiting: int, task_queue: TaskQueue) -> None:
        """`shown` are the pictures that a search or filter has left. `task_queue` is the one that runs jobs."""
        super().__init__(parent)
        self.setObjectName("dialog")
        self.setWindowTitle(tr("Write files"))
        self._job, self._shown, self._task_queue = job, shown, task_queue
        self._cancel, self._is_writing = Cancel(), False
        titles = {"txt": tr("Text files ({extension})", extension=job.request.extension)} | _FORMATS
        self.formats = {name: CheckBox(text, name in _usual_formats(job)) for name, text in titles.items()}
        self.existing = ComboBox(tr("Where a file has text that you have not edited here"), _EXISTING, characters=11)
        self.xmp_names = ComboBox(tr("XMP names"), _XMP_NAMES, characters=18)
        self.replace_edits = CheckBox(tr("Even captions that were edited in an earlier job"))
        self.only_shown = CheckBox(
            trn("Only the {count:,} picture on show", "Only the {count:,} pictures on show", len(shown or ()))
        )
        self.changes, self.summary, self._bar = ChangesView(), label(), ProgressBar()
        self.detail = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.detail.setAccessibleName(tr("The chosen file, before and after"))
        self.detail.setFixedHeight(self.fontMetrics().lineSpacing() * 3 + 22)
        self.heading = label(tr("What will be written"), "heading")
        self.close_button = button(tr("Cancel"), self.reject)
        self.write_button = button(tr("Write"), self._write, "primary")
        self.replace_button = button("", lambda: self._replace(), "quiet")
        self._options = QWidget()
        names, existing = (
            caption(tr("XMP &names"), self.xmp_names),
            caption(tr("&Existing text that you have not edited"), self.existing),
        )
        self._options.setLayout(
            column(
                row(*self.formats.values(), None, names, self.xmp_names, spacing=14),
                row(existing, self.existing, self.replace_edits, None, self.only_shown),
            )
        )
        waiting_note = trn(
            "{count:,} picture still waiting will be left out.",
            "{count:,} pictures still waiting will be left out.",
            waiting,
        )
        self._waiting_note = f" {waiting_note}" * bool(waiting)
        self._about = label("", "quiet")
        self._bar.setFixedWidth(160)
        last = row(self.summary, self.replace_button, self._bar, self.close_button, self.write_button, stretch=(1,))
        parts = (column(self.heading, self._about, spacing=4), self._options, self.changes, self.detail, last)
        self.setLayout(column(*parts, margin=20, spacing=12))
        self.only_shown.setVisible(shown is not None)
        self.close_button.setDefault(True)
        order_tabs(
            *(*self.formats.values(), self.xmp_names, self.existing, self.replace_edits, self.only_shown),
            *(self.changes, self.detail, self.replace_button, self.close_button, self.write_button),
        )
        fit_screen(self, self.fontMetrics().averageCharWidth() * 186, self.fontMetrics().height() * 50)
        for box in (*self.formats.values(), self.replace_edits, self.only_shown):
            box.toggled.connect(self._preview)
        for menu in (self.existing, self.xmp_names):
            menu.currentIndexChanged.connect(self._preview)
        self.changes.selectionModel().currentRowChanged.connect(lambda now: self._show_detail(now.row()))
        self._preview()

    def reject(self) -> None:
        """While files are being written this only stops that, so that the person sees how far it got."""
        self._cancel.set()
        if not self._is_writing:
            super().reject()

    def _preview(self) -> None:
        def show(listed: ChangeList) -> None:
            self._show(listed, is_done=False)
            offer = trn("Replace the text of {count:,} file", "Replace the text of {count:,} files", listed.had_text)
            self.replace_button.setText(offer)
            self.replace_button.setVisible(bool(listed.had_text))
            self.write_button.setEnabled(bool(listed.counts["new"] or listed.counts["changed"]))

        self._about.setText((_EMBEDDED if self.formats["embedded"].isChecked() else _UNTOUCHED) + self._waiting_note)
        self.xmp_names.setEnabled(self.formats["xmp"].isChecked())
        self.replace_edits.setEnabled(self.existing.value == "replace")
        self._work(preview, show)

    def _replace(self) -> None:
        """This only shows what would then change."""
        self.changes.setFocus()
        self.existing.choose("replace")

    def _write(self) -> None:
        def show(listed: ChangeList) -> None:
            self.heading.setText(
                tr("What was written before you stopped") if self._cancel.is_set else tr("What was written")
            )
            self._show(listed, is_done=True)

        self._is_writing = True
        self._options.setEnabled(False)
        self.close_button.setText(tr("Stop"))
        self.close_button.setFocus()
        self.write_button.hide()
        self._work(write, show)

    def _work(self, act: Callable[..., Iterator[Change]], show: Callable[[ChangeList], None]) -> None:
        self._cancel.set()
        self._cancel = cancel = Cancel()
        formats = tuple(name for name, box in self.formats.items() if box.isChecked())
        replace_edits = self.replace_edits.isEnabled() and self.replace_edits.isChecked()
        options = cast(Any, (formats, self.existing.value, self.xmp_names.value, replace_edits))
        job, ids, is_writing = self._job, self._shown if self.only_shown.isChecked() else None, self._is_writing

        def show_count(count: int) -> None:
            if not cancel.is_set:  # as it is once the dialog has gone
                self.summary.setText(
                    tr("Writing files: {count:,}…", count=count)
                    if is_writing
                    else tr("Looking at files: {count:,}…", count=count)
                )

        def changes() -> Iterator[Change]:
            try:
                for count, change in enumerate(act(job, WriteOptions(*options), cancel, ids) if formats else (), 1):
                    if not count % _REPORT_EVERY:
                        self._task_queue.post(partial(show_count, count))
                    yield change
            except Cancelled:
                return

        def work() -> ChangeList:
            rows = job.results.each(job.results.ids(View(only="edited")))
            edited = {row.id for row in rows if row.cells[0] and row.cells[0].is_edited}
            return ChangeList.of(changes(), os.path.realpath(folder_of(job)), edited)

        def finish(outcome: ChangeList | Error) -> None:
            if cancel.is_set and not is_writing:
                return
            self._is_writing = False
            self._bar.hide()
            self.close_button.setText(tr("Close") if is_writing else tr("Cancel"))
            set_role(self.summary, "fault" if isinstance(outcome, Error) else "")
            self.summary.setText(str(outcome)) if isinstance(outcome, Error) else show(outcome)
            said = self.summary.text()
            if is_writing and not isinstance(outcome, Error):  # the counts alone sound like those of the preview
                said = f"{self.heading.text()}. {said}"
            announce(self, said, urgent=isinstance(outcome, Error))

        self.write_button.setEnabled(False)
        self.replace_button.hide()
        self.summary.setText(tr("Writing files…") if is_writing else tr("Looking at files…"))
        self._bar.setMaximum(0)
        self._bar.show()
        self._task_queue.run(work, finish, finish)

    def _show(self, listed: ChangeList, is_done: bool) -> None:
        self.detail.clear()
        self.changes.show_lines(listed.lines)
        parts = [words for outcome, words in _counted(listed, is_done).items() if listed.counts[outcome]]
        is_chosen = any(box.isChecked() for box in self.formats.values())
        self.summary.setText(
            "  ·  ".join(parts) or (tr("There is nothing to write.") if is_chosen else tr("Tick a kind of file."))
        )

    def _show_detail(self, number: int) -> None:
        if number >= 0:
            line = self.changes.lines[number]
            after = line.after if line.is_write else ""
            before = tr("Before: {text}", text=line.before) if after else tr("It says: {text}", text=line.before)
            parts = (line.message, line.before and before, after and tr("After: {text}", text=after))
            self.detail.setPlainText("\n".join(filter(None, parts)))


def _usual_formats(job: Job) -> tuple[str, ...]:
    styles, photos = {question.style for question in job.request.questions}, PRESETS["photos"]
    return photos.writes if styles.issuperset(photos.styles) and job.request.extension == ".txt" else ("txt",)


def _counted(listed: ChangeList, is_done: bool) -> dict[str, str]:
    count = listed.counts
    words: dict[str, str] = {
        "new": trn("{count:,} new", "{count:,} new", count["new"]),
        "changed": trn("{count:,} to change", "{count:,} to change", count["changed"]),
        "kept": trn("{count:,} kept", "{count:,} kept", count["kept"]),
        "newer": trn("{count:,} changed elsewhere, and kept", "{count:,} changed elsewhere, and kept", count["newer"]),
        "same": trn("{count:,} up to date", "{count:,} up to date", count["same"]),
        "failed": trn("{count:,} cannot be written", "{count:,} cannot be written", count["failed"]),
    }
    if is_done:
        words["changed"] = trn("{count:,} changed", "{count:,} changed", count["changed"])
        words["failed"] = trn("{count:,} could not be written", "{count:,} could not be written", count["failed"])
    return words
