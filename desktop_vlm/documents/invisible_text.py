"""Words that can be selected and found in a PDF, and are not drawn.

One font serves every script: each character is given the same glyph, and a map says which character it stands for.
"""

import math
import struct
from collections.abc import Callable, Iterable, Iterator

from desktop_vlm.documents.pdf_syntax import Ref, Writer, deflated, written
from desktop_vlm.documents.text_order import reading_order
from desktop_vlm.page import Line, Point, Word

FONT_NAME = "InvisibleText"

_UNITS, _ADVANCE, _ASCENT, _DESCENT = 1000, 500, 800, 200


class InvisibleText:
    def __init__(self, writer: Writer) -> None:
        self._writer, self._codes = writer, dict[str, int]()
        self.font: Ref = writer.reserve()

    def content(self, lines: Iterable[Line], place: Callable[[Point], Point]) -> bytes:
        """`place` takes a line's corners into the page's own space."""
        steps = (step for line in lines for step in self._steps(line, place))
        return "\n".join(["q BT 3 Tr", *steps, "ET Q\n"]).encode()

    def finish(self) -> None:
        add, name = self._writer.add, f"/{FONT_NAME}"
        program = _font_program()
        descriptor = {
            **{"Type": "/FontDescriptor", "FontName": name, "Flags": 5, "ItalicAngle": 0, "StemV": 80},
            **{"FontBBox": [0, -_DESCENT, _ADVANCE, _ASCENT], "Ascent": _ASCENT, "Descent": -_DESCENT},
            **{"CapHeight": _ASCENT, "FontFile2": add(deflated(program, Length1=len(program)))},
        }
        glyphs = {
            **{"Type": "/Font", "Subtype": "/CIDFontType2", "BaseFont": name, "FontDescriptor": add(descriptor)},
            "CIDSystemInfo": {"Registry": "(Adobe)", "Ordering": "(Identity)", "Supplement": 0},
            **{"DW": _ADVANCE, "CIDToGIDMap": add(deflated(b"\0\1" * (len(self._codes) + 1)))},
        }
        font = {"Type": "/Font", "Subtype": "/Type0", "BaseFont": name, "Encoding": "/Identity-H"}
        add({**font, "DescendantFonts": [add(glyphs)], "ToUnicode": add(deflated(self._map()))}, self.font)

    def _steps(self, line: Line, place: Callable[[Point], Point]) -> Iterator[str]:
        """Its words share one baseline and size, or viewers would not take them for a line."""
        top_left, top_right, bottom_right, bottom_left = (complex(*place(corner)) for corner in line.corners)
        along = top_right + bottom_right - top_left - bottom_left
        size = abs(top_left + top_right - bottom_left - bottom_right) / 2
        if not abs(along) or not size:
            return
        along /= abs(along)
        origin = bottom_left + (top_left - bottom_left) * _DESCENT / _UNITS
        spans = []
        for word in line.words or [Word(line.text, line.confidence, corners=line.corners)]:
            reach = [((complex(*place(corner)) - origin) / along).real for corner in word.corners]
            spans.append((min(reach), max(reach), _as_drawn(word.text)))
        spans.sort()
        yield f"/{FONT_NAME} {written(size)} Tf"
        for (start, end, text), following in zip(spans, [*(each[0] for each in spans[1:]), math.inf], strict=True):
            end = max(min(end, following - size / 5), start + size / 10)  # viewers part words by the gap between them
            at, stretch = origin + along * start, 100 * (end - start) / (size * max(1, len(text)) * _ADVANCE / _UNITS)
            matrix = written([along.real, along.imag, -along.imag, along.real, at.real, at.imag])[1:-1]
            yield f"{matrix} Tm {written(stretch)} Tz <{self._encoded(text)}> Tj"
            if following < math.inf:
                gap = 100 * max(following - end, size / 10) / (size * _ADVANCE / _UNITS)
                yield f"{written(gap)} Tz <{self._encoded(' ')}> Tj"

    def _encoded(self, text: str) -> str:
        return "".join(f"{self._codes.setdefault(each, len(self._codes) + 1):04x}" for each in text)

    def _map(self) -> bytes:
        pairs = [f"<{code:04x}> <{text.encode('utf-16-be', 'replace').hex()}>" for text, code in self._codes.items()]
        blocks = (pairs[at : at + 100] for at in range(0, len(pairs), 100))
        return "\n".join(
            [
                "/CIDInit /ProcSet findresource begin 12 dict begin begincmap",
                "/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def",
                "/CMapName /Adobe-Identity-UCS def /CMapType 2 def",
                "1 begincodespacerange <0000> <ffff> endcodespacerange",
                *("\n".join([f"{len(block)} beginbfchar", *block, "endbfchar"]) for block in blocks),
                "endcmap CMapName currentdict /CMap defineresource pop end end",
            ]
        ).encode()


def _as_drawn(word: str) -> str:
    """From left to right, as a PDF holds every script. Viewers turn it round again."""
    return word if word.isascii() else "".join(word[place] for place in reading_order(word))


def _font_program() -> bytes:
    """A TrueType font whose second glyph is two specks in opposite corners: viewers size a selection by its box."""
    pack, box = struct.pack, (0, -_DESCENT, _ADVANCE, _ASCENT)
    across, up = (0, 0, _ADVANCE, 0), (-_DESCENT, 0, _UNITS, 0)
    glyph = pack(">5h3H4B4h4h", 2, *box, 1, 3, 0, 1, 1, 1, 1, *across, *up)
    tables = {
        b"cmap": pack(">4HI7H5H", 0, 1, 3, 0, 12, 4, 24, 0, 2, 2, 0, 0, 0xFFFF, 0, 0xFFFF, 1, 0),
        b"glyf": glyph,
        b"head": pack(">4I2H16x4h2H3h", 0x10000, 0x10000, 0, 0x5F0F3CF5, 3, _UNITS, *box, 0, 8, 2, 0, 0),
        b"hhea": pack(">I3hH6h10xH", 0x10000, _ASCENT, -_DESCENT, 0, _ADVANCE, 0, 0, _ADVANCE, 1, 0, 0, 2),
        b"hmtx": pack(">4H", _ADVANCE, 0, _ADVANCE, 0),
        b"loca": pack(">3H", 0, 0, len(glyph) // 2),
        b"maxp": pack(">I3H4xH16x", 0x10000, 2, 4, 2, 1),
        b"name": pack(">3H", 0, 0, 6),
        b"post": pack(">I28x", 0x30000),
    }
    directory, body = pack(">I4H", 0x10000, len(tables), 128, 3, 16 * len(tables) - 128), b""
    for tag, table in tables.items():
        padded = table + bytes(-len(table) % 4)
        checksum = sum(struct.unpack(f">{len(padded) // 4}I", padded)) % 2**32
        directory += pack(">4s3I", tag, checksum, 12 + 16 * len(tables) + len(body), len(table))
        body += padded
    return directory + body
