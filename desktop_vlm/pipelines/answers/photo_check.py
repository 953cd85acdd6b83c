"""A question about photos: what it takes for granted, what it wants counted, and the evidence for its answer."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from desktop_vlm.language import for_later, tr
from desktop_vlm.pipelines.answers.counting import Tally, tally
from desktop_vlm.pipelines.answers.direct import Printed
from desktop_vlm.pipelines.answers.known_things import is_known
from desktop_vlm.pipelines.answers.premises import Premise, is_abstract, premises_of
from desktop_vlm.pipelines.answers.questions import Question, terms_of
from desktop_vlm.pipelines.answers.sightings import Missing, Seen, Sightings
from desktop_vlm.pipelines.answers.sources import amount_in, is_page
from desktop_vlm.pipelines.answers.thing_questions import ThingQuestion, thing_question
from desktop_vlm.pipelines.answers.word_lists import ON_SCREENS
from desktop_vlm.pipelines.thing_words import named
from desktop_vlm.types import UNSURE, Answer

_NO = re.compile(r"(?i)\W*(?:no|there (?:is|are)(?: no|n't| not)|i (?:do not|don't|cannot|can't|see no))\b")
_YES = re.compile(r"(?i)\W*(?:yes|there (?:is|are))\b")


class PhotoCheck:
    """`is_all_seen` is false if the conversation has pictures besides these photos, in which a thing might be."""

    def __init__(self, question: Question, sightings: Sightings, is_all_seen: bool) -> None:
        self._question, self._sightings, self._has_several = question, sightings, len(sightings.photos) > 1
        self._asked = thing_question(question.text)
        self._may_deny = is_all_seen and not question.wants_print
        self._denied: Missing | None = None  # set with `_missing`

    def direct(self) -> Printed | None:
        """The answer, if the language model need not write one."""
        if self._missing and (denied := self._denied):
            return Printed(self._doubt(denied), confidence=denied.confidence)
        if not self._asked or self._asked.kind != "count" or self._missing:
            return None
        if self._tally and self._tally.evidence:
            return self._tally.answer() if self._tally.is_what_was_asked else None
        thing = named(self._asked.thing).noun
        is_whole = not re.match(r"(?:and|or|of|have)\b", self._asked.condition)  # "cats and dogs", "rows of seats"
        if is_whole and is_known(thing) and not is_abstract(thing) and self._may_miss(thing):
            missing = self._sightings.missing(thing)
            return Printed("0", confidence=missing.confidence) if missing and missing.is_sure else None
        return None

    @property
    def has_reasons(self) -> bool:
        """Whether the answer will be judged by more than the model's own odds."""
        return bool(self._missing or self._tally)

    def start(self) -> None:
        """What is asked of the language model comes ahead of its answer, which then stays in the KV cache."""
        _ = self._missing

    def finish(self) -> None:
        """The rest of the looking, which the answer's first word need not wait for. The pixels are then let go."""
        _ = self._missing, self._seen, self._tally
        self._sightings.photos = ()

    def applied(self, answer: Answer) -> Answer:
        """The language model's answer, with evidence and doubts. It comes after `finish`."""
        if not answer.text:
            return answer
        if self._tally:
            doubt = self._tally.doubt(answer.text)
            is_confirmed = not doubt and self._tally.is_sure
            answer = _with(_confirmed(answer) if is_confirmed else answer, [doubt], Seen(evidence=self._tally.evidence))
        elif self._asked and self._asked.kind == "presence":
            answer = self._with_presence(answer, self._asked)
        else:
            answer = _with(answer, [], self._seen)
        return _with(answer, [self._doubt(each) for each in self._missing], Seen())

    @cached_property
    def _missing(self) -> list[Missing]:
        """Of what is taken for granted, up to the first that is surely not there."""
        missing = []
        counted = self._asked.thing if self._asked and self._asked.kind == "count" else ""
        for premise in premises_of(self._question.text, is_known):
            if counted.endswith(premise.thing):  # the answer to "Count the dogs" may be 0
                continue
            if self._may_miss(premise.thing) and (found := self._look_for(premise)):
                missing.append(found)
                if found.is_sure and premise.may_be_denied:
                    self._denied = found
                    break
        return missing

    def _may_miss(self, thing: str) -> bool:
        """Print may name the thing; or make a screenshot, whose buttons the model does not know as such."""
        if not self._may_deny:
            return False
        for photo in self._sightings.photos:
            if set(terms_of(thing)) & set(terms_of(photo.text)):
                return False
            if is_page(photo.picture) and not named(thing).labels:
                return False
            if amount_in(photo.picture) != "none" and thing.split()[-1].removesuffix("s") in ON_SCREENS:
                return False
        return True

    def _look_for(self, premise: Premise) -> Missing | None:
        if not (whole := self._sightings.missing(premise.thing, premise.is_main)):
            return None
        for other in premise.others:
            if not (instead := self._sightings.missing(other)):
                return None
            whole = replace(whole, is_sure=whole.is_sure and instead.is_sure)
        if not premise.part:
            return whole
        if part := self._sightings.missing(premise.part, premise.is_main):
            return replace(whole, is_sure=whole.is_sure and part.is_sure)
        return replace(whole, is_sure=False) if whole.is_sure else None

    def _doubt(self, missing: Missing) -> str:
        if not missing.is_sure:
            return _not_made_out(missing.thing)
        if self._has_several:
            return for_later("I see no {thing} in these pictures.", thing=missing.thing)
        return for_later("I see no {thing} in this picture.", thing=missing.thing)

    @cached_property
    def _tally(self) -> Tally | None:
        return tally(self._asked, self._sightings) if self._asked and self._asked.kind == "count" else None

    @cached_property
    def _seen(self) -> Seen:
        """Of the thing whose presence or place is asked."""
        if not self._asked or self._asked.kind == "count" or not self._sightings.can_detect(self._asked.thing):
            return Seen()
        return self._sightings.seen(self._asked.thing, newest=self._asked.kind == "presence")

    def _with_presence(self, answer: Answer, asked: ThingQuestion) -> Answer:
        seen, is_exact = self._seen, not asked.condition and named(asked.thing).is_exact
        is_found = is_exact and bool(seen.evidence)
        is_alone = not re.match(r"or\b", asked.condition)
        if _NO.match(answer.text):
            if is_found:
                return _with(answer, [tr("The detector does find “{thing}”.", thing=asked.thing)], seen)
            return _confirmed(answer) if seen.is_absent and is_alone else answer
        if _YES.match(answer.text) and seen.is_absent and is_alone:
            return _with(answer, [_not_made_out(asked.thing)], seen)
        return _with(_confirmed(answer) if is_found else answer, [], seen)


def _not_made_out(thing: str) -> str:
    return tr("I could not make out “{thing}”, so the answer may be invented.", thing=thing)


def _with(answer: Answer, doubts: Iterable[str], seen: Seen) -> Answer:
    """A doubt with a reason takes the place of the model's own."""
    reasons = tuple(filter(None, doubts))
    own = _without_unsure(answer.doubts) if reasons else answer.doubts
    return replace(answer, evidence=(*answer.evidence, *seen.evidence), doubts=tuple(dict.fromkeys((*reasons, *own))))


def _confirmed(answer: Answer) -> Answer:
    """Where the detector agrees, the model's own doubt does not count."""
    doubts = _without_unsure(answer.doubts)
    return replace(answer, doubts=doubts, doubtful_spans=answer.doubtful_spans if doubts else ())


def _without_unsure(doubts: Sequence[str]) -> tuple[str, ...]:
    return tuple(doubt for doubt in doubts if doubt is not UNSURE)
