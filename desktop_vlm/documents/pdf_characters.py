"""The characters that PDFium finds on a page, as arrays. Places are in points from its top left, as it is shown."""

import ctypes
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass, fields
from functools import cache
from itertools import repeat
from typing import Any

import numpy as np
import pypdfium2.raw as raw
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

NO_SPACE, GUESSED_SPACE, REAL_SPACE = 0, 1, 2

_LINE_END_HYPHEN = 2  # PDFium's code for it
_SPACES = [9, 10, 13, 0x20, 0xA0, *range(0x2000, 0x200C), 0x2028, 0x2029, 0x202F, 0x205F, 0x3000]
_WITHOUT_INK = [*range(0x200C, 0x2010), *range(0x202A, 0x202F), *range(0x2060, 0x206A), *range(0xFE00, 0xFE10), 0xFEFF]


@dataclass(frozen=True)
class Characters:
    """Those that should leave ink, in the order of the text."""

    codes: NDArray[np.int64]
    boxes: Floats  # around the ink: left, top, right and bottom
    angles: NDArray[np.int64]  # of the baseline, in degrees clockwise
    starts: Floats  # along the baseline
    ends: Floats
    baselines: Floats  # across it, downwards
    sizes: Floats
    owners: NDArray[np.int64]  # the address of the text object
    spaces: NDArray[np.int64]  # what stands before it
    is_unmapped: Flags  # its font does not say which character it is

    def __len__(self) -> int:
        return len(self.codes)

    def are(self, test: Callable[[str], bool]) -> Flags:
        return np.isin(self.codes, [code for code in set(self.codes.tolist()) if test(chr(code))])

    def where(self, chosen: Flags) -> "Characters":
        return Characters(*(getattr(self, each.name)[chosen] for each in fields(self)))


def characters_of(page: Any) -> Characters:
    with closing(page.get_textpage()) as text_page:
        ask = _Asker(ctypes.addressof(text_page.raw.contents))
        codes = ask.numbers("GetUnicode", range(text_page.count_chars()))
        codes[(codes < 0) | (codes > 0x10FFFF)] = 0
        is_space = np.isin(codes, _SPACES)
        spaces = np.zeros(len(codes), np.int64)
        spaces[is_space] = REAL_SPACE - (ask.numbers("IsGenerated", np.flatnonzero(is_space).tolist()) == 1)
        kept = np.flatnonzero(~is_space & ~np.isin(codes, _WITHOUT_INK))
        indexes, codes = kept.tolist(), codes[kept]
        before = np.maximum.reduceat(np.r_[0, spaces][: kept[-1] + 1], np.r_[0, kept[:-1] + 1]) if indexes else kept
        for place in np.flatnonzero(codes == _LINE_END_HYPHEN):
            codes[place] = ord("-") if raw.FPDFText_IsHyphen(text_page, indexes[place]) else 0
        owners = ask.numbers("GetTextObject", indexes, ctypes.c_size_t)
        _, firsts, of_owner = np.unique(owners, return_index=True, return_inverse=True)
        matrices = ask.filled("GetMatrix", kept[firsts].tolist(), 6, np.float32)[of_owner]
        sizes = np.array([raw.FPDFText_GetFontSize(text_page, each) for each in kept[firsts].tolist()])[of_owner]
        ink = ask.filled("GetCharBox", indexes, 4, np.float64)[:, [0, 2, 1, 3]]
        cells = ask.filled("GetLooseCharBox", indexes, 4, np.float32)
        origins = ask.filled("GetCharOrigin", indexes, 2, np.float64)
        is_unmapped = ask.numbers("HasUnicodeMapError", indexes) == 1
    turn, shift = _to_shown(page)
    along = (matrices[:, :2] * np.sign(sizes)[:, None]) @ turn
    angles = np.rint(np.degrees(np.arctan2(along[:, 1], along[:, 0]))).astype(np.int64) % 360
    length = np.maximum(np.hypot(*along.T), 1e-9)
    along /= length[:, None]
    sizes = np.abs(sizes * (matrices[:, 0] * matrices[:, 3] - matrices[:, 1] * matrices[:, 2])) / length
    corners = ink.reshape(-1, 2, 2) @ turn + shift
    boxes = np.hstack([corners.min(axis=1), corners.max(axis=1)])
    origins, cells = origins @ turn + shift, cells.reshape(-1, 2, 2) @ turn + shift
    along = np.stack([np.cos(np.radians(angles)), np.sin(np.radians(angles))], axis=1)
    starts = (origins * along).sum(axis=1)
    reach = (cells * along[:, None]).sum(axis=2)
    # The upright box around a slanting cell is too large, but has the same middle.
    ends = np.maximum(starts, np.where(angles % 90, reach.sum(axis=1) - starts, reach.max(axis=1)))
    baselines = origins[:, 1] * along[:, 0] - origins[:, 0] * along[:, 1]
    sizes = _true_sizes(sizes, boxes)
    return Characters(codes, boxes, angles, starts, ends, baselines, sizes, owners, before, is_unmapped)


def _to_shown(page: Any) -> tuple[Floats, Floats]:
    """`points @ turn + shift` takes them from the page's own space."""
    left, bottom, right, top = page.get_bbox()
    turn, shift = {
        0: ([[1, 0], [0, -1]], [-left, top]),
        90: ([[0, 1], [1, 0]], [-bottom, -left]),
        180: ([[-1, 0], [0, 1]], [right, -bottom]),
        270: ([[0, -1], [-1, 0]], [top, right]),
    }[page.get_rotation()]
    return np.array(turn, np.float64), np.array(shift, np.float64)


def _true_sizes(stated: Floats, boxes: Floats) -> Floats:
    """A Type 3 font has a scale of its own, so that its stated size may mean nothing."""
    sizes, extents = np.round(stated, 3), (boxes[:, 2:] - boxes[:, :2]).max(axis=1)
    for size in np.unique(sizes):
        group = np.round(stated, 3) == size
        if not (extent := extents[group].max()) / 4 < size < (extent * 5 if group.sum() < 20 else extent * 15):
            sizes[group] = max(extent, 0.01) if extent > size or len(np.unique(extents[group].round(1))) > 5 else size
    return sizes


class _Asker:
    """Calls a function for many characters. pypdfium2's typed pointers would take five times as long."""

    def __init__(self, text_page: int) -> None:
        self._text_page = text_page

    def numbers(self, name: str, indexes: Iterable[int], kind: Any = ctypes.c_int) -> NDArray[np.int64]:
        return np.fromiter(map(_function(name, kind, 0), repeat(self._text_page), indexes), np.int64)

    def filled(self, name: str, indexes: list[int], width: int, kind: type[np.floating[Any]]) -> Floats:
        """PDFium takes a pointer to each double, and one to a whole structure of floats."""
        result = np.zeros((len(indexes), width), kind)
        first, pointers = result.ctypes.data, width if kind is np.float64 else 1
        step = width * result.itemsize
        places = (range(first + at * result.itemsize, first + result.nbytes, step) for at in range(pointers))
        sum(map(_function(name, ctypes.c_int, pointers), repeat(self._text_page), indexes, *places))
        return np.nan_to_num(result.astype(np.float64), posinf=0, neginf=0)


@cache
def _function(name: str, result: Any, pointers: int) -> Any:
    prototype = ctypes.CFUNCTYPE(result, ctypes.c_void_p, ctypes.c_int, *[ctypes.c_void_p] * pointers)
    return ctypes.cast(getattr(raw, f"FPDFText_{name}"), prototype)
