"""Suggested stars: asking for them, fitting them to a person's taste, and writing them."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QFileDialog

from desktop_vlm.errors import Error
from desktop_vlm.folders.changes import Format
from desktop_vlm.folders.rating_table import read_ratings
from desktop_vlm.folders.undoing import Undone
from desktop_vlm.language import tr, translated, trn
from desktop_vlm.ui.folders.job_actions import Report
from desktop_vlm.ui.folders.photos.indexer import Indexer
from desktop_vlm.ui.folders.photos.star_files import Written
from desktop_vlm.ui.folders.photos.stars import Stars
from desktop_vlm.ui.folders.review_page import ReviewPage
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.widgets import dialogs

_PLACES: tuple[Format, ...] = ("embedded", "xmp")  # as the dialog offers them


class Suggesting(QObject):
    def __init__(self, page: ReviewPage, indexer: Indexer, stars: Stars) -> None:
        super().__init__(page)
        self.paths: Mapping[int, Path] = {}
        self._page, self._indexer, self._stars = page, indexer, stars
        self._is_learning = self._waits_for_stars = False
        self._warnings: tuple[str, ...] = ()  # about the ratings that are being learnt
        self._task_queue = TaskQueue(self)
        page.closing.connect(self._task_queue.close)
        indexer.finished.connect(self._finished)
        indexer.suggested.connect(self._suggested)
        stars.read.connect(lambda: self.learn() if self._waits_for_stars else None)

    def reset(self) -> None:
        self.paths, self._is_learning, self._waits_for_stars = {}, False, False

    def score(self, picture: int) -> float:
        return found.score if (found := self._indexer.suggestions.get(picture)) else -1

    def stars(self, picture: int) -> int:
        """The scorer's, or until it has one, what it wrote before."""
        if found := self._indexer.suggestions.get(picture):
            return found.stars
        return rating.stars if (rating := self._stars.rating(picture)) and rating.is_ours else 0

    def begin(self) -> None:
        if not self._indexer.was_asked("rank") or self._indexer.is_paused:
            self._indexer.want("rank")

    def learn(self) -> None:
        self._waits_for_stars = not self._stars.is_read
        if self._waits_for_stars:
            self._page.message_posted.emit(tr("Reading your stars…"))
            return
        given = {path: stars for picture, path in self.paths.items() if (stars := self._stars.own(picture))}
        if len(set(given.values())) < 2:
            self._page.message_posted.emit(
                tr(
                    "First give stars to some pictures that you like, and to some that you do not: "
                    "select them and press 1 to 5. Twenty make a good start."
                )
            )
            return
        self._learn(given)

    def learn_from_table(self) -> None:
        def work(file: Path) -> tuple[dict[Path, float], list[str]]:
            warnings = list[str]()
            return read_ratings(file, list(paths.values()), warnings.append), warnings

        def done(found: tuple[dict[Path, float], list[str]]) -> None:
            if job == self._page.results_model.job:
                self._learn(found[0], *map(translated, found[1]))

        paths, job = self.paths, self._page.results_model.job
        title, kind = tr("Choose a table with the columns “image” and “score”"), tr("Tables (*.csv *.tsv *.txt)")
        dialog = QFileDialog(self._page, title, str(Path.home()), kind)
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
        if file := dialogs.chosen(dialog):
            self._task_queue.run(partial(work, file), done, self._page.failed.emit)

    def forget_taste(self) -> None:
        self._indexer.taste, self._indexer.scorer = {}, None
        self._indexer.want("learn", "rank")

    def choose_scorer(self) -> None:
        if folder := dialogs.choose_folder(self._page, tr("Choose the folder of your scorer (ONNX or OpenVINO)")):
            self._indexer.taste, self._indexer.scorer = {}, folder
            self._indexer.want("learn", "rank")

    def write(self) -> None:
        """Of the selection if there are several, and otherwise of all on show."""
        page, suggestions = self._page, self._indexer.suggestions
        pictures = page.selection.pictures if len(page.selection) > 1 else page.results_model.pictures
        if self._indexer.is_due("rank") or not suggestions:
            self.begin()
            page.message_posted.emit(tr("Stars can be written once every picture has been looked at."))
            return
        stars = {picture: suggestions[picture].stars for picture in pictures if picture in suggestions}
        if not all(0 <= suggestions[picture].score <= 1 for picture in stars):
            page.failed.emit(Error(tr("No stars were written, as the scores are out of their range.")))
            return
        heading = trn(
            "Write suggested stars for {count:,} picture?", "Write suggested stars for {count:,} pictures?", len(stars)
        )
        text = tr(
            "Other photo programs will then show them. Stars that a person gave are never replaced, and this can be "
            "undone. Lightroom looks beside raw files only, and inside all others."
        )
        dialog = dialogs.MessageDialog(page, heading, text, tr("Inside the pictures"), tr("Beside them, as XMP"))
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.finished.connect(
            lambda answer: self._stars.save_suggested(stars, _PLACES[answer - 1], self._written) if answer else None
        )
        dialog.open()

    def write_own_inside(self) -> None:
        """A person's stars are saved beside the pictures, where some programs do not look."""

        def done(written: Written) -> None:
            count = len(written.after) - sum(change.outcome == "failed" for change in written.changes)
            self._page.message_posted.emit(
                trn("{count:,} picture now holds your stars.", "{count:,} pictures now hold your stars.", count)
            )

        pictures = [picture for picture in self.paths if self._stars.own(picture)]
        if not pictures:
            self._page.message_posted.emit(tr("To give stars, select pictures and press 1 to 5."))
            return
        heading = trn(
            "Write your stars inside {count:,} picture?", "Write your stars inside {count:,} pictures?", len(pictures)
        )
        text = tr(
            "They are in XMP files beside the pictures, where Lightroom looks only for raw files. "
            "The pixels are not touched, raw files are left as they are, and this can be undone."
        )
        if dialogs.confirm(self._page, heading, text, tr("Write the stars")):
            self._stars.save_inside(pictures, done)

    def undo_writes(self) -> None:
        def done(undone: Undone | None) -> None:
            if not undone:
                self._page.message_posted.emit(tr("No stars have been written in this folder."))
                return
            restored = trn("{count:,} file put back as before.", "{count:,} files put back as before.", undone.restored)
            self._page.message_posted.emit(restored)
            if lines := [*undone.failed, *undone.left]:
                Report(self._page, tr("Some files were left alone"), restored, lines).open_once()

        text = tr(
            "That is either the last writing of stars from Photo tools, or all that you gave since opening the "
            "folder, whichever began later. Their files are put back as they were."
        )
        if dialogs.confirm(self._page, tr("Undo the stars last written here?"), text, tr("Undo stars")):
            self._stars.undo_last(done)

    def _learn(self, ratings: Mapping[Path, float], *warnings: str) -> None:
        self._indexer.taste, self._is_learning, self._warnings = ratings, True, warnings
        self._indexer.want("learn", "rank")

    def _written(self, written: Written) -> None:
        kept = sum(bool(rating and not rating.is_ours) for rating in written.after.values())
        ours = sum(bool(rating and rating.is_ours) for rating in written.after.values())
        said = [
            trn(
                "{count:,} picture now holds its suggested stars.",
                "{count:,} pictures now hold their suggested stars.",
                ours,
            )
        ]
        if kept:
            said.append(trn("{count:,} keeps a person's.", "{count:,} keep a person's.", kept))
        self._page.message_posted.emit(" ".join(said))

    def _suggested(self) -> None:
        """No card moves under someone who is at work on them, until all are ranked."""
        if self._page.results_model.listing.score == self.score and self._page.is_at_start:
            self._page.results_model.relist(is_new=True)

    def _finished(self, stage: str) -> None:
        if stage == "rank" and self._is_learning:
            self._is_learning = False
            if count := len(self._indexer.taste):
                learnt = trn(
                    "Suggested stars now follow your taste, learnt from {count:,} picture.",
                    "Suggested stars now follow your taste, learnt from {count:,} pictures.",
                    count,
                )
                self._page.message_posted.emit(" ".join((learnt, *self._warnings)))
