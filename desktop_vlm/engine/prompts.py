"""From turns of text and pictures to the positions that the decoder reads."""

import hashlib
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from PIL import Image

from desktop_vlm.decoding.vocabulary import Vocabulary
from desktop_vlm.engine.feature_files import tile_key
from desktop_vlm.engine.messages import Ask, PicturesNeeded, PromptTurn
from desktop_vlm.errors import Error
from desktop_vlm.families.family import Control, Family, Feature, Piece, Position, PromptExchange, Tile
from desktop_vlm.language import tr
from desktop_vlm.pictures.content import amount_of_print
from desktop_vlm.types import Detail

# Dropping a turn means reading all the others again, so drop enough to leave room for the next few questions.
_REFILL = 0.75


def remembered(turns: Sequence[PromptTurn], forgotten: int) -> list[PromptTurn]:
    """The turns after the first `forgotten`. The newest pictures always stay: without them the model would invent."""
    kept = list(turns[forgotten:])
    if not any(turn.pictures for turn in kept):
        newest = next((turn.pictures for turn in reversed(turns) if turn.pictures), ())
        kept[0] = replace(kept[0], pictures=newest)
    return kept


def fit(
    turns: Sequence[PromptTurn],
    forgotten: int,
    length: Callable[[Sequence[PromptTurn]], int],
    context: int,
    answer_tokens: int,
) -> int:
    """How many leading turns to forget, so that the prompt leaves room for an answer."""
    budget = context - min(answer_tokens, context // 4)
    if length(remembered(turns, forgotten)) <= budget:
        return forgotten
    last = len(turns) - 1
    for count in range(forgotten + 1, last):
        if length(remembered(turns, count)) <= _REFILL * budget:
            return count
    if (needed := length(remembered(turns, last))) >= context:
        raise Error(
            tr(
                "The question and its pictures take {needed:,} tokens, and this model holds {context:,}. Shorten the "
                "question, or use fewer pictures or a lower detail.",
                needed=needed,
                context=context,
            )
        )
    return last


_SPARE_PICTURES = 2  # kept cut into tiles beyond those of the conversation in hand
_LEGIBLE = 0.55  # a screen's print, shrunk below this, loses its shapes


@dataclass(frozen=True)
class Prompt:
    positions: list[Position]
    opening: int  # those up to the end of a first question's pictures; 0 for a follow-up
    forgotten: int
    pictures_forgotten: int
    has_shrunk_print: bool
    can_look_closer: bool


@dataclass(frozen=True)
class _Cut:
    """A picture as the model gets it."""

    pieces: list[Piece]
    has_shrunk_print: bool  # its scale may be too small for the print in it
    can_look_closer: bool


class Prompts:
    def __init__(self, family: Family, vocabulary: Vocabulary) -> None:
        self._family, self._vocabulary = family, vocabulary
        self._pictures: dict[tuple[str, Detail], _Cut] = {}  # least recently used first
        self._features: dict[Tile, list[Feature]] = {}

    def make(self, ask: Ask) -> Prompt:
        self._take_pictures(ask)

        def length(turns: Sequence[PromptTurn]) -> int:
            return len(self._positions(turns, ask.detail))

        forgotten = fit(ask.turns, ask.forgotten, length, self._family.context, ask.sampling.max_tokens)
        kept = remembered(ask.turns, forgotten)
        lost = sum(len(turn.pictures) for turn in ask.turns) - sum(len(turn.pictures) for turn in kept)
        shrunk = any(self._pictures[key, ask.detail].has_shrunk_print for key in ask.turns[-1].pictures)
        has_more = any(self._pictures[key, ask.detail].can_look_closer for turn in kept for key in turn.pictures)
        positions, opening = self._positions(kept, ask.detail), 0
        if len(kept) == 1 and not self._family.reads_whole:
            opening = max((end for end, each in enumerate(positions, 1) if isinstance(each, Feature)), default=0)
        return Prompt(positions, opening, forgotten, lost, shrunk, has_more)

    def _take_pictures(self, ask: Ask) -> None:
        keys = dict.fromkeys(key for turn in remembered(ask.turns, ask.forgotten) for key in turn.pictures)
        for key in keys:
            if (key, ask.detail) in self._pictures:
                self._pictures[key, ask.detail] = self._pictures.pop((key, ask.detail))
            elif key in ask.images:
                self._pictures[key, ask.detail] = self._cut(ask.images[key], ask.detail)
        if missing := [key for key in keys if (key, ask.detail) not in self._pictures]:
            raise PicturesNeeded(*missing)
        self._pictures = dict(list(self._pictures.items())[-len(keys) - _SPARE_PICTURES :])
        self._features = {
            piece: self._features.get(piece) or self._rows(key, piece)
            for (key, _), cut in self._pictures.items()
            for piece in cut.pieces
            if isinstance(piece, Tile)
        }

    def _cut(self, picture: Image.Image, detail: Detail) -> _Cut:
        pieces = self._family.split(picture, detail)
        seen = sum(piece.pixels[..., 0].size for piece in pieces if isinstance(piece, Tile))
        scale = math.sqrt(seen / math.prod(picture.size))
        is_at_risk = scale < _LEGIBLE and amount_of_print(picture) != "none"
        return _Cut(pieces, is_at_risk, self._family.shows_more(picture.size, detail))

    def _rows(self, picture: str, tile: Tile) -> list[Feature]:
        key = tile_key(picture, hashlib.sha256(b"%d " % len(tile.pixels) + tile.pixels.tobytes()).hexdigest())
        return [Feature(key, row, tile) for row in range(tile.tokens)]

    def _positions(self, turns: Sequence[PromptTurn], detail: Detail) -> list[Position]:
        exchanges, pictures = [], []
        for turn in turns:
            pictures += [self._pictures[key, detail].pieces for key in turn.pictures]
            if turn.answer != "":  # a question stopped before its first word would teach the model to say nothing
                exchanges.append(PromptExchange(pictures, turn.question, turn.answer))
                pictures = []
        positions: list[Position] = []
        # Neighbouring text is encoded as one, since a token may span the join.
        for _, run in itertools.groupby(self._family.prompt(exchanges), type):
            text = ""
            for piece in run:
                if isinstance(piece, str):
                    text += piece
                elif isinstance(piece, Control):
                    positions.append(self._vocabulary.control(piece.name))
                else:
                    positions += self._features[piece]
            positions += self._vocabulary.encode(text)
        return positions
