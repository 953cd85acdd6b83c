"""The main screen: the pictures, the conversation about them, and the history."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction, QHideEvent, QShowEvent
from PySide6.QtWidgets import QSplitter

from desktop_vlm.errors import Error
from desktop_vlm.language import joined, tr, trn
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.accessibility.shortcuts import shortcut
from desktop_vlm.ui.chat.chat_controller import ChatController
from desktop_vlm.ui.chat.chat_panel import ChatPanel
from desktop_vlm.ui.chat.composer import PROMPTS_IN_REACH
from desktop_vlm.ui.chat.conversation import Conversation, OpenTurn
from desktop_vlm.ui.chat.history_controller import HistoryController, LockedDocument
from desktop_vlm.ui.chat.history_list import HistoryPanel, choose_export
from desktop_vlm.ui.chat.turn_view import EVIDENCE_KEY
from desktop_vlm.ui.help.samples import questions_about
from desktop_vlm.ui.models.model_controller import ModelController
from desktop_vlm.ui.models.specialist_offers import SpecialistOffers
from desktop_vlm.ui.settings.preferences import Preferences
from desktop_vlm.ui.viewer.findings import show_boxes, show_evidence
from desktop_vlm.ui.viewer.image_loading import LoadedPicture
from desktop_vlm.ui.viewer.image_panel import ImagePanel
from desktop_vlm.ui.viewer.text.page_reader import PageReader
from desktop_vlm.ui.viewer.text.saving import TextSaver
from desktop_vlm.ui.viewer.text.text_tools import TextTools
from desktop_vlm.ui.viewer.where_bar import WhereBar
from desktop_vlm.ui.widgets import dialogs
from desktop_vlm.ui.widgets.basic import column, container, label
from desktop_vlm.ui.widgets.buttons import tool_button
from desktop_vlm.ui.widgets.controls import MenuName, Menus
from desktop_vlm.wording import whole_characters


class Workspace(QSplitter):
    message_posted = Signal(str)
    failed = Signal(object)  # Error

    def __init__(
        self, model_controller: ModelController, preferences: Preferences, menus: Menus, offers: SpecialistOffers
    ) -> None:
        super().__init__(childrenCollapsible=False, handleWidth=1)
        self._preferences, self._menus = preferences, menus
        self._actions: list[tuple[QAction, Callable[[], object]]] = []  # each with when it can be used
        self._sought = ""  # the token of the conversation that is being fetched
        self._export_folder = Path.home()
        self.history_controller = HistoryController(self)
        self.chat_controller = ChatController(model_controller, self.history_controller, preferences, self)
        self.image_panel = ImagePanel(menus)
        self.page_reader = PageReader(self.image_panel, preferences, lambda: self.chat_controller.conversation)
        self._actions.append((menus.add("text", tr("&Find…"), "Ctrl+F", self._find), lambda: True))
        self.text_tools = TextTools(self.image_panel, self.page_reader, menus)
        self.where_bar = WhereBar(self.image_panel, offers, lambda: self.chat_controller.conversation)
        self.text_saver = TextSaver(self.image_panel, lambda: self.chat_controller.conversation)
        tools = container(column(self.text_tools, self.where_bar, spacing=4))
        self.image_panel.put_above(tools, [*self.text_tools.controls(), *self.where_bar.controls()])
        self.chat_panel = ChatPanel(self.chat_controller, self.history_controller, self.image_panel.in_view)
        self.history = HistoryPanel(self.history_controller, preferences)
        self._lay_out()
        self._add_actions()
        self.image_panel.question_wanted.connect(self.chat_panel.box.setFocus)
        self.history_controller.failed.connect(self.failed)
        self.history.open_requested.connect(self.open_conversation)
        self.chat_controller.began.connect(self._began)
        self.chat_controller.changed.connect(self._refresh)
        self.chat_controller.asked.connect(self._show_findings)
        self.chat_controller.answered.connect(self._show_findings)
        self.chat_panel.transcript.evidence_chosen.connect(self._show_evidence)
        self.text_tools.where_requested.connect(self.where_bar.begin)
        self.text_tools.saving_requested.connect(self.text_saver.save)
        for part in (self.text_tools, self.where_bar, self.text_saver):
            part.message_posted.connect(self.message_posted)
            part.failed.connect(self.failed)
        preferences.watch("shows_history", self._show_history)
        preferences.watch("is_private", self._show_private)

    def show_pictures(self, pictures: Sequence[LoadedPicture], afresh: bool) -> None:
        self._sought, afresh = "", afresh or not self.chat_controller.conversation.is_whole
        self.image_panel.show_pictures(pictures, afresh)
        if pictures[0].continues:
            self.chat_controller.turn_to(pictures)
        else:
            self.chat_controller.show(pictures, afresh)
            self.chat_panel.suggestions.offer(questions_about(pictures[0].path) if afresh else ())
            self.chat_panel.box.setFocus()

    def open_conversation(self, token: str, passwords: Mapping[str, str] = {}) -> None:
        def done(conversation: Conversation | Error) -> None:
            if self._sought != token:
                return
            if isinstance(conversation, LockedDocument):
                key, name = conversation.seen.key, conversation.seen.name
                self.open_conversation(token, {**passwords, key: dialogs.ask_password(self, name, key in passwords)})
                return
            if isinstance(conversation, Error):
                self.failed.emit(conversation)
                return
            self.chat_controller.begin(conversation)
            announce(self, tr("Opened the conversation about {name}", name=conversation.seen[0].name))
            if not conversation.is_whole:
                lost: str = tr(
                    "The copy of a picture in this conversation is gone, so it can be read but not continued."
                )
                self.failed.emit(Error(lost))
            elif lost := _pages_left(conversation):
                self.failed.emit(Error(lost))

        self._sought = token
        if token != self.chat_controller.conversation.head.token:
            self.history_controller.open(token, passwords, done)

    def new_conversation(self) -> None:
        self._sought = ""
        self.chat_controller.begin(Conversation())
        self.chat_panel.box.setFocus()

    def export(self) -> None:
        conversation = self.chat_controller.conversation
        if file := choose_export(self.window(), self._export_folder, conversation.seen[0].name):
            self._export_folder = file.parent
            message = tr("Exported the conversation to {file}", file=whole_characters(file))
            self.history_controller.export(conversation, file, partial(self.message_posted.emit, message))

    def shut(self) -> None:
        self.where_bar.shut()
        self.text_saver.shut()
        self.page_reader.close()
        self.chat_controller.close()
        self.history_controller.close()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.history_controller.load_prompts()  # the folder page and the command line save them too
        self._refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        super().hideEvent(event)
        self._refresh()

    def _lay_out(self) -> None:
        """The buttons stand in the window's toolbar."""
        self.private_badge = label(tr("Private: not kept"), "chosen", wrap=False)
        self.history_button = tool_button("panel-left", tr("History"), self._toggle_history, keys="Ctrl+H")
        self.history_button.setCheckable(True)
        self.new_button = tool_button("square-pen", tr("New conversation"), self.new_conversation, keys="Ctrl+N")
        self.export_button = tool_button("share", tr("Export this conversation"), self.export, keys="Ctrl+S")
        for part in (self.history, self.image_panel, self.chat_panel):
            self.addWidget(part)

    def _add_actions(self) -> None:
        def add(menu: MenuName, text: str, keys: str, act: Callable[[], object], when: Callable[[], object]) -> QAction:
            self._actions.append((action := self._menus.add(menu, text, keys, act), when))
            return action

        def always() -> bool:
            return True

        def has_question() -> bool:
            return bool(chat_controller.conversation.questions)

        def can_edit() -> bool:
            return has_question() and (chat_controller.conversation.is_whole or chat_panel.opening > 0)

        def can_look_closer() -> bool:
            return bool(chat_controller.last and chat_controller.last.can_look_closer)

        def is_kept() -> bool:
            return has_question() and not chat_controller.conversation.is_private

        chat_panel, chat_controller = self.chat_panel, self.chat_controller
        for style, text, keys in (
            ("short", tr("&Describe"), "Ctrl+D Ctrl+1"),
            ("detailed", tr("Describe &in detail"), "Ctrl+2"),
            ("alt", tr("&Alt text"), "Ctrl+3"),
            ("text", tr("&Read the text"), "Ctrl+4"),
            ("tags", tr("&Tags"), "Ctrl+5"),
        ):
            add("answer", text, keys, partial(chat_panel.act, style), always)
        add("answer", tr("Saved &prompts…"), "Ctrl+Shift+P", chat_panel.show_prompts, always)
        for place in range(PROMPTS_IN_REACH):
            name = tr("Ask saved prompt {number}", number=place + 1)
            shortcut(chat_panel.transcript, f"Ctrl+{place + 6}", name, partial(chat_panel.ask_saved, place))
        self._menus.separate("answer")
        add("answer", tr("Ask a&gain"), "Ctrl+R", chat_controller.ask_again, lambda: chat_controller.last)
        add("answer", tr("&Look closer"), "Ctrl+K", chat_controller.look_closer, can_look_closer)
        add("answer", tr("&Edit the last question"), "Ctrl+E", chat_panel.edit_last, can_edit)
        add("answer", tr("&Copy answer"), "Ctrl+Shift+C", chat_panel.copy_answer, has_question)
        for text, keys, by in (
            (tr("Show &what the answer rests on"), EVIDENCE_KEY, 1),
            (tr("Show the pre&vious place"), f"Shift+{EVIDENCE_KEY}", -1),
        ):
            add("answer", text, keys, partial(chat_panel.step_evidence, by), has_question)
        add("picture", tr("Show &me where…"), "Ctrl+Shift+W", self.where_bar.begin, always)
        add("picture", tr("Save the mas&k…"), "Ctrl+Shift+M", self.where_bar.save_mask, always)
        self._menus.separate("picture")
        add("history", tr("&New conversation"), "Ctrl+N", self.new_conversation, always)
        add("history", tr("&Export this conversation…"), "Ctrl+S", self.export, has_question)
        add("history", tr("&Delete this conversation…"), "Ctrl+Shift+D", self._delete, is_kept)
        self._menus.separate("history")
        self._history_action = add("history", tr("Show &history"), "Ctrl+H", self._toggle_history, always)
        add("history", tr("&Search history"), "Ctrl+Shift+H", self._search, always)
        self._private_action = self._menus.add("history", tr("&Private mode"), "Ctrl+Shift+N", self._toggle_private)
        for action in (self._history_action, self._private_action):
            action.setCheckable(True)

    def _refresh(self) -> None:
        """The folder pages have keys of their own, and Qt serves neither of two that clash."""
        for action, when in self._actions:
            action.setEnabled(self.isVisible() and bool(when()))
        conversation = self.chat_controller.conversation
        self.private_badge.setVisible(conversation.is_private and self.isVisible())
        for each in (self.history_button, self.new_button, self.export_button):
            each.setVisible(self.isVisible())
        self.new_button.setEnabled(bool(conversation.lines))
        self.export_button.setEnabled(bool(conversation.questions))

    def _began(self) -> None:
        conversation = self.chat_controller.conversation
        shown = conversation.staged
        if _identities(shown) != _identities(self.image_panel.pictures):
            self.image_panel.resume(shown, conversation.shown)
        self._show_findings(conversation.questions[-1] if conversation.questions else None)
        self.history.mark(conversation.head.token)

    def _show_findings(self, question: OpenTurn | None) -> None:
        """A model that draws boxes looks at the newest picture."""
        conversation = self.chat_controller.conversation
        turn = question.turn if question and question in conversation.in_play else None
        newest = conversation.shown.get(turn.about[-1]) if turn and turn.about else [None, *conversation.staged][-1]
        show_boxes(self.image_panel, turn.reply.boxes if turn else (), newest)
        show_evidence(self.image_panel, turn, conversation.shown, current=0)

    def _show_evidence(self, question: OpenTurn, place: int) -> None:
        if not show_evidence(self.image_panel, question.turn, self.chat_controller.conversation.shown, place):
            self.message_posted.emit(tr("This conversation no longer has that page."))

    def _find(self) -> None:
        is_in_history = self.history.isAncestorOf(self.focusWidget() or self)
        self._search() if is_in_history or not self.image_panel.states else self.text_tools.find_text()

    def _delete(self) -> None:
        self.history.delete(self.chat_controller.conversation.head.token)

    def _search(self) -> None:
        self._preferences.change(shows_history=True)
        self.history.search.setFocus()
        self.history.search.selectAll()

    def _toggle_history(self) -> None:
        self._preferences.change(shows_history=(is_shown := self.history.isHidden()))
        (self.history.search if is_shown else self.chat_panel.box).setFocus()

    def _show_history(self, is_shown: bool) -> None:
        self.history.setVisible(is_shown)
        self.history_button.setChecked(is_shown)
        self._history_action.setChecked(is_shown)
        self.setSizes([2000, 4200, 3800] if is_shown else [0, 5400, 4600])

    def _toggle_private(self) -> None:
        self._preferences.change(is_private=(is_private := not self._preferences.current.is_private))
        announce(self, tr("Private mode is on") if is_private else tr("Private mode is off for new conversations"))

    def _show_private(self, is_private: bool) -> None:
        self._private_action.setChecked(is_private)
        self._refresh()


def _identities(pictures: Sequence[LoadedPicture]) -> list[tuple[str, bool]]:
    """A document has the key of its first page."""
    return [(each.picture.key, bool(each.picture.document)) for each in pictures]


def _pages_left(conversation: Conversation) -> str:
    """Sentences on those of its documents that are no longer to be had."""
    sentences = []
    for seen in dict.fromkeys(conversation.seen):
        if seen.document and not (pages := conversation.left_of(seen))[0].picture.document:
            sentence = trn(
                "{name} has been moved or changed, or was not unlocked. This conversation still has page {pages}, and "
                "questions are about that alone. Open the file to ask about all of it.",
                "{name} has been moved or changed, or was not unlocked. This conversation still has pages {pages}, and "
                "questions are about those alone. Open the file to ask about all of it.",
                len(pages),
                name=seen.name,
                pages=", ".join(str(each.picture.page) for each in pages),
            )
            sentences.append(sentence)
    return joined("\n", sentences)
