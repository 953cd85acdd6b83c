"""Reading a model's JSON settings, with a message for each way that they can be wrong."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

from msgspec import Meta, convert

from desktop_vlm.errors import ModelError
from desktop_vlm.files import read_json
from desktop_vlm.language import tr

T = TypeVar("T")

_Count = Annotated[float, Meta(ge=1, multiple_of=1)]  # some configs write 16.0
_Index = Annotated[int, Meta(ge=0)]


@dataclass(frozen=True)
class Config:
    values: Mapping[str, Any]
    file: Path
    prefix: str = ""

    @classmethod
    def read(cls, file: Path) -> "Config":
        try:
            return cls(read_json(file), file)
        except FileNotFoundError:
            raise ModelError(
                tr("{file} is missing. Copy it from the model that this one was made from.", file=file)
            ) from None
        except (OSError, ValueError) as error:
            raise ModelError(
                tr("{file} cannot be read ({error}). Get the model again.", file=file, error=error)
            ) from error

    def __truediv__(self, key: str) -> "Config":
        section = self._convert(key, {}, dict, tr("an object")) if self.values.get(key) else {}
        return Config(section, self.file, f"{self.prefix}{key}.")

    def count(self, key: str, default: int | None = None) -> int:
        return int(self._convert(key, default, _Count, tr("a whole number above 0")))

    def number(self, key: str, default: float | None = None) -> float:
        return float(self._convert(key, default, Annotated[float, Meta(gt=0)], tr("a number above 0")))

    def number_or_none(self, key: str, default: float) -> float | None:
        """For a setting that null turns off."""
        return None if self.values.get(key, default) is None else self.number(key, default)

    def index(self, key: str, default: int) -> int:
        return int(self._convert(key, default, _Index, tr("a whole number of 0 or more")))

    def indices(self, key: str, default: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(self._convert(key, default, list[_Index], tr("a list of whole numbers")))

    def names(self, key: str, default: list[str]) -> tuple[str, ...]:
        return tuple(self._convert(key, default, list[str], tr("a list of names")))

    def choice(self, key: str, options: Mapping[str, T], default: str) -> T:
        wanted = tr("one of those supported: {names}", names=", ".join(options))
        if (value := self._convert(key, default, str, wanted)) not in options:
            raise self.fault(key, wanted)
        return options[value]

    def flag(self, key: str, default: bool) -> bool:
        return bool(self._convert(key, default, bool, tr("true or false")))

    def triple(self, key: str, default: tuple[float, ...]) -> tuple[float, ...]:
        """One number for each of red, green and blue."""
        return tuple(self._convert(key, default, tuple[float, float, float], tr("three numbers")))

    def require(self, key: str, supported: object) -> None:
        """Refuse a setting that would change the model's answers and that the graphs do not implement."""
        if self._get(key, supported) != supported:
            raise self.fault(key, tr("{supported!r}, the only kind supported", supported=supported))

    def fault(self, key: str, wanted: str) -> ModelError:
        file, name = self.file, self.prefix + key
        if key not in self.values:
            return ModelError(
                tr("In {file}, {name} is missing; it must be {wanted}.", file=file, name=name, wanted=wanted)
            )
        found = self.values[key]
        return ModelError(
            tr("In {file}, {name} is {found!r}; it must be {wanted}.", file=file, name=name, found=found, wanted=wanted)
        )

    def _convert(self, key: str, default: object, kind: Any, wanted: str) -> Any:
        try:
            return convert(self._get(key, default), kind)
        except ValueError:
            raise self.fault(key, wanted) from None

    def _get(self, key: str, default: object) -> Any:
        value = self.values.get(key)
        return default if value is None else value
