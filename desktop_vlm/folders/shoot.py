"""`rank`, for scripts and for the command line."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from types import NoneType

from desktop_vlm.api.request import require_settings
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import ModelError, PictureError, UsageError, require_type
from desktop_vlm.folders.changes import Change, Format
from desktop_vlm.folders.index.calls import Collection, Paths
from desktop_vlm.folders.index.files import describe
from desktop_vlm.folders.ranking import Ranked, Ranker, are_stars, require_ratings
from desktop_vlm.folders.rating_table import read_ratings
from desktop_vlm.folders.ratings import RatingReader, RatingWriter
from desktop_vlm.folders.scan import find_pictures
from desktop_vlm.history.database import Database
from desktop_vlm.language import tr
from desktop_vlm.progress import Progress, Report
from desktop_vlm.types import Box

Place = str | os.PathLike[str]
Ratings = Place | Mapping[str, float] | Mapping[Path, float]

_FORMATS: tuple[Format, ...] = ("xmp", "embedded")


@dataclass(frozen=True)
class RankedPicture:
    image: str
    score: float
    stars: int
    heads: dict[str, float | str]
    subject_box: Box | None
    cut_off: tuple[str, ...]  # the sides on which the subject leaves the picture
    advice: tuple[str, ...]  # sentences, such as "The picture is blurred."

    @classmethod
    def of(cls, ranked: Ranked) -> "RankedPicture":
        advice = tuple(each.notice for each in ranked.advice)
        return cls(str(ranked.image), ranked.score, ranked.stars, ranked.heads, ranked.subject, ranked.cut_off, advice)


def rank(
    paths: Paths,
    *,
    learn: Ratings | None = None,
    learn_stars: bool = False,
    model: Place | None = None,
    anno: Sequence[float] | None = None,
    write: str | Sequence[str] = (),
    recursive: bool = False,
    device: str = "auto",
    cache: bool = True,
    progress: Report | None = None,
) -> list[RankedPicture]:
    """Score files and folders of pictures, best first.

    `learn` fits the ranking, for this call, to a CSV with the columns `image` and `score`, to a mapping from paths to
    scores, or to the stars of a folder's pictures; `learn_stars` to those that a person gave the pictures in `paths`.
    `model` is a folder with a scorer of your own, and `anno` its second input. `write` is "xmp", "embedded" or both:
    the stars go into xmp:Rating, but never over a person's. A file that cannot be read or written is skipped, and
    named to `progress` as a warning.
    """
    report = require_settings(device, cache, progress)
    formats = list(write) if isinstance(write, list | tuple) else [write] * (write is not None)
    if not all(each in _FORMATS for each in formats):
        raise UsageError(tr("write must be “xmp”, “embedded” or both, not {write!r}.", write=write))
    shoot = Shoot(paths, recursive, device, cache, report)
    ranked = shoot.rank(learn, learn_stars, model, anno)
    for change in shoot.write(ranked, [each for each in _FORMATS if each in formats]):
        if change.outcome == "failed":
            report(Progress("warning", note=change.message))
    return [RankedPicture.of(each) for each in ranked]


def stars_in(pictures: Iterable[Path]) -> dict[Path, float]:
    """Those that a person gave. Ours would only teach the scorer its own opinion."""
    reader = RatingReader()
    return {path: rating.stars for path in pictures if (rating := reader.read(path)) and not rating.is_ours}


class Shoot(Collection):
    def rank(
        self, learn: Ratings | None, learn_stars: bool, model: Place | None, anno: Sequence[float] | None
    ) -> list[Ranked]:
        require_type("model", model, str | os.PathLike | NoneType, tr("a folder"))
        if anno is not None:
            if model is None:
                raise UsageError(tr("anno is an input of your own scorer. Name its folder with --model."))
            if not isinstance(anno, Iterable) or not (anno := list(anno)) or not all(map(_is_number, anno)):
                raise UsageError(tr("anno must be a list of numbers."))
        if learn is not None and learn_stars:
            raise UsageError(tr("Learn either from the ratings that you name or from these pictures' stars, not both."))
        files, ranked, cancel = self._files(), list[Ranked](), Cancel()
        ratings, is_stars = self._ratings(learn, files) if learn is not None or learn_stars else ({}, False)
        if ranker := self._ranker(files, None if model is None else Path(model), anno):
            if ratings:
                ranker = ranker.learn(ratings, cancel, is_stars, self._skip_rating, self._on_progress)
            ranked = ranker.rank(files, cancel, self._fail, self._on_progress)
        if self._first_fault and not ranked and not self._on_fault:
            raise self._first_fault
        if not _is_in_range(ranked):
            self._warn(_out_of_range())
        return ranked

    def write(self, ranked: Sequence[Ranked], formats: Sequence[Format]) -> list[Change]:
        """As one job, which `undo` takes back."""
        if not (ranked and formats):
            return []
        if not _is_in_range(ranked):
            raise ModelError(tr("No stars were written, as the scores are out of their range."))
        with Database(warn=self._warn) as database:
            writer = RatingWriter(database, self._given, formats)
            return writer.write({each.image: each.stars for each in ranked}, Cancel())

    def _ratings(self, learn: Ratings | None, files: Sequence[Path]) -> tuple[dict[Path, float], bool]:
        """And whether they are stars."""
        require_type("learn", learn, str | os.PathLike | Mapping | NoneType, tr("a file, a folder or a mapping"))
        if isinstance(learn, Mapping):
            if not all(isinstance(path, str | os.PathLike) and _is_number(score) for path, score in learn.items()):
                raise UsageError(tr("learn must give a number for each path."))
            ratings = {Path(path): float(score) for path, score in learn.items()}
        elif learn is None:
            ratings = stars_in(files)
        elif os.path.isdir(learn):  # noqa: PTH112  (never raises)
            ratings = stars_in(path for path, fault in find_pictures([Path(learn)], self._recursive) if not fault)
        else:
            ratings = read_ratings(Path(learn), files, self._warn)
        require_ratings(ratings)
        return ratings, are_stars(ratings)

    def _ranker(self, files: list[Path], model: Path | None, anno: Sequence[float] | None) -> Ranker | None:
        """The embedder is downloaded only once a picture has been read. Those before it leave `files`."""
        if not model and (ranker := Ranker.installed(self._device, self._cache, self._report)):
            return ranker if files else None
        while files:
            try:
                describe(files[0])
            except PictureError as fault:
                self._fail(files.pop(0), fault)
            else:
                return Ranker.get(self._device, self._cache, self._report, Cancel(), model, anno)
        return None

    def _skip_rating(self, path: Path, fault: PictureError) -> None:
        self._warn(tr("A rating was not used. {fault}", fault=fault.notice))

    def _warn(self, message: str) -> None:
        self._report(Progress("warning", note=message))


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


def _is_in_range(ranked: Sequence[Ranked]) -> bool:
    return all(0 <= each.score <= 1 for each in ranked)


def _out_of_range() -> str:
    return tr(
        "Some scores are outside the scorer's range, so the stars mean little. "
        "In scorer.json in its folder, give “range” as the worst and the best value, such as [1, 10]."
    )
