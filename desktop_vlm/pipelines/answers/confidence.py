"""How sure the model was of the words that carry its answer.

The mean over a sentence says little, as most of a sentence repeats the question. docs/performance.md says how well
this predicts a wrong answer.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from desktop_vlm.pipelines.answers.questions import Question, terms_of
from desktop_vlm.pipelines.answers.word_lists import COLOURS, FUNCTION_WORDS, NUMBERS, word_set

_SHORT = 4  # words
# For the odds of the words that carry an answer. Of two or a few choices, the likeliest is never very unlikely.
LEAST_ODDS, _LEAST_IF_CHOSEN = 0.58, 0.75
LEAST_MEAN = 0.4  # for all of its tokens, which is all that there is to go by in a description

_WORD = re.compile(r"\w(?:\S*\w)?")
_SENTENCE_END = re.compile(r"[.!?](?:\s|$)|\n")
_CHOICE = re.compile(r"(\w+),? or (?:(?:a|an|the) )?(\w+)")
# Doubt about these is about how to put it, and not about the picture.
_PHRASING = FUNCTION_WORDS | word_set(
    """according appear appears based being called color colored colour coloured depicted depicts image includes
    indicates likely located made object photo picture placed positioned present probably see seem seems seen shown
    shows situated total visible carrying facing holding looking lying objects sitting standing using wearing"""
)


class Token(Protocol):
    @property
    def written(self) -> str: ...

    @property
    def log_probability(self) -> float: ...


@dataclass(frozen=True)
class Judgement:
    is_doubtful: bool
    odds: float = 0.0
    carriers: tuple[tuple[int, int], ...] = ()  # where the words lie that have those odds


def confidence_of(tokens: Sequence[Token]) -> float:
    return math.exp(sum(token.log_probability for token in tokens) / len(tokens)) if tokens else 0.0


def judge(question: Question, text: str, tokens: Sequence[Token], is_choice: bool = False) -> Judgement:
    words = list(_WORD.finditer(text))
    if not words:
        return Judgement(False)
    is_short, mean = len(words) <= _SHORT, confidence_of(tokens)
    if is_choice:
        odds = math.exp(sum(token.log_probability for token in tokens))
        return Judgement(odds < _LEAST_IF_CHOSEN, odds)
    if not (is_short or question.wants_fact):
        return Judgement(mean < LEAST_MEAN, mean)
    if text not in "".join(token.written for token in tokens):  # a family has taken out its markup
        return Judgement(mean < (_LEAST_IF_CHOSEN if is_short else LEAST_MEAN), mean)
    odds = _odds_of(carriers := _carriers(question, text, words), text, tokens)
    least = _LEAST_IF_CHOSEN if words[0][0].lower() in ("yes", "no") else LEAST_ODDS
    return Judgement(odds < least or mean < LEAST_MEAN, odds, tuple(word.span() for word in carriers))


def _odds_of(words: Sequence[re.Match[str]], text: str, tokens: Sequence[Token]) -> float:
    """A token counts for the word that it begins in. A space alone only chooses between "2" and "two"."""
    written = "".join(token.written for token in tokens)
    end, total = -written.index(text), 0.0
    for token in tokens:
        start, end = end + len(token.written) - len(token.written.lstrip()), end + len(token.written)
        if not token.written.isspace() and any(word.start() <= start < word.end() for word in words):
            total += token.log_probability
    return math.exp(total)


def _carriers(question: Question, text: str, words: Sequence[re.Match[str]]) -> Sequence[re.Match[str]]:
    """The yes or no, the figure, colour or name, or else the first word that the question did not supply."""
    if words[0][0].lower() in ("yes", "no"):
        return words[:1]
    end = next((found.start() for found in _SENTENCE_END.finditer(text, words[0].end())), len(text))
    first = [word for word in words if word.start() < end]
    offered = {term for pair in _CHOICE.findall(question.text) for term in terms_of(" ".join(pair))}
    given = set(terms_of(question.text)) - offered
    telling = [word for word in first if word[0].lower() not in _PHRASING.difference(NUMBERS)]
    new = [word for word in telling if not set(terms_of(word[0])) <= given]
    figures = [word for word in new if word[0][0].isdigit() or (question.wants_count and word[0].lower() in NUMBERS)]
    names = [word for word in new if word is not words[0] and word[0][0].isupper()]
    colours = [word for word in new if word[0].lower() in COLOURS and "colo" in question.text.lower()]
    if len(words) <= _SHORT:
        return new or telling or first
    return figures[:1] or colours[:1] or names[:1] or new[:1] or first
