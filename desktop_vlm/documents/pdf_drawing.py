"""A PDF page as pixels, and at what size. For the PDF process alone."""

import ctypes
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from desktop_vlm.documents.pdf_messages import Size

_DPI = 200  # at which print of 6 points is 17 pixels high
_LEAST_SIDE = 2048  # the longer one, of a page that is no scan
_MOST_PIXELS = 16e6
_LONG_WIDTH, _LONG_PIXELS = 1700, 48e6  # a long page keeps this width, up to so many pixels
_MOST_SIDE = 48_000  # PDFium draws no shape beyond 50,000
_SCAN_SHARE = 0.7  # of the page, that a scan's pictures cover
_MOST_DEPTH = 64  # of forms within forms, as in PDFium


class Pictured(NamedTuple):
    image: Any
    share: float  # of the page
    scale: float  # its own pixels to a point


class Contents:
    """What is drawn on a page, at any depth of forms."""

    def __init__(self, page: Any) -> None:
        self.texts: list[Any] = []
        self.pictures: list[Pictured] = []
        self.has_shapes = False
        self._area = page.get_width() * page.get_height()
        self._add(_children(page.raw, raw.FPDFPage_CountObjects, raw.FPDFPage_GetObject), pdfium.PdfMatrix(), 0)

    @property
    def is_scan(self) -> bool:
        return sum(each.share for each in self.pictures) >= _SCAN_SHARE

    def _add(self, objects: Iterator[Any], outer: Any, depth: int) -> None:
        for each in objects:
            kind = raw.FPDFPageObj_GetType(each)
            if kind == raw.FPDF_PAGEOBJ_TEXT:
                self.texts.append(each)
            elif kind == raw.FPDF_PAGEOBJ_IMAGE:
                width, height, matrix = ctypes.c_uint(), ctypes.c_uint(), _matrix(each).multiply(outer)
                raw.FPDFImageObj_GetImagePixelSize(each, width, height)
                across, down = math.hypot(matrix.a, matrix.b), math.hypot(matrix.c, matrix.d)
                if across and down:
                    scale = max(width.value / across, height.value / down)
                    self.pictures.append(Pictured(each, across * down / self._area, scale))
            elif kind == raw.FPDF_PAGEOBJ_FORM and depth < _MOST_DEPTH:
                inner = _children(each, raw.FPDFFormObj_CountObjects, raw.FPDFFormObj_GetObject)
                self._add(inner, _matrix(each).multiply(outer), depth + 1)
            else:
                self.has_shapes = True


def _children(parent: Any, count: Any, get: Any) -> Iterator[Any]:
    return (get(parent, index) for index in range(count(parent)))


def _matrix(page_object: Any) -> Any:
    matrix = raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(page_object, matrix)
    return pdfium.PdfMatrix.from_raw(matrix)


def annotations(page: Any) -> Iterator[Any]:
    """Those that are shown. Each is valid until the next."""
    for annotation in filter(None, _children(page, raw.FPDFPage_GetAnnotCount, raw.FPDFPage_GetAnnot)):
        try:
            if not raw.FPDFAnnot_GetFlags(annotation) & (raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW):
                yield annotation
        finally:
            raw.FPDFPage_CloseAnnot(annotation)


def is_invisible(text: Any) -> bool:
    return bool(raw.FPDFTextObj_GetTextRenderMode(text) == raw.FPDF_TEXTRENDERMODE_INVISIBLE)


def is_undecodable(picture: Pictured) -> bool:
    bitmap = raw.FPDFImageObj_GetBitmap(picture.image)
    raw.FPDFBitmap_Destroy(bitmap)
    return not bitmap


def reading_scale(page: Any, contents: Contents) -> float:
    """Pixels to a point. A scan is drawn pixel for pixel, unless something finer lies on it."""
    width, height = page.get_size()
    scale = max(_DPI / 72, _LEAST_SIDE / max(width, height))
    if contents.is_scan:
        largest = max(each.share for each in contents.pictures)
        own = max(each.scale for each in contents.pictures if each.share >= largest / 4)
        is_bare = not contents.has_shapes and not raw.FPDFPage_GetAnnotCount(page)
        is_bare = is_bare and all(map(is_invisible, contents.texts))
        is_bare = is_bare and all(each.scale <= own for each in contents.pictures)
        scale = own if is_bare and own * max(width, height) >= _LEAST_SIDE / 8 else max(own, scale)
    area = width * height
    if_long = min(_LONG_WIDTH / min(width, height), math.sqrt(_LONG_PIXELS / area))
    return float(min(scale, max(math.sqrt(_MOST_PIXELS / area), if_long), _MOST_SIDE / max(width, height)))


def size_at(page: Any, scale: float) -> Size:
    return max(1, round(page.get_width() * scale)), max(1, round(page.get_height() * scale))


def render(page: Any, whole: Size, part: tuple[int, int, int, int] | None = None, is_grey: bool = False) -> bytes:
    """On white paper, as a viewer shows it: turned, cropped, and with annotations and the values of form fields."""
    left, top, width, height = part or (0, 0, *whole)
    kind = raw.FPDFBitmap_Gray if is_grey else raw.FPDFBitmap_BGR
    bitmap = pdfium.PdfBitmap.new_native(width, height, kind, rev_byteorder=not is_grey)
    ctypes.memset(bitmap.buffer, 255, len(bitmap.buffer))
    flags = raw.FPDF_ANNOT | (0 if is_grey else raw.FPDF_REVERSE_BYTE_ORDER)
    raw.FPDF_RenderPageBitmap(bitmap, page, -left, -top, *whole, 0, flags)
    if page.formenv:
        raw.FPDF_FFLDraw(page.formenv, bitmap, page, -left, -top, *whole, 0, flags)
    pixels = bytes(bitmap.buffer)
    bitmap.close()
    return pixels
