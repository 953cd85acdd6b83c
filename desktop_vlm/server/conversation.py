"""From a client's messages, as either protocol gives them, to those that the model takes."""

import base64
import math
import re
import threading
from collections.abc import Sequence
from itertools import groupby

from desktop_vlm.cancel import Cancel
from desktop_vlm.documents.loader import open_document
from desktop_vlm.errors import PictureError
from desktop_vlm.language import tr
from desktop_vlm.pictures.formats import HEAD_BYTES, format_of
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.server import limits
from desktop_vlm.server.faults import Refusal, too_large, unsupported
from desktop_vlm.types import Message, Role

_ROLES: dict[str, Role] = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}
_DATA_URL = re.compile(r"\s*data:[^,]{0,200},", re.IGNORECASE)
_URL_SAFE = bytes.maketrans(b"-_", b"+/")
_UNASKED = "Describe this image."  # for a picture that comes without a question

_decoding = threading.Lock()  # one picture at a time, as the largest takes a gigabyte while it is read


def role_of(name: str) -> Role:
    if name.lower() in ("tool", "function"):
        raise unsupported("tools")
    if name.lower() not in _ROLES:
        raise Refusal(tr("A role is system, user or assistant, not “{name}”.", name=name[:40]), field="messages")
    return _ROLES[name.lower()]


def tidied(messages: Sequence[Message[str]]) -> list[Message[str]]:
    """Within the limits, with all that the system says first, and with neighbours of one role joined."""
    if len(messages) > (most := limits.MOST_MESSAGES):
        raise too_large(tr("The request has more than {most:,} messages. Start a new conversation.", most=most))
    if sum(len(each.text) for each in messages) > (most := limits.MOST_CHARACTERS):
        raise too_large(tr("The messages have more than {most:,} characters. Send less text.", most=most))
    if sum(len(each.pictures) for each in messages) > (most := limits.MOST_PICTURES):
        raise too_large(tr("The messages have more than {most} pictures. Send fewer.", most=most))
    said = [each for each in messages if each.text.strip() or each.pictures or each.role == "user"]
    joined = []
    for role, group in groupby(sorted(said, key=lambda each: each.role != "system"), lambda each: each.role):
        run = list(group)
        text = "\n\n".join(each.text for each in run if each.text.strip())
        pictures = [picture for each in run for picture in each.pictures]
        joined.append(Message(role, text or (_UNASKED if pictures else ""), pictures))
    return joined


def with_pictures(messages: Sequence[Message[str]], cancel: Cancel) -> list[Message[Picture]]:
    """Only bytes reach the loader, so no text of a client's is ever taken for a path."""
    opened: list[Picture] = []
    result = []
    for message in messages:
        for encoded in message.pictures:
            name = tr("Picture {number}", number=len(opened) + 1)
            with _decoding:
                cancel.check()
                opened.append(open_document(_content(encoded, name), name, cancel=cancel))
            if sum(math.prod(each.image.size) for each in opened) > limits.MOST_PIXELS:
                most = limits.MOST_PIXELS // 10**6
                raise too_large(
                    tr("The pictures have more than {most} megapixels in all. Send smaller ones.", most=most)
                )
        result.append(Message(message.role, message.text, opened[len(opened) - len(message.pictures) :]))
    return result


def _content(encoded: str, name: str) -> bytes:
    """A data URL's stated type is not looked at, since clients get it wrong."""
    try:
        letters = encoded[found.end() if (found := _DATA_URL.match(encoded)) else 0 :].encode("ascii")
        letters = letters.translate(_URL_SAFE, b" \t\r\n").rstrip(b"=")
        content = base64.b64decode(letters + b"=" * (-len(letters) % 4), validate=True)
    except ValueError:
        raise PictureError(
            tr(
                "{name} is not in base 64. Send the picture itself: links are never fetched, nor files opened.",
                name=name,
            )
        ) from None
    if format_of(content[:HEAD_BYTES], "") == "SVG":  # a small one can take any time to draw, and cannot be stopped
        raise PictureError(tr("{name} is an SVG drawing, which the server does not take. Send it as a PNG.", name=name))
    return content
