"""Questions to try, above the question box."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QPushButton, QWidget

from desktop_vlm.language import tr
from desktop_vlm.ui.widgets.basic import GAP, MARGIN, FlowLayout, button, column, container, label
from desktop_vlm.ui.widgets.buttons import with_icon

_MOST = 3


class Suggestions(QWidget):
    chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName(heading := tr("Try asking"))
        self.buttons = [button("", partial(self._choose, place), "quiet") for place in range(_MOST)]
        self.setLayout(layout := column(label(heading, "small"), container(FlowLayout(*self.buttons)), spacing=2))
        layout.setContentsMargins(MARGIN, GAP, MARGIN, GAP)
        self.offer(())

    def offer(self, questions: Sequence[str]) -> None:
        for place, each in enumerate(self.buttons):
            each.setText(questions[place] if place < len(questions) else "")
            with_icon(each, "corner-down-right").setVisible(bool(each.text()))
        self.setVisible(bool(questions))

    def _choose(self, place: int) -> None:
        self.chosen.emit(self.buttons[place].text())
        self.buttons[place].hide()
        self.setVisible(not all(map(QPushButton.isHidden, self.buttons)))
