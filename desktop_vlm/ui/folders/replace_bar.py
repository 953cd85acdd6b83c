"""Find and replace, in one caption or question of the pictures on show."""

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QFrame, QWidget

from desktop_vlm.errors import Error
from desktop_vlm.history.job_results import JobResults, Replacement
from desktop_vlm.language import tr, trn
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.folders.results_model import ResultsModel
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.widgets.basic import button, column, row
from desktop_vlm.ui.widgets.controls import CheckBox, field, line

_TYPING_MS = 250


class ReplaceBar(QFrame):
    failed = Signal(object)  # Error
    closed = Signal()

    def __init__(self, results_model: ResultsModel) -> None:
        super().__init__()
        self._results_model, self._task_queue = results_model, TaskQueue(self)
        self._column = self._query = 0
        self._made: tuple[JobResults, list[Replacement]] | None = None
        self.old, self.new = field(tr("Find"), tr("Find")), field(tr("Replace with"), tr("Replace with"))
        self.match_case, self.whole_words = CheckBox(tr("Match case")), CheckBox(tr("Whole words"), True)
        self.apply_button = button(tr("Replace all"), self._apply)
        self.undo_button = button(tr("Take back"), self._undo)
        self.close_button = button(tr("Done"), self.closed.emit, "quiet")
        self.outcome = line("quiet")
        self.setLayout(column(row(*self.controls(), spacing=10), self.outcome, spacing=6))
        self._typing = QTimer(self, singleShot=True, interval=_TYPING_MS)
        self._typing.timeout.connect(self._count)
        for box in (self.old, self.new):
            box.textChanged.connect(self._recount)
        for option in (self.match_case, self.whole_words):
            option.toggled.connect(self._recount)
        self.new.returnPressed.connect(self._apply)
        results_model.reordered.connect(lambda former: self._recount() if former is None else None)
        self.reset()

    def reset(self) -> None:
        self._made = None
        self.undo_button.setEnabled(False)
        self.hide()

    def begin(self) -> None:
        self.show()
        self.old.setFocus()
        self.old.selectAll()
        self._recount()

    def show_column(self, column: int) -> None:
        if column >= 0 and column != self._column:
            self._column = column
            self._recount()

    def controls(self) -> list[QWidget]:
        options = (self.match_case, self.whole_words)
        return [self.old, self.new, *options, self.apply_button, self.undo_button, self.close_button]

    def shut_down(self) -> None:
        self._task_queue.close()

    def _recount(self) -> None:
        self._query += 1
        if not self.isHidden():
            self.apply_button.setEnabled(False)
            self._typing.start()

    def _count(self, then_apply: bool = False) -> None:
        if not (job := self._results_model.job):
            return
        self._query += 1
        query, old, new = self._query, self.old.text(), self.new.text()
        ids, column = self._results_model.pictures, self._column
        match_case, whole_words = self.match_case.isChecked(), self.whole_words.isChecked()
        title = self._results_model.titles[column]

        def work() -> list[Replacement]:
            if query != self._query and not then_apply:
                return []
            return job.results.replacements(
                old, new, ids=ids, question=column, match_case=match_case, whole_words=whole_words
            )

        def done(found: list[Replacement]) -> None:
            if then_apply and found:
                self._make(job.results, found, is_undo=False)
            elif query == self._query:
                self._show_message(_preview_text(len(found) if old else None, title, len(ids)))
                self.apply_button.setEnabled(bool(found))

        self._task_queue.run(work, done, self.failed.emit)

    def _apply(self) -> None:
        self._typing.stop()
        self.new.setFocus()
        self.apply_button.setEnabled(False)
        self._count(then_apply=True)

    def _undo(self) -> None:
        if made := self._made:
            self._make(*made, is_undo=True)

    def _make(self, results: JobResults, replacements: list[Replacement], is_undo: bool) -> None:
        def done(count: int) -> None:
            self._made = None if is_undo else (results, replacements)
            self.undo_button.setEnabled(not is_undo)
            self.apply_button.setEnabled(is_undo)
            if is_undo:
                self._show_message(
                    trn(
                        "Took back the change to {count:,} caption.",
                        "Took back the change to {count:,} captions.",
                        count,
                    )
                )
            else:
                self._show_message(trn("Changed {count:,} caption.", "Changed {count:,} captions.", count))
            self._results_model.reread()

        def failed(error: Error) -> None:
            self.outcome.setText(tr("Nothing was changed."))
            self.failed.emit(error)

        self.outcome.setText(tr("Replacing…"))
        self._task_queue.run(lambda: (results.take_back if is_undo else results.replace)(replacements), done, failed)

    def _show_message(self, message: str) -> None:
        self.outcome.setText(message)
        announce(self, message)


def _preview_text(found: int | None, title: str, shown: int) -> str:
    """`found` is None until there is something to look for."""
    if found is None:
        return trn(
            "Looks in “{title}”, among the {count:,} picture on show.",
            "Looks in “{title}”, among the {count:,} pictures on show.",
            shown,
            title=title,
        )
    if not found:
        return trn(
            "Not found in “{title}”, among the {count:,} picture on show.",
            "Not found in “{title}”, among the {count:,} pictures on show.",
            shown,
            title=title,
        )
    pictures = trn("{count:,} picture", "{count:,} pictures", shown)
    return trn(
        "{count:,} caption would change in “{title}”, among the {pictures} on show.",
        "{count:,} captions would change in “{title}”, among the {pictures} on show.",
        found,
        title=title,
        pictures=pictures,
    )
