"""Finding pictures by what is in them: by words, by another picture, and as copies and bursts."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Cancelled, Error
from desktop_vlm.language import tr, trn
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.folders.listing import Narrowing
from desktop_vlm.ui.folders.photos.indexer import Indexer
from desktop_vlm.ui.folders.review_page import ReviewPage
from desktop_vlm.ui.system.tasks import T, TaskQueue
from desktop_vlm.wording import shown

if TYPE_CHECKING:
    from desktop_vlm.ui.folders.photos.folder_index import FolderIndex, Found

_GROWTH_MS = 1500  # between searches while the index grows, so that the cards can be read meanwhile


class Finder(QObject):
    def __init__(self, page: ReviewPage, indexer: Indexer) -> None:
        super().__init__(page)
        self.looks_inside = True  # or else the search box takes only captions, answers and names
        self._page, self._model, self._indexer = page, page.results_model, indexer
        self._task_queue, self._cancel = TaskQueue(self), Cancel()
        self._is_asking = self._wants_closest = False
        self._printed: set[int] = set()
        self._like: tuple[Narrowing, Path, dict[int, bool]] | None = None  # with the similar ones, so far
        self._grouping: Narrowing | None = None
        self._remarks: dict[int, tuple[str, bool]] = {}  # on the pictures of that
        self._growth = QTimer(self, singleShot=True, interval=_GROWTH_MS)
        self._growth.timeout.connect(self._ask_again)
        indexer.grew.connect(lambda: None if self._growth.isActive() else self._growth.start())
        indexer.finished.connect(lambda stage: self._ask_again() if stage in ("load", "grow", "read") else None)
        indexer.grouped.connect(self._show_groups)
        page.opened.connect(lambda: self._remarks.clear())

    @property
    def is_busy(self) -> bool:
        """More may yet be found."""
        narrowing = self._model.listing.narrowing
        if narrowing and narrowing is self._grouping:
            return self._indexer.is_due("group") and not self._indexer.is_paused
        return bool(self._words or self._liked) and (self._is_asking or self._indexer.is_growing)

    @property
    def can_show_closest(self) -> bool:
        return bool(self._words and self._indexer.index and not self._wants_closest)

    @property
    def shows_groups(self) -> bool:
        return bool(self._grouping and self._model.listing.narrowing is self._grouping)

    def remark(self, picture: int) -> tuple[str, bool]:
        """Why it is on show, and whether it is the best of its group."""
        if (narrowing := self._model.listing.narrowing) and narrowing.groups:  # also while a group is compared
            return self._remarks.get(picture, ("", False))
        if (liked := self._liked) and not liked[1].get(picture, True):
            return tr("Less alike"), False
        return tr("In the print") if self._model.listing.printed and picture in self._printed else "", False

    def search(self, wants_closest: bool = False) -> None:
        """For what is in the search box."""
        self._wants_closest = wants_closest
        if self._words:
            self._indexer.begin()
        else:
            self._model.show(found=None, printed=())
        self._ask()

    def show_like(self, path: Path, picture: int | None = None) -> None:
        """`picture` is its id, if it is in the job."""
        own, found = [picture] if picture is not None else [], dict[int, bool]()
        narrowing = Narrowing(tr("Like {name}", name=shown(path.name)), lambda _: [*own, *found], is_ordered=True)
        self._like = (narrowing, path, found)
        self._page.show_all(narrowing)
        self._indexer.begin()
        self._ask()

    def show_groups(self) -> None:
        none = tr("No two pictures here are copies of each other, or frames of one burst.")
        self._grouping, self._remarks = Narrowing(tr("Copies and bursts"), lambda _: (), True, none), {}
        self._page.show_all(self._grouping)
        self._page.show_view(self._page.grid)
        self._indexer.want("group")

    def select_lesser(self) -> None:
        self._page.selection.choose(picture for picture, (_, is_best) in self._remarks.items() if not is_best)

    def comparable(self) -> list[int]:
        """The selection, or else the group of the current picture."""
        selected, groups = self._page.selection.pictures, self._grouping.groups if self._grouping else {}
        if len(selected) == 1 and self.shows_groups and selected[0] in groups:
            return [picture for picture, group in groups.items() if group == groups[selected[0]]]
        return selected if len(selected) > 1 else []

    def close(self) -> None:
        self._cancel.set()
        self._task_queue.close()

    @property
    def _words(self) -> str:
        return self._model.view.search if self.looks_inside else ""

    @property
    def _liked(self) -> tuple[Path, dict[int, bool]] | None:
        return self._like[1:] if self._like and self._like[0] is self._model.listing.narrowing else None

    def _ask_again(self) -> None:
        self._growth.start() if self._is_asking else self._ask()

    def _ask(self) -> None:
        self._cancel.set()
        self._cancel, self._is_asking = Cancel(), False
        self._growth.stop()
        if liked := self._liked:
            path, found = liked
            self._run(lambda index, cancel: index.similar(path, cancel), partial(self._show_similar, found))
        if words := self._words:
            wants_closest = self._wants_closest
            self._run(
                lambda index, cancel: index.search(words, cancel, wants_closest), partial(self._show_found, words)
            )
        self._page.show_hint()

    def _run(self, work: "Callable[[FolderIndex, Cancel], T]", done: Callable[[T], None]) -> None:
        def finish(outcome: T | Error) -> None:
            if cancel.is_set or job != self._model.job:
                return
            self._is_asking = False
            if not isinstance(outcome, Error):
                done(outcome)
            elif not isinstance(outcome, Cancelled):
                self._like = None  # or the fault would be told again each time that the index grows
                self._page.failed.emit(outcome)
            self._model.after_saving(lambda: None, lambda _: self._page.show_hint())  # once they have been listed

        def task(index: "FolderIndex") -> T:
            cancel.check()
            return work(index, cancel)

        cancel, job = self._cancel, self._model.job
        if index := self._indexer.index:
            self._is_asking = True
            self._task_queue.run(partial(task, index), finish, finish)

    def _show_found(self, words: str, found: "Found") -> None:
        if words == self._words:
            self._printed = set(found.printed)
            self._model.show(self._page.is_at_start, found=found.shown, printed=found.printed)

    def _show_similar(self, found: dict[int, bool], similar: dict[int, bool]) -> None:
        if [*found] != [*similar]:
            found.clear()
            found.update(similar)
            self._model.relist(self._page.is_at_start)

    def _show_groups(self, groups: list[tuple[str, list[int]]]) -> None:
        if not (self._grouping and self.shows_groups):
            return
        pictures, self._remarks = [picture for _, group in groups for picture in group], {}
        for kind, group in groups:
            is_burst, count = kind == "burst", len(group)
            self._remarks |= dict.fromkeys(group, (tr("Same burst") if is_burst else tr("Copy"), False))
            best = tr("Best of {count:,}", count=count) if is_burst else tr("Best copy")
            self._remarks |= dict.fromkeys(group[:1], (best, True))
        places = {picture: place for place, (_, group) in enumerate(groups) for picture in group}
        self._grouping = replace(self._grouping, pick=lambda _: pictures, groups=places)
        self._page.narrow(self._grouping)
        announce(
            self._page,
            trn(
                "{count:,} group, with its best picture first.",
                "{count:,} groups, each with its best picture first.",
                len(groups),
            ),
        )
