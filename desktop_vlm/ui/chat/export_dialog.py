"""Asking where a conversation is to be exported."""

import re
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from desktop_vlm.language import tr
from desktop_vlm.ui.widgets import dialogs

_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*.]+')
_LONGEST = 50  # characters, which even at four bytes each fit a file's name


def choose_export(parent: QWidget, folder: Path, picture: str) -> Path | None:
    suffixes = {tr("Web page") + " (*.html)": "html", "Markdown (*.md)": "md"}
    dialog = QFileDialog(parent, tr("Export the conversation"), str(folder))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setNameFilters(list(suffixes))
    dialog.setDefaultSuffix("html")
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(suffixes.get(chosen, "html")))
    name = _UNSAFE.sub(" ", re.sub(r"\.\w{2,4}\b", "", picture))[:_LONGEST].strip()
    dialog.selectFile(tr("About {name}", name=name) + ".html")
    return dialogs.chosen(dialog)
