"""Everything that the window does for someone who cannot see it, put together."""

import sys
from collections.abc import Iterator, Sequence
from functools import partial

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtGui import QAccessible, QTextCursor
from PySide6.QtWidgets import QMainWindow, QWidget

from desktop_vlm.language import tr
from desktop_vlm.ui.accessibility.announcer import NotificationFallback, announce
from desktop_vlm.ui.accessibility.answer_reader import AnswerReader
from desktop_vlm.ui.accessibility.front_window import FrontWindow
from desktop_vlm.ui.accessibility.hotkey.global_hotkey import Hotkey
from desktop_vlm.ui.accessibility.narrator import Narrator, Origin
from desktop_vlm.ui.accessibility.read_aloud import ReadAloud
from desktop_vlm.ui.accessibility.shortcuts import Key, KeysDialog, all_keys
from desktop_vlm.ui.accessibility.status_announcer import StatusAnnouncer
from desktop_vlm.ui.folders.job_runner import JobRunner
from desktop_vlm.ui.models.model_controller import ModelController
from desktop_vlm.ui.models.model_library import ModelLibrary
from desktop_vlm.ui.settings.preferences import Preferences
from desktop_vlm.ui.viewer.image_loading import LoadedPicture
from desktop_vlm.ui.viewer.opener import Opener
from desktop_vlm.ui.widgets.controls import Menus
from desktop_vlm.ui.window.workspace import Workspace

# F6: the next part of the window, without a Tab for each control on the way.
# By the theme's names for them. Whatever lies in none of these is one more part.
_PARTS = {
    "banner",
    "history",
    "imagePanel",
    "transcript",
    "composer",
    "header",
    "tools",
    "listing",
    "side",
    "footer",
    "grid",
    "table",
}


def tab_stops(start: QWidget, backwards: bool = False) -> Iterator[QWidget]:
    """Once round the window, in the order that Tab takes."""
    widget: QWidget | None = start
    while widget and (widget := widget.previousInFocusChain() if backwards else widget.nextInFocusChain()):
        takes_tab = widget.focusPolicy() & Qt.FocusPolicy.TabFocus and not widget.focusProxy()
        if takes_tab and widget.isVisible() and widget.isEnabled() and widget.window() is start.window():
            yield widget
        if widget is start:
            return


def go_to_next_part(window: QWidget, backwards: bool = False) -> None:
    """Forwards, a message that has not been visited comes first."""
    here = window.focusWidget() or window
    others = [stop for stop in tab_stops(here, backwards) if part_of(stop) is not part_of(here)]
    if others:
        parts = [part_of(stop) for stop in others]
        part = next((each for each in parts if each and each.property("isNew") and not backwards), parts[0])
        if part:
            part.setProperty("isNew", False)
        next(stop for stop in tab_stops(here) if part_of(stop) is part).setFocus(Qt.FocusReason.TabFocusReason)


def part_of(widget: QWidget | None) -> QWidget | None:
    while widget and widget.objectName() not in _PARTS:
        widget = widget.parentWidget()
    return widget


class AccessibilityController(QObject):
    failed = Signal(str)

    def __init__(
        self,
        window: QMainWindow,
        menus: Menus,
        preferences: Preferences,
        model_controller: ModelController,
        workspace: Workspace,
        opener: Opener,
        library: ModelLibrary,
        runner: JobRunner,
    ) -> None:
        super().__init__(window)
        conversation = workspace.chat_panel
        self._window, self._preferences, self._chat_panel = window, preferences, conversation
        self.answer_reader, self.hotkey = AnswerReader(window), Hotkey(self)
        self._notification_fallback = NotificationFallback(window) if sys.platform == "linux" else None
        self.voice = self.answer_reader.voice
        self._status = StatusAnnouncer(window, model_controller, library, runner)
        self._model_controller, self._page_reader = model_controller, workspace.page_reader
        self._image_panel, self._is_photo_coming = workspace.image_panel, False
        self._untold: LoadedPicture | None = None  # opened before there was a model
        self._is_next_waiting = False  # whether a question was already in the queue behind the last answer
        self._add_menus(menus)
        menus.separate("speech")
        self._read_aloud = ReadAloud(self.answer_reader, workspace.image_panel, workspace.text_tools, menus)
        self._narrator = Narrator(self.answer_reader, self._read_aloud, workspace)
        self._front = FrontWindow(
            self.answer_reader, self._narrator, model_controller, opener, lambda: self._read_aloud.is_reading
        )
        self._front.stop_requested.connect(self.stop_reading)
        self._read_aloud.began.connect(self._narrator.stop)
        opener.opened.connect(self._opened)
        model_controller.loaded.connect(self._narrate_untold)
        self._status.follow_reading(
            workspace.page_reader, lambda: self._narrator.is_looking and not self.answer_reader.is_behind
        )
        self.answer_reader.failed.connect(self.failed)
        conversation.asked.connect(self._asked)
        conversation.finished.connect(self._finished)
        workspace.where_bar.told.connect(self._tell)
        self.hotkey.pressed.connect(self._front.tell)
        self.hotkey.changed.connect(self._report_hotkey_fault)
        preferences.watch("hotkey", self.hotkey.hold)
        if self.hotkey.fault:  # the stored keys will not do, and nobody is listening yet
            QTimer.singleShot(0, self, self._report_hotkey_fault)

    @property
    def replies_aloud(self) -> bool:
        """To a spoken question. A screen reader says the reply itself."""
        return self._preferences.current.speaks or not self.answer_reader.screen_reader.is_running

    def show_keys(self) -> None:
        everywhere = Key(tr("In any program"), tr("Read or describe the window in front"), self.hotkey.keys)
        keys = [everywhere] * bool(self.hotkey.keys) + all_keys(self._window)
        KeysDialog(self._window, keys, self.hotkey.fault).open()

    def expect_photo(self) -> None:
        """The next picture to open is the camera's."""
        self._is_photo_coming = True

    def stop_reading(self) -> None:
        self._narrator.stop()
        self._read_aloud.stop()
        self.answer_reader.stop()

    def close(self) -> None:
        self.hotkey.release()
        self._narrator.close()
        self.answer_reader.close()
        if self._notification_fallback:
            self._notification_fallback.close()

    def _add_menus(self, menus: Menus) -> None:
        add = menus.add
        add("speech", tr("&Read the answer aloud"), "Ctrl+Shift+R", partial(self._repeat, aloud=True))
        add("speech", tr("&Stop reading"), "F8", self.stop_reading)
        always = add("speech", tr("Read &every answer aloud"), "F9", self._switch_voice)
        always.setCheckable(True)
        self._preferences.watch("speaks", always.setChecked)
        menus.separate("speech")
        add("speech", tr("&Announce the answer again"), "Ctrl+Shift+A", partial(self._repeat, aloud=False))
        add("speech", tr("&Go to the last answer"), "F7", self._go_to_answer)
        add("help", tr("&Keyboard shortcuts"), "F1", self.show_keys)
        add("help", tr("Go to the &next part of the window"), "F6", partial(go_to_next_part, self._window))
        add("help", tr("Go to the &previous part"), "Shift+F6", partial(go_to_next_part, self._window, backwards=True))

    def _opened(self, pictures: Sequence[LoadedPicture], afresh: bool) -> None:
        is_photo, self._is_photo_coming, is_front = self._is_photo_coming, False, self._front.is_capturing
        if not pictures or pictures[-1].continues:
            return
        if not is_front:
            self.stop_reading()
        if not (is_front and self.answer_reader.is_behind):  # where a screen reader would talk over the voice
            self._status.opened(pictures, afresh)
        if self._model_controller.is_wanted:
            self._narrate(pictures[0], "screen" if is_front else "camera" if is_photo else "file")
        else:
            self._untold = pictures[0]

    def _narrate_untold(self) -> None:
        if shown := self._untold:
            self._untold = None
            self._page_reader.read_again()  # the reader has come with the model
            self._narrate(shown, "file")

    def _narrate(self, shown: LoadedPicture, origin: Origin) -> None:
        """Always for the system-wide keys, and otherwise for someone who listens."""
        settings, is_front = self._preferences.current, origin == "screen"
        is_aloud = settings.speaks or (origin == "camera" and settings.speaks_hints)
        if is_front or (settings.narrates and (is_aloud or self.answer_reader.screen_reader.is_running)):
            self._status.pass_over_loading()
            self._narrator.begin(shown.picture, origin, is_aloud or (is_front and self.answer_reader.is_behind))

    def _asked(self) -> None:
        is_spoken = self._chat_panel.chat_controller.is_answering_speech  # what was heard is being said back
        if not self._narrator.is_describing and not self._is_next_waiting and not is_spoken:
            self.stop_reading()
            self._status.asked()

    def _finished(self, text: str) -> None:
        self._is_next_waiting = self._chat_panel.is_answering
        done = [each for each in self._chat_panel.chat_controller.conversation.questions if each.state == "done"]
        if done and done[-1].turn.reply.stop == "cancelled":  # whoever stops an answer does not want it read
            text = tr("Stopped.")
        if self._narrator.is_describing:
            self._narrator.say_description(text)
        else:
            is_spoken = self._chat_panel.chat_controller.is_answering_speech
            self.answer_reader.say(text, aloud=self.replies_aloud if is_spoken else self._preferences.current.speaks)

    def _tell(self, text: str) -> None:
        self.stop_reading()
        self.answer_reader.say(text, aloud=self._preferences.current.speaks)

    def _repeat(self, aloud: bool) -> None:
        self.stop_reading()
        state = self._image_panel.viewer.state
        if (answer := self._chat_panel.last_spoken()) or not state or self._chat_panel.is_answering:
            self.answer_reader.say(answer or tr("There is no answer yet."), aloud)
        else:
            self._narrator.begin(state.whole.picture, "file", aloud)

    def _go_to_answer(self) -> None:
        transcript = self._chat_panel.transcript
        transcript.finish_building()
        if replies := [each.reply for each in transcript.exchanges if each.reply.isVisible()]:
            replies[-1].setFocus(Qt.FocusReason.ShortcutFocusReason)
            replies[-1].moveCursor(QTextCursor.MoveOperation.Start)
            transcript.ensureWidgetVisible(replies[-1], 0, 0)
        else:
            announce(self._window, tr("There is no answer on this page."))

    def _switch_voice(self) -> None:
        self._preferences.change(speaks=not self._preferences.current.speaks)
        if self._preferences.current.speaks:
            self.answer_reader.say(tr("Answers will be read aloud."), aloud=True)
        else:
            self.stop_reading()
            announce(self._window, tr("Answers will not be read aloud."))

    def _report_hotkey_fault(self) -> None:
        """A desktop with no such shortcuts is not reported at every start, but for someone who would miss them."""
        would_miss = QAccessible.isActive() or self._preferences.current.speaks
        if self.hotkey.fault and (self.hotkey.outcome != "unavailable" or would_miss):
            self.failed.emit(self.hotkey.fault)
