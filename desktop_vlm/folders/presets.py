"""The usual jobs' settings, for `caption --preset` and for the window's set-up page."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from desktop_vlm.pipelines.field_specs import RECEIPT_FIELDS, Field


@dataclass(frozen=True)
class Preset:
    styles: tuple[str, ...] = ()
    fields: tuple[Field, ...] = ()
    writes: tuple[Literal["txt", "xmp"], ...] = ()


PRESETS = {
    "receipts": Preset(fields=RECEIPT_FIELDS),
    "photos": Preset(("alt", "tags"), writes=("xmp",)),
    "training": Preset(("short",), writes=("txt",)),
}


def with_own_fields(ready: Sequence[Field], own: Sequence[Field]) -> list[Field]:
    """One of the same name takes the place of a preset's."""
    by_name = {field.name.casefold(): field for field in own}
    first = [by_name.get(field.name, field) for field in ready]
    return [*first, *(field for field in own if all(field is not each for each in first))]
