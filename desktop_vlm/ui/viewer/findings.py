"""Putting an answer's evidence and boxes on the pages that they are about, though the model saw a region of one."""

from collections.abc import Mapping
from dataclasses import replace

from PySide6.QtCore import QRectF

from desktop_vlm.history.record import Placement, Turn
from desktop_vlm.types import Box
from desktop_vlm.ui.viewer.image_loading import LoadedPicture
from desktop_vlm.ui.viewer.image_panel import ImagePanel
from desktop_vlm.ui.viewer.viewport import Mark, PaneState, edges, placed, rect_of


def show_boxes(image_panel: ImagePanel, boxes: tuple[Box, ...], seen: LoadedPicture | None) -> None:
    """Draw what a model found in the picture that it looked at, if that is still in view."""
    for state in image_panel.states:
        state.boxes = ()
    for box in boxes:
        if seen and (found := _locate(image_panel, seen, box, 1)) and found[1] == found[0].number:
            state, number, area = found
            left, top, right, bottom = edges(area)
            state.boxes += (replace(box, left=left, top=top, right=right, bottom=bottom),)
            image_panel.go_to(state, number)
    image_panel.show_marks()


def show_evidence(
    image_panel: ImagePanel, turn: Turn | None, pictures: Mapping[str, LoadedPicture], current: int
) -> bool:
    """Outline it all, and go to the `current` piece. False if the page of that is no longer to be had."""
    is_shown = False
    for state in image_panel.states:
        state.evidence = ()
    for place, evidence in enumerate(turn.reply.evidence if turn else ()):
        if not (turn and (source := turn.source_of(evidence)) and (seen := pictures.get(source.key))):
            continue
        page = evidence.page if source.document else source.page or 1
        if source.document and not seen.picture.document and page != 1:  # all that is left of it is single pages
            pages = (each for each in pictures.values() if each.placement == Placement(source.key, page))
            if not (seen := next(pages, None)):
                continue
        found = _locate(image_panel, seen, evidence, page)
        if not found and place == current:
            image_panel.add_guest(seen)
            found = _locate(image_panel, seen, evidence, page)
        if found:
            state, number, area = found
            state.evidence += (mark := Mark(number, area, place == current),)
            if mark.is_current:
                state.sought, is_shown = mark, True
                image_panel.go_to(state, number)
    image_panel.show_marks()
    return is_shown


def _locate(image_panel: ImagePanel, seen: LoadedPicture, box: Box, page: int) -> tuple[PaneState, int, QRectF] | None:
    """The picture on the panel, its page, and the place on that."""
    states, area = {state.opened.picture.key: state for state in image_panel.states}, rect_of(box)
    if state := states.get(seen.picture.key):
        return state, min(page, state.count), area
    if (placement := seen.placement) and (state := states.get(placement.key)) and (placement.page or 1) <= state.count:
        return state, placement.page or 1, placed(area, placement)
    return None
