"""Reading a request's body, within the limits and without touching the disk."""

import asyncio
from contextlib import suppress
from typing import TypeVar

import msgspec
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive, Scope

from desktop_vlm.files import parse_json
from desktop_vlm.language import tr
from desktop_vlm.server import limits
from desktop_vlm.server.faults import Refusal, too_large
from desktop_vlm.wording import size

T = TypeVar("T")

_DISCARD_S, _PAUSE_S = 10, 0.5
_IS_READ = "desktop_vlm.is_read"


async def read_body(request: Request) -> bytes:
    if int(request.headers.get("content-length", 0)) > limits.MOST_BYTES:
        raise _too_many_bytes()
    body = bytearray()
    while not request.scope.get(_IS_READ):
        try:
            async with asyncio.timeout(limits.SILENCE_S):
                message = await request.receive()
        except TimeoutError:
            raise Refusal(tr("The request stopped arriving. Send it again."), 408, "timeout") from None
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        body += message.get("body", b"")
        request.scope[_IS_READ] = not message.get("more_body")
        if len(body) > limits.MOST_BYTES:
            raise _too_many_bytes()
    return bytes(body)


async def discard_body(scope: Scope, receive: Receive) -> None:
    """Before a refusal. A client that is cut off while it sends sees a broken connection, and not the reason."""
    if scope.get(_IS_READ) or "expect" in Headers(scope=scope):
        return
    with suppress(TimeoutError):
        async with asyncio.timeout(_DISCARD_S):
            while (await asyncio.wait_for(receive(), _PAUSE_S)).get("more_body"):
                pass


def parse(body: bytes, kind: type[T]) -> T:
    """JSON, whatever its Content-Type: curl's default is a form's. Fields that `kind` lacks are passed over."""
    if body.count(b",") > limits.MOST_VALUES:
        raise too_large(tr("The request holds more than {count:,} values. Send fewer.", count=limits.MOST_VALUES))
    try:
        document = parse_json(body)
    except ValueError as error:
        raise Refusal(tr("The request cannot be read as JSON ({error}).", error=error), code="invalid_json") from None
    try:
        return msgspec.convert(document, kind, strict=False)
    except (ValueError, OverflowError) as error:
        raise Refusal(tr("The request has a wrong field ({cause}).", cause=str(error)[:300])) from None


def _too_many_bytes() -> Refusal:
    return too_large(
        tr("The request is larger than {size}. Send smaller or fewer files.", size=size(limits.MOST_BYTES))
    )
