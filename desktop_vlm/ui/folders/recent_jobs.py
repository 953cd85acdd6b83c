"""Earlier jobs, to resume or to look at again."""

from functools import partial

from PySide6.QtCore import QDateTime, QLocale, Qt, Signal
from PySide6.QtWidgets import QFrame, QPushButton, QScrollArea, QWidget

from desktop_vlm.folders.jobs import Job, Summary
from desktop_vlm.language import tr
from desktop_vlm.ui.folders.results_model import status_of, title_of_paths, title_of_question
from desktop_vlm.ui.widgets.basic import MARGIN, button, column, label, row
from desktop_vlm.ui.widgets.controls import frame

_AT_ONCE = 20
_RESUME, _REVIEW, _FORGET = "Resume", "Review", "Forget…"  # not translated: the names of actions


class JobCard(QFrame):
    def __init__(self, summary: Summary, is_running: bool, recent: "RecentJobs") -> None:
        super().__init__()
        self.setObjectName("card")
        job, name = summary.job, title_of_paths(summary.job.request.paths)
        asked = "  ·  ".join(map(title_of_question, job.request.questions))
        # Translators: a date and time, in the letters of Qt's QLocale.toString.
        when = QLocale().toString(QDateTime.fromSecsSinceEpoch(int(summary.created)), tr("d MMM yyyy, HH:mm"))
        self.state = label(tr("Running") if is_running else status_of(summary))
        self.buttons: dict[str, QPushButton] = {}
        for action, text, spoken, role in (
            (_RESUME, tr("Resume"), tr("Resume {name}, {when}", name=name, when=when), ""),
            (_REVIEW, tr("Review"), tr("Review {name}, {when}", name=name, when=when), ""),
            (_FORGET, tr("Forget…"), tr("Forget {name}, {when}", name=name, when=when), "quiet"),
        ):
            self.buttons[action] = button(text, partial(recent.requested.emit, action, job), role)
            self.buttons[action].setAccessibleName(spoken)
        resume, review, forget = self.buttons.values()
        facts = label(f"{asked[:90]}{'…' * (len(asked) > 90)}\n{when}", "quiet")
        self.setLayout(
            column(label(name, "name"), self.state, facts, row(resume, review, None, forget), margin=14, spacing=6)
        )
        resume.setVisible(bool(summary.counts["waiting"]) and not is_running)
        forget.setVisible(not is_running)


class RecentJobs(QScrollArea):
    requested = Signal(str, object)  # an action's name, and the Job
    changed = Signal()

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setObjectName("listing")
        self.setAccessibleName(tr("Earlier jobs"))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.cards: list[JobCard] = []
        self._unshown: list[Summary] = []
        self._running: Job | None = None
        self._more = button(tr("Show older jobs"), self._show_more, "quiet")
        self._list = column(label(tr("Earlier jobs"), "section"), self._more, None, margin=MARGIN)
        self.setWidget(frame("listing", self._list))
        self._more.hide()

    def show_jobs(self, summaries: list[Summary], running: Job | None) -> None:
        for card in self.cards:
            card.hide()
            card.deleteLater()
        self.cards, self._running = [], running
        self._unshown = sorted(summaries, key=lambda summary: not summary.counts["waiting"])  # the unfinished first
        self._show_more()

    def controls(self) -> list[QWidget]:
        return [*(each for card in self.cards for each in card.buttons.values()), self._more]

    def _show_more(self) -> None:
        for summary in self._unshown[:_AT_ONCE]:
            self.cards.append(JobCard(summary, summary.job == self._running, self))
            self._list.insertWidget(self._list.indexOf(self._more), self.cards[-1])
        del self._unshown[:_AT_ONCE]
        self._more.setVisible(bool(self._unshown))
        self.changed.emit()
