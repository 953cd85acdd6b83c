"""A conversation as it is kept and exported."""

import json
import secrets
import time
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from desktop_vlm.language import notice_from_json, notice_to_json, tr, translated, trn
from desktop_vlm.pipelines.boxes import place_of
from desktop_vlm.types import UNSURE, Box, Detail, Evidence

_WHOLE = (0.0, 0.0, 1.0, 1.0)


@dataclass(frozen=True)
class Placement:
    """Where a page, a region or a rotated picture lies in what was opened."""

    key: str  # of what was opened
    page: int | None = None  # if that is a document
    area: tuple[float, float, float, float] = _WHOLE  # left, top, right and bottom, in shares of the page
    rotation: int = 0  # clockwise, after it was cut

    @property
    def is_whole(self) -> bool:
        return self.area == _WHOLE


@dataclass(frozen=True)
class StoredDocument:
    key: str  # of the file, and so of its copy
    path: str  # empty if it was pasted
    pages: int
    first: int = 1  # the first page that can be drawn


@dataclass(frozen=True)
class StoredPicture:
    key: str  # of the picture, and so of its copy and its features
    name: str
    full_size: tuple[int, int]
    document: StoredDocument | None = None  # if it stands for all the pages of one, of which it is the first
    placement: Placement | None = None

    @property
    def page(self) -> int | None:
        """Of a document, that its copy shows."""
        return self.document.first if self.document else self.placement.page if self.placement else None

    @property
    def title(self) -> str:
        if not self.document:
            return self.name
        return trn("{name}, {count:,} page", "{name}, {count:,} pages", self.document.pages, name=self.name)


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
    evidence: tuple[Evidence, ...] = ()
    doubts: tuple[str, ...] = ()  # as codes and values too
    is_printed: bool = False  # it was copied from the print, and no model wrote it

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
        sentences = list(map(translated, self.doubts))
        if self.is_doubtful and not sentences:  # as earlier releases stored it
            sentences.append(translated(UNSURE))
        marked = dict.fromkeys(self.text[start:end] for start, end in self.doubtful_spans)
        if unsure := [word for word in marked if not any(word in doubt for doubt in self.doubts)]:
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
    sources: tuple[StoredPicture, ...] = ()  # what the model was shown, if it is an action or its answer has evidence

    @property
    def is_literal(self) -> bool:
        """Text that was read from a picture is never taken for Markdown."""
        return self.style == "text" or self.reply.is_printed

    def source_of(self, evidence: Evidence) -> StoredPicture | None:
        return self.sources[evidence.picture] if evidence.picture < len(self.sources) else None

    def citations(self) -> list[str]:
        """Each piece of evidence, and where it stands, in words."""
        return [self._citation(evidence) for evidence in self.reply.evidence]

    def _citation(self, evidence: Evidence) -> str:
        source, words = self.source_of(evidence), evidence.label
        page = source and (evidence.page if source.document else source.page)
        if evidence.kind == "object":
            said = tr("Seen in the picture: {words}, {place}", words=words, place=place_of(evidence))
        elif evidence.kind == "code":
            said = tr("A code holds: “{words}”", words=words)
        elif page:
            said = tr("Page {number} says: “{words}”", number=page, words=words)
        else:
            said = tr("The print says: “{words}”", words=words)
        if page and evidence.kind != "text":
            said = tr("{message} (page {number})", message=said, number=page)
        return tr("{message} ({name})", message=said, name=source.name) if source and len(self.sources) > 1 else said


@dataclass(frozen=True)
class ModelChange:
    """Another model took over."""

    model: str

    def __str__(self) -> str:
        return tr("{model} starts here. It sees the same pictures, and none of the answers above.", model=self.model)


Entry = Pictures | Turn | ModelChange
_KINDS = {Pictures: "pictures", Turn: "turn", ModelChange: "restart"}
_SENTENCES = ("notices", "doubts")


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
    def copied(self) -> list[StoredPicture]:
        """Its pictures, and the single pages that actions were about."""
        pages = [source for turn in self.turns for source in turn.sources]
        return list({each.key: each for each in (*pages, *self.pictures)}.values())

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
        stored["reply"] |= {name: list(map(notice_to_json, getattr(entry.reply, name))) for name in _SENTENCES}
    return stored


def _entry(stored: dict[str, Any]) -> Entry:
    if stored["kind"] == _KINDS[Pictures]:
        return Pictures(tuple(map(_picture, stored["seen"])), stored["is_alone"])
    if stored["kind"] == _KINDS[ModelChange]:
        return ModelChange(stored["model"])
    reply = {each.name: notice_from_json(stored["reply"].get(each.name, each.default)) for each in fields(Reply)}
    reply |= {name: tuple(map(notice_from_json, reply[name])) for name in _SENTENCES}
    reply["doubtful_spans"] = tuple(map(tuple, reply["doubtful_spans"]))
    reply["boxes"] = tuple(Box(**box) for box in reply["boxes"])
    reply["evidence"] = tuple(Evidence(**each) for each in reply["evidence"])
    about, sources = tuple(stored["about"]), tuple(map(_picture, stored.get("sources", ())))
    return Turn(stored["question"], Reply(**reply), stored["style"], about, stored.get("is_reworded", False), sources)


def _picture(stored: dict[str, Any]) -> StoredPicture:
    document, placement = stored.get("document"), stored.get("placement")
    return StoredPicture(
        stored["key"],
        stored["name"],
        tuple(stored["full_size"]),
        StoredDocument(**document) if document else None,
        Placement(**placement | {"area": tuple(placement["area"])}) if placement else None,
    )
