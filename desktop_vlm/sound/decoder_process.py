"""The process that decodes a recording, with the FFmpeg that Qt Multimedia carries.

It takes a file's bytes on standard input, and writes the samples to standard output. So nothing goes through the disk,
and a damaged file can end only this process.
"""

import os
import sys
from enum import IntEnum
from itertools import groupby
from typing import NoReturn

import numpy as np

from desktop_vlm.sound.activity import Samples
from desktop_vlm.sound.resampling import resampled
from desktop_vlm.sound.speech import LONGEST_S

_SLACK_S = 0.25  # by which a sound file may fall short of its stated length
# By Qt's name for a kind of sample: its type, its silence and its full scale.
_KINDS = {"UInt8": ("u1", 128, 2**7), "Int16": ("i2", 0, 2**15), "Int32": ("i4", 0, 2**31), "Float": ("f4", 0, 1)}


class Exit(IntEnum):
    DONE = 0
    UNREADABLE = 10
    NO_DECODER = 11
    TOO_LONG = 12
    SHORTER_THAN_STATED = 13


def main() -> None:
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a library that prints would corrupt the samples
    sys.excepthook = lambda *_: os._exit(Exit.UNREADABLE)  # Qt would print it and carry on
    os.environ["QT_MEDIA_BACKEND"] = "ffmpeg"
    try:
        from PySide6.QtCore import QBuffer, QCoreApplication, QEventLoop
        from PySide6.QtMultimedia import QAudioDecoder
    except ImportError:
        os._exit(Exit.NO_DECODER)

    # Qt is asked for no other rate: its decoder stalls when a short frame, as an MP3's first, resamples to nothing.
    app, decoder, file = QCoreApplication([]), QAudioDecoder(), QBuffer()
    parts: list[tuple[int, Samples]] = []  # each with its rate
    decoded_s = stated_s = 0.0

    def take() -> None:
        nonlocal decoded_s, stated_s
        buffer = decoder.read()
        form = buffer.format()
        kind, silence, full = _KINDS[form.sampleFormat().name]
        channels = np.frombuffer(buffer.constData(), kind).reshape(-1, form.channelCount())
        parts.append((form.sampleRate(), (channels.mean(axis=1, dtype=np.float32) - silence) / full))
        decoded_s, stated_s = decoded_s + len(channels) / form.sampleRate(), decoder.duration() / 1000
        if decoded_s > LONGEST_S + _SLACK_S:
            os._exit(Exit.TOO_LONG)

    def finish() -> NoReturn:
        for rate, run in groupby(parts, key=lambda part: part[0]):
            output.write(resampled(np.concatenate([samples for _, samples in run]), rate).tobytes())
        output.flush()
        os._exit(Exit.SHORTER_THAN_STATED if decoded_s < stated_s - _SLACK_S else Exit.DONE)

    if not decoder.isSupported():
        os._exit(Exit.NO_DECODER)
    file.setData(sys.stdin.buffer.read())
    file.open(QBuffer.OpenModeFlag.ReadOnly)
    decoder.setSourceDevice(file)
    decoder.bufferReady.connect(take)
    decoder.finished.connect(finish)
    decoder.start()
    while decoder.error() == QAudioDecoder.Error.NoError:  # type: ignore[operator]  # both a method and a signal
        app.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    os._exit(Exit.UNREADABLE)
