"""Looking at a folder's pictures in the background, a stage at a time. Its methods and signals are the UI thread's."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

from PySide6.QtCore import QObject, Signal

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Error
from desktop_vlm.progress import Progress
from desktop_vlm.ui.settings.preferences import Preferences
from desktop_vlm.ui.system.tasks import Heartbeat, TaskQueue, YieldingCancel

if TYPE_CHECKING:
    from desktop_vlm.ui.folders.photos.folder_index import FolderIndex, Suggestion

Stage = Literal["load", "learn", "rank", "grow", "group", "read"]  # the most pressing first
_SEARCHING: set[Stage] = {"load", "grow", "read"}


@dataclass(eq=False)
class _Folder:
    is_private: bool
    due: set[Stage] = field(default_factory=set)
    asked: set[Stage] = field(default_factory=set)  # ever
    index: "FolderIndex | None" = None  # set on the worker thread


class _Missing(Error):
    """The embedder is not installed."""


class Indexer(QObject):
    """A stage that is interrupted is begun again, which costs little since what it had done is kept."""

    changed = Signal()  # `stage`, `done` or `is_paused`
    grew = Signal()  # a search may find more
    suggested = Signal()  # more of `suggestions` are there
    grouped = Signal(object)  # as `FolderIndex.groups` gives them
    finished = Signal(str)  # a Stage
    failed = Signal(object)  # Error

    def __init__(self, preferences: Preferences, parent: QObject) -> None:
        super().__init__(parent)
        self.stage: Stage | None = None
        self.done = self.total = 0
        self.is_paused = False
        self.suggestions: dict[int, Suggestion] = {}
        self.taste: Mapping[Path, float] = {}
        self.scorer: Path | None = None
        self._preferences, self._task_queue, self._cancel = preferences, TaskQueue(self), Cancel()
        self._heartbeat = Heartbeat(self._task_queue)
        self._paths: Mapping[int, Path] | None = None
        self._folder = _Folder(is_private=True)
        preferences.watch("is_private", self._follow_privacy)
        preferences.watch("script", lambda _: self.want("read") if self.has_begun else None)

    @property
    def index(self) -> "FolderIndex | None":
        return self._folder.index

    @property
    def has_begun(self) -> bool:
        return bool(self._folder.asked)

    @property
    def is_growing(self) -> bool:
        return bool(self._folder.due & _SEARCHING) and not self.is_paused

    def is_due(self, stage: Stage) -> bool:
        return stage in self._folder.due

    def was_asked(self, stage: Stage) -> bool:
        return stage in self._folder.asked

    def reset(self) -> None:
        """For another folder."""
        self._folder, self._paths = _Folder(self._preferences.current.is_private), None
        self.suggestions, self.taste, self.scorer, self.is_paused = {}, {}, None, False
        self._restart()

    def take(self, paths: Mapping[int, Path]) -> None:
        """The folder's pictures, which may have changed."""
        self._paths = paths
        self.retry()

    def retry(self) -> None:
        self._folder.due |= self._folder.asked - {"learn", "group"}
        self._restart()

    def drop_index(self) -> None:
        """The embedder has been removed."""
        if self.index:
            self._folder = _Folder(self._folder.is_private, asked=self._folder.asked)
            self.taste, self.scorer = {}, None
            self._restart()

    def begin(self) -> None:
        """Unless that has been."""
        if not self.has_begun:
            self.want()

    def want(self, *stages: Stage) -> None:
        folder = self._folder
        folder.due |= {*stages, *(_SEARCHING - folder.asked)}
        folder.asked |= folder.due
        self.is_paused = False
        if self.stage in stages or self.stage != self._most_pressing():
            self._restart()

    def pause(self, is_paused: bool) -> None:
        self.is_paused = is_paused
        self._restart()

    def close(self) -> None:
        self._cancel.set()
        self._task_queue.close()

    def _follow_privacy(self, is_private: bool) -> None:
        """What was seen in private stays off the disk afterwards too, until another folder is opened."""
        former = self._folder
        if is_private and not former.is_private:
            if former.index:
                former.index.stop_saving()
            former.is_private = True
            self._restart()

    def _most_pressing(self) -> Stage | None:
        return next((stage for stage in get_args(Stage) if stage in self._folder.due), None)

    def _restart(self) -> None:
        def finish(outcome: object) -> None:
            if cancel.is_set or not stage:
                return
            if isinstance(outcome, Error):
                self._give_up(stage, outcome)
            else:
                self._folder.due.discard(stage)
            self._restart()
            if not isinstance(outcome, Error):
                if stage == "group":
                    self.grouped.emit(outcome)
                self.finished.emit(stage)
            self.grew.emit()

        self._cancel.set()
        self._cancel = cancel = YieldingCancel(self._heartbeat)
        self.stage = stage = self._most_pressing()
        self.done = self.total = 0
        if stage and self._paths is not None and not self.is_paused:
            self._task_queue.run(self._work(stage, self._paths, cancel), finish, finish)
        self.changed.emit()

    def _give_up(self, stage: Stage, error: Error) -> None:
        self._folder.due -= set(get_args(Stage)) if stage in ("load", "grow") else {stage}
        if stage in ("learn", "rank") and (self.taste or self.scorer):  # back to the usual suggestions
            self.taste, self.scorer = {}, None
            self._folder.due |= {"learn", "rank"}
        if not isinstance(error, _Missing):
            self.failed.emit(error)

    def _work(self, stage: Stage, paths: Mapping[int, Path], cancel: Cancel) -> Callable[[], object]:
        folder, settings, scorer, taste = self._folder, self._preferences.current, self.scorer, self.taste

        def post(call: Callable[..., None], *values: object) -> None:
            self._task_queue.post(lambda: None if cancel.is_set else call(*values))

        def work() -> object:
            from desktop_vlm.ui.folders.photos.folder_index import FolderIndex  # the window starts without NumPy

            cancel.check()
            folder.index = folder.index or FolderIndex.installed(settings, folder.is_private, self._report)
            if not (index := folder.index):
                raise _Missing("")
            if folder.is_private:
                index.stop_saving()
            progress = partial(post, self._progressed)
            stages: dict[Stage, Callable[[], object]] = {
                "load": partial(index.load, paths, cancel),
                "learn": partial(index.use_scorer, scorer, taste, cancel, progress),
                "rank": partial(index.rank, cancel, progress, partial(post, self._suggest)),
                "grow": partial(index.grow, cancel, progress),
                "group": partial(index.groups, cancel, progress),
                "read": partial(index.read_print, settings.script, cancel, progress),
            }
            return stages[stage]()

        return work

    def _report(self, progress: Progress) -> None:
        if progress.stage == "warning":
            self._task_queue.post(partial(self.failed.emit, Error(progress.note)))

    def _progressed(self, done: int, total: int) -> None:
        self.done, self.total = done, total
        self.changed.emit()
        self.grew.emit()

    def _suggest(self, suggestions: "dict[int, Suggestion]") -> None:
        self.suggestions.update(suggestions)
        self.suggested.emit()
