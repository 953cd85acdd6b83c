"""Whether a page's own text is what the page shows. For the PDF process alone.

The page is drawn with its text and without. A character counts as shown only if that changes the pixels in its box,
which catches every way of hiding one: white, covered, clipped, switched off. What is left must hold no print.
"""

import ctypes
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pypdfium2.raw as raw

from desktop_vlm.documents.pdf_characters import Characters, Flags, Floats, characters_of
from desktop_vlm.documents.pdf_drawing import Contents, annotations, reading_scale, render, size_at
from desktop_vlm.documents.pdf_messages import Size
from desktop_vlm.documents.stray_print import Grey, has_print
from desktop_vlm.documents.text_lines import lines_of
from desktop_vlm.page import Line

_SIZE_PIXELS, _LEAST_PIXELS = 13, 5  # the usual size of the font as it is checked, and the least at which it is legible
_SCALE, _PICTURE_SCALE = 1.25, 2.0  # pixels to a point, at least; small print in a picture needs more
_CONTRAST = 12  # grey levels between ink and its ground
_LEAST_BOX = 3  # pixels in which ink is looked for, since a glyph is moved to a whole one
# Parts of a letter's box, as shares by which each edge is moved. Only in Latin letters is the middle never empty.
_ENDS = ((0, 0, 0, -0.6), (0, 0.6, 0, 0), (0, 0, -0.6, 0), (0.6, 0, 0, 0))
_MIDDLES = ((0.25, 0, -0.25, 0), (0, 0.25, 0, -0.25))
_LARGE = 2.5  # times the usual size: a watermark, which may lie over other text
_MOST_STRAY = 0.004  # of the text's ink, outside the boxes of the words
_FEWEST_ON_A_SCAN = 200  # characters. Fewer are a header or a stamp, on a picture that may be too faint to judge
_MOST_CHARACTERS = 200_000

_SYMBOLS = {  # Symbol's and Wingdings' marks, which word processors leave in the private range
    **dict.fromkeys((0xF0B7, 0xF0A7, 0xF06C, 0xF06E, 0xF076, 0xF0D8), "•"),
    **dict.fromkeys((0xF0A8, 0xF06F, 0xF071), "☐"),
    **{0xF0FE: "☑", 0xF0FD: "☒", 0xF078: "☒", 0xF0FC: "✓", 0xF0FB: "✗"},
}
_SHORT, _TALL = [*b"acemnorsuvwx"], [*b"bdhikltABCDEFHIKLMNOPSTUVWXZ0128"]  # in nearly every font, and with no tail
_FIELDS_WITH_TEXT = (raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)


class Layer(NamedTuple):
    lines: tuple[Line, ...]  # all of which the page shows
    is_whole: bool  # and it shows no other print


def layer_of(page: Any, contents: Contents) -> Layer | None:
    """None if some of the text is hidden or wrong."""
    characters = _on_the_page(characters_of(page), page.get_size())
    if not len(characters):
        return Layer((), False)
    if len(characters) > _MOST_CHARACTERS or not _are_drawn(characters, contents):
        return None
    finest, usual, least = reading_scale(page, contents), np.median(characters.sizes), characters.sizes.min()
    if least * finest < _LEAST_PIXELS or (known := _known(characters)) is None:
        return None
    scale = min(
        finest, max(_PICTURE_SCALE if contents.pictures else _SCALE, _SIZE_PIXELS / usual, _LEAST_PIXELS / least)
    )
    size, lines = size_at(page, scale), list[Line]()
    ground = grey_of(page, size)
    for chosen, without in _taken_away(page, contents, characters, size):
        ink, ground = np.maximum(ground, without) - np.minimum(ground, without) >= _CONTRAST, without
        named = known.where(chosen & (known.codes != 0))
        found = lines_of(named, page.get_size(), partial(_is_ruled, ground, scale))
        if not _are_inked(characters.where(chosen), ink, scale) or _overlap(found, size):
            return None
        lines += found
    if _stand_in_columns(lines):
        return None
    is_doubtful_scan = contents.is_scan and len(characters) < _FEWEST_ON_A_SCAN
    # Among shapes, what looks like sideways print is a column of tick boxes.
    has_more = is_doubtful_scan or _has_typed_annotations(page) or has_print(ground, bool(contents.pictures))
    return Layer(tuple(lines), not has_more)


def _taken_away(page: Any, contents: Contents, characters: Characters, size: Size) -> Iterator[tuple[Flags, Grey]]:
    """First the ordinary text and then the large, so that a watermark's ink cannot vouch for what it crosses."""
    is_large = characters.sizes > _LARGE * np.median(characters.sizes)
    if large := set(characters.owners[is_large].tolist()):
        yield ~is_large, _without(page, size, [each for each in contents.texts if _address(each) not in large])
    is_bare = not (contents.pictures or contents.has_shapes or raw.FPDFPage_GetAnnotCount(page))
    ground = np.full(size[::-1], 255, np.uint8) if is_bare else _without(page, size, contents.texts)
    yield is_large if large else ~is_large, ground


def _on_the_page(characters: Characters, size: tuple[float, float]) -> Characters:
    middles = (characters.boxes[:, :2] + characters.boxes[:, 2:]) / 2
    return characters.where(np.asarray(((middles >= 0) & (middles <= size)).all(axis=1)))


def _are_drawn(characters: Characters, contents: Contents) -> bool:
    """Rather than an invisible layer that someone else's OCR left."""
    undrawn = (raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP)
    owners = [_address(each) for each in contents.texts if raw.FPDFTextObj_GetTextRenderMode(each) in undrawn]
    return not np.isin(characters.owners, owners).any()


def _address(text: Any) -> int:
    return ctypes.addressof(text.contents)


def _known(characters: Characters) -> Characters | None:
    """With 0 as the code of an icon that stands by itself. None if the fonts' maps to Unicode cannot be right."""
    codes = characters.codes.copy()
    for code in np.unique(codes).tolist():
        if code in _SYMBOLS:
            codes[codes == code] = ord(_SYMBOLS[code])
        elif code == 0xFFFD or (kind := unicodedata.category(chr(code))) in ("Cc", "Cn"):
            return None
        elif kind == "Co":
            codes[codes == code] = 0
    is_apart = np.r_[True, characters.spaces[1:] > 0, True]
    is_unknown = codes == 0
    if characters.is_unmapped.any() or (is_unknown & ~(is_apart[:-1] & is_apart[1:])).any() or is_unknown.mean() > 0.05:
        return None
    return None if _are_misnamed(characters) else replace(characters, codes=codes)


def _are_misnamed(characters: Characters) -> bool:
    """A map that is shifted or shuffled names tall glyphs, and those with tails, as letters that are neither."""
    level = characters.where(np.isin(characters.codes, _SHORT + _TALL) & (characters.angles == 0))
    is_tall = level.baselines - level.boxes[:, 1] > 0.64 * level.sizes
    has_tail = level.boxes[:, 3] - level.baselines > 0.15 * level.sizes
    return bool((has_tail | is_tall & np.isin(level.codes, _SHORT)).sum() > max(2, 0.08 * len(level)))


def _without(page: Any, size: Size, texts: list[Any]) -> Grey:
    for each in texts:
        raw.FPDFPageObj_SetIsActive(each, False)
    grey = grey_of(page, size)
    for each in texts:
        raw.FPDFPageObj_SetIsActive(each, True)
    return grey


def grey_of(page: Any, size: Size) -> Grey:
    return np.frombuffer(render(page, size, is_grey=True), np.uint8).reshape(size[1], size[0])


def _are_inked(characters: Characters, ink: Flags, scale: float) -> bool:
    """Whether each has ink of its own, a letter from end to end, and there is none besides theirs."""
    totals = np.zeros((ink.shape[0] + 1, ink.shape[1] + 1), np.int32)  # of all that is above and to the left
    np.cumsum(ink, axis=1, out=totals[1:, 1:])
    for row in range(len(ink)):
        totals[row + 1] += totals[row]

    def have_ink(boxes: Floats) -> bool:
        slack = np.maximum(_LEAST_BOX - (boxes[:, 2:] - boxes[:, :2]), 0) / 2
        left, top = np.clip(np.floor(boxes[:, :2] - slack), 0, ink.shape[::-1]).astype(np.intp).T
        right, bottom = np.clip(np.ceil(boxes[:, 2:] + slack), 0, ink.shape[::-1]).astype(np.intp).T
        return bool((totals[bottom, right] - totals[top, right] - totals[bottom, left] + totals[top, left]).all())

    boxes = characters.boxes * scale
    extents, is_letter = np.tile(boxes[:, 2:] - boxes[:, :2], 2), characters.are(str.isalnum)
    parts = [(boxes + extents * part)[is_letter] for part in _ENDS]
    parts += [(boxes + extents * part)[is_letter & (characters.codes < 128)] for part in _MIDDLES]
    if not all(map(have_ink, [boxes, *parts])):
        return False
    stray = ink.copy()
    margins = (0.12 * characters.sizes * scale + 1)[:, None] * [-1, -1, 1, 1]
    for left, top, right, bottom in np.maximum(boxes + margins + [0, 0, 1, 1], 0).astype(np.intp).tolist():
        stray[top:bottom, left:right] = False
    return bool(np.count_nonzero(stray) <= _MOST_STRAY * totals[-1, -1])


def _is_ruled(ground: Grey, scale: float, left: float, top: float, right: float, bottom: float) -> bool:
    gap = ground[max(0, round(top * scale)) : round(bottom * scale), max(0, round(left * scale)) : round(right * scale)]
    return bool((np.abs(np.diff(gap.astype(np.int16))) > 2 * _CONTRAST).all(axis=0).any()) if gap.size else False


def _overlap(lines: tuple[Line, ...], size: Size) -> bool:
    """Whether one lies on another, as when old words are painted out and new ones typed over them."""
    if len(lines) < 2:
        return False
    corners = np.array([line.corners for line in lines]) * size
    for each, (origin, across, _, down) in enumerate(corners):
        axes = np.array([across - origin, down - origin])
        lengths = np.maximum(np.hypot(*axes.T), 1e-6)
        others = (corners[each + 1 :] - origin) @ (axes / lengths[:, None]).T
        low, high = others.min(axis=1), others.max(axis=1)
        shared = np.minimum(high, lengths) - np.maximum(low, 0)
        least = np.minimum(high - low, lengths)
        if ((shared[:, 1] > 0.55 * least[:, 1]) & (shared[:, 0] > np.minimum(0.7 * least[:, 0], least[:, 1]))).any():
            return True
    return False


def _stand_in_columns(lines: list[Line]) -> bool:
    """Chinese or Japanese that is set from top to bottom comes out as one line for each character."""
    alone = sum(len(line.text) == 1 and unicodedata.east_asian_width(line.text) == "W" for line in lines)
    return alone > max(8, len(lines) / 2)


def _has_typed_annotations(page: Any) -> bool:
    """Their words are drawn, and are no part of the page's text."""
    return any(
        raw.FPDFAnnot_GetSubtype(each) == raw.FPDF_ANNOT_FREETEXT or (page.formenv and _is_filled(page.formenv, each))
        for each in annotations(page)
    )


def _is_filled(form: Any, annotation: Any) -> bool:
    length = raw.FPDFAnnot_GetFormFieldValue(form, annotation, None, 0)  # in bytes of UTF-16, with a final 0
    return bool(length > 2 and raw.FPDFAnnot_GetFormFieldType(form, annotation) in _FIELDS_WITH_TEXT)
