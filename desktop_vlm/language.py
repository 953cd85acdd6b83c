"""Text for people: English, until the window chooses a catalogue. docs/translating.md has the rules."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from numbers import Integral, Real
from string import Formatter
from typing import Any

_NESTED = ("cause", "colour", "cure", "error", "fault", "otherwise")  # fields that hold another message, not a name
_PROSE = ("message", "prompt", "text")  # fields that keep their lines, and so never hold a name
# Controls, what some readers take for a line break, and the marks that reorder the text after them.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")

_FORMATTER = Formatter()

_Key = tuple[str, ...]  # the English text, and its plural if it has one
_Value = str | int | float | None


class Notice(str):
    """A sentence that keeps what it was made from, so that it can be worded again in another language.

    `code` is its id in the catalogue, which is the English text, and `plural` the English plural if it has one.
    `values` are its fields: numbers, text and other notices. Operations on strings give plain text; see `joined`.
    """

    __slots__ = ("_catalogue", "code", "plural", "values")
    _catalogue: "_Catalogue"
    code: str
    plural: str
    values: Mapping[str, _Value]

    def __new__(
        cls, code: str, values: Mapping[str, _Value], plural: str = "", catalogue: "_Catalogue | None" = None
    ) -> "Notice":
        catalogue = catalogue or _catalogue
        self = super().__new__(cls, catalogue.word(code, plural, values))
        self.code, self.plural, self.values, self._catalogue = code, plural, values, catalogue
        return self

    def __reduce__(self) -> tuple[object, ...]:
        """The process that unpickles it words it in its own language."""
        return Notice, (self.code, self.values, self.plural)


def tr(text: str, /, **fields: object) -> Notice:
    """`text` is a literal and a whole sentence or label, so that it can be extracted. `{name}` takes a field.

    Fields are kept to one line, so that no file name can pass for a message of its own. See `_PROSE` for the others.
    """
    return Notice(text, _values(text, fields))


def trn(one: str, many: str, count: int, /, **fields: object) -> Notice:
    """As `tr`, for text that depends on a number, which is the field `count`."""
    return Notice(one, _values(many, fields | {"count": count}), many)


def for_later(text: str, /, **fields: object) -> Notice:
    """As `tr`, but in English until it is `translated`: for constants that are made before the language is known."""
    return Notice(text, _values(text, fields), catalogue=_ENGLISH)


def joined(separator: str, parts: Iterable[str]) -> str:
    """As `separator.join`, but notices keep their codes, and empty parts are left out."""
    values = {str(index): part for index, part in enumerate(filter(None, parts))}
    if len(values) < 2:
        return values.get("0", "")
    return Notice(separator.replace("{", "{{").replace("}", "}}").join(f"{{{name}}}" for name in values), values)


def translated(text: str) -> str:
    """A notice in the present language. Plain text comes back as it is."""
    return Notice(text.code, text.values, text.plural) if isinstance(text, Notice) else text


def untranslated(text: str) -> str:
    """A notice in English, for files that programs read. Plain text comes back as it is."""
    return Notice(text.code, text.values, text.plural, _ENGLISH) if isinstance(text, Notice) else text


def map_text(text: str, change: Callable[[str], str]) -> str:
    """Apply `change` to each plain text among a notice's values, at any depth, or to `text` itself if it is plain."""
    if not isinstance(text, Notice):
        return change(text)
    values = {name: map_text(value, change) if isinstance(value, str) else value for name, value in text.values.items()}
    return Notice(text.code, values, text.plural, text._catalogue)


def notice_to_json(text: _Value) -> Any:
    """For `json.dumps`: an object for a notice, and plain text as it is."""
    if not isinstance(text, Notice):
        return text
    values = {name: notice_to_json(value) for name, value in text.values.items()}
    return {"code": text.code, "values": values} | ({"plural": text.plural} if text.plural else {})


def notice_from_json(stored: Any) -> Any:
    """The reverse, in the present language. Raises ValueError for an object that is no notice."""
    if not isinstance(stored, dict):
        return stored
    try:
        values = {name: notice_from_json(value) for name, value in stored["values"].items()}
        return Notice(stored["code"], values, stored.get("plural", ""))
    except (AttributeError, LookupError, TypeError) as error:
        raise ValueError("not a stored notice") from error


def escaped(text: str) -> str:
    """With its control characters spelled as Python spells them. Backslashes stay, since Windows paths have them."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def use_catalogue(file: str | os.PathLike[str] | None) -> bool:
    """Use a .po file from now on. With none, or one that is unreadable, English."""
    global _catalogue
    _catalogue = _ENGLISH
    if file and os.path.isfile(file):  # noqa: PTH113  (never raises)
        with suppress(OSError, ValueError, RecursionError):
            _catalogue = _Catalogue.read(os.fspath(file))
    return _catalogue is not _ENGLISH


def _values(text: str, fields: Mapping[str, object]) -> dict[str, _Value]:
    """Fields as types that can be pickled and stored. An `Error` becomes its notice."""
    values: dict[str, _Value] = {}
    for name, value in fields.items():
        if value is None or isinstance(value, str | int | float):
            values[name] = value
        elif f"{{{name}!r}}" in text:
            values[name] = Notice("{text}", {"text": repr(value)})  # which is not quoted again
        elif isinstance(value, Real):  # NumPy's
            values[name] = int(value) if isinstance(value, Integral) else float(value)
        else:
            values[name] = str(value)
    return values


class _Catalogue:
    def __init__(self, entries: Mapping[_Key, Sequence[str]], plural: Callable[[int], int]) -> None:
        self._entries, self._plural = entries, plural
        # Translators: this number in your notation. Its two marks are used for all numbers.
        sample = entries.get((for_later("1,234.5"),), [""])[0] if entries else ""
        found = re.fullmatch(r"1(\D)234(\D)5", sample)
        self._marks = str.maketrans(",.", found[1] + found[2]) if found else {}

    @classmethod
    def read(cls, file: str) -> "_Catalogue":
        from gettext import c2py

        import polib  # imported here, so that a window in English starts without it

        parsed = polib.pofile(file, encoding="utf-8")
        entries: dict[_Key, list[str]] = {}
        for entry in parsed.translated_entries():  # not the empty, fuzzy or obsolete
            key = (entry.msgid, entry.msgid_plural) if entry.msgid_plural else (entry.msgid,)
            forms = [form for _, form in sorted(entry.msgstr_plural.items())] or [entry.msgstr]
            if not entry.msgctxt and all(_is_safe(form, key) for form in forms):
                entries[key] = forms
        rule = re.search(r"\bplural\s*=([^;]+)", parsed.metadata.get("Plural-Forms", ""))
        return cls(entries, c2py(rule[1].strip() if rule else "n != 1"))

    def word(self, code: str, plural: str, values: Mapping[str, Any]) -> str:
        if forms := self._entries.get((code, plural) if plural else (code,)):
            with suppress(ArithmeticError, LookupError):  # a plural rule may divide by zero, or ask for a missing form
                return self._fill(forms[self._plural(values["count"]) if plural else 0], values, self._marks)
        return self._fill(plural if plural and values["count"] != 1 else code, values, {})

    def _fill(self, template: str, values: Mapping[str, _Value], marks: Mapping[int, int]) -> str:
        pieces = []
        for words, name, spec, conversion in _FORMATTER.parse(template):
            pieces.append(words)
            if name is None:
                continue
            value = values[name]
            if isinstance(value, Notice):
                value, conversion = self.word(value.code, value.plural, value.values), None
            if isinstance(value, str) and name not in _PROSE and not name.isdigit():  # `joined` numbers its parts
                value = escaped(value.replace("\n", " ") if name in _NESTED else value)
            text = format(_FORMATTER.convert_field(value, conversion), spec or "")
            pieces.append(text.translate(marks) if isinstance(value, int | float) else text)
        return "".join(pieces)


def _fields_of(template: str) -> set[tuple[str, str | None, str | None]]:
    return {(name, spec, how) for _, name, spec, how in _FORMATTER.parse(template) if name is not None}


def _is_safe(form: str, key: _Key) -> bool:
    """It has the fields of the English just as they are, so it can reach nothing else, and it adds no markup."""
    try:
        has, first, last = _fields_of(form), _fields_of(key[0]), _fields_of(key[-1])
    except (ValueError, IndexError):
        return False
    lost = {name for name, _, _ in (first & last) - has} - ({"count"} if len(key) > 1 else set())
    is_plain = ("<" not in form or "<" in "".join(key)) and "\0" not in form
    is_modest = form.count("{") <= max(text.count("{") for text in key) + 1
    return bool(form.strip()) and is_modest and has <= first | last and not lost and is_plain


_catalogue = _ENGLISH = _Catalogue({}, lambda count: count != 1)
