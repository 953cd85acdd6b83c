"""Makes a mask of a named thing for each selected picture, as trainers read them."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QDialog, QPlainTextEdit, QWidget

from desktop_vlm.api.model import reader_device
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Cancelled, Error, PictureError, StorageError, UsageError
from desktop_vlm.folders.jobs import Job
from desktop_vlm.folders.request import anchored
from desktop_vlm.folders.running import read_row
from desktop_vlm.folders.stamps import fold
from desktop_vlm.language import tr, translated, trn
from desktop_vlm.models.catalogue import CATALOGUE
from desktop_vlm.progress import unreported
from desktop_vlm.settings import load_settings
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.folders.results_model import folder_of, within
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.widgets import dialogs
from desktop_vlm.ui.widgets.basic import SECTION, ProgressBar, button, column, fit_screen, label, row, set_role
from desktop_vlm.ui.widgets.controls import ComboBox, caption, field
from desktop_vlm.wording import shown

_PLACES = [(tr("Beside each picture, for OneTrainer"), False), (tr("In another folder, for kohya's scripts"), True)]


class MaskDialog(QDialog):
    def __init__(self, parent: QWidget, job: Job, pictures: Sequence[int]) -> None:
        super().__init__(parent)
        self.setObjectName("dialog")
        self.setWindowTitle(tr("Make masks"))
        self._job, self._pictures, self._task_queue, self._cancel = job, pictures, TaskQueue(self), Cancel()
        self._made = 0
        self.words = field(tr("What to mask"), tr("Such as “the person” or “cats and dogs”"))
        self.place = ComboBox(tr("Where to save the masks"), _PLACES, characters=30)
        self.remarks = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.remarks.setAccessibleName(tr("Pictures without a mask, and other remarks"))
        self.remarks.setPlaceholderText(tr("Pictures that get no mask will be listed here, each with the reason."))
        self.summary, self._bar = label(), ProgressBar()
        self.close_button = button(tr("Close"), self.reject)
        self.make_button = button(tr("Make masks"), self._make, "primary")
        heading = trn("Masks for {count:,} picture", "Masks for {count:,} pictures", len(pictures))
        about = tr("The thing is white and all else black. A mask that you have drawn or retouched is never replaced.")
        self.setLayout(
            column(
                column(label(heading, "heading"), label(about, "quiet"), spacing=4),
                column(caption(tr("&What to mask"), self.words), self.words, spacing=4),
                column(caption(tr("&Save them"), self.place), self.place, spacing=4),
                self.remarks,
                self._bar,
                row(self.summary, self.close_button, self.make_button, stretch=(1,)),
                margin=SECTION,
                spacing=12,
            )
        )
        self._bar.hide()
        self.make_button.setDefault(True)
        self.words.setFocus()
        self.finished.connect(lambda: self._task_queue.close())
        fit_screen(self, self.fontMetrics().averageCharWidth() * 100, self.fontMetrics().height() * 28)

    def reject(self) -> None:
        """While masks are being made this only stops that, so that the person sees how far it got."""
        self._cancel.set() if self._task_queue.is_busy else super().reject()

    def _make(self) -> None:
        if self._task_queue.is_busy:
            return
        if not (words := self.words.text().strip()):
            self._finish(UsageError(tr("Type what to mask.")))
            return
        folder = dialogs.choose_folder(self, tr("Choose a folder for the masks")) if self.place.value else None
        if self.place.value and not folder:
            return
        self._cancel, self._made = Cancel(), 0
        outcomes = _make_masks(self._job, self._pictures, words, folder, self._cancel)

        def work() -> None:
            for done, (is_made, remarks) in enumerate(outcomes, 1):
                self._task_queue.post(partial(self._step, done, is_made, remarks))

        self.remarks.clear()
        self._bar.setRange(0, 0)
        self._show_busy(True)
        self.summary.setText(tr("Looking at the pictures…"))
        self._task_queue.run(work, self._finish, self._finish)

    def _show_busy(self, is_busy: bool) -> None:
        self._bar.setVisible(is_busy)
        self.close_button.setText(tr("Stop") if is_busy else tr("Close"))
        for each in (self.words, self.place, self.make_button):
            each.setEnabled(not is_busy)
        (self.close_button if is_busy else self.words).setFocus()
        set_role(self.summary, "")

    def _step(self, done: int, is_made: bool, remarks: list[str]) -> None:
        self._made += is_made
        self._bar.setRange(0, len(self._pictures))
        self._bar.setValue(done)
        self.summary.setText(tr("{done:,} of {total:,}", done=done, total=len(self._pictures)))
        for remark in remarks:
            self.remarks.appendPlainText(remark)

    def _finish(self, error: Error | None) -> None:
        self._show_busy(False)
        if error and not isinstance(error, Cancelled):
            set_role(self.summary, "fault")
            self.summary.setText(str(error))
        else:
            self.summary.setText(trn("Saved {count:,} mask.", "Saved {count:,} masks.", self._made))
        announce(self, self.summary.text())


def _make_masks(
    job: Job, pictures: Sequence[int], words: str, folder: Path | None, cancel: Cancel
) -> Iterator[tuple[bool, list[str]]]:
    """For a worker thread. Of each picture: whether its mask was saved, and what has not been said before."""
    from desktop_vlm.pipelines.locate import mask_files  # here, as the window starts without NumPy
    from desktop_vlm.pipelines.locate.locator import Locator

    top, taken, said = anchored(folder_of(job)), set[str](), set[str]()
    if folder and anchored(folder) == top:
        raise UsageError(tr("There the masks would be taken for pictures. Choose another folder."))
    locator = Locator.installed(reader_device(load_settings().device), True, unreported)
    locator.makes_offers = False  # which name a command
    if name := locator.missing(words):
        title = next(entry.title for entry in CATALOGUE if entry.name == name)
        raise UsageError(tr("To look for that, get {model} in File ▸ Models.", model=title))
    for picture in job.results.each(pictures):
        cancel.check()
        path = picture.path
        inside = path.parent.relative_to(top) if path.is_relative_to(top) else ""
        file = folder / inside / f"{path.stem}.png" if folder else mask_files.beside(path)
        name = shown(within(str(top), str(path)))
        try:
            if picture.state == "excluded":
                raise PictureError(tr("You left {picture} out, so nothing is written for it.", picture=name))
            if fold(str(file)) in taken:
                raise PictureError(tr("{picture} would share its mask with another. Rename one of them.", picture=name))
            mask_files.require_free(file, path)
            search = locator.search(read_row(picture, "1"), words, cancel)
            if not search.located.boxes:  # a black mask would hide the whole picture from the trainer
                raise PictureError(tr("Nothing was found in {picture}, so it has no mask.", picture=name))
            mask_files.save_mask((mask := search.mask()).image, file, path)
        except (PictureError, StorageError) as fault:
            yield False, [translated(within(str(top), fault.notice))]
        else:
            taken.add(fold(str(file)))
            notices = [translated(each) for each in (*search.located.general_notices, *mask.notices)]
            yield True, [each for each in dict.fromkeys(notices) if each not in said]
            said.update(notices)
