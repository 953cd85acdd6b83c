"""Reads the pages on show in the background, and for Find the others too. Its methods are the UI thread's."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

from PySide6.QtCore import QObject, QTimer, Signal

from desktop_vlm.api.model import reader_device
from desktop_vlm.cancel import Cancel
from desktop_vlm.documents.loader import page_of, text_layer_of
from desktop_vlm.engine import feature_files
from desktop_vlm.errors import Error
from desktop_vlm.language import tr
from desktop_vlm.page import Page, Print
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.pipelines.reader import Reader
from desktop_vlm.progress import unreported
from desktop_vlm.settings import load_settings
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.settings.preferences import Preferences
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.viewer.image_panel import ImagePanel
from desktop_vlm.ui.viewer.text.page_text import PageText, searchable
from desktop_vlm.ui.viewer.viewport import PaneState
from desktop_vlm.worker import specialists


class Privacy(Protocol):
    is_private: bool  # it may become so at any moment


class NoReader(Error):
    def __init__(self) -> None:
        super().__init__(tr("The text reader is not installed, so the print in pictures and scans cannot be read."))


@dataclass(frozen=True)
class _Task:
    state: PaneState
    number: int
    is_shown: bool  # or else only its words are wanted
    cancel: Cancel = field(default_factory=Cancel, compare=False)


class PageReader(QObject):
    changed = Signal()  # a page on show has other text, another page can be searched, or other work is in hand

    def __init__(self, image_panel: ImagePanel, preferences: Preferences, privacy: Callable[[], Privacy]) -> None:
        super().__init__(image_panel)
        self._image_panel, self._privacy = image_panel, privacy
        self.task_queue = TaskQueue(self)
        self.is_searching = False
        self._task: _Task | None = None
        # Not at once: a picture is on show a moment before its conversation, which may be private, has begun.
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self._advance)
        image_panel.refreshed.connect(self._soon.start)
        preferences.watch("script", lambda _: self.read_again())

    @property
    def status(self) -> str:
        """Of the work in hand."""
        if not (task := self._task):
            return ""
        if task.state.count == 1:
            return tr("Reading the print…")
        return tr("Reading page {number:,} of {count:,}", number=task.number, count=task.state.count)

    def search(self, is_searching: bool) -> None:
        self.is_searching = is_searching
        self._soon.start()

    def read_again(self) -> None:
        """With other readers than before."""
        if self._task:
            self._task.cancel.set()
        for state in self._image_panel.states:
            state.forget_text()
            state.searchable.clear()
        self._image_panel.refresh()

    def close(self) -> None:
        self._soon.stop()
        self.task_queue.close()
        if self._task:
            self._task.cancel.set()
        threading.Thread(target=specialists.PROCESS.close, daemon=True).start()  # it waits for a request in hand

    def _wanted(self) -> Iterator[_Task]:
        """The most pressing first."""
        shown = self._image_panel.visible_states()
        yield from (_Task(state, state.number, True) for state in shown if not state.page and not state.is_read)
        for state in dict.fromkeys([*shown, *self._image_panel.states]) if self.is_searching else ():
            onward = (*range(state.number, state.count + 1), *range(1, state.number))
            yield from (_Task(state, number, False) for number in onward if number not in state.searchable)

    def _advance(self) -> None:
        if task := self._task:
            if task not in self._wanted():
                task.cancel.set()
        elif task := next(self._wanted(), None):
            self._task, done = task, partial(self._done, task)
            read = partial(read_print, privacy=self._privacy(), cancel=task.cancel)
            if task.is_shown:
                self.task_queue.run(partial(self._read_shown, task, task.state.whole.picture, read), done, done)
            else:
                self.task_queue.run(partial(_words_of, task, task.state.opened.picture, read), done, done)
        self.changed.emit()

    def _read_shown(self, task: _Task, picture: Picture, read: Callable[..., Page]) -> PageText:
        """On the worker thread."""

        def progressed(so_far: Print) -> None:
            if so_far.lines:
                text = PageText(picture.full_size, None, so_far.lines)
                self.task_queue.post(partial(self._show, task, text, so_far.rotation))

        text = PageText(picture.full_size, read(picture, on_progress=progressed))
        text.prepare()
        return text

    def _show(self, task: _Task, text: PageText | Error, rotation_so_far: int = 0) -> None:
        state = task.state
        if task.cancel.is_set or state.number != task.number:
            return
        state.forget_text()
        if isinstance(text, Error):
            state.fault = text
        else:
            before, state.text = state.rotation, text
            state.found_rotations[task.number] = text.page.rotation if text.page else rotation_so_far
            if text.page and state.rotation and task.number not in state.rotations:
                announce(self._image_panel, tr("The page was on its side or upside down, and is shown upright."))
            if state.rotation != before:
                self._image_panel.refresh()
        self._image_panel.show_marks()
        self.changed.emit()

    def _done(self, task: _Task, outcome: PageText | str | Error) -> None:
        self._task = None
        if not task.cancel.is_set:
            task.state.searchable[task.number] = outcome.searchable if isinstance(outcome, PageText) else outcome
            if task.is_shown and not isinstance(outcome, str):
                self._show(task, outcome)
        self._advance()


def _words_of(task: _Task, opened: Picture, read: Callable[..., Page]) -> str:
    lines = text_layer_of(opened, task.number, task.cancel) if opened.document else ()
    if lines:
        return searchable("\n".join(line.text for line in lines))
    picture = page_of(opened, task.number, task.cancel) if opened.document else opened
    return PageText(picture.full_size, read(picture)).searchable


def read_print(
    picture: Picture,
    privacy: Privacy,
    cancel: Cancel,
    on_progress: Callable[[Print], None] = lambda _: None,
) -> Page:
    from desktop_vlm.pipelines.read import read_page  # here, as the window starts without NumPy

    settings, is_cached = load_settings(), not privacy.is_private
    reader = Reader.installed(settings.script, reader_device(settings.device), is_cached, unreported)
    if not reader and not picture.text_layer:
        raise NoReader
    try:
        return read_page(reader, picture, cancel, on_progress)
    finally:
        if is_cached and privacy.is_private:  # since we began; or its conversation has been deleted
            feature_files.forget([picture.key])
