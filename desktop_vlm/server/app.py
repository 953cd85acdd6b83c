"""The routes, behind the guard."""

from functools import partial

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from desktop_vlm.language import tr
from desktop_vlm.server.answering import Offering
from desktop_vlm.server.bodies import discard_body
from desktop_vlm.server.faults import refusal_of
from desktop_vlm.server.guard import Guard
from desktop_vlm.server.ollama import Ollama
from desktop_vlm.server.openai import OpenAi
from desktop_vlm.server.queue import Queue, Queued
from desktop_vlm.server.transcriptions import transcriptions


def make_app(offering: Offering, queue: Queue, key: str) -> ASGIApp:
    openai, ollama = OpenAi(offering), Ollama(offering)
    listings = {
        "/": _greeting,
        "/v1/models": openai.models,
        "/v1/models/{name:path}": openai.model,
        "/api/version": ollama.version,
        "/api/tags": ollama.tags,
        "/api/ps": ollama.running,
    }
    questions = {
        "/v1/chat/completions": Queued(queue, openai.chat),
        "/v1/audio/transcriptions": Queued(queue, partial(transcriptions, offering)),
        "/api/chat": Queued(queue, ollama.chat),
        "/api/generate": Queued(queue, ollama.generate),
        "/api/show": Queued(queue, ollama.show),
        "/api/pull": Queued(queue, ollama.pull),
    }
    routes = [Route(path, endpoint) for path, endpoint in listings.items()]
    routes += [Route(path, endpoint, methods=["POST"]) for path, endpoint in questions.items()]
    router = Router(routes, redirect_slashes=False)

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        scope["app"] = app  # which makes the router raise its faults, and not word them itself
        scope["path"] = "/" + "/".join(
            filter(None, scope["path"].split("/"))
        )  # an address is often pasted with a slash
        try:
            await router(scope, receive, send)
        except ClientDisconnect:
            pass
        except Exception as error:
            response = refusal_of(error).response(scope["path"])
            response.headers.update((error.headers or {}) if isinstance(error, HTTPException) else {})
            await discard_body(scope, receive)
            await response(scope, receive, send)

    return Guard(app, key)


async def _greeting(_: Request) -> Response:
    return PlainTextResponse(tr("Desktop VLM is running."))
