"""The short dialogs of folder work."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QPlainTextEdit, QWidget

from desktop_vlm.language import tr, trn
from desktop_vlm.ui.widgets import dialogs
from desktop_vlm.ui.widgets.basic import button, column, fit_screen, label, row
from desktop_vlm.version import TITLE

_TABLES = {tr("CSV, for spreadsheets") + " (*.csv)": "csv", tr("JSON Lines") + " (*.jsonl)": "jsonl"}


class Report(QDialog):
    """A message that comes with a list, which can be read through and copied."""

    def __init__(self, parent: QWidget, heading: str, text: str, lines: Sequence[str], *answers: str) -> None:
        super().__init__(parent)
        self.setObjectName("dialog")
        self.setWindowTitle(TITLE)
        self.setAccessibleName(heading)
        self.setAccessibleDescription(text)
        self.lines = QPlainTextEdit("\n".join(lines), readOnly=True, tabChangesFocus=True)
        self.lines.setAccessibleName(heading)
        self.close_button = button(tr("Go back") if answers else tr("Close"), self.reject, "primary")
        self.answers = [button(answer, self.accept) for answer in answers]
        buttons = row(None, *self.answers, self.close_button)
        self.setLayout(column(label(heading, "heading"), label(text), self.lines, buttons, margin=22, spacing=12))
        self.close_button.setDefault(True)
        self.close_button.setFocus()
        fit_screen(self, self.fontMetrics().averageCharWidth() * 96, self.fontMetrics().height() * 21)

    def open_once(self) -> None:
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.open()


def agrees_to_lose(parent: QWidget, edits: Sequence[str]) -> bool:
    heading = trn("{count:,} edit could not be saved", "{count:,} edits could not be saved", len(edits))
    text = tr(
        "The history's disk may be full, or busy. Go back to see why and close again, or copy the text from here."
    )
    return dialogs.run(Report(parent, heading, text, edits, tr("Close without saving")))


def choose_table(parent: QWidget, title: str, beside: Path) -> Path | None:
    dialog = QFileDialog(parent, title, str(beside.parent))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setNameFilters(list(_TABLES))
    dialog.setDefaultSuffix("csv")
    dialog.filterSelected.connect(lambda name: dialog.setDefaultSuffix(_TABLES[name]))
    dialog.selectFile(f"{beside.name}.csv")
    return dialogs.chosen(dialog)
