"""What a model is likely to write next: what it or its prompt has said before, or a stock phrase."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from desktop_vlm import paths
from desktop_vlm.decoding.sampling import Sampling

Phrase = tuple[int, ...]
Stock = Callable[[Phrase], tuple[float, int] | None]  # how often its likeliest token follows a phrase, and that token

SWITCH = "DESKTOP_VLM_SPECULATION"  # 0 turns it off, for measuring
STOCK_FILE, BAR = "phrases.json", "|"  # scripts/phrases.py writes it, with a bar between tokens

# How often a text goes on as it did before, once so many tokens have repeated.
_REPEAT_CHANCES = {1: 0.16, 2: 0.3, 3: 0.45, 4: 0.6, 5: 0.7, 8: 0.9}
LEAST_CHANCE = 0.15  # of a draft being right to its end. Each token adds 3 to 25% to a step, by processor and precision
_MOST = 5  # with the token before them, what kernels/linear.c multiplies in one pass


def is_worth_speculating(sampling: Sampling) -> bool:
    """Only greedy text that is free to repeat is foreseen often enough."""
    is_free = not sampling.choices and sampling.repetition_penalty <= 1 and not sampling.no_repeat_ngram
    return is_free and sampling.beams == 1 and sampling.temperature == 0 and os.environ.get(SWITCH) != "0"


def stock_phrases(encode: Callable[[str], list[int]], decode: Callable[[int], str]) -> Stock:
    """Those of descriptions in English. They are looked up as text, so they serve any model that has their pieces."""
    phrases: dict[str, tuple[int, str]] = json.loads(paths.asset(STOCK_FILE).read_bytes())
    encode, decode = cache(encode), cache(decode)

    def follower(lead: Phrase) -> tuple[float, int] | None:
        percent, piece = phrases.get(BAR.join(map(decode, lead)), (0, ""))
        return (percent / 100, tokens[0]) if len(tokens := encode(piece)) == 1 else None

    return follower


class NgramTable:
    """A text's tokens, and what last followed each of its short phrases."""

    def __init__(self, tokens: Iterable[int], stock: Stock) -> None:
        self._stock = stock
        self._recent: Phrase = ()
        self._repeats: dict[Phrase, tuple[float, int]] = {}
        for token in tokens:
            self.add(token)

    def add(self, token: int) -> None:
        for ending in _endings(self._recent):
            self._repeats[ending] = _REPEAT_CHANCES[len(ending)], token
        self._recent = (*self._recent, token)[-max(_REPEAT_CHANCES) :]

    def draft(self) -> list[int]:
        """The likeliest token each time, for as long as the whole is likely enough."""
        tokens: list[int] = []
        chance = 1.0
        while len(tokens) < _MOST:
            endings = _endings((*self._recent, *tokens))
            known = filter(None, (find(each) for find in (self._stock, self._repeats.get) for each in endings))
            share, token = max(known, default=(0.0, 0))
            if (chance := chance * share) < LEAST_CHANCE:
                break
            tokens.append(token)
        return tokens


def _endings(tokens: Phrase) -> Sequence[Phrase]:
    return [tokens[-length:] for length in _REPEAT_CHANCES if length <= len(tokens)]
