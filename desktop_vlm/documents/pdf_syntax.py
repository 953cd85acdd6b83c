"""Writing a PDF object by object, so that memory stays flat, and copying into it the pages that PDFium has saved.

PDFium can only build a whole document in memory. What it saves is regular, so this reads that and nothing else.
"""

import hashlib
import re
import zlib
from dataclasses import dataclass
from typing import IO, Any

_TOKEN = re.compile(
    rb"\s*+(?:(\d++) 0 R\b|(<<|>>|[\[\]]|\((?:\\.|[^\\)])*+\)|<[^>]*+>|/[^\s/<>\[\]()]*+|[^\s/<>\[\]()]++))", re.DOTALL
)
_OBJECT = re.compile(rb"\s*(\d+) 0 obj")
_STREAM = re.compile(rb"\s*stream\r?\n")
_END = re.compile(rb"\s*(?:endstream\s*)?endobj")


@dataclass(frozen=True)
class Ref:
    number: int


@dataclass(frozen=True)
class Stream:
    entries: dict[str, Any]
    data: bytes


# A value is a Ref, a Stream, a list, a dict by names without their slash, a number, or a str that is written as it is.
Value = Any


def deflated(data: bytes, **entries: Value) -> Stream:
    return Stream({**entries, "Filter": "/FlateDecode"}, zlib.compress(data))


def written(value: Value) -> str:
    if isinstance(value, Ref):
        return f"{value.number} 0 R"
    if isinstance(value, dict):
        return "<<" + " ".join(f"/{name} {written(each)}" for name, each in value.items()) + ">>"
    if isinstance(value, list | tuple):
        return "[" + " ".join(map(written, value)) + "]"
    return f"{value:.5f}".rstrip("0").rstrip(".") if isinstance(value, float) else str(value)


class Writer:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._offsets: list[int | None] = []
        self._by_digest: dict[bytes, Ref] = {}
        file.write(b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n")

    def reserve(self) -> Ref:
        self._offsets.append(None)
        return Ref(len(self._offsets))

    def add(self, value: Value, at: Ref | None = None) -> Ref:
        """Unless `at` is given, equal objects are stored once: pages that were saved apart share their fonts again."""
        if isinstance(value, Stream):
            head = written({**value.entries, "Length": len(value.data)}).encode("latin-1")
            body = b"%b\nstream\n%b\nendstream" % (head, value.data)
        else:
            body = written(value).encode("latin-1")
        if at is None:
            if (digest := hashlib.sha256(body).digest()) in self._by_digest:
                return self._by_digest[digest]
            at = self._by_digest[digest] = self.reserve()
        self._offsets[at.number - 1] = self._file.tell()
        self._file.write(b"%d 0 obj\n%b\nendobj\n" % (at.number, body))
        return at

    def finish(self, root: Ref) -> None:
        for number in [number for number, offset in enumerate(self._offsets, 1) if offset is None]:
            self.add("null", Ref(number))
        start, size = self._file.tell(), len(self._offsets) + 1
        rows = "".join(f"{offset:010} 00000 n \n" for offset in self._offsets)
        trailer = written({"Size": size, "Root": root})
        self._file.write(
            f"xref\n0 {size}\n0000000000 65535 f \n{rows}trailer\n{trailer}\nstartxref\n{start}\n%%EOF\n".encode()
        )


class SavedPage:
    """A PDF of one page, as PDFium saves it. Anything else raises ValueError or RecursionError."""

    def __init__(self, data: bytes) -> None:
        self._data, self._objects, self._at = (
            data,
            dict[Ref, Value](),
            first.start() if (first := _OBJECT.search(data)) else 0,
        )
        while found := self._take(_OBJECT):
            value = self._value()
            if self._take(_STREAM):
                start = self._at
                self._at += int(value["Length"])
                value = Stream(value, data[start : self._at])
            if not self._take(_END):
                raise ValueError("an object does not end")
            self._objects[Ref(int(found[1]))] = value
        tree = next((each for each in self._objects.values() if self._is_a(each, "/Pages")), None)
        if not tree:
            raise ValueError("no pages")
        self._page: Ref = tree["Kids"][0]
        self._copies: dict[Ref, Ref | None] = {}  # None while it is being copied

    def copy(self, writer: Writer, at: Ref) -> dict[str, Value]:
        """Writes all that the page uses, and returns its entries to be written `at`.

        Its `Contents` are a list, and its `Resources` and their `Font` are dicts, so that they can be added to.
        """
        self._copies[self._page] = at
        page = {
            name: each for name, each in self._objects[self._page].items() if name not in ("Parent", "StructParents")
        }
        resources = self._entries(page.get("Resources"))
        page["Resources"] = {**resources, "Font": self._entries(resources.get("Font"))}
        contents = page.get("Contents", [])
        contents = contents if isinstance(self._direct(contents), Stream) else self._direct(contents)
        page["Contents"] = contents if isinstance(contents, list) else [contents] * isinstance(contents, Ref)
        return dict(self._copied(page, writer))

    def _copied(self, value: Value, writer: Writer) -> Value:
        if isinstance(value, list):
            return [self._copied(each, writer) for each in value]
        if isinstance(value, dict):
            return {name: self._copied(each, writer) for name, each in value.items()}
        if isinstance(value, Stream):
            return Stream(self._copied(value.entries, writer), value.data)
        if not isinstance(value, Ref):
            return value
        if value not in self._copies:
            target = self._objects.get(value, "null")
            is_annotation = isinstance(target, dict) and "Rect" in target  # which belongs to one page alone
            self._copies[value] = writer.reserve() if is_annotation else None
            copied = self._copied(target, writer)
            self._copies[value] = writer.add(copied, self._copies[value])
        self._copies[value] = self._copies[value] or writer.reserve()  # it refers to itself
        return self._copies[value]

    def _direct(self, value: Value) -> Value:
        return self._objects.get(value) if isinstance(value, Ref) else value

    def _entries(self, value: Value) -> dict[str, Value]:
        return found if isinstance(found := self._direct(value), dict) else {}

    @staticmethod
    def _is_a(value: Value, kind: str) -> bool:
        return isinstance(value, dict) and value.get("Type") == kind

    def _take(self, pattern: re.Pattern[bytes]) -> re.Match[bytes] | None:
        if found := pattern.match(self._data, self._at):
            self._at = found.end()
        return found

    def _value(self) -> Value:
        if not (found := self._take(_TOKEN)):
            raise ValueError("not a token")
        if found[1]:
            return Ref(int(found[1]))
        if found[2] == b"[":
            return list(iter(self._value, "]"))
        if found[2] == b"<<":
            items = list(iter(self._value, ">>"))
            return {name[1:]: each for name, each in zip(items[::2], items[1::2], strict=True)}
        return found[2].decode("latin-1")
