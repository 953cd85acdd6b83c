"""The system's voice. Nothing of it is loaded until there is something to say."""

import html
import sys
from typing import TYPE_CHECKING

from PySide6.QtCore import Q_ARG, QLocale, QMetaObject, QObject, Qt, QThread, Signal, Slot

from desktop_vlm.language import tr

if TYPE_CHECKING:
    from PySide6.QtTextToSpeech import QTextToSpeech

_ENGINES = ("winrt", "sapi", "darwin", "speechd", "flite")
_SHUTDOWN_MS = 2000


class Voice(QObject):
    """Its methods and signals are the UI thread's."""

    failed = Signal(str)  # the text that was not spoken. `fault` says why.
    checked = Signal()  # `fault` is up to date
    _requested = Signal(int, str)
    _closed = Signal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.fault, self.is_speaking = "", False
        self._text, self._request = "", 0
        self._engine, self._thread = _Engine(), QThread()
        if sys.platform == "linux":  # starting Speech Dispatcher blocks; the other engines want the UI thread
            self._engine.moveToThread(self._thread)
        self._requested.connect(self._engine.speak)
        self._closed.connect(self._engine.close)
        self._engine.ended.connect(self._ended, Qt.ConnectionType.QueuedConnection)
        self._engine.began.connect(self._began, Qt.ConnectionType.QueuedConnection)

    def say(self, text: str) -> None:
        """In place of whatever is being said."""
        self._text, self._request = text.strip(), self._request + 1
        self.is_speaking = bool(self._text)
        if self._engine.thread() is self._thread and not self._thread.isRunning():
            _running.add((self._thread, self._engine))
            self._thread.start()
        self._requested.emit(self._request, self._text)

    def stop(self) -> None:
        if self._text:
            self.say("")

    def check(self) -> None:
        """Find out, silently, whether there is a voice."""
        self.checked.emit() if self.is_speaking else self.say("")

    def close(self) -> None:
        if self._request:
            self._text, self._request, self.is_speaking = "", self._request + 1, False
            self._closed.emit()
            if self._thread.wait(_SHUTDOWN_MS):
                _running.discard((self._thread, self._engine))

    def _began(self, request: int) -> None:
        """Perhaps after `_ended`, which was then the end of the text that this one cut off."""
        if request == self._request:
            self.is_speaking = bool(self._text)

    def _ended(self, request: int, succeeded: bool) -> None:
        if request == self._request:
            self.is_speaking, self.fault = False, "" if succeeded else _no_voice()
            self.checked.emit()
            if self._text and not succeeded:
                unspoken, self._text = self._text, ""
                self.failed.emit(unspoken)


class _Engine(QObject):
    began = Signal(int)  # the number of the request
    ended = Signal(int, bool)  # that, and whether all went well

    def __init__(self) -> None:
        super().__init__()
        self._speech: QTextToSpeech | None = None
        self._request, self._has_begun, self._is_broken = 0, False, False

    @Slot(int, str)
    def speak(self, request: int, text: str) -> None:
        self._request, self._has_begun = request, False
        if self._is_broken or not self._speech:  # the person may have installed a voice meanwhile
            self._speech, self._is_broken = self._open(), False
        if not (speech := self._speech):
            self.ended.emit(request, False)
        elif text:
            speech.say(html.escape(text, quote=False) if speech.engine() == "sapi" else text)  # SAPI reads XML
            self._track_state()
        else:
            speech.stop(speech.BoundaryHint.Immediate)
            self.ended.emit(request, True)

    @Slot()
    def close(self) -> None:
        if speech := self._speech:
            speech.stop(speech.BoundaryHint.Immediate)
        self._speech = None
        if not QThread.isMainThread():
            self.thread().quit()

    def _open(self) -> "QTextToSpeech | None":
        try:
            from PySide6.QtTextToSpeech import QTextToSpeech
        except ImportError:  # one of the system's libraries is missing
            return None
        # Left to choose, Qt would fall back on its mock engine, which is silent and reports success.
        for name in filter(QTextToSpeech.availableEngines().__contains__, _ENGINES):
            # Listing eSpeak's voices takes seconds, for which a plain call would hold the GIL and so the window.
            speech = QTextToSpeech("none")
            QMetaObject.invokeMethod(speech, "setEngine", Qt.ConnectionType.DirectConnection, Q_ARG(str, name))
            if speech.state() == speech.State.Error:  # perhaps only for want of a voice in the system's language
                if not (locales := speech.availableLocales()):
                    continue
                speech.setLocale(english if (english := QLocale("en_US")) in locales else locales[0])
            speech.stateChanged.connect(self._track_state)
            speech.errorOccurred.connect(self._mark_broken)
            return speech
        return None

    @Slot()
    def _track_state(self) -> None:
        if speech := self._speech:
            had_begun, self._has_begun = self._has_begun, speech.state() == speech.State.Speaking
            if self._has_begun:
                self.began.emit(self._request)
            elif had_begun and speech.state() == speech.State.Ready:
                self.ended.emit(self._request, True)

    @Slot()
    def _mark_broken(self) -> None:
        self._is_broken = True
        self.ended.emit(self._request, False)


_running: set[tuple[QThread, _Engine]] = set()  # freeing a thread that still runs would abort the process


def _no_voice() -> str:
    if sys.platform == "linux":
        return tr("There is no voice to read with. Install speech-dispatcher and espeak-ng, then try again.")
    return tr("There is no voice to read with. Add one in the system’s speech settings, then try again.")
