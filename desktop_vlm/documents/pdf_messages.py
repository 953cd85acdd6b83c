"""What crosses the pipes to and from the process that reads PDFs. Both ends are this program's, so pickles are safe."""

from enum import IntEnum
from typing import Literal, NamedTuple

from desktop_vlm.page import Line

Size = tuple[int, int]
Refusal = Literal["uninstalled", "gone", "locked", "protected", "damaged", "page"]


class Exit(IntEnum):
    """Why the process ended itself."""

    IDLE = 0
    TIME = 71
    MEMORY = 72


class Limits(NamedTuple):
    time_s: float = 60.0  # for one task
    memory: int = 1_200_000_000  # bytes, besides those of a file that came as bytes
    idle_s: float = 20.0


class Count(NamedTuple):
    """Gives `Counted`."""


class Counted(NamedTuple):
    pages: int
    is_encrypted: bool
    is_xfa: bool  # a form that only Adobe's programs lay out; its pages are a stand-in


class Draw(NamedTuple):
    """Gives `Drawn`: the page for reading, with its text layer, unless `side` or `whole` is given."""

    number: int  # from 1
    side: int | None = None  # the longer one, in pixels
    whole: Size | None = None  # the page's size in pixels, if only this part of it is wanted:
    part: tuple[int, int, int, int] | None = None  # left, top, width and height


class Drawn(NamedTuple):
    size: Size
    pixels: bytes  # RGB
    points: tuple[float, float]  # the page's size as shown
    text_layer: tuple[Line, ...] = ()


class ReadText(NamedTuple):
    """Gives the text layer."""

    number: int


class Copy(NamedTuple):
    """Gives `Copied`, or None if the page cannot be kept as it is."""

    number: int


class Copied(NamedTuple):
    file: bytes  # a PDF of this page alone
    lines: tuple[Line, ...]  # the text that it has
    box: tuple[float, float, float, float]  # what is shown, in its own space: left, bottom, right and top
    rotation: int


Task = Count | Draw | ReadText | Copy


class Request(NamedTuple):
    task: Task
    limits: Limits
    file: tuple[str | bytes, str] | None  # a path or the bytes, and the password; None for the same as last time
