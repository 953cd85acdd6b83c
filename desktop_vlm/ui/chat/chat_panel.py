"""The conversation side of the window: the transcript, and the means of asking."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QSize, Signal
from PySide6.QtWidgets import QFrame

from desktop_vlm.language import tr
from desktop_vlm.styles import DEFAULT_STYLE
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.chat.chat_controller import ChatController
from desktop_vlm.ui.chat.composer import Composer, SavedPromptsDialog
from desktop_vlm.ui.chat.conversation import OpenTurn
from desktop_vlm.ui.chat.history_controller import HistoryController
from desktop_vlm.ui.chat.suggestions import Suggestions
from desktop_vlm.ui.chat.transcript import Transcript
from desktop_vlm.ui.viewer.image_loading import LoadedPicture
from desktop_vlm.ui.widgets.basic import column, order_tabs

_NARROWEST = 40  # characters


class ChatPanel(QFrame):
    asked = Signal()
    finished = Signal(str)  # all that is to be said of an answer

    def __init__(
        self,
        chat_controller: ChatController,
        history_controller: HistoryController,
        in_view: Callable[[], Sequence[LoadedPicture]],
    ) -> None:
        """One-click actions are about the pictures that `in_view` gives."""
        super().__init__()
        self.setObjectName("conversation")
        self.chat_controller, self._history_controller, self._in_view = chat_controller, history_controller, in_view
        self.opening = 0  # batches of pictures still being read, which the next question must wait for
        self._once_opened: list[Callable[[], None]] = []
        self.transcript, self.composer = Transcript(chat_controller), Composer()
        self.box, self.describe_button = self.composer.box, self.composer.buttons[DEFAULT_STYLE]
        self.ask_button, self.stop_button = self.composer.ask_button, self.composer.stop_button
        self.suggestions = Suggestions()
        self.setLayout(column(self.transcript, self.suggestions, self.composer, spacing=0, stretch=(1,)))
        order_tabs(self.transcript, *self.suggestions.buttons, *self.composer.controls())

        self.box.submitted.connect(self._submit)
        self.box.textChanged.connect(self._typed)
        self.composer.action_chosen.connect(self.act)
        self.composer.prompt_chosen.connect(self.ask_saved)
        self.composer.prompts_requested.connect(self.show_prompts)
        self.composer.stop_requested.connect(chat_controller.stop)
        self.suggestions.chosen.connect(lambda text: self._when_possible(partial(chat_controller.ask, text)))
        chat_controller.began.connect(partial(self.suggestions.offer, ()))
        self.transcript.requested.connect(self._serve)
        chat_controller.changed.connect(self._refresh)
        chat_controller.began.connect(partial(self.composer.end_editing, keep_text=True))
        chat_controller.added.connect(self._added)
        chat_controller.asked.connect(lambda _: self.asked.emit())
        chat_controller.answered.connect(lambda question: self.finished.emit(self._spoken(question)))
        history_controller.prompts_changed.connect(lambda: self.composer.show_prompts(history_controller.prompts))
        self._refresh()

    def minimumSizeHint(self) -> QSize:
        """Its rows wrap, and would go on doing so down to a button a line."""
        return super().minimumSizeHint().expandedTo(QSize(self.fontMetrics().averageCharWidth() * _NARROWEST, 0))

    @property
    def is_answering(self) -> bool:
        return self.chat_controller.is_busy

    def expect_pictures(self) -> None:
        self.opening += 1
        self._refresh()

    def end_opening(self, has_opened: bool) -> None:
        """What was asked meanwhile was meant for those pictures, so without them it is not asked."""
        self.opening -= 1
        if not has_opened:
            self._once_opened.clear()
        while self._once_opened and not self.opening:
            self._once_opened.pop(0)()
        self._refresh()

    def describe(self) -> None:
        self.act(DEFAULT_STYLE)

    def act(self, style: str) -> None:
        self._when_possible(lambda: self.chat_controller.act(style, self._in_view()))

    def ask_saved(self, place: int) -> None:
        if texts := list(self._history_controller.prompts.values())[place:]:
            self._when_possible(partial(self.chat_controller.ask, texts[0]))

    def show_prompts(self) -> None:
        dialog = SavedPromptsDialog(
            self, self._history_controller, self.box.toPlainText().strip(), self.chat_controller.conversation.is_whole
        )
        dialog.chosen.connect(lambda text: self._when_possible(partial(self.chat_controller.ask, text)))
        dialog.open()

    def edit_last(self) -> None:
        if questions := [each for each in self.chat_controller.conversation.questions if each.state != "answering"]:
            self._serve("edit", questions[-1])

    def escape(self) -> None:
        self.composer.end_editing() if self.composer.editing else self.chat_controller.stop()

    def copy_answer(self) -> None:
        self.transcript.finish_building()
        if answered := [each for each in self.transcript.exchanges if each.question.turn.reply.text]:
            answered[-1].copy.click()

    def step_evidence(self, by: int) -> None:
        """Of the answer that has the keyboard, or else the last."""
        self.transcript.finish_building()
        done, focus = [each for each in self.transcript.exchanges if each.question.state == "done"], self.focusWidget()
        exchange = next((each for each in done if focus and each.isAncestorOf(focus)), done[-1] if done else None)
        if exchange and exchange.question.turn.reply.evidence:
            exchange.evidence.step_by_key(by)
        else:
            announce(self, tr("This answer rests on nothing that can be shown."))

    def last_spoken(self) -> str:
        done = [question for question in self.chat_controller.conversation.questions if question.state == "done"]
        return self._spoken(done[-1]) if done else ""

    def _spoken(self, question: OpenTurn) -> str:
        self.transcript.finish_building()
        return exchange.spoken() if (exchange := self.transcript.exchange_of(question)) else ""

    def _when_possible(self, ask: Callable[[], None]) -> None:
        if self.opening:
            self._once_opened.append(partial(self._when_possible, ask))
        elif self.chat_controller.conversation.is_whole:
            ask()
            self.box.setFocus()
        else:
            announce(self, tr("Open a picture first."))

    def _submit(self) -> None:
        def ask() -> None:
            if not (text := self.box.toPlainText().strip()):
                return
            if (old := self.composer.editing) and old in self.chat_controller.conversation.lines:
                self.composer.end_editing()
                self.chat_controller.edit(old, text)
            else:
                self.composer.end_editing(keep_text=True)
                self.box.clear()
                self.chat_controller.ask(text)

        self._when_possible(ask)

    def _serve(self, what: str, question: OpenTurn) -> None:
        chat_controller = self.chat_controller
        self.box.setFocus()  # the button is about to go
        if what == "withdraw":
            chat_controller.withdraw(question)
        elif what != "edit":
            chat_controller.ask_again() if what == "again" else chat_controller.look_closer()
        elif question.state == "waiting" or question is chat_controller.last:
            self.composer.begin_editing(question, tr("Editing: this takes the question's place."))
        elif chat_controller.conversation.is_private:
            self.composer.begin_editing(question, tr("Editing: all that follows the question is dropped."))
        elif chat_controller.conversation.is_whole:
            self.composer.begin_editing(
                question, tr("Editing: it goes on as a new conversation. This one stays in History.")
            )

    def _added(self, line: object) -> None:
        if (
            isinstance(line, OpenTurn)
            and sum(each.state != "done" for each in self.chat_controller.conversation.questions) > 1
        ):
            announce(self, tr("The question waits its turn."))

    def _typed(self) -> None:
        if self.box.toPlainText():
            self.chat_controller.prepare()
        self._refresh()

    def _refresh(self) -> None:
        is_whole = self.chat_controller.conversation.is_whole
        is_document = any(shown.picture.document for shown in self.chat_controller.conversation.staged)
        self.composer.show_state(is_whole, is_document, is_whole and not self.opening, self.chat_controller.is_busy)
