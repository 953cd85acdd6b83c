"""A question's `{tags}`, `{name}` and `{folder}`, which stand for each picture's own."""

import re
from dataclasses import replace

from desktop_vlm.errors import PictureError
from desktop_vlm.folders.edits import plain
from desktop_vlm.folders.existing import ExistingReader
from desktop_vlm.folders.request import Question
from desktop_vlm.history.job_results import Row
from desktop_vlm.language import tr
from desktop_vlm.wording import one_line

MOST_CHARACTERS = 2000  # of a value, so that the picture and the answer keep their room
_PLACEHOLDER = re.compile(r"\{(tags|name|folder)\}")


def filled(question: Question, row: Row, existing: ExistingReader) -> Question:
    """In one pass, so that braces in a value stay as they are, as do all others in the question."""

    def value(found: re.Match[str]) -> str:
        text = (
            existing.tags(row) if found[1] == "tags" else row.path.stem if found[1] == "name" else row.path.parent.name
        )
        return one_line(plain(text))[:MOST_CHARACTERS]

    if question.field or not _PLACEHOLDER.search(question.text):
        return question
    if not (text := _PLACEHOLDER.sub(value, question.text).strip()):
        raise PictureError(tr("{picture} has no tags, so its question is empty.", picture=row.name))
    return replace(question, text=text)
