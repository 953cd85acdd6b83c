"""The page on which a job is set up, beside the earlier ones."""

from pathlib import Path
from typing import cast

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QScrollArea, QWidget

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Error, UsageError
from desktop_vlm.folders.left_out import LeftOut
from desktop_vlm.folders.request import YES_NO, JobRequest, Question
from desktop_vlm.folders.scan import NoPictures, find_pictures
from desktop_vlm.history.database import Database
from desktop_vlm.language import tr, trn
from desktop_vlm.models import readers
from desktop_vlm.models.catalogue import CatalogueEntry, reader_for
from desktop_vlm.pipelines.field_specs import RECEIPT_FIELDS
from desktop_vlm.styles import DEFAULT_STYLE
from desktop_vlm.types import Detail
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.accessibility.shortcuts import shortcut
from desktop_vlm.ui.folders.recent_jobs import RecentJobs
from desktop_vlm.ui.folders.results_model import title_of_paths
from desktop_vlm.ui.folders.style_picker import StylePicker
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.viewer.image_loading import MAX_AT_ONCE
from desktop_vlm.ui.widgets.basic import button, column, label, order_tabs, row, set_role
from desktop_vlm.ui.widgets.controls import CheckBox, ComboBox, caption, field, frame, line
from desktop_vlm.wording import size, whole_characters


class QuestionRow(QWidget):
    removed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.text = field(tr("Question"), tr("Is there a person in the picture?"))
        kinds = [(tr("Any answer"), "free"), (tr("Yes or no"), "yes/no"), (tr("One of a list"), "list")]
        self.kind = ComboBox(tr("Kind of answer"), kinds, characters=11)
        self.choices = field(tr("Choices, with commas between them"), tr("Choices: indoors, outdoors, cannot tell"))
        self.remove = button(tr("Remove"), self.removed.emit, "quiet")
        self.remove.setAccessibleName(tr("Remove this question"))
        self.setLayout(column(row(self.text, self.kind, self.remove), self.choices, spacing=6))
        self.choices.hide()
        self.kind.currentIndexChanged.connect(lambda: self.choices.setVisible(self.kind.value == "list"))

    def question(self) -> Question:
        choices: tuple[str, ...] = YES_NO if self.kind.value == "yes/no" else ()
        if self.kind.value == "list":
            choices = tuple(dict.fromkeys(filter(None, map(str.strip, self.choices.text().split(",")))))
            if len(choices) < 2:
                self.choices.setFocus()
                raise UsageError(tr("A list needs two or more choices. Type them with commas between them."))
        return Question.asked(self.text.text(), choices)


class Questions(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[QuestionRow] = []
        self.add_button = button(tr("Add a question"), self.add)
        self._list = column(row(self.add_button, None))
        self.setLayout(self._list)

    @property
    def has_focus(self) -> bool:
        """Whether the last question has."""
        return bool(self.rows) and self.rows[-1].isAncestorOf(self.window().focusWidget())

    def add(self) -> None:
        new = QuestionRow()
        new.removed.connect(lambda: self._remove(new))
        self._list.insertWidget(len(self.rows), new)
        self.rows.append(new)
        new.show()
        new.text.setFocus()
        self.changed.emit()

    def questions(self) -> list[Question]:
        return [each.question() for each in self.rows if each.text.text().strip()]

    def controls(self) -> list[QWidget]:
        inner = (control for each in self.rows for control in (each.text, each.kind, each.choices, each.remove))
        return [*inner, self.add_button]

    def _remove(self, old: QuestionRow) -> None:
        self.add_button.setFocus()
        self.rows.remove(old)
        old.hide()
        old.deleteLater()
        self.changed.emit()


_DETAILS = [(tr("Automatic"), "auto"), (tr("Low: quickest"), "low"), (tr("High: slowest"), "high")]


class SetupPage(QFrame):
    back_requested = Signal()
    choice_requested = Signal()
    start_requested = Signal()
    chat_requested = Signal(object)  # the paths of a few pictures

    def __init__(self, database: Database, task_queue: TaskQueue) -> None:
        super().__init__()
        self.setObjectName("page")
        self.setAccessibleName(tr("Caption a folder"))
        self.paths: tuple[Path, ...] = ()
        self._few: list[str] = []
        self._counter, self._counting = TaskQueue(self), Cancel()
        self.back_button = button(tr("←  Back"), self.back_requested.emit)
        self.back_button.setAccessibleName(tr("Back"))
        self.name, self.where, self.count = line("name"), line("quiet"), label()
        self.left_out = label("", "quiet")
        self.choose_button = button(tr("Choose a folder…"), self.choice_requested.emit)
        self.subfolders = CheckBox(tr("Include subfolders"))
        self.receipts = CheckBox(tr("Make a table of each one's shop, date, total, tax and currency"))
        self.receipts.setAccessibleName(tr("Receipts: make a table of each one's shop, date, total, tax and currency"))
        self._has_reader = True
        self.styles, self.questions, self.recent = StylePicker(database, task_queue), Questions(), RecentJobs()
        self.trigger, self.prefix, self.suffix = field(tr("Trigger word")), field(tr("Prefix")), field(tr("Suffix"))
        self.detail = ComboBox(tr("Detail"), _DETAILS, characters=11)
        self.chat_button = button(tr("Talk about them instead"), lambda: self.chat_requested.emit(self._few), "quiet")
        self.start_button = button(tr("Start"), self.start_requested.emit, "primary")
        self.note = label()
        self._lay_out()
        self.subfolders.toggled.connect(self._count)
        self.receipts.toggled.connect(self._choose_receipts)
        for part in (self.styles, self.questions, self.recent):
            part.changed.connect(self._refresh)
        shortcut(self, "Ctrl+Return", tr("Start"), self.start_button.click)
        self.show_paths(())

    def show_paths(self, paths: tuple[Path, ...]) -> None:
        self.paths = paths
        self.name.setText(title_of_paths(paths) if paths else tr("No folder yet"))
        self.where.setText(
            whole_characters(paths[0].absolute().parent) if paths else tr("Drop one here, or choose one.")
        )
        if paths:
            self._counter.run(readers.installed, self._take_readers, self.show_message)
        self._count()
        self._refresh()

    def request(self, model: str, script: str) -> JobRequest:
        fields = map(Question.of_field, RECEIPT_FIELDS if self.receipts.isChecked() else ())
        if not (questions := (*self.styles.questions(), *fields, *self.questions.questions())):
            raise UsageError(tr("There is nothing to do yet. Choose a caption style, or add a question."))
        trigger, prefix, suffix = (each.text() * each.isEnabled() for each in (self.trigger, self.prefix, self.suffix))
        detail = cast(Detail, self.detail.value)
        return JobRequest(
            self.paths, questions, self.subfolders.isChecked(), detail, model, trigger, prefix, suffix, script=script
        )

    def show_message(self, message: str | Error = "") -> None:
        usual = tr("Nothing is written into the folder until you have seen what would be.")
        if not self._has_reader and (self.receipts.isChecked() or self.styles.has_text):
            usual = tr(
                "This needs the text reader, which will be downloaded ({size}).", size=size(reader_for("auto").size)
            )
        self.note.setText(str(message) or usual)
        set_role(self.note, "fault" if isinstance(message, Error) else "quiet")
        announce(self, str(message), urgent=isinstance(message, Error))

    def shut_down(self) -> None:
        self._counting.set()
        self._counter.close()

    def _lay_out(self) -> None:
        title = label(tr("Caption a folder"), "heading", wrap=False)
        header = frame("header", row(self.back_button, title, None, spacing=16), (18, 10))
        top = row(column(self.name, self.where, spacing=2), self.choose_button, stretch=(1,))
        below = row(self.count, self.chat_button, self.subfolders, spacing=14, stretch=(1,))
        around = ((tr("&Trigger word"), self.trigger), (tr("P&refix"), self.prefix), (tr("S&uffix"), self.suffix))
        affixes = row(*(column(caption(text, each), each, spacing=3) for text, each in around))
        about = label(tr("Each is put to every picture, and gives a column of a table."), "quiet")
        sections = (
            frame("card", column(top, below, self.left_out, margin=14)),
            column(label(tr("Receipts and bills"), "name"), self.receipts),
            column(label(tr("Caption"), "name"), self.styles, affixes),
            column(label(tr("Questions"), "name"), about, self.questions),
        )
        form = frame("listing", column(*sections, None, margin=18, spacing=18))
        scroller = QScrollArea(widgetResizable=True)
        scroller.setObjectName("listing")
        scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        scroller.setWidget(form)
        # Follow the questions as they grow.
        scroller.verticalScrollBar().rangeChanged.connect(
            lambda _, end: scroller.verticalScrollBar().setValue(end) if self.questions.has_focus else None
        )
        last = row(
            self.note, caption(tr("&Detail"), self.detail), self.detail, self.start_button, spacing=12, stretch=(1,)
        )
        left = column(scroller, frame("footer", last, (18, 10)), spacing=0)
        body = row(left, frame("side", column(self.recent)), spacing=0, stretch=(2, 1))
        self.setLayout(column(header, body, spacing=0, stretch=(0, 1)))

    def _choose_receipts(self, is_chosen: bool) -> None:
        """A caption would make the job several times slower, so the usual one gives way."""
        if self.styles.main.value == (DEFAULT_STYLE if is_chosen else ""):
            self.styles.main.choose("" if is_chosen else DEFAULT_STYLE)
        self._refresh()

    def _refresh(self) -> None:
        self.show_message()
        for each in (self.trigger, self.prefix, self.suffix):
            each.setEnabled(bool(self.styles.main.value))
        order_tabs(
            *(
                self.back_button,
                self.choose_button,
                self.chat_button,
                self.subfolders,
                self.receipts,
                *self.styles.controls(),
            ),
            *(self.trigger, self.prefix, self.suffix, *self.questions.controls()),
            *(self.detail, self.start_button, *self.recent.controls()),
        )

    def _take_readers(self, installed: list[CatalogueEntry]) -> None:
        self._has_reader = bool(installed)
        if self.note.property("role") != "fault":
            self.show_message()

    def _count(self) -> None:
        self._counting.set()
        self._counting = cancel = Cancel()
        paths, recursive, left_out = self.paths, self.subfolders.isChecked(), LeftOut()

        def work() -> tuple[int, list[str], str]:
            count, few, faults = 0, [], []
            for path, fault in find_pictures(paths, recursive, left_out=left_out):
                cancel.check()
                count += not fault
                if fault:
                    faults.append(fault)
                elif count <= MAX_AT_ONCE:
                    few.append(str(path))
            return count, few, next((str(fault) for fault in faults if not isinstance(fault, NoPictures)), "")

        def done(found: tuple[int, list[str], str]) -> None:
            if not cancel.is_set:
                count, self._few, fault = found
                none = tr("No pictures here.") if recursive else tr("No pictures here. They may be in subfolders.")
                self.count.setText(trn("{count:,} picture", "{count:,} pictures", count) if count else fault or none)
                self.left_out.setText("\n".join(left_out.sentences()))
                self.left_out.setVisible(bool(left_out.count))
                announce(self, " ".join(filter(None, (self.count.text(), *left_out.sentences(most_names=1)))))
                self.chat_button.setVisible(0 < count <= MAX_AT_ONCE)
                self.start_button.setEnabled(count > 0)

        self.count.setText(tr("Counting pictures…") if paths else "")
        self.chat_button.hide()
        self.left_out.hide()
        self.start_button.setEnabled(bool(paths))
        if paths:
            self._counter.run(work, done, lambda error: None if cancel.is_set else self.show_message(error))
