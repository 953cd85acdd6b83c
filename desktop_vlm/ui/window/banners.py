"""The strips above every screen: a message, and a task that is running."""

from collections.abc import Callable

from PySide6.QtWidgets import QFrame

from desktop_vlm.language import tr
from desktop_vlm.progress import Progress
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.widgets.basic import GAP, MARGIN, ProgressBar, button, label, row, set_role
from desktop_vlm.ui.widgets.buttons import tool_button
from desktop_vlm.ui.widgets.icons import IconView


class Banner(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("banner")
        self.text, self._icon = label(), IconView("info", "accent", lines=1.1)
        self.action_button, self.dismiss_button = button("", self._act), tool_button("x", tr("Dismiss"), self.hide)
        self.setAccessibleName(tr("Message"))
        self._action: Callable[[], object] | None = None
        self.setLayout(layout := row(self._icon, self.text, self.action_button, self.dismiss_button, stretch=(0, 1)))
        layout.setContentsMargins(MARGIN, GAP, GAP, GAP)
        self.hide()

    def say(self, text: str, is_fault: bool = False) -> None:
        self._show(text, is_fault)
        self.action_button.hide()
        announce(self, text, urgent=is_fault)

    def offer(self, text: str, name: str, action: Callable[[], object]) -> None:
        self._show(text, is_fault=False)
        self._action = action
        self.action_button.setText(name)
        self.action_button.show()
        announce(self, tr("{message} Press F6 to reach the button {name}.", message=text, name=name))

    def _show(self, text: str, is_fault: bool) -> None:
        self.text.setText(text)
        for each in (self.action_button, self.dismiss_button):
            each.setAccessibleDescription(text)  # a label cannot be reached by Tab
        self._icon.show_icon("circle-alert", "alarm") if is_fault else self._icon.show_icon("info", "accent")
        set_role(self, "fault" if is_fault else "")
        self.setProperty("isNew", True)  # F6 comes here first
        self.show()

    def _act(self) -> None:
        self.hide()
        if self._action:
            self._action()


class JobStrip(QFrame):
    def __init__(self, cancel: Callable[[], None], name: str) -> None:
        super().__init__()
        self.setObjectName("banner")
        self.text, self._bar, self.cancel_button = label(), ProgressBar(), button(tr("Cancel"), cancel)
        self.setAccessibleName(name)
        self.setLayout(row(self.text, self._bar, self.cancel_button, margin=10, spacing=16, stretch=(1, 2)))
        self.hide()

    def show_progress(self, progress: Progress | None) -> None:
        if progress:
            self.text.setText(str(progress))
            # With no count in it: a screen reader says every change to the control that has the focus.
            self.cancel_button.setAccessibleDescription(str(Progress(progress.stage)))
            self._bar.show_progress(progress)
        self.setVisible(progress is not None)
