"""What the window calls styles, questions and jobs."""

import os
from pathlib import Path

from desktop_vlm.folders.jobs import Job, Summary
from desktop_vlm.folders.request import Question
from desktop_vlm.language import map_text, tr, trn
from desktop_vlm.wording import one_line, whole_characters

_STYLES = {
    "alt": tr("Alt text"),
    "text": tr("Text in the picture"),
    "short": tr("Short"),
    "detailed": tr("Detailed"),
    "tags": tr("Tags"),
}


def title_of_style(name: str) -> str:
    return _STYLES.get(name, name)


def title_of_question(question: Question) -> str:
    return title_of_style(question.style) or one_line(question.text)


def title_of_paths(paths: tuple[Path, ...]) -> str:
    name, others = whole_characters(paths[0].name or paths[0]), len(paths) - 1
    return trn("{name} and {count:,} more", "{name} and {count:,} more", others, name=name) if others else name


def folder_of(job: Job) -> Path:
    """The folder that holds all of its paths. For a worker thread."""
    try:
        common = Path(os.path.commonpath([path.absolute() for path in job.request.paths]))
    except ValueError:  # on several drives
        common = job.request.paths[0]
    return common.parent if os.path.isfile(common) else common  # noqa: PTH113  (never raises)


def within(folder: str, message: str) -> str:
    """A path, or a notice with paths among its values, as seen from `folder`."""
    prefix = whole_characters(folder + os.sep)
    return map_text(message, lambda value: whole_characters(value).removeprefix(prefix))


def status_of(summary: Summary) -> str:
    waiting, total = summary.counts["waiting"], summary.total
    if waiting:
        return tr("Paused at {done:,} of {total:,}", done=total - waiting, total=total)
    return trn("Finished {count:,} picture", "Finished {count:,} pictures", total)
