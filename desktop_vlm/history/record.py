"""A conversation as it is kept and exported."""

import json
import secrets
import time
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from desktop_vlm.language import notice_from_json, notice_to_json, tr, translated, trn
from desktop_vlm.types import Box, Detail


@dataclass(frozen=True)
class StoredPicture:
    key: str  # of the picture, and so of its copy and its features
    name: str
    full_size: tuple[int, int]


@dataclass(frozen=True)
class Pictures:
    seen: tuple[StoredPicture, ...]
    is_alone: bool = False  # a page or a region: from here on the model sees nothing that came before


@dataclass(frozen=True)
class Reply:
    text: str = ""
    stop: str = ""  # as in `Answer`; empty if it never came to an end
    fault: str = ""  # this, the notices and a blank picture's text are stored as codes and values
    notices: tuple[str, ...] = ()
    confidence: float = 0.0
    is_doubtful: bool = False
    doubtful_spans: tuple[tuple[int, int], ...] = ()
    boxes: tuple[Box, ...] = ()
    model: str = ""
    device: str = ""
    first_token_s: float = 0.0
    tokens_per_s: float = 0.0

    @property
    def remarks(self) -> tuple[str, ...]:
        if self.stop or self.fault:
            return tuple(map(translated, self.notices))
        return (tr("This answer was not finished.") if self.text else tr("This question was not answered."),)

    def asides(self, most_words: int | None = None) -> list[str]:
        """All that is said beside the answer."""
        return [each for each in (self.doubt(most_words), *self.remarks, translated(self.fault)) if each]

    def doubt(self, most_words: int | None = None) -> str:
        """In words, for those who cannot see the marks."""
        sentences = [tr("Doubtful answer: check it against the picture.")] if self.is_doubtful else []
        if unsure := list(dict.fromkeys(self.text[start:end] for start, end in self.doubtful_spans)):
            words = ", ".join(tr("“{word}”", word=word) for word in unsure[:most_words])
            if more := len(unsure) - len(unsure[:most_words]):
                sentences.append(
                    trn("Unsure of {words} and {count} more.", "Unsure of {words} and {count} more.", more, words=words)
                )
            else:
                sentences.append(tr("Unsure of {words}.", words=words))
        return " ".join(sentences)


@dataclass(frozen=True)
class Turn:
    question: str
    reply: Reply = Reply()
    style: str = ""  # of the one-click action that asked it
    about: tuple[str, ...] = ()  # the keys of the pictures that an action was asked about, apart from all else
    is_reworded: bool = False  # an action's question that the person has edited

    @property
    def is_literal(self) -> bool:
        """Text that was read from a picture is never taken for Markdown."""
        return self.style == "text"


@dataclass(frozen=True)
class ModelChange:
    """Another model took over."""

    model: str

    def __str__(self) -> str:
        return tr("{model} starts here. It sees the same pictures, and none of the answers above.", model=self.model)


Entry = Pictures | Turn | ModelChange
_KINDS = {Pictures: "pictures", Turn: "turn", ModelChange: "restart"}


@dataclass(frozen=True)
class Record:
    entries: tuple[Entry, ...] = ()
    detail: Detail | None = None  # once a closer look has set it
    glimpsed: tuple[str, ...] = ()  # keys of pages that were only leafed through, whose features go with it too
    token: str = field(default_factory=lambda: secrets.token_hex(8))
    created: float = field(default_factory=time.time)

    @property
    def pictures(self) -> list[StoredPicture]:
        return [seen for entry in self.entries if isinstance(entry, Pictures) for seen in entry.seen]

    @property
    def turns(self) -> list[Turn]:
        return [entry for entry in self.entries if isinstance(entry, Turn)]

    def to_json(self) -> str:
        entries = list(map(_stored, self.entries))
        return json.dumps({"detail": self.detail, "glimpsed": self.glimpsed, "entries": entries})

    @classmethod
    def from_json(cls, text: str, token: str, created: float) -> "Record":
        document = json.loads(text)
        entries = tuple(map(_entry, document["entries"]))
        return cls(entries, document["detail"], tuple(document["glimpsed"]), token, created)


def _stored(entry: Entry) -> dict[str, Any]:
    stored: dict[str, Any] = {"kind": _KINDS[type(entry)], **asdict(entry)}
    if isinstance(entry, Turn):
        stored["reply"] |= {name: notice_to_json(getattr(entry.reply, name)) for name in ("text", "fault")}
        stored["reply"]["notices"] = list(map(notice_to_json, entry.reply.notices))
    return stored


def _entry(stored: dict[str, Any]) -> Entry:
    if stored["kind"] == _KINDS[Pictures]:
        seen = tuple(StoredPicture(each["key"], each["name"], tuple(each["full_size"])) for each in stored["seen"])
        return Pictures(seen, stored["is_alone"])
    if stored["kind"] == _KINDS[ModelChange]:
        return ModelChange(stored["model"])
    reply = {each.name: notice_from_json(stored["reply"].get(each.name, each.default)) for each in fields(Reply)}
    reply["notices"] = tuple(map(notice_from_json, reply["notices"]))
    reply["doubtful_spans"] = tuple(map(tuple, reply["doubtful_spans"]))
    reply["boxes"] = tuple(Box(**box) for box in reply["boxes"])
    return Turn(
        stored["question"], Reply(**reply), stored["style"], tuple(stored["about"]), stored.get("is_reworded", False)
    )
