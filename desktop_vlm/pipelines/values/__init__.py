"""The figures, amounts, dates, times, phone numbers and codes in a text, with every way in which each can be read."""

import re
from collections.abc import Callable, Iterable
from datetime import date
from decimal import Decimal

from desktop_vlm.pipelines.values.codes import characters_of, find_codes, find_phones
from desktop_vlm.pipelines.values.countries import custom_of
from desktop_vlm.pipelines.values.currencies import CURRENCIES
from desktop_vlm.pipelines.values.dates import find_dates, find_times, order_shown
from desktop_vlm.pipelines.values.numbers import find_numbers
from desktop_vlm.pipelines.values.value import Habits, Kind, Value, folded

__all__ = ["Habits", "Kind", "Value", "agree", "find_values", "folded", "habits_of", "same_value"]

_NO_HABITS = Habits()


def find_values(text: str, habits: Habits = _NO_HABITS) -> list[Value]:
    """In order, and never overlapping."""
    if not re.search(r"\d", text):
        return []
    finders: tuple[Callable[[str], Iterable[Value]], ...] = (
        lambda rest: find_dates(rest, habits),
        find_times,
        find_phones,
        find_codes,
        lambda rest: find_numbers(rest, habits),
    )
    values, rest = [], list(text)
    for find in finders:
        for value in find("".join(rest)):
            if "\0" not in rest[value.start : value.end]:
                rest[value.start : value.end] = "\0" * len(value.text)
                values.append(value)
    return sorted(values, key=lambda value: value.start)


def habits_of(text: str) -> Habits:
    """What a whole page shows of how it prints dates and figures: by example if it can, or else by where it is from."""
    custom = custom_of(text)
    dates = list(find_dates(text, _NO_HABITS))
    years = {day.year for value in dates if len(value.readings) > 1 and isinstance(day := value.value, date)}
    shown = {order for value in dates if (order := order_shown(value, years))}
    certain = {value.value for value in dates if len(value.readings) == 1}
    for value in dates:  # the same day may be printed again with its month's name
        if len(value.readings) == 2 and len(again := certain.intersection(value.readings)) == 1:
            shown.add("dmy" if value.value in again else "mdy")
    if custom.order == "ymd":  # whose 24/03/04 looks like a day first
        shown.discard("dmy")
    order = next(iter(shown)) if len(shown) == 1 else None if shown else custom.order
    if not order and not shown and dates and all(re.fullmatch(r"\d+\. ?\d+\. ?\d{4}", each.text) for each in dates):
        order = "dmy"  # which is all but the only order that is printed with points
    is_american = "$" in text or "USD" in text or re.search(r"\(\d{3}\) ?\d{3}-\d{4}", text)
    marks = re.findall(r"(?<![\d.,])\d+(?:[.,]\d{3})*([.,])\d\d(?![.,]?\d)", text)
    points, commas = marks.count("."), marks.count(",")
    mark = "." if points > 2 * commas else "," if commas > 2 * points else custom.decimal_mark
    return Habits(order, len(shown) == 1, order or ("mdy" if is_american else "dmy"), mark, custom.currency)


def agree(first: Value, second: Value) -> bool:
    """Whether they can be the same value. An amount without its currency is still that amount."""
    if first.currency and second.currency and not set(CURRENCIES[first.currency]) & set(CURRENCIES[second.currency]):
        return False
    if set(first.readings) & set(second.readings):
        return True
    if "phone" in (first.kind, second.kind) and _is_abroad(*sorted((first, second), key=lambda each: "+" in each.text)):
        return True
    is_spelled = isinstance(first.value, str) or isinstance(second.value, str)
    return is_spelled and _characters(first) == _characters(second)


def same_value(first: str, second: str) -> bool:
    """Two spellings of one value, or else two texts that differ only in case, spaces and punctuation."""
    (ones, one_rest), (others, other_rest) = _parts(first), _parts(second)
    if len(ones) == len(others) and one_rest == other_rest:
        return all(map(agree, ones, others))
    has_fraction = any(re.search(r"\d[.,]\d", text) for text in (first, second))
    return not has_fraction and characters_of(folded(first)) == characters_of(folded(second))


def _parts(text: str) -> tuple[list[Value], str]:
    values = find_values(text)
    for value in reversed(values):
        text = text[: value.start] + text[value.end :]
    return values, characters_of(folded(text))


def _characters(value: Value) -> str | None:
    is_fraction = isinstance(value.value, Decimal) and value.value.as_tuple().exponent != 0
    return None if is_fraction else characters_of(value.text)


def _is_abroad(national: Value, international: Value) -> bool:
    """Whether the second is the first with a country's code."""
    digits, longer = (re.sub(r"\(0\)|\D", "", each.text).lstrip("0") for each in (national, international))
    return "+" in international.text and len(digits) >= 7 and longer.endswith(digits) and len(longer) - len(digits) <= 3
