"""A typed field and its value. Commands and the window import this at their start, so it imports little."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Literal, cast, get_args

from desktop_vlm.errors import UsageError, require_type
from desktop_vlm.language import tr
from desktop_vlm.types import Evidence
from desktop_vlm.wording import either

FieldType = Literal["text", "number", "money", "date", "yes-no"]
Typed = Decimal | date | str | bool

FIELD_TYPES: tuple[FieldType, ...] = get_args(FieldType)
_LONGEST_NAME = 64


@dataclass(frozen=True)
class Field:
    name: str
    type: FieldType
    question: str = ""

    def __post_init__(self) -> None:
        for name in ("name", "type", "question"):
            require_type(name, getattr(self, name), str, tr("text"))
        if not re.fullmatch(r"\w([\w .#/()-]*[\w.#)])?", self.name) or len(self.name) > _LONGEST_NAME:
            raise UsageError(
                tr(
                    "“{name}” cannot be a field’s name. Use up to {most} letters, digits, spaces, - and _.",
                    name=self.name,
                    most=_LONGEST_NAME,
                )
            )
        if self.type not in FIELD_TYPES:
            raise UsageError(
                tr(
                    "The field {name} has the unknown type “{type}”. Use {types}.",
                    name=self.name,
                    type=self.type,
                    types=either(FIELD_TYPES),
                )
            )

    @classmethod
    def parse(cls, spec: str) -> "Field":
        require_type("field", spec, str, tr("text"))
        name, type, question = (part.strip() for part in (*spec.split(":", 2), "", "")[:3])
        if not name or not type:
            raise UsageError(
                tr(
                    "“{spec}” is not a field. Write NAME:TYPE or NAME:TYPE:QUESTION, as in total:money. "
                    "A type is {types}.",
                    spec=spec,
                    types=either(FIELD_TYPES),
                )
            )
        return cls(name, cast(FieldType, type.lower()), question)

    def __str__(self) -> str:
        return f"{self.name}:{self.type}:{self.question}".removesuffix("" if self.question else ":")

    @property
    def prompt(self) -> str:
        """For the language model."""
        words = re.sub(r"[_-]+|(?<=[a-z])(?=[A-Z][a-z])", " ", self.name).lower()
        if self.type == "yes-no":
            thing = re.sub(r"^(?:has|have|contains) ", "", words)
            is_asked = re.match(r"(?:is|are|was|does|can) ", words)
            is_quality = thing == words and re.search(r"(?:ed|y|ful|oors?|paid)$", words)
            made = (
                re.sub(" ", " it ", words, count=1) if is_asked else f"is {'it' if is_quality else 'there a'} {thing}"
            )
            return f"{self.question or made.capitalize() + '?'}\nAnswer yes or no."
        is_count = self.type == "number" and re.search(r"(?:s|people|children|men|count)$|^(?:number of|num) ", words)
        things = re.sub(r"^(?:number of|num) | count$", "", words)
        made = f"How many {things} are there?" if is_count else f"What is the {words}?"
        return f"{self.question or made}\nGive a very brief answer."


RECEIPT_FIELDS = (
    Field("shop", "text", "Which company issued this receipt?"),
    Field("date", "date", "On what date was this receipt issued?"),
    Field("total", "money", "What is the total on this receipt?"),
    Field("tax", "money", "How much tax is on this receipt?"),
    Field("currency", "text", "Which currency is this receipt in?"),
)


@dataclass(frozen=True)
class FieldValue:
    value: Typed | None  # None if the picture does not say
    text: str = ""  # as printed, or as the model gave it
    evidence: tuple[Evidence, ...] = ()
    doubts: tuple[str, ...] = ()

    @property
    def cell(self) -> str:
        if isinstance(self.value, bool):
            return "yes" if self.value else "no"
        return f"{self.value:f}" if isinstance(self.value, Decimal) else str(self.value or "")

    @property
    def json(self) -> str | int | float | bool | None:
        if isinstance(self.value, Decimal):
            return float(self.value) if "." in self.cell else int(self.value)
        return self.value.isoformat() if isinstance(self.value, date) else self.value


def check_fields(fields: Iterable[Field], reserved: Iterable[str] = ()) -> None:
    taken, seen = {name.casefold() for name in reserved}, set()
    for field in fields:
        if (name := field.name.casefold()) in taken:
            raise UsageError(tr("There is already a column {name}. Give the field another name.", name=field.name))
        if name in seen:
            raise UsageError(tr("The field {name} is given twice. Give each field its own name.", name=field.name))
        seen.add(name)
