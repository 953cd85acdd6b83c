"""A bug, described by where it happened and never by what the code was working on.

An exception's message can hold anything: a file's name, a question, an answer, a token. No filter can know them all,
so a description is put together only from the program's own names and constants.
"""

import errno
import traceback
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from types import FrameType

from desktop_vlm.errors import DeviceError

_MOST_FRAMES, _MOST_CAUSES, _LONGEST_MESSAGE = 40, 5, 2000


@dataclass(frozen=True)
class Bug:
    trace: str  # safe to keep and to pass on
    message: str = ""  # not so

    @classmethod
    def of(cls, error: BaseException) -> "Bug":
        chain = list(_with_causes(error))
        messages = (traceback.format_exception_only(each)[-1].strip()[:_LONGEST_MESSAGE] for each in chain)
        return cls("\nwhich followed ".join(map(_describe, chain)), "\n".join(messages))


listeners: list[Callable[[Bug, bool], None]] = []  # called with each fault of a child, and whether it is our own bug


def with_bug(fault: DeviceError, error: Exception) -> DeviceError:
    """In the child: have `fault` take the bug behind it across the pipe."""
    vars(fault)["bug"] = Bug.of(error)
    return fault


def report_fault(fault: DeviceError) -> None:
    """In the parent. A driver's failure is expected, so listeners are given only its kind."""
    bug = vars(fault).get("bug")
    for listener in listeners:
        listener(bug or Bug(type(fault).__name__), bug is not None and type(fault) is DeviceError)


def places(frames: Iterable[tuple[FrameType, int]]) -> list[str]:
    """By module, since a source file's path holds the person's name."""
    lines = [f"  {frame.f_globals.get('__name__')}:{line} in {frame.f_code.co_qualname}" for frame, line in frames]
    return lines[-_MOST_FRAMES:]


def _with_causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(_MOST_CAUSES):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__


def _describe(error: BaseException) -> str:
    frames = list(traceback.walk_tb(error.__traceback__))
    heading = type(error).__qualname__
    if isinstance(error, OSError) and isinstance(error.errno, int):
        heading += f": {errno.errorcode.get(error.errno, error.errno)}"
    elif frames:
        code = frames[-1][0].f_code
        own = {word for word in (*code.co_consts, *code.co_names) if isinstance(word, str)}
        words = [error.name] if isinstance(error, AttributeError | NameError) else error.args
        heading += "".join(f": {word}" for word in words if isinstance(word, str) and word in own)
    return "\n".join([heading, *places(frames)])
