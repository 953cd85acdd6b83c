"""Taking what is not there out of a caption: an item out of a list, or a sentence out of several.

This goes before asking the model again, which puts some other thing in the place of a word that it may not write.
"""

import re
from collections.abc import Sequence

from desktop_vlm.pipelines.captions.mentions import Mention, sentences

_LEAST_KEPT = 0.5  # of its length
# Such a sentence leans on the one before, and would seem to be about something else without it.
_DEPENDENT = re.compile(r"(?:It|Its|He|His|She|Her|They|Their|These|This|Both|Each|One|The other|Another)\b")
_STRUCTURED = re.compile(r"[{}<>|]|```")  # JSON, HTML or a table
_MARKER = re.compile(r" *(?:[-*•]|\d+[.)]) ")
_EMPTY_ITEM = re.compile(rf"^{_MARKER.pattern}\s*?(?:\n|\Z)", re.MULTILINE)
_NUMBER = re.compile(r"^\d{1,3}(?=[.)] )", re.MULTILINE)

_LEAD = re.compile(r"\b(?:with|including|includes?|is|are|has|have|wearing)\b")
_NO_ADJECTIVE = r"(?:and|with|of|in|on|at|by|to|for|from|near|is|are|has|have|includes?|the|\w+ing)\b"
_ITEM_START = re.compile(
    r"(?:(?P<last>,? and )|(?P<middle>, )|(?<= with )|(?<= including )|(?<= include )|(?<= includes ))"
    rf"(?P<adjectives>(?:(?!{_NO_ADJECTIVE})[\w-]+ ){{0,4}})\Z"
)
_NEXT_ITEM = re.compile(r",? and (?=\w)|, (?=(?:[\w-]+ ){0,4}[\w-]+(?:,| and ))")
_LAST_ITEM = re.compile(r", (?!(?:and|with|which|including|\w+ing|\w+ed)\b)((?:[\w-]+ ){0,3}[\w-]+)\Z")
_LIST_END = re.compile(r"(?: (?:on|in) the \w+)?\.?\s*\Z")
_AMOUNT = re.compile(r"(?:an?|some|several|two|three|four)\b")
_VERB = re.compile(r"\b(?:is|are|was|were|has|have|which|that)\b")


def shortened(text: str, missing: Sequence[Mention]) -> str | None:
    """None if what is left would not do: the first sentence gives the subject, and a structure has to stay whole."""
    parts = []
    for start, end in sentences(text):
        sentence: str | None = text[start:end]
        for each in reversed([each for each in missing if start <= each.start < end]):
            sentence = sentence and _without_item(sentence, text[each.start : each.end])
        parts.append((text[start:end], sentence))
    kept = _joined(parts)
    return kept if kept and len(kept) >= _LEAST_KEPT * len(text) else None


def _without_item(sentence: str, words: str) -> str | None:
    """None unless the last of these words in it are an item of a list of three or more."""
    *_, found = None, *re.finditer(rf"\b{re.escape(words)}\b", sentence)
    if not (found and (item := _ITEM_START.search(sentence, 0, found.start()))):
        return None
    before, after = sentence[: item.start()], sentence[found.end() :]
    earlier, adjectives = _LAST_ITEM.search(before), item["adjectives"]
    if not _LEAD.search(before):
        return None
    if item["last"]:
        if not (earlier and _LIST_END.match(after)) or _VERB.search(earlier[1]):
            return None
        if adjectives and not (_AMOUNT.match(adjectives) or earlier[1].endswith("s")):  # "red, white and blue kites"
            return None
        before = before[: earlier.start()]
        return f"{before}{',' * bool(_LAST_ITEM.search(before))} and {earlier[1]}{after}"
    if not (following := _NEXT_ITEM.match(after)) or _VERB.search(after):
        return None
    if item["middle"]:
        return before + (after if earlier else re.sub("^, and ", " and ", after))
    after = after[following.end() :]
    if "and" in following[0] or (_AMOUNT.match(adjectives) and not _AMOUNT.match(after)):  # "a bath, sink and mirror"
        return None
    return before + re.sub(r"^([^,]*), and ", r"\1 and ", after)


def _joined(parts: Sequence[tuple[str, str | None]]) -> str | None:
    """Given each sentence as it was, and as it is to be."""
    kept, goes_on = "", False  # whether a sentence was just dropped, and its paragraph has not ended
    for old, new in parts:
        if new and not (goes_on and _DEPENDENT.match(old)):
            kept, goes_on = kept + new, False
            continue
        if not kept or _STRUCTURED.search(old):
            return None
        goes_on = "\n" not in _gap(old)
        if _gap(old).count("\n") > _gap(kept).count("\n"):
            kept = kept.rstrip("\n" if _EMPTY_ITEM.search(kept) else None) + _gap(old)
        elif goes_on and (marker := _MARKER.match(old)):
            kept += marker[0]
    return _renumbered(_without_empty_headings(_EMPTY_ITEM.sub("", kept))).rstrip()


def _renumbered(text: str) -> str:
    """A list begins wherever the numbers stop rising."""
    last = count = 0

    def renumber(found: re.Match[str]) -> str:
        nonlocal last, count
        last, count = int(found[0]), count + 1 if int(found[0]) > last else 1
        return str(count)

    return _NUMBER.sub(renumber, text)


def _gap(text: str) -> str:
    return text[len(text.rstrip()) :]


def _without_empty_headings(text: str) -> str:
    """A line that leads in to a list or a section, when nothing of that is left."""
    lines = text.splitlines(keepends=True)
    filled = [place for place, line in enumerate(lines) if line.strip()]
    for place, following in zip(filled, [*filled[1:], None], strict=True):
        if _is_heading(lines[place]) and (following is None or lines[following].startswith("#")):
            lines[place:following] = [""] * len(lines[place:following])
    return "".join(lines)


def _is_heading(line: str) -> bool:
    return line.startswith("#") or line.rstrip().endswith((":", ":**"))
