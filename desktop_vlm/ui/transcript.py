"""Questions and their answers, one under another."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QAccessible, QAccessibleAnnouncementEvent, QGuiApplication, QPixmap
from PySide6.QtWidgets import QFrame, QScrollArea, QWidget

from desktop_vlm.errors import Error
from desktop_vlm.ui.assistant import Question
from desktop_vlm.ui.intake import Shown
from desktop_vlm.ui.widgets import Text, button, column, label, row
from desktop_vlm.wording import plural
from desktop_vlm.worker.answer import CUT_SHORT, Answer

_WORDS_NAMED = 5


class Exchange(QWidget):
    again_requested = Signal()
    closer_requested = Signal()

    def __init__(self, question: Question) -> None:
        super().__init__()
        asked = QFrame()
        asked.setObjectName("asked")
        asked.setLayout(column(Text("Question", question.text), margin=7))
        self.reply = Text("Answer")
        self.note, self.fault, self._speed = label("", "quiet"), label("", "fault"), label("", "quiet")
        self.doubt = label("", "doubt")
        self.closer = button("Look closer", self.closer_requested.emit, "quiet")
        self.closer.setAccessibleDescription("Asks again with the picture at high detail, which takes longer")
        self._is_last = True
        self.copy = button("Copy", self._copy, "quiet")
        self.again = button("Ask again", self.again_requested.emit, "quiet")
        self._footer = QWidget()
        footer = row(self._speed, self.closer, self.copy, self.again, spacing=0)
        footer.setStretch(0, 1)
        self._footer.setLayout(footer)
        for remark in (self.doubt, self.note, self.fault, self._speed):
            remark.setIndent(round(self.reply.document().documentMargin()))  # in line with the answer
        below = column(self.reply, self.doubt, self.note, self.fault, self._footer, spacing=2)
        below.setContentsMargins(7, 0, 0, 0)
        self.setLayout(column(asked, below))
        self.begin(question)

    def begin(self, question: Question) -> None:
        self.question = question
        self.reply.clear()
        self.reply.mark(())
        self.reply.setAccessibleDescription("")
        self.note.setText("Looking closer…" if question.is_closer else "Thinking…")
        self.note.show()
        for widget in (self.reply, self.doubt, self.fault, self._footer):
            widget.hide()

    def write(self, piece: str) -> None:
        self.note.hide()
        self.reply.show()
        self.reply.add(piece)

    def finish(self, outcome: Answer | Error) -> None:
        notes, speed = [], ""
        if isinstance(outcome, Answer):
            notes = [*outcome.notices, CUT_SHORT.get(outcome.stop, "" if outcome.text else "The model gave no answer.")]
            notes = [note.replace("Use high detail", "Look closer") for note in notes]  # the button's name for it
            self._show_doubt(outcome)
            if outcome.tokens_per_s:
                speed = f"{outcome.first_token_s:.1f} s  ·  {outcome.tokens_per_s:.0f} tokens/s"
        else:
            self.fault.setText(str(outcome))
            self.fault.show()
        self.note.setText("\n".join(filter(None, notes)))
        self.note.setVisible(any(notes))
        self._speed.setText(speed)
        self.closer.setVisible(self._is_last and self.question.can_look_closer)
        self._footer.show()
        self.copy.setVisible(bool(self.reply.toPlainText()))

    def settle(self) -> None:
        """It can no longer be taken back."""
        self._is_last = False
        self.again.hide()
        self.closer.hide()

    def _show_doubt(self, answer: Answer) -> None:
        self.reply.mark(answer.doubtful_spans, answer.text)
        words = [f"“{word}”" for word in dict.fromkeys(answer.text[start:end] for start, end in answer.doubtful_spans)]
        flag = "Doubtful answer: check it against the picture. " * answer.is_doubtful
        more = f" and {len(words) - _WORDS_NAMED} more" * (len(words) > _WORDS_NAMED)
        self.doubt.setText((flag + f"Unsure of {', '.join(words[:_WORDS_NAMED])}{more}." * bool(words)).strip())
        self.doubt.setVisible(bool(self.doubt.text()))
        self.reply.setAccessibleDescription((flag + f"Unsure of {', '.join(words)}." * bool(words)).strip())
        if flag and QAccessible.isActive():
            QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(self.reply, flag))

    def _copy(self) -> None:
        QGuiApplication.clipboard().setText(self.reply.toPlainText())
        self.copy.setText("Copied")
        QTimer.singleShot(1500, self, lambda: self.copy.setText("Copy"))


class Transcript(QScrollArea):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("transcript")
        self.setAccessibleName("Conversation")
        self.setWidgetResizable(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.exchanges: list[Exchange] = []
        self._hint = label("Answers appear here.\nEverything stays on this computer.", "quiet", centred=True)
        self._turns = column(self._hint, None, margin=18, spacing=14)
        self._turns.setStretch(0, 100)
        turns = QWidget()
        turns.setObjectName("turns")
        turns.setLayout(self._turns)
        self.setWidget(turns)
        # Follow the answer as it grows, unless the person has scrolled up to read.
        self._following = True
        self.verticalScrollBar().valueChanged.connect(self._scrolled)
        self.verticalScrollBar().rangeChanged.connect(self._grew)

    def add_question(self, question: Question) -> Exchange:
        exchange = Exchange(question)
        self.exchanges.append(exchange)
        self._append(exchange)
        return exchange

    def add_pictures(self, pictures: Sequence[Shown], afresh: bool) -> None:
        """Earlier conversations stay above, to be read and copied."""
        thumbnail = label(wrap=False)
        pixmap = QPixmap.fromImage(pictures[0].thumbnail)
        pixmap.setDevicePixelRatio(pixmap.width() / 36)
        thumbnail.setPixmap(pixmap)
        what = pictures[0].picture.name if len(pictures) == 1 else plural(len(pictures), "picture")
        heading = row(thumbnail, label(f"New conversation about {what}" if afresh else f"Added {what}", "quiet"))
        heading.setStretch(1, 1)
        marker = QWidget()
        marker.setLayout(heading)
        self._append(marker)

    def add_note(self, text: str) -> None:
        self._append(label(text, "quiet", centred=True))

    def _append(self, widget: QWidget) -> None:
        self._hint.hide()
        self._following = True
        self._turns.insertWidget(self._turns.count() - 1, widget)

    def _scrolled(self, value: int) -> None:
        self._following = value >= self.verticalScrollBar().maximum() - 4

    def _grew(self, _: int, bottom: int) -> None:
        if self._following:
            self.verticalScrollBar().setValue(bottom)
