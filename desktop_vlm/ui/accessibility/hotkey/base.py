"""What each system's module is given, and how it answers."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol

from PySide6.QtGui import QKeySequence

from desktop_vlm.errors import UsageError
from desktop_vlm.language import tr

Outcome = Literal["held", "taken", "declined", "no such key", "unavailable"]
Release = Callable[[], None]
_CHORD = re.compile(r"((?:(?:Meta|Ctrl|Alt|Shift)\+)*)([A-Z0-9]|F[1-9]|F1[0-2]|Space)")


@dataclass(frozen=True)
class Chord:
    modifiers: frozenset[str]  # by Qt's names, in which macOS's Command is Ctrl and its Control is Meta
    key: str

    @classmethod
    def parse(cls, keys: str) -> "Chord":
        match = _CHORD.fullmatch(QKeySequence(keys).toString())
        modifiers = frozenset(match[1].split("+")[:-1] if match else ())
        if not match or modifiers <= {"Shift"}:
            raise UsageError(
                tr("The shortcut needs Ctrl, Alt or the logo key, and a letter, digit, F1 to F12 or Space.")
            )
        return cls(modifiers, match[2])

    @property
    def function_number(self) -> int:
        """5 for F5, and 0 for a key of another kind."""
        return int(self.key[1:]) if self.key[1:].isdigit() else 0

    @property
    def character(self) -> str:
        return " " if self.key == "Space" else self.key

    def mask(self, bits: dict[str, int]) -> int:
        return sum(bits[name] for name in self.modifiers)


class Listener(Protocol):
    """Its methods may be called on any thread."""

    def report(self, outcome: Outcome, keys: str = "") -> None:
        """`keys` are those in force, where the system chooses them."""

    def press(self) -> None: ...
