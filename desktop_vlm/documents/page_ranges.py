"""Which pages count, as people write it: "1-3,7", or "5-" for all from the fifth."""

import re

from desktop_vlm.errors import PictureError, UsageError, require_type
from desktop_vlm.language import tr, trn
from desktop_vlm.wording import whole_characters

MOST_PAGES = 20_000  # of one file at once

_RANGE = re.compile(r"\s*([0-9]{1,9})\s*(?:([-–])\s*([0-9]{1,9})?\s*)?")
_END = 10**9


def parse_pages(text: str) -> list[range]:
    require_type("pages", text, str, tr("text such as “1-3,7”"))
    ranges = []
    for part in text.split(","):
        if not (found := _RANGE.fullmatch(part)) or not int(found[1]):
            raise UsageError(
                tr("Pages are numbers from 1 and ranges, such as 1-3,7, not {text!r}.", text=whole_characters(text))
            )
        first, last = int(found[1]), int(found[3]) if found[3] else _END if found[2] else int(found[1])
        if last < first:
            raise UsageError(tr("The pages {first}-{last} run backwards. Put the lower first.", first=first, last=last))
        ranges.append(range(first, last + 1))
    return ranges


def choose(ranges: list[range] | None, count: int, name: str) -> tuple[tuple[int, ...], tuple[str, ...]]:
    """The numbers, in order and once each, and a notice if some that were named are not there."""
    ranges = ranges or [range(1, count + 1)]
    chosen = sorted({number for each in ranges for number in range(each.start, min(each.stop, count + 1))})
    if not chosen:
        raise PictureError(
            trn(
                "{name} has only {count} page, and no page {number}. Choose a page that it has.",
                "{name} has only {count:,} pages, and no page {number}. Choose a page that it has.",
                count,
                name=name,
                number=min(each.start for each in ranges),
            )
        )
    if len(chosen) > MOST_PAGES:
        raise PictureError(
            tr(
                "{name} has {count:,} pages: the limit is {limit:,} at once. Choose some of them, or split the file.",
                name=name,
                count=count,
                limit=MOST_PAGES,
            )
        )
    if any((each.start if each[-1] == _END else each[-1]) > count for each in ranges):
        return tuple(chosen), (
            tr("The file ends at page {count}, before some of the pages that were named.", count=count),
        )
    return tuple(chosen), ()
