"""The steps of layout, in order."""

from collections.abc import Sequence

from desktop_vlm.page import Line, Page, Paragraph
from desktop_vlm.pipelines.layout.frame import find_frame
from desktop_vlm.pipelines.layout.pieces import pieces_of, rows_of
from desktop_vlm.pipelines.layout.text import as_text


def page_of_lines(lines: Sequence[Line], size: tuple[int, int], rotation: int = 0) -> Page:
    """Lay out lines alone, with no pixels. `size` is the picture's width and height."""
    frame = find_frame([line.corners for line in lines], size, rotation, False)
    rows = rows_of(pieces_of(lines, frame))
    places = {piece: place for place, piece in enumerate(piece for row in rows for piece in row)}
    text = "\n".join(" ".join(piece.text for piece in row) for row in rows)
    blocks = (Paragraph(text, tuple(places.values())),) if text else ()
    ordered = tuple(piece.line for piece in places if piece.line)
    numbered = tuple(tuple(places[piece] for piece in row) for row in rows)
    return Page("", 1, as_text(blocks), "ocr", rotation, ordered, blocks=blocks, rows=numbered)
