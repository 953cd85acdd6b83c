"""The conversation side of the window: the transcript, and the box and buttons for asking."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import QMimeData, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame

from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.errors import Error
from desktop_vlm.models.inventory import title_of
from desktop_vlm.styles import DEFAULT_STYLE, STYLES
from desktop_vlm.ui.assistant import Assistant, Question
from desktop_vlm.ui.intake import Shown, arrivals
from desktop_vlm.ui.transcript import Exchange, Transcript
from desktop_vlm.ui.widgets import Text, button, column, row
from desktop_vlm.worker.answer import Answer


class QuestionBox(Text):
    submitted = Signal()
    pictures_pasted = Signal(object)

    def __init__(self) -> None:
        super().__init__("Your question", most_lines=7)
        self.setReadOnly(False)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        shifted = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and not shifted:
            self.submitted.emit()
        else:
            super().keyPressEvent(event)

    def canInsertFromMimeData(self, source: QMimeData) -> bool:
        return source.hasImage() or super().canInsertFromMimeData(source)

    def insertFromMimeData(self, source: QMimeData) -> None:
        # Office programs put a picture of copied text beside the text itself.
        is_text = bool(source.text().strip()) and not source.hasUrls() and "://" not in source.text()
        if not is_text and (pictures := arrivals(source)):
            self.pictures_pasted.emit(pictures)
        else:
            super().insertFromMimeData(source)


class Conversation(QFrame):
    def __init__(self, assistant: Assistant) -> None:
        super().__init__()
        self.setObjectName("conversation")
        self._assistant = assistant
        self._has_picture = self._has_asked = False
        self.opening = 0  # batches of pictures still being read, which the next question must wait for
        self._answering: Exchange | None = None
        self._repeatable: Exchange | None = None
        self.transcript, self.box = Transcript(), QuestionBox()
        self.describe_button = button("Describe", self.describe)
        self.ask_button = button("Ask", self._submit, "primary")
        self.stop_button = button("Stop", self.stop, "primary")
        composer = QFrame()
        composer.setObjectName("composer")
        composer.setLayout(
            column(self.box, row(self.describe_button, None, self.ask_button, self.stop_button), margin=10)
        )
        footer = column(composer)
        footer.setContentsMargins(18, 4, 18, 18)
        page = column(self.transcript, footer, spacing=0)
        page.setStretch(0, 1)
        self.setLayout(page)

        self.box.submitted.connect(self._submit)
        self.box.textChanged.connect(self.refresh)
        assistant.loaded.connect(self._mark_change)
        assistant.unloaded.connect(self.refresh)
        assistant.wrote.connect(self._write)
        assistant.answered.connect(self._finish)
        self.refresh()

    @property
    def is_answering(self) -> bool:
        return self._answering is not None

    def show_pictures(self, pictures: Sequence[Shown], afresh: bool) -> None:
        if afresh:
            self.stop()
            self._has_asked = False
        self._has_picture = True
        self._offer_again(None)
        self.transcript.add_pictures(pictures, afresh)
        self._assistant.show([shown.picture for shown in pictures], afresh)
        self.box.setFocus()

    def describe(self) -> None:
        style = STYLES[DEFAULT_STYLE]
        self._ask(Question(style.prompt, Sampling(style.max_tokens, whole_sentences=style.whole_sentences)))

    def stop(self) -> None:
        self._assistant.stop()

    def copy_answer(self) -> None:
        if self.transcript.exchanges:
            self.transcript.exchanges[-1].copy.click()

    def ask_again(self) -> None:
        if (exchange := self._repeatable) and self._can_ask():
            old = exchange.question
            # Greedy decoding would only repeat a finished answer, so that one is sampled.
            ended = old.answer is not None and old.answer.stop != "cancelled"
            sampling = replace(old.sampling, temperature=0.7, top_p=0.9) if ended else old.sampling
            exchange.begin(Question(old.text, sampling, replaces=old))
            self._send(exchange)

    def look_closer(self) -> None:
        if (exchange := self._repeatable) and exchange.question.can_look_closer and self._can_ask():
            old = exchange.question
            greedy = replace(old.sampling, temperature=Sampling.temperature, top_p=Sampling.top_p)
            exchange.begin(Question(old.text, greedy, replaces=old, is_closer=True))
            self._send(exchange)

    def refresh(self) -> None:
        self.box.setPlaceholderText("Ask about the picture…" if self._has_picture else "Open a picture, then ask…")
        self.describe_button.setEnabled(self._can_ask())
        self.ask_button.setEnabled(self._can_ask() and bool(self.box.toPlainText().strip()))
        self.ask_button.setVisible(not self.is_answering)
        self.stop_button.setVisible(self.is_answering)

    def _mark_change(self) -> None:
        """A model that has just been loaded knows nothing of what was said."""
        if self._has_asked:
            self._offer_again(None)
            title = title_of(self._assistant.place)
            self.transcript.add_note(f"{title} starts here. It sees the same pictures, and none of the answers above.")
        self._has_asked = False
        self.refresh()

    def _can_ask(self) -> bool:
        has_model = self._assistant.is_wanted and self._assistant.supervisor is not None
        return self._has_picture and has_model and not (self.is_answering or self.opening)

    def _submit(self) -> None:
        if (text := self.box.toPlainText().strip()) and self._ask(Question(text)):
            self.box.clear()

    def _ask(self, question: Question) -> bool:
        if not self._can_ask():
            return False
        exchange = self.transcript.add_question(question)
        exchange.again_requested.connect(self.ask_again)
        exchange.closer_requested.connect(self.look_closer)
        self._offer_again(exchange)
        self._send(exchange)
        return True

    def _send(self, exchange: Exchange) -> None:
        self._answering, self._has_asked = exchange, True
        self._assistant.ask(exchange.question)
        self.box.setFocus()
        self.refresh()

    def _offer_again(self, exchange: Exchange | None) -> None:
        """Only the last turn can be taken back."""
        if self._repeatable:
            self._repeatable.settle()
        self._repeatable = exchange

    def _write(self, piece: str) -> None:
        if self._answering:
            self._answering.write(piece)

    def _finish(self, outcome: Answer | Error) -> None:
        if self._answering:
            self._answering.finish(outcome)
        self._answering = None
        if self.stop_button.hasFocus():
            self.box.setFocus()
        self.refresh()
