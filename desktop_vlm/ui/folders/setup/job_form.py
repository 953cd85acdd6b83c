"""A job's settings: first those that the chosen job is about, and the rest folded away."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QBoxLayout, QWidget

from desktop_vlm.errors import UsageError
from desktop_vlm.folders.presets import PRESETS, with_own_fields
from desktop_vlm.folders.request import EXTENSIONS, JobRequest, Question, sidecar_extension
from desktop_vlm.history.database import Database
from desktop_vlm.language import tr
from desktop_vlm.models.catalogue import READERS
from desktop_vlm.types import Detail
from desktop_vlm.ui.folders.results_model import title_of_question
from desktop_vlm.ui.folders.setup.job_choices import JobKind
from desktop_vlm.ui.folders.setup.keyword_list import KeywordList
from desktop_vlm.ui.folders.setup.own_columns import FieldRow, OwnColumns, QuestionRow
from desktop_vlm.ui.folders.setup.sampling_options import SamplingOptions
from desktop_vlm.ui.folders.style_picker import StylePicker
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.widgets.basic import MARGIN, FlowLayout, Item, button, column, container, label, row
from desktop_vlm.ui.widgets.buttons import with_icon
from desktop_vlm.ui.widgets.controls import CheckBox, ComboBox, caption, field

_DETAILS = [(tr("Automatic"), "auto"), (tr("Low: quickest"), "low"), (tr("High: slowest"), "high")]


@dataclass(frozen=True)
class _Section:
    widget: QWidget
    controls: Callable[[], Sequence[QWidget]]
    is_in_use: Callable[[], object]  # what has an effect on the job is never folded away


class JobForm(QWidget):
    changed = Signal()

    def __init__(self, database: Database, task_queue: TaskQueue) -> None:
        super().__init__()
        self.styles, self.keyword_list = StylePicker(database, task_queue), KeywordList(task_queue)
        self.questions = OwnColumns(QuestionRow, tr("Add a question"))
        self.fields = OwnColumns(FieldRow, tr("Add a column"))
        self.receipt_fields = {
            each: CheckBox(title_of_question(Question.of_field(each))) for each in PRESETS["receipts"].fields
        }
        self.trigger = field(tr("Trigger word"), tr("Put first in every caption"))
        self.prefix, self.suffix = field(tr("Prefix")), field(tr("Suffix"))
        self.extension = field(tr("Caption files end in"), ", ".join(EXTENSIONS))
        self.extension.setText(EXTENSIONS[0])
        self.pages = field(tr("Pages of each PDF or TIFF"), tr("All, or such as 1-3,7"))
        self.detail = ComboBox(tr("Detail"), _DETAILS, characters=11)
        scripts = [(tr("As in Settings"), ""), *((entry.script_title, name) for name, entry in READERS.items())]
        self.script, self.sampling = ComboBox(tr("Script of the print"), scripts, characters=11), SamplingOptions()
        self.checked = CheckBox(tr("Check answers against the print and the things in the picture"), True)
        self.more_button = button(tr("More options"), self._fold, "quiet")
        self.more_button.setCheckable(True)
        self._fold_row = container(row(self.more_button, None))
        self._sections = self._make_sections()
        self._own: Sequence[str] = ()
        self._above: list[_Section] = []
        self._below: list[_Section] = []
        self._layout = column(*(each.widget for each in self._sections.values()), self._fold_row, spacing=MARGIN)
        self.setLayout(self._layout)
        for part in (self.styles, self.questions, self.fields, self.keyword_list):
            part.changed.connect(self.changed)
        for box in (*self.receipt_fields.values(), self.checked):
            box.toggled.connect(self.changed)
        self.styles.changed.connect(self._follow_caption)

    @property
    def reads_print(self) -> bool:
        is_asked = self._sections["fields"].is_in_use() or any(each.is_of_print for each in self.styles.questions())
        return bool(is_asked) and self.checked.isChecked()

    def show_job(self, kind: JobKind) -> None:
        """Its preset takes the place of the last one. What the person has typed stays."""
        self._own = kind.sections
        self.styles.choose(kind.preset.styles)
        for each, box in self.receipt_fields.items():
            box.setChecked(each in kind.preset.fields)
        if "questions" in kind.sections and not self.questions.rows:
            self.questions.add(takes_focus=False)
        self._fold()

    def request(self, paths: tuple[Path, ...], recursive: bool, model: str, script: str) -> JobRequest:
        ready = [each for each, box in self.receipt_fields.items() if box.isChecked()]
        fields = with_own_fields(ready, [each.field for each in self.fields.questions() if each.field])
        styles = self.styles.questions()
        if self.keyword_list.keywords and not any(each.is_tags for each in styles):
            styles.append(Question.of_style("tags"))
        if not (questions := (*styles, *self.questions.questions(), *map(Question.of_field, fields))):
            raise UsageError(tr("There is nothing to do yet. Type a question, add a column, or choose a caption."))
        trigger, prefix, suffix = (each.text() * each.isEnabled() for each in (self.trigger, self.prefix, self.suffix))
        return JobRequest(
            *(paths, self.sampling.applied_to(questions), recursive, cast(Detail, self.detail.value), model),
            *(trigger, prefix, suffix),
            pages=self.pages.text().strip() or None,
            script=str(self.script.value) or script,
            is_checked=self.checked.isChecked(),
            keywords=self.keyword_list.keywords,
            extension=sidecar_extension(self.extension.text().strip() or EXTENSIONS[0]),
        )

    def controls(self) -> list[QWidget]:
        above, below = ([each for part in parts for each in part.controls()] for parts in (self._above, self._below))
        return [*above, self.more_button, *below]

    def _make_sections(self) -> dict[str, _Section]:
        trigger, prefix, suffix, extension = self.trigger, self.prefix, self.suffix, self.extension
        ticks = self.receipt_fields.values()
        about_questions = tr(
            "Each gives a column. {fields} stand for each picture’s own.", fields="{tags}, {name}, {folder}"
        )
        about_fields = tr("Each is found by its label in the print, and is left empty where the print does not say.")
        return {
            "caption": _Section(_titled(tr("Caption"), self.styles), self.styles.controls, self.styles.questions),
            "trigger": _Section(
                container(_labelled((tr("&Trigger word"), trigger), (tr("Caption files e&nd in"), extension))),
                lambda: (trigger, extension),
                lambda: self.styles.main.value and (trigger.text() or extension.text() != EXTENSIONS[0]),
            ),
            "affixes": _Section(
                container(_labelled((tr("P&refix"), prefix), (tr("S&uffix"), suffix))),
                lambda: (prefix, suffix),
                lambda: self.styles.main.value and (prefix.text() or suffix.text()),
            ),
            "keywords": _Section(
                _titled(tr("Keywords"), self.keyword_list),
                self.keyword_list.controls,
                lambda: self.keyword_list.keywords,
            ),
            "questions": _Section(
                _titled(tr("Questions"), label(about_questions, "quiet"), self.questions),
                self.questions.controls,
                lambda: self.questions.filled,
            ),
            "fields": _Section(
                _titled(
                    tr("Columns"), label(about_fields, "quiet"), container(FlowLayout(*ticks, spacing=14)), self.fields
                ),
                lambda: (*ticks, *self.fields.controls()),
                lambda: self.fields.filled or any(box.isChecked() for box in ticks),
            ),
            "reading": _Section(
                _titled(
                    tr("Reading"),
                    _labelled(
                        (tr("Pa&ges of each PDF or TIFF"), self.pages),
                        (tr("Script of the print"), self.script),
                        (tr("&Detail"), self.detail),
                    ),
                    row(self.checked, None),
                ),
                lambda: (self.pages, self.script, self.detail, self.checked),
                lambda: any(
                    (self.pages.text(), self.script.value, self.detail.currentIndex(), not self.checked.isChecked())
                ),
            ),
            "sampling": _Section(
                _titled(tr("How the language model writes"), self.sampling), self.sampling.controls, self.sampling.typed
            ),
        }

    def _fold(self) -> None:
        """Sections move only while it is closed, and so never under the person's hands."""
        is_open = self.more_button.isChecked()
        if not is_open or any(self._sections[name] in self._below for name in self._own):
            self._above = [each for name, each in self._sections.items() if name in self._own or each.is_in_use()]
            self._below = [each for each in self._sections.values() if each not in self._above]
        for widget in (*(each.widget for each in self._above), self._fold_row, *(each.widget for each in self._below)):
            self._layout.removeWidget(widget)
            self._layout.addWidget(widget)
        for each in self._sections.values():
            each.widget.setVisible(is_open or each in self._above)
        with_icon(self.more_button, "chevron-down" if is_open else "chevron-right")
        self.changed.emit()

    def _follow_caption(self) -> None:
        for each in (self.trigger, self.prefix, self.suffix):
            each.setEnabled(bool(self.styles.main.value))


def _titled(title: str, *parts: Item) -> QWidget:
    widget = container(column(label(title, "section"), *parts, spacing=6))
    widget.setAccessibleName(title)
    return widget


def _labelled(*controls: tuple[str, QWidget]) -> QBoxLayout:
    columns = [column(caption(text, each), each, spacing=3) for text, each in controls]
    return row(*columns, spacing=10, stretch=[1] * len(columns))
