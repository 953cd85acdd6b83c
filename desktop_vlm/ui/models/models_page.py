"""The Models page: what is offered, what is here, and where it is kept."""

from functools import partial

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QBoxLayout, QFrame, QPushButton, QScrollArea

from desktop_vlm.errors import Error, StorageMissing
from desktop_vlm.language import tr
from desktop_vlm.models.store import ModelLocation
from desktop_vlm.progress import Progress
from desktop_vlm.ui.accessibility.shortcuts import plain, shortcut
from desktop_vlm.ui.models.model_card import ModelCard
from desktop_vlm.ui.models.model_controller import ModelController
from desktop_vlm.ui.models.model_library import LibraryState, ModelLibrary
from desktop_vlm.ui.widgets.basic import (
    GAP,
    MARGIN,
    SECTION,
    button,
    column,
    container,
    label,
    order_tabs,
    row,
    set_role,
)
from desktop_vlm.ui.widgets.buttons import chip, with_icon
from desktop_vlm.ui.widgets.cards import toolbar
from desktop_vlm.ui.widgets.controls import frame
from desktop_vlm.ui.widgets.theme import SCROLL_BAR
from desktop_vlm.wording import size, whole_characters

_WIDEST = 125  # characters
_AT_ONCE = 3  # cards
_SECTIONS = {  # by task, with "" for all the others
    "chat": (tr("Answers"), tr("These describe pictures and answer questions. One is in use at a time.")),
    "": (tr("Specialists"), tr("Each does one thing well, and is used by itself when that is needed.")),
    "speech": (tr("Speech"), tr("These hear the questions that you speak.")),
    "text": (tr("Text readers"), tr("These read print word for word. Get one for each script that you meet.")),
}


class ModelsPage(QFrame):
    requested = Signal(str, object)  # an action's name, and the ModelLocation that it is for or None

    def __init__(self, library: ModelLibrary, model_controller: ModelController) -> None:
        super().__init__()
        self.setObjectName("page")
        self._model_controller = model_controller
        self.cards: dict[str, ModelCard] = {}  # by key
        self._pending: dict[str, Progress | Error | None] = {}  # of downloads whose cards are not here yet
        self._focus_key = ""
        self._library_state: LibraryState | None = None
        self._builder = QTimer(self, singleShot=True, interval=0)
        self._builder.timeout.connect(self._show_cards)
        self._unshown: LibraryState | Error | None = None
        names = {
            "back": tr("Back"),
            "add_hub_id": tr("Add from the hub…"),
            "add_folder": tr("Add a folder…"),
            "import": tr("Import a file…"),
            "move": tr("Move…"),
            "move_back": tr("Move back"),
            "token": tr("Access token…"),
        }
        self.buttons = {
            action: button(text, lambda action=action: self.requested.emit(action, None))  # type: ignore[misc]
            for action, text in names.items()
        }
        back, add_hub_id, add_folder, import_file, move, move_back, token = self.buttons.values()
        for each, picture in zip(
            self.buttons.values(), ("chevron-left", "cloud-download", "folder-plus", "file-input"), strict=False
        ):
            set_role(each, "tool")
            with_icon(each, picture)
        move.setAccessibleName(tr("Move the storage folder"))
        move_back.setAccessibleName(tr("Move the models back to the app's own folder"))
        move_back.hide()
        self.where = label("", "quiet")

        self._sections: dict[str, QBoxLayout] = {}
        self.jumps: dict[str, QPushButton] = {}
        for task, (name, about) in _SECTIONS.items():
            self._sections[task] = column(column(label(name, "heading"), label(about, "quiet"), spacing=2))
            self.jumps[task] = chip(name, partial(self._jump, task))
            self.jumps[task].setAccessibleDescription(about)
        listed = column(row(*self.jumps.values(), None), *self._sections.values(), None, spacing=SECTION)
        listed.setContentsMargins(0, MARGIN, 0, MARGIN)
        middle = container(listed)
        middle.setMaximumWidth(self.fontMetrics().averageCharWidth() * _WIDEST)
        cards = container(row(None, middle, None, margin=GAP, spacing=0, stretch=(1, 1000)))
        cards.setObjectName("listing")
        self._scroller = QScrollArea(widgetResizable=True)
        self._scroller.setObjectName("listing")
        self._scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # it follows the focus of its buttons
        self._scroller.setWidget(cards)
        self._scroller.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self._scroller.setViewportMargins(SCROLL_BAR, 0, 0, 0)  # as on the right, to keep the cards under the header
        title = label(tr("Models"), "heading", wrap=False)
        title.setIndent(GAP)
        header = toolbar(back, title, None, add_hub_id, add_folder, import_file)
        header.setAccessibleName(tr("Models"))  # not the page, all of whose labels Orca would then read on entering
        footer = frame("footer", row(self.where, move, move_back, token, stretch=[1]), (MARGIN, GAP))
        self.setLayout(column(header, self._scroller, footer, spacing=0, stretch=[0, 1]))

        for keys, each in (("Alt+U", add_hub_id), ("Alt+D", add_folder), ("Alt+M", move), ("Alt+T", token)):
            shortcut(header, keys, each.accessibleName() or plain(each.text()), each.click)
        library.listed.connect(self._show)
        library.getting.connect(self._update_card)
        library.got.connect(self._update_card)

    def seek(self, place: ModelLocation) -> None:
        """Go to this model's card when the list next arrives."""
        self._focus_key = place.key

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if self._unshown:
            self._show(self._unshown)

    def _cards_of(self, task: str) -> list[ModelCard]:
        section = self._sections[task]
        return sorted((card for card in self.cards.values() if section.indexOf(card) >= 0), key=section.indexOf)

    def _jump(self, task: str) -> None:
        if cards := self._cards_of(task):
            cards[0].main_button.setFocus()
        self._scroller.verticalScrollBar().setValue(self._sections[task].geometry().top())

    def _show(self, library_state: LibraryState | Error) -> None:
        # Filling the cards sends a screen reader some hundreds of events, which can wait until they are wanted.
        self._unshown = None if self.isVisible() else library_state
        if self._unshown:
            return
        if isinstance(library_state, Error):
            self.where.setText(library_state.cause if isinstance(library_state, StorageMissing) else str(library_state))
            self.buttons["move_back"].show()
            self._scroller.setEnabled(False)
            return
        self._scroller.setEnabled(True)
        free = [] if library_state.free is None else [tr("{size} free", size=size(library_state.free))]
        self.where.setText("  ·  ".join([tr("Kept in {folder}", folder=whole_characters(library_state.folder)), *free]))
        self.buttons["move"].setAccessibleDescription(self.where.text())
        self.buttons["move_back"].setVisible(library_state.is_moved)
        self._library_state = library_state
        self._show_cards()

    def _show_cards(self) -> None:
        """A few new ones at a time: making them all would hold up the window."""
        if not (library_state := self._library_state):
            return
        keys = [status.place.key for status in library_state.model_statuses]
        most = len(set(keys) & set(self.cards)) + _AT_ONCE
        for key in set(self.cards) - set(keys):
            self.cards[key].hide()
            self.cards.pop(key).deleteLater()
        for status in library_state.model_statuses:
            key = status.place.key
            if key not in self.cards:
                if len(self.cards) >= most:
                    self._builder.start()
                    return
                self.cards[key] = ModelCard(status)
                self.cards[key].requested.connect(self.requested)
                # A person's own models come first. A card never moves, so that it stays under the pointer.
                section = self._sections.get(status.task, self._sections[""])
                section.insertWidget(section.count() if status.entry else 1, self.cards[key])
                self.cards[key].show()
            self.cards[key].show_status(
                status,
                key == self._model_controller.place.key,
                library_state.verdicts.get(key),
                key == library_state.recommended,
            )
            if key in self._pending:
                self._update_card(status.place, self._pending.pop(key))
        self._order_tabs()
        if card := self.cards.get(self._focus_key):
            self._focus_key = ""
            card.main_button.setFocus()
            QTimer.singleShot(0, card, lambda: self._scroller.ensureWidgetVisible(card))  # once it is laid out

    def _order_tabs(self) -> None:
        cards = [card for task in self._sections for card in self._cards_of(task)]
        listed = [each for card in cards for each in card.buttons]
        around = [*self.buttons.values()]
        order_tabs(*around[:4], *self.jumps.values(), *listed, *around[4:])

    def _update_card(self, place: ModelLocation, outcome: Progress | Error | None) -> None:
        if not (card := self.cards.get(place.key)):
            self._pending[place.key] = outcome
        elif isinstance(outcome, Progress):
            card.show_progress(outcome)
        else:
            card.show_stopped(outcome)
