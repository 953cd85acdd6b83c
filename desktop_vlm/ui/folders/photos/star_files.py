"""The stars in a folder's files, by the pictures' ids. Every call blocks."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import UsageError
from desktop_vlm.folders import embedded, jobs
from desktop_vlm.folders.changes import Change, Format
from desktop_vlm.folders.jobs import Job
from desktop_vlm.folders.ratings import Rating, RatingReader, RatingWriter
from desktop_vlm.folders.request import anchored
from desktop_vlm.folders.undoing import Undone, undo

Ratings = dict[int, Rating | None]
OnProgress = Callable[[int, int], None]

_AT_ONCE = 1000  # pictures between reports. Each such part lists their folders again


@dataclass
class Written:
    before: Ratings = field(default_factory=dict)
    after: Ratings = field(default_factory=dict)  # as the files have them now
    changes: list[Change] = field(default_factory=list)

    @property
    def files(self) -> list[Path]:
        return [change.path for change in self.changes if change.is_write]


class StarFiles:
    """A person's stars are one job in the history, and each writing of suggested ones is another."""

    def __init__(self, job: Job) -> None:
        self.paths: Mapping[int, Path] = {}
        self._job, self._writer = job, RatingWriter(job.database, job.request.paths)
        self._writes = Counter[Path]()  # of a person's stars, that have not been put back

    def read(
        self, pictures: Sequence[int], reader: RatingReader | None = None, cancel: Cancel | None = None
    ) -> Ratings:
        reader, cancel, ratings = reader or RatingReader(), cancel or Cancel(), {}
        for id in filter(self.paths.__contains__, pictures):
            cancel.check()
            ratings[id] = reader.read(self.paths[id])
        return ratings

    def give(self, stars: Mapping[int, int], cancel: Cancel, on_progress: OnProgress) -> Written:
        """A person's. 0 takes them away."""
        written = self._write(self._writer, stars, True, cancel, on_progress)
        self._writes.update(written.files)
        return written

    def suggest(self, stars: Mapping[int, int], where: Format, cancel: Cancel, on_progress: OnProgress) -> Written:
        """Never over a person's."""
        writer = RatingWriter(self._job.database, self._job.request.paths, (where,))
        return self._write(writer, stars, False, cancel, on_progress)

    def embed(self, pictures: Sequence[int], cancel: Cancel, on_progress: OnProgress) -> Written:
        """Copy a person's into the pictures themselves. Those that cannot hold any keep them beside."""
        stars = {id: rating.stars for id, rating in self.read(pictures).items() if rating and not rating.is_ours}
        stars = {id: count for id, count in stars.items() if self.paths[id].suffix.lower() in embedded.SUFFIXES}
        writer = RatingWriter(self._job.database, self._job.request.paths, ("embedded",))
        return self._write(writer, stars, True, cancel, on_progress)

    def put_back(self, given: Written, cancel: Cancel, on_progress: OnProgress) -> Written:
        """Stars that have been changed since, in another program, stay.

        A file that was given no stars before these gets its very bytes back, or goes if it was new.
        """
        self._writes.subtract(given.files)
        if (firsts := {path for path in given.files if self._writes[path] <= 0}) and self._writer.job:
            with suppress(UsageError):  # the job has been forgotten
                undo(self._writer.job, cancel, firsts)
        now = self.read(list(before := given.before))
        differing = {id: old for id, old in before.items() if old != now.get(id) == given.after[id]}
        theirs = {id: old.stars if old and not old.is_ours else 0 for id, old in differing.items()}
        changes = self._write(self._writer, theirs, True, cancel, on_progress).changes
        ours = {id: old.stars for id, old in differing.items() if old and old.is_ours}
        changes += self._write(self._writer, ours, False, cancel, on_progress).changes
        return Written(now, self.read(list(before)), changes)

    def undo_last(self, cancel: Cancel) -> Undone | None:
        """The last job that wrote stars into this folder, also from the command line. None if there is none."""
        folder = {*map(anchored, self._job.request.paths)}
        for summary in jobs.listed(self._job.database, with_ratings=True):
            if summary.can_undo and summary.job.request.is_ratings and {*summary.job.request.paths} == folder:
                return undo(summary.job, cancel)
        return None

    def _write(
        self, writer: RatingWriter, stars: Mapping[int, int], by_person: bool, cancel: Cancel, on_progress: OnProgress
    ) -> Written:
        pictures, written = list(stars), Written()
        for start in range(0, len(pictures), _AT_ONCE):
            on_progress(start, len(pictures))
            before = self.read(pictures[start : start + _AT_ONCE])
            wanted = {self.paths[id]: stars[id] for id, old in before.items() if stars[id] or old}
            written.changes += writer.write(wanted, cancel, by_person)
            written.before |= before
            written.after |= self.read(list(before))
        return written
