"""The search box, and the choices of which pictures to show and in what order."""

from typing import Any, cast

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame, QWidget

from desktop_vlm.folders.request import YES_NO
from desktop_vlm.history.job_results import View
from desktop_vlm.language import tr
from desktop_vlm.ui.folders.results_model import ResultsModel
from desktop_vlm.ui.widgets.basic import row
from desktop_vlm.ui.widgets.controls import ComboBox, field

_TYPING_MS = 200
_FILTERS = {
    "all": tr("All pictures"),
    "doubtful": tr("Only doubtful"),
    "edited": tr("Only edited"),
    "failed": tr("Only failed"),
    "waiting": tr("Only waiting"),
}


class FilterBar(QFrame):
    def __init__(self, results_model: ResultsModel) -> None:
        super().__init__()
        self._results_model = results_model
        self.search = field(tr("Search captions, answers and names"), tr("Search captions, answers and names"))
        self.search.setClearButtonEnabled(True)
        self.column = ComboBox(tr("Caption or question to show"), characters=10)
        self.only = ComboBox(tr("Show"), characters=12)
        self.order = ComboBox(tr("Order"), characters=14)
        self.setLayout(row(self.search, self.only, self.order, self.column))
        self._typing = QTimer(self, singleShot=True, interval=_TYPING_MS)
        self._typing.timeout.connect(self._apply)
        self.search.textChanged.connect(lambda: self._typing.start())
        self.search.returnPressed.connect(self._apply)
        self.only.currentIndexChanged.connect(self._apply)
        self.order.currentIndexChanged.connect(self._apply)

    def reset(self) -> None:
        """For a new job."""
        titles = self._results_model.titles
        self.search.clear()
        self.column.fill((title, column) for column, title in enumerate(titles))
        answers = [
            (f"{choice}  ·  {titles[column]}", ("all", ((column, choice),)))
            for column, question in enumerate(self._results_model.questions)
            for choice in (YES_NO if question.field and question.field.type == "yes-no" else question.sampling.choices)
        ]
        self.only.fill([*((text, (only, ())) for only, text in _FILTERS.items()), *answers])
        ways = ((tr("A to Z"), False), (tr("Z to A"), True))
        by_answer = [
            (f"{way}  ·  {title}", (column, down)) for column, title in enumerate(titles) for way, down in ways
        ]
        usual = [(tr("By name"), ("name", False)), (tr("Most doubtful first"), ("doubt", False))]
        self.order.fill([*usual, (tr("By name, Z to A"), ("name", True)), *by_answer])

    def controls(self) -> list[QWidget]:
        return [self.search, self.only, self.order, self.column]

    def _apply(self) -> None:
        if self.only.value and self.order.value:
            (only, equal), (sort, descending) = cast(Any, self.only.value), cast(Any, self.order.value)
            self._results_model.show(view=View(self.search.text().strip(), sort, descending, only, equal))
