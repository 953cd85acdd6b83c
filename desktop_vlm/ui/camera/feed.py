"""The camera itself: which there are, whether we may use one, and its frames. Importing this loads Qt Multimedia."""

import sys

from PySide6.QtCore import QCameraPermission, QCoreApplication, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QImage, QTransform
from PySide6.QtMultimedia import QCamera, QCameraFormat, QMediaCaptureSession, QMediaDevices, QVideoFrame, QVideoSink

from desktop_vlm.language import tr

SILENCE_MS = 6000  # a busy or unplugged camera often raises no error, and just sends nothing
_MOST_PIXELS = 3840 * 2160
_LEAST_RATE = 10  # frames a second, below which a camera cannot be aimed


def cameras() -> dict[str, str]:
    """Names by id, the system's default first. The first call loads FFmpeg."""
    devices = sorted(QMediaDevices.videoInputs(), key=lambda device: not device.isDefault())
    return {device.id().toHex().toStdString(): device.description() for device in devices}


def image_of(frame: QVideoFrame) -> QImage:
    """For a worker thread. Upright, and never mirrored: print must read, and "left" must be the photo's left."""
    image = frame.toImage()
    return image.transformed(QTransform().rotate(angle)) if (angle := frame.rotation().value) else image


class CameraFeed(QObject):
    listed = Signal()  # a camera has been plugged in or out
    arrived = Signal()  # `frame` is new
    failed = Signal(str)  # the camera is off

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.frame: QVideoFrame | None = None  # the newest, and the only one that is held
        self.sink, self._session = QVideoSink(self), QMediaCaptureSession(self)
        self._session.setVideoSink(self.sink)
        self._camera: QCamera | None = None
        self._wanted = ""
        self._silence = QTimer(self, singleShot=True, interval=SILENCE_MS)
        self._silence.timeout.connect(self._give_up)
        self.sink.videoFrameChanged.connect(self._take)
        QMediaDevices(self).videoInputsChanged.connect(self.listed)

    @property
    def is_on(self) -> bool:
        return self._camera is not None

    def start(self, camera: str) -> None:
        """`camera` is one of the ids."""
        self.stop()
        self._wanted = camera
        if _permission() == Qt.PermissionStatus.Undetermined and (app := QCoreApplication.instance()):
            app.requestPermission(QCameraPermission(), self, self._switch_on)
        else:
            self._switch_on()

    def stop(self) -> None:
        camera, self._camera, self._wanted, self.frame = self._camera, None, "", None
        self._silence.stop()
        if camera:
            camera.stop()
            self._session.setCamera(None)  # type: ignore[arg-type]
            camera.deleteLater()  # which closes the device
            self.sink.setVideoFrame(QVideoFrame())

    def _switch_on(self, _: object = None) -> None:
        if not self._wanted or self._camera:  # the person has moved on while the system asked them
            return
        if _permission() != Qt.PermissionStatus.Granted:
            self._fail(tr("Desktop VLM is not allowed to use the camera. {cure}", cure=_how_to_allow()))
            return
        self._camera = camera = _open(self._wanted, self)
        self._session.setCamera(camera)
        # Queued, since the camera is not to be stopped from inside its own call.
        camera.errorOccurred.connect(self._check_camera, Qt.ConnectionType.QueuedConnection)
        self._silence.start()
        camera.start()
        self._check_camera()  # an error in opening it comes before anything can be connected

    def _take(self, frame: QVideoFrame) -> None:
        if self._camera and frame.isValid():
            self.frame = QVideoFrame(frame)
            self._silence.start()
            self.arrived.emit()

    def _check_camera(self) -> None:
        if self._camera and self._camera.error() != QCamera.Error.NoError:
            cause = self._camera.errorString().rstrip(".")
            self._fail(tr("The camera cannot be used ({cause}). {cure}", cause=cause, cure=_what_to_try()))

    def _give_up(self) -> None:
        self._fail(tr("The camera sends no picture. {cure}", cure=_what_to_try()))

    def _fail(self, fault: str) -> None:
        self.stop()
        self.failed.emit(fault)


def _open(camera: str, parent: QObject) -> QCamera:
    """Qt's own choice of format is for smooth video. Small print needs pixels."""

    def pixels(format: QCameraFormat) -> int:
        return format.resolution().width() * format.resolution().height()

    devices = [each for each in QMediaDevices.videoInputs() if each.id().toHex().toStdString() == camera]
    opened = QCamera(devices[0], parent) if devices else QCamera(parent)
    formats = opened.cameraDevice().videoFormats()
    if usable := [each for each in formats if pixels(each) <= _MOST_PIXELS and each.maxFrameRate() >= _LEAST_RATE]:
        opened.setCameraFormat(max(usable, key=lambda each: (pixels(each), -abs(each.maxFrameRate() - 30))))
    return opened


def _permission() -> Qt.PermissionStatus:
    """Only macOS says. Elsewhere a refusal is an error like any other."""
    app = QCoreApplication.instance()
    return app.checkPermission(QCameraPermission()) if app else Qt.PermissionStatus.Denied


def _what_to_try() -> str:
    return tr("Close any other program that is using it, such as a video call. {cure}", cure=_how_to_allow())


def _how_to_allow() -> str:
    if sys.platform == "darwin":
        return tr("See that Desktop VLM is allowed in System Settings ▸ Privacy & Security ▸ Camera.")
    if sys.platform == "win32":
        return tr("See that desktop apps are allowed in Settings ▸ Privacy & security ▸ Camera.")
    return tr("See that it is switched on, and that your account may use it (the “video” group).")
