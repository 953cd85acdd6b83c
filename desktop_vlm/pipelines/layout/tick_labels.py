"""Taking tick boxes out of the lines that hold them, and finding the label of each."""

import re
from bisect import bisect
from collections.abc import Sequence
from dataclasses import replace

from desktop_vlm.page import Word
from desktop_vlm.pipelines.layout import characters
from desktop_vlm.pipelines.layout.frame import Frame
from desktop_vlm.pipelines.layout.pieces import (
    Piece,
    Row,
    Rule,
    Span,
    gap,
    part_of,
    rows_of,
    split,
    with_words,
    words_of,
)
from desktop_vlm.pipelines.layout.shapes import Shape
from desktop_vlm.pipelines.layout.tick_boxes import NEAR, letters_on, tick_boxes_among

TICKED, EMPTY = "☑", "☐"

_WORD_START = re.compile(r"(?<![A-Z])[A-Z]|(?<!\d)\d")


def with_tick_boxes(
    pieces: Sequence[Piece], shapes: Sequence[Shape], walls: Sequence[Rule], frame: Frame
) -> list[Piece]:
    """Labels get their box's mark, and a box with no label is a piece. What the reader spelled for a box is dropped."""
    lines = sorted((piece for piece in pieces if piece.line and not piece.is_askew), key=lambda piece: piece.middle)
    middles = [line.middle for line in lines]

    def beside(shape: Shape) -> list[Piece]:
        near = lines[bisect(middles, shape.y - 1.5 * shape.size) : bisect(middles, shape.y + 1.5 * shape.size)]
        return [line for line in near if abs(line.middle - shape.y) < 0.5 * max(line.height, shape.size)]

    rows = {shape: beside(shape) for shape in shapes if shape.clearance > 0.08}
    boxes = tick_boxes_among(rows)
    if not boxes:
        return list(pieces)
    covering: dict[Piece, list[Shape]] = {}
    for box in boxes:
        for line in rows[box]:
            if line.left < box.right + 0.4 * box.size and box.left - 0.4 * box.size < line.right:
                covering.setdefault(line, []).append(box)
    kept = [
        part for piece in pieces for part in (_around(piece, covering[piece], frame) if piece in covering else [piece])
    ]
    marks = [_piece_of(box, frame) for box in boxes]
    for row in rows_of([*(piece for piece in kept if piece.line and not piece.is_askew), *marks]):
        for mark, label in _labels(row, walls):
            marks.remove(mark)
            if label.left < mark.left and (cuts := _after_question(label)):
                kept.remove(label)
                question, label = split(label, cuts, frame)
                kept += [question, label]
            label.mark, label.tick_box = mark.text, mark.tick_box
            label.left, label.right = min(label.left, mark.left), max(label.right, mark.right)
    return kept + marks


def _around(piece: Piece, boxes: Sequence[Shape], frame: Frame) -> list[Piece]:
    """The parts of a line between its boxes."""
    assert piece.line
    pairs = list(zip(words_of(piece.line), piece.spans, strict=True))
    for box in boxes:
        pairs = [part for word, span in pairs for part in _without(word, span, box)]
    edges = sorted(box.x for box in boxes)
    parts: dict[int, list[tuple[Word, Span]]] = {}
    for word, span in pairs:
        parts.setdefault(bisect(edges, (span.left + span.right) / 2), []).append((word, span))
    ordered, lines = sorted(boxes, key=lambda box: box.x), []
    for place, own in parts.items():
        line = with_words(piece, [word for word, _ in own], [span for _, span in own], frame)
        line.left = max(line.left, ordered[place - 1].right) if place else line.left
        line.right = max(min(line.right, ordered[place].left), line.left) if place < len(ordered) else line.right
        lines.append(line)
    return lines


def _without(word: Word, span: Span, box: Shape) -> list[tuple[Word, Span]]:
    """What is left of a word on each side of a box."""
    text, length, letters = word.text, span.right - span.left, letters_on(span, box)
    if not letters:
        if span.right < box.left or box.right < span.left:
            return [(word, span)]
        # The reader passed over the box, and ran the words on its two sides together.
        guess = len(text) * (box.left - span.left) / max(length - box.right + box.left, 1)
        cut = min(range(1, len(text) + 1), key=lambda at: abs(at - guess) - 3 * bool(_WORD_START.match(text, at)))
        is_first, is_last = span.left > box.left - 0.5 * box.size, span.right < box.right + 0.5 * box.size
        cut = 0 if is_first and span.left + span.right > 2 * box.x else len(text) if is_last else cut
        letters = range(cut, cut)
    before = Span(text[: letters.start], span.left, min(max(box.left, span.left), span.right))
    after = Span(text[letters.stop :], max(min(box.right, span.right), span.left), span.right)
    parts = []
    for part in (before, after):
        if part.text:
            shares = [(edge - span.left) / (length or 1) for edge in (part.left, part.right)]
            parts.append((replace(word, text=part.text, corners=part_of(word.corners, *shares)), part))
    return parts


def _piece_of(box: Shape, frame: Frame) -> Piece:
    corners = frame.to_picture(box.left, box.top, box.right, box.bottom)
    mark = EMPTY if box.content == "empty" else TICKED
    return Piece(mark, box.left, box.right, box.y, 1.2 * box.size, tick_box=corners)


def _labels(row: Row, walls: Sequence[Rule]) -> list[tuple[Piece, Piece]]:
    """Each box of a row with its label. All labels are on one side: the one on which more boxes have print near."""
    places = [place for place, piece in enumerate(row) if not piece.line]

    def paired(step: int) -> list[tuple[Piece, Piece]]:
        pairs = [(row[place], row[place + step]) for place in places if 0 <= place + step < len(row)]
        is_alone = len(row) == 2
        return [
            (box, label)
            for box, label in pairs
            if label.line and (is_alone or gap(box, label) < NEAR * label.height) and not _is_walled(box, label, walls)
        ]

    before, after = paired(-1), paired(1)
    if (
        len(before) == len(after)
        and after
        and not characters.is_label(before[0][1].text)
        and before[0][1].text[-1] != "?"
    ):
        return min(after, before, key=lambda pairs: sum(gap(*pair) for pair in pairs))
    pairs = max(after, before, key=len)
    return pairs if 2 * len(pairs) > len(places) else []


def _after_question(label: Piece) -> list[int]:
    """Where the first answer starts, in such a line as "Do you smoke? Yes"."""
    return [place for place, span in enumerate(label.spans[:-1], 1) if span.text.endswith(("?", ":"))][-1:]


def _is_walled(box: Piece, label: Piece, walls: Sequence[Rule]) -> bool:
    left, right = min(box.right, label.right) + 0.2 * box.height, max(box.left, label.left) - 0.2 * box.height
    near = walls[bisect(walls, (left,)) : bisect(walls, (right,))]
    return any(wall.start < box.top and box.bottom < wall.end for wall in near)
