"""Finding the pages, and the part of a page, that a question is about: BM25 over their words."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise

from desktop_vlm.pipelines.answers.questions import terms_of

MOST_PAGES = 3  # of one document that the model is shown
_NEARLY_AS_GOOD = 0.7  # of the best page's score
_SATURATION, _LENGTH_WEIGHT = 1.2, 0.5  # BM25's k1 and b
_EARLIER_WEIGHT = 0.4  # of the words of the question before, which a follow-up may lean on
_GAP = "[…]"


def scores(texts: Sequence[str], terms: Collection[str]) -> list[float]:
    """A text in which the terms stand on the same line, or the next, scores above one in which they are scattered."""
    lines = [[terms_of(line) for line in text.splitlines()] for text in texts]
    counts = [Counter(term for line in each for term in line) for each in lines]
    usual = max(1.0, sum(each.total() for each in counts) / max(1, len(counts)))
    having = {term: sum(term in each for each in counts) for term in terms}
    rarity = {term: math.log(1 + (len(texts) - count + 0.5) / (count + 0.5)) for term, count in having.items() if count}

    def score(count: Counter[str], its_lines: list[list[str]]) -> float:
        norm = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * count.total() / usual)
        spread = sum(weight * count[term] / (count[term] + norm) for term, weight in rarity.items())
        together = (
            sum(weight * (1 if term in line else (term in after) / 2) for term, weight in rarity.items())
            for line, after in pairwise([*its_lines, []])
        )
        return spread + max(together, default=0)

    return list(map(score, counts, lines))


def best_pages(texts: Sequence[str], terms: Collection[str], earlier_terms: Collection[str] = ()) -> list[int]:
    """Indexes, best first. None at all if no page has any of the terms."""
    pairs = zip(scores(texts, terms), scores(texts, earlier_terms), strict=True)
    found = [now + _EARLIER_WEIGHT * before for now, before in pairs]
    ranked = sorted(range(len(texts)), key=lambda index: -found[index])[:MOST_PAGES]
    return [index for index in ranked if found[index] > _NEARLY_AS_GOOD * found[ranked[0]]]


def excerpt(text: str, terms: Collection[str], size: int) -> str:
    """About `size` characters at most: the lines that fit the terms best with their neighbours, and then the first."""
    if len(text) <= size:
        return text
    lines = [line[start : start + size // 4] for line in text.splitlines() for start in range(0, len(line), size // 4)]
    own = [0.0, *scores(lines, terms), 0.0]
    merit = [max(before / 2, line, after / 3) for before, line, after in zip(own, own[1:], own[2:], strict=False)]
    kept: set[int] = set()
    for index in sorted(range(len(lines)), key=lambda index: -merit[index]):
        if (size := size - len(lines[index]) - 1) < 0:
            break
        kept.add(index)
    shown = [line if index in kept else _GAP for index, line in enumerate(lines)]
    return "\n".join(line for before, line in pairwise(["", *shown]) if not before == line == _GAP)
