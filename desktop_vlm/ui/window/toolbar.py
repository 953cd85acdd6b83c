"""The toolbar above the welcome screen and the conversation. Each of its buttons is in a menu too."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QPushButton, QWidget

from desktop_vlm.language import tr
from desktop_vlm.models.inventory import title_of
from desktop_vlm.ui.models.model_controller import ModelController
from desktop_vlm.ui.widgets.basic import column, order_tabs
from desktop_vlm.ui.widgets.buttons import divider, name_button, tool_button, with_icon
from desktop_vlm.ui.widgets.cards import toolbar
from desktop_vlm.ui.window.workspace import Workspace

_TOOLS = {  # Lucide's icon, the name, the text that is shown where there is room, and the menu's keys
    "home": ("house", tr("Welcome and samples"), "", "Ctrl+Shift+F1"),
    "open": ("image", tr("Open a picture or a PDF"), tr("Open"), "Ctrl+O"),
    "folder": ("folder-open", tr("Folder jobs"), tr("Folders"), "Ctrl+J"),
    "camera": ("camera", tr("Take a photo with the camera"), tr("Camera"), "Ctrl+Shift+K"),
    "screen": ("scan", tr("Capture part of the screen"), tr("Screen"), "Ctrl+G"),
    "models": ("box", tr("Models"), tr("Models"), "Ctrl+L"),
    "guide": ("book-open", tr("Guide"), "", "Ctrl+/"),
    "settings": ("settings", tr("Settings"), "", "Ctrl+,"),
}
_ROOMY = 130  # characters across. With less, the buttons have only their icons
_LONGEST_TITLE = 24  # characters


class Toolbar(QWidget):
    def __init__(self, workspace: Workspace, model_controller: ModelController, **acts: Callable[[], object]) -> None:
        """`acts` has what each button does."""
        super().__init__()
        self._model_controller = model_controller
        self.buttons = {
            key: tool_button(picture, name, acts[key], keys=keys) for key, (picture, name, _, keys) in _TOOLS.items()
        }
        home, *sources, models, guide, settings = self.buttons.values()
        items = (
            *(home, workspace.history_button, divider(), *sources, None),
            *(
                workspace.private_badge,
                workspace.new_button,
                workspace.export_button,
                models,
                divider(),
                guide,
                settings,
            ),
        )
        bar = toolbar(*items)
        bar.setAccessibleName(tr("Toolbar"))
        self.setLayout(column(bar))
        self.setMinimumWidth(1)  # or its texts would keep the window from becoming too narrow for them
        order_tabs(*(each for each in items if isinstance(each, QPushButton)))
        for each in items:
            if isinstance(each, QPushButton):
                each.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # a click leaves the keyboard where it was
        for signal in (model_controller.changed, model_controller.missing):
            signal.connect(self._show_texts)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._show_texts()

    def _show_texts(self) -> None:
        metrics, texts = self.fontMetrics(), {key: text for key, (_, _, text, _) in _TOOLS.items()}
        title = title_of(self._model_controller.place) if self._model_controller.is_wanted else ""
        if title:
            longest = _LONGEST_TITLE * metrics.averageCharWidth()
            texts["models"] = metrics.elidedText(title, Qt.TextElideMode.ElideLeft, longest).replace("&", "&&")
        name = tr("Models. In use: {model}", model=title) if title else tr("Models")
        name_button(self.buttons["models"], name, _TOOLS["models"][-1])
        is_roomy = self.width() >= _ROOMY * metrics.averageCharWidth()
        for key, text in texts.items():
            self.buttons[key].setText(text if is_roomy else "")
            with_icon(self.buttons[key], _TOOLS[key][0])
