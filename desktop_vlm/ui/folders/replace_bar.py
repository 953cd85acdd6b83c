"""Find and replace, in one caption or question of the pictures on show."""

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QFrame, QWidget

from desktop_vlm.folders.rewording import Rewording, replacing
from desktop_vlm.history.job_edits import JobEdits
from desktop_vlm.language import tr, trn
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.folders.results_model import ResultsModel
from desktop_vlm.ui.folders.undo_keys import PageField
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.widgets.basic import button, column, row
from desktop_vlm.ui.widgets.controls import CheckBox, field, line

_TYPING_MS = 250


class ReplaceBar(QFrame):
    failed = Signal(object)  # Error
    closed = Signal()
    requested = Signal(object, int, object, object, object)  # as `Editing.reword` takes them
    undo_requested = Signal()

    def __init__(self, results_model: ResultsModel) -> None:
        super().__init__()
        self._results_model, self._task_queue = results_model, TaskQueue(self)
        self._column = self._query = 0
        self.old, self.new = field(tr("Find"), tr("Find")), PageField(tr("Replace with"))
        self.match_case, self.whole_words = CheckBox(tr("Match case")), CheckBox(tr("Whole words"), True)
        self.only_selected = CheckBox(tr("Only the selected"))
        self.apply_button = button(tr("Replace all"), self._apply)
        self.undo_button = button(tr("Undo"), self._undo)
        self.close_button = button(tr("Done"), self.closed.emit, "quiet")
        self.outcome = line("quiet")
        self.setLayout(column(row(*self.controls(), spacing=10), self.outcome, spacing=6))
        self._typing = QTimer(self, singleShot=True, interval=_TYPING_MS)
        self._typing.timeout.connect(self._count)
        for box in (self.old, self.new):
            box.textChanged.connect(self._recount)
        for option in (self.match_case, self.whole_words, self.only_selected):
            option.toggled.connect(self._recount)
        self.new.returnPressed.connect(self._apply)
        results_model.reordered.connect(lambda former: self._recount() if former is None else None)
        results_model.selection.changed.connect(self._follow_selection)
        self.reset()

    def reset(self) -> None:
        self.undo_button.setEnabled(False)
        self.only_selected.setChecked(False)
        self.only_selected.hide()
        self.hide()

    def allow_undo(self, is_last_edit: bool) -> None:
        """Told whether the replacing is what Undo would take back."""
        if self.undo_button.isEnabled() and not is_last_edit:
            self._recount()
        self.undo_button.setEnabled(is_last_edit)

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
        options = (self.match_case, self.whole_words, self.only_selected)
        return [self.old, self.new, *options, self.apply_button, self.undo_button, self.close_button]

    def shut_down(self) -> None:
        self._task_queue.close()

    def _follow_selection(self) -> None:
        """It is ticked with a selection of several, so that replacing never reaches further than it looks."""
        is_several = len(self._results_model.selection) > 1
        if is_several == self.only_selected.isHidden():
            self.only_selected.setVisible(is_several)
            self.only_selected.setChecked(is_several)
        elif self.only_selected.isChecked():
            self._recount()

    def _pictures(self) -> list[int]:
        model = self._results_model
        return model.selection.pictures if self.only_selected.isChecked() else model.pictures

    def _recount(self) -> None:
        self._query += 1
        if not self.isHidden():
            self.apply_button.setEnabled(False)
            self._typing.start()

    def _undo(self) -> None:
        self.new.setFocus()
        self.undo_requested.emit()

    def _rewording(self) -> Rewording:
        return replacing(self.old.text(), self.new.text(), self.match_case.isChecked(), self.whole_words.isChecked())

    def _count(self) -> None:
        if not (job := self._results_model.job):
            return
        self._query += 1
        query, old, change = self._query, self.old.text(), self._rewording()
        ids, column = self._pictures(), self._column
        title = self._results_model.titles[column]

        def work() -> int:
            return JobEdits(job.results).count_changes(column, ids, change) if old and query == self._query else 0

        def done(found: int) -> None:
            if query == self._query:
                self._show_message(_preview_text(found if old else None, title, len(ids)))
                self.apply_button.setEnabled(bool(found))

        self._results_model.after_saving(lambda: None, lambda _: self._task_queue.run(work, done, self.failed.emit))

    def _apply(self) -> None:
        def done(count: int) -> None:
            said = trn(
                "Changed {count:,} caption. Undo takes it back.",
                "Changed {count:,} captions. Undo takes it back.",
                count,
            )
            self._show_message(said if count else _preview_text(0, self._results_model.titles[column], len(ids)))

        if not self.old.text():
            return
        self._typing.stop()
        self._query += 1
        self.new.setFocus()
        self.new.forget_typing()
        self.apply_button.setEnabled(False)
        self.outcome.setText(tr("Replacing…"))
        ids, column = self._pictures(), self._column
        self.requested.emit(tr("Replace “{text}”", text=self.old.text()), column, ids, self._rewording(), done)

    def _show_message(self, message: str) -> None:
        self.outcome.setText(message)
        announce(self, message)


def _preview_text(found: int | None, title: str, shown: int) -> str:
    """`found` is None until there is something to look for."""
    if found is None:
        return trn(
            "Looks in “{title}” of {count:,} picture.",
            "Looks in “{title}” of {count:,} pictures.",
            shown,
            title=title,
        )
    if not found:
        return trn(
            "Not found in “{title}” of {count:,} picture.",
            "Not found in “{title}” of {count:,} pictures.",
            shown,
            title=title,
        )
    pictures = trn("{count:,} picture", "{count:,} pictures", shown)
    return trn(
        "{count:,} caption would change in “{title}”, among {pictures}.",
        "{count:,} captions would change in “{title}”, among {pictures}.",
        found,
        title=title,
        pictures=pictures,
    )
