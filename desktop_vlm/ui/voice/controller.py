"""A spoken question, from the key or the button to its text. Its methods and signals are the UI thread's."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QFileDialog

from desktop_vlm.api.model import reader_device
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Error, NothingHeard
from desktop_vlm.language import joined, tr
from desktop_vlm.models.catalogue import CATALOGUE, LISTENER
from desktop_vlm.progress import Progress, Report
from desktop_vlm.settings import Settings
from desktop_vlm.ui.accessibility.controller import AccessibilityController
from desktop_vlm.ui.accessibility.shortcuts import native
from desktop_vlm.ui.chat.chat_panel import ChatPanel
from desktop_vlm.ui.models.specialist_offers import SpecialistOffers
from desktop_vlm.ui.settings.preferences import Preferences
from desktop_vlm.ui.system.tasks import T, TaskQueue
from desktop_vlm.ui.voice.held_key import HeldKey
from desktop_vlm.ui.voice.listening_bar import VOICE_KEY
from desktop_vlm.ui.widgets import dialogs
from desktop_vlm.ui.widgets.controls import Menus
from desktop_vlm.wording import size

if TYPE_CHECKING:
    from desktop_vlm.graph.weights import Floats
    from desktop_vlm.pipelines.speech import Listener
    from desktop_vlm.ui.voice.microphone import Microphone

LONGEST_S = 60  # of a question
_QUIET_MS = 300  # for our own voice to die away
_TAP_S = 2

State = Literal["idle", "starting", "listening", "transcribing"]


class NoListener(Error):
    def __init__(self) -> None:
        super().__init__(tr("There is no speech model on this computer yet, so a spoken question cannot be heard."))


class VoiceQuestions(QObject):
    failed = Signal(str)

    def __init__(
        self,
        menus: Menus,
        preferences: Preferences,
        accessibility: AccessibilityController,
        chat_panel: ChatPanel,
        offers: SpecialistOffers,
    ) -> None:
        super().__init__(chat_panel)
        self._preferences, self._accessibility, self._offers = preferences, accessibility, offers
        self._chat_panel, self._bar = chat_panel, chat_panel.composer.listening_bar
        self.state: State = "idle"
        self._microphone: Microphone | None = None
        self.task_queue, self._cancel = TaskQueue(self), Cancel()
        self._quiet = QTimer(self, singleShot=True)
        self._quiet.timeout.connect(self._switch_on)
        menus.separate("speech")
        action = menus.add("speech", tr("As&k by voice"), VOICE_KEY, self.toggle)
        self._actions = [action, menus.add("speech", tr("Ask with a sound &file…"), f"Shift+{VOICE_KEY}", self._choose)]
        self._key = HeldKey(action)
        self._key.released.connect(self._let_go)
        self._key.escaped.connect(self.cancel)
        self._bar.cancelled.connect(self.cancel)
        chat_panel.composer.voice_requested.connect(self.toggle)
        chat_panel.composer.availability_changed.connect(self._offer)
        chat_panel.box.textChanged.connect(self._clear)
        chat_panel.chat_controller.added.connect(self._clear)
        chat_panel.chat_controller.began.connect(self._leave)
        self._offer(chat_panel.isVisible())

    def toggle(self) -> None:
        if self.state == "listening":
            self._finish()
        elif self.state == "idle" and self._may_begin():
            self._listen()
        elif self.state == "transcribing":
            self._say(self._bar.text.text())

    def cancel(self) -> None:
        if self.state != "idle":
            self._drop()
            self._tell(tr("Cancelled. Nothing was asked."))

    def close(self) -> None:
        self._drop()
        self.task_queue.close()
        if self._microphone:
            self._microphone.close()

    def _leave(self) -> None:
        """The question was about the conversation that has been left."""
        self._clear()
        self.cancel()

    def _offer(self, is_available: bool) -> None:
        """The folder pages have keys of their own."""
        for action in self._actions:
            action.setEnabled(is_available)
        if not is_available:
            self._drop()

    def _may_begin(self) -> bool:
        if not self._chat_panel.chat_controller.conversation.is_whole:
            self._tell(tr("Open a picture first."))
        elif self._offers.is_missing(self._preferences.current.speech_model or LISTENER):
            self._offer_model()
        else:
            return True
        return False

    def _listen(self) -> None:
        """The speech model loads, and the language model reads the picture, while the person speaks."""
        was_speaking = self._accessibility.voice.is_speaking
        self._begin("starting")
        self._accessibility.answer_reader.hush(True)
        self._bar.show_work(tr("Starting the microphone…"))
        self._quiet.start(_QUIET_MS * was_speaking)

    def _switch_on(self) -> None:
        if not self._microphone:
            try:
                from desktop_vlm.ui.voice.microphone import Microphone
            except ImportError as error:
                text = tr(
                    "The microphone cannot be used, as one of the system’s libraries is missing: {cause}", cause=error
                )
                self._give_up(text)
                return
            self._microphone = Microphone(self)
            self._microphone.began.connect(self._began)
            self._microphone.arrived.connect(self._follow)
            self._microphone.failed.connect(self._give_up)
        self._microphone.start(self._preferences.current.microphone)

    def _began(self) -> None:
        self._set_state("listening")
        self._follow()
        self._chat_panel.chat_controller.prepare()
        self._run(lambda listener, cancel: listener.warm_up(cancel), lambda _: None)

    def _follow(self) -> None:
        if not (recording := self._microphone and self._microphone.recording):
            return
        held = tr("Listening. Let go of {keys} to ask.", keys=native(VOICE_KEY))
        self._bar.show_listening(held if self._key.is_down else tr("Listening. Speak, then pause."))
        self._bar.show_loudness(recording.loudness)
        if recording.seconds >= LONGEST_S:
            self._finish(tr("A spoken question ends after {count} seconds.", count=LONGEST_S))
        elif recording.has_ended and not self._key.is_down:
            self._finish()

    def _let_go(self) -> None:
        """A key that is let go before anything has been said was only tapped, and a pause will end the question."""
        recording = self._microphone and self._microphone.recording
        if recording and (recording.speech_ends_at or recording.seconds > _TAP_S):
            self._finish()

    def _finish(self, remark: str = "") -> None:
        if not (recording := self._microphone and self._microphone.stop()):
            self._drop()
        elif recording.is_muted:
            from desktop_vlm.ui.voice.microphone import how_to_allow

            self._drop()
            muted = tr("The microphone may be muted. {cure}", cure=how_to_allow())
            self._tell(joined(" ", [NothingHeard().notice, muted if recording.seconds > 1 else ""]))
        else:
            self._transcribe(lambda _: recording.samples(), remark)

    def _choose(self) -> None:
        if self.state != "idle" or not self._may_begin():
            return
        dialog = QFileDialog(self._chat_panel.window(), tr("Ask with a sound file"), self._preferences.current.folder)
        patterns = "*.wav *.flac *.mp3 *.m4a"
        dialog.setNameFilters([tr("Sound ({patterns})", patterns=patterns), tr("All files (*)")])
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
        if dialogs.run(dialog) and (files := dialog.selectedFiles()):
            self.ask_with(Path(files[0]))

    def ask_with(self, file: Path) -> None:
        def read(cancel: Cancel) -> "Floats":
            from desktop_vlm.sound.loader import read_sound

            return read_sound(file, cancel)

        self._begin("transcribing")
        self._transcribe(read, "")

    def _transcribe(self, samples: "Callable[[Cancel], Floats]", remark: str) -> None:
        self._set_state("transcribing")
        self._accessibility.answer_reader.hush(False)
        self._bar.show_work(tr("Making out your words…"))
        self._run(
            lambda listener, cancel: listener.transcribe(samples(cancel), cancel).text, partial(self._ask, remark)
        )

    def _ask(self, remark: str, question: str) -> None:
        """What was heard is said back, since a misheard question explains a strange answer."""
        self._drop()
        self._say(joined(" ", [remark, tr("You asked: {question}", question=question)]))
        self._chat_panel.chat_controller.ask(question, is_spoken=True)
        if remark:
            self._bar.show_outcome(remark)

    def _run(self, work: "Callable[[Listener, Cancel], T]", done: Callable[[T], None]) -> None:
        settings, cancel = self._preferences.current, self._cancel

        def report(progress: Progress) -> None:
            self.task_queue.post(partial(self._show_progress, progress))

        self.task_queue.run(
            lambda: work(_listener(settings, report), cancel),
            lambda result: None if cancel.is_set else done(result),
            lambda error: None if cancel.is_set else self._report(error),
        )

    def _show_progress(self, progress: Progress) -> None:
        text = tr("Getting the speech model ready. This happens once.")
        if self.state == "transcribing" and progress.stage == "build" and self._bar.text.text() != text:
            self._bar.show_work(text)
            self._say(text)

    def _report(self, error: Error) -> None:
        self._drop()
        if isinstance(error, NoListener):
            self._offer_model()
        else:
            self._tell(str(error)) if isinstance(error, NothingHeard) else self._fail(str(error))

    def _offer_model(self) -> None:
        name = self._preferences.current.speech_model or LISTENER
        if not (entry := next((each for each in CATALOGUE if each.name == name), None)):
            self._fail(tr("The speech model {name} has gone. Choose another in File ▸ Settings ▸ Voice.", name=name))
            return
        self._offers.require(name, reason := NoListener().notice)
        if self._accessibility.replies_aloud:
            self._say(tr("{fault} It is a download of {size}.", fault=reason, size=size(entry.size)))

    def _begin(self, state: State) -> None:
        self._accessibility.stop_reading()
        self._cancel = Cancel()
        self._set_state(state)
        self._key.take_escape(True)

    def _drop(self) -> None:
        """The microphone is off, and its sound is gone."""
        if self.state != "idle":
            self._cancel.set()
            self._quiet.stop()
            if self._microphone:
                self._microphone.stop()
            self._set_state("idle")
            self._key.take_escape(False)
            self._accessibility.answer_reader.hush(False)
        self._clear()

    def _set_state(self, state: State) -> None:
        self.state = state
        self._chat_panel.composer.show_listening(state == "listening")

    def _clear(self) -> None:
        if self.state == "idle":
            if self._bar.cancel_button.hasFocus():
                self._chat_panel.box.setFocus()
            self._bar.hide()

    def _tell(self, text: str) -> None:
        self._bar.show_outcome(text)
        self._say(text)

    def _give_up(self, fault: str) -> None:
        self._drop()
        self._tell(fault)

    def _fail(self, fault: str) -> None:
        self._drop()
        self.failed.emit(fault)  # which a screen reader is told of
        if self._accessibility.replies_aloud:
            self._say(fault)

    def _say(self, text: str) -> None:
        self._accessibility.answer_reader.mention(text, self._accessibility.replies_aloud)


def _listener(settings: Settings, report: Report) -> "Listener":
    """On the worker thread."""
    from desktop_vlm.pipelines.speech import Listener  # here, as it brings NumPy

    if not (listener := Listener.installed(settings.speech_model or LISTENER, reader_device(settings.device), report)):
        raise NoListener
    return listener
