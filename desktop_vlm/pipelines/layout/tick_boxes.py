"""Which squares and circles are tick boxes and radio buttons, and not letters, bullets or icons."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from desktop_vlm.pipelines.layout.pieces import Piece, Span
from desktop_vlm.pipelines.layout.shapes import Shape

_BOX_SIGNS = "□☐☑☒✓✔✗✘√⊠◻▢❑❏■○◯◉◎⊙●\ue000-\uf8ff"  # the last are those of symbol fonts
_SQUARE_LETTERS = "口囗ロㅁ回区凶図日曰团"
_LOOK_ALIKES = frozenset(f"OoDQ0UXxVvMZ\u041e\u043e\u039f\u03bf\u0425\u0445{_SQUARE_LETTERS}")
_SIGN = re.compile(rf"[{_BOX_SIGNS}]|^\[[xX]?\]|\[[xX]?\]$|^[]|]|[\[|]$")
_GLUED = re.compile(f"[OoDQ0XxV][A-Z]|[{_SQUARE_LETTERS}]")  # as the box's spelling is to its label
_IS_BOX_SIGN = re.compile(f"[{_BOX_SIGNS}]")
_IDEOGRAPH = re.compile("[\u3040-\u30ff\u3130-\u318f\u3400-\u9fff\uac00-\ud7af]")
_LETTER = re.compile(r"[^\W_]|[©®@℗&%#]")
_MOST_PEERS = 50
NEAR = 3  # heights between a box and its label


def letters_on(span: Span, shape: Shape) -> range:
    """The letters of a word that the reader spelled for the shape. Where in a word a letter is, is only estimated."""
    text, slack = span.text, 0.4 * shape.size
    if span.left >= shape.right + slack or span.right <= shape.left - slack:
        return range(0)
    if shape.left - slack < span.left and span.right < shape.right + slack and len(text) <= 3:
        return range(len(text) if shape.left < (span.left + span.right) / 2 < shape.right else 0)
    is_first, is_last = span.left > shape.left - 0.8 * shape.size, span.right < shape.right + 0.8 * shape.size
    step = (span.right - span.left) / len(text)
    for sign in _SIGN.finditer(text):
        is_near = abs(span.left + (sign.start() + sign.end()) / 2 * step - shape.x) < shape.size + 1.5 * step
        if is_last if sign.end() == len(text) else is_near if sign.start() else is_first:
            return range(*sign.span())
    if is_first and span.left < shape.x + 0.2 * shape.size and _GLUED.match(text):
        return range(1)
    is_glued = is_last and span.right > shape.x - 0.2 * shape.size and _GLUED.match(text[-1] + text[-2:-1].swapcase())
    return range(len(text) - 1, len(text)) if is_glued else range(0)


@dataclass(frozen=True)
class _Candidate:
    shape: Shape
    nearest: Piece  # on its row
    letters: str  # that the reader read in its place, or the word that it lies in
    is_spelled: bool  # as a box

    @classmethod
    def of(cls, shape: Shape, row: Sequence[Piece]) -> "_Candidate":
        nearest = min(row, key=lambda line: max(line.left - shape.right, shape.left - line.right))
        spans = [span for line in row if line.left < shape.right and shape.left < line.right for span in line.spans]
        spelling = "".join(span.text[place] for span in spans for place in letters_on(span, shape))
        reach = 0.3 * shape.size
        word, left, right = next((s for s in spans if s.left - reach < shape.x < s.right + reach), Span("", 0, 0))
        is_large = shape.size > (0.52 if shape.is_exact else 0.65) * nearest.height
        is_apart = is_large and shape.clearance > 0.25 and shape.room > 0.6 and right - left > 1.8 * shape.size
        is_passed_over = is_apart and not (shape.is_round and word.isupper()) and not _IDEOGRAPH.search(word)
        letters = "".join(_LETTER.findall(spelling or ("" if is_passed_over else word)))
        return cls(shape, nearest, letters, bool(_IS_BOX_SIGN.search(spelling)))

    @property
    def _is_among_ideographs(self) -> bool:
        return bool(self.letters and {*_IDEOGRAPH.findall(self.nearest.text)} - {self.letters})

    @property
    def is_possible(self) -> bool:
        """Letters stand close together; and many ideographs are square, and stand less close."""
        shape = self.shape
        least = 0.42 if len(self.letters) > 1 or self._is_among_ideographs else 0.28 if self.letters else 0.15
        smallest = 0.34 if shape.is_round or self.is_spelled else 0.43
        is_word = len(self.letters) > 1 and not shape.is_exact
        is_clear = self.is_spelled or (shape.clearance >= least and not is_word)
        return is_clear and smallest * self.nearest.height <= shape.size <= 2.8 * self.nearest.height

    @property
    def may_be_letter(self) -> bool:
        return bool(self.letters) and self.shape.size < 0.78 * self.nearest.height

    @property
    def is_look_alike(self) -> bool:
        """The reader read nothing in its place, or what a box may be taken for."""
        is_crossed_ring = self.shape.is_round and self.shape.is_exact and self.letters in ("8", "B", "R")
        return (
            not self.may_be_letter or self.letters in _LOOK_ALIKES or (is_crossed_ring and self.shape.clearance > 0.7)
        )

    @property
    def is_plain(self) -> bool:
        """Its looks alone say that it is a tick box."""
        shape = self.shape
        if shape.is_round or shape.content == "solid":
            return False
        if shape.content == "light tick" or self.is_spelled:
            return self.is_look_alike
        if self._is_among_ideographs:
            return shape.is_exact and shape.content == "empty" and len(self.letters) == 1 and shape.room > 0.7
        is_bare = shape.content == "empty" and not self.letters and shape.size > 0.6 * self.nearest.height
        return is_bare or (shape.is_exact and self.is_look_alike and not (self.may_be_letter and self.letters == "D"))


def tick_boxes_among(rows: Mapping[Shape, Sequence[Piece]]) -> list[Shape]:
    """`rows` has the lines beside each shape. A doubtful shape counts only in line with others of its kind."""
    possible = (_Candidate.of(shape, row) for shape, row in rows.items() if row)
    if not (candidates := [each for each in possible if each.is_possible]):
        return []
    x, y, size, is_round = np.array([(c.shape.x, c.shape.y, c.shape.size, c.shape.is_round) for c in candidates]).T
    boxes = []
    for place, each in enumerate(candidates):
        shape = each.shape
        across, down = np.abs(x - shape.x) / shape.size, np.abs(y - shape.y) / shape.size
        is_alike = (is_round == shape.is_round) & (np.abs(np.log(size / shape.size)) < 0.33 + 0.1 * shape.is_round)
        is_peer = is_alike & (np.minimum(across, down) < 0.6) & (down < 12)
        is_peer[place] = False
        if shape.clearance < 0.45 and (is_peer & (down < 0.6) & (across < 2.9)).sum() >= 2:
            continue  # a box for each letter of an answer
        if _is_box(each, [candidates[other] for other in np.flatnonzero(is_peer)[:_MOST_PEERS]]):
            boxes.append(shape)
    return boxes


def _is_box(each: _Candidate, peers: Sequence[_Candidate]) -> bool:
    shape, nearest = each.shape, each.nearest
    group = [other for other in (each, *peers) if other.is_look_alike]
    if shape.is_round:
        return each.is_look_alike and (shape.is_exact or not each.may_be_letter) and _are_radio_buttons(group)
    if each.is_plain:
        distance = max(nearest.left - shape.right, shape.left - nearest.right)
        is_asked = nearest.right < shape.x and nearest.text.endswith(("?", ":", ".."))
        return bool(peers) or is_asked or distance < NEAR * nearest.height
    if not each.is_look_alike and (each.letters.isdecimal() or (each.letters.isascii() and shape.clearance < 0.5)):
        return False
    bare = [other for other in group if not other.letters and other.shape.content != "solid"]
    has_empty = any(other.shape.content == "empty" for other in bare)
    return any(peer.is_plain for peer in peers) or (len(bare) > 1 and has_empty)


def _are_radio_buttons(group: Sequence[_Candidate]) -> bool:
    """Two rings that are no letter O, or a chosen one among any rings."""
    rings = [each for each in group if each.shape.content == "empty"]
    bare = sum(not ring.may_be_letter and ring.shape.room > 0.6 for ring in rings)
    is_apart = all(ring.shape.clearance > 0.48 for ring in rings)  # else a solid one may be a bullet
    has_chosen = any(
        each.shape.content in (("marked", "solid", "light tick") if bare or is_apart else ("marked",))
        and each.shape.room > 0.6
        and (not each.may_be_letter or each.shape.clearance > 0.7)
        for each in group
    )
    return bare > 1 or (has_chosen and bare + sum(ring.shape.is_exact for ring in rings) > 1)
