"""Choosing the next token."""

import math
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any

from desktop_vlm.decoding.schema import Schema
from desktop_vlm.decoding.stop_texts import clean_stops
from desktop_vlm.errors import UsageError, require_type
from desktop_vlm.graph.deferred import np
from desktop_vlm.graph.weights import Floats
from desktop_vlm.language import tr
from desktop_vlm.wording import one_line

MOST_BEAMS = 32  # each has a KV cache of its own
MOST_CHOICES, LONGEST_CHOICE = 500, 200  # and characters
# The settings that a model's publisher may give.
PUBLISHED = ("temperature", "top_p", "top_k", "repetition_penalty", "presence_penalty", "no_repeat_ngram")


@dataclass(frozen=True)
class Sampling:
    max_tokens: int = 512
    temperature: float = 0.0  # 0 is greedy
    top_p: float = 1.0
    top_k: int = 0  # 0 is no limit
    seed: int | None = None
    beams: int = 1
    length_penalty: float = 1.0  # a beam's score is divided by its length to this power
    repetition_penalty: float = 1.0  # above 1, a token that the answer already has is less likely
    no_repeat_ngram: int = 0  # no run of this many tokens comes twice in the answer; 0 is no limit
    choices: Sequence[str] = ()  # if there are any, the answer is one of them
    whole_sentences: bool = False  # an answer that is cut short ends with its last whole sentence
    stop: Sequence[str] = ()  # the answer ends before the first of these texts
    schema: Any = None  # a JSON schema that the answer fits, as a mapping or its JSON; afterwards a `Schema`
    presence_penalty: float = 0.0  # taken from the logit of each token that the answer already has
    unset: Sequence[str] = ()  # those of `PUBLISHED` that are left to the model's publisher

    def __post_init__(self) -> None:
        for name, kind, low, high, wanted in (
            ("max_tokens", Integral, 1, math.inf, tr("a whole number of 1 or more")),
            ("temperature", Real, 0, 100, tr("a number from 0 (greedy) to 100")),
            ("top_p", Real, math.ulp(0), 1, tr("above 0 and at most 1")),
            ("top_k", Integral, 0, math.inf, tr("a whole number of 0 (no limit) or more")),
            ("seed", Integral, 0, math.inf, tr("a whole number of 0 or more")),
            ("beams", Integral, 1, MOST_BEAMS, tr("a whole number from 1 to {limit}", limit=MOST_BEAMS)),
            ("length_penalty", Real, -10, 10, tr("a number from -10 to 10")),
            ("repetition_penalty", Real, 0.1, 10, tr("a number from 0.1 to 10")),
            ("presence_penalty", Real, -2, 2, tr("a number from -2 to 2")),
            ("no_repeat_ngram", Integral, 0, math.inf, tr("a whole number of 0 (no limit) or more")),
        ):
            value = getattr(self, name)
            if name == "seed" and value is None:
                continue
            is_number: bool = isinstance(value, kind)
            if not (is_number and low <= value <= high):
                raise UsageError(tr("{name} must be {wanted}, not {value!r}.", name=name, wanted=wanted, value=value))
            object.__setattr__(self, name, int(value) if isinstance(value, Integral) else float(value))  # for NumPy
        require_type("whole_sentences", self.whole_sentences, int, tr("True or False"))
        if self.beams > 1 and self.temperature > 0:
            raise UsageError(tr("{name} cannot be used with a temperature. Leave one of them out.", name="beams"))
        object.__setattr__(self, "choices", _clean_choices(self.choices))
        require_type("unset", self.unset, list | tuple, tr("a list of names"))
        for name in self.unset:
            require_one_of("unset", name, PUBLISHED)
        object.__setattr__(self, "unset", tuple(self.unset))
        object.__setattr__(self, "stop", clean_stops(self.stop))
        if self.schema is not None:
            if self.choices:
                raise UsageError(tr("choices cannot be used with a schema. Give them as its enum."))
            object.__setattr__(self, "schema", Schema.of(self.schema))

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Sampling":
        """From a caller's keyword arguments. What they leave out is left to the model's publisher."""
        for name in options:
            require_one_of(tr("An option"), name, [each.name for each in fields(cls)])
        return cls(**{"unset": [name for name in PUBLISHED if name not in options], **options})

    @property
    def is_constrained(self) -> bool:
        return bool(self.choices or self.schema)

    def seeded(self) -> "Sampling":
        """Unless a temperature was asked for, a question gets the same answer each time."""
        return self if self.seed is not None else replace(self, seed=secrets.randbits(63) if self.temperature else 0)

    def without_repeats(self, scores: Floats, answer: Sequence[int]) -> Floats:
        """The prompt is not counted, since an answer may well use the question's words."""
        if self.choices or (self.repetition_penalty == 1 and not (self.presence_penalty or self.no_repeat_ngram)):
            return scores
        said, fresh = list(answer), scores.copy()
        fresh[said] = scores[said] * np.float32(self.repetition_penalty) ** -np.sign(scores[said])
        fresh[said] -= np.float32(self.presence_penalty)
        if self.no_repeat_ngram and not self.schema:  # which may allow nothing but a repeat
            lead = self.no_repeat_ngram - 1
            ending = said[len(said) - lead :]
            fresh[[said[end] for end in range(lead, len(said)) if said[end - lead : end] == ending]] = -np.inf
        return fresh

    def choose(self, logits: Floats, step: int) -> int:
        if self.temperature == 0:
            return int(logits.argmax())
        if 0 < self.top_k < len(logits):  # sorting a large vocabulary takes as long as a step of the model
            best = np.argpartition(-logits, self.top_k)[: self.top_k]
            order = best[np.argsort(-logits[best])]
        else:
            order = np.argsort(-logits)
        shifted = (logits[order] - logits[order[0]]).astype(np.float64)
        mass = np.exp(shifted / max(self.temperature, 1e-30)).cumsum()
        mass = mass[: np.searchsorted(mass, self.top_p * mass[-1]) + 1]
        # The draw depends on the seed and step alone, so an answer resumed in a new process goes on as it would have.
        draw = np.random.default_rng(None if self.seed is None else [self.seed, step]).random()
        return int(order[np.searchsorted(mass, draw * mass[-1])])


def require_one_of(option: str, value: object, allowed: Sequence[str]) -> None:
    if not isinstance(value, str) or value not in allowed:
        names = ", ".join(allowed)
        raise UsageError(tr("{option} must be one of {names}, not {value!r}.", option=option, names=names, value=value))


def _clean_choices(choices: object) -> tuple[str, ...]:
    if choices is None or (isinstance(choices, list | tuple) and not choices):
        return ()
    if not isinstance(choices, list | tuple) or not all(isinstance(each, str) and each.strip() for each in choices):
        raise UsageError(
            tr("choices must be a list of words or phrases, none of them empty, not {choices!r}.", choices=choices)
        )
    distinct = tuple(dict.fromkeys(one_line(each) for each in choices))
    if not 2 <= len(distinct) <= MOST_CHOICES or max(map(len, distinct)) > LONGEST_CHOICE:
        raise UsageError(
            tr(
                "choices must be 2 to {most} different ones, of up to {longest} characters.",
                most=MOST_CHOICES,
                longest=LONGEST_CHOICE,
            )
        )
    return distinct


def log_softmax(logits: Floats) -> Floats:
    shifted: Floats = logits - logits.max()
    shifted -= np.log(np.exp(shifted).sum())
    return shifted
