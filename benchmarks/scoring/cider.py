"""CIDEr-D (Vedantam, Zitnick and Parikh, 2015). The packages that have it need Java or PyTorch to split words."""

import math
import re
from collections import Counter
from collections.abc import Sequence

_LONGEST, _SIGMA = 4, 6.0
Gram = tuple[str, ...]


class Cider:
    """`corpus` is every picture's captions. It sets the weights, so a caption scores the same in any subset."""

    def __init__(self, corpus: Sequence[Sequence[str]]) -> None:
        self._pictures = len(corpus)
        self._seen_in = Counter(
            gram
            for captions in corpus
            for gram in {gram for text in captions for n in range(_LONGEST) for gram in _grams(_words(text), n + 1)}
        )

    def __call__(self, caption: str, labels: Sequence[str]) -> float:
        """0 to 10. Papers print a hundred times the mean."""
        words, total = _words(caption), 0.0
        for label in map(_words, labels):
            penalty = math.exp(-((len(words) - len(label)) ** 2) / (2 * _SIGMA**2))
            for n in range(1, _LONGEST + 1):
                got, want = self._weights(words, n), self._weights(label, n)
                if norms := math.hypot(*got.values()) * math.hypot(*want.values()):
                    total += (
                        penalty * sum(min(got[gram], want[gram]) * want[gram] for gram in got if gram in want) / norms
                    )
        return 10 * total / (_LONGEST * len(labels))

    def _weights(self, words: list[str], n: int) -> dict[Gram, float]:
        counts = Counter(_grams(words, n))
        return {gram: count * math.log(self._pictures / max(1, self._seen_in[gram])) for gram, count in counts.items()}


def _words(text: str) -> list[str]:
    """Close to COCO's Penn Treebank splitting: lower case, no punctuation, hyphens kept, “'s” apart."""
    return re.findall(r"'s\b|\w+(?:-\w+)*", text.lower())


def _grams(words: list[str], n: int) -> list[Gram]:
    return [tuple(words[start : start + n]) for start in range(len(words) - n + 1)]
