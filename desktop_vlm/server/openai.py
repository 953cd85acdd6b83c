"""OpenAI's protocol: the list of models, and chat completions."""

import secrets
import time
from collections.abc import AsyncIterator
from typing import Any, Literal

from msgspec import Struct
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from desktop_vlm.language import tr
from desktop_vlm.server import ANY_MODEL, answering
from desktop_vlm.server.answering import ANY_OBJECT, Offering, Question, extra_field, finish_reason
from desktop_vlm.server.bodies import parse
from desktop_vlm.server.conversation import role_of
from desktop_vlm.server.encoding import Json, event, json_response
from desktop_vlm.server.faults import Refusal, unsupported
from desktop_vlm.server.queue import Call
from desktop_vlm.types import Answer, Detail, Message

_SAMPLING = ("temperature", "top_p", "top_k", "seed", "repetition_penalty", "presence_penalty")
_UNUSED = ("frequency_penalty", "logit_bias")


class _Image(Struct):
    url: str
    detail: Literal["auto", "low", "high", "original"] | None = None


class _File(Struct):
    file_data: str | None = None


class _Part(Struct):
    type: str
    text: str | None = None
    refusal: str | None = None
    image_url: _Image | str | None = None
    file: _File | None = None

    @property
    def picture(self) -> str | None:
        if self.type in ("text", "refusal"):
            return None
        if self.type == "image_url":
            return self.image_url.url if isinstance(self.image_url, _Image) else self.image_url or ""
        if self.type == "file" and self.file and self.file.file_data is not None:
            return self.file.file_data
        raise unsupported("file_id" if self.type == "file" else self.type)


class _Message(Struct):
    role: str
    content: str | list[_Part] | None = None

    @property
    def parts(self) -> list[_Part]:
        return self.content if isinstance(self.content, list) else [_Part("text", self.content)]

    def converted(self) -> Message[str]:
        text = "\n".join(filter(None, (part.text or part.refusal for part in self.parts)))
        return Message(role_of(self.role), text, [each for part in self.parts if (each := part.picture) is not None])


class _Schema(Struct):
    schema: Json | None = None


class _Format(Struct):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: _Schema | None = None
    schema: Json | None = None  # where clients of llama.cpp put it

    def converted(self) -> Json | None:
        if self.type == "json_schema" and not (self.json_schema or self.schema):
            raise Refusal(tr("response_format has no json_schema."), field="response_format")
        schema = self.json_schema.schema if self.json_schema else self.schema
        return None if self.type == "text" else schema or ANY_OBJECT


class _StreamOptions(Struct):
    include_usage: bool | None = None


class _Chat(Struct):
    messages: list[_Message]
    model: str | None = None
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    max_tokens: int | None = None
    max_completion_tokens: int | None = None
    temperature: float | None = None
    top_p: float | None = None
    top_k: int | None = None  # this and the next are usual among local servers
    repetition_penalty: float | None = None
    presence_penalty: float | None = None
    seed: int | None = None
    stop: str | list[str] | None = None
    response_format: _Format | None = None
    n: int | None = None
    tools: Any = None
    functions: Any = None
    tool_choice: Any = None
    logprobs: Any = None
    audio: Any = None
    frequency_penalty: Any = None
    logit_bias: Any = None

    def question(self) -> Question:
        for name, is_asked_for in (
            ("tools", (self.tools or self.functions) and self.tool_choice != "none"),
            ("n", self.n not in (None, 0, 1)),
            ("logprobs", self.logprobs),
            ("audio", self.audio),
        ):
            if is_asked_for:
                raise unsupported(name)
        length = self.max_tokens if self.max_completion_tokens is None else self.max_completion_tokens
        sampling = {name: getattr(self, name) for name in _SAMPLING}
        return Question(
            self.model,
            [message.converted() for message in self.messages],
            sampling | {"max_tokens": None if length == -1 else length},
            self.stop,
            self.response_format.converted() if self.response_format else None,
            self._detail(),
            [name for name in _UNUSED if getattr(self, name)],
        )

    def _detail(self) -> Detail:
        """One for the whole conversation: the highest that any picture asks for."""
        images = [part.image_url for message in self.messages for part in message.parts if part.image_url]
        wanted = {each.detail if isinstance(each, _Image) else None for each in images}
        return "high" if wanted & {"high", "original"} else "low" if wanted == {"low"} else "auto"


class OpenAi:
    def __init__(self, offering: Offering) -> None:
        self._offering, self._started = offering, int(time.time())

    async def models(self, _: Request) -> Response:
        name = self._offering().name
        return json_response({"object": "list", "data": [self._model(name)] if name else []})

    async def model(self, request: Request) -> Response:
        offer = self._offering()
        offer.require(request.path_params["name"])
        return json_response(self._model(offer.name))

    async def chat(self, call: Call) -> Response:
        chat = parse(call.body, _Chat)
        results = await answering.ask(call, self._offering, chat.question())
        head = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time()), "model": self._offering().name}
        if chat.stream:
            has_usage = bool(chat.stream_options and chat.stream_options.include_usage)
            chunks = _chunks(head | {"object": "chat.completion.chunk"}, results, has_usage)
            return StreamingResponse(chunks, headers={"Cache-Control": "no-store"}, media_type="text/event-stream")
        answer = await answering.whole(results)
        choices = _choices(
            finish_reason(answer), message={"role": "assistant", "content": answer.text, "refusal": None}
        )
        return json_response(head | {"object": "chat.completion"} | choices | _usage(answer) | extra_field(answer))

    def _model(self, name: str) -> Json:
        return {"id": name, "object": "model", "created": self._started, "owned_by": ANY_MODEL}


async def _chunks(head: Json, results: AsyncIterator[str | Answer], has_usage: bool) -> AsyncIterator[str]:
    head = head | {"usage": None} if has_usage else head
    yield event(head | _choices(None, delta={"role": "assistant", "content": ""}))
    try:
        async for result in results:
            if isinstance(result, str):
                yield event(head | _choices(None, delta={"content": result}))
                continue
            yield event(head | _choices(finish_reason(result), delta={}) | extra_field(result))
            if has_usage:
                yield event(head | {"choices": []} | _usage(result))
    except Refusal as refusal:
        yield event(refusal.document("/v1/"))
    yield "data: [DONE]\n\n"  # not translated


def _choices(reason: str | None, **content: Json) -> Json:
    return {"choices": [{"index": 0, **content, "logprobs": None, "finish_reason": reason}]}


def _usage(answer: Answer) -> Json:
    read, written = answer.prompt_tokens, answer.new_tokens
    return {"usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}}
