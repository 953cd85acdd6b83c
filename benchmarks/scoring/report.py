"""The table of scores, for whichever answers are finished."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

from .cider import Cider
from .estimates import auroc, flagged, interval, threshold
from .metrics import METRICS, anls
from .tasks import CAPTION, HALVES, Task, halves

Replies = Mapping[str, Mapping[str, Any]]
Metric = Callable[[Task, str], float]
_LINE = "{:18}{:>9}{:>7}{:>7}{:>7}{:>9}{:>8}{:>7}{:>7}  {}"


def report(tasks: list[Task], label: str, replies: Replies, against: str, others: Replies) -> str:
    half_of = halves(tasks)
    cider = Cider([task.labels for task in tasks if task.kind == CAPTION])
    rows: list[tuple[str, Sequence[str], Metric]] = [
        *((kind, [kind], _right) for kind in METRICS),
        ("all questions", list(METRICS), _right),
        ("text, ANLS", ["text"], lambda task, text: anls(text, task.labels)),
        ("captions, CIDEr-D", [CAPTION], lambda task, text: cider(text, task.labels)),
    ]
    parts = {f"{half} half": [task for task in tasks if half_of[task.picture] == half] for half in HALVES}
    lines = [f"“{label}”, in points. From “paired” on, only what “{against}” has answered too, and its score there."]
    for title, part in {**parts, "both halves": tasks}.items():
        if not (done := [task for task in part if task.id in replies]):
            continue
        lines += ["", f"{title}: {_pictures(done)} of {_pictures(part)} pictures"]
        heads = ("done", "score", "AUROC", "tiles", "paired", "theirs", "same", "time", "difference (95%)")
        lines.append(_LINE.format("", *heads))
        for name, kinds, metric in rows:
            wanted = [task for task in part if task.kind in kinds]
            if finished := [task for task in wanted if task.id in replies]:
                right, wrong = _confidences(finished, replies)
                own = (
                    f"{len(finished)}/{len(wanted)}",
                    f"{100 * fmean(metric(task, replies[task.id]['text']) for task in finished):.1f}",
                    f"{auroc(right, wrong):.2f}" if right and wrong and metric is _right else "",
                    f"{fmean(replies[task.id]['tiles'] for task in finished):.1f}",
                )
                lines.append(_LINE.format(name, *own, *_paired(finished, metric, replies, others)).rstrip())
    return "\n".join([*lines, *_doubt(parts, replies)])


def _paired(tasks: list[Task], metric: Metric, replies: Replies, others: Replies) -> tuple[str, ...]:
    if not (both := [task for task in tasks if task.id in others]):
        return ("",) * 5
    gains = defaultdict(list)
    for task in both:
        gains[task.picture].append(
            100 * (metric(task, replies[task.id]["text"]) - metric(task, others[task.id]["text"]))
        )
    difference = f"{fmean(gain for each in gains.values() for gain in each):+.1f}"
    if len(gains) > 1:
        low, high = interval(list(gains.values()))
        difference += f" ({low:+.1f} to {high:+.1f})" + (" worse" if high < 0 else "")
    ours_s, theirs_s = (sum(side[task.id]["seconds"] for task in both) for side in (replies, others))
    return (
        str(len(both)),
        f"{100 * fmean(metric(task, others[task.id]['text']) for task in both):.1f}",
        f"{fmean(replies[task.id]['text'].strip() == others[task.id]['text'].strip() for task in both):.0%}",
        f"{ours_s / theirs_s:.2f}×",
        difference,
    )


def _doubt(parts: Mapping[str, list[Task]], replies: Replies) -> Iterator[str]:
    """A threshold is chosen on the first half alone."""
    level = None
    for title, part in parts.items():
        right, wrong = _confidences([task for task in part if task.id in replies], replies)
        if not (right and wrong):
            return
        if level is None:
            level = threshold(right, wrong)
            yield f"\nConfidence under {level:.2f}, the best threshold on the {title}, flags:"
        yield f"  {title}: {flagged(wrong, level):.0%} of wrong answers and {flagged(right, level):.0%} of right ones"


def _confidences(tasks: list[Task], replies: Replies) -> tuple[list[float], list[float]]:
    right: list[float] = []
    wrong: list[float] = []
    for task in tasks:
        if task.kind in METRICS:
            (right if _right(task, replies[task.id]["text"]) else wrong).append(replies[task.id]["confidence"])
    return right, wrong


def _right(task: Task, text: str) -> float:
    return METRICS[task.kind](text, task.labels)


def _pictures(tasks: list[Task]) -> int:
    return len({task.picture for task in tasks})
