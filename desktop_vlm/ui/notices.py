"""The strips above every screen: a message, and the job in hand."""

from collections.abc import Callable

from PySide6.QtWidgets import QFrame

from desktop_vlm.progress import Progress
from desktop_vlm.ui.widgets import Bar, button, label, row, set_role


class Banner(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("banner")
        self.text = label()
        self.action_button = button("", self._act)
        self._action: Callable[[], object] | None = None
        line = row(self.text, self.action_button, button("Dismiss", self.hide), margin=10)
        line.setStretch(0, 1)
        self.setLayout(line)
        self.hide()

    def say(self, text: str, is_fault: bool = False) -> None:
        self.text.setText(text)
        set_role(self, "fault" if is_fault else "")
        self.action_button.hide()
        self.show()

    def offer(self, text: str, name: str, action: Callable[[], object]) -> None:
        self.say(text)
        self._action = action
        self.action_button.setText(name)
        self.action_button.show()

    def _act(self) -> None:
        self.hide()
        if self._action:
            self._action()


class JobStrip(QFrame):
    def __init__(self, cancel: Callable[[], None]) -> None:
        super().__init__()
        self.setObjectName("banner")
        self.text, self._bar, self.cancel_button = label(), Bar(), button("Cancel", cancel)
        line = row(self.text, self._bar, self.cancel_button, margin=10, spacing=16)
        line.setStretch(0, 1)
        line.setStretch(1, 2)
        self.setLayout(line)
        self.hide()

    def show_progress(self, progress: Progress | None) -> None:
        if progress:
            self.text.setText(str(progress))
            self._bar.show_progress(progress)
        self.setVisible(progress is not None)
