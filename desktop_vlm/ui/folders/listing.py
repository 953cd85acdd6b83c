"""Which of a job's pictures are on show, and in what order."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from desktop_vlm.folders.jobs import Job
from desktop_vlm.folders.rewording import has_tag
from desktop_vlm.history.job_edits import JobEdits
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


def tagged(column: int, tag: str, is_wanted: bool = True) -> Narrowing:
    """The pictures that have this very tag, or else those that lack it."""

    def pick(job: Job) -> list[int]:
        pages = JobEdits(job.results).texts(column, job.results.ids())
        return [id for page in pages for id, text in page.items() if has_tag(text, tag) == is_wanted]

    return Narrowing(tr("Tag: {tag}", tag=tag) if is_wanted else tr("Without the tag: {tag}", tag=tag), pick)


@dataclass(frozen=True)
class Listing:
    view: View = field(default_factory=View)
    narrowing: Narrowing | None = None
    found: Sequence[int] | None = None  # that show what was searched for, best first. None unless they were looked at
    printed: Sequence[int] = ()  # that have those words in their print
    keeps: Callable[[int], bool] | None = None  # this and the next are called on a worker thread
    score: Callable[[int], float] | None = None  # the highest goes first

    @property
    def is_filtered(self) -> bool:
        view = self.view
        return bool(view.search or view.equal or view.only != "all" or self.narrowing or self.keeps)

    def ids(self, job: Job) -> list[int]:
        """For a worker thread."""
        ids = job.results.ids(self.view)
        if self.found or self.printed:
            ids = self._with_found(ids, job.results.ids(replace(self.view, search="")))
        if self.keeps:
            ids = list(filter(self.keeps, ids))
        if self.score:
            ids.sort(key=self.score, reverse=True)
        if self.narrowing:
            picked = self.narrowing.pick(job)
            order, allowed = (picked, set(ids)) if self.narrowing.is_ordered else (ids, set(picked))
            ids = [id for id in order if id in allowed]
        return ids

    def _with_found(self, written: list[int], allowed: list[int]) -> list[int]:
        """Best is what both words and picture bear out. Then come the very words, and last what only looks right."""
        literal, found = [*written, *self.printed], self.found or ()
        is_literal = set(literal).__contains__
        joined = dict.fromkeys([*filter(is_literal, found), *literal, *found])
        if self.view.sort != "name" or self.view.descending:
            return [id for id in allowed if id in joined]
        return list(filter(set(allowed).__contains__, joined))
