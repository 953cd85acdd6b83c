"""Checking an answer against the print as it is written. What has been given out is never taken back."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from desktop_vlm.language import for_later, tr
from desktop_vlm.pipelines.answers.claims import Claim, Match, PrintIndex, find_claims, letters
from desktop_vlm.pipelines.answers.questions import Question, is_among, terms_of
from desktop_vlm.pipelines.answers.sources import Source
from desktop_vlm.pipelines.labels import look_up
from desktop_vlm.pipelines.values import agree, find_values, same_value
from desktop_vlm.types import Evidence

SHORT = 8  # words. An answer of no more about a page is held back whole.
UNREAD_SCRIPT = for_later("Some of the print is in a script that I cannot read.")
_MOST_DOUBTS = 5  # that are put into words; all are marked
CLEAR_PRINT = 0.8  # the reader's confidence, under which a figure is not to be relied on
_LIKELY_LABEL = 0.5  # as `look_up` scores it
# The odds that the model's answer needs where the print holds it, but cannot show that it is the right one.
_SURE_COMPARISON, _SURE_OF_CHART = 0.9, 0.6
_MOST_SUBJECTS = 3
_COUNT = re.compile(r"(?:\d|1[0-2])")  # in a sentence, this is the model's own counting or numbering
# What may still grow into a claim, at the end of the text so far. A word is taken whole, or a run of digits or
# capitals could be split in exponentially many ways.
_OPEN_QUOTATION = r"(?<!\S)[\"“][^\"”\n]{0,300}[\"”]?\S*"
_OPEN_FIGURE = r"(?<!\S)(?:(?=\S*[\d$€£¥])\S++\s*)+(?:[A-Z]\S*\s*)?"
_OPEN_NAME = r"(?<!\S)(?:(?=\S*[^\sa-z.,])\S++\s+(?:(?:of|de|van|von)\s+)?)*\S*"
_OPEN_ON_PHOTO = re.compile(rf"(?:{_OPEN_QUOTATION}|{_OPEN_FIGURE})\Z")
_OPEN_ON_PAGE = re.compile(rf"(?:{_OPEN_QUOTATION}|{_OPEN_NAME})\Z")
_LONGEST_HOLD = 320  # characters


@dataclass(frozen=True)
class Verdict:
    evidence: tuple[Evidence, ...]
    doubts: tuple[str, ...]
    spans: tuple[tuple[int, int], ...]  # of what is in doubt
    is_confirmed: bool  # it stands under the label that was asked for, so the model's own doubt does not count


class Checker:
    """`read` is called only once there is something to check, so a photo's caption seldom waits for the reader."""

    def __init__(
        self,
        question: Question,
        read: Callable[[], Sequence[Source]],
        is_about_page: bool,
        whole: "Checker | None" = None,  # of the answer that this one's is a part of, whose index it shares
    ) -> None:
        self._question, self._read, self._is_about_page, self._whole = question, read, is_about_page, whole
        self.text = ""
        self._held = ""
        self._evidence: dict[Evidence, None] = {}
        self._doubts: dict[str, None] = {}
        self._claimed: list[tuple[int, int]] = []
        self._spans: list[tuple[int, int]] = []
        self._is_confirmed = False

    def add(self, piece: str) -> str:
        """What more can be shown."""
        self._held += piece
        if self._is_about_page and not (self.text or self._question.is_open) and len(self._held.split()) <= SHORT:
            return ""
        pattern = _OPEN_ON_PAGE if self._is_about_page else _OPEN_ON_PHOTO
        tail = pattern.search(self._held, max(0, len(self._held) - _LONGEST_HOLD))
        return self._release(tail.start() if tail else len(self._held))

    def finish(self) -> str:
        if self._is_about_page and not (self.text or self._question.is_open) and self._held:
            return self._release_short()
        return self._release(len(self._held))

    def verdict(self, confidence: float) -> Verdict:
        """`confidence` is the model's own, in the words that carry the answer."""
        doubts = first_doubts(self._doubts)
        if self.text and (reason := self._beyond_print(confidence)):
            doubts.append(reason)
        evidence = list(self._evidence) or (self._nearest_line() if self._is_about_page else [])
        return Verdict(tuple(evidence), tuple(doubts), tuple(self._spans), self._is_confirmed and not doubts)

    def has_claims(self, text: str) -> bool:
        return bool(self._claims(text))

    @cached_property
    def _sources(self) -> Sequence[Source]:
        return self._read()

    @cached_property
    def _print(self) -> PrintIndex:
        if self._whole:
            return self._whole._print
        return PrintIndex([source for source in self._sources if source.page.lines or source.page.codes])

    def _claims(self, text: str) -> list[Claim]:
        question, is_prose = self._question, bool(self.text) or len(text.split()) > 2
        if question.wants_count and not (self._is_about_page and self._is_on_paper):
            return []
        claims = find_claims(text, self.text, with_names=self._is_about_page and question.style != "tags")
        is_counting = is_prose or not (self._is_about_page or question.is_about_print)
        return [claim for claim in claims if not (is_counting and _COUNT.fullmatch(claim.text))]

    def _release(self, length: int, claims: Sequence[Claim] | None = None) -> str:
        text, self._held, shown = self._held[:length], self._held[length:], len(self.text)
        end = 0
        for claim in self._claims(text) if claims is None else claims:
            self.text += text[end : claim.start]
            start = len(self.text)
            self.text += self._checked(claim)
            self._claimed.append((start, len(self.text)))
            end = claim.end
        self.text += text[end:]
        return self.text[shown:]

    def _release_short(self) -> str:
        """The whole of it is the claim, unless it has figures in it or is a sentence."""
        question, core = self._question, self._held.rstrip(".")
        claims = self._claims(self._held)
        if not (question.is_yes_or_no or any(claim.kind != "name" for claim in claims)):
            whole = Claim("name", core, 0)
            is_name = question.wants_name and not re.search(r"\b[a-z]{2,}\b", core)
            claims = [whole] if is_name or self._print.matches(whole) else claims
        text = self._release(len(self._held), claims)
        if len(claims) == 1 and self._evidence and not self._is_about_chart:
            self._compare_with_label(*self._claimed[0])
            if claims[0].value and not (self._is_confirmed or self._doubts):
                self._require_subject(*self._claimed[0])
        return text

    def _checked(self, claim: Claim) -> str:
        """As it should stand in the answer."""
        question = self._question
        if not (self._print.sources or (question.is_about_print and self._sources)):
            return claim.text
        matches = self._print.matches(claim)
        if question.is_worked_out and claim.value:  # a figure that is near a printed one is no slip for it
            matches = [match for match in matches if match.is_exact]
        if not matches:
            if not re.search(rf"(?<!\w){re.escape(claim.text)}(?!\w)", question.text, re.IGNORECASE):
                self._doubt(_not_found(claim, question), claim.text)
            return claim.text
        match = max(matches, key=self._fit)
        # A date stays as printed, so that the model never settles 03/04 by a guess.
        is_respelled = claim.kind == "code" or (claim.kind == "date" and question.is_plain)
        text = match.text if is_respelled or not match.is_exact else claim.text
        for place in match.places:
            is_bare = match.source.appearance != "chart" and not re.search(r"[^\W\d]{3}", place.text)
            label = match.source.row_of(place) if is_bare else place.text  # a figure alone tells a listener little
            self._evidence[replace(match.source.evidence(place), label=label)] = None
        if claim.value and max(each.confidence for each in matches) < CLEAR_PRINT:
            self._doubt(unclear(text), text)
        return text

    def _fit(self, match: Match) -> int:
        """How many words of the question, or of the sentence so far, stand beside it."""
        beside = " ".join(map(match.source.row_of, match.places))
        return len(set(terms_of(beside)) & {*self._question.terms, *terms_of(self.text[-60:])})

    def _compare_with_label(self, start: int, end: int) -> None:
        """A figure can be on the page and still be the wrong one."""
        question, said = self._question, self.text[start:end]
        if question.is_worked_out or question.is_comparison or question.is_yes_or_no:
            return
        labelled = look_up(question.without_pages, [source.page for source in self._print.sources])
        if not labelled or labelled.score < _LIKELY_LABEL:
            return
        other = labelled.found.text
        if figures := find_values(said):  # 4.20 is a part of 14.20, and no match for it
            is_part = any(agree(own, its) for own in figures for its in find_values(other))
        else:
            is_part = letters(said) in letters(other)
        if same_value(said, other) or is_part:
            self._is_confirmed = True
        else:
            self._doubts[tr("Beside “{label}” the page has {value}.", label=labelled.label, value=other)] = None
            self._spans += [(start, end)] * ((start, end) not in self._spans)

    def _require_subject(self, start: int, end: int) -> None:
        """Asked for something that the page does not have, the model gives another of its figures."""
        printed = {term for source in self._print.sources for term in terms_of(source.text)}
        subjects = self._question.subjects
        # More words than that are a manner of speaking, or another language than the page's.
        if 0 < len(subjects) <= _MOST_SUBJECTS and not any(
            is_among(term, printed) for word in subjects for term in terms_of(word)
        ):
            doubt = tr("The print does not mention “{words}”, so this may be another figure.", words=" ".join(subjects))
            self._doubts[doubt] = None
            self._spans.append((start, end))

    def _nearest_line(self) -> list[Evidence]:
        """For an answer with no claims: the line that has most of its words, if any has half."""
        said = set(terms_of(self.text))
        lines = [(source, line) for source in self._print.sources for line in source.page.lines]
        shared = [len(said.intersection(terms_of(line.text))) for _, line in lines]
        if (most := max(shared, default=0)) < max(2, len(said) / 2):
            return []
        source, line = lines[shared.index(most)]
        return [source.evidence(line)]

    @property
    def _is_a_name(self) -> bool:
        return not any(map(str.isdigit, self.text))

    @property
    def _is_on_paper(self) -> bool:
        return any(source.appearance != "mixed" for source in self._print.sources)

    @property
    def _is_about_chart(self) -> bool:
        return any(source.appearance == "chart" for source in self._print.sources)

    def _beyond_print(self, confidence: float) -> str:
        question = self._question
        if self._is_about_page and any(source.page.has_unread_script for source in self._sources):
            return UNREAD_SCRIPT
        if not self._is_about_page or question.is_open or not self._print.sources or self._doubts:
            return ""
        if question.is_worked_out and (question.is_yes_or_no or not question.is_comparison or not self._is_a_name):
            return tr("This takes arithmetic, which the model often gets wrong and I could not check.")
        if question.is_comparison and (question.is_yes_or_no or not self._evidence or confidence < _SURE_COMPARISON):
            return tr("This takes a comparison, which I could not check against the print.")
        if self._is_about_chart and (not self._evidence or confidence < _SURE_OF_CHART):
            return tr("The model took this from the drawing, and I could not check it against the print.")
        return ""

    def _doubt(self, sentence: str, text: str) -> None:
        self._doubts[sentence] = None
        self._spans.append((len(self.text), len(self.text) + len(text)))


def first_doubts(doubts: Iterable[str], rest: str = "") -> list[str]:
    """`rest` stands for those that are too many. Without it, they are taken to be about print."""
    distinct = list(dict.fromkeys(doubts))
    if len(distinct) > _MOST_DOUBTS:
        distinct[_MOST_DOUBTS:] = [rest or tr("More of the answer is not in the text that I could read.")]
    return distinct


def unclear(figure: str) -> str:
    return tr("The print of {figure} is unclear, so it may be misread.", figure=figure)


def _not_found(claim: Claim, question: Question) -> str:
    text = claim.text
    if question.is_worked_out and claim.value:
        return tr("The figure {figure} was worked out by the model, and is not in the print.", figure=text)
    return {
        "figure": tr("The figure {figure} is not in the text that I could read.", figure=text),
        "date": tr("The date {date} is not in the text that I could read.", date=text),
        "code": tr("The code {code} is not in the text that I could read.", code=text),
        "name": tr("The name {name} is not in the text that I could read.", name=text),
        "quotation": tr("The words “{words}” are not in the text that I could read.", words=text),
    }[claim.kind]
