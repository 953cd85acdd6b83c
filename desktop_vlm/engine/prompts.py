"""From messages of text and pictures to the positions that the decoder reads."""

import hashlib
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from PIL import Image

from desktop_vlm.decoding.vocabulary import Vocabulary
from desktop_vlm.engine.feature_files import tile_key
from desktop_vlm.engine.messages import Ask, PicturesNeeded, View
from desktop_vlm.errors import Error
from desktop_vlm.families.family import Control, Family, Feature, Piece, Position, Tile
from desktop_vlm.language import tr
from desktop_vlm.pictures.content import amount_of_print
from desktop_vlm.types import Detail, Message

# Dropping a turn means reading all the others again, so drop enough to leave room for the next few questions.
_REFILL = 0.75


Keyed = Sequence[Message[str]]  # with pictures by their keys


def remembered(messages: Keyed, dropped: int) -> list[Message[str]]:
    """Without the first `dropped` questions and their answers.

    The system message always stays, and so do the newest pictures: without them the model would invent.
    """
    if not dropped:
        return list(messages)
    kept = list(messages[_questions(messages)[dropped] :])
    if not _pictures(kept):
        kept[0] = replace(kept[0], pictures=next((each.pictures for each in reversed(messages) if each.pictures), ()))
    return [messages[0], *kept] if messages[0].role == "system" else kept


def fit(messages: Keyed, dropped: int, length: Callable[[Keyed], int], context: int, answer_tokens: int) -> int:
    """How many leading questions to drop, so that the prompt leaves room for an answer."""
    budget = context - min(answer_tokens, context // 4)
    if length(remembered(messages, dropped)) <= budget:
        return dropped
    last = len(_questions(messages)) - 1
    for count in range(dropped + 1, last):
        if length(remembered(messages, count)) <= _REFILL * budget:
            return count
    if (needed := length(remembered(messages, last))) >= context:
        raise Error(
            tr(
                "The question and its pictures take {needed:,} tokens, and this model holds {context:,}. Shorten the "
                "question, or use fewer pictures or a lower detail.",
                needed=needed,
                context=context,
            )
        )
    return last


def _questions(messages: Keyed) -> list[int]:
    return [index for index, message in enumerate(messages) if message.role == "user"]


def _pictures(messages: Keyed) -> list[str]:
    return [key for message in messages for key in message.pictures]


_SPARE_PICTURES = 2  # kept cut into tiles beyond those of the conversation in hand
_LEGIBLE = 0.55  # a screen's print, shrunk below this, loses its shapes

_Seen = tuple[str, Detail, bool | None]  # a picture's key, its detail, and whether it has unread print, if known


@dataclass(frozen=True)
class Prompt:
    positions: list[Position]
    opening: int  # those up to the end of a first question's pictures; 0 for a follow-up
    dropped: int
    pictures_dropped: int
    has_shrunk_print: bool
    can_look_closer: bool


@dataclass(frozen=True)
class _Cut:
    """A picture as the model gets it."""

    pieces: list[Piece]
    has_shrunk_print: bool  # its scale may be too small for the print in it
    can_look_closer: bool


class _Print(str):
    """A picture's print. It is encoded apart from the question, so that it can be prefilled before there is one."""


class Prompts:
    def __init__(self, family: Family, vocabulary: Vocabulary) -> None:
        self._family, self._vocabulary = family, vocabulary
        self._pictures: dict[_Seen, _Cut] = {}  # least recently used first
        self._features: dict[Tile, list[Feature]] = {}

    def make(self, ask: Ask) -> Prompt:
        self._take_pictures(ask)

        def length(messages: Keyed) -> int:
            return len(self._positions(messages, ask)[0])

        dropped = fit(ask.messages, ask.dropped, length, self._family.context, ask.sampling.max_tokens)
        kept = remembered(ask.messages, dropped)
        lost = len(ask.pictures) - len(_pictures(kept))
        cuts = {key: self._pictures[self._seen(key, ask)] for key in _pictures(kept)}
        shrunk = any(cuts[key].has_shrunk_print for key in ask.messages[-1].pictures)
        positions, pictures_end = self._positions(kept, ask)
        opening = pictures_end if len(_questions(kept)) == 1 and not self._family.reads_whole else 0
        return Prompt(positions, opening, dropped, lost, shrunk, any(cut.can_look_closer for cut in cuts.values()))

    def _seen(self, key: str, ask: Ask) -> _Seen:
        view = ask.views.get(key)
        is_glance = view and view.is_glance and self._family.takes_text and ask.detail == "auto"
        return key, "low" if is_glance else ask.detail, view.has_unread_print if view else None

    def _take_pictures(self, ask: Ask) -> None:
        wanted = {key: self._seen(key, ask) for key in _pictures(remembered(ask.messages, ask.dropped))}
        for key, seen in wanted.items():
            if seen in self._pictures:
                self._pictures[seen] = self._pictures.pop(seen)
            elif key in ask.images:
                self._pictures[seen] = self._cut(ask.images[key], *seen[1:])
        if missing := [key for key, seen in wanted.items() if seen not in self._pictures]:
            raise PicturesNeeded(*missing)
        self._pictures = dict(list(self._pictures.items())[-len(wanted) - _SPARE_PICTURES :])
        self._features = {
            piece: self._features.get(piece) or self._rows(key, piece)
            for (key, *_), cut in self._pictures.items()
            for piece in cut.pieces
            if isinstance(piece, Tile)
        }

    def _cut(self, picture: Image.Image, detail: Detail, has_unread_print: bool | None) -> _Cut:
        pieces = self._family.split(picture, detail)
        seen = sum(piece.pixels[..., 0].size for piece in pieces if isinstance(piece, Tile))
        is_at_risk = math.sqrt(seen / math.prod(picture.size)) < _LEGIBLE and (
            amount_of_print(picture) != "none" if has_unread_print is None else has_unread_print
        )
        return _Cut(pieces, is_at_risk, self._family.shows_more(picture.size, detail))

    def _rows(self, picture: str, tile: Tile) -> list[Feature]:
        key = tile_key(picture, hashlib.sha256(b"%d " % len(tile.pixels) + tile.pixels.tobytes()).hexdigest())
        return [Feature(key, row, tile) for row in range(tile.tokens)]

    def _pieces(self, key: str, ask: Ask) -> list[Piece]:
        text = ask.views.get(key, View()).text if self._family.takes_text else ""
        return [*self._pictures[self._seen(key, ask)].pieces, *filter(None, [_Print(text)])]

    def _positions(self, messages: Keyed, ask: Ask) -> tuple[list[Position], int]:
        """And where the last picture, with its print, ends."""
        tiled = [
            Message(each.role, each.text, [self._pieces(key, ask) for key in each.pictures], style=each.style)
            for each in messages
        ]
        positions: list[Position] = []
        pictures_end = 0
        # Neighbouring text is encoded as one, since a token may span the join.
        for kind, run in itertools.groupby(self._family.prompt(tiled), type):
            text = ""
            for piece in run:
                if isinstance(piece, str):
                    text += piece
                elif isinstance(piece, Control):
                    positions.append(self._vocabulary.control(piece.name))
                else:
                    positions += self._features[piece]
            positions += self._vocabulary.encode(text)
            if kind in (Tile, _Print):
                pictures_end = len(positions)
        return positions, pictures_end
