"""How sure the model was of an answer, and of each of its words. docs/accuracy.md says how well this predicts."""

import math
import re
from collections.abc import Sequence

from desktop_vlm.engine.messages import Token

_SHORT = 4  # words
# Below these an answer, and a word, are doubtful. A sentence has rivals that are just as right, so it is held to less.
_IF_SHORT, _IF_LONG = (0.85, 0.6), (0.4, 0.25)

_WORD = re.compile(r"\w(?:\S*\w)?")
# Doubt about these is about how to put it, and not about the picture.
_JOINING = frozenset(
    re.findall(
        r"\w+",
        "a also an and appears are as at be been being but by can for from has have image in includes is it its may of"
        " on or photo picture see seems shows some that the their there these they this to we which while with",
    )
)


def confidence(tokens: Sequence[Token]) -> float:
    return math.exp(sum(token.log_probability for token in tokens) / len(tokens)) if tokens else 0.0


def is_doubtful(text: str, confidence: float) -> bool:
    return bool(text) and confidence < _levels(text)[0]


def doubtful_spans(text: str, tokens: Sequence[Token]) -> tuple[tuple[int, int], ...]:
    """Where the words lie whose tokens, together, were unlikely."""
    if not "".join(token.written for token in tokens).startswith(text):
        return ()  # what is shown is not in the model's own words
    odds, end = [0.0] * len(text), 0
    for token in tokens:
        # A token counts for the word that it begins in. One that ends no character counts for the next.
        start, end = end + len(token.written) - len(token.written.lstrip()), end + len(token.written)
        if start < len(odds):
            odds[start] += token.log_probability
    level = _levels(text)[1]
    words = (word for word in _WORD.finditer(text) if word[0].lower() not in _JOINING)
    return tuple(word.span() for word in words if math.exp(sum(odds[word.start() : word.end()])) < level)


def _levels(text: str) -> tuple[float, float]:
    return _IF_SHORT if len(text.split()) <= _SHORT else _IF_LONG
