"""The About box, with the licences of what an installed program includes."""

import re
from pathlib import Path

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QDialog, QListWidget, QPlainTextEdit, QWidget

from desktop_vlm import frozen
from desktop_vlm.language import tr
from desktop_vlm.ui.widgets import dialogs
from desktop_vlm.ui.widgets.basic import button, column, fit_screen, label, logo, row
from desktop_vlm.version import TITLE, VERSION


class About(QDialog):
    def __init__(self, parent: QWidget | None) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("About {app}", app=TITLE))
        self.setObjectName("dialog")
        purpose = tr("Ask about pictures, offline. Small models make mistakes: check what matters.")
        terms = tr("Free software under the MIT licence. Uses Qt, libheif and LibRaw under the LGPL.")
        self.setAccessibleName(self.windowTitle())
        self.setAccessibleDescription(f"{TITLE} {VERSION}. {purpose} {terms}")
        close = button(tr("Close"), self.reject, "primary")
        buttons = [close]
        if folder := frozen.program_folder():  # pip keeps each library's licence with the library
            buttons.insert(0, button(tr("&Licences…"), lambda: dialogs.run(Licences(self, folder))))
        words = column(label(f"{TITLE} {VERSION}", "heading"), label(purpose), label(terms), None)
        top = row(column(logo(self.fontMetrics().height() * 4), None), words, spacing=18, stretch=(0, 1))
        self.setLayout(column(top, row(None, *buttons), margin=22, spacing=14))
        fit_screen(self, self.fontMetrics().averageCharWidth() * 76)
        close.setFocus()


class Licences(QDialog):
    def __init__(self, parent: QWidget, folder: Path) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Third-party licences"))
        self.setObjectName("dialog")
        self.setAccessibleName(self.windowTitle())
        self.text = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.text.setAccessibleName(tr("Licence"))
        fixed = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        self.text.setStyleSheet(f'font-family: "{fixed.family()}"')
        files = [folder / frozen.LICENCES, *sorted(folder.glob(f"models/*/{frozen.LICENCES}"))]
        # A part at a time: together they are over a megabyte.
        summary, *rest = re.split(f"^(.+)\n{frozen.HEADING_RULE}\n", "\n".join(map(_read, files)), flags=re.MULTILINE)
        texts = [summary, *rest[1::2]]
        self.parts = QListWidget()
        self.parts.setAccessibleName(tr("Parts"))
        self.parts.addItems([tr("Summary"), *rest[::2]])
        self.parts.currentRowChanged.connect(lambda place: self.text.setPlainText(texts[place].strip()))
        self.parts.setCurrentRow(0)
        both = row(self.parts, self.text, stretch=(1, 4))
        self.setLayout(column(both, row(None, button(tr("Close"), self.reject)), margin=22, spacing=14))
        fit_screen(self, self.fontMetrics().averageCharWidth() * 170, self.fontMetrics().height() * 36)


def show_about(parent: QWidget) -> None:
    dialogs.run(About(parent))


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8", errors="replace")
    except OSError:
        return tr("{path} cannot be read. Install {app} again.", path=path, app=TITLE)
