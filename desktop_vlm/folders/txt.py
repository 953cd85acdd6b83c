"""`.txt` sidecars, as training tools read them."""

import re

from desktop_vlm.folders.edits import Edit, Existing, SidecarError, combine, plain, why_unchanged
from desktop_vlm.folders.text_files import PADDING, TextFile, as_utf8, is_unicode, not_text, not_unicode
from desktop_vlm.language import tr


def read(data: bytes | None) -> str:
    """For showing. Raises SidecarError. An absent file and a blank one are both ""."""
    return plain(_text(data))


def edit(
    old: bytes | None,
    caption: str,
    existing: Existing = "skip",
    tags: bool = False,
    trigger: str = "",
    has_lines: bool = False,
) -> Edit:
    """Unless it `has_lines`, as a page's text does, the caption becomes one line.

    Training tools read only the first, or take each line for another caption.
    """
    try:
        text = _text(old)
    except SidecarError as error:
        return Edit.fault(error.reason)
    before = plain(text)
    empty_cells, caption = caption[: len(caption) - len(caption.lstrip("\t"))], plain(caption)  # a table's first
    if not has_lines:
        caption = " ".join(filter(None, map(str.strip, caption.splitlines())))
        after = combine(text, caption, existing, tags, trigger)
    elif (
        not caption
        or caption == before
        or (existing == "append" and re.search(rf"(?m)^\t*{re.escape(caption)}$", before))
    ):
        after = text
    else:
        new = empty_cells + caption
        after = f"{text}\n\n{new}" if text and existing == "append" else combine(text, new, existing)
    if after == text:
        return Edit(None, why_unchanged(before, caption, existing), before, before)
    if not is_unicode(after) and not caption.isascii():
        return Edit.fault(not_unicode)
    return Edit(as_utf8(after), None, before, plain(after))


def revise(old: bytes | None, text: str) -> Edit:
    """A person's edit of what the file says. Its encoding, its line ends and the space around its text stay."""
    file, before, after = TextFile.read(old), read(old), plain(text)
    if after == before:
        return Edit(None, None, before, before)
    if not is_unicode(file.text):
        return Edit.fault(_not_shown_truly)
    start = file.text[: len(file.text) - len(file.text.lstrip(PADDING))] * bool(before)
    end = file.text[len(file.text.rstrip(PADDING)) :] * bool(before)
    lines = after.replace("\n", file.line_end or "\n")
    return Edit(file.like(start + lines + end) if after else b"", None, before, after)


def _not_shown_truly(file: object) -> str:
    return tr("{file} is not in UTF-8, so an edit would spoil some of its letters. Save it as UTF-8.", file=file)


def _text(data: bytes | None) -> str:
    text = TextFile.read(data).text
    text = text.rstrip(PADDING if is_unicode(text) else PADDING.replace("\0", ""))
    if re.search("[\0-\x06]", text):  # a binary file, or UTF-16 without its mark
        raise SidecarError(not_text)
    return text.lstrip(PADDING) if plain(text) else ""
