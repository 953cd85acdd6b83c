"""Each data set's usual metric, for one answer. All give 0 to 1."""

import math
import re
from collections.abc import Callable, Sequence

_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_DIGITS = {word: str(value) for value, word in enumerate(_NUMBERS)} | {"none": "0"}


def vqa_words(text: str) -> list[str]:
    """VQA's normalisation: lower case, digits for numbers, no articles, no punctuation but decimal points and colons.

    Where it restores a contraction's missing apostrophe, this drops apostrophes on both sides.
    """
    text = re.sub(r"(?<=\d),(?=\d)|\.(?!\d)|'", "", text.lower())
    words = re.sub(r'[;/\[\]"{}()=+\\_\-><@`,?!]', " ", text).split()
    return [_DIGITS.get(word, word) for word in words if word not in ("a", "an", "the")]


def vqa_match(answer: str, labels: Sequence[str]) -> float:
    """VQAv2 and DAQUAR. VQA's partial credit needs all ten people's answers; the labels are only the accepted ones."""
    return float(vqa_words(answer) in map(vqa_words, labels))


def presence(answer: str, labels: Sequence[str]) -> float:
    """POPE: an answer is “no” if its first sentence holds “no” or “not”, and otherwise “yes”. Silence is wrong."""
    words = re.findall(r"\w+", answer.split(".")[0].lower())
    return float(bool(words) and ("no" if {"no", "not"} & set(words) else "yes") in labels)


def relaxed_accuracy(answer: str, labels: Sequence[str]) -> float:
    """ChartQA: a number may be 5% off, and anything else must match but for case.

    Its labels give a percentage as 43 or as 0.43, so “43%” is read both ways.
    """
    return float(
        any(
            _plain(answer) == _plain(label)
            or any(abs(got - want) <= 0.05 * abs(want) + 1e-12 for got in _values(answer) for want in _values(label))
            for label in labels
        )
    )


def exact_field(answer: str, labels: Sequence[str]) -> float:
    """SROIE: the field must match, here but for case and spacing. With one answer a field, its F1 is this accuracy."""
    return float(_plain(answer).replace(" ", "") in (_plain(label).replace(" ", "") for label in labels))


def anls(answer: str, labels: Sequence[str]) -> float:
    """DocVQA's metric, which credits a near miss: 1 less the edit distance over the longer length, if that tops 0.5."""
    got = _plain(answer)
    best = max(1 - edit_distance(got, want) / max(len(got), len(want), 1) for want in map(_plain, labels))
    return best if best > 0.5 else 0.0


METRICS: dict[str, Callable[[str, Sequence[str]], float]] = {
    "photo": vqa_match,
    "presence": presence,
    "chart": relaxed_accuracy,
    "text": exact_field,
}


def _plain(text: str) -> str:
    """The model ends even one word with a full stop."""
    return " ".join(text.lower().split()).removesuffix(".")


def _values(text: str) -> list[float]:
    text = _plain(text)
    try:
        value = float(text.removesuffix("%"))
    except ValueError:
        return []
    return [] if not math.isfinite(value) else [value, value / 100] if text.endswith("%") else [value]


def edit_distance(first: Sequence[str], second: Sequence[str]) -> int:
    row = list(range(len(second) + 1))
    for i, letter in enumerate(first, 1):
        above, row = row, [i]
        for j, other in enumerate(second):
            row.append(min(above[j] + (letter != other), above[j + 1] + 1, row[j] + 1))
    return row[-1]
