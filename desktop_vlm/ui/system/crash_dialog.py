"""The dialog that reports a bug, with details that the user can pass on."""

from contextlib import suppress

from PySide6.QtCore import Qt, QUrl, qVersion
from PySide6.QtGui import QDesktopServices, QFontDatabase, QGuiApplication
from PySide6.QtWidgets import QDialog, QPlainTextEdit, QWidget

from desktop_vlm import paths
from desktop_vlm.engine.bugs import Bug
from desktop_vlm.language import tr
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.system import log
from desktop_vlm.ui.widgets import dialogs
from desktop_vlm.ui.widgets.basic import button, column, fit_screen, label, row
from desktop_vlm.ui.widgets.controls import CheckBox
from desktop_vlm.version import TITLE
from desktop_vlm.wording import whole_characters

_MOST_BUGS = 10


class CrashDialog(QDialog):
    def __init__(self, heading: str, bug: Bug, can_continue: bool = True) -> None:
        super().__init__()  # no parent, which might be the very thing that is broken
        self.bugs: list[Bug] = []
        text: str = tr("Please send these details with a report. They hold no picture, file name, question or answer.")
        if can_continue:
            text = "\n\n".join([tr("You can go on working. If the app misbehaves, close it and open it again."), text])
        self.setWindowTitle(TITLE)
        self.setObjectName("dialog")
        self.setWindowModality(Qt.WindowModality.ApplicationModal)  # above any other dialog, which would block it
        self.setAccessibleName(heading)
        self.setAccessibleDescription(text)
        self.details = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.details.setAccessibleName(tr("Details"))
        font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        font.setPointSizeF(self.fontInfo().pointSizeF())
        self.details.setFont(font)
        self.details.setTextInteractionFlags(
            Qt.TextInteractionFlag.TextSelectableByMouse | Qt.TextInteractionFlag.TextSelectableByKeyboard
        )
        self.with_message = CheckBox(tr("Add the error's message, which may quote private text"))
        self.with_message.toggled.connect(self._fill)
        self.copy_button = button(tr("Copy details"), self._copy)
        self.close_button = button(tr("Close"), self.accept, "primary")
        footer = row(button(tr("Show the log"), lambda: show_log(self)), None, self.copy_button, self.close_button)
        parts = (label(heading, "heading"), label(text), self.details, self.with_message, footer)
        self.setLayout(column(*parts, margin=22, spacing=12))
        metrics = self.fontMetrics()
        fit_screen(self, metrics.averageCharWidth() * 96, metrics.height() * 28)
        self.copy_button.setFocus()  # not Close, which an Enter meant for the question box would press unseen
        self.add(bug)

    def add(self, bug: Bug) -> None:
        if len(self.bugs) < _MOST_BUGS and all(bug.trace != each.trace for each in self.bugs):
            self.bugs.append(bug)
            self.with_message.setVisible(any(each.message for each in self.bugs))
            self._fill()

    def _fill(self) -> None:
        qt = f"Qt {qVersion()} {QGuiApplication.platformName()}"  # not translated: for developers
        parts = [f"{log.system_summary()}, {qt}"]
        for bug in self.bugs:
            parts += [bug.trace, whole_characters(bug.message) * self.with_message.isChecked()]
        self.details.setPlainText("\n\n".join(filter(None, parts)))
        self.copy_button.setText(tr("Copy details"))

    def _copy(self) -> None:
        QGuiApplication.clipboard().setText(self.details.toPlainText())
        self.copy_button.setText(tr("Copied"))
        announce(self, tr("Copied"))


def show_log(parent: QWidget) -> None:
    """In the system's file manager; or, where there is none, say where it is."""
    folder = paths.logs()
    with suppress(OSError):
        paths.make_private(folder)
    if not QDesktopServices.openUrl(QUrl.fromLocalFile(folder)):
        text = tr("No file manager could be opened. The log is in {folder}", folder=whole_characters(folder))
        if dialogs.confirm(parent, tr("The log"), text, tr("Copy the path")):
            QGuiApplication.clipboard().setText(whole_characters(folder))
