"""What the window calls styles, questions and jobs."""

import os
from pathlib import Path

from desktop_vlm.folders.jobs import Job, Summary
from desktop_vlm.folders.request import Question
from desktop_vlm.wording import one_line, plural, whole_characters

_STYLES = {"alt": "Alt text", "text": "Text in the picture", "short": "Short", "detailed": "Detailed", "tags": "Tags"}


def title_of_style(name: str) -> str:
    return _STYLES.get(name, name)


def title_of_question(question: Question) -> str:
    return title_of_style(question.style) or one_line(question.text)


def title_of_paths(paths: tuple[Path, ...]) -> str:
    return whole_characters(paths[0].name or paths[0]) + f" and {len(paths) - 1:,} more" * (len(paths) > 1)


def folder_of(job: Job) -> Path:
    """The folder that holds all of its paths. For a worker thread."""
    try:
        common = Path(os.path.commonpath([path.absolute() for path in job.request.paths]))
    except ValueError:  # on several drives
        common = job.request.paths[0]
    return common.parent if os.path.isfile(common) else common  # noqa: PTH113  (never raises)


def standing(summary: Summary) -> str:
    waiting, total = summary.counts["waiting"], summary.total
    return f"Paused at {total - waiting:,} of {total:,}" if waiting else f"Finished {plural(total, 'picture')}"
