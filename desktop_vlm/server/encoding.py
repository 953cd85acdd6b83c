"""Replies as bytes: whole JSON, lines of JSON, and server-sent events."""

import json
from collections.abc import Mapping
from typing import Any

from starlette.responses import Response

Json = dict[str, Any]


def json_line(document: Json) -> str:
    """In ASCII, since some clients split a stream at any of Unicode's line breaks."""
    return json.dumps(document, separators=(",", ":")) + "\n"


def event(document: Json) -> str:
    return f"data: {json_line(document)}\n"


def json_response(document: Json, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(json_line(document), status, headers, "application/json")
