"""Puts search by meaning, stars, ranking and groups on the review page."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QFileDialog, QWidget

from desktop_vlm.folders.jobs import Job
from desktop_vlm.folders.ratings import REJECTED
from desktop_vlm.language import tr, translated, trn
from desktop_vlm.models.catalogue import EMBEDDER, READER
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.folders.empty_state import Hint, nothing_for
from desktop_vlm.ui.folders.filter_bar import Filter, Order
from desktop_vlm.ui.folders.job_runner import JobRunner, is_on_battery
from desktop_vlm.ui.folders.painting import Marks
from desktop_vlm.ui.folders.photos.finder import Finder
from desktop_vlm.ui.folders.photos.indexer import Indexer
from desktop_vlm.ui.folders.photos.stars import Stars, title_of_stars
from desktop_vlm.ui.folders.photos.suggesting import Suggesting
from desktop_vlm.ui.folders.photos.work_status import WorkStatus
from desktop_vlm.ui.folders.review_header import is_of_photos
from desktop_vlm.ui.folders.review_page import ReviewPage
from desktop_vlm.ui.models.specialist_offers import GetButton, SpecialistOffers
from desktop_vlm.ui.settings.preferences import Preferences
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.widgets import dialogs
from desktop_vlm.ui.widgets.basic import container, row

_MANY = 200  # pictures. One stray key must not give more than this a file each
_CANNOT_SEARCH = tr("Pictures cannot yet be searched by what they show.")
_CANNOT_RANK = tr("Stars cannot yet be suggested.")
_CANNOT_GROUP = tr("Copies and bursts cannot yet be found.")


class PhotoLibrary(QObject):
    """Photos are looked at as soon as their page opens. Any other folder waits until it is searched or ranked."""

    def __init__(self, page: ReviewPage, runner: JobRunner, preferences: Preferences, offers: SpecialistOffers) -> None:
        super().__init__(page)
        self._page, self._runner, self._preferences, self._offers = page, runner, preferences, offers
        self._model, self._task_queue = page.results_model, TaskQueue(self)
        self.indexer, self.stars = Indexer(preferences, self), Stars(self)
        self.finder, self.suggesting = Finder(page, self.indexer), Suggesting(page, self.indexer, self.stars)
        self.status, self.get_button = WorkStatus(self.indexer, self.stars), GetButton(offers, EMBEDDER)
        self._paths: Mapping[int, Path] | None = None
        page.footer.add(self.status)
        self._getting = container(row(self.get_button))  # the button shows and hides itself
        self._getting.setFocusProxy(self.get_button)
        page.footer.add(self._getting)
        page.grid.marks = page.table.marks = self._marks
        page.hint = self._hint
        self._add_choices()
        self._add_menus()
        self._connect()

    def may_close(self) -> bool:
        text = tr("Those that have not been saved yet would be lost.")
        return self.stars.flush() or dialogs.confirm(self._page, tr("Stars are still being saved"), text, tr("Close"))

    def give_stars(self, count: int) -> None:
        """To the selection."""
        if not (self._takes_stars() and (pictures := self._page.selection.pictures)):
            return
        if len(pictures) > _MANY:
            heading = trn(
                "Change the stars of {count:,} picture?", "Change the stars of {count:,} pictures?", len(pictures)
            )
            text = tr("Each keeps its stars in an XMP file beside it. This can be undone.")
            if not dialogs.confirm(self._page, heading, text, tr("Change the stars")):
                return
        self._page.undo_stack.push(command := self.stars.command(pictures, count))
        announce(self._page, command.text())

    def _connect(self) -> None:
        page = self._page
        page.opened.connect(self._open)
        page.refreshed.connect(self._list_pictures)
        page.counted.connect(lambda total: self._list_pictures() if self._paths and total != len(self._paths) else None)
        page.closing.connect(self._close)
        page.filter_bar.searched.connect(self._search)
        page.filter_bar.order.currentIndexChanged.connect(self._follow_choices)
        page.filter_bar.only.currentIndexChanged.connect(self._follow_choices)
        for view in (page.grid, page.table):
            view.stars_given.connect(self.give_stars)
            self.stars.changed.connect(view.repaint_soon)
            self.indexer.suggested.connect(view.repaint_soon)
        self.indexer.suggested.connect(page.footer.explain_suggestions)
        self.stars.read.connect(self._relist)
        self.stars.failed.connect(page.failed)
        self.indexer.failed.connect(page.failed)
        self.indexer.changed.connect(page.show_hint)
        self.indexer.finished.connect(lambda stage: self._relist() if stage == "rank" else None)
        self._offers.changed.connect(self._follow_model)
        self._runner.ended.connect(self._job_ended)
        self._follow_model()

    def _add_choices(self) -> None:
        bar, own = self._page.filter_bar, self.stars.own
        none = tr("To give stars, select pictures and press 1 to 5.")

        def at_least(least: int) -> Filter:
            title = tr("Only 5 stars") if least == 5 else trn("{count} star or more", "{count} stars or more", least)
            return Filter(title, lambda picture: own(picture) >= least, none)

        self._suggested = Filter(tr("Suggested 4 or 5 stars"), lambda picture: self.suggesting.stars(picture) >= 4)
        unrated = Filter(tr("Without your stars"), lambda picture: not own(picture), tr("Every picture has its stars."))
        rejected = Filter(
            tr("Only rejected"),
            lambda picture: own(picture) == REJECTED,
            tr("X marks a picture as rejected. It is not deleted."),
        )
        bar.more_filters += [*map(at_least, range(5, 0, -1)), unrated, rejected, self._suggested]
        self._best_first = Order(tr("Best first"), self.suggesting.score)
        bar.more_orders += [self._best_first, Order(tr("Your stars first"), own)]

    def _add_menus(self) -> None:
        page, finder, suggesting, indexer = self._page, self.finder, self.suggesting, self.indexer
        searching, ranking = partial(self._needing, _CANNOT_SEARCH), partial(self._needing, _CANNOT_RANK)
        page.menu.add("photos", tr("More like this"), searching(self._show_like), "Ctrl+M", lambda: page.current_row)
        for count in (5, 4, 3, 2, 1, 0):
            text, give = title_of_stars(count), partial(self.give_stars, count)
            page.menu.add("photos", text, give, str(count), self._takes_stars, under=tr("Stars"), binds=False)
        reject, compare = partial(self.give_stars, REJECTED), lambda: page.compare(finder.comparable())
        for key, text, act, when in (
            ("X", tr("Mark as rejected"), reject, self._takes_stars),
            ("C", tr("Compare side by side"), compare, finder.comparable),
            ("Z", tr("Enlarge, or shrink again"), page.grid.toggle_large, page.grid.isVisible),
        ):
            page.menu.add("photos", text, act, key, when, binds=False)
            _bind(page.grid, key, text, act, when)
        page.menu.add("select", tr("Select all but the best"), finder.select_lesser, when=lambda: finder.shows_groups)
        add = page.tools_menu.add
        add("open", tr("Copies and bursts"), self._needing(_CANNOT_GROUP, finder.show_groups), "Ctrl+Shift+U")
        add("open", tr("Find pictures like a file…"), searching(self._choose_like))
        add("open", tr("Search only captions and names"), self._switch_search, when=lambda: finder.looks_inside)
        add("open", tr("Search inside the pictures too"), self._switch_search, when=lambda: not finder.looks_inside)
        add("photos", tr("Suggest stars, best first"), ranking(self._show_best), "Ctrl+Shift+S")
        add("photos", tr("Learn my taste"), ranking(suggesting.learn), "Ctrl+Shift+Y")
        add("photos", tr("Learn from a table of ratings…"), ranking(suggesting.learn_from_table))
        add("photos", tr("Use a scorer of my own…"), ranking(suggesting.choose_scorer))
        add(
            "photos",
            tr("Back to the usual suggestions"),
            suggesting.forget_taste,
            when=lambda: indexer.taste or indexer.scorer,
        )
        add("job", tr("Write suggested stars…"), ranking(suggesting.write))
        add("job", tr("Write my stars inside the pictures…"), suggesting.write_own_inside)
        add("job", tr("Undo written stars…"), suggesting.undo_writes)

    def _needing(self, reason: str, act: Callable[[], None]) -> Callable[[], None]:
        return lambda: self._offers.require(EMBEDDER, reason) if self._offers.is_missing(EMBEDDER) else act()

    def _takes_stars(self) -> bool:
        """In a table of fields, a figure is more likely meant for a cell."""
        return self._paths is not None and bool(self._page.selection) and not self._page.has_fields

    def _is_of_photos(self) -> bool:
        return is_of_photos(self._model.questions)

    def _open(self, job: Job) -> None:
        self._paths = None
        self._getting.setVisible(self._is_of_photos())
        self.indexer.reset()
        self.stars.reset(job)
        self.suggesting.reset()
        self._list_pictures()

    def _list_pictures(self) -> None:
        def work(job: Job) -> tuple[dict[int, Path], bool]:
            return job.results.paths(), spares_battery and is_on_battery()

        def done(found: tuple[dict[int, Path], bool]) -> None:
            if job != self._model.job:
                return
            paths, must_spare = found
            self._paths = self.suggesting.paths = paths
            self.stars.take(paths)
            self.indexer.take(paths)
            if self._is_of_photos() and not (self._runner.job or must_spare or self.indexer.is_paused):
                self.suggesting.begin()

        spares_battery = self._preferences.current.pauses_on_battery
        if job := self._model.job:
            self._task_queue.run(partial(work, job), done, self._page.failed.emit)

    def _job_ended(self, job: Job, _: object, is_finished: bool) -> None:
        if is_finished and job == self._model.job and self._is_of_photos() and not self.indexer.was_asked("rank"):
            self._list_pictures()

    def _close(self) -> None:
        for part in (self._task_queue, self.indexer, self.stars, self.finder):
            part.close()

    def _follow_model(self) -> None:
        self._page.filter_bar.show_reach(self.finder.looks_inside and not self._offers.is_missing(EMBEDDER))
        if self._offers.is_missing(EMBEDDER):
            self.indexer.drop_index()
        elif not self.indexer.index:
            self.indexer.retry()

    def _follow_choices(self) -> None:
        bar = self._page.filter_bar
        if bar.order.value is self._best_first or bar.only.value is self._suggested:
            self.suggesting.begin()
            if self._offers.is_missing(EMBEDDER):
                self._offers.require(EMBEDDER, _CANNOT_RANK)

    def _search(self) -> None:
        if self._model.view.search and self._offers.is_missing(EMBEDDER):
            self._offers.offer(EMBEDDER, _CANNOT_SEARCH)
        self.finder.search()

    def _switch_search(self) -> None:
        self.finder.looks_inside = not self.finder.looks_inside
        self._follow_model()
        self.finder.search()

    def _relist(self) -> None:
        if self._model.listing.keeps or self._model.listing.score:
            self._model.relist(self._page.is_at_start)

    def _show_best(self) -> None:
        self.suggesting.begin()
        self._page.filter_bar.order.choose(self._best_first)

    def _show_like(self) -> None:
        if current := self._page.current_row:
            self.finder.show_like(current.path, current.id)

    def _choose_like(self) -> None:
        dialog = QFileDialog(self._page, tr("Choose a picture to search by"), str(Path.home()))
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
        if path := dialogs.chosen(dialog):
            self.finder.show_like(path)

    def _marks(self, picture: int) -> Marks:
        remark, is_best = self.finder.remark(picture)
        found = self.indexer.suggestions.get(picture)
        advice = " ".join(map(translated, found.advice)) if found else ""
        return Marks(self.stars.own(picture), self.suggesting.stars(picture), remark, is_best, advice)

    def _hint(self) -> Hint | None:
        listing = self._model.listing
        is_ranking = self._page.filter_bar.only.value is self._suggested and self.indexer.is_due("rank")
        if (self.finder.is_busy or is_ranking) and not self._offers.is_missing(EMBEDDER):
            return Hint(
                "scan-search",
                tr("Looking at the pictures…"),
                tr("What is found will show here as it comes."),
                is_passing=True,
            )
        if listing.keeps and not self.stars.is_read:
            return Hint("star", tr("Reading your stars…"), is_passing=True)
        if not listing.view.search:
            return None
        heading = nothing_for(listing)
        if self._offers.is_missing(EMBEDDER):
            text: str = tr(
                "Captions, answers and names were searched. With one more model, so are the pictures themselves."
            )
            return Hint("search-x", heading, text, self.get_button.text(), self.get_button.click)
        if self.finder.can_show_closest:
            text = tr("Try fewer words, or say what the picture shows, such as “a dog on a beach”.")
            if self._offers.is_missing(READER):
                text += "\n" + tr("To search the print in pictures too, get the text reader in File ▸ Models.")
            return Hint("search-x", heading, text, tr("Show the closest pictures"), partial(self.finder.search, True))
        return None


def _bind(view: QWidget, key: str, name: str, act: Callable[[], object], when: Callable[[], object]) -> None:
    """A bare letter, which must work only while the pictures themselves have the focus."""
    made = QShortcut(QKeySequence(key), view, context=Qt.ShortcutContext.WidgetShortcut, autoRepeat=False)
    made.setWhatsThis(name)
    made.activated.connect(lambda: act() if when() else None)
