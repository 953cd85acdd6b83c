"""What must be downloaded before a job can run, from what it asks."""

from dataclasses import replace
from pathlib import Path

from desktop_vlm.folders.request import JobRequest
from desktop_vlm.models.catalogue import EMBEDDER, reader_for
from desktop_vlm.ui.models.purposes import CHAT, PURPOSES, Purpose


def is_scan(path: Path) -> bool:
    """A PDF's own text may do, with no text reader."""
    return path.suffix.lower() != ".pdf"


def purpose_of(request: JobRequest, has_chat_model: bool, has_scans: bool) -> Purpose:
    """Without `has_scans`, the job gets the reader itself if it meets a scanned page, as the set-up page says."""
    questions = request.questions
    has_tags, rest = any(each.is_tags for each in questions), tuple(each for each in questions if not each.is_tags)
    needs_chat = not request.is_checked or bool(rest and replace(request, questions=rest).may_need_model)
    needs = [CHAT] * needs_chat
    if has_tags and request.is_checked and not (has_chat_model or needs_chat):  # either of the two gives tags
        needs.append(EMBEDDER)
    if has_scans and request.is_checked and any(each.is_of_print for each in questions):
        needs.append(reader_for(request.script).name)
    if any(each.field for each in questions):
        usual = PURPOSES["receipts"]
    else:
        usual = PURPOSES["photos" if has_tags else "captions" if questions[0].style else "questions"]
    helps = [name for name in (*[EMBEDDER] * has_tags, *usual.helps) if name not in (*needs, CHAT)]
    return Purpose(usual.title, usual.icon, tuple(needs), tuple(helps) * request.is_checked)
