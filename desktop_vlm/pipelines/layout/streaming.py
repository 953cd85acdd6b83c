"""Showing a page's first blocks while the rest is still being read."""

from bisect import bisect
from collections.abc import Callable, Sequence

import numpy as np

from desktop_vlm.page import Page, Paragraph, Print
from desktop_vlm.pipelines.layout.assembly import Layout
from desktop_vlm.pipelines.layout.pieces import Block, Piece, rows_of
from desktop_vlm.pipelines.layout.text import as_text

_FEWEST = 5  # lines
_GROWTH = 1.4  # of the lines read between two layouts, so that all of them together cost a few times the last
_ROWS_AFTER = 4  # below a block, after which later lines should not change it


class TextStream:
    """Gives `on_text` pieces that join to the page's text. What it has given is never taken back."""

    def __init__(self, lay_out: Callable[[Print], Layout], on_text: Callable[[str], None]) -> None:
        self._lay_out, self._on_text = lay_out, on_text
        self._layout: Layout | None = None
        self._blocks: list[Block] = []
        self._text = ""
        self._due = _FEWEST

    def update(self, found: Print) -> None:
        if len(found.lines) < self._due or not found.pending:
            return
        self._due = round(_GROWTH * len(found.lines))
        layout = self._layout = self._layout or self._lay_out(found)
        frontier = float(layout.frame.to_page(found.pending)[:, :, 1].mean(axis=1).min()) - layout.height / 2
        pieces = [piece for piece in layout.pieces(found.lines) if piece.middle < frontier]
        blocks = _settled(layout.blocks(pieces), layout.first_drawing(frontier))
        if len(blocks) > len(self._blocks) and self._goes_on(blocks):
            self._show(blocks)

    def finish(self, found: Print) -> Page:
        layout = self._lay_out(found)
        blocks = layout.blocks(layout.pieces(found.lines))
        if self._layout and not self._goes_on(blocks):  # seldom: the rest is laid out around what stands
            layout = self._layout
            shown = [piece for block in self._blocks for piece in block.pieces]
            blocks = self._blocks + layout.blocks(_apart_from(layout.pieces(found.lines), shown))
        self._show(blocks)
        return layout.page(blocks)

    def _goes_on(self, blocks: Sequence[Block]) -> bool:
        return as_text(block.content for block in blocks).startswith(self._text)

    def _show(self, blocks: list[Block]) -> None:
        text = as_text(block.content for block in blocks)
        piece, self._blocks, self._text = text[len(self._text) :], blocks, text
        if piece:
            self._on_text(piece)


def _settled(blocks: Sequence[Block], limit: float) -> list[Block]:
    """The first blocks, as long as they are plain paragraphs above `limit` with print going on right below."""
    middles = sorted(piece.middle for block in blocks for piece in block.pieces)
    for place, block in enumerate(blocks):
        own, content = block.pieces, block.content
        if not own or not isinstance(content, Paragraph):
            return list(blocks[:place])
        top, bottom = min(piece.top for piece in own), max(piece.bottom for piece in own)
        after = [piece for later in blocks[place + 1 : place + 1 + _ROWS_AFTER] for piece in later.pieces]
        goes_on = len(rows_of(after)) >= _ROWS_AFTER and all(piece.middle > bottom for piece in after[:_ROWS_AFTER])
        is_alone = bisect(middles, bottom) - bisect(middles, top) == len(own)
        is_prose = len(own) > content.text.count("\n") + 2
        if bottom > limit or not goes_on or not (is_alone or is_prose):
            return list(blocks[:place])
    return []


def _apart_from(pieces: Sequence[Piece], shown: Sequence[Piece]) -> list[Piece]:
    left, right, middle, height = np.array([(each.left, each.right, each.middle, each.height) for each in shown]).T

    def is_shown(piece: Piece) -> bool:
        x = (piece.left + piece.right) / 2
        return bool(((left <= x) & (x <= right) & (np.abs(middle - piece.middle) < 0.2 * height)).any())

    return [piece for piece in pieces if piece.block or not is_shown(piece)]
