"""The page on which a job is chosen and set up, beside the earlier ones."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QApplication, QFrame, QScrollArea

from desktop_vlm.errors import Error
from desktop_vlm.folders.request import JobRequest
from desktop_vlm.history.database import Database
from desktop_vlm.language import tr
from desktop_vlm.models.catalogue import reader_for
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.accessibility.shortcuts import shortcut
from desktop_vlm.ui.folders.recent_jobs import RecentJobs
from desktop_vlm.ui.folders.setup.folder_card import FolderCard
from desktop_vlm.ui.folders.setup.job_choices import JOB_KINDS, JobChoices
from desktop_vlm.ui.folders.setup.job_form import JobForm
from desktop_vlm.ui.models.specialist_offers import SpecialistOffers
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.widgets.basic import (
    GAP,
    MARGIN,
    SECTION,
    button,
    column,
    container,
    label,
    order_tabs,
    row,
    set_role,
)
from desktop_vlm.ui.widgets.buttons import tool_button
from desktop_vlm.ui.widgets.cards import toolbar
from desktop_vlm.ui.widgets.controls import frame
from desktop_vlm.wording import size

_WIDEST = 124  # characters, of the form


class SetupPage(QFrame):
    back_requested = Signal()
    choice_requested = Signal()
    open_requested = Signal()  # to look at the pictures and their text, and run nothing
    start_requested = Signal()
    chat_requested = Signal(object)  # the paths of a few pictures

    def __init__(self, database: Database, task_queue: TaskQueue, offers: SpecialistOffers) -> None:
        super().__init__()
        self.setObjectName("page")
        self.setAccessibleName(tr("Start a job on a folder"))
        self._offers, self._is_busy = offers, False
        self.back_button = tool_button("chevron-left", tr("Back"), self.back_requested.emit, text=tr("Back"))
        self.folder, self.jobs, self.recent = FolderCard(), JobChoices(), RecentJobs()
        self.form = JobForm(database, task_queue)
        self.open_button = button(tr("Open"), self.open_requested.emit, "primary")
        self.start_button = button("", self.start_requested.emit)
        self.note, self._scroller = label(), QScrollArea(widgetResizable=True)
        self._lay_out()
        self.folder.choice_requested.connect(self.choice_requested)
        self.folder.chat_requested.connect(self.chat_requested)
        self.jobs.chosen.connect(self._show_job)
        self.jobs.entered.connect(self._begin)
        for part in (self.folder, self.form.keyword_list):
            part.failed.connect(self.show_message)
        for changed in (self.folder.changed, self.form.changed, self.recent.changed, offers.changed):
            changed.connect(self._refresh)
        shortcut(self, "Ctrl+Return", tr("Begin the chosen job"), self._begin)
        self.jobs.cards["captions"].setChecked(True)
        self.folder.show_paths(())

    @property
    def has_scans(self) -> bool:
        """Or may have."""
        return not self.folder.contents or self.folder.contents.has_scans

    def request(self, model: str, script: str) -> JobRequest:
        return self.form.request(self.folder.paths, self.folder.subfolders.isChecked(), model, script)

    def take_focus(self) -> None:
        (self.jobs.cards[self.jobs.key] if self.folder.paths else self.folder.choose_button).setFocus()

    def set_busy(self, is_busy: bool) -> None:
        self._is_busy = is_busy
        self._refresh()

    def show_message(self, message: str | Error = "") -> None:
        usual, reader = tr("Nothing is written into the folder until you have seen what would be."), reader_for("auto")
        if self.form.reads_print and not self.has_scans and self._offers.is_missing(reader.name):
            usual = tr("If a page is a scan, the text reader will be downloaded ({size}).", size=size(reader.size))
        self.note.setText(str(message) or usual)
        set_role(self.note, "fault" if isinstance(message, Error) else "quiet")
        announce(self, str(message), urgent=isinstance(message, Error))

    def _lay_out(self) -> None:
        header = toolbar(self.back_button, label(self.accessibleName(), "heading", wrap=False), None)
        choices = column(label(tr("What do you want to do?"), "section"), self.jobs)
        form = container(column(self.folder, choices, self.form, None, spacing=MARGIN))
        form.setMaximumWidth(_WIDEST * self.fontMetrics().averageCharWidth())
        self._scroller.setObjectName("listing")
        self._scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._scroller.setWidget(
            frame("listing", row(None, form, None, spacing=0, stretch=(1, 1000)), (SECTION, MARGIN))
        )
        self._scroller.verticalScrollBar().rangeChanged.connect(self._follow_focus)
        last = frame("footer", row(self.note, self.start_button, self.open_button, stretch=(1,)), (SECTION, GAP))
        self._side = frame("side", column(self.recent), (1, 0))
        body = row(column(self._scroller, last, spacing=0), self._side, spacing=0, stretch=(5, 2))
        self.setLayout(column(header, body, spacing=0, stretch=(0, 1)))

    def _follow_focus(self) -> None:
        """As the form grows. More options go to the top, so that they are seen to have opened."""
        if (focused := QApplication.focusWidget()) and self.form.isAncestorOf(focused):
            is_fold = focused is self.form.more_button and self.form.more_button.isChecked()
            self._scroller.ensureWidgetVisible(focused, 0, self._scroller.height() // 2 if is_fold else 2 * SECTION)

    def _show_job(self, key: str) -> None:
        kind = JOB_KINDS[key]
        self.form.show_job(kind)
        self.open_button.setVisible(kind.opens)
        self.start_button.setText(kind.start)
        set_role(self.start_button, "" if kind.opens else "primary")

    def _begin(self) -> None:
        (self.open_button if JOB_KINDS[self.jobs.key].opens else self.start_button).click()

    def _refresh(self) -> None:
        self.show_message()
        self._side.setVisible(bool(self.recent.cards))
        for each in (self.start_button, self.open_button):
            each.setEnabled(self.folder.has_pictures and not self._is_busy)
        order_tabs(
            *(self.back_button, *self.folder.controls(), *self.jobs.cards.values(), *self.form.controls()),
            *(self.start_button, self.open_button, *self.recent.controls()),
        )
