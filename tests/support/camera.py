"""A stand-in for the device alone: its frames are Qt's own, and go to the dialog's real sink."""

from PySide6.QtCore import QSize, QTimer
from PySide6.QtMultimedia import QCamera, QVideoFrame, QVideoFrameFormat

from desktop_vlm.ui.camera import feed


def frame_of(image):
    """As most webcams give it: YUYV, in which two pixels share their colour."""
    layout = QVideoFrameFormat(QSize(*image.size), QVideoFrameFormat.PixelFormat.Format_YUYV)
    layout.setColorSpace(QVideoFrameFormat.ColorSpace.ColorSpace_BT601)
    layout.setColorRange(QVideoFrameFormat.ColorRange.ColorRange_Full)
    luma, blue, red = (band.tobytes() for band in image.convert("YCbCr").split())
    packed = bytearray(2 * len(luma))
    packed[::2], packed[1::4], packed[3::4] = luma, blue[::2], red[::2]
    frame = QVideoFrame(layout)
    frame.map(QVideoFrame.MapMode.WriteOnly)
    assert frame.bytesPerLine(0) == 2 * image.width
    frame.bits(0)[:] = packed
    frame.unmap()
    return frame


class Cameras:
    def __init__(self, monkeypatch, **names):
        self.names, self.on, self.frame = names, [], None
        monkeypatch.setattr(feed, "cameras", lambda: dict(self.names))
        monkeypatch.setattr(feed, "_open", lambda camera, parent: _Device(self, camera, parent))

    def show(self, image):
        self.frame = frame_of(image)


class _Device(QCamera):
    def __init__(self, cameras, name, parent):
        super().__init__(parent)
        self._cameras, self._name = cameras, name
        self._timer = QTimer(self, interval=50)
        self._timer.timeout.connect(self._send)

    def error(self):
        return QCamera.Error.NoError

    def start(self):
        self._cameras.on.append(self._name)
        self._timer.start()

    def stop(self):
        self._cameras.on.remove(self._name)
        self._timer.stop()

    def _send(self):
        if self._cameras.frame:
            sink = self.captureSession().videoSink()
            sink.setVideoFrame(QVideoFrame())  # a sink ignores the frame that it has already
            sink.setVideoFrame(self._cameras.frame)
