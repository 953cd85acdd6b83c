"""One question and its answer."""

from PySide6.QtCore import QMimeData, Qt, QTimer, QUrl, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFrame, QWidget

from desktop_vlm.backends.devices import DEVICES
from desktop_vlm.history import markup
from desktop_vlm.history.record import Reply
from desktop_vlm.language import tr, translated, trn
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.accessibility.shortcuts import native
from desktop_vlm.ui.chat.conversation import OpenTurn
from desktop_vlm.ui.chat.evidence_row import EvidenceRow
from desktop_vlm.ui.widgets.basic import FlowLayout, Text, button, column, container, label, row

EVIDENCE_KEY = "F4"
_REDRAW_MS = 120
_MARKS = frozenset("*`\n")  # only a piece with one of these can turn plain text into Markdown
_STYLE = """
    .doubt { background-color: rgba(240, 170, 20, 70); text-decoration: underline; }
    p, ul, ol, pre, table { margin-top: 0; margin-bottom: 8px; }
    h1, h2, h3, h4, h5, h6 { font-size: medium; margin-top: 6px; margin-bottom: 4px; }
    pre, .literal { white-space: pre-wrap; }
    table { border-collapse: collapse; margin-top: 6px; }
    td, th { border: 1px solid gray; padding: 3px 8px; }
"""


class ReplyText(Text):
    def __init__(self) -> None:
        super().__init__(tr("Answer"))
        self.setUndoRedoEnabled(False)
        self.document().setDefaultStyleSheet(_STYLE)
        self.document().setIndentWidth(self.fontMetrics().horizontalAdvance("000. "))
        self._source, self._is_literal, self._is_formatted = "", False, False
        self._redraw = QTimer(self, singleShot=True, interval=_REDRAW_MS)
        self._redraw.timeout.connect(self._catch_up)

    def show_text(self, text: str, is_literal: bool, doubtful: markup.Spans = ()) -> None:
        self._redraw.stop()
        was_plain_already = text == self._source and not self._is_formatted
        self._source, self._is_literal = text, is_literal
        html = markup.tabulated(text) if is_literal else markup.formatted(text, doubtful)
        self._is_formatted = html is not None
        if html:
            self.setHtml(html.replace("\n</code></pre>", "</code></pre>").strip())  # Qt would show those line ends
        elif not was_plain_already:  # in which case a selection can stay
            self.clear()
            self.setPlainText(text)
        self.mark(() if html else doubtful, text)

    def write(self, piece: str) -> None:
        self._source += piece
        if not self._is_formatted:
            self.add(piece)
        if (self._is_formatted or _MARKS & set(piece)) and not self._redraw.isActive():
            self._redraw.start()

    def loadResource(self, type: int, name: QUrl | str) -> None:
        """Nothing, from anywhere. The HTML is ours and names none, so this is a second lock."""

    def createMimeDataFromSelection(self) -> QMimeData:
        data, cursor = QMimeData(), self.textCursor()
        is_all = cursor.selectionStart() == 0 and cursor.selectionEnd() == self.document().characterCount() - 1
        # Without the marks of doubt. Qt would put each cell of a table on a line of its own.
        data.setText(self._source if is_all and self._is_literal else cursor.selection().toPlainText())
        return data

    def _catch_up(self) -> None:
        if not self.textCursor().hasSelection():
            self.show_text(self._source, self._is_literal)


_WORDS_NAMED = 5


class TurnView(QWidget):
    requested = Signal(str, object)  # again, closer, edit or withdraw; and the Question
    evidence_chosen = Signal(object, int)  # the Question, and a place among its answer's evidence

    def __init__(self, question: OpenTurn, about: str = "") -> None:
        """`about` names the pictures that it was asked about, if the conversation has others."""
        super().__init__()
        self.asked, self.reply = Text(tr("Question")), ReplyText()
        self.note, self.fault, self.doubt = label("", "quiet"), label("", "fault"), label("", "doubt")
        self.evidence = EvidenceRow()
        self.evidence.chosen.connect(lambda place: self.evidence_chosen.emit(self.question, place))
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
        bubble.setObjectName("question")
        bubble.setLayout(column(top, subject, margin=7, spacing=0))
        subject.setVisible(bool(about))
        for each in (self.edit, self.withdraw):
            top.setAlignment(each, Qt.AlignmentFlag.AlignTop)
        self._footer = container(FlowLayout(self._speed, None, self.closer, self.copy, self.again))
        for remark in (subject, self.doubt, self.note, self.fault, self._speed):
            remark.setIndent(round(self.reply.document().documentMargin()))  # in line with the text above it
        below = column(self.reply, self.doubt, self.note, self.fault, self.evidence, self._footer, spacing=2)
        below.setContentsMargins(7, 0, 0, 0)
        self.setLayout(column(bubble, below))
        self._is_last = self._can_ask = False
        self.show_question(question)

    def controls(self) -> list[QWidget]:
        answer = [self.reply, *self.evidence.controls(), self.closer, self.copy, self.again]
        return [self.asked, self.edit, self.withdraw, *answer]

    def show_question(self, question: OpenTurn) -> None:
        self.question, reply, is_done = question, question.turn.reply, question.state == "done"
        if self.asked.toPlainText() != question.turn.question:
            self.asked.setPlainText(question.turn.question)
        self.reply.show_text(translated(reply.text), question.turn.is_literal, reply.doubtful_spans)
        self.reply.setAccessibleDescription(reply.doubt())
        self.reply.setVisible(bool(reply.text))
        if is_done:
            note = "\n".join(reply.remarks)
        elif question.state == "waiting":
            note = tr("Waiting its turn…")
        elif reply.text:
            note = ""
        elif question.is_transcript:
            note = tr("Reading the print…")
        else:
            note = tr("Looking closer…") if question.is_closer else tr("Thinking…")
        for remark, text in (
            (self.note, note),
            (self.doubt, reply.doubt(_WORDS_NAMED)),
            (self.fault, translated(reply.fault)),
        ):
            remark.setText(text)
            remark.setVisible(bool(text))
        self.evidence.show_citations(question.turn.citations(), all(each.kind == "object" for each in reply.evidence))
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
        turn = self.question.turn
        text = (turn.reply.text.replace("\t", ", ") if turn.is_literal else self.reply.toPlainText()).strip()
        citations = turn.citations()
        if (more := len(citations) - 1) > 0:
            keys = native(EVIDENCE_KEY)
            citations[1:] = [
                trn("{count} more place: press {keys}.", "{count} more places: press {keys}.", more, keys=keys)
            ]
        return "\n".join(filter(None, (text, *turn.reply.asides(_WORDS_NAMED), *citations)))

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
