"""The page on sharing the model with other programs."""

from functools import partial

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QLineEdit, QPushButton

from desktop_vlm.language import tr
from desktop_vlm.server import ANY_MODEL
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.settings.form import SettingsForm
from desktop_vlm.ui.settings.preferences import Preferences
from desktop_vlm.ui.system.sharing import Sharing
from desktop_vlm.ui.widgets.basic import button
from desktop_vlm.ui.widgets.controls import field


class SharingPage(SettingsForm):
    def __init__(self, preferences: Preferences, sharing: Sharing) -> None:
        super().__init__(preferences)
        self._sharing = sharing
        self.copy_buttons: dict[QLineEdit, QPushButton] = {}
        hint = tr(
            "While this window is open, any program on this computer can ask it, such as a screen reader's add-on or "
            "a photo library. Web pages and other computers cannot. Nothing that a program sends is kept."
        )
        self.switch = self.check_box("shares_model", tr("Share the model with other programs"), hint)
        self.port = self.number("port", tr("Port"), 1, 0, "")
        self.add_section(tr("What to enter in the other program"))
        self.ollama = self._add_value(tr("Address as Ollama"), tr("For a program that works with Ollama."))
        hint = tr("For a program that works with OpenAI. If it wants a key, any will do.")
        self.openai = self._add_value(tr("Address as OpenAI"), hint)
        self.model = self._add_value(tr("Model name"), tr("It stands for whichever model this window uses."))
        self._show_state()
        sharing.changed.connect(self._tell_of_change)

    def _add_value(self, title: str, hint: str) -> QLineEdit:
        value = field(title, tr("Not shared"))
        value.setReadOnly(True)
        value.setMinimumWidth(34 * self.fontMetrics().averageCharWidth())
        self.copy_buttons[value] = copy = button(tr("Copy"), partial(self._copy, value))
        copy.setAccessibleName(tr("Copy: {name}", name=title))
        return self.add(title, value, hint, copy)

    def _copy(self, value: QLineEdit) -> None:
        QGuiApplication.clipboard().setText(value.text())
        value.selectAll()
        announce(self, tr("Copied."))

    def _show_state(self) -> None:
        url = self._sharing.url
        self.explain(
            self.port, tr("For a program whose address cannot be changed, use Ollama's: 11434."), self._sharing.fault
        )
        for value, text in ((self.ollama, url), (self.openai, f"{url}/v1"), (self.model, ANY_MODEL)):
            value.setText(text if url else "")
            self.copy_buttons[value].setEnabled(bool(url))

    def _tell_of_change(self) -> None:
        self._show_state()
        if self._sharing.fault:
            announce(self, self._sharing.fault, urgent=True)
        elif self._sharing.url:
            announce(self, tr("The model is shared at {address}.", address=self._sharing.url))
