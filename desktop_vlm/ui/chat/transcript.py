"""A conversation's pictures, questions and answers, one under another."""

import time
from collections import deque

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QScrollArea, QWidget

from desktop_vlm.history.record import Pictures
from desktop_vlm.language import joined, tr, trn
from desktop_vlm.ui.chat.chat_controller import ChatController
from desktop_vlm.ui.chat.conversation import Line, OpenTurn
from desktop_vlm.ui.chat.turn_view import TurnView
from desktop_vlm.ui.widgets.basic import MARGIN, column, container, label, order_tabs, rounded, row
from desktop_vlm.ui.widgets.cards import EmptyState

_BUILDING_S = 0.015  # at a stretch, so that a long conversation opens without holding up the window
_THUMBNAIL = 36


class Transcript(QScrollArea):
    requested = Signal(str, object)  # as TurnView's
    evidence_chosen = Signal(object, int)  # likewise

    def __init__(self, chat_controller: ChatController) -> None:
        super().__init__()
        self.setObjectName("transcript")
        self.setAccessibleName(tr("Conversation"))
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)  # as a stop of its own it has nothing to say
        self.setWidgetResizable(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._chat_controller = chat_controller
        self.exchanges: list[TurnView] = []
        self._unbuilt: deque[Line] = deque()
        self._builder = QTimer(self, singleShot=True, interval=0)
        self._builder.timeout.connect(self._build)
        # Follow the answer as it grows, unless the person has scrolled up to read.
        self._following = True
        self.verticalScrollBar().valueChanged.connect(self._scrolled)
        self.verticalScrollBar().rangeChanged.connect(self._grew)
        chat_controller.began.connect(self._begin)
        chat_controller.added.connect(self._add)
        chat_controller.replaced.connect(self._replace)
        chat_controller.asked.connect(self._update)
        chat_controller.wrote.connect(self._write)
        chat_controller.answered.connect(self._update)
        chat_controller.changed.connect(self._offer)
        self._begin()

    def exchange_of(self, question: OpenTurn) -> TurnView | None:
        return next((each for each in reversed(self.exchanges) if each.question is question), None)

    def finish_building(self) -> None:
        while self._unbuilt:
            self._build()

    def _begin(self) -> None:
        self.exchanges, self._unbuilt, self._following = [], deque(self._chat_controller.conversation.lines), True
        self._built: dict[int, tuple[Line, QWidget]] = {}  # by identity, since one picture may be shown twice
        self._turns = column(None, margin=MARGIN, spacing=MARGIN)
        if not self._unbuilt:
            text = tr("Type or say a question. Everything stays on this computer.")
            self._turns.insertWidget(0, EmptyState("messages-square", tr("Answers appear here"), text), 1000)
        turns = container(self._turns)
        turns.setObjectName("turns")
        if old := self.takeWidget():
            old.deleteLater()  # one of its own buttons may have brought us here
        self.setWidget(turns)
        self._build()

    def _add(self, line: Line) -> None:
        self._following = True
        self._unbuilt.append(line)
        self._build()

    def _build(self) -> None:
        end = time.monotonic() + _BUILDING_S
        while self._unbuilt and time.monotonic() < end:
            widget = self._widget(line := self._unbuilt.popleft())
            self._built[id(line)] = line, widget
            self._turns.insertWidget(self._turns.count() - 1, widget)
            if isinstance(widget, TurnView):
                order_tabs(self.exchanges[-1].controls()[-1] if self.exchanges else self, *widget.controls())
                widget.requested.connect(self.requested)
                widget.evidence_chosen.connect(self.evidence_chosen)
                self.exchanges.append(widget)
        self._offer()
        if self._unbuilt:
            self._builder.start()

    def _widget(self, line: Line) -> QWidget:
        conversation = self._chat_controller.conversation
        if isinstance(line, OpenTurn):
            about = ", ".join(conversation.singled_out(line))
            return TurnView(line, about and tr("About {names}", names=about))
        if not isinstance(line, Pictures):
            return label(str(line), "quiet", centred=True)
        thumbnail, first = label(wrap=False), line.seen[0]
        if shown := conversation.shown.get(first.key):
            thumbnail.setPixmap(rounded(QPixmap.fromImage(shown.thumbnail), _THUMBNAIL))
        text = first.title
        if more := len(line.seen) - 1:
            text = trn("{name} and {count} more", "{name} and {count} more", more, name=text)
        title = text if line.is_alone or line is conversation.lines[0] else tr("Added {name}", name=text)
        if any(seen.document for seen in line.seen):
            title = joined(
                "\n", [title, tr("A typed question is about every page, and a button about the one in view.")]
            )
        return container(row(thumbnail, label(title, "quiet"), stretch=(0, 1)))

    def _replace(self, old: Line, new: OpenTurn | None) -> None:
        if not (built := self._built.pop(id(old), None)):
            self._unbuilt = deque(filter(None, (new if line is old else line for line in self._unbuilt)))
        elif new and isinstance(widget := built[1], TurnView):
            self._built[id(new)] = new, widget
            widget.show_question(new)
        else:
            self.exchanges = [each for each in self.exchanges if each is not built[1]]
            built[1].hide()
            built[1].deleteLater()

    def _update(self, question: OpenTurn) -> None:
        if exchange := self.exchange_of(question):
            exchange.show_question(question)

    def _write(self, question: OpenTurn, piece: str) -> None:
        if exchange := self.exchange_of(question):
            exchange.write(piece)

    def _offer(self) -> None:
        last, can_ask = self._chat_controller.last, self._chat_controller.conversation.is_whole
        for exchange in self.exchanges:
            exchange.offer(exchange.question is last, can_ask)

    def _scrolled(self, value: int) -> None:
        self._following = value >= self.verticalScrollBar().maximum() - 4

    def _grew(self, _: int, bottom: int) -> None:
        if self._following:
            self.verticalScrollBar().setValue(bottom)
