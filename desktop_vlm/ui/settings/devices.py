"""The page of devices: each one, its state and speed, and which to use at which precision."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QButtonGroup, QRadioButton, QWidget

from desktop_vlm.backends.devices import DEVICES
from desktop_vlm.errors import Cancelled, Error
from desktop_vlm.language import tr
from desktop_vlm.progress import Progress
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.models.model_controller import ModelController
from desktop_vlm.ui.widgets.basic import ProgressBar, button, column, label, row
from desktop_vlm.ui.widgets.controls import ComboBox
from desktop_vlm.worker.device_selection import DeviceState, precisions_of

_PRECISIONS = {
    "auto": tr("Automatic"),
    "f32": tr("f32: exact, most memory"),
    "f16": tr("f16: nearly exact"),
    "int8": tr("int8: less memory"),
    "int4": tr("int4: least memory, less accurate"),
}


class DeviceRow(QWidget):
    def __init__(self, title: str, state: str) -> None:
        super().__init__()
        self.radio, self.pace, self.state = QRadioButton(title), label(wrap=False), label(state, "quiet")
        self.state.setIndent(self.fontMetrics().height() * 4 // 3)
        self.state.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)  # a cure may be a command
        self.setLayout(column(row(self.radio, None, self.pace), self.state, spacing=1))

    def show_state(self, state: DeviceState, in_use: bool) -> None:
        status = tr("In use") if in_use else tr("Works") if state.speed else tr("Not checked yet")
        self.state.setText(state.reason.replace("`", "") or f"{status}  ·  {state.hardware}  ·  {state.precision}")
        self.pace.setText(state.pace)
        self.radio.setEnabled(not state.fault or self.radio.isChecked())
        self.radio.setAccessibleDescription(f"{self.state.text()} {state.pace}")


class DevicesPage(QWidget):
    def __init__(self, model_controller: ModelController) -> None:
        super().__init__()
        self._model_controller = model_controller
        self._checking = self._has_looked = False
        self.rows = {
            "auto": DeviceRow(tr("Automatic"), tr("The fastest device that passes a check. If it fails, the next."))
        }
        self.rows |= {name: DeviceRow(device.label, tr("Looking…")) for name, device in DEVICES.items()}
        group = QButtonGroup(self)
        for name, each in self.rows.items():
            group.addButton(each.radio)
            each.radio.setChecked(name == model_controller.device)
            each.radio.clicked.connect(lambda _, name=name: self._choose(name, model_controller.precision))
        self.precision, title = ComboBox(tr("Precision"), characters=26), label(tr("Precision"), wrap=False)
        title.setBuddy(self.precision)
        self._list_precisions()
        self.precision.activated.connect(lambda: self._choose(model_controller.device, str(self.precision.value)))
        hint = label(tr("Of the language model. A model that was exported elsewhere keeps its own."), "quiet")
        self.precision.setAccessibleDescription(f"{title.text()}. {hint.text()}")
        choice = column(row(title, self.precision, None), hint, spacing=3)
        self.check_button = button(tr("Check devices"), self._check)
        self._doing, self._bar = label("", "quiet"), ProgressBar()
        self._bar.hide()
        footer = row(self.check_button, self._doing, stretch=(0, 1))
        self.setLayout(column(*self.rows.values(), choice, footer, self._bar, spacing=10))

        model_controller.surveyed.connect(self._show)
        model_controller.progressed.connect(self._show_progress)

    def showEvent(self, event: QShowEvent) -> None:
        if not self._has_looked:  # only now, since it wakes the model and holds up a folder job
            self._has_looked = True
            self._model_controller.survey(check=False)
        super().showEvent(event)

    def _list_precisions(self) -> None:
        self.precision.fill((_PRECISIONS[name], name) for name in precisions_of(self._model_controller.device))
        self.precision.choose(self._model_controller.precision)

    def _choose(self, device: str, precision: str) -> None:
        self._model_controller.stop_survey()
        self._model_controller.use_device(device, precision)
        self._list_precisions()
        self._model_controller.survey(check=False)

    def _check(self) -> None:
        if self._checking:
            self._model_controller.stop_survey()
        else:
            self._model_controller.survey(check=True)
            self._set_checking(True)

    def _set_checking(self, checking: bool) -> None:
        self._checking = checking
        self.check_button.setText(tr("Stop") if checking else tr("Check devices"))
        self._doing.clear()
        self._bar.hide()

    def _show_progress(self, progress: Progress) -> None:
        if self._checking:
            self._doing.setText(str(progress))
            self._bar.show_progress(progress)

    def _show(self, checked: bool, outcome: Sequence[DeviceState] | Error) -> None:
        if checked:
            self._set_checking(False)
        if not isinstance(outcome, Error):
            in_use = self._model_controller.choice
            for state in outcome:
                self.rows[state.device].show_state(state, in_use is not None and in_use.device == state.device)
            if checked:
                announce(self, tr("The devices have been checked."))
        elif not isinstance(outcome, Cancelled):
            self._doing.setText(str(outcome))
            announce(self, str(outcome))
