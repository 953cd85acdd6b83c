"""The bar that searches, filters and sorts."""

from typing import Any, cast

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame, QWidget

from desktop_vlm.history.views import View
from desktop_vlm.language import tr
from desktop_vlm.ui.folders.results_model import Listing
from desktop_vlm.ui.widgets.basic import row
from desktop_vlm.ui.widgets.controls import Menu, field

_TYPING_MS = 200
_FILTERS = {
    "all": tr("All pictures"),
    "doubtful": tr("Only doubtful"),
    "edited": tr("Only edited"),
    "failed": tr("Only failed"),
    "waiting": tr("Only waiting"),
}


class Finder(QFrame):
    def __init__(self, listing: Listing) -> None:
        super().__init__()
        self._listing = listing
        self.search = field(tr("Search captions, answers and names"), tr("Search captions, answers and names"))
        self.search.setClearButtonEnabled(True)
        self.column, self.only = Menu(tr("Caption or question to show"), characters=14), Menu(tr("Show"), characters=14)
        self.order = Menu(tr("Order"), characters=16)
        self.setLayout(row(self.search, self.only, self.order, self.column))
        self._typing = QTimer(self, singleShot=True, interval=_TYPING_MS)
        self._typing.timeout.connect(self._apply)
        self.search.textChanged.connect(lambda: self._typing.start())
        self.search.returnPressed.connect(self._apply)
        self.only.currentIndexChanged.connect(self._apply)
        self.order.currentIndexChanged.connect(self._apply)

    def reset(self) -> None:
        """For the listing's new job."""
        titles = self._listing.titles
        self.search.clear()
        self.column.fill((title, column) for column, title in enumerate(titles))
        answers = [
            (f"{choice}  ·  {titles[column]}", ("all", ((column, choice),)))
            for column, choices in enumerate(self._listing.choices)
            for choice in choices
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
            self._listing.show(View(self.search.text().strip(), sort, descending, only, equal))
