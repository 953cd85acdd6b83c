"""The status bar: what the model is doing, and where it runs."""

from collections.abc import Callable

from PySide6.QtWidgets import QStatusBar

from desktop_vlm.backends.devices import DEVICES
from desktop_vlm.models.inventory import title_of
from desktop_vlm.progress import Progress
from desktop_vlm.ui.assistant import Assistant
from desktop_vlm.ui.widgets import Bar, button, label


class Status(QStatusBar):
    def __init__(self, assistant: Assistant, show_models: Callable[[], None]) -> None:
        super().__init__()
        self._assistant = assistant
        self._resting = ""
        self.doing, self.where, self._bar = label("", "quiet", wrap=False), label("", "quiet", wrap=False), Bar()
        self._bar.setFixedWidth(140)
        self.setSizeGripEnabled(False)
        self.setContentsMargins(10, 2, 10, 2)
        self.addWidget(self.doing)
        self.addWidget(self._bar)
        self.addPermanentWidget(self.where)
        self.models_button = button("Models", show_models, "quiet")
        self.addPermanentWidget(self.models_button)
        assistant.changed.connect(self._forget)
        assistant.progressed.connect(self._show_progress)
        assistant.wrote.connect(lambda _: self.say("Writing…"))
        assistant.answered.connect(lambda _: self.say(""))
        assistant.failed.connect(lambda _: self.say(""))
        assistant.idle.connect(self._rest)
        self.say("")

    def say(self, text: str) -> None:
        self.doing.setText(text or self._resting)
        self._bar.hide()
        parts = [title_of(self._assistant.place)[-40:]]
        if choice := self._assistant.choice:
            parts.append(f"{DEVICES[choice.device].label}, {choice.precision}")
        self.where.setText("  ·  ".join(parts))

    def _forget(self) -> None:
        self._resting = ""
        self.say("")

    def _rest(self) -> None:
        self._resting = "Ready"
        self.say("")

    def _show_progress(self, progress: Progress) -> None:
        if progress.stage == "fit":  # a sentence for the banner
            return
        self.say(str(progress))
        if progress.stage != "read" or progress.done:  # a short question would only make it flicker
            self._bar.show_progress(progress)
