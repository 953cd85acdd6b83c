"""An answer's text: plain, or formatted if it is Markdown."""

from PySide6.QtCore import QMimeData, QTimer, QUrl

from desktop_vlm.history import markup
from desktop_vlm.language import tr
from desktop_vlm.ui.widgets.basic import Text

_REDRAW_MS = 120
_MARKS = frozenset("*`\n")  # only a piece with one of these can turn plain text into Markdown
_STYLE = """
    .doubt { background-color: rgba(240, 170, 20, 70); text-decoration: underline; }
    p, ul, ol, pre, table { margin-top: 0; margin-bottom: 8px; }
    h1, h2, h3, h4, h5, h6 { font-size: medium; margin-top: 6px; margin-bottom: 4px; }
    pre { white-space: pre-wrap; }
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
        html = None if is_literal else markup.formatted(text, doubtful)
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
        data = QMimeData()
        data.setText(self.textCursor().selection().toPlainText())  # without the marks of doubt
        return data

    def _catch_up(self) -> None:
        if not self.textCursor().hasSelection():
            self.show_text(self._source, self._is_literal)
