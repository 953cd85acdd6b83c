"""A page of settings, and controls that are bound to one setting each."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

from PySide6.QtCore import Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QDoubleSpinBox, QGridLayout, QLabel, QSizePolicy, QWidget

from desktop_vlm.settings import RANGES, Settings
from desktop_vlm.ui.accessibility.controller import AccessibilityController
from desktop_vlm.ui.chat.history_controller import HistoryController
from desktop_vlm.ui.folders.folder_controller import FolderController
from desktop_vlm.ui.models.model_actions import ModelActions
from desktop_vlm.ui.models.model_controller import ModelController
from desktop_vlm.ui.models.model_library import ModelLibrary
from desktop_vlm.ui.settings.preferences import Preferences
from desktop_vlm.ui.system.sharing import Sharing
from desktop_vlm.ui.widgets.basic import label, row, set_role
from desktop_vlm.ui.widgets.controls import CheckBox, ComboBox

W = TypeVar("W", bound=QWidget)


class Host(Protocol):
    """The parts of the window that settings act on."""

    preferences: Preferences
    model_controller: ModelController
    accessibility: AccessibilityController
    library: ModelLibrary
    model_actions: ModelActions
    folders: FolderController
    history_controller: HistoryController
    sharing: Sharing

    def show_models(self) -> None: ...


class Number(QDoubleSpinBox):
    def __init__(self, name: str, step: float, decimals: int) -> None:
        super().__init__(decimals=decimals, singleStep=step)
        self.setKeyboardTracking(False)  # 512 is not to be in force as 5 and as 51
        self.setRange(*RANGES[name])
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCorrectionMode(QDoubleSpinBox.CorrectionMode.CorrectToNearestValue)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling the page past it must not change it


Bound = TypeVar("Bound", ComboBox, CheckBox, Number)


class SettingsForm(QWidget):
    """Names on the left, controls on the right, and under each a line on what it does."""

    def __init__(self, preferences: Preferences) -> None:
        super().__init__()
        self.preferences = preferences
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setHorizontalSpacing(self.fontMetrics().height())
        self._grid.setVerticalSpacing(3)
        self._grid.setColumnStretch(1, 1)
        self._rows = 0
        self._hints: dict[QWidget, QLabel] = {}
        preferences.changed.connect(self._show)
        self._bound: dict[str, ComboBox | CheckBox | Number] = {}

    def add(self, title: str, control: W, hint: str, *beside: QWidget) -> W:
        """A check box has its own text, and so no `title`."""
        if self._rows:
            self._grid.setRowMinimumHeight(self._rows - 1, self.fontMetrics().height() * 2 // 3)
        if title:
            self._grid.addWidget(caption := label(title, wrap=False), self._rows, 0)
            caption.setBuddy(control)
            control.setAccessibleName(title)
        if not isinstance(control, CheckBox):
            control.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        first, span = (1, 1) if title else (0, 2)
        self._grid.addLayout(row(control, *beside, None), self._rows, first, 1, span)
        self._hints[control] = label("", "quiet")
        self._grid.addWidget(self._hints[control], self._rows + 1, first, 1, span)
        self._rows += 3
        self.explain(control, hint)
        return control

    def add_section(self, title: str) -> None:
        self._grid.setRowMinimumHeight(self._rows - 1, self.fontMetrics().height())
        self._grid.addWidget(label(title, "section"), self._rows, 0, 1, 2)
        self._rows += 2

    def explain(self, control: QWidget, hint: str, fault: str = "") -> None:
        hint = fault or hint
        self._hints[control].setText(hint)
        set_role(self._hints[control], "fault" if fault else "quiet")
        control.setAccessibleDescription(hint)

    def combo_box(
        self, name: str, title: str, items: Iterable[tuple[str, object]], hint: str, *beside: QWidget
    ) -> ComboBox:
        box = self._bind(name, ComboBox(title, items, characters=20))
        box.currentIndexChanged.connect(lambda: self.preferences.change(**{name: box.value}))
        return self.add(title, box, hint, *beside)

    def check_box(self, name: str, text: str, hint: str) -> CheckBox:
        box = self._bind(name, CheckBox(text))
        box.toggled.connect(lambda is_on: self.preferences.change(**{name: is_on}))
        return self.add("", box, hint)

    def number(self, name: str, title: str, step: float, decimals: int, hint: str) -> Number:
        number = self._bind(name, Number(name, step, decimals))
        number.setMinimumWidth(14 * self.fontMetrics().averageCharWidth())
        number.valueChanged.connect(lambda value: self.preferences.change(**{name: value}))
        return self.add(title, number, hint)

    def _bind(self, name: str, control: Bound) -> Bound:
        self._bound[name] = control
        self._show(self.preferences.current)
        return control

    def _show(self, settings: Settings) -> None:
        """Menus and shortcuts change settings too."""
        for name, control in self._bound.items():
            value = getattr(settings, name)
            control.blockSignals(True)
            if isinstance(control, ComboBox):
                control.choose(value)
            else:
                control.setChecked(value) if isinstance(control, CheckBox) else control.setValue(value)
            control.blockSignals(False)
