"""A row for each picture, and a column for each caption, question and field."""

from collections.abc import Callable

from PySide6.QtCore import QModelIndex, QRect, Qt
from PySide6.QtGui import QKeyEvent, QPainter, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QStyleOptionHeader

from desktop_vlm.folders.request import Question
from desktop_vlm.folders.tables.corrections import is_currency
from desktop_vlm.language import joined, tr
from desktop_vlm.ui.folders import painting
from desktop_vlm.ui.folders.results_model import DisplayCell, DisplayRow, ResultsModel
from desktop_vlm.ui.folders.results_view import Index, ResultsView
from desktop_vlm.ui.folders.thumbnails import Thumbnails
from desktop_vlm.ui.widgets.icons import Tone, icon

_NAME_WIDTH, _LONG_WIDTH, _CHOICE_WIDTH = 21, 36, 24  # figures wide, at least
_FIELD_WIDTHS = {"text": 16, "date": 15, "money": 13, "number": 11, "yes-no": 9}
_CURRENCY_WIDTH = 11
_MARKS: dict[str, tuple[str, Tone]] = {  # of a field, which has no room for a badge
    "doubtful": ("triangle-alert", "doubt"),
    "cut": ("triangle-alert", "doubt"),
    "edited": ("pencil", "accent"),
    "failed": ("circle-x", "alarm"),
}
_COMMANDS = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.MetaModifier


class TableView(ResultsView):
    def __init__(self, results_model: ResultsModel, thumbnails: Thumbnails) -> None:
        super().__init__(results_model, thumbnails)
        self.objection: Callable[[DisplayRow, int], str] = lambda row, column: ""  # to what a person typed there
        self.setObjectName("table")
        self.setAccessibleName(tr("Table of answers"))
        self.setAccessibleDescription(tr("Arrow keys move, and Enter edits."))
        self.setHorizontalHeader(header := _Header(results_model))
        header.setSectionsClickable(True)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setTextElideMode(Qt.TextElideMode.ElideRight)
        header.setHighlightSections(False)
        header.setSortIndicatorShown(True)
        header.sectionResized.connect(lambda: self.updateGeometries())
        header.sectionPressed.disconnect()  # a click sorts; it does not select the column
        self.cells.modelReset.connect(self.share_width)

    def share_width(self) -> None:
        """What is left over goes to the columns of words."""
        questions, metrics = self.results_model.questions, self.fontMetrics()
        widths = [metrics.horizontalAdvance("0") * each for each in (_NAME_WIDTH, *map(_width_of, questions))]
        is_long = [_width_of(each) == _LONG_WIDTH for each in questions]
        grows = [True, *(_width_of(each) == _FIELD_WIDTHS["text"] for each in questions)]
        shares = [1, *(3 * each for each in is_long)] if any(is_long) else [*map(int, grows)]
        spare = max(0, self.viewport().width() - sum(widths))
        for section, (width, share) in enumerate(zip(widths, shares, strict=True)):
            self.setColumnWidth(section, width + spare * share // sum(shares))
        self.verticalHeader().setDefaultSectionSize((2 + any(is_long)) * metrics.lineSpacing() + 14)

    def shape(self) -> tuple[int, int]:
        return len(self.results_model.pictures), 1 + len(self.results_model.titles)

    def locate(self, index: Index) -> tuple[int, int]:
        return index.row(), index.column() - 1 if index.isValid() else 0

    def cell_of(self, position: int, column: int) -> QModelIndex:
        return self.cells.index(position, min(column + 1, len(self.results_model.titles)))

    def heading(self, section: int) -> str:
        return "".join([tr("Picture"), *self.results_model.titles][section : section + 1]).replace("&", "&&")

    def describe(self, index: Index) -> str:
        position, column = self.locate(index)
        if not (row := self.results_model.row(position)) or column < 0:
            return joined(". ", [row.name, self.marks(row.id).spoken]) if row else ""
        return joined(". ", [row.cells[column].spoken, self.objection(row, column)])

    def editor_place(self, cell: QRect) -> QRect:
        return cell.adjusted(1, 0, -1, 0)

    def paint_cell(self, painter: QPainter, place: QRect, index: Index) -> None:
        (position, column), colours = self.locate(index), self.colours
        painter.fillRect(place, colours.tint(colours.accent) if self.is_selected(position) else colours.base)
        painter.fillRect(place.adjusted(0, place.height() - 1, 0, 0), colours.wash)
        if row := self.results_model.row(position):
            inner = place.adjusted(10, 6, -10, -7)
            if column < 0:
                self._paint_name(painter, inner, row, position)
            elif row.cells[column].state in ("failed", "blank") and row.cells[column] in row.cells[:column]:
                pass  # once in a row is enough
            elif self.results_model.questions[column].field:
                self._paint_field(painter, inner, row, column)
            else:
                inner = painting.badge(painter, inner, row.cells[column], colours)
                painting.words(painter, inner, *painting.text_of(row.cells[column], colours), centred=True)
        if index == self.currentIndex():
            painting.ring(painter, place, colours.accent if self.hasFocus() else colours.faint, radius=6)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """A field is typed over, as in a spreadsheet."""
        column, text = self.locate(self.currentIndex())[1], event.text()
        is_field = column >= 0 and any(each.field for each in self.results_model.questions[column : column + 1])
        if is_field and text.strip() and text.isprintable() and not event.modifiers() & _COMMANDS:
            self.edit_current()
            if self.editor.subject:
                self.editor.selectAll()
                self.editor.insertPlainText(text)
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self.share_width()

    def _paint_name(self, painter: QPainter, inner: QRect, row: DisplayRow, position: int) -> None:
        picture = QRect(inner.left(), inner.top(), inner.height() * 5 // 4, inner.height())
        painting.picture(painter, picture, self.thumbnails.get(row.path), self.colours)
        if len(self.selection) > 1 and self.is_selected(position):
            painting.tick(painter, QRect(inner.left() - 4, inner.top() - 2, 18, 18), self.colours)
        rest, marks = inner.adjusted(picture.width() + 8, 0, 0, 0), self.marks(row.id)
        if marks.stars or marks.suggested:
            line = rest.adjusted(0, rest.height() - painter.fontMetrics().height(), 0, 0)
            painting.stars(painter, line, marks, self.colours)
            rest.setBottom(line.top())
        painting.words(painter, rest, row.name, self.colours.quiet, True)

    def _paint_field(self, painter: QPainter, inner: QRect, row: DisplayRow, column: int) -> None:
        cell, is_figure = row.cells[column], _is_figure(self.results_model.questions[column])
        if mark := ("circle-alert", "alarm") if self.objection(row, column) else _MARKS.get(cell.state):
            if mark[1] != "accent":
                painting.box(
                    painter, inner.adjusted(-6, -2, 6, 2), self.colours.tint(getattr(self.colours, mark[1])), radius=6
                )
            side = painter.fontMetrics().ascent() + 1
            left = inner.left() - 2 if is_figure else inner.right() - side + 3
            icon(*mark).paint(painter, QRect(left, inner.center().y() - side // 2 + 1, side, side))
            inner = inner.adjusted(side, 0, 0, 0) if is_figure else inner.adjusted(0, 0, -side, 0)
        text, colour = painting.text_of(cell, self.colours)
        text = _shortly(cell) or text
        if is_figure and (spare := inner.width() - painter.fontMetrics().horizontalAdvance(text) - 1) > 0:
            inner.setLeft(inner.left() + spare)
        painting.words(painter, inner, text, colour, centred=True)


class _Header(QHeaderView):
    """The heading of figures stands at the right, as they do."""

    def __init__(self, results_model: ResultsModel) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self._results_model = results_model

    def initStyleOptionForIndex(self, option: QStyleOptionHeader, section: int) -> None:
        super().initStyleOptionForIndex(option, section)
        if section and any(map(_is_figure, self._results_model.questions[section - 1 : section])):
            option.textAlignment = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
            option.text += "\N{EN SPACE}" * (section == self.sortIndicatorSection())  # room for the arrow


def _is_figure(question: Question) -> bool:
    return bool(question.field and question.field.type in ("money", "number"))


def _shortly(cell: DisplayCell) -> str:
    """In place of a note for which a field has no room."""
    return "" if cell.text else cell.badge if cell.state in ("failed", "blank", "excluded") else "–"


def _width_of(question: Question) -> int:
    if question.field:
        return _CURRENCY_WIDTH if is_currency(question) else _FIELD_WIDTHS[question.field.type]
    return _CHOICE_WIDTH if question.sampling.choices else _LONG_WIDTH
