"""One question and its answer."""

from PySide6.QtCore import QMimeData, Qt, QTimer, QUrl, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFrame, QPushButton, QWidget

from desktop_vlm.backends.devices import DEVICES
from desktop_vlm.history import markup
from desktop_vlm.history.record import Turn
from desktop_vlm.language import joined, tr, translated, trn
from desktop_vlm.models.catalogue import find_entry
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.accessibility.shortcuts import native
from desktop_vlm.ui.chat.conversation import OpenTurn
from desktop_vlm.ui.chat.evidence_row import EvidenceRow
from desktop_vlm.ui.widgets.basic import GAP, MARGIN, SECTION, TIGHT, FlowLayout, Text, column, container, label, row
from desktop_vlm.ui.widgets.buttons import tool_button, with_icon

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
_MEASURED = 500  # characters of a question, which are more than any window is wide
_ACTIONS = {
    "short": tr("Describe it"),
    "detailed": tr("Describe it in detail"),
    "alt": tr("Write alt text"),
    "text": tr("Read the text"),
    "tags": tr("List tags"),
}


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
        self.edit = self._action("pencil", tr("Edit question"), "edit")
        self.withdraw = self._action("x", tr("Remove waiting question"), "withdraw")
        self.copy = tool_button("copy", tr("Copy answer"), self._copy, role="subtle")
        self.again = self._action("refresh-cw", tr("Ask again"), "again")
        self.closer = self._action("zoom-in", tr("Look closer"), "closer", tr("Look closer"))
        self.closer.setAccessibleDescription(tr("Asks again with the picture at high detail, which takes longer"))
        self.details = label("", "small")
        self.details_button = tool_button("info", tr("Details"), self._toggle_details, role="subtle")
        self.details_button.setCheckable(True)
        self._subject, self._bubble = label(about, "quiet"), QFrame()
        top = row(self.asked, self.edit, self.withdraw, spacing=0)
        self._bubble.setObjectName("question")
        self._bubble.setLayout(inside := column(top, self._subject, spacing=0))
        inside.setContentsMargins(GAP, TIGHT, GAP, TIGHT)
        self._subject.setVisible(bool(about))
        for each in (self.edit, self.withdraw):
            top.setAlignment(each, Qt.AlignmentFlag.AlignVCenter)
        self._footer = container(FlowLayout(self.copy, self.again, self.details_button, self.closer, spacing=2))
        for remark in (self._subject, self.doubt, self.note, self.fault, self.details):
            remark.setIndent(round(self.reply.document().documentMargin()) + 2)  # in line with the text above it
        remarks = (self.doubt, self.note, self.fault, self.evidence)
        asking = row(None, self._bubble, spacing=0, stretch=(1, 1000))
        asking.setContentsMargins(SECTION, 0, 0, 0)
        self.setLayout(column(asking, column(self.reply, *remarks, self._footer, self.details, spacing=2)))
        self.details.hide()
        self._is_last = self._can_ask = False
        self.show_question(question)

    def controls(self) -> list[QWidget]:
        answer = [self.reply, *self.evidence.controls(), self.copy, self.again, self.details_button, self.closer]
        return [self.asked, self.edit, self.withdraw, *answer]

    def show_question(self, question: OpenTurn) -> None:
        self.question, reply, is_done = question, question.turn.reply, question.state == "done"
        if self.asked.toPlainText() != (asked := _as_asked(question.turn)):
            self.asked.setPlainText(asked)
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
        self.details.setText(details := _details(question.turn))
        self.details.setVisible(is_done and bool(details) and self.details_button.isChecked())
        self.details_button.setVisible(bool(details))
        self.copy.setVisible(bool(reply.text))
        self._footer.setVisible(is_done)
        self.offer(self._is_last, self._can_ask)

    def offer(self, is_last: bool, can_ask: bool) -> None:
        self._is_last, self._can_ask = is_last, can_ask
        self.again.setVisible(is_last)
        self.closer.setVisible(is_last and self.question.can_look_closer)
        self.edit.setVisible(can_ask and self.question.state != "answering")
        self.withdraw.setVisible(self.question.state == "waiting")
        self._fit_bubble()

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

    def _action(self, picture: str, name: str, what: str, text: str = "") -> QPushButton:
        return tool_button(picture, name, lambda: self.requested.emit(what, self.question), text, role="subtle")

    def _fit_bubble(self) -> None:
        """It is only as wide as its question."""
        self.asked.ensurePolished()  # the theme gives it a font
        words = self.asked.fontMetrics().size(0, self.asked.toPlainText()[:_MEASURED]).width()
        buttons = sum(each.sizeHint().width() for each in (self.edit, self.withdraw) if not each.isHidden())
        subject = self._subject.fontMetrics().horizontalAdvance(self._subject.text())
        self._bubble.setMaximumWidth(max(words + buttons, subject) + 2 * (MARGIN + TIGHT))

    def _toggle_details(self) -> None:
        self.details.setVisible(is_open := self.details_button.isChecked())
        if is_open:
            announce(self, self.details.text())

    def _copy(self) -> None:
        QGuiApplication.clipboard().setText(self.question.turn.reply.text)
        announce(self, tr("Copied"))
        with_icon(self.copy, "check")
        QTimer.singleShot(1500, self, lambda: with_icon(self.copy, "copy"))


def _as_asked(turn: Turn) -> str:
    """A one-click action by its name. Its prompt is under Details."""
    return turn.question if turn.is_reworded else _ACTIONS.get(turn.style, turn.question)


def _details(turn: Turn) -> str:
    reply = turn.reply
    if not reply.tokens_per_s:
        return tr("Copied from the print. No language model wrote it.") if reply.is_printed and reply.evidence else ""
    written = tr(
        "Written by {model} on the {device}: the first word after {seconds:.1f} s, then {rate:.0f} tokens a second.",
        model=entry.title if (entry := find_entry(reply.model)) else reply.model,
        device=DEVICES[reply.device].label if reply.device in DEVICES else reply.device,
        seconds=reply.first_token_s,
        rate=reply.tokens_per_s,
    )
    prompt = tr("The model was asked: “{prompt}”", prompt=turn.question)
    return joined("\n", [written, prompt if _as_asked(turn) != turn.question else ""])
