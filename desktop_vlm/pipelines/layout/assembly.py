"""The steps of layout, in order."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from desktop_vlm.page import Code, Line, Page, Paragraph, Print, TickBox
from desktop_vlm.pipelines.layout import characters
from desktop_vlm.pipelines.layout.codes import Codes, without_patterns
from desktop_vlm.pipelines.layout.columns import flows_of
from desktop_vlm.pipelines.layout.frame import axes_of, find_frame
from desktop_vlm.pipelines.layout.grids import take_grids
from desktop_vlm.pipelines.layout.ink import find_rules, ink_of
from desktop_vlm.pipelines.layout.paragraphs import continues, paragraphs_of, with_justified
from desktop_vlm.pipelines.layout.pieces import Block, Piece, Row, Rule, margin_share, pieces_of, rows_of
from desktop_vlm.pipelines.layout.shapes import Shape, find_shapes
from desktop_vlm.pipelines.layout.straightening import straightened
from desktop_vlm.pipelines.layout.tables import find_tables
from desktop_vlm.pipelines.layout.text import as_text
from desktop_vlm.pipelines.layout.tick_labels import TICKED, with_tick_boxes

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_NO_CODES = Codes()


def page_of_lines(lines: Sequence[Line], size: tuple[int, int], rotation: int = 0) -> Page:
    """Lay out lines alone, with no pixels. `size` is the picture's width and height."""
    found = Print(tuple(lines), rotation)
    layout = Layout(found, size)
    return layout.page(layout.blocks(layout.pieces(found.lines)))


class Layout:
    """One page's frame and what is drawn on it. Both are known once its lines are found, before they are read."""

    def __init__(
        self, found: Print, size: tuple[int, int], grey: Image.Image | None = None, codes: Codes = _NO_CODES
    ) -> None:
        self._rotation, self._codes = found.rotation, codes
        corners = [*(line.corners for line in found.lines), *found.pending]
        is_right_to_left = characters.is_right_to_left(line.text for line in found.lines)
        self.frame = find_frame(corners, size, found.rotation, is_right_to_left)
        self._margin = margin_share(found.lines, self.frame)
        heights = axes_of(self.frame.to_page(corners))[2] * (1 - self._margin)
        self.height = float(np.median(heights)) if corners else 1.0
        self._level: list[Rule] = []
        self._upright: list[Rule] = []
        self._shapes: list[Shape] = []
        if grey and corners:
            square = find_frame((), size, found.rotation, is_right_to_left)
            self.frame = straightened(self.frame, square, grey, np.array(corners), self.height)
            ink = ink_of(grey, self.frame, np.array(corners), self.height)
            self._level, self._upright = find_rules(ink, self.frame.to_page(corners))
            self._shapes = [each for each in find_shapes(ink) if not self._is_in_code(each)]

    def pieces(self, lines: Sequence[Line]) -> list[Piece]:
        pieces = pieces_of(without_patterns(lines, self._codes), self.frame, self._margin)
        pieces = with_tick_boxes(pieces, self._shapes, self._upright, self.frame)
        return pieces + [self._piece_of(code) for code in self._codes.decoded]

    def blocks(self, pieces: Sequence[Piece]) -> list[Block]:
        """In reading order. Print that runs across the rest comes last."""
        level = take_grids([piece for piece in pieces if not piece.is_askew], self._level, self._upright, self.height)
        blocks: list[Block] = []
        for rows in flows_of(level):
            first, *rest = self._blocks_of(with_justified(rows))
            whole = continues(blocks[-1], first) if blocks else None
            blocks[len(blocks) - bool(whole) :] = [whole or first, *rest]
        askew = sorted((piece for piece in pieces if piece.is_askew), key=lambda piece: (piece.left, piece.middle))
        return blocks + [Block(Paragraph(piece.shown, ()), [piece]) for piece in askew]

    def page(self, blocks: Sequence[Block]) -> Page:
        pieces = [piece for block in blocks for piece in block.pieces]
        places = {piece: place for place, piece in enumerate(piece for piece in pieces if piece.line)}
        contents = tuple(
            replace(block.content, lines=tuple(places[piece] for piece in block.pieces if piece.line))
            for block in blocks
        )
        rows = [*rows_of(p for p in places if not p.is_askew), *([piece] for piece in places if piece.is_askew)]
        return Page(
            image="",
            page=1,
            text=as_text(contents),
            source="ocr",
            rotation=self._rotation,
            lines=tuple(piece.line for piece in places if piece.line),
            codes=self._codes.decoded,
            blocks=contents,
            rows=tuple(tuple(places[piece] for piece in row) for row in rows),
            tick_boxes=tuple(
                TickBox((piece.mark or piece.text) == TICKED, places.get(piece), corners=piece.tick_box)
                for piece in pieces
                if piece.tick_box
            ),
        )

    def first_drawing(self, frontier: float) -> float:
        """Where the first tick box or ruled table may begin whose meaning depends on print beyond `frontier`."""
        walls = sorted(rule.start for rule in self._upright if rule.end > frontier)[2:]  # two may be the page's frame
        boxes = [shape.top for shape in self._shapes if shape.is_exact and shape.clearance > 0.25 and shape.room > 0.7]
        return min([frontier, *walls, *boxes])

    def _blocks_of(self, rows: Sequence[Row]) -> Iterator[Block]:
        whole = [(place, place + 1, row[0].block) for place, row in enumerate(rows) if row[0].block]
        done = 0
        for start, end, block in sorted([*whole, *find_tables(rows, self._level)], key=lambda each: each[0]):
            yield from paragraphs_of(rows[done:start], self.height)
            yield block
            done = end
        yield from paragraphs_of(rows[done:], self.height)

    def _is_in_code(self, shape: Shape) -> bool:
        return self._codes.cover(self.frame.to_picture(shape.left, shape.top, shape.right, shape.bottom))

    def _piece_of(self, code: Code) -> Piece:
        corners = self.frame.to_page([code.corners])[0]
        (left, top), (right, bottom) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
        lines = (_CONTROL.sub(" ", line).strip() for line in code.text.splitlines())
        text = f"{code.format}: " + "\n".join(filter(None, lines))
        return Piece("", left, right, (top + bottom) / 2, bottom - top, block=Block(Paragraph(text, ())))
