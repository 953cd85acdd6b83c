"""How far the work in the background is, for the foot of the page."""

from PySide6.QtWidgets import QWidget

from desktop_vlm.language import tr
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.accessibility.status_announcer import ProgressThrottle
from desktop_vlm.ui.folders.photos.indexer import Indexer
from desktop_vlm.ui.folders.photos.stars import Stars
from desktop_vlm.ui.widgets.basic import ProgressBar, button, label, row


class WorkStatus(QWidget):
    def __init__(self, indexer: Indexer, stars: Stars) -> None:
        super().__init__()
        self._indexer, self._stars = indexer, stars
        self.text, self._bar = label("", "quiet", wrap=False), ProgressBar()
        self._bar.setFixedWidth(80)
        self._bar.setAccessibleName(tr("Progress of looking at the pictures"))
        self.button = button("", lambda: indexer.pause(not indexer.is_paused), "quiet")
        self.setLayout(row(self._bar, self.text, self.button))
        self.setFocusProxy(self.button)
        self._spoken = ProgressThrottle(self, lambda text: announce(self, text) if self.isVisible() else None)
        indexer.changed.connect(self._show)
        indexer.finished.connect(self._finished)
        stars.progressed.connect(self._show)
        self.hide()

    def _show(self) -> None:
        indexer, (saved, unsaved) = self._indexer, self._stars.progress
        done, total = (saved, unsaved) if unsaved else (indexer.done, indexer.total)
        text = tr("Saving stars: {done:,} of {total:,}", done=done, total=total) if unsaved else self._words()
        self.text.setText(text)
        self._bar.setVisible(bool(unsaved) or not indexer.is_paused)
        self._bar.setMaximum(total)
        self._bar.setValue(done)
        self.button.setVisible(not unsaved)
        self.button.setText(tr("Go on") if indexer.is_paused else tr("Pause"))
        self.button.setAccessibleName(
            tr("Go on looking at the pictures") if indexer.is_paused else tr("Pause looking at the pictures")
        )
        self.setVisible(bool(text))
        if text:
            self._spoken.note(text, str(indexer.stage), done, total)
        else:
            self._spoken.end()

    def _finished(self, stage: str) -> None:
        if stage == "grow" and self.isVisible() and self._spoken.end():
            announce(self, tr("Every picture can now be searched."))

    def _words(self) -> str:
        stage, done, total = self._indexer.stage, self._indexer.done, self._indexer.total
        if not stage:
            return ""
        if self._indexer.is_paused:
            return tr("Not all pictures can be searched yet")
        if stage == "learn":
            return tr("Learning your taste…") if self._indexer.taste else tr("Looking at the pictures…")
        if not total:
            return tr("Looking at the pictures…")
        if stage == "group":
            return tr("Comparing pictures: {done:,} of {total:,}", done=done, total=total)
        if stage == "read":
            return tr("Reading the print in pictures: {done:,} of {total:,}", done=done, total=total)
        return tr("Looking at the pictures: {done:,} of {total:,}", done=done, total=total)
