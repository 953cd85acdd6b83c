"""Choosing a list of one's own for tags to be taken from."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from desktop_vlm.language import tr, trn
from desktop_vlm.pipelines.keywords.lists import read_list
from desktop_vlm.pipelines.keywords.vocabulary import vocabulary_of
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.widgets import dialogs
from desktop_vlm.ui.widgets.basic import button, label, row
from desktop_vlm.wording import shown

_BUILT_IN = tr("Tags come from the app’s list of everyday things and scenes.")


class KeywordList(QWidget):
    changed = Signal()
    failed = Signal(object)  # Error

    def __init__(self, task_queue: TaskQueue) -> None:
        super().__init__()
        self._task_queue = task_queue
        self.keywords = ""  # as JobRequest takes them
        self.about = label(_BUILT_IN, "quiet")
        self.choose_button = button(tr("Use my own list…"), self._choose)
        self.choose_button.setToolTip(formats := tr("A text file: one keyword a line, or as Lightroom exports them"))
        self.choose_button.setAccessibleDescription(formats)
        self.drop_button = button(tr("Use the app’s list"), lambda: self._take("", _BUILT_IN), "quiet")
        self.setLayout(row(self.about, self.drop_button, self.choose_button, stretch=(1,)))
        self.drop_button.hide()

    def controls(self) -> list[QWidget]:
        return [self.drop_button, self.choose_button]

    def _choose(self) -> None:
        def work(file: Path) -> tuple[str, str]:
            count = len(vocabulary_of(keywords := read_list(file)).keywords)
            return keywords, trn(
                "Tags come from the {count:,} keyword in {file}.",
                "Tags come from the {count:,} keywords in {file}.",
                count,
                file=shown(file.name),
            )

        dialog = QFileDialog(self, tr("Choose a list of keywords"), str(Path.home()))
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
        if file := dialogs.chosen(dialog):
            self._task_queue.run(lambda: work(file), lambda found: self._take(*found), self.failed.emit)

    def _take(self, keywords: str, about: str) -> None:
        self.keywords = keywords
        self.about.setText(about)
        self.choose_button.setFocus()
        self.drop_button.setVisible(bool(keywords))
        announce(self, about)
        self.changed.emit()
