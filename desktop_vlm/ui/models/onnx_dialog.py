"""Exporting the model in use as ONNX, to a folder or to the hub."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDialog, QWidget

from desktop_vlm.cancel import Cancel
from desktop_vlm.language import joined, tr
from desktop_vlm.models import exporting, store
from desktop_vlm.models.inventory import title_of
from desktop_vlm.models.store import ModelLocation
from desktop_vlm.progress import Report
from desktop_vlm.ui.models.model_library import name_of
from desktop_vlm.ui.widgets import dialogs
from desktop_vlm.ui.widgets.basic import MARGIN, SECTION, button, column, fit_screen, label, row
from desktop_vlm.ui.widgets.cards import card
from desktop_vlm.ui.widgets.controls import CheckBox, field
from desktop_vlm.wording import whole_characters

Export = Callable[[Cancel, Report], str]  # for a worker thread. It returns what the person is told


class OnnxDialog(QDialog):
    chosen = Signal(object)  # Export

    def __init__(self, parent: QWidget, place: ModelLocation) -> None:
        super().__init__(parent)
        self.setObjectName("dialog")
        self.setWindowTitle(title := tr("Export {model} as ONNX", model=title_of(place)))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setAccessibleDescription(about := tr("For other programs. Tick each precision that you want."))
        self._place = place
        self.precisions = {each: CheckBox(each, each == "f32") for each in exporting.PRECISIONS}
        self.folder_button = button(tr("Save in a folder…"), self._save)
        self.hub_id = field(tr("Repository"), tr("owner/name"))
        self.licence = field(tr("Licence"), tr("Licence, if not the model's own"))
        self.private = CheckBox(tr("Make a new repository private"), is_ticked=True)
        self.publish_button, close = button(tr("Upload"), self._publish), button(tr("Cancel"), self.reject)
        self.publish_button.setAutoDefault(False)  # Enter in a field never uploads
        hub = card(
            label(tr("Or publish it on Hugging Face"), "section"),
            label(tr("This needs an access token that may write, which the Models page takes."), "quiet"),
            row(self.hub_id, self.licence),
            row(self.private, None, self.publish_button),
        )
        top = (label(title, "heading"), label(about), row(*self.precisions.values(), None, self.folder_button))
        self.setLayout(column(*top, hub, row(None, close), margin=SECTION, spacing=MARGIN))
        for changed in (self.hub_id.textChanged, *(box.toggled for box in self.precisions.values())):
            changed.connect(self._refresh)
        self._refresh()
        fit_screen(self, self.fontMetrics().averageCharWidth() * 80)

    def _ticked(self) -> list[str]:
        return [name for name, box in self.precisions.items() if box.isChecked()]

    def _refresh(self) -> None:
        self.folder_button.setEnabled(bool(self._ticked()))
        self.publish_button.setEnabled(bool(self._ticked() and self.hub_id.text().strip()))

    def _save(self) -> None:
        if folder := dialogs.choose_folder(self, tr("Choose an empty folder")):
            self.chosen.emit(partial(_save, self._place, folder, self._ticked()))
            self.accept()

    def _publish(self) -> None:
        hub_id, licence = self.hub_id.text().strip(), self.licence.text().strip()
        self.chosen.emit(partial(_publish, self._place, hub_id, self._ticked(), licence, self.private.isChecked()))
        self.accept()


def _save(place: ModelLocation, folder: Path, precisions: Sequence[str], cancel: Cancel, report: Report) -> str:
    exporting.require_empty(folder)
    exporting.export(store.get(name_of(place), cancel, report), folder, precisions, cancel, report)
    return tr("The model was exported to {folder}.", folder=whole_characters(folder))


def _publish(
    place: ModelLocation,
    hub_id: str,
    precisions: Sequence[str],
    licence: str,
    is_private: bool,
    cancel: Cancel,
    report: Report,
) -> str:
    from desktop_vlm.models.publishing import publish  # the hub's client is slow to import

    done = publish(name_of(place), hub_id, precisions, cancel, report, licence=licence or None, private=is_private)
    unlicensed = "" if done.licence else tr("Its card names no licence, as none was found.")
    return joined(" ", [tr("Published at {address}.", address=done.address), unlicensed])
