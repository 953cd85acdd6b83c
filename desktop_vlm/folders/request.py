"""What a job is to ask, and of which pictures."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Self

from desktop_vlm.api.request import clean_question
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.errors import UsageError
from desktop_vlm.folders.scan import Shard
from desktop_vlm.language import tr
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.styles import STYLES
from desktop_vlm.types import Detail, Message

YES_NO = ("yes", "no")


@dataclass(frozen=True)
class Question:
    text: str
    sampling: Sampling = field(default_factory=Sampling)
    style: str = ""  # for a caption, the name of its style or saved prompt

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

    def about(self, picture: Picture) -> Message[Picture]:
        return Message("user", self.text, [picture], style=self.style if self.style in STYLES else "")

    @property
    def heading(self) -> str:
        return self.style or self.text

    @property
    def is_tags(self) -> bool:
        return self.style == "tags"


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

    def __post_init__(self) -> None:
        if not self.paths or not self.questions:
            raise UsageError(tr("A job needs some pictures, and a style or a question."))

    def to_json(self) -> str:
        return json.dumps(asdict(self) | {"paths": [str(anchored(path)) for path in self.paths]}, sort_keys=True)

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = json.loads(text)
        stored["paths"] = tuple(map(Path, stored["paths"]))
        stored["questions"] = tuple(
            Question(**each | {"sampling": Sampling(**each["sampling"])}) for each in stored["questions"]
        )
        stored["shard"] = stored["shard"] and Shard(**stored["shard"])
        return cls(**stored)


def anchored(path: Path) -> Path:
    """One spelling for each place. A picture that is a link stays one, since its sidecars belong beside the link."""
    is_folder = os.path.isdir(path)  # noqa: PTH112  (this one never raises)
    return Path(os.path.realpath(path)) if is_folder else Path(os.path.realpath(path.parent), path.name)
