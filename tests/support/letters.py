"""A letter of three pages for the window's tests: as a PDF with a text layer, and as scans."""

from PIL import Image, ImageDraw, ImageFont
from PySide6.QtCore import QMarginsF, QPointF, QSizeF
from PySide6.QtGui import QFont, QPageSize, QPainter, QPdfWriter

SIZE = (420, 300)  # points
_TABLE = [
    ("Item", "Count", "Price"),
    ("Café filter", "2", "18.40"),
    ("=SUM(A1)", "", "-3.20"),
    ("Kettle", "1", "26.00"),
]
# Each run of print, with the start of its baseline.
PAGES = [
    [
        (30, 50, "Dear Ms Okafor,"),
        (30, 100, "Your order from the harbour shop has been sent by"),
        (30, 118, "ferry, and it should reach you on Monday."),
        (30, 200, "Order number: 59280"),
    ],
    [
        (x, 80 + 30 * row, cell)
        for row, cells in enumerate(_TABLE)
        for x, cell in zip((30, 200, 320), cells, strict=True)
        if cell
    ],
    [(30, 60, "The ferry is free on Sundays."), (30, 240, "Amount due: 41.20")],
]


def pdf(path, pages=PAGES):
    writer = QPdfWriter(str(path))
    writer.setPageSize(QPageSize(QSizeF(*SIZE), QPageSize.Unit.Point))
    writer.setPageMargins(QMarginsF())
    writer.setResolution(72)
    with QPainter(writer) as painter:
        painter.setFont(QFont("sans-serif", 14))
        for number, runs in enumerate(pages):
            if number:
                writer.newPage()
            for x, y, text in runs:
                painter.drawText(QPointF(x, y), text)
    return str(path)


def scan(runs=PAGES[0]):
    """At two pixels to the point."""
    image = Image.new("RGB", (2 * SIZE[0], 2 * SIZE[1]), "white")
    for x, y, text in runs:
        ImageDraw.Draw(image).text((2 * x, 2 * y), text, "black", ImageFont.load_default(28), anchor="ls")
    return image


def point(viewer, x, y):
    """Where a place on the upright page, in points, is in the viewer."""
    rect = viewer.viewport.rect
    return (rect.topLeft() + QPointF(x, y) * (rect.width() / SIZE[0])).toPoint()
