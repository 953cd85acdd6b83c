"""Figures and amounts of money, as people print them."""

import re
from collections.abc import Iterator
from decimal import Decimal

from desktop_vlm.pipelines.values.currencies import CURRENCIES, WITHOUT_CENTS, code_of
from desktop_vlm.pipelines.values.value import Habits, Value

_FIGURE = re.compile(
    r"""(?<!\d)(?:
        [1-9]\d?(?:,\d\d)+,\d{3}(?:\.\d+)?  # lakhs and crores
      | [1-9]\d{0,2}(?P<group>[,.'’\ \u00a0\u202f\u2009])\d{3}(?:(?P=group)\d{3})*(?:(?!(?P=group))[.,]\d+)?
      | \d+(?:[.,]\d+(?!,\d))?
      | (?<![\w.])\.\d+
    )(?!\d)""",
    re.VERBOSE,
)
_UNGROUPED = re.compile(r"\d+")
_LONGEST_SIGN = max(map(len, CURRENCIES))
_MINUS = "-\u2212–"


def find_numbers(text: str, habits: Habits) -> Iterator[Value]:
    place = taken = 0
    while found := _FIGURE.search(text, place):
        if found["group"] == " " and not _is_one_figure(found, taken, habits):
            found = _UNGROUPED.search(text, found.start()) or found
        is_list = text[found.start() - 1 : found.start()] == "," and place == found.start() - 1 and place > 0
        if is_list:  # as in 1,2,3
            found = _UNGROUPED.search(text, found.start()) or found
        value = _with_signs(found, taken, habits)
        place = taken = value.end
        yield value


def _is_one_figure(found: re.Match[str], taken: int, habits: Habits) -> bool:
    """A plain space may also part a quantity from its price."""
    text = found.string
    has_sign = _sign_before(text, found.start(), taken) or _sign_after(text, found.end())
    return bool("," in found[0] or found[0].count(" ") > 1 or habits.decimal_mark == "," or has_sign)


def _sign_before(text: str, start: int, taken: int) -> tuple[str, int] | None:
    """A currency's sign, and where it starts."""
    head = text[max(taken, start - _LONGEST_SIGN - 4) : start]
    bare = head.removesuffix("(").rstrip(_MINUS).rstrip(" \u00a0\u202f")
    bare = bare.removesuffix(".") if bare[-2:-1].isalpha() else bare
    for length in range(min(_LONGEST_SIGN, len(bare)), 0, -1):
        sign, at = bare[-length:], start - len(head) + len(bare) - length
        if sign in CURRENCIES and not (_is_latin(sign[0]) and _is_latin(text[at - 1 : at])) and sign not in "円元원":
            return sign, at
    return None


def _sign_after(text: str, end: int) -> tuple[str, int] | None:
    """A currency's sign, and where it ends. One that touches the next figure is that figure's."""
    at = end + (text[end : end + 1] in (" ", "\u00a0", "\u202f"))
    for length in range(_LONGEST_SIGN, 0, -1):
        sign = text[at : at + length]
        after = text[at + len(sign) : at + len(sign) + 1]
        if sign in CURRENCIES and not (_is_latin(sign[-1]) and _is_latin(after)):
            leads = sign in ("$", "£", "RM", "Rp") and re.match(r" \d", text[at + len(sign) :][:2])
            return None if after.isdigit() or leads else (sign, at + len(sign))
    return None


def _is_latin(character: str) -> bool:
    return character.isalpha() and character < "\u0250"


def _with_signs(found: re.Match[str], taken: int, habits: Habits) -> Value:
    text, (start, end), figure = found.string, found.span(), found[0]
    sign = ""
    if tail := re.match(r"[.,][-–]{1,2}(?!\d)", text[end : end + 4]):  # 12,- is twelve and no cents
        end += tail.end()
    elif figure.isdigit() and (tail := re.match(r"€(\d\d)(?![\d.,])", text[end : end + 4])):  # 12€50
        figure, sign, end = f"{figure}.{tail[1]}", "€", end + tail.end()
    if not sign and (before := _sign_before(text, start, taken)):
        sign, start = before
    elif not sign and (after := _sign_after(text, end)):
        sign, end = after
    readings = _readings(figure, habits, sign)
    is_amount = bool(sign or re.search(r"[.,]\d\d$", figure))
    inner = text[start : found.start()]
    if any(minus in inner for minus in _MINUS):
        readings = tuple(-each for each in readings)
    elif (
        start > taken and text[start - 1] in _MINUS and not re.match(r"[\w%)\0-]", text[max(0, start - 2) : start - 1])
    ):
        readings, start = tuple(-each for each in readings), start - 1
    elif is_amount and (tail := re.match(r"-(?![-\d]| ?\S?\d)| ?CR\b", text[end : end + 5])):
        readings, end = tuple(-each for each in readings), end + tail.end()
    elif is_amount and text[end : end + 1] == ")" and ("(" in inner or (start > taken and text[start - 1] == "(")):
        readings = (*(-each for each in readings), *readings)  # in accounts, negative; in a sentence, an aside
        start, end = start - ("(" not in inner), end + 1
    return Value("money" if sign else "number", text[start:end], start, end, readings, sign)


def _readings(figure: str, habits: Habits, sign: str) -> tuple[Decimal, ...]:
    marks = re.findall(r"\D", figure)
    whole = Decimal(re.sub(r"\D", "", figure))
    if not marks or marks[-1] not in ".," or marks.count(marks[-1]) > 1:
        return (whole,)
    head, mark, tail = figure.rpartition(marks[-1])
    fraction = Decimal(re.sub(r"\D", "", head) + "." + tail)
    if len(marks) > 1 or len(tail) != 3 or not 0 < len(head) <= 3 or head.startswith("0"):
        return (fraction,)
    if (code_of(sign, habits.currency) if sign else habits.currency) in WITHOUT_CENTS:
        return (whole,)
    if habits.decimal_mark:
        return (fraction,) if mark == habits.decimal_mark else (whole,)
    return (whole, fraction) if mark == "," or sign in ("€", "EUR") else (fraction, whole)
