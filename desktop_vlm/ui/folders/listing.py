"""Which of a job's pictures are on show, and in what order."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from desktop_vlm.folders.captions import merge_keywords, split_keywords
from desktop_vlm.folders.jobs import Job
from desktop_vlm.history.job_results import View
from desktop_vlm.language import tr


@dataclass(frozen=True, eq=False)
class Narrowing:
    """To some pictures, until the person takes it away."""

    title: str
    pick: Callable[[Job], Sequence[int]]  # on a worker thread, at each refresh
    is_ordered: bool = False  # its order goes before any other
    empty_text: str = ""
    groups: Mapping[int, int] = field(default_factory=dict)  # by picture. Each begins a row of the grid


def tagged(column: int, tag: str) -> Narrowing:
    def pick(job: Job) -> list[int]:
        likely = job.results.ids(View('"{}"'.format(tag.replace('"', " "))))
        cells = ((row.id, cell) for row in job.results.each(likely) if (cell := row.cells[column]))
        return [
            id for id, cell in cells if any(len(merge_keywords([tag, each])) == 1 for each in split_keywords(cell.text))
        ]

    return Narrowing(tr("Tag: {tag}", tag=tag), pick)


@dataclass(frozen=True)
class Listing:
    view: View = field(default_factory=View)
    narrowing: Narrowing | None = None
    found: Sequence[int] | None = None  # what the search finds in the pictures themselves, best first
    among: Collection[int] | None = None
    scores: Mapping[int, float] | None = None  # the highest first, and then those that have none

    @property
    def is_filtered(self) -> bool:
        view = self.view
        return bool(view.search or view.equal or view.only != "all" or self.narrowing or self.among is not None)

    def ids(self, job: Job) -> list[int]:
        """For a worker thread."""
        ids = job.results.ids(self.view)
        if self.view.search and self.found:
            ids = self._with_found(ids, job.results.ids(replace(self.view, search="")), self.found)
        if (among := self.among) is not None:
            ids = [id for id in ids if id in among]
        if scores := self.scores:
            ids = sorted((id for id in ids if id in scores), key=scores.__getitem__, reverse=True) + [
                id for id in ids if id not in scores
            ]
        if self.narrowing:
            picked = self.narrowing.pick(job)
            order, allowed = (picked, set(ids)) if self.narrowing.is_ordered else (ids, set(picked))
            ids = [id for id in order if id in allowed]
        return ids

    def _with_found(self, written: list[int], allowed: list[int], found: Sequence[int]) -> list[int]:
        """Best is what both the words and the picture bear out. Then come the words, which cannot be a mistake."""
        by_words = set(written)
        if self.view.sort != "name" or self.view.descending:
            either = by_words.union(found)
            return [id for id in allowed if id in either]
        is_allowed = set(allowed).__contains__
        return list(dict.fromkeys([*filter(by_words.__contains__, found), *written, *filter(is_allowed, found)]))
