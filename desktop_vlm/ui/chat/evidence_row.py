"""Under an answer: the print or the things that it rests on, a piece at a time."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from desktop_vlm.language import tr
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.widgets.basic import label, row
from desktop_vlm.ui.widgets.buttons import name_button, tool_button

_LONGEST = 300  # characters on show; a code can hold thousands


class EvidenceRow(QWidget):
    chosen = Signal(int)  # a place among the answer's evidence

    def __init__(self) -> None:
        super().__init__()
        self._citations: Sequence[str] = ()
        self._place, self._has_stepped = 0, False
        self.text = label("", "evidence")
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.text.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.show_button = tool_button("scan-search", tr("Show on the page"), lambda: self.step(0), role="subtle")
        before, after = tr("Previous place that the answer rests on"), tr("Next place that the answer rests on")
        self.back = tool_button("chevron-left", before, lambda: self.step(-1), role="subtle")
        self.forward = tool_button("chevron-right", after, lambda: self.step(1), role="subtle")
        self.setLayout(row(self.text, *self.controls(), spacing=0, stretch=(1,)))

    def controls(self) -> list[QWidget]:
        return [self.show_button, self.back, self.forward]

    def show_citations(self, citations: Sequence[str], are_things: bool) -> None:
        self._citations, self._place, self._has_stepped = citations, 0, False
        self.setVisible(bool(citations))
        for each in (self.back, self.forward):
            each.setVisible(len(citations) > 1)
        if citations:
            name_button(self.show_button, tr("Show in the picture") if are_things else tr("Show on the page"))
            self._show()
            self.show_button.setAccessibleDescription(citations[0])

    def step(self, by: int) -> None:
        self._place, self._has_stepped = (self._place + by) % len(self._citations), True
        self._show()
        self.chosen.emit(self._place)
        announce(self, self._said(), urgent=True)

    def step_by_key(self, by: int) -> None:
        """Someone who only listens has not seen the first piece, and so begins with it."""
        self.step(by if self._has_stepped or by < 0 else 0)

    def _show(self) -> None:
        said = self._said()
        self.text.setText(said if len(said) <= _LONGEST else f"{said[:_LONGEST]}…")

    def _said(self) -> str:
        citation, count = self._citations[self._place], len(self._citations)
        if count == 1:
            return citation
        return tr("{number} of {count}. {message}", number=self._place + 1, count=count, message=citation)
