"""What both protocols share: the model on offer, a question put to it, and the answer with its doubts."""

import os
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from desktop_vlm.api.model import Model
from desktop_vlm.api.request import Options
from desktop_vlm.cancel import Cancel
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.errors import Cancelled, Error
from desktop_vlm.language import tr
from desktop_vlm.models.catalogue import LISTENER
from desktop_vlm.server import ANY_MODEL, limits
from desktop_vlm.server.conversation import tidied, with_pictures
from desktop_vlm.server.encoding import Json
from desktop_vlm.server.faults import Refusal
from desktop_vlm.server.queue import Call
from desktop_vlm.types import Answer, Detail, Message
from desktop_vlm.wording import whole_characters

EXTRA = "desktop_vlm"  # the field for what the protocols have no place for
ANY_OBJECT: Json = {"type": "object"}


@dataclass(frozen=True)
class Offer:
    """What is served now. The window's changes with its settings."""

    model: Model | None
    options: Options = field(default_factory=Options)
    speech_model: str | os.PathLike[str] = LISTENER

    @property
    def name(self) -> str:
        """A person's own model goes by the name of its folder, and not by the path."""
        name = self.model.name if self.model else ""
        return whole_characters(Path(name).name if Path(name).is_absolute() else name)

    def require(self, name: str | None) -> Model:
        """A client's name for a model is only ever compared."""
        if not self.model:
            raise Refusal(tr("No model is loaded. Choose one in Desktop VLM's window."), 503, "model_unavailable")
        if (name or ANY_MODEL).lower().removesuffix(":latest") not in (ANY_MODEL, self.name.lower()):
            message = tr(
                "The model “{name}” was not found. Ask for “{served}”, or “{any}” for whichever is loaded.",
                name=(name or "")[:100],
                served=self.name,
                any=ANY_MODEL,
            )
            raise Refusal(message, 404, "model_not_found", "model")
        return self.model


Offering = Callable[[], Offer]


@dataclass(frozen=True)
class Question:
    model: str | None
    messages: Sequence[Message[str]]  # with pictures in base 64
    sampling: Mapping[str, Any]  # by the names of `Sampling`; None leaves one to the model's publisher
    stop: str | Sequence[str] | None = None
    schema: Json | None = None
    detail: Detail = "auto"
    unused: Sequence[str] = ()  # settings that were given, and have no effect here

    def options(self, usual: Options) -> Options:
        given = {name: value for name, value in self.sampling.items() if value is not None}
        given["max_tokens"] = min(given.get("max_tokens", limits.USUAL_TOKENS), limits.MOST_TOKENS)
        if given.get("top_p") == 0:  # which leaves only the likeliest token
            given |= {"top_p": 1, "temperature": 0}
        if given.get("seed", 0) < 0:  # for a new one each time
            del given["seed"]
        if given.get("top_k", 0) < 0:
            given["top_k"] = 0
        stops = [self.stop] if isinstance(self.stop, str) else self.stop or ()
        given["stop"] = [*filter(None, stops)] if self.schema is None else []  # JSON that is cut short is no JSON
        return replace(
            usual,
            sampling=Sampling.of(given | {"schema": self.schema}),
            detail=usual.detail if self.detail == "auto" else self.detail,
            is_private=True,
            closer_look=tr("Use high detail, or crop it."),
        )


async def ask(call: Call, offering: Offering, question: Question) -> AsyncIterator[str | Answer]:
    """The text in pieces, and last the whole answer. It has begun by now, so most faults can have their own status."""
    offering().require(question.model)
    ending = "\n\n" + tr("I am not sure of this answer.")  # since clients do not show the extra field
    # They send it back with the next question, and the model would learn to say it.
    messages = tidied([replace(each, text=each.text.removesuffix(ending)) for each in question.messages])

    def work(cancel: Cancel) -> Iterator[str | Answer]:
        model, options = offering().require(question.model), question.options(offering().options)
        try:
            generation = model.generate(with_pictures(messages, cancel), options, cancel)
            yield from generation
            answer = generation.answer()
            if answer.stop == "cancelled":
                raise Cancelled
        except Error:
            if offering().model is not model:
                raise Refusal(tr("The model was changed meanwhile. Ask again."), 503, "model_unavailable") from None
            raise
        if answer.is_doubtful and question.schema is None:
            yield ending
            answer = replace(answer, text=answer.text + ending)
        if question.unused:
            notice = tr("These settings have no effect here: {names}.", names=", ".join(question.unused))
            answer = replace(answer, notices=(*answer.notices, notice))
        yield answer

    results = call.run(work)
    return _starting_with(await anext(results), results)


async def whole(results: AsyncIterator[str | Answer]) -> Answer:
    (answer,) = [each async for each in results if isinstance(each, Answer)]
    return answer


def finish_reason(answer: Answer) -> str:
    return "length" if answer.stop in ("length", "loop") else "stop"


def extra_field(answer: Answer) -> Json:
    """Named as in the command line's `--json`."""
    return {
        EXTRA: {
            "evidence": [asdict(each) for each in answer.evidence],
            "doubts": answer.doubts,
            "doubtful": answer.is_doubtful,
            "notices": answer.notices,
            "boxes": [asdict(box) for box in answer.boxes],
            "confidence": round(answer.confidence, 4),
            "stop": answer.stop,
            "tiles": answer.tiles,
        }
    }


async def _starting_with(first: str | Answer, rest: AsyncIterator[str | Answer]) -> AsyncIterator[str | Answer]:
    yield first
    async for each in rest:
        yield each
