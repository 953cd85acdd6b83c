"""The folder that a job is for, and how many pictures it has."""

from dataclasses import dataclass, field
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QWidget

from desktop_vlm.cancel import Cancel
from desktop_vlm.folders.left_out import LeftOut
from desktop_vlm.folders.scan import NoPictures, find_pictures
from desktop_vlm.language import tr, trn
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.folders.results_model import title_of_paths
from desktop_vlm.ui.folders.setup.needs import is_scan
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.viewer.image_loading import MAX_AT_ONCE
from desktop_vlm.ui.widgets.basic import MARGIN, TIGHT, FlowLayout, button, column, container, label, row
from desktop_vlm.ui.widgets.controls import CheckBox, line
from desktop_vlm.ui.widgets.icons import IconView
from desktop_vlm.wording import whole_characters


@dataclass
class Contents:
    count: int = 0
    few: list[str] = field(default_factory=list)  # the first, as many as a conversation takes
    has_scans: bool = False
    fault: str = ""
    left_out: LeftOut = field(default_factory=LeftOut)


def _look(paths: tuple[Path, ...], recursive: bool, cancel: Cancel) -> Contents:
    found = Contents()
    for path, fault in find_pictures(paths, recursive, left_out=found.left_out):
        cancel.check()
        if not fault:
            found.count += 1
            found.has_scans |= is_scan(path)
            found.few += [str(path)] * (found.count <= MAX_AT_ONCE)
        elif not (found.fault or isinstance(fault, NoPictures)):
            found.fault = str(fault)
    return found


class FolderCard(QFrame):
    changed = Signal()
    choice_requested = Signal()
    chat_requested = Signal(object)  # the paths of a few pictures
    failed = Signal(object)  # Error

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")
        self.paths: tuple[Path, ...] = ()
        self.contents: Contents | None = None  # until they have been counted
        self._counter, self._counting = TaskQueue(self), Cancel()
        self.name, self.where, self.count, self.left_out = line("name"), line("quiet"), label(), label("", "quiet")
        self.choose_button = button(tr("Choose a folder…"), self.choice_requested.emit)
        self.subfolders = CheckBox(tr("Include subfolders"))
        self.chat_button = button(tr("Talk about them instead"), self._chat, "quiet")
        top = row(column(self.name, self.where, spacing=0), self.choose_button, stretch=(1,))
        options = container(FlowLayout(None, self.chat_button, self.subfolders, spacing=MARGIN))
        words = column(top, row(self.count, options, stretch=(2, 3)), self.left_out, spacing=TIGHT)
        tile = column(IconView("folder-open", "accent", lines=3.2, is_on_tile=True), None)
        self.setLayout(row(tile, words, margin=MARGIN - TIGHT, spacing=MARGIN - TIGHT, stretch=(0, 1)))
        self.subfolders.toggled.connect(self._count)

    @property
    def has_pictures(self) -> bool:
        """Or may have."""
        return bool(self.paths) and (not self.contents or self.contents.count > 0)

    def show_paths(self, paths: tuple[Path, ...]) -> None:
        self.paths = paths
        self.name.setText(title_of_paths(paths) if paths else tr("No folder yet"))
        none = tr("Drop one here, or choose one.")
        self.where.setText(whole_characters(paths[0].absolute().parent) if paths else none)
        self._count()

    def controls(self) -> list[QWidget]:
        return [self.choose_button, self.chat_button, self.subfolders]

    def shut_down(self) -> None:
        self._counting.set()
        self._counter.close()

    def _chat(self) -> None:
        if self.contents:
            self.chat_requested.emit(self.contents.few)

    def _count(self) -> None:
        self._counting.set()
        self._counting = cancel = Cancel()
        paths, recursive, self.contents = self.paths, self.subfolders.isChecked(), None
        self.count.setText(tr("Counting pictures…") if paths else "")
        self.chat_button.hide()
        self.left_out.hide()
        self.changed.emit()
        if paths:
            self._counter.run(
                lambda: _look(paths, recursive, cancel),
                lambda found: None if cancel.is_set else self._show(found),
                lambda error: None if cancel.is_set else self.failed.emit(error),
            )

    def _show(self, found: Contents) -> None:
        self.contents, count = found, found.count
        is_deep = self.subfolders.isChecked()
        none = tr("No pictures here.") if is_deep else tr("No pictures here. They may be in subfolders.")
        self.count.setText(trn("{count:,} picture", "{count:,} pictures", count) if count else found.fault or none)
        self.left_out.setText("\n".join(found.left_out.sentences()))
        self.left_out.setVisible(bool(found.left_out.count))
        announce(self, " ".join(filter(None, (self.count.text(), *found.left_out.sentences(most_names=1)))))
        self.chat_button.setVisible(0 < count <= MAX_AT_ONCE)
        self.changed.emit()
