"""Reading a picture's stars, and writing them through the journal. Ours never replace or hide a person's."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from lxml.etree import _Element as Element

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import UsageError
from desktop_vlm.folders import disk, embedded, jobs, xmp_rating
from desktop_vlm.folders.changes import Change, FileWrite, FileWriter, Format, Outcome, WriteOptions, XmpNames
from desktop_vlm.folders.disk import FileFault
from desktop_vlm.folders.edits import Edit, SidecarError
from desktop_vlm.folders.jobs import Job
from desktop_vlm.folders.naming import SidecarNames
from desktop_vlm.folders.request import JobRequest, Question, anchored
from desktop_vlm.folders.xmp_packet import is_blank, parse
from desktop_vlm.folders.xmp_rating import MOST_STARS, UNRATED, rating_of
from desktop_vlm.folders.xmp_rating import REJECTED as REJECTED
from desktop_vlm.folders.xmp_rating import Rating as Rating
from desktop_vlm.history.database import Database
from desktop_vlm.history.job_results import View
from desktop_vlm.language import tr
from desktop_vlm.wording import whole_characters

_BATCH_SIZE = 64  # pictures to a commit of the journal


@dataclass(frozen=True)
class _Found:
    beside: tuple[Rating, ...]  # in its sidecars
    inside: Rating | None

    @property
    def rating(self) -> Rating | None:
        """A person's goes first wherever it is, since Lightroom writes into a JPEG and ignores its sidecar."""
        return min(filter(None, (*self.beside, self.inside)), key=lambda each: each.is_ours, default=None)


class RatingReader:
    """Lists each folder once, so make one for each pass."""

    def __init__(self, xmp_names: XmpNames = "auto") -> None:
        short, long = SidecarNames("stem"), SidecarNames("full")
        self.names = (long, short) if xmp_names == "long" else (short, long)

    def read(self, picture: Path) -> Rating | None:
        """None if it is unrated, or cannot be read."""
        try:
            return self.find(picture).rating
        except FileFault:
            return None

    def find(self, picture: Path) -> _Found:
        """Raises FileFault."""
        beside, overruled, path = [], set(), picture
        try:
            inside = rating_of(embedded.stars(picture))
            for path in dict.fromkeys(filter(None, (names.xmp(picture).path for names in self.names))):
                rdf = parse(disk.read(path).data).rdf
                beside.append(rating_of(rdf))
                overruled.add(xmp_rating.overruled(rdf))
        except SidecarError as error:
            raise FileFault(error.reason(path)) from None
        return _Found(tuple(filter(None, beside)), None if inside and inside.stars in overruled else inside)


class RatingWriter:
    """All that one writer writes is one job, and is undone together."""

    def __init__(
        self,
        database: Database,
        paths: Sequence[Path],
        formats: Sequence[Format] = ("xmp",),
        xmp_names: XmpNames = "auto",
    ) -> None:
        self._database, self._options = database, WriteOptions(tuple(formats), xmp_names=xmp_names)
        self._request = JobRequest(tuple(paths), (Question("stars"),), is_ratings=True)
        self.job: Job | None = None  # until something is written

    def write(self, stars: Mapping[Path, int], cancel: Cancel, by_person: bool = False) -> list[Change]:
        """A person's may also be REJECTED or 0, and replace any. `Change.picture` is a place in `stars`."""
        if not all((REJECTED if by_person else 1) <= each <= MOST_STARS for each in stars.values()):
            raise ValueError(f"Not a rating: {sorted(set(stars.values()))}")
        reader, changes = RatingReader(self._options.xmp_names), list[Change]()
        size = 1 if "embedded" in self._options.formats else _BATCH_SIZE  # pictures are held whole
        pictures = list(stars)
        for start in range(0, len(pictures), size):
            plans: list[tuple[Change, FileWrite | None]] = []
            for place, picture in enumerate(pictures[start : start + size], start):
                cancel.check()
                plans += _Plan(place, picture, stars[picture], by_person).make(reader, self._options.formats)
            written = {pictures[change.picture] for change, put in plans if put}
            faults = self._commit([put for _, put in plans if put], written) if written else {}
            changes += (change.unless_failed(faults) for change, _ in plans)
        return changes

    def _commit(self, puts: Sequence[FileWrite], pictures: set[Path]) -> dict[Path, str]:
        try:
            self.job = self.job and jobs.get(self._database, self.job.id)
        except UsageError:  # it has been forgotten
            self.job = None
        job = self.job = self.job or jobs.create_empty(self._database, self._request)
        with job.held():
            with self._database.writing():
                job.results.add((anchored(each), whole_characters(each)) for each in sorted(pictures))
                job.results.mark(job.results.ids(View(only="waiting")), "done")
                job.set_finished(True)
            return FileWriter(job, self._options, is_preview=False).commit(puts, ())


@dataclass(frozen=True)
class _Plan:
    """For one picture."""

    place: int
    picture: Path
    stars: int
    by_person: bool

    def make(self, reader: RatingReader, formats: Sequence[Format]) -> Iterator[tuple[Change, FileWrite | None]]:
        picture = anchored(self.picture)
        try:
            found = reader.find(picture)
        except FileFault as fault:
            yield self._change(picture, "failed", str(fault)), None
            return
        before = str(found.rating.stars) if found.rating else ""
        if found.rating and not found.rating.is_ours and not self.by_person:
            why = tr("{picture} has a person's rating, which was kept.", picture=self.picture)
            yield replace(self._change(picture, "kept", why), before=before, after=before, had_text=True), None
            with suppress(FileFault, SidecarError):
                yield from self._uncover(reader, picture, found)
            return
        is_embedded = "embedded" in formats and (picture.suffix.lower() in embedded.SUFFIXES or "xmp" not in formats)
        if is_embedded:
            yield self._file(picture, before, lambda old: embedded.edit_stars(old or b"", self._put))
        # A sidecar's rating would hide the one that was just written inside.
        sidecars = self._sidecars(reader, picture, "xmp" in formats)
        if "xmp" in formats and not sidecars:
            yield self._change(picture, "failed", reader.names[0].xmp(picture).reason), None
        hidden = found.inside.stars if found.inside and self.by_person and not is_embedded else UNRATED
        for path in sidecars:
            yield self._file(path, before, lambda old: _sidecar(old, picture, lambda rdf: self._put(rdf, hidden)))

    def _uncover(self, reader: RatingReader, picture: Path, found: _Found) -> Iterator[tuple[Change, FileWrite | None]]:
        """Where a sidecar's rating of ours hides the one that a person has given since, it takes theirs."""
        if found.rating and any(each.is_ours for each in found.beside):
            theirs = replace(self, stars=found.rating.stars, by_person=True)
            for path in self._sidecars(reader, picture, False):
                if (old := rating_of(parse(disk.read(path).data).rdf)) and old.is_ours:
                    yield theirs._file(path, str(old.stars), lambda data: _sidecar(data, picture, theirs._put))

    def _sidecars(self, reader: RatingReader, picture: Path, is_wanted: bool) -> list[Path]:
        """Those that hold a rating, and if one is wanted, the picture's usual one."""
        paths = dict.fromkeys(filter(None, (names.xmp(picture).path for names in reader.names)))
        return [path for place, path in enumerate(paths) if (is_wanted and not place) or _is_rated(path)]

    def _put(self, rdf: Element, overrules: int = UNRATED) -> bool:
        return xmp_rating.put(rdf, self.stars, not self.by_person, overrules)

    def _file(self, path: Path, before: str, edit: Callable[[bytes | None], Edit]) -> tuple[Change, FileWrite | None]:
        try:
            now = disk.read(path)
            edited = edit(now.data)
            if edited.reason:
                raise FileFault(edited.reason(path))
            if not edited.data:
                return replace(self._change(path, "same"), before=before, after=before), None
            disk.require_writable(path)
        except FileFault as fault:
            return self._change(path, "failed", str(fault)), None
        change = replace(self._change(path, "changed" if before else "new"), before=before, after=str(self.stars))
        return change, FileWrite(path, now, edited.data, now, edited.splices or None)

    def _change(self, path: Path, outcome: Outcome, message: str = "") -> Change:
        return Change(self.place, path, outcome, whole_characters(message), name=whole_characters(self.picture))


def _is_rated(sidecar: Path) -> bool:
    with suppress(FileFault, SidecarError):
        return bool(rating_of(parse(disk.read(sidecar).data).rdf))
    return False


def _sidecar(old: bytes | None, picture: Path, change: Callable[[Element], bool]) -> Edit:
    """A new one starts from the picture's own metadata, which it hides."""
    try:
        packet = parse(embedded.read(picture) if is_blank(old) else old)
        return Edit(packet.serialise() if change(packet.rdf) else None)
    except SidecarError as error:
        return Edit.fault(error.reason)
