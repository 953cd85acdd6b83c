"""The search box, and the choices of which pictures to show and in what order."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Final, Literal, cast

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QFrame, QToolButton, QWidget

from desktop_vlm.folders.request import YES_NO
from desktop_vlm.history.job_results import View
from desktop_vlm.language import tr
from desktop_vlm.ui.folders.results_model import ResultsModel
from desktop_vlm.ui.widgets.basic import row
from desktop_vlm.ui.widgets.controls import ComboBox, field

_TYPING_MS = 200
_ALL: Final[tuple[Literal["all"], tuple[()]]] = ("all", ())
_BY_NAME: Final[tuple[Literal["name"], bool]] = ("name", False)
_FILTERS = {  # each with what to say if it leaves nothing
    "all": (tr("All pictures"), ""),
    "doubtful": (tr("Only doubtful"), tr("Nothing is in doubt.")),
    "missing": (tr("Without a caption"), tr("Every picture has a caption.")),
    "edited": (tr("Only edited"), tr("Nothing has been edited. Enter edits a picture's caption.")),
    "excluded": (tr("Left out by you"), tr("No picture is left out. Delete leaves out the selected ones.")),
    "failed": (tr("Only failed"), tr("No picture has failed.")),
    "waiting": (tr("Only waiting"), tr("No picture is waiting.")),
}


@dataclass(frozen=True, eq=False)
class Filter:
    """By what the history does not hold."""

    title: str
    keeps: Callable[[int], bool]
    empty_text: str = ""


@dataclass(frozen=True, eq=False)
class Order:
    title: str
    score: Callable[[int], float]  # the highest first


class FilterBar(QFrame):
    searched = Signal()  # for other words, or none

    def __init__(self, results_model: ResultsModel) -> None:
        super().__init__()
        self._results_model = results_model
        self.more_filters: list[Filter] = []
        self.more_orders: list[Order] = []
        self.search = field(tr("Search"))
        self.search.setClearButtonEnabled(True)
        for clear in self.search.findChildren(QToolButton):
            clear.setAccessibleName(tr("Clear the search"))
        self.column = ComboBox(tr("Caption or question to show"), characters=8)
        self.only = ComboBox(tr("Show"), characters=12)
        self.order = ComboBox(tr("Order"), characters=13)
        self.setLayout(row(self.search, self.only, self.order, self.column, stretch=(1,)))
        self._typing = QTimer(self, singleShot=True, interval=_TYPING_MS)
        self._typing.timeout.connect(self._apply)
        self.search.textChanged.connect(lambda: self._typing.start())
        self.search.returnPressed.connect(self._apply)
        self.only.currentIndexChanged.connect(self._apply)
        self.order.currentIndexChanged.connect(self._apply)
        self.show_reach(looks_inside=False)

    @property
    def empty_text(self) -> str:
        """Why the choice of what to show may leave nothing."""
        only = cast(Any, self.only.value or _ALL)
        return only.empty_text if isinstance(only, Filter) else _FILTERS[only[0]][1]

    def reset(self) -> None:
        """For a new job."""
        titles, questions = self._results_model.titles, self._results_model.questions
        has_fields = any(question.field for question in questions)
        self.search.clear()
        self.column.fill((title, column) for column, title in enumerate(titles))
        answers = [
            (f"{choice}  ·  {titles[column]}", ("all", ((column, choice),)))
            for column, question in enumerate(questions)
            for choice in (YES_NO if question.field and question.field.type == "yes-no" else question.sampling.choices)
        ]
        states = [(text, (only, ())) for only, (text, _) in _FILTERS.items() if only != "missing" or not has_fields]
        self.only.fill([*states, *answers, *((each.title, each) for each in self.more_filters if not has_fields)])
        ways = ((tr("A to Z"), False), (tr("Z to A"), True))
        by_answer = [
            (f"{way}  ·  {title}", (column, down)) for column, title in enumerate(titles) for way, down in ways
        ]
        usual = [(tr("By name"), _BY_NAME), (tr("Most doubtful first"), ("doubt", False))]
        more = [(each.title, each) for each in self.more_orders if not has_fields]
        self.order.fill([*usual, *more, (tr("By name, Z to A"), ("name", True)), *by_answer])

    def clear(self) -> None:
        """The order stays."""
        self.search.clear()
        self.only.choose(_ALL)
        self._apply()

    def show_reach(self, looks_inside: bool) -> None:
        name = tr("Search pictures, text and names") if looks_inside else tr("Search captions, answers and names")
        self.search.setAccessibleName(name)
        self.search.setPlaceholderText(name)

    def show_relevance(self, is_by_relevance: bool) -> None:
        """The usual order gives way to that of a search inside the pictures."""
        self.order.setItemText(0, tr("Best match first") if is_by_relevance else tr("By name"))

    def controls(self) -> list[QWidget]:
        return [self.search, self.only, self.order, self.column]

    def _apply(self) -> None:
        only, order, words = cast(Any, self.only.value), cast(Any, self.order.value), self.search.text().strip()
        if not (only and order):
            return
        keeps, (state, equal) = (only.keeps, _ALL) if isinstance(only, Filter) else (None, only)
        score, (sort, descending) = (order.score, _BY_NAME) if isinstance(order, Order) else (None, order)
        changes = {"view": View(words, sort, descending, state, equal), "keeps": keeps, "score": score}
        if words == self._results_model.view.search:
            self._results_model.show(True, **changes)
        else:
            self._results_model.show(True, **changes, found=None, printed=())
            self.searched.emit()
