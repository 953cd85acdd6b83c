"""The settings of decoding, for those who know them. One that is left empty keeps each question's own."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from PySide6.QtWidgets import QGridLayout, QWidget

from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.errors import UsageError
from desktop_vlm.folders.request import Question
from desktop_vlm.language import Notice, tr
from desktop_vlm.ui.widgets.basic import GAP, column
from desktop_vlm.ui.widgets.controls import caption, field

_ACROSS = 3
_OPTIONS = {  # by their names in Sampling
    "max_tokens": (tr("Longest answer, in tokens"), tr("To suit the question")),
    "temperature": (tr("Temperature"), tr("0: always the same")),
    "seed": (tr("Seed"), tr("Any")),
    "top_p": (tr("Top-p"), "1"),
    "top_k": (tr("Top-k"), tr("No limit")),
    "repetition_penalty": (tr("Repetition penalty"), "1"),
    "beams": (tr("Beams"), "1"),
    "length_penalty": (tr("Length penalty"), "1"),
    "no_repeat_ngram": (tr("No run of tokens twice"), tr("No limit")),
}


class SamplingOptions(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.fields = {name: field(*words) for name, words in _OPTIONS.items()}
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(GAP)
        for place, each in enumerate(self.fields.values()):
            grid.addLayout(column(caption(each.accessibleName(), each), each, spacing=3), *divmod(place, _ACROSS))
            grid.setColumnStretch(place % _ACROSS, 1)

    def controls(self) -> list[QWidget]:
        return [*self.fields.values()]

    def typed(self) -> dict[str, Any]:
        return {name: _number(text) for name, each in self.fields.items() if (text := each.text().strip())}

    def applied_to(self, questions: Sequence[Question]) -> tuple[Question, ...]:
        try:
            Sampling(**(typed := self.typed()))
        except UsageError as error:
            if isinstance(notice := error.notice, Notice) and (name := str(notice.values.get("name"))) in _OPTIONS:
                self.fields[name].setFocus()
                raise UsageError(Notice(notice.code, {**notice.values, "name": _OPTIONS[name][0]})) from None
            raise
        return tuple(replace(each, sampling=replace(each.sampling, **typed)) for each in questions)


def _number(text: str) -> int | float | str:
    """The text itself if it is none, for `Sampling` to refuse."""
    try:
        return int(text) if text.isdecimal() else float(text.replace(",", "."))
    except ValueError:
        return text
