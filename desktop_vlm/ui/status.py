"""The status bar: what the model is doing, and where it runs."""

from PySide6.QtWidgets import QStatusBar

from desktop_vlm.backends.devices import DEVICES
from desktop_vlm.models.catalogue import find_entry
from desktop_vlm.progress import Progress
from desktop_vlm.ui.assistant import Assistant
from desktop_vlm.ui.widgets import Bar, label


class Status(QStatusBar):
    def __init__(self, assistant: Assistant) -> None:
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
        assistant.progressed.connect(self._show_progress)
        assistant.wrote.connect(lambda _: self.say("Writing…"))
        assistant.answered.connect(lambda _: self.say(""))
        assistant.failed.connect(lambda _: self.say(""))
        assistant.idle.connect(self._rest)
        self.say("")

    def say(self, text: str) -> None:
        self.doing.setText(text or self._resting)
        self._bar.hide()
        name = self._assistant.place.name
        parts = [entry.title if (entry := find_entry(name)) else name[-40:]]
        if choice := self._assistant.choice:
            parts.append(f"{DEVICES[choice.device].label}, {choice.precision}")
        self.where.setText("  ·  ".join(parts))

    def _rest(self) -> None:
        self._resting = "Ready"
        self.say("")

    def _show_progress(self, progress: Progress) -> None:
        if progress.stage == "fit":  # a sentence for the banner
            return
        self.say(str(progress))
        if progress.stage != "read" or progress.done:  # a short question would only make it flicker
            self._bar.show_progress(progress)
