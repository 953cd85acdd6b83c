"""Text for people: English, until the window chooses a catalogue. docs/translating.md has the rules."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from string import Formatter

_INHERITED = "_DESKTOP_VLM_CATALOGUE"
_NESTED = ("cause", "colour", "cure", "error", "fault", "otherwise")  # fields that hold another message, not a name
_PROSE = ("message", "prompt", "text")  # fields that keep their lines, and so never hold a name
_TELLING = 12  # characters besides its fields that a message needs, to be recognised in stored text
_SEAM = re.compile(r"(\n| \(.*\)$)", re.MULTILINE)
_ENTRY = re.compile(r'^(msg\w+)(?:\[\d+\])?((?:\s*"(?:[^"\\\n]|\\.)*")+)|^#,.*\b(fuzzy)\b', re.MULTILINE)
# Controls, what some readers take for a line break, and the marks that reorder the text after them.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")

_Key = tuple[str, ...]  # the English text, and its plural if it has one


def tr(text: str, /, **fields: object) -> str:
    """`text` is a literal and a whole sentence or label, so that it can be extracted. `{name}` takes a field.

    Fields are kept to one line, so that no file name can pass for a message of its own. See `_PROSE` for the others.
    """
    return _catalogue.fill((text,), _on_one_line(fields))


def trn(one: str, many: str, count: int, /, **fields: object) -> str:
    """As `tr`, for text that depends on a number, which is the field `count`."""
    return _catalogue.fill((one, many), _on_one_line(fields) | {"count": count}, count)


def for_later(text: str, /, **fields: object) -> str:
    """Extracted as for `tr`, but left in English: for text that is stored, or made before the language is known."""
    return text.format(**_on_one_line(fields))


def escaped(text: str) -> str:
    """With its control characters spelled as Python spells them. Backslashes stay, since Windows paths have them."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def translated(text: str) -> str:
    """A message from `for_later` or from the disk, for showing. One that is not recognised comes back as it is."""
    return _catalogue.retell(text, _ENGLISH, _catalogue)


def english(text: str) -> str:
    """The reverse, for storing: the command line reads the same files, and the language may change."""
    return _catalogue.retell(text, _catalogue, _ENGLISH)


def speak(file: str | os.PathLike[str] | None) -> bool:
    """Use a .po file from now on, here and in the model's process. With none, or one that is unreadable, English."""
    global _catalogue
    _catalogue = _ENGLISH
    os.environ.pop(_INHERITED, None)
    if file:
        with suppress(OSError, ValueError, RecursionError), open(file, encoding="utf-8-sig") as opened:  # noqa: PTH123
            _catalogue = _Catalogue.read(opened.read())
            os.environ[_INHERITED] = os.path.realpath(file)
    return _catalogue is not _ENGLISH


def speak_as_parent() -> None:
    speak(os.environ.get(_INHERITED))


def _on_one_line(fields: Mapping[str, object]) -> dict[str, object]:
    result = dict(fields)
    for name, value in fields.items():
        if name not in _PROSE and _CONTROL.search(text := str(value)):
            result[name] = escaped(text.replace("\n", " ") if name in _NESTED else text)
    return result


class _Catalogue(Formatter):
    def __init__(self, entries: Mapping[_Key, Sequence[str]], plural: Callable[[int], int]) -> None:
        self._entries, self._plural = entries, plural
        # Translators: this number in your notation. Its two marks are used for all numbers.
        sample = entries.get((for_later("1,234.5"),), [""])[0]
        found = re.fullmatch(r"1(\D)234(\D)5", sample)
        self._marks = found[1] + found[2] if found else ",."

    @classmethod
    def read(cls, text: str) -> "_Catalogue":
        from gettext import c2py

        entries = dict(_read(text))
        header = "".join(entries.pop(("",), ()))
        rule = re.search(r"^Plural-Forms:.*\bplural\s*=([^;\n]+)", header, re.MULTILINE)
        sound = {key: forms for key, forms in entries.items() if forms and all(_fits(form, key) for form in forms)}
        return cls(sound, c2py(rule[1].strip() if rule else "n != 1"))

    def fill(self, key: _Key, fields: Mapping[str, object], count: int = 1) -> str:
        if forms := self._entries.get(key):
            with suppress(ArithmeticError, LookupError):  # a plural rule may divide by zero, or ask for a missing form
                return self.vformat(forms[self._plural(count) if len(key) > 1 else 0], (), fields)
        return _ENGLISH.vformat(key[0 if count == 1 else -1], (), fields)

    def convert_field(self, value: object, conversion: str | None) -> object:
        return value if isinstance(value, _Written) else super().convert_field(value, conversion)

    def format_field(self, value: object, format_spec: str) -> str:
        if isinstance(value, _Written):
            return value
        text = format(value, format_spec)
        return text.translate(str.maketrans(",.", self._marks)) if isinstance(value, int | float) else text

    def retell(self, text: str, source: "_Catalogue", target: "_Catalogue") -> str:
        """Find the message that fits `text` with the most words of its own, and say it again with the same fields."""
        if source is target or not text:
            return text
        if source is _ENGLISH and (text,) in self._entries and "{" not in text:
            return self.fill((text,), {})  # no need to search
        known = [(key, form) for key, forms in self._entries.items() for form in (key if source is _ENGLISH else forms)]
        fitting = [
            (len(_own_words(form)), key, fields)
            for key, form in known
            if (fields := _fields_in(text, form)) is not None and (not fields or len(_own_words(key[0])) >= _TELLING)
        ]
        if not fitting:  # as a whole; but it may be several lines, or end in a cure or in a driver's own words
            cures = [form for key, form in known if key[0].endswith(".") and text.endswith(f" {form}")]
            cure = max(cures, key=len, default="")
            pieces = [text[: -len(cure) - 1], " ", cure] if cure else _SEAM.split(text)
            if len(pieces) > 1:
                pieces[::2] = (self.retell(piece, source, target) for piece in pieces[::2])
            return "".join(pieces)
        _, key, fields = max(fitting, key=lambda each: each[0])
        fields = {name: "1" if name == "count" else "" for text in key for name, _, _ in _fields_of(text)} | fields
        for name, value in fields.items():
            if name in _NESTED and value != text:
                fields[name] = self.retell(value, source, target)
            elif any(name == number and spec for number, spec, _ in _fields_of(key[-1])):
                fields[name] = value.translate(str.maketrans(source._marks, target._marks))
        count = int(re.sub(r"\D", "", fields.get("count", "1"))[:18] or 1)
        return target.fill(key, {name: _Written(value) for name, value in fields.items()}, count)


class _Written(str):
    """A field that has been formatted already."""


def _read(text: str) -> Iterator[tuple[_Key, list[str]]]:
    """A .po file's entries. One that is marked as fuzzy has no forms, unless it is the header."""
    from ast import literal_eval

    key: list[str] = []
    forms: list[str] = []
    is_fuzzy = False
    for word, strings, flag in (*_ENTRY.findall(text), ("msgid", '""', "")):
        if forms and word != "msgstr":
            yield tuple(key), [] if is_fuzzy and key != [""] else forms
            key, forms, is_fuzzy = [], [], False
        is_fuzzy |= bool(flag)
        if word:
            try:
                value = literal_eval(f"({strings})")
            except SyntaxError:
                value = ""
            (forms if word == "msgstr" else key).append(value)


def _fields_of(template: str) -> set[tuple[str, str | None, str | None]]:
    return {(name, spec, how) for _, name, spec, how in Formatter().parse(template) if name is not None}


def _own_words(template: str) -> str:
    return "".join(words for words, *_ in Formatter().parse(template))


def _fits(form: str, key: _Key) -> bool:
    """It has the fields of the English just as they are, so it can reach nothing else, and it adds no markup."""
    try:
        has, first, last = _fields_of(form), _fields_of(key[0]), _fields_of(key[-1])
    except (ValueError, IndexError):
        return False
    lost = {name for name, _, _ in (first & last) - has} - ({"count"} if len(key) > 1 else set())
    is_plain = ("<" not in form or "<" in "".join(key)) and not re.search("[\0\ud800-\udfff]", form)
    is_modest = form.count("{") <= max(text.count("{") for text in key) + 1  # each one makes `_fields_in` slower
    return bool(form.strip()) and is_modest and has <= first | last and not lost and is_plain


def _fields_in(text: str, template: str) -> dict[str, str] | None:
    """The fields with which `template` would give `text`, if there are any."""
    if template.partition("{")[0][:1] not in text[:1] or template.rpartition("}")[2][-1:] not in text[-1:]:
        return None  # as most are, at a glance
    parts = list(Formatter().parse(template))
    if not all(words in text for words, *_ in parts):
        return None
    pattern = "".join(re.escape(words) + ("" if name is None else "(.*?)") for words, name, _, _ in parts)
    found = re.fullmatch(pattern, text)
    names = [name for _, name, _, _ in parts if name is not None]
    return dict(zip(names, found.groups(), strict=True)) if found else None


_catalogue = _ENGLISH = _Catalogue({}, lambda count: count != 1)
