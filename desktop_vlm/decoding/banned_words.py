"""Keeping words out of an answer."""

from collections.abc import Callable, Iterable, Sequence

from desktop_vlm.graph.deferred import np
from desktop_vlm.graph.weights import Floats


class BannedWords:
    """A word is refused at its first token: refused at its last, it would come out misspelt.

    Of a phrase, such as "traffic light", the last word is refused after the others.
    """

    def __init__(self, phrases: Iterable[str], encode: Callable[[str], list[int]]) -> None:
        self._refused: dict[tuple[int, ...], set[int]] = {}  # by the tokens that go before
        filler = len(encode("a"))  # after a word, a space is spelt as it is within an answer
        for phrase in phrases:
            for spelt in (phrase, phrase.capitalize(), *[phrase.upper()] * (len(phrase) <= 3)):  # "TV"
                lead = spelt.rpartition(" ")[0]
                for before, whole in (
                    (encode(f"a {lead}".strip())[filler:], encode(f"a {spelt}")[filler:]),
                    (encode(lead), encode(spelt)),
                ):
                    self._refused.setdefault(tuple(before), set()).update(whole[len(before) :][:1])

    def bias(self, said: Sequence[int], odds: Floats) -> Floats:
        """What to add to the log odds of the next token."""
        bias = np.zeros_like(odds)
        for before, tokens in self._refused.items():
            if tuple(said[len(said) - len(before) :]) == before:
                bias[list(tokens)] = -np.inf
        return bias
