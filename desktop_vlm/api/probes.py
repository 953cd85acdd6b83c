"""Asking the language model whether a thing is in a picture. It is good at that, though it plays along with a question
that takes the thing for granted."""

import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from desktop_vlm.api.request import Options, make_query
from desktop_vlm.cancel import Cancel
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.engine.messages import Token, View
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.pipelines.answers.memory import Memory
from desktop_vlm.types import Message
from desktop_vlm.worker.supervisor import Supervisor

# Without the second line, half of the odds go to the beginnings of sentences.
_WORDING = "{} in the picture?\nAnswer yes or no."


class Prober:
    """Each probe is one token, written after a picture that the KV cache holds already."""

    def __init__(self, supervisor: Supervisor, options: Options, cancel: Cancel, memory: Memory) -> None:
        self._supervisor, self._cancel, self._memory = supervisor, cancel, memory
        self._options = replace(options, sampling=Sampling(max_tokens=1))

    def chance(self, thing: str, picture: Picture, view: View) -> float | None:
        """That the answer is yes. None if the model says neither yes nor no."""
        key = (picture.key, self._options.detail, view, thing)
        return self._memory.recall(
            key, lambda: self.chance_in(thing, [Message("user", "", [picture])], {picture.key: view})
        )

    def chance_in(self, thing: str, messages: Sequence[Message[Picture]], views: dict[str, View]) -> float | None:
        """Asked in place of the last of these messages."""
        asked = replace(messages[-1], text=_WORDING.format(_is_there(thing)), style="")
        ask = make_query([*messages[:-1], asked], self._options, views).ask
        with closing(self._supervisor.answer(ask, self._cancel)) as events:
            token = next((event for event in events if isinstance(event, Token)), None)
        if not token or (word := token.written.strip().lower()) not in ("yes", "no"):
            return None
        odds = math.exp(token.log_probability)
        return odds if word == "yes" else 1 - odds


def _is_there(thing: str) -> str:
    noun = thing.split()[-1]
    if noun in ("people", "men", "women", "children") or (noun.endswith("s") and not noun.endswith(("ss", "us"))):
        return f"Are there any {thing}"
    return f"Is there {'an' if thing[0] in 'aeiou' else 'a'} {thing}"
