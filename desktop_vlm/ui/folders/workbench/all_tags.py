"""The list of all the tags in a job, each with the number of pictures that have it."""

from collections.abc import Callable

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QSize, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QKeyEvent
from PySide6.QtWidgets import QHeaderView, QTableView, QWidget

from desktop_vlm.folders.rewording import TagCounts
from desktop_vlm.language import tr, trn
from desktop_vlm.ui.accessibility.shortcuts import note_keys
from desktop_vlm.ui.folders.listing import tagged
from desktop_vlm.ui.folders.picture_menu import PictureMenu
from desktop_vlm.ui.folders.results_view import Index
from desktop_vlm.ui.folders.review_page import ReviewPage
from desktop_vlm.ui.folders.workbench.tags import Tags
from desktop_vlm.ui.widgets.basic import column, row
from desktop_vlm.ui.widgets.buttons import tool_button
from desktop_vlm.ui.widgets.controls import field

_TOP = QModelIndex()
_KEY, _ROLE = Qt.Key, Qt.ItemDataRole


class AllTags(QWidget):
    def __init__(self, page: ReviewPage, tags: Tags) -> None:
        super().__init__()
        self._tags = tags
        self.search, self.list = field(tr("Find a tag"), tr("Find a tag")), TagList()
        self.menu = PictureMenu(self, tr("Tag"))
        actions: dict[str, tuple[str, str, str, Callable[[str], None]]] = {
            "show": ("funnel", tr("Show its pictures"), "Return", lambda tag: page.narrow_to_tag(tags.column, tag)),
            "add": ("plus", tr("Add to the selected pictures"), "+", tags.add),
            "rename": ("pencil", tr("Rename in every picture…"), "F2", lambda tag: tags.rename(tag, everywhere=True)),
            "remove": (
                "trash-2",
                tr("Remove from every picture"),
                "Del",
                lambda tag: tags.remove(tag, everywhere=True),
            ),
        }
        self.buttons = {}
        for name, (picture, text, keys, act) in actions.items():
            self.buttons[name] = tool_button(picture, text, self._on_current(act), keys=keys)
            self.menu.add("tags", text, self.buttons[name].click, keys, binds=False)
        without = self._on_current(lambda tag: page.narrow(tagged(tags.column, tag, is_wanted=False)))
        self.menu.add("select", tr("Show the pictures without it"), without)
        note_keys(self.list, {keys: text for _, text, keys, _ in actions.values()})
        self.setLayout(column(row(self.search, *self.buttons.values(), spacing=2, stretch=(1,)), self.list))
        self.search.textChanged.connect(self._fill)
        self.search.returnPressed.connect(self.list.setFocus)
        self.list.requested.connect(lambda name: self.buttons[name].click())
        self.list.menu_requested.connect(self.menu.open)
        tags.counted.connect(self._fill)
        page.opened.connect(lambda: self.search.clear())

    def _on_current(self, act: Callable[[str], None]) -> Callable[[], None]:
        return lambda: act(self.list.tag) if self.list.tag else None

    def _fill(self) -> None:
        self.list.show_tags(self._tags.of_job, self._tags.of_job.containing(self.search.text()))
        for each in self.buttons.values():
            each.setEnabled(bool(self.list.tag))


class TagList(QTableView):
    """A table, which alone among Qt's views never visits a row that is off the screen."""

    requested = Signal(str)  # an action's name
    menu_requested = Signal(object)  # a QPoint on the screen

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("changes")
        self.setAccessibleName(tr("All tags"))
        self.known, self.keys = TagCounts(), list[str]()
        self._model = _Rows(self)
        self.setModel(self._model)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.verticalHeader().hide()
        self.horizontalHeader().hide()
        self.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.setColumnWidth(1, self.fontMetrics().horizontalAdvance("000,000") + 16)
        self.doubleClicked.connect(lambda: self.requested.emit("show"))

    @property
    def tag(self) -> str:
        place = self.currentIndex().row()
        return self.known.spellings[self.keys[place]] if place >= 0 else ""

    def show_tags(self, known: TagCounts, keys: list[str]) -> None:
        if known is self.known and keys == self.keys:
            return
        place, scrolled = max(0, self.currentIndex().row()), self.verticalScrollBar().value()
        current = self.keys[place] if self.keys else None
        is_recount = known is not self.known
        self._model.beginResetModel()
        self.known, self.keys = known, keys
        self._model.endResetModel()
        if is_recount:
            self.selectRow(keys.index(current) if current in keys else min(place, len(keys) - 1))
            self.verticalScrollBar().setValue(scrolled)
        else:
            self.selectRow(0)

    def minimumSizeHint(self) -> QSize:
        return QSize(120, 2 * self.verticalHeader().defaultSectionSize())

    def sizeHint(self) -> QSize:
        return QSize(120, 6 * self.verticalHeader().defaultSectionSize())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        names: dict[int, str] = {_KEY.Key_Return: "show", _KEY.Key_Enter: "show", _KEY.Key_Plus: "add"}
        names |= {_KEY.Key_F2: "rename", _KEY.Key_Delete: "remove"}
        if event.key() in names:
            if not event.isAutoRepeat():
                self.requested.emit(names[event.key()])
        elif event.key() == _KEY.Key_F10 and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self._open_menu()
        else:
            super().keyPressEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self._open_menu()

    def keyboardSearch(self, search: str) -> None:
        """Qt's would visit every row."""

    def _open_menu(self) -> None:
        if self.tag:
            place = self.visualRect(self.currentIndex().siblingAtColumn(0))
            self.menu_requested.emit(self.viewport().mapToGlobal(place.center()))


class _Rows(QAbstractTableModel):
    def __init__(self, view: TagList) -> None:
        super().__init__(view)
        self._view = view

    def rowCount(self, parent: Index = _TOP) -> int:
        return len(self._view.keys)

    def columnCount(self, parent: Index = _TOP) -> int:
        return 2

    def data(self, index: Index, role: int = _ROLE.DisplayRole) -> object:
        key = self._view.keys[index.row()]
        tag, count = self._view.known.spellings[key][:200], self._view.known.counts[key]
        if role == _ROLE.DisplayRole:
            return f"{count:,}  " if index.column() else f" {tag}"
        if role == _ROLE.AccessibleTextRole:
            return trn("{tag}, in {count:,} picture", "{tag}, in {count:,} pictures", count, tag=tag)
        is_right = role == _ROLE.TextAlignmentRole and index.column()
        return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter if is_right else None
