"""Why a request fails, and how each protocol says so."""

import sys

from starlette.exceptions import HTTPException
from starlette.responses import Response

from desktop_vlm.errors import Cancelled, Error, PictureError, SoundError, UsageError
from desktop_vlm.language import tr
from desktop_vlm.server.encoding import Json, json_response

_OPENAI_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    429: "rate_limit_error",
    500: "server_error",
    503: "server_error",
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "2"}, 503: {"Retry-After": "5"}}


class Refusal(Error):
    """`code` is for programs, and `field` names the part of the request that is at fault."""

    def __init__(self, message: str, status: int = 400, code: str = "invalid_request", field: str = "") -> None:
        super().__init__(message)
        self.status, self.code, self.field = status, code, field

    def bare(self) -> "Refusal":
        """A copy without the traceback, whose frames would keep the request's pictures in memory."""
        return Refusal(self.notice, self.status, self.code, self.field)

    def document(self, path: str) -> Json:
        """In the form of the protocol that `path` belongs to."""
        if path.startswith("/api/"):
            return {"error": str(self)}
        kind = _OPENAI_TYPES.get(self.status, "invalid_request_error")
        return {"error": {"message": str(self), "type": kind, "param": self.field or None, "code": self.code}}

    def response(self, path: str) -> Response:
        return json_response(self.document(path), self.status, _HEADERS.get(self.status))


def refusal_of(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case HTTPException(status_code=405):
            return Refusal(tr("This address takes another HTTP method, GET or POST."), 405, "method_not_allowed")
        case HTTPException():
            message = tr(
                "There is nothing at this address. Ask at /v1/chat/completions, /v1/audio/transcriptions, /api/chat or "
                "/api/generate."
            )
            return Refusal(message, 404, "unknown_url")
        case Cancelled():
            return Refusal(tr("The server was stopped. Ask again when it is back."), 503, "server_stopped")
        case PictureError():
            return Refusal(str(error), code="invalid_image")
        case SoundError():
            return Refusal(str(error), code="invalid_audio", field="file")
        case Error() if isinstance(error, UsageError) or type(error) is Error:  # as for a question that is too long
            return Refusal(str(error))
        case Error():
            return Refusal(str(error), 503, "model_unavailable")
        case MemoryError():
            return Refusal(tr("There is not enough memory. Close other programs."), 503, "out_of_memory")
    sys.excepthook(type(error), error, error.__traceback__)
    return Refusal(tr("Something unexpected went wrong. Please report it."), 500, "internal_error")


def too_large(message: str) -> Refusal:
    return Refusal(message, 413, "request_too_large")


def unsupported(field: str) -> Refusal:
    message = tr("This server does not support {field}. Turn that off in the program that asks.", field=field[:80])
    return Refusal(message, code="unsupported_parameter", field=field[:80])
