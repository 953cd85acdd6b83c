"""Rows that follow one another, as paragraphs. Lines are joined only where prose was wrapped."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import median

from desktop_vlm.page import Paragraph
from desktop_vlm.pipelines.layout import characters
from desktop_vlm.pipelines.layout.pieces import Block, Piece, Row, gap, merged

PROSE_WIDTH = 22  # letters: narrower lines are more often a list or an address
_FULL_WIDTH = 40
_HEADING = 1.35  # times the height of the page's usual print


def paragraphs_of(rows: Sequence[Row], height: float) -> list[Block]:
    """`height` is that of the page's usual line."""
    lines = [merged(row) for row in rows]
    blocks = []
    for group in groups_of(lines):
        paragraphs: list[list[list[Piece]]] = []
        for item in items_of(group):
            before = paragraphs[-1][-1] if paragraphs else []
            is_listed = item[0].mark or characters.is_item(item[0].text)
            is_new = max(len(before), len(item)) > 1 and before and characters.ends_sentence(before[-1].text)
            if not before or (is_new and not is_listed):
                paragraphs.append([])
            paragraphs[-1].append(item)
        for items in paragraphs:
            own = [line for item in items for line in item]
            text = "\n".join(characters.unwrapped(line.shown for line in item) for item in items)
            is_large = min(line.height for line in own) > _HEADING * height
            is_heading = is_large and len(own) <= 3 and len(text) < 120 and not characters.is_figure(text)
            blocks.append(
                Block(Paragraph(text, (), is_heading), [piece for line in own for piece in line.sources or [line]])
            )
    return blocks


def with_justified(rows: Sequence[Row]) -> list[Row]:
    """Justified print may have spaces as wide as a table's. They are all alike, and the line fills its column."""

    def is_justified(place: int, row: Row) -> bool:
        height, others = row[0].height, [*rows[max(place - 2, 0) : place], *rows[place + 1 : place + 3]]
        if len(row) < 2 or any(not piece.line or piece.mark or characters.is_figure(piece.text) for piece in row):
            return False
        spaces = [gap(*pair) for pair in pairwise(span for piece in row for span in piece.spans)]
        is_full = any(
            len(other) == 1 and abs(other[0].left - row[0].left) + abs(other[0].right - row[-1].right) < 0.7 * height
            for other in others
        )
        return (
            is_full and max(spaces) - min(spaces) < 0.6 * height and any(characters.starts_small(p.text) for p in row)
        )

    return [
        [replace(merged(row), has_gap=False)] if is_justified(place, row) else row for place, row in enumerate(rows)
    ]


def groups_of(lines: Sequence[Piece]) -> list[list[Piece]]:
    """Lines with no blank space between them, and of one size."""
    pitches = [lower.middle - upper.middle for upper, lower in pairwise(lines)]
    groups = [list(lines[:1])] if lines else []
    for place, (upper, lower) in enumerate(pairwise(lines)):
        near = slice(max(place - 3, 0), place + 4)
        height = (upper.height + lower.height + median(line.height for line in lines[near])) / 3
        usual = min((pitch for pitch in pitches[near] if pitch > 0.7 * height), default=height)
        is_apart = pitches[place] > min(max(1.35 * usual, 1.2 * height), 2.3 * height)
        if is_apart or gap(upper, lower) > height or upper.block or lower.block or _differ_in_size(upper, lower):
            groups.append([])
        groups[-1].append(lower)
    return groups


def items_of(group: Sequence[Piece]) -> list[list[Piece]]:
    """The lines as their writer ended them: each item is one line, or several that were wrapped."""
    if len(group) < 2:
        return [list(group)]
    widest = max(characters.width_of(line.text) for line in group)
    rooms = [_room(group, place) for place in range(len(group) - 1)]
    pairs = list(pairwise(group))
    # Ragged print often breaks a little early.
    slack = (0.18 if widest >= PROSE_WIDTH + 6 else 0.04) * max(line.right - line.left for line in group)
    runs_on = [room < slack and _runs_on(*pair) for room, pair in zip(rooms, pairs, strict=True)]
    is_prose = _is_prose(group, widest, runs_on)
    items = [[group[0]]]
    for (upper, lower), room, is_sure in zip(pairs, rooms, runs_on, strict=True):
        is_broken_word = is_sure and characters.is_hyphenated(upper.text)
        is_full = room < (0 if characters.ends_sentence(upper.text) else slack)
        is_listed = widest >= PROSE_WIDTH and characters.is_item(items[-1][0].text) and upper.text.split()[-1].islower()
        if not (
            is_broken_word
            or ((is_prose or is_listed) and (is_sure or (is_full and _may_run_on(upper, lower, items[-1]))))
        ):
            items.append([])
        items[-1].append(lower)
    return items


def continues(upper: Block, lower: Block) -> Block | None:
    """The two as one, if a sentence runs from the foot of one column to the head of the next."""
    first, second = upper.content, lower.content
    if not (isinstance(first, Paragraph) and isinstance(second, Paragraph)) or len(upper.pieces) < 2:
        return None
    is_wrapped = first.text.count("\n") + 1 < len(upper.pieces) and not characters.ends_sentence(first.text)
    if not is_wrapped or not characters.starts_small(second.text) or characters.is_item(second.text):
        return None
    return Block(Paragraph(characters.unwrapped([first.text, second.text]), ()), upper.pieces + lower.pieces)


def _differ_in_size(one: Piece, other: Piece) -> bool:
    """A box's height depends on its letters too, so their width must agree."""
    small, large = sorted((one, other), key=lambda piece: piece.height)
    return large.height > 1.25 * small.height and large.letter_width > 1.25 * small.letter_width


def _room(group: Sequence[Piece], place: int) -> float:
    """What would be left of this line with the next one's first word on it."""
    upper, lower = group[place : place + 2]
    near = group[max(place - 3, 0) : place + 4]
    after, before = max(line.right for line in near) - upper.right, upper.left - min(line.left for line in near)
    is_centred = abs(after - before) < 0.5 * upper.height
    return (
        after + before * is_centred - (characters.width_of(characters.first_word(lower.text)) + 1) * lower.letter_width
    )


def _can_join(upper: Piece, lower: Piece) -> bool:
    if lower.mark or upper.has_gap or characters.is_item(lower.text) or characters.has_label(lower.text):
        return False
    return not (lower.has_gap or characters.is_code_or_link(upper.text) or characters.is_code_or_link(lower.text))


def _runs_on(upper: Piece, lower: Piece) -> bool:
    if characters.has_no_case(lower.text):
        return (
            _can_join(upper, lower) and not characters.ends_sentence(upper.text) and not characters.is_label(upper.text)
        )
    return characters.starts_small(lower.text) and _can_join(upper, lower)


def _may_run_on(upper: Piece, lower: Piece, item: Sequence[Piece]) -> bool:
    is_indented = 0.6 * upper.height < lower.left - upper.left and lower.right > upper.right - upper.height
    is_hanging = len(item) == 1 and (bool(upper.mark) or characters.is_item(upper.text))
    return _can_join(upper, lower) and not characters.is_label(upper.text) and (is_hanging or not is_indented)


def _is_prose(group: Sequence[Piece], widest: int, runs_on: Sequence[bool]) -> bool:
    texts = [line.text for line in group]
    has_sentence = any(characters.ends_sentence(text) or ". " in text or "\u3002" in text for text in texts)
    if not any(runs_on):  # as in capitals, or where the second line happens to start with a name
        words, width = texts[0].split(), characters.width_of(texts[0])
        is_long = len(texts) >= 4 and all(text.isupper() and text.count(" ") >= 2 for text in texts[:-1])
        least = PROSE_WIDTH if is_long or sum(map(str.islower, words)) > len(words) / 2 else _FULL_WIDTH
        least = 2 * _FULL_WIDTH if characters.ends_sentence(texts[0]) else least
        return characters.ends_sentence(texts[-1]) and width >= least and (is_long or len(words) >= 5)
    if sum(runs_on) < 0.6 * sum(_runs_on(*pair) for pair in pairwise(group)):
        return False
    if widest >= _FULL_WIDTH:
        return True
    is_begun = texts[0][0].isupper() and (widest >= PROSE_WIDTH or sum(runs_on) >= 3)
    return is_begun or (has_sentence and (widest >= PROSE_WIDTH - 8 or sum(runs_on) >= 3))
