"""Who says an answer: the screen reader or the system's voice, and never both at once."""

import sys

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QApplication, QWidget

from desktop_vlm.ui.accessibility.announcer import announce, hold_announcements
from desktop_vlm.ui.accessibility.screen_reader import ScreenReaderWatch
from desktop_vlm.ui.accessibility.voice import Voice

# Screen readers on Windows and macOS drop the announcements of a program that is not in front.
IS_HEARD_FROM_BEHIND = sys.platform == "linux"
_RETURN_MS = 400  # a reader first says which window has come forward, and would cut the answer off to do so


class AnswerReader(QObject):
    failed = Signal(str)

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.voice, self._window = Voice(self), window
        self.screen_reader = ScreenReaderWatch(self)
        self._is_hushed = False
        self._held = ""  # for the screen reader, until the person comes back
        self._next = ""  # for the voice, until it has finished
        self._is_remark = False  # whether an answer may cut off what the voice is saying
        self._is_dispensable = False  # whether it is no fault if that cannot be said
        self._returned = QTimer(self, singleShot=True, interval=_RETURN_MS)
        self._returned.timeout.connect(lambda: self._announce(""))
        self.voice.checked.connect(self._checked)
        self.voice.failed.connect(self._do_without_voice)
        if isinstance(app := QGuiApplication.instance(), QGuiApplication):
            app.focusWindowChanged.connect(self._focus_moved)

    @property
    def is_behind(self) -> bool:
        return QApplication.activeWindow() is None

    def say(self, text: str, aloud: bool) -> None:
        """After any earlier answer that has still to be heard."""
        if not aloud:
            self._announce(text)
        elif self._is_hushed or (self.voice.is_speaking and not self._is_remark):
            self._next = f"{self._next}\n{text}"
        else:
            self._speak(text)

    def remark(self, text: str) -> None:
        """A word in passing, by whichever can be heard. Having no voice for it is no fault."""
        self.interrupt(text) if self.is_behind else announce(self._window, text)

    def mention(self, text: str, aloud: bool) -> None:
        """As `say`, but having no voice for it is no fault, and what follows waits for it."""
        if aloud and not self.voice.is_speaking and not self._is_hushed:
            self._speak(text, is_dispensable=True)
        else:
            self.say(text, aloud)

    def interrupt(self, text: str) -> None:
        """By the voice, in place of whatever it is saying; or, if there is none, by the screen reader."""
        self._next = ""
        self._speak(text, is_remark=True, is_dispensable=True)

    def stop(self) -> None:
        self._next = ""
        self.voice.stop()

    def hush(self, is_hushed: bool) -> None:
        """Nothing is said meanwhile, by either, and nothing is lost."""
        self._is_hushed = is_hushed
        hold_announcements(is_hushed)
        self._go_on()

    def close(self) -> None:
        hold_announcements(False)
        self.screen_reader.close()
        self.voice.close()

    def _speak(self, text: str, is_remark: bool = False, is_dispensable: bool = False) -> None:
        self._is_remark, self._is_dispensable = is_remark, is_dispensable
        self.voice.say(text)

    def _announce(self, text: str) -> None:
        self._held = f"{self._held}\n{text}".strip()
        if self.is_behind and not IS_HEARD_FROM_BEHIND:
            QApplication.alert(self._window)
        else:
            announce(self._window, self._held)
            self._held = ""

    def _focus_moved(self) -> None:
        if self._held:
            self._returned.start()

    def _checked(self) -> None:
        if not self.voice.fault:
            self._go_on()

    def _go_on(self) -> None:
        if self._next and not self.voice.is_speaking and not self._is_hushed:
            text, self._next = self._next, ""
            self._speak(text)

    def _do_without_voice(self, text: str) -> None:
        if self._is_dispensable and not self._next:
            announce(self._window, text)
        else:
            self.failed.emit(self.voice.fault)
            self._announce(text + self._next)
            self._next = ""
