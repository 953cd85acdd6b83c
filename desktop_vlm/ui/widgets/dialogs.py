"""Short questions to the person, each in a dialog of its own."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QLineEdit, QWidget

from desktop_vlm.language import tr
from desktop_vlm.models.archive import SUFFIX
from desktop_vlm.ui.widgets.basic import button, column, fit_screen, label, row
from desktop_vlm.version import TITLE

_MODEL_FILES = tr("Desktop VLM models (*{suffix});;All files (*)", suffix=SUFFIX)


class MessageDialog(QDialog):
    """`exec` gives 0 for Cancel, or else the place of the chosen answer, from 1."""

    def __init__(
        self, parent: QWidget | None, heading: str, text: str, *answers: str, field: QLineEdit | None = None
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(TITLE)
        self.setObjectName("dialog")
        self.setAccessibleName(heading)
        self.setAccessibleDescription(text)
        self.cancel = button(tr("Cancel"), self.reject)
        self.answers = [
            button(answer, lambda number=number: self.done(number), "primary" if number == len(answers) else "")  # type: ignore[misc]
            for number, answer in enumerate(answers, 1)
        ]
        words = [label(heading, "heading"), label(text), *([field] if field else [])]
        self.setLayout(column(*words, None, row(None, self.cancel, *self.answers), margin=22, spacing=14))
        fit_screen(self, self.fontMetrics().averageCharWidth() * 68)
        # Enter alone never agrees to lose something.
        (self.answers[-1] if field else self.cancel).setDefault(True)
        (field or self.cancel).setFocus(Qt.FocusReason.OtherFocusReason)


def confirm(parent: QWidget, heading: str, text: str, answer: str) -> bool:
    return run(MessageDialog(parent, heading, text, answer))


def ask_hub_id(parent: QWidget) -> str:
    field = QLineEdit(placeholderText=tr("owner/name"))
    field.setAccessibleName(tr("Hub id"))
    text = tr("A fine-tune or an export of a supported model, by its id on Hugging Face or the address of its page.")
    prompt = MessageDialog(parent, tr("Add a model from the hub"), text, tr("Download"), field=field)
    typed = field.text().strip() if run(prompt) else ""
    _, is_address, path = typed.partition("huggingface.co/")
    return "/".join(path.partition("?")[0].split("/")[:2]) if is_address else typed


def ask_password(parent: QWidget, name: str, was_wrong: bool) -> str:
    field = QLineEdit(echoMode=QLineEdit.EchoMode.Password)
    field.setAccessibleName(tr("Password"))
    if was_wrong:
        text = tr("That password does not open {name}. Try again.", name=name)
    else:
        text = tr("Type the password of {name}. It is not saved.", name=name)
    prompt = MessageDialog(parent, tr("This PDF is locked"), text, tr("Open"), field=field)
    return field.text() if run(prompt) else ""


def choose_folder(parent: QWidget | None, title: str) -> Path | None:
    dialog = QFileDialog(parent, title, str(Path.home()))
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    return chosen(dialog)


def choose_model_file(parent: QWidget) -> Path | None:
    dialog = QFileDialog(parent, tr("Import a model"), str(Path.home()), _MODEL_FILES)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    return chosen(dialog)


def choose_export(parent: QWidget, stem: str) -> Path | None:
    dialog = QFileDialog(parent, tr("Export a model"), str(Path.home()), _MODEL_FILES)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(SUFFIX)
    dialog.selectFile(stem + SUFFIX)
    return chosen(dialog)


def chosen(dialog: QFileDialog) -> Path | None:
    return Path(files[0]) if run(dialog) and (files := dialog.selectedFiles()) else None


def run(dialog: QDialog) -> bool:
    is_accepted = bool(dialog.exec())
    dialog.deleteLater()
    return is_accepted
