"""What the sidecar formats share: old bytes go in, and new bytes or a reason to leave the file come out."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from desktop_vlm.errors import Error
from desktop_vlm.folders.captions import merge_keywords, split_keywords
from desktop_vlm.history.splices import Splice
from desktop_vlm.language import tr
from desktop_vlm.wording import whole_characters

Existing = Literal["skip", "append", "replace"]

Reason = Callable[[object], str]  # gives the message, from the file's name

_CONTROLS = re.compile("[\0-\x08\x0e-\x1f\x7f\ufeff\ufffe\uffff]")


class SidecarError(Error):
    """A sidecar cannot be understood, and so must be left alone."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason(tr("The file")))
        self.reason = reason


@dataclass(frozen=True)
class Edit:
    """`data` is the whole new file. If it is None, `reason` says why."""

    data: bytes | None
    reason: Reason | None = None
    before: str = ""  # the file's text, for a preview
    after: str = ""
    is_fault: bool = False  # as opposed to a file that is kept on purpose
    splices: tuple[Splice, ...] = ()  # which make `data` of the old file, where that is too large to keep a copy of

    @classmethod
    def fault(cls, reason: Reason) -> "Edit":
        return cls(None, reason, is_fault=True)


def plain(text: str) -> str:
    """Text that every format can hold: line feeds for line ends, and no control characters."""
    if text.isprintable():  # as nearly all is
        return text.strip()
    return _CONTROLS.sub("", re.sub("\r\n?|[\v\f]", "\n", whole_characters(text))).strip()


def combine(old: str, new: str, existing: Existing, tags: bool = False, trigger: str = "") -> str:
    """Appending what is there already changes nothing, so a repeated job does not repeat itself.

    A `trigger` that `new` begins with comes first in the whole, since trainers keep only the first tags in place.
    """
    if not old or not new:
        return old or new
    if existing != "append":
        return new if existing == "replace" else old
    trigger = ", ".join(split_keywords(trigger)) if tags else trigger.strip(" ,")
    leading = re.compile(rf"{re.escape(trigger)} *(?:, *|\Z)")
    if trigger and (found := leading.match(new)):
        new = new[found.end() :]
        if not leading.match(old):
            for word in split_keywords(trigger) if tags else ():
                old = re.sub(rf"(?:\A|,) *{re.escape(word)} *(?=,|\Z)", "", old)
            old = f"{trigger}, {old.lstrip(', ')}".removesuffix(", ")
    return _appended(old, new, tags) if new else old


def _appended(old: str, new: str, tags: bool) -> str:
    if tags:
        known = merge_keywords(split_keywords(old))
        added = merge_keywords(known, split_keywords(new))[len(known) :]
        return ", ".join([old.rstrip(", "), *added]) if added else old
    # One line, since training tools read only a file's first line, or pick one at random.
    if re.search(rf"(^|\n|[.,;:!?…。] ){re.escape(new)}($|[\r\n]|,| (?<=[.!?…。] ))", old):
        return old
    return f"{old} {new}" if old[-1] in ".,;:!?…。" else f"{old}, {new}"


def why_unchanged(old: str, new: str, existing: Existing) -> Reason | None:
    """None if the file says this already."""
    return nothing if not new else kept if existing == "skip" and old != new else None


def kept(file: object) -> str:
    return tr("{file} already has text, which was kept.", file=file)


def changed_meanwhile(file: object) -> str:
    return tr(
        "{file} has changed since its text was read, and was kept. Select its picture to see both texts, and choose.",
        file=file,
    )


def nothing(file: object) -> str:
    return tr("{file} has nothing to receive: the caption is empty.", file=file)
