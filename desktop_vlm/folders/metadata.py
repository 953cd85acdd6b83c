"""Hugging Face's `metadata.jsonl`: a JSON object a line, which names its picture in `file_name`."""

import posixpath
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

from desktop_vlm.folders.edits import Edit, Existing, SidecarError, combine, plain, why_unchanged
from desktop_vlm.folders.json_lines import JsonLines
from desktop_vlm.folders.text_files import as_utf8, is_unicode, not_unicode
from desktop_vlm.language import tr
from desktop_vlm.wording import whole_characters

NAME = "metadata.jsonl"
COLUMN = "text"
_FILE_NAME = "file_name"


@dataclass(frozen=True)
class Rewrite:
    """`data` is the whole new file, or None if nothing changes. `rows` tell what came of each caption."""

    data: bytes | None
    rows: Mapping[str, Edit] = field(default_factory=dict)
    damaged_lines: tuple[int, ...] = ()  # counted from 1, and kept as they are


def read(data: bytes | None) -> dict[str, str]:
    """Each picture's text, by `key`. Raises SidecarError."""
    rows = JsonLines(data, _FILE_NAME).rows.values()
    return {key(row[_FILE_NAME]): plain(text) for row in rows if isinstance(text := row.get(COLUMN), str)}


def key(file_name: str) -> str:
    """The same for every spelling of a picture's path."""
    return unicodedata.normalize("NFC", posixpath.normpath(file_name.replace("\\", "/")))


def edit(
    old: bytes | None, captions: Mapping[str, str], existing: Existing = "skip", tags: bool = False, trigger: str = ""
) -> Rewrite:
    """`captions` are by each picture's path from the file's folder, with forward slashes."""
    try:
        lines = JsonLines(old, _FILE_NAME)
    except SidecarError as error:
        return Rewrite(None, dict.fromkeys(captions, Edit.fault(error.reason)))
    places: dict[str, list[int]] = {}
    for number, row in lines.rows.items():
        places.setdefault(key(row[_FILE_NAME]), []).append(number)
    has_unread_names = not all(map(is_unicode, places))

    def edit_row(name: str, caption: str) -> Edit:
        numbers = places.get(key(name), [])
        if whole_characters(name) != name:
            return Edit.fault(_not_utf8)
        if len(numbers) > 1:
            return Edit.fault(partial(_listed_twice, name, numbers[0] + 1, numbers[1] + 1))
        if not numbers and has_unread_names and not name.isascii():  # one of them may be this
            return Edit.fault(not_unicode)
        value = lines.rows[numbers[0]].get(COLUMN) if numbers else None
        if not isinstance(value, str | None):
            return Edit.fault(_not_text)
        before = plain(value or "")
        text = value.strip(" \t\r\n") if value and before else ""
        if (after := combine(text, caption, existing, tags, trigger)) == text:
            return Edit(None, why_unchanged(before, caption, existing), before, before)
        if not is_unicode(after) and not caption.isascii():
            return Edit.fault(not_unicode)
        if numbers:
            lines.set(numbers[0], COLUMN, after)
        else:
            lines.add({_FILE_NAME: name, COLUMN: after})
        return Edit(as_utf8(caption), None, before, plain(after))

    rows = {name: edit_row(name, plain(caption)) for name, caption in captions.items()}
    is_changed = any(row.data for row in rows.values())
    return Rewrite(as_utf8(lines.text()) if is_changed else None, rows, tuple(lines.damaged_lines))


def _not_utf8(file: object) -> str:
    return tr("{file} cannot hold a name that is not UTF-8. Rename the picture.", file=file)


def _listed_twice(name: str, first: int, second: int, file: object) -> str:
    return tr(
        "{file} lists {name} on lines {first} and {second}. Keep one of them.",
        file=file,
        name=name,
        first=first,
        second=second,
    )


def _not_text(file: object) -> str:
    return tr('{file} holds something other than text under "{column}". Rename that column.', file=file, column=COLUMN)
