"""The microphone: which there are, whether we may use one, and its sound. Importing this loads Qt Multimedia."""

import math
import sys
from array import array

from PySide6.QtCore import QBuffer, QCoreApplication, QIODevice, QMicrophonePermission, QObject, Qt, QTimer, Signal
from PySide6.QtMultimedia import QAudioDevice, QAudioFormat, QAudioSink, QAudioSource, QMediaDevices
from shiboken6 import Shiboken

from desktop_vlm.language import tr
from desktop_vlm.sound.speech import SAMPLE_RATE
from desktop_vlm.ui.voice.recording import Recording

SILENCE_MS = 4000  # a microphone that is busy or unplugged often raises no error, and just sends nothing
_POLL_MS = 40
_BUFFER_S = 2  # so that nothing is lost while the window is busy
_TONE_S, _TONE_VOLUME = 0.08, 0.2
_ON_HZ, _OFF_HZ = 880, 587
_TONE_KEPT_MS = 1000  # a wireless headset is slow to play it


def microphones() -> dict[str, str]:
    """Names by id."""
    return {_id_of(device): device.description() for device in QMediaDevices.audioInputs()}


class Microphone(QObject):
    """It is on only between `start` and `stop`, and a tone tells of each."""

    began = Signal()
    arrived = Signal()  # `recording` is longer
    failed = Signal(str)  # it is off

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.recording: Recording | None = None
        self._wanted: str | None = None
        self._source: QAudioSource | None = None
        self._stream: QIODevice | None = None
        self._tone: QAudioSink | None = None
        self._in_use = ""
        QMediaDevices(self).audioInputsChanged.connect(self._check_plugged_in)
        self._poll = QTimer(self, interval=_POLL_MS)
        self._poll.timeout.connect(self._read)
        self._silence = QTimer(self, singleShot=True, interval=SILENCE_MS)
        self._silence.timeout.connect(self._give_up)
        self._tone_end = QTimer(self, singleShot=True, interval=_TONE_KEPT_MS)
        self._tone_end.timeout.connect(self._end_tone)

    def start(self, microphone: str) -> None:
        """`microphone` is one of the ids. For any other, the system's own choice is used."""
        self._wanted = microphone
        if _permission() == Qt.PermissionStatus.Undetermined and (app := QCoreApplication.instance()):
            app.requestPermission(QMicrophonePermission(), self, self._switch_on)
        else:
            self._switch_on()

    def stop(self) -> Recording | None:
        """Gives up what it has recorded."""
        self._take()
        source, recording = self._source, self.recording
        self._source = self._stream = self._wanted = self.recording = None
        self._poll.stop()
        self._silence.stop()
        if source:
            source.stop()
            source.deleteLater()
            self._sound(_OFF_HZ)
        return recording

    def close(self) -> None:
        self.stop()
        self._end_tone()

    def _switch_on(self, _: object = None) -> None:
        if self._wanted is None or self._source:  # the person has moved on while the system asked them
            return
        if _permission() != Qt.PermissionStatus.Granted:
            self._fail(tr("Desktop VLM is not allowed to use the microphone. {cure}", cure=how_to_allow()))
            return
        if not (devices := QMediaDevices.audioInputs()):
            self._fail(tr("No microphone was found. Plug one in and try again, or type your question."))
            return
        device = max(devices, key=lambda each: (_id_of(each) == self._wanted, each.isDefault()))
        shape = _format_for(device)
        source = QAudioSource(device, shape, self)
        source.setBufferSize(shape.bytesForDuration(_BUFFER_S * 10**6))
        if not (stream := source.start()):
            source.deleteLater()
            self._fail(tr("The microphone cannot be used. {cure}", cure=_what_to_try()))
            return
        self._source, self._stream, self._in_use = source, stream, _id_of(device)
        self.recording = Recording(shape.sampleRate(), shape.channelCount())
        self._poll.start()
        self._silence.start()
        self._sound(_ON_HZ)
        self.began.emit()

    def _take(self) -> bool:
        data = bytes(self._stream.readAll().data()) if self._stream and Shiboken.isValid(self._stream) else b""
        if data and self.recording:
            self.recording.add(data)
        return bool(data)

    def _read(self) -> None:
        if self._take():
            self._silence.start()
            self.arrived.emit()

    def _check_plugged_in(self) -> None:
        """A sound server would go on with another source, even the loudspeakers' own sound."""
        if self._source and self._in_use not in microphones():
            self._fail(tr("The microphone has been unplugged. Nothing was asked."))

    def _give_up(self) -> None:
        if not self._take():
            self._fail(tr("The microphone sends no sound. {cure}", cure=_what_to_try()))

    def _fail(self, fault: str) -> None:
        self.stop()
        self.failed.emit(fault)

    def _sound(self, pitch: int) -> None:
        """A tone, as a spoken "Listening" would be taken for the question."""
        self._end_tone()
        if (device := QMediaDevices.defaultAudioOutput()).isNull():
            return
        shape = _format_for(device)
        count, step = round(_TONE_S * shape.sampleRate()), 2 * math.pi * pitch / shape.sampleRate()
        wave = (math.sin(math.pi * place / count) * math.sin(step * place) for place in range(count))
        samples = array("h", (round(32767 * _TONE_VOLUME * each) for each in wave for _ in range(shape.channelCount())))
        self._tone = QAudioSink(device, shape, self)
        buffer = QBuffer(self._tone)
        buffer.setData(samples.tobytes())
        buffer.open(QIODevice.OpenModeFlag.ReadOnly)
        self._tone.start(buffer)
        self._tone_end.start()

    def _end_tone(self) -> None:
        if tone := self._tone:
            self._tone = None
            tone.reset()
            tone.deleteLater()


def how_to_allow() -> str:
    if sys.platform == "darwin":
        return tr("Allow Desktop VLM in System Settings ▸ Privacy & Security ▸ Microphone.")
    if sys.platform == "win32":
        return tr("Allow desktop apps in Settings ▸ Privacy & security ▸ Microphone.")
    return tr("Switch it on in the system’s sound settings.")


def _what_to_try() -> str:
    return tr("It may be unplugged, or in use by another program. {cure}", cure=how_to_allow())


def _id_of(device: QAudioDevice) -> str:
    return device.id().toHex().toStdString()


def _format_for(device: QAudioDevice) -> QAudioFormat:
    """The speech model's own, or else the device's."""
    wanted, preferred = QAudioFormat(), device.preferredFormat()
    wanted.setSampleRate(SAMPLE_RATE)
    wanted.setChannelCount(1)
    for each in (wanted, preferred):
        each.setSampleFormat(QAudioFormat.SampleFormat.Int16)
    return wanted if device.isFormatSupported(wanted) else preferred


def _permission() -> Qt.PermissionStatus:
    """Only macOS says. Elsewhere a refusal is an error, or silence."""
    app = QCoreApplication.instance()
    return app.checkPermission(QMicrophonePermission()) if app else Qt.PermissionStatus.Denied
