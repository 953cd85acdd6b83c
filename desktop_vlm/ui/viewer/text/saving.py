"""Saving the print of all that is open: as text, as Markdown or as a searchable PDF."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog

from desktop_vlm.cancel import Cancel
from desktop_vlm.documents.loader import each_page
from desktop_vlm.errors import Cancelled, Error, StorageError
from desktop_vlm.files import write_whole
from desktop_vlm.language import joined, tr, translated, trn
from desktop_vlm.progress import Progress, Report
from desktop_vlm.settings import load_settings
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.viewer.image_loading import LoadedPicture
from desktop_vlm.ui.viewer.image_panel import ImagePanel
from desktop_vlm.ui.viewer.text.page_reader import Privacy, read_print
from desktop_vlm.ui.widgets import dialogs
from desktop_vlm.wording import whole_characters

_NOTICES_SHOWN = 3


class TextSaver(QObject):
    progressed = Signal(object)  # Progress, and None at the end
    message_posted = Signal(str)
    failed = Signal(object)  # Error

    def __init__(self, image_panel: ImagePanel, privacy: Callable[[], Privacy]) -> None:
        super().__init__(image_panel)
        self._image_panel, self._privacy = image_panel, privacy
        self.task_queue, self._cancel = TaskQueue(self), Cancel()

    def save(self) -> None:
        if not (opened := [state.opened for state in self._image_panel.states]):
            self.message_posted.emit(tr("Open a picture first."))
        elif file := self._choose_file(opened[0].path):
            self._cancel = Cancel() if self._cancel.is_set else self._cancel
            work = partial(write_text, opened, file, self._privacy(), self._cancel, self._report)
            self.task_queue.run(work, self._end, self._end)

    def cancel(self) -> None:
        self._cancel.set()

    def shut(self) -> None:
        self.cancel()
        self.task_queue.close()

    def _choose_file(self, source: Path | None) -> Path | None:
        kinds = {tr("Searchable PDF (*.pdf)"): "pdf", tr("Plain text (*.txt)"): "txt", tr("Markdown (*.md)"): "md"}
        folder = load_settings().folder or Path.home()
        dialog = QFileDialog(self._image_panel.window(), tr("Save the text of every page"), str(folder))
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setNameFilters(list(kinds))
        dialog.setDefaultSuffix("pdf")
        dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(kinds.get(chosen, "pdf")))
        dialog.selectFile(tr("Text of {name}", name=source.stem.replace(".", " ")) if source else tr("Text"))
        return dialogs.chosen(dialog)

    def _report(self, progress: Progress) -> None:
        self.task_queue.post(partial(self.progressed.emit, progress))

    def _end(self, outcome: str | Error) -> None:
        self.progressed.emit(None)
        if isinstance(outcome, str):
            self.message_posted.emit(outcome)
        elif not isinstance(outcome, Cancelled):
            self.failed.emit(outcome)


def write_text(opened: Sequence[LoadedPicture], file: Path, privacy: Privacy, cancel: Cancel, report: Report) -> str:
    """For a worker thread. The file's suffix decides its kind. Returns what the person is told."""
    from desktop_vlm.documents.searchable import searchable_pdf  # here, as the window starts without NumPy
    from desktop_vlm.pipelines.layout.text import as_markdown

    kind, name, sources = file.suffix.lower(), whole_characters(file), [each.path for each in opened if each.path]
    if file.resolve() in (source.resolve() for source in sources):
        raise StorageError(tr("{file} is one of the files being read. Choose another name.", file=name))
    total = sum(each.picture.pages if each.picture.document else 1 for each in opened)
    texts: list[str] = []
    notices: list[str] = []
    with searchable_pdf(file, sources) if kind == ".pdf" else nullcontext() as pdf:
        for each in opened:
            for picture in each_page(each.picture, cancel, lambda _, error: notices.append(error.notice)):
                report(Progress("page", len(texts), total))
                page = read_print(picture, privacy, cancel)
                notices.extend((*page.notices, *(pdf.add(picture, page, cancel) if pdf else ())))
                texts.append(as_markdown(page) if kind == ".md" else page.text)
    said = [*map(translated, dict.fromkeys(notices))][:_NOTICES_SHOWN]
    if not (texts if pdf else any(texts)):
        raise Error(joined(" ", [tr("No text was found, so nothing was saved."), *said]))
    if not pdf:
        try:
            write_whole(file, whole_characters("\n\n".join(filter(None, texts)) + "\n").encode())
        except OSError as error:
            fault = tr("Cannot write {file} ({cause}). Choose another folder.", file=name, cause=error.strerror)
            raise StorageError(fault) from error
    saved = trn("Saved {count:,} page as {file}.", "Saved {count:,} pages as {file}.", len(texts), file=name)
    return joined(" ", [saved, *said])
