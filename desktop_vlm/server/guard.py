"""Who may call: programs on this computer, or those that hold the key; and never a web page."""

import base64
import hmac
import ipaddress
import re

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from desktop_vlm.errors import UsageError, require_type
from desktop_vlm.language import tr
from desktop_vlm.server.bodies import discard_body
from desktop_vlm.server.faults import Refusal
from desktop_vlm.server.limits import SHORTEST_KEY

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d+)?")
_FROM_CONTAINERS = ("host.docker.internal", "host.containers.internal")  # no site can register these names


class Guard:
    def __init__(self, app: ASGIApp, key: str) -> None:
        self._app, self._key = app, key.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if refusal := self._refusal(Headers(scope=scope)):
            await discard_body(scope, receive)
            await refusal.response(scope["path"])(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _refusal(self, headers: Headers) -> Refusal | None:
        host = headers.get("host", "").lower()
        name = "".join(found.groups("")) if (found := _HOST.fullmatch(host)) else ""
        own_origin = f"http://{host}" if is_loopback(name) else None
        is_foreign = any(origin.lower() != own_origin for origin in headers.getlist("origin"))
        # A page's plain GET has no Origin, but the browser still says where it comes from.
        if is_foreign or headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            return Refusal(tr("Web pages may not use this server. Call it from a program."), 403, "foreign_origin")
        if self._key:  # which a page that has pointed its own name at this computer does not have
            if hmac.compare_digest(_key_in(headers.get("authorization", "")), self._key):
                return None
            return Refusal(tr("The key is missing or wrong. Give it as the API key."), 401, "invalid_api_key")
        if is_loopback(name) or name in _FROM_CONTAINERS:
            return None
        return Refusal(tr("This server does not answer to that name. Use 127.0.0.1 or localhost."), 403, "foreign_host")


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def require_key(host: str, key: str) -> None:
    require_type("key", key, str, tr("text"))
    if not (key or is_loopback(host)):
        raise UsageError(
            tr(
                "Other computers could reach {host}, so it needs a key. Give one with --key-file or in "
                "DESKTOP_VLM_KEY; in Python, as `key`.",
                host=host,
            )
        )
    if key and not re.fullmatch(rf"[!-~]{{{SHORTEST_KEY},1000}}", key):
        raise UsageError(
            tr("A key is {count} to 1,000 ASCII letters, digits or signs, without spaces.", count=SHORTEST_KEY)
        )


def _key_in(authorization: str) -> bytes:
    """A client that has no field for a key can give it as the password in its address."""
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() == "basic":
        try:
            return base64.b64decode(value).partition(b":")[2]
        except ValueError:
            return b""
    return value.strip().encode() if scheme.lower() == "bearer" else b""
