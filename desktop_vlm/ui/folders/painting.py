"""Drawing the parts of a cell."""

from PySide6.QtCore import QPointF, QRect, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QTextLayout, QTextLine, QTextOption

from desktop_vlm.ui.folders.results_model import DisplayCell
from desktop_vlm.ui.widgets.colours import Colours
from desktop_vlm.wording import one_line

_MOST_CHARACTERS = 1000  # more than any cell has room for


def words(painter: QPainter, place: QRect, text: str, colour: QColor, centred: bool = False) -> None:
    """As many lines as fit; the last ends in an ellipsis if there is more."""
    text, metrics = one_line(text[:_MOST_CHARACTERS]), painter.fontMetrics()
    layout, option = QTextLayout(text, painter.font()), QTextOption()
    option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    layout.setTextOption(option)
    layout.beginLayout()
    lines: list[QTextLine] = []
    room = max(1, place.height() // metrics.lineSpacing())
    while len(lines) < room and (line := layout.createLine()).isValid():
        line.setLineWidth(place.width())
        lines.append(line)
    layout.endLayout()
    painter.setPen(colour)
    top = place.top() + centred * (place.height() - len(lines) * metrics.lineSpacing()) // 2
    for number, line in enumerate(lines):
        baseline = top + number * metrics.lineSpacing() + metrics.ascent()
        if number < room - 1:
            line.draw(painter, QPointF(place.left(), baseline - line.ascent()))
        else:
            rest = text.encode("utf-16-le")[2 * line.textStart() :].decode("utf-16-le", "ignore")  # as Qt counts
            painter.drawText(
                place.left(), baseline, metrics.elidedText(rest, Qt.TextElideMode.ElideRight, place.width())
            )


def picture(painter: QPainter, place: QRect, image: QImage | None, colours: Colours) -> None:
    if image is None or image.isNull():
        box(painter, place, colours.wash, radius=4)
        return
    fitted = QRect()
    fitted.setSize(image.size().scaled(place.size(), Qt.AspectRatioMode.KeepAspectRatio))
    fitted.moveCenter(place.center())
    painter.drawImage(fitted, image)
    box(painter, fitted, QColor(0, 0, 0, 0), colours.line, radius=0)  # or a white page would have no edge


def box(painter: QPainter, place: QRect, fill: QColor, edge: QColor | None = None, radius: int = 10) -> None:
    painter.setPen(edge or Qt.PenStyle.NoPen)
    painter.setBrush(fill)
    painter.drawRoundedRect(place.toRectF().adjusted(0.5, 0.5, -0.5, -0.5), radius, radius)


def ring(painter: QPainter, place: QRect, colour: QColor, radius: int = 10) -> None:
    box(painter, place, QColor(0, 0, 0, 0), colour, radius)
    box(painter, place.adjusted(1, 1, -1, -1), QColor(0, 0, 0, 0), colour, radius - 1)


def badge(painter: QPainter, line: QRect, cell: DisplayCell, colours: Colours) -> QRect:
    """At the right of `line`. Gives what is left of that."""
    if not cell.state:
        return line
    marked = {"edited": colours.accent, "doubtful": colours.doubt, "cut": colours.doubt, "failed": colours.alarm}
    text, colour = cell.badge, marked.get(cell.state, colours.quiet)
    place = QRect(0, 0, painter.fontMetrics().horizontalAdvance(text) + 14, painter.fontMetrics().height() + 2)
    place.moveCenter(line.center())
    place.moveRight(line.right())
    box(painter, place, colours.tint(colour), radius=8)
    painter.setPen(colour)
    painter.drawText(place, Qt.AlignmentFlag.AlignCenter, text)
    return line.adjusted(0, 0, -place.width() - 6, 0)


def text_of(cell: DisplayCell, colours: Colours) -> tuple[str, QColor]:
    if cell.text:
        return cell.text, colours.text
    return cell.note, colours.alarm if cell.state == "failed" else colours.quiet
