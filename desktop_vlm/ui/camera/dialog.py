"""The dialog in which a photo is taken. The camera is on only while it is open, and no frame is stored."""

import math
import time
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QObject, QRect, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QImage, QKeyEvent, QPainter, QPaintEvent, QPixmap
from PySide6.QtMultimedia import QVideoFrame
from PySide6.QtWidgets import QDialog, QLabel, QSizePolicy, QWidget

from desktop_vlm.errors import Error
from desktop_vlm.language import tr
from desktop_vlm.pictures.content import blank_colour
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.accessibility.answer_reader import AnswerReader
from desktop_vlm.ui.accessibility.shortcuts import native
from desktop_vlm.ui.camera import feed
from desktop_vlm.ui.camera.hints import GOOD, SteadyHints
from desktop_vlm.ui.settings.preferences import Preferences
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.viewer.image_loading import from_qt
from desktop_vlm.ui.widgets.basic import button, column, fit_screen, label, order_tabs, row, set_role
from desktop_vlm.ui.widgets.controls import CheckBox, ComboBox

_LOOK_EVERY_S = 0.25
_LEAST_REST_MS = 25  # between frames of the preview


class Preview(QLabel):
    """A label that holds a pixmap, never drawn, because screen readers know that as a graphic."""

    def __init__(self) -> None:
        super().__init__()
        self.image = QImage()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setPixmap(QPixmap(1, 1))
        self.setAccessibleName(tr("What the camera sees"))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)

    def show_image(self, image: QImage) -> None:
        self.image = image
        self.update()

    def minimumSizeHint(self) -> QSize:
        return QSize(8, 6) * self.fontMetrics().height()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), Qt.GlobalColor.black)
            target = QRect(0, 0, 0, 0)
            target.setSize(self.image.size().scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatio))
            target.moveCenter(self.rect().center())
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(target, self.image)


class CameraDialog(QDialog):
    taken = Signal(QImage)

    def __init__(
        self,
        parent: QWidget,
        preferences: Preferences,
        task_queues: tuple[TaskQueue, TaskQueue],
        speaker: AnswerReader,
    ) -> None:
        """One queue is for frames and one for advice."""
        super().__init__(parent)
        self.setObjectName("dialog")
        self.setWindowTitle(tr("Take a photo"))
        self._preferences, (self._frames, self._advice), self._speaker = preferences, task_queues, speaker
        self._hints, self._looked_at = SteadyHints(), 0.0
        self._cameras: dict[str, str] = {}
        self._run = 0  # counts starts and stops, so that the work on an earlier camera's frames is dropped
        self._is_open = True
        self._rest = QTimer(self, singleShot=True)
        self.feed, self.preview = feed.CameraFeed(self), Preview()
        self.hint, self.fault = label("", "hint", centred=True), label("", "heading", centred=True)
        self._no_voice = label("", "quiet")
        self._no_voice.hide()
        self.choice = ComboBox(tr("Camera"))
        self.aloud = CheckBox(tr("Say hints aloud"), preferences.current.speaks or preferences.current.speaks_hints)
        self.retry_button = button(tr("Try again"), self._retry, "primary")
        self.cancel_button = button(tr("Cancel"), self.reject)
        self.take_button = button(tr("Take the photo"), self._take, "primary")
        self.take_button.setDefault(True)
        buttons = (self.cancel_button, self.retry_button, self.take_button)
        controls = row(self.choice, self.aloud, None, *buttons)
        parts = (self.preview, self.hint, self.fault, controls, self._no_voice)
        self.setLayout(column(*parts, margin=18, spacing=12, stretch=(1, 0, 1)))
        order_tabs(self.choice, self.aloud, *buttons)
        self.choice.installEventFilter(self)
        self.choice.activated.connect(self._choose)
        self.aloud.toggled.connect(self._switch_voice)
        speaker.voice.checked.connect(self._show_voice_fault)
        self.feed.listed.connect(self._list)
        self.feed.arrived.connect(self._convert)
        self.feed.failed.connect(self._fail)
        self._show_state(tr("Starting the camera…"))
        metrics = self.fontMetrics()
        fit_screen(self, metrics.averageCharWidth() * 104, metrics.height() * 36)
        QTimer.singleShot(0, self, self._retry)  # once the dialog is there to speak of faults

    def done(self, result: int) -> None:
        self._is_open = False
        self._stop()
        self._speaker.stop()
        super().done(result)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Space takes the photo straight after a camera has been chosen too. The arrows choose."""
        if event.type() == QEvent.Type.KeyPress and isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Space:
            self._take()
            return True
        return False

    def _retry(self) -> None:
        self._stop()
        self._list()

    def _list(self) -> None:
        if not self._is_open:
            return
        in_use, self._cameras = self.choice.value, feed.cameras()
        self.choice.fill((name, camera) for camera, name in self._cameras.items())
        self.choice.setVisible(bool(self._cameras))
        if self.feed.is_on and in_use in self._cameras:
            self.choice.choose(in_use)
        elif self.feed.is_on:  # another camera, which may face the person, is not switched on unasked
            self._fail(tr("The camera has been unplugged."))
        elif self._cameras:
            self.choice.choose(self._preferences.current.camera)
            self._start()
        else:
            self._fail(
                tr(
                    "No camera was found. Plug one in or switch it on, or cancel and open a scan with {keys}.",
                    keys=native("Ctrl+O"),
                )
            )

    def _choose(self) -> None:
        self._preferences.change(camera=self.choice.value)
        self._start()

    def _start(self) -> None:
        self._stop()
        self._show_state(tr("Starting the camera…"))
        self.feed.start(str(self.choice.value))

    def _stop(self) -> None:
        self._run, self._hints, self._looked_at = self._run + 1, SteadyHints(), 0
        self.feed.stop()
        self.preview.show_image(QImage())

    def _fail(self, fault: str) -> None:
        self._stop()
        self._show_state(fault=fault)
        self._say(fault)

    def _show_state(self, hint: str = "", fault: str = "") -> None:
        for words, text in ((self.hint, hint), (self.fault, fault)):
            words.setText(text)
            words.setVisible(bool(text))
        self.preview.setVisible(not fault)
        set_role(self.hint, "hint")
        self.retry_button.setAccessibleDescription(fault)  # a label cannot be reached by Tab
        coming, going = (self.retry_button, self.take_button) if fault else (self.take_button, self.retry_button)
        coming.show()
        coming.setDefault(True)
        if self.focusWidget() in (None, going):
            coming.setFocus()
        going.hide()

    def _convert(self) -> None:
        """One frame at a time: those that arrive meanwhile are dropped."""
        if (frame := self.feed.frame) and not self._frames.is_busy and not self._rest.isActive():
            done = self._unless_stopped(partial(self._show_frame, time.monotonic()))
            self._frames.run(partial(feed.image_of, frame), done, self._unless_stopped(self._report))

    def _show_frame(self, began: float, image: QImage) -> None:
        now = time.monotonic()
        self._rest.start(max(_LEAST_REST_MS, round(1000 * (now - began))))  # Qt converts with the GIL held
        if image.isNull():
            return
        if self.preview.image.isNull():
            self._show_state(tr("Point the camera, and hold it still."))
        self.preview.show_image(image)
        if not self._advice.is_busy and now - self._looked_at >= _LOOK_EVERY_S:
            self._looked_at = now
            done = self._unless_stopped(partial(self._advise, now))
            self._advice.run(partial(_faults_of, image), done, self._unless_stopped(self._do_without_hints))

    def _advise(self, seen_at: float, faults: list[str]) -> None:
        if self._hints.add(faults, seen_at):
            self.hint.setText(hint := self._hints.hint)
            set_role(self.hint, "goodHint" if hint == GOOD else "doubtHint")
            self._say(hint)

    def _do_without_hints(self, error: Error) -> None:
        self._looked_at = math.inf
        self._show_state(hint := tr("There are no hints, but a photo can be taken. {fault}", fault=error.notice))
        self._say(hint)

    def _take(self) -> None:
        if frame := self.feed.frame:
            self._frames.run(
                partial(_photo_of, frame), self._unless_stopped(self._finish), self._unless_stopped(self._report)
            )
        else:
            self._say(self.fault.text() or tr("The camera is still starting."))

    def _finish(self, photo: QImage) -> None:
        self.accept()
        self.taken.emit(photo)

    def _report(self, error: Error) -> None:
        self._fail(str(error))

    def _unless_stopped(self, then: Callable[..., None]) -> Callable[[object], None]:
        run = self._run
        return lambda outcome: then(outcome) if run == self._run else None

    def _switch_voice(self, is_aloud: bool) -> None:
        self._preferences.change(speaks_hints=is_aloud)
        self._say(self.fault.text() or self.hint.text()) if is_aloud else self._speaker.stop()
        self._show_voice_fault()

    def _show_voice_fault(self) -> None:
        self._no_voice.setText(fault := self._speaker.voice.fault if self.aloud.isChecked() else "")
        self._no_voice.setVisible(bool(fault))
        self.aloud.setAccessibleDescription(fault)

    def _say(self, text: str) -> None:
        self._speaker.interrupt(text) if self.aloud.isChecked() else announce(self, text, urgent=True)


def _photo_of(frame: QVideoFrame) -> QImage:
    if (image := feed.image_of(frame)).isNull():
        raise Error(tr("The camera’s picture could not be read. Try again, or choose another camera."))
    return image


def _faults_of(image: QImage) -> list[str]:
    from desktop_vlm.pipelines.ranking.advice import advice  # here, as it brings NumPy

    picture = from_qt(image).convert("RGB")
    faults = [each.notice for each in advice(picture)]
    return [tr("The camera sees only a plain surface.")] if not faults and blank_colour(picture) else faults
