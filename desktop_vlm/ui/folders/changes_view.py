"""A list of what writing would do, or did, to each file."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt
from PySide6.QtGui import QColor, QGuiApplication, QPainter
from PySide6.QtWidgets import QHeaderView, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from desktop_vlm.folders.changes import Change
from desktop_vlm.language import tr
from desktop_vlm.ui.folders import differences, painting
from desktop_vlm.ui.folders.results_model import within
from desktop_vlm.ui.folders.results_view import Index
from desktop_vlm.ui.widgets.colours import Colours
from desktop_vlm.wording import one_line

# What needs a person's attention comes first.
OUTCOMES = {
    "failed": tr("Cannot write"),
    "newer": tr("Changed elsewhere"),
    "changed": tr("Change"),
    "kept": tr("Keep"),
    "new": tr("New"),
    "same": tr("Up to date"),
}
_HEADINGS = (tr("What"), tr("File"), tr("Before"), tr("After"))
_LINES = 2  # of text in a row
_TOP = QModelIndex()


@dataclass(frozen=True, slots=True)
class Line:
    outcome: str
    file: str
    message: str
    before: str
    after: str
    is_edited: bool  # by the person, in this job

    @property
    def is_write(self) -> bool:
        return self.outcome in ("new", "changed")

    @property
    def result(self) -> str:
        """The new text, or why there is none."""
        return self.after if self.is_write else self.message or tr("The same")


@dataclass(frozen=True)
class ChangeList:
    lines: list[Line]
    counts: Counter[str]
    had_text: int  # files that are kept for that reason alone

    @classmethod
    def of(cls, changes: Iterable[Change], folder: str, edited: set[int]) -> "ChangeList":
        """For a worker thread. Paths are shown from `folder`."""
        by_outcome: dict[str, list[Line]] = {outcome: [] for outcome in OUTCOMES}
        had_text = 0
        for each in changes:
            is_edited = each.is_write and each.picture in edited
            file, message = within(folder, str(each.path)), str(within(folder, each.message))
            outcome = "newer" if each.is_newer else each.outcome
            by_outcome[outcome].append(Line(outcome, file, message, each.before, each.after, is_edited))
            had_text += each.had_text
        counts = Counter({outcome: len(lines) for outcome, lines in by_outcome.items()})
        return cls([line for lines in by_outcome.values() for line in lines], counts, had_text)


class ChangesView(QTableView):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("changes")
        self.setAccessibleName(tr("What happens to each file"))
        self.lines: list[Line] = []
        self._model = _Lines(self)
        self.setModel(self._model)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(_LINES * self.fontMetrics().lineSpacing() + 10)
        self.verticalHeader().hide()
        self.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        for section in (2, 3):
            self.horizontalHeader().setSectionResizeMode(section, QHeaderView.ResizeMode.Stretch)
            self.setItemDelegateForColumn(section, _Texts(self))
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.horizontalHeader().setSectionsClickable(False)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        self.setColumnWidth(0, self.fontMetrics().averageCharWidth() * 24)
        self.setColumnWidth(1, self.fontMetrics().averageCharWidth() * 26)

    def show_lines(self, lines: list[Line]) -> None:
        self._model.beginResetModel()
        self.lines = lines
        self._model.endResetModel()
        self.selectRow(0)

    def keyboardSearch(self, search: str) -> None:
        """Qt's would visit every row."""


class _Texts(QStyledItemDelegate):
    def __init__(self, view: ChangesView) -> None:
        super().__init__(view)
        self._view = view

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        line, is_old, colours = (
            self._view.lines[index.row()],
            index.column() == 2,
            Colours.of(QGuiApplication.palette()),
        )
        place = option.rect.adjusted(4, 2, -8, -2)
        painter.save()
        if index.row() == self._view.currentIndex().row():
            painter.fillRect(option.rect, colours.tint(colours.accent))
        if line.outcome == "changed":
            differences.paint(
                painter, place, differences.compared(line.before, line.after)[not is_old], is_old, colours
            )
        elif is_old:
            painting.words(painter, place, line.before, colours.text, centred=True)
        else:
            painting.words(painter, place, line.result, colours.text if line.is_write else colours.quiet, centred=True)
        painter.restore()


class _Lines(QAbstractTableModel):
    def __init__(self, view: ChangesView) -> None:
        super().__init__(view)
        self._view = view

    def rowCount(self, parent: Index = _TOP) -> int:
        return len(self._view.lines)

    def columnCount(self, parent: Index = _TOP) -> int:
        return len(_HEADINGS)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | QColor | None:
        line = self._view.lines[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            outcome = OUTCOMES[line.outcome]
            what = tr("{outcome} (your edit)", outcome=outcome) if line.is_edited else outcome
            if line.message and line.outcome in ("new", "changed"):
                what = tr("{outcome} (cut off)", outcome=outcome)
            return one_line((what, line.file, line.before, line.result)[index.column()][:300])
        if role == Qt.ItemDataRole.AccessibleTextRole:
            return self.data(index) or tr("No text")
        if role == Qt.ItemDataRole.ForegroundRole and index.column() == 0:
            colours = Colours.of(QGuiApplication.palette())
            marked = {"failed": colours.alarm, "newer": colours.alarm, "changed": colours.doubt, "new": colours.good}
            return marked.get(line.outcome)
        return None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> str | None:
        is_asked = orientation == Qt.Orientation.Horizontal and role == Qt.ItemDataRole.DisplayRole
        return _HEADINGS[section] if is_asked else None
