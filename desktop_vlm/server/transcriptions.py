"""OpenAI's protocol for speech to text."""

import html
from collections.abc import AsyncGenerator, Iterator

from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.responses import PlainTextResponse, Response

from desktop_vlm.api.transcribe import transcribe
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import NothingHeard
from desktop_vlm.language import tr
from desktop_vlm.server import limits
from desktop_vlm.server.answering import Offering
from desktop_vlm.server.encoding import event, json_response
from desktop_vlm.server.faults import Refusal, unsupported
from desktop_vlm.server.queue import Call
from desktop_vlm.sound.speech import Transcript

_FORMATS = ("json", "text", "verbose_json", "srt", "vtt")


class _InMemory(MultiPartParser):
    spool_max_size = limits.MOST_BYTES  # Starlette would put a file of more than a megabyte on the disk


async def transcriptions(offering: Offering, call: Call) -> Response:
    """Any name of a model will do, as clients offer only OpenAI's. Silence gives no text."""
    form = await _form(call)
    try:
        if not isinstance(file := form.get("file"), UploadFile):
            raise Refusal(tr("The request has no recording. Send one as the form's file."), field="file")
        recording = await file.read()
    finally:
        await form.close()
    if (kind := str(form.get("response_format") or "json")) not in _FORMATS:
        raise unsupported(f"response_format={kind}")
    if "word" in form.getlist("timestamp_granularities[]"):
        raise unsupported("timestamp_granularities=word")

    def work(cancel: Cancel) -> Iterator[Transcript]:
        try:
            yield transcribe(recording, model=offering().speech_model, download=False, cancel=cancel)
        except NothingHeard:
            yield Transcript("")

    (heard,) = [each async for each in call.run(work)]
    if str(form.get("stream")).lower() == "true":
        events = (
            {"type": "transcript.text.delta", "delta": heard.text},
            {"type": "transcript.text.done", "text": heard.text},
        )
        return Response("".join(map(event, events)), media_type="text/event-stream")
    return _written(heard, kind)


async def _form(call: Call) -> FormData:
    async def chunks() -> AsyncGenerator[bytes, None]:
        yield call.body

    try:
        return await _InMemory(call.request.headers, chunks(), max_files=1, max_fields=100).parse()
    except (MultiPartException, LookupError, ValueError):
        raise Refusal(tr("The request is not a form with one file. Send it as multipart/form-data.")) from None


def _written(heard: Transcript, kind: str) -> Response:
    """The model tells no times, so the whole recording is one segment."""
    if kind == "json":
        return json_response({"text": heard.text})
    if kind == "verbose_json":
        segments = [{"id": 0, "start": 0.0, "end": heard.seconds, "text": heard.text}] if heard.text else []
        about = {"task": "transcribe", "language": heard.language, "duration": heard.seconds}
        return json_response(about | {"text": heard.text, "segments": segments})
    if kind == "text":
        return PlainTextResponse(heard.text + "\n")
    minutes, milliseconds = divmod(round(heard.seconds * 1000), 60_000)
    times = f"00:00:00.000 --> 00:{minutes:02}:{milliseconds / 1000:06.3f}"
    if kind == "srt":
        return PlainTextResponse(f"1\n{times.replace('.', ',')}\n{heard.text}\n\n" if heard.text else "")
    return PlainTextResponse("WEBVTT\n\n" + (f"{times}\n{html.escape(heard.text, False)}\n\n" if heard.text else ""))
