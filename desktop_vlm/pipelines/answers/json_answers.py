"""Checking an answer that is JSON. Its values are looked at one by one, and nothing in it is changed."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from desktop_vlm.language import tr
from desktop_vlm.pipelines.answers.checking import Checker, Verdict, first_doubts
from desktop_vlm.pipelines.answers.confidence import LEAST_MEAN, LEAST_ODDS, Judgement, Token, confidence_of
from desktop_vlm.pipelines.answers.questions import Question
from desktop_vlm.pipelines.answers.sources import Source
from desktop_vlm.pipelines.values import same_value

_SCALAR = re.compile(r'(?P<text>"(?:[^"\\]|\\.)*+")(?P<is_key>:)?|-?\d[\d.eE+-]*|true|false')


@dataclass(frozen=True)
class _Value:
    key: str
    text: str
    span: tuple[int, int]
    is_text: bool


def _values(answer: str) -> Iterator[_Value]:
    """Of JSON that may have been cut short."""
    key = ""
    for found in _SCALAR.finditer(answer):
        if not found["text"]:
            yield _Value(key, found[0], found.span(), False)
        elif found["is_key"]:
            key = re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", json.loads(found["text"])).lower()
        else:
            yield _Value(key, json.loads(found["text"]), (found.start() + 1, found.end() - 1), True)


def judge_json(answer: str, tokens: Sequence[Token]) -> Judgement:
    """By the least likely value. Keys and punctuation say nothing, since they were forced."""
    placed, end = [], 0
    for token in tokens:
        placed.append((end, end := end + len(token.written), token))
    odds = {
        value: confidence_of([token for start, end, token in placed if start < value.span[1] and end > value.span[0]])
        for value in _values(answer)
        if value.text
    }
    unsure = [value.span for value, its in odds.items() if its < (LEAST_MEAN if value.is_text else LEAST_ODDS)]
    return Judgement(bool(unsure), min(odds.values(), default=1.0), tuple(unsure))


class JsonChecker(Checker):
    """Afterwards `text` has the answer's texts in their places, and nothing between them but full stops."""

    def __init__(self, question: Question, read: Callable[[], Sequence[Source]], is_about_page: bool) -> None:
        super().__init__(question, read, is_about_page)
        self._verdicts: list[tuple[_Value, Verdict]] = []

    def add(self, piece: str) -> str:
        self._held += piece
        return piece

    def finish(self) -> str:
        for value in _values(self._held):
            if value.is_text:
                self.text = self.text.ljust(value.span[0]) + self._held[slice(*value.span)] + "."
            if value.is_text or (self._is_about_page and value.text not in ("true", "false")):
                self._verdicts.append((value, self._check(value)))
        return ""

    def verdict(self, confidence: float) -> Verdict:
        evidence = dict.fromkeys(each for _, verdict in self._verdicts for each in verdict.evidence)
        doubts = first_doubts(each for _, verdict in self._verdicts for each in verdict.doubts)
        spans = tuple(value.span for value, verdict in self._verdicts if verdict.doubts)
        is_confirmed = bool(self._verdicts) and all(verdict.is_confirmed for _, verdict in self._verdicts)
        return Verdict(tuple(evidence), tuple(doubts), spans, is_confirmed)

    def _check(self, value: _Value) -> Verdict:
        """As the answer to a question about its key."""
        question = Question(f"What is the {value.key}?") if value.key else self._question
        checker = Checker(question, self._read, self._is_about_page, self)
        printed = checker.add(value.text) + checker.finish()
        verdict = checker.verdict(1.0)
        if printed == value.text or same_value(printed, value.text):
            return verdict
        doubt = tr("Where the answer has “{said}”, the print has “{printed}”.", said=value.text, printed=printed)
        return Verdict(verdict.evidence, (doubt, *verdict.doubts), (), False)
