"""Ollama's protocol: what it says of its models, chat and generate."""

import hashlib
import time
from collections.abc import AsyncIterator, Callable
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from msgspec import Struct
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from desktop_vlm.api.model import Model
from desktop_vlm.language import tr
from desktop_vlm.server import answering
from desktop_vlm.server.answering import ANY_OBJECT, EXTRA, Offering, Question, extra_field, finish_reason
from desktop_vlm.server.bodies import parse
from desktop_vlm.server.conversation import role_of
from desktop_vlm.server.encoding import Json, json_line, json_response
from desktop_vlm.server.faults import Refusal, unsupported
from desktop_vlm.server.queue import Call
from desktop_vlm.types import Answer, Message
from desktop_vlm.version import VERSION

_PROTOCOL = "0.12.0"  # clients decide by Ollama's version what they may send, such as a schema
_CAPABILITIES = ("completion", "vision")
_UNUSED = ("min_p", "typical_p", "mirostat", "frequency_penalty")


class _Options(Struct):
    num_predict: int | None = None
    temperature: float | None = None
    top_p: float | None = None
    top_k: int | None = None
    seed: int | None = None
    repeat_penalty: float | None = None
    presence_penalty: float | None = None
    stop: str | list[str] | None = None
    min_p: Any = None
    typical_p: Any = None
    mirostat: Any = None
    frequency_penalty: Any = None


class _Named(Struct):
    model: str | None = None
    name: str | None = None  # its older name


class _Asking(Struct):
    model: str | None = None
    stream: bool | None = None
    format: Json | Literal["", "json"] | None = None
    options: _Options | None = None
    think: Any = None
    logprobs: Any = None

    def question(self, messages: list[Message[str]], **unused: object) -> Question:
        if self.logprobs:
            raise unsupported("logprobs")
        options = self.options or _Options()
        sampling = {
            "max_tokens": max(options.num_predict or 0, 0) or None,  # below 1, it asks for no limit
            "temperature": options.temperature,
            "top_p": options.top_p,
            "top_k": options.top_k,
            "seed": options.seed,
            "repetition_penalty": options.repeat_penalty or None,
            "presence_penalty": options.presence_penalty,
        }
        schema = ANY_OBJECT if self.format in ("json", {}) else self.format if isinstance(self.format, dict) else None
        unused |= {"think": self.think} | {name: getattr(options, name) for name in _UNUSED}
        return Question(self.model, messages, sampling, options.stop, schema, unused=[*filter(unused.get, unused)])


class _Message(Struct):
    role: str
    content: str | None = None
    images: list[str] | None = None


class _Chat(_Asking):
    messages: list[_Message] | None = None
    tools: Any = None


class _Generate(_Asking):
    prompt: str | None = None
    system: str | None = None
    images: list[str] | None = None
    suffix: Any = None
    raw: Any = None
    template: Any = None
    context: Any = None


class Ollama:
    def __init__(self, offering: Offering) -> None:
        self._offering, self._started = offering, _now()

    async def version(self, _: Request) -> Response:
        return json_response({"version": _PROTOCOL, EXTRA: {"version": VERSION}})

    async def tags(self, _: Request) -> Response:
        return self._listing(modified_at=self._started, capabilities=_CAPABILITIES)

    async def running(self, _: Request) -> Response:
        """It is served for as long as the server runs."""
        return self._listing(expires_at=_now(timedelta(days=365)), size_vram=0)

    async def show(self, call: Call) -> Response:
        named = parse(call.body, _Named)
        details = _details(self._offering().require(named.model or named.name))
        texts = dict.fromkeys(("modelfile", "parameters", "template"), "")
        about = {"details": details, "model_info": {"general.basename": self._offering().name}}
        return json_response(texts | about | {"capabilities": _CAPABILITIES, "modified_at": self._started})

    async def pull(self, call: Call) -> Response:
        """Some clients begin by pulling the model that they were told to use."""
        named = parse(call.body, _Named)
        try:
            self._offering().require(named.model or named.name)
        except Refusal as refusal:
            message = tr("This server downloads nothing for a client. {cause}", cause=refusal.notice)
            raise Refusal(message, refusal.status) from None
        return json_response({"status": "success"})

    async def chat(self, call: Call) -> Response:
        chat = parse(call.body, _Chat)
        if chat.tools:
            raise unsupported("tools")
        messages = [Message(role_of(each.role), each.content or "", each.images or ()) for each in chat.messages or ()]
        question = chat.question(messages)
        return await self._reply(call, chat, question, lambda text: {"message": {"role": "assistant", "content": text}})

    async def generate(self, call: Call) -> Response:
        asked = parse(call.body, _Generate)
        if asked.suffix:
            raise unsupported("suffix")
        messages = [Message[str]("system", asked.system or ""), Message("user", asked.prompt or "", asked.images or ())]
        messages = messages if asked.prompt or asked.images else []
        question = asked.question(messages, raw=asked.raw, template=asked.template, context=asked.context)
        return await self._reply(call, asked, question, lambda text: {"response": text})

    async def _reply(self, call: Call, asked: _Asking, question: Question, holding: Callable[[str], Json]) -> Response:
        offer, start = self._offering(), time.perf_counter()
        offer.require(asked.model)

        def part(text: str, **fields: object) -> Json:
            return {"model": asked.model or offer.name, "created_at": _now(), **holding(text), "done": False} | fields

        def last(text: str, answer: Answer) -> Json:
            ending = part(text, done=True, done_reason=finish_reason(answer))
            return ending | _metrics(answer, time.perf_counter() - start) | extra_field(answer)

        async def lines(results: AsyncIterator[str | Answer]) -> AsyncIterator[str]:
            try:
                async for result in results:
                    yield json_line(part(result) if isinstance(result, str) else last("", result))
            except Refusal as refusal:
                yield json_line(refusal.document("/api/"))

        if not question.messages:  # which asks only that the model be loaded
            return json_response(part("", done=True, done_reason="load"))
        results = await answering.ask(call, self._offering, question)
        if asked.stream is not False:
            return StreamingResponse(lines(results), media_type="application/x-ndjson")
        answer = await answering.whole(results)
        return json_response(last(answer.text, answer))

    def _listing(self, **fields: object) -> Response:
        offer = self._offering()
        if not offer.model:
            return json_response({"models": []})
        name = f"{offer.name}:latest"
        about = {"size": offer.model.size, "digest": hashlib.sha256(name.encode()).hexdigest()}
        return json_response(
            {"models": [{"name": name, "model": name, "details": _details(offer.model)} | about | fields]}
        )


def _details(model: Model) -> Json:
    unknown = dict.fromkeys(("parent_model", "format", "family", "parameter_size"), "")
    return unknown | {"families": [], "quantization_level": model.precision}


def _metrics(answer: Answer, seconds: float) -> Json:
    """Clients divide by these durations, so none is 0."""
    writing_s = answer.new_tokens / answer.tokens_per_s if answer.tokens_per_s else 0
    durations = {"total": seconds, "load": 0, "prompt_eval": answer.first_token_s, "eval": writing_s}
    counts = {"prompt_eval_count": answer.prompt_tokens, "eval_count": answer.new_tokens}
    return counts | {f"{name}_duration": max(1, round(each * 1e9)) for name, each in durations.items()}


def _now(ahead: timedelta = timedelta()) -> str:
    return (datetime.now(UTC) + ahead).isoformat().replace("+00:00", "Z")
