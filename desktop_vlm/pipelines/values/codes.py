"""Phone numbers, and codes: order numbers, references and the like, whose characters matter and whose size does not."""

import re
from collections.abc import Iterator

from desktop_vlm.pipelines.values.currencies import CURRENCIES
from desktop_vlm.pipelines.values.value import Value

_GROUPS = r"(?:(?: ?[-/] ?| )?\(\d{1,4}\) ?\d{1,8}|(?: ?[-/] ?| )\d{2,8}(?![.,]?\d)){1,5}"
_PHONE_FORMS = (
    r"\+\d{7,15}",
    rf"\+\d{{1,4}}(?:[ -]\d(?=[ -]))?{_GROUPS}",
    r"(?:1[-. ])?(?:\(\d{3}\)[ -]?\d{3}[-. ]|\d{3}[-./]\d{3}[-.])\d{4}",  # North America's
    rf"\(0\d{{1,4}}\) ?\d{{2,8}}(?:{_GROUPS})?",
    rf"0[1-9]\d{{0,3}}{_GROUPS}",
    r"0\d(?:\.\d\d){4}",  # France's
)
_PHONE = re.compile(rf"(?<![\w.,/+-])(?:{'|'.join(_PHONE_FORMS)})(?!\w|[.,]\d)")
_LABELLED_PHONE = re.compile(
    r"\b(?:t[eé]l(?:[eé]fono?|[eé]phone)?|phone|fax|mobile|call)\W{0,3}?(?:no\b\W{0,3}?)?"
    r"(?P<number>[+(]?\d{1,11}\)?(?:(?: ?- ?| )\d{2,8}(?![.,]?\d)){0,5})(?!\w|[.,]\d)",
    re.IGNORECASE,
)
_TOKEN = re.compile(r"[A-Za-z\d]+(?:(?:[-/_]|(?<=\d)[.,](?=\d))[A-Za-z\d]+)*")
_THOUSANDS = re.compile(r"(?<=\d[\s'’])\d{3}\b")
_LONGEST_FIGURE = 15  # digits


def find_phones(text: str) -> Iterator[Value]:
    spans = [found.span() for found in _PHONE.finditer(text)]
    for start, end in spans + [found.span("number") for found in _LABELLED_PHONE.finditer(text)]:
        if 7 <= len(digits := re.sub(r"\D", "", text[start:end])) <= 15:
            yield Value("phone", text[start:end], start, end, (digits,))


def find_codes(text: str) -> Iterator[Value]:
    for found in _TOKEN.finditer(text):
        if _is_code(found[0]) and not _THOUSANDS.match(text, found.start()) and not text.startswith("%", found.end()):
            yield Value("code", found[0], *found.span(), (characters_of(found[0]),))


def characters_of(text: str) -> str:
    return "".join(filter(str.isalnum, text)).upper()


def _is_code(token: str) -> bool:
    if token.isalpha() or not any(map(str.isdigit, token)):
        return False
    if token.isdigit():
        return len(token) > _LONGEST_FIGURE or (token[0] == "0" and len(token) > 2)
    if found := re.fullmatch(r"([A-Za-z]*)-?(\d[\d.,]*)(?:[A-Za-z]*|(?:[-/][a-z]+)+)", token):
        letters, figure = found.groups()
        if re.fullmatch(r"\d+(\.\d+){2,}", figure) and not re.fullmatch(r"\d{1,3}(\.\d{3})+", figure):
            return True  # a version, or a network address
        if letters:  # which may be a label that has lost its space
            return letters not in CURRENCIES and not re.search(r"[.,]\d\d$", figure)
        return figure.isdigit() and len(figure) > 4 and token.isupper() and token[len(figure) :] not in CURRENCIES
    if found := re.fullmatch(r"(\d+)[-/](\d+)", token):  # and not a range, a score or a fraction
        return len(token) > 5 and ("0" in (found[1][0], found[2][0]) or not _is_range(*found.groups()))
    return not re.search(r"\d[.,]\d", token)


def _is_range(first: str, second: str) -> bool:
    return max(len(first), len(second)) <= 4 and (int(first) < int(second) or len(second) == 2)
