"""Side questions to the language model, which the person does not see.

It plays along with a question that takes a thing for granted, but is good at saying whether that thing is there.
"""

import math
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace

from desktop_vlm.api.request import Options, make_query
from desktop_vlm.cancel import Cancel
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.engine.messages import Token, View
from desktop_vlm.families.registry import open_family
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.pipelines.answers.confidence import judge
from desktop_vlm.pipelines.answers.memory import Memory
from desktop_vlm.pipelines.answers.questions import Question, terms_of
from desktop_vlm.pipelines.answers.second_opinion import BRIEFLY, Opinion
from desktop_vlm.pipelines.answers.sightings import SEEN
from desktop_vlm.types import Message
from desktop_vlm.worker.supervisor import Supervisor

Conversation = tuple[Sequence[Message[Picture]], Mapping[str, View]]

# Without the second line, half of the odds go to the beginnings of sentences.
_WORDING = "{} in the picture?\nAnswer yes or no."
_BRIEF_TOKENS = 12


class Prober:
    """Each costs little, as the KV cache holds the picture already."""

    def __init__(self, supervisor: Supervisor, options: Options, cancel: Cancel, memory: Memory) -> None:
        self._supervisor, self._cancel, self._memory = supervisor, cancel, memory
        self._options = options

    @property
    def knows_only_english(self) -> bool:
        settings = self._supervisor.selector.bundle.settings
        return self._memory.recall("language", lambda: open_family(settings).knows_only_english)

    def chance(
        self, thing: str, photos: Sequence[tuple[Picture, View]], conversation: Conversation | None = None
    ) -> float | None:
        """That it is in any of these photos. None if the model says neither yes nor no.

        To ask about a photo alone drops the rest of a conversation from the KV cache, so a yes within that is taken
        first; but not if the thing was named there, as the model would only repeat itself.
        """

        def ask() -> float | None:
            if conversation and not _is_named(thing, conversation[0][:-1]):
                within = self._ask(thing, *conversation)
                if within is not None and within >= SEEN:
                    return within
            chances = []
            for picture, view in reversed(photos):
                if (alone := self._ask(thing, [Message("user", "", [picture])], {picture.key: view})) is None:
                    return None
                chances.append(alone)
                if alone >= SEEN:
                    break
            return max(chances, default=None)

        return self._memory.recall((thing, self._options.detail, *(picture.key for picture, _ in photos)), ask)

    def opinion(self, question: Question, conversation: Conversation) -> Opinion:
        tokens = self._tokens(BRIEFLY.format(question.text), _BRIEF_TOKENS, *conversation)
        text = "".join(token.text for token in tokens)
        return Opinion(text, judge(question, text, tokens).odds)

    def _ask(self, thing: str, messages: Sequence[Message[Picture]], views: Mapping[str, View]) -> float | None:
        token = next(iter(self._tokens(_WORDING.format(_is_there(thing)), 1, messages, views)), None)
        if not token or (word := token.written.strip().lower()) not in ("yes", "no"):
            return None
        odds = math.exp(token.log_probability)
        return odds if word == "yes" else 1 - odds

    def _tokens(
        self, text: str, most: int, messages: Sequence[Message[Picture]], views: Mapping[str, View]
    ) -> list[Token]:
        """Of the answer to `text`, asked in place of the last of these messages."""
        options = replace(self._options, sampling=Sampling(max_tokens=most))
        ask = make_query([*messages[:-1], replace(messages[-1], text=text, style="")], options, views).ask
        with closing(self._supervisor.answer(ask, self._cancel)) as events:
            return [event for event in events if isinstance(event, Token)]


def _is_named(thing: str, messages: Sequence[Message[Picture]]) -> bool:
    return not set(terms_of(thing)).isdisjoint(terms_of(" ".join(message.text for message in messages)))


def _is_there(thing: str) -> str:
    noun = thing.split()[-1]
    if noun in ("people", "men", "women", "children") or (noun.endswith("s") and not noun.endswith(("ss", "us"))):
        return f"Are there any {thing}"
    return f"Is there {'an' if thing[0] in 'aeiou' else 'a'} {thing}"
