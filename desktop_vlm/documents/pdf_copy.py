"""One page of a PDF as a PDF of its own, ready for a text layer. For the PDF process alone."""

import io
from collections.abc import Callable
from contextlib import closing
from typing import Any

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw

from desktop_vlm.documents.pdf_drawing import Contents, annotations, is_invisible, size_at
from desktop_vlm.documents.pdf_messages import Copied
from desktop_vlm.documents.stray_print import Grey
from desktop_vlm.documents.text_layer import grey_of, layer_of

_COMPARED_SIDE = 800  # pixels
_MOST_CHANGED, _CHANGE = 2e-5, 96  # the share of them that may differ, and by how many grey levels that begins


def copy(load: Callable[[], Any], number: int) -> Copied | None:
    """None if it holds text that is hidden or wrong, or would look different. `load` opens the file anew."""
    for is_pruned in (True, False):
        with closing(load()) as pdf:  # a copy of our own, since it is changed
            page = pdf[number - 1]
            before = _look(page)
            _prepare(page, is_pruned)
            with closing(pdfium.PdfDocument.new()) as single:
                single.import_pages(pdf, [number - 1])
                single.save(file := io.BytesIO())
        with closing(pdfium.PdfDocument(file.getvalue())) as saved:
            page = saved[0]
            after = _look(page)
            if before.shape == after.shape and (np.abs(before.astype(int) - after) > _CHANGE).mean() <= _MOST_CHANGED:
                layer = layer_of(page, Contents(page))
                return layer and Copied(file.getvalue(), layer.lines, page.get_bbox(), page.get_rotation())
    return None


def _look(page: Any) -> Grey:
    return grey_of(page, size_at(page, _COMPARED_SIDE / max(page.get_size())))


def _prepare(page: Any, is_pruned: bool) -> None:
    """An earlier OCR layer goes, and form fields become plain print, since a page cannot take its form along."""
    earlier = [each for each in page.get_objects([raw.FPDF_PAGEOBJ_TEXT]) if is_invisible(each.raw)]
    for each in earlier:
        page.remove_obj(each)
        each.close()
    if is_pruned:
        # Many files list every page's pictures on each page. PDFium drops those that a changed page does not use.
        raw.FPDFPage_InsertObject(page, raw.FPDFPageObj_CreateNewRect(0, 0, 0, 0))
    if earlier or is_pruned:
        page.gen_content()
    if page.formenv and _has_fields(page):
        page.set_mediabox(*page.get_bbox())  # flattening overlooks one that is inherited
        raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)


def _has_fields(page: Any) -> bool:
    return any(raw.FPDFAnnot_GetSubtype(each) == raw.FPDF_ANNOT_WIDGET for each in annotations(page))
