"""What is to be written, and what comes of it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from desktop_vlm.folders.edits import Existing, Reason, kept
from desktop_vlm.history.job_results import Row
from desktop_vlm.language import tr
from desktop_vlm.wording import whole_characters

Format = Literal["txt", "xmp", "embedded", "jsonl"]
Outcome = Literal["new", "changed", "same", "kept", "failed"]


@dataclass(frozen=True)
class WriteOptions:
    formats: tuple[Format, ...] = ("txt",)
    existing: Existing = "skip"
    xmp_names: Literal["auto", "short", "long"] = "auto"  # of new files: a.xmp unless "long", which is a.jpg.xmp
    replace_edits: bool = False  # let "replace" take even a caption that a person edited in an earlier job
    table: Path | None = None  # a .csv or .jsonl file that every answer is merged into


@dataclass(frozen=True)
class Change:
    """What happens to one picture's text in one file."""

    picture: int
    path: Path  # the picture's, if no file is its own
    outcome: Outcome
    message: str = ""  # a whole sentence, if it is kept or failed, or written though it was cut off
    before: str = ""
    after: str = ""
    name: str = ""  # the picture's
    had_text: bool = False  # it is kept for no other reason than that, which is too common to report
    is_of_whole_file: bool = False  # a fault that affects every picture in the file

    @classmethod
    def of(cls, row: Row, path: Path, outcome: Outcome, message: str = "", before: str = "", after: str = "") -> Self:
        return cls(row.id, path, outcome, whole_characters(message), before, after, row.name)

    @classmethod
    def of_kept(cls, row: Row, path: Path, reason: Reason, text: str = "") -> Self:
        return cls(row.id, path, "kept", whole_characters(reason(path)), text, text, row.name, reason is kept)

    @classmethod
    def of_damage(cls, row: Row, path: Path, line: int) -> Self:
        why = tr("{path} has lines that are not rows, which were kept: the first is {line}.", path=path, line=line)
        return cls.of(row, path, "kept", why)

    @property
    def is_write(self) -> bool:
        return self.outcome in ("new", "changed")
