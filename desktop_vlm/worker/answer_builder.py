"""An answer as it arrives."""

import time

from desktop_vlm.decoding.search import Stop
from desktop_vlm.engine.messages import Planned, Token
from desktop_vlm.language import for_later, tr
from desktop_vlm.worker import doubt
from desktop_vlm.worker.answer import Answer


def shrunk_print(plan: Planned, closer_look: str = "") -> list[str]:
    """The notice, if one is due. `closer_look` says how to get high detail, in place of the usual words."""
    if not plan.has_shrunk_print:
        return []
    shrunk = tr("The picture was shrunk for the model, so small print in it may be misread.")
    closer_look = closer_look or tr("Use high detail, or crop it.")
    cure = closer_look if plan.can_look_closer else tr("Crop it to the part that matters.")
    return [f"{shrunk} {cure}"]


class Draft:
    def __init__(self, question: str, read_s: float) -> None:
        self._question, self._start = question, time.perf_counter() - read_s
        self.plan = Planned("", (), 0, 0, 0, 0)
        self._tokens: list[Token] = []
        self._blank = ""
        self._first_token_s = 0.0

    def take(self, event: Planned | Token) -> None:
        if isinstance(event, Planned):
            self.plan = event
        else:
            self._first_token_s = self._first_token_s or time.perf_counter() - self._start
            self._tokens.append(event)

    @property
    def is_whole(self) -> bool:
        return bool(self._tokens and self._tokens[-1].stop)

    def take_blank(self, colour: str) -> str:
        """In place of the model's answer, which would be a scene of its own invention."""
        self._first_token_s = time.perf_counter() - self._start
        self._blank = for_later(
            "This picture is blank: it is plain {colour}, with nothing in it to describe.", colour=colour
        )
        return self._blank

    def answer(self, model: str, device: str, notices: list[str]) -> Answer:
        tokens, plan = self._tokens, self.plan
        text, seconds = self._blank or "".join(token.text for token in tokens), sum(each.seconds for each in tokens[1:])
        stop: Stop = "blank" if self._blank else (tokens[-1].stop if tokens else None) or "cancelled"
        confidence = 1.0 if self._blank else doubt.confidence(tokens)
        return Answer(
            question=self._question,
            text=text,
            stop=stop,
            confidence=confidence,
            model=model,
            device=plan.device or device,
            tiles=plan.tiles,
            prompt_tokens=len(plan.prompt),
            new_tokens=len(tokens),
            first_token_s=self._first_token_s,
            tokens_per_s=(len(tokens) - 1) / seconds if seconds else 0.0,
            notices=tuple(notices),
            boxes=tokens[-1].boxes if tokens else (),
            is_doubtful=doubt.is_doubtful(text, confidence),
            doubtful_spans=doubt.doubtful_spans(text, tokens),
            _prompt=tuple(plan.prompt),
            _tokens=tuple(token.token for token in tokens),
            _reused=plan.reused,
            _log_probabilities=tuple(token.log_probability for token in tokens),
        )
