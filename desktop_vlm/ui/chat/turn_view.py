"""One question and its answer."""

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFrame, QWidget

from desktop_vlm.backends.devices import DEVICES
from desktop_vlm.history.record import Reply
from desktop_vlm.language import tr, translated
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.chat.conversation import Question
from desktop_vlm.ui.chat.reply import ReplyText
from desktop_vlm.ui.widgets.basic import Text, button, column, label, row
from desktop_vlm.ui.widgets.flow_layout import Flow

_WORDS_NAMED = 5


class Exchange(QWidget):
    requested = Signal(str, object)  # again, closer, edit or withdraw; and the Question

    def __init__(self, question: Question, about: str = "") -> None:
        """`about` names the pictures that it was asked about, if the conversation has others."""
        super().__init__()
        self.asked, self.reply = Text(tr("Question")), ReplyText()
        self.note, self.fault, self.doubt = label("", "quiet"), label("", "fault"), label("", "doubt")
        self._speed = label("", "quiet", wrap=False)
        self.edit = button(tr("Edit"), lambda: self._request("edit"), "quiet")
        self.edit.setAccessibleName(tr("Edit question"))
        self.withdraw = button(tr("Remove"), lambda: self._request("withdraw"), "quiet")
        self.withdraw.setAccessibleName(tr("Remove waiting question"))
        self.closer = button(tr("Look closer"), lambda: self._request("closer"), "quiet")
        self.closer.setAccessibleDescription(tr("Asks again with the picture at high detail, which takes longer"))
        self.copy = button(tr("Copy"), self._copy, "quiet")
        self.copy.setAccessibleName(tr("Copy answer"))
        self.again = button(tr("Ask again"), lambda: self._request("again"), "quiet")
        subject = label(about, "quiet")
        bubble, top = QFrame(), row(self.asked, self.edit, self.withdraw, spacing=0)
        bubble.setObjectName("asked")
        bubble.setLayout(column(top, subject, margin=7, spacing=0))
        subject.setVisible(bool(about))
        for each in (self.edit, self.withdraw):
            top.setAlignment(each, Qt.AlignmentFlag.AlignTop)
        self._footer = QWidget()
        self._footer.setLayout(Flow(self._speed, None, self.closer, self.copy, self.again))
        for remark in (subject, self.doubt, self.note, self.fault, self._speed):
            remark.setIndent(round(self.reply.document().documentMargin()))  # in line with the text above it
        below = column(self.reply, self.doubt, self.note, self.fault, self._footer, spacing=2)
        below.setContentsMargins(7, 0, 0, 0)
        self.setLayout(column(bubble, below))
        self._is_last = self._can_ask = False
        self.show_question(question)

    def controls(self) -> list[QWidget]:
        return [self.asked, self.edit, self.withdraw, self.reply, self.closer, self.copy, self.again]

    def show_question(self, question: Question) -> None:
        self.question, reply, is_done = question, question.turn.reply, question.state == "done"
        if self.asked.toPlainText() != question.turn.question:
            self.asked.setPlainText(question.turn.question)
        text = translated(reply.text) if reply.stop == "blank" else reply.text  # our words, and not the model's
        self.reply.show_text(text, question.turn.is_literal, reply.doubtful_spans)
        self.reply.setAccessibleDescription(reply.doubt())
        self.reply.setVisible(bool(reply.text))
        if is_done:
            note = "\n".join(reply.remarks)
        elif question.state == "waiting":
            note = tr("Waiting its turn…")
        else:
            note = "" if reply.text else tr("Looking closer…") if question.is_closer else tr("Thinking…")
        for remark, text in (
            (self.note, note),
            (self.doubt, reply.doubt(_WORDS_NAMED)),
            (self.fault, translated(reply.fault)),
        ):
            remark.setText(text)
            remark.setVisible(bool(text))
        self._speed.setText(_speed(reply))
        self.copy.setVisible(bool(reply.text))
        self._footer.setVisible(is_done)
        self.offer(self._is_last, self._can_ask)

    def offer(self, is_last: bool, can_ask: bool) -> None:
        self._is_last, self._can_ask = is_last, can_ask
        self.again.setVisible(is_last)
        self.closer.setVisible(is_last and self.question.can_look_closer)
        self.edit.setVisible(can_ask and self.question.state != "answering")
        self.withdraw.setVisible(self.question.state == "waiting")

    def write(self, piece: str) -> None:
        self.note.hide()
        self.reply.show()
        self.reply.write(piece)

    def spoken(self) -> str:
        """The answer without its Markdown's signs, and all that is said beside it."""
        text = self.reply.toPlainText().strip()
        return "\n".join(filter(None, (text, *self.question.turn.reply.asides(_WORDS_NAMED))))

    def _request(self, what: str) -> None:
        self.requested.emit(what, self.question)

    def _copy(self) -> None:
        QGuiApplication.clipboard().setText(self.question.turn.reply.text)
        announce(self, tr("Copied"))
        self.copy.setText(tr("Copied"))
        QTimer.singleShot(1500, self, lambda: self.copy.setText(tr("Copy")))


def _speed(reply: Reply) -> str:
    if not reply.tokens_per_s:
        return ""
    device = DEVICES[reply.device].label if reply.device in DEVICES else reply.device
    return tr(
        "{seconds:.1f} s  ·  {rate:.0f} tokens/s  ·  {device}",
        seconds=reply.first_token_s,
        rate=reply.tokens_per_s,
        device=device,
    )
