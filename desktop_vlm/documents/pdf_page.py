"""Drawing one page for reading, and its text. For the PDF process alone."""

from typing import Any

from desktop_vlm.documents.pdf_drawing import Contents, is_invisible, is_undecodable, reading_scale, render, size_at
from desktop_vlm.documents.pdf_messages import Draw, Drawn
from desktop_vlm.page import Line


def draw(page: Any, task: Draw) -> Drawn:
    if task.whole or task.side:
        whole = task.whole or size_at(page, (task.side or 0) / max(page.get_size()))
        return Drawn(task.part[2:] if task.part else whole, render(page, whole, task.part), page.get_size())
    contents = Contents(page)
    size = size_at(page, reading_scale(page, contents))
    pixels = render(page, size)
    if contents.is_scan and not pixels.strip(b"\xff") and any(map(is_undecodable, contents.pictures)):
        raise ValueError("PDFium leaves out a picture that is damaged, and the page would pass for an empty one")
    return Drawn(size, pixels, page.get_size(), text_layer(page, contents))


def text_layer(page: Any, contents: Contents | None = None) -> tuple[Line, ...]:
    contents = contents or Contents(page)
    if all(map(is_invisible, contents.texts)):  # a scan, for which NumPy need not be loaded
        return ()
    from desktop_vlm.documents.text_layer import layer_of

    layer = layer_of(page, contents)
    return layer.lines if layer and layer.is_whole else ()
