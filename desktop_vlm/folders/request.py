"""What a job is to ask, and of which pictures."""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from desktop_vlm.api.request import clean_question
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.documents.page_ranges import parse_pages
from desktop_vlm.errors import ModelError, StorageError, UsageError
from desktop_vlm.folders.scan import Shard
from desktop_vlm.language import tr
from desktop_vlm.models import store
from desktop_vlm.models.catalogue import EMBEDDER, reader_for
from desktop_vlm.pictures.formats import SUFFIXES, unread_format_of
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.pipelines.field_specs import RECEIPT_FIELDS, Field, check_fields
from desktop_vlm.progress import Report, unreported
from desktop_vlm.styles import STYLES
from desktop_vlm.types import Detail, Message

YES_NO = ("yes", "no")
FIELD_TOKENS = 96
EXTENSIONS = (".txt", ".caption", ".tags")  # of text sidecars, as trainers know them
_TAKEN_EXTENSIONS = (*SUFFIXES, ".xmp", ".jsonl", ".json", ".csv", ".xlsx", ".npz")

# Stored only where they differ from these, so that a command of an earlier release is still known, and resumed.
_LATER_KEYS: dict[str, object] = {"pages": None, "script": "auto", "is_checked": True, "field": None}
_LATER_KEYS |= {"keywords": "", "is_ratings": False}
_LATER_KEYS |= {"extension": ".txt", "stop": (), "schema": None, "presence_penalty": 0.0, "unset": ()}


@dataclass(frozen=True)
class Question:
    text: str
    sampling: Sampling = Sampling()  # noqa: RUF009  (it is frozen)
    style: str = ""  # for a caption, the name of its style or saved prompt
    field: Field | None = None

    @classmethod
    def of_style(cls, name: str, sampling: Sampling | None = None) -> Self:
        style = STYLES[name]
        sampling = sampling or Sampling(style.max_tokens)
        return cls(style.prompt, replace(sampling, whole_sentences=style.whole_sentences), name)

    @classmethod
    def of_prompt(cls, name: str, text: str, sampling: Sampling | None = None) -> Self:
        return cls(clean_question(text), sampling or Sampling(), name)

    @classmethod
    def asked(cls, text: str, choices: Sequence[str] = (), sampling: Sampling | None = None) -> Self:
        return cls(clean_question(text), replace(sampling or Sampling(), choices=tuple(choices)))

    @classmethod
    def of_field(cls, field: Field, sampling: Sampling | None = None) -> Self:
        return cls(field.question or field.name, sampling or Sampling(FIELD_TOKENS), field=field)

    def about(self, picture: Picture) -> Message[Picture]:
        text = self.field.prompt if self.field else self.text
        return Message("user", text, [picture], style=self.style if self.style in STYLES else "")

    @property
    def heading(self) -> str:
        return self.field.name if self.field else self.style or self.text

    @property
    def is_tags(self) -> bool:
        return self.style == "tags"

    @property
    def is_of_print(self) -> bool:
        """Whether it goes to the text reader first."""
        return bool(self.field) or self.style == "text"


@dataclass(frozen=True)
class JobRequest:
    """The first question gives the caption: the text of `.txt` files, which gets the trigger, prefix and suffix."""

    paths: tuple[Path, ...]
    questions: tuple[Question, ...]
    recursive: bool = False
    detail: Detail = "auto"
    model: str = ""
    trigger: str = ""
    prefix: str = ""
    suffix: str = ""
    shard: Shard | None = None
    pages: str | None = None
    script: str = "auto"
    is_checked: bool = True
    keywords: str = ""  # the person's own list, whole, so that the job goes on with it whatever becomes of its file
    is_ratings: bool = False  # the job is never run: it only holds the means to undo stars that were written
    extension: str = ".txt"  # of text sidecars, from `sidecar_extension`

    def __post_init__(self) -> None:
        if not self.paths or not self.questions:
            raise UsageError(tr("A job needs some pictures, and a style or a question."))
        if self.pages is not None:
            parse_pages(self.pages)
        reader_for(self.script)  # which refuses an unknown one
        taken = ["image", "review", "error", *(each.heading for each in self.questions if not each.field)]
        check_fields([each.field for each in self.questions if each.field], taken)

    @property
    def may_need_model(self) -> bool:
        rest = [each for each in self.questions if each.style != "text" and each.field not in RECEIPT_FIELDS]
        return not (self.is_checked and all(each.is_tags and _has_embedder() for each in rest))

    def to_json(self) -> str:
        stored = asdict(
            self, dict_factory=lambda items: dict(each for each in items if each not in _LATER_KEYS.items())
        )
        return json.dumps(stored | {"paths": [str(anchored(path)) for path in self.paths]}, sort_keys=True)

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = json.loads(text)
        stored["paths"] = tuple(map(Path, stored["paths"]))
        stored["questions"] = tuple(map(_stored_question, stored["questions"]))
        stored["shard"] = stored["shard"] and Shard(**stored["shard"])
        return cls(**stored)


class ReaderSettings(NamedTuple):
    """The specialists', which make no difference to their words."""

    device: str = "auto"
    cache: bool = True
    report: Report = unreported


def sidecar_extension(typed: str) -> str:
    """With its dot, and in lower case."""
    extension = "." + typed.strip().removeprefix(".").lower()
    if not re.fullmatch(r"\.[a-z0-9_-]{1,16}", extension):
        raise UsageError(
            tr("An extension has 1 to 16 letters or figures, as .caption has. “{text}” is none.", text=typed)
        )
    if extension in _TAKEN_EXTENSIONS or unread_format_of(b"", extension):
        raise UsageError(tr("{extension} is another kind of file. Choose one such as .caption.", extension=extension))
    return extension


def _has_embedder() -> bool:
    with suppress(ModelError, StorageError):  # stored by a newer app, or on a drive that is not there
        return store.locate(EMBEDDER).is_installed
    return False


def _stored_question(stored: dict[str, Any]) -> Question:
    if "field" in stored:
        stored["field"] = Field(**stored["field"])
    stored["sampling"] = Sampling(**stored["sampling"])
    return Question(**stored)


def anchored(path: Path) -> Path:
    """One spelling for each place. A picture that is a link stays one, since its sidecars belong beside the link."""
    is_folder = os.path.isdir(path)  # noqa: PTH112  (this one never raises)
    return Path(os.path.realpath(path)) if is_folder else Path(os.path.realpath(path.parent), path.name)
