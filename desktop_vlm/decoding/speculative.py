"""What a model is likely to write next: what it or its prompt has said before, or a stock phrase."""

import os
from collections.abc import Callable, Iterable, Mapping

from desktop_vlm.decoding.sampling import Sampling

Phrase = tuple[int, ...]

SWITCH = "DESKTOP_VLM_SPECULATION"  # 0 turns it off, for measuring

# How many tokens are drafted once so many have repeated. Each adds 5 to 25% to a step, by processor and precision.
_GUESSES = {5: 4, 3: 2, 2: 1}
_MOST = max(_GUESSES.values())

# In a description in English, what stands before the bar is followed by the rest about half of the time or more.
_STOCK = (
    *(": The| image depicts a", ".| The", ".\n|\nThe", ". It| has a", "\nIn| the", ", and it| is", ", which| is"),
    *(", there| is a", " of| the", " on| a", " with| a", " has| a", " from| a", " or| a", " by| a", " including| a"),
    *(" featuring| a", " wearing| a", " holding| a", " appears| to be", " appear| to be", " seems| to be"),
    *(" made| of", " mounted| on a", " positioned| in the", " surrounded| by", " filled| with", " equipped| with"),
    *(" adorned| with", " dressed| in", " such| as", " next| to", " in front| of", " indicating| that", " focus| on"),
    *(" focal| point of the image", " side| of the image", " the left| side of the", " the right| side of the"),
    *(" center| of the", " middle| of the", " of the| image", "In the background|, there", "In the foreground|, there"),
)


def is_worth_speculating(sampling: Sampling) -> bool:
    """Only greedy text that is free to repeat is foreseen often enough."""
    is_free = not sampling.choices and sampling.repetition_penalty <= 1 and not sampling.no_repeat_ngram
    return is_free and sampling.beams == 1 and sampling.temperature == 0 and os.environ.get(SWITCH) != "0"


def stock_phrases(encode: Callable[[str], list[int]]) -> dict[Phrase, Phrase]:
    """In a model's own tokens: each beginning, and what follows it."""
    stock = {}
    for phrase in _STOCK:
        lead, whole = tuple(encode(phrase.partition("|")[0])), tuple(encode(phrase.replace("|", "")))
        if whole[: len(lead)] == lead:  # or else a token spans the bar
            stock.update({whole[:end]: whole[end : end + _MOST] for end in range(len(lead), len(whole))})
    return stock


class NgramTable:
    """A text's tokens, and where each of its short phrases last ended."""

    def __init__(self, tokens: Iterable[int], stock: Mapping[Phrase, Phrase]) -> None:
        self._tokens: list[int] = []
        self._ends: dict[Phrase, int] = {}
        self._stock, self._longest = stock, max(*_GUESSES, *map(len, stock))
        for token in tokens:
            self.add(token)

    def add(self, token: int) -> None:
        self._ends.update(dict.fromkeys(self._endings(_GUESSES), len(self._tokens)))
        self._tokens.append(token)

    def draft(self) -> list[int]:
        """By the longest ending that is known."""
        for ending in self._endings(range(self._longest, 0, -1)):
            if ending in self._stock:
                return list(self._stock[ending])
            if end := self._ends.get(ending):
                return self._tokens[end : end + _GUESSES[len(ending)]]
        return []

    def _endings(self, lengths: Iterable[int]) -> list[Phrase]:
        return [tuple(self._tokens[-length:]) for length in lengths if length <= len(self._tokens)]
