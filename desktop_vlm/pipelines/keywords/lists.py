"""A person's own list of keywords, from its file."""

from pathlib import Path

import webencodings

from desktop_vlm.errors import UsageError
from desktop_vlm.language import tr
from desktop_vlm.pipelines.keywords.vocabulary import parse
from desktop_vlm.wording import shown, size

MOST_BYTES = 5_000_000
MOST_WORDS = 40_000  # with synonyms; their vectors then still fit the cache


def read_list(path: Path) -> str:
    """Its text, once it is known to be a list that `parse` takes. Raises UsageError."""
    try:
        text = _text(path)
        if not (count := sum(1 + len(each.synonyms) for each in parse(text).keywords)):
            raise UsageError(tr("it holds none. Put each keyword on a line of its own."))
        if count > MOST_WORDS:
            raise UsageError(tr("it holds {count:,} words, and the limit is {most:,}.", count=count, most=MOST_WORDS))
    except UsageError as error:
        raise UsageError(tr("{file} cannot be used as keywords: {why}", file=shown(path), why=error)) from None
    return text


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise UsageError(tr("it cannot be read ({cause}). Check its name.", cause=error.strerror)) from None
    if len(data) > MOST_BYTES:
        raise UsageError(tr("it is over {limit}.", limit=size(MOST_BYTES)))
    try:
        text = str(webencodings.decode(data, "utf-8", "strict")[0]).rstrip("\0")
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise UsageError(tr("it is not text in UTF-8. Save it as plain text, in UTF-8."))
    if text.lstrip().startswith(("<", "{\\rtf", '{"', '["', "{\n", "[\n", "{\r", "[\r")):
        raise UsageError(tr("it is XML, JSON or rich text. Save it as plain text, each keyword on a line of its own."))
    return text
