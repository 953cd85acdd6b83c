"""The class for Ray Data's `map_batches`."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from PIL import Image

from desktop_vlm.decoding.sampling import Sampling, require_one_of
from desktop_vlm.errors import PictureError, UsageError
from desktop_vlm.folders.cells import cell_of
from desktop_vlm.folders.parcels import Parcel, Reply
from desktop_vlm.folders.request import JobRequest, Question
from desktop_vlm.folders.tables.merging import as_arrow
from desktop_vlm.history.job_results import Row, Stamp
from desktop_vlm.language import tr
from desktop_vlm.models.catalogue import DEFAULT_MODEL
from desktop_vlm.pipelines.field_specs import Field
from desktop_vlm.ray.worker import Setup, Worker
from desktop_vlm.styles import DEFAULT_STYLE, STYLES
from desktop_vlm.types import Detail
from desktop_vlm.wording import whole_characters

if TYPE_CHECKING:
    import pyarrow

_SOURCES = ("bytes", "image", "path")  # as `read_binary_files` and `read_images` name them


class Captioner:
    """Each actor loads one model, and gives it as many cores as `num_cpus` asks for.

    A batch's pictures are in the first that it has of the columns `bytes`, `image` and `path`: whole files, arrays of
    pixels, or paths that the node can open. The result has the batch's other columns, `path`, and those of
    `caption --out`. A picture that cannot be read has its cause in `error`.
    """

    def __init__(
        self,
        model: str = DEFAULT_MODEL,
        *,
        styles: str | Sequence[str] = (),
        questions: str | Sequence[str] = (),
        fields: str | Sequence[str] = (),
        column: str | None = None,
        detail: Detail = "auto",
        checked: bool = True,
        max_tokens: int | None = None,
        device: str = "auto",
        precision: str = "auto",
    ) -> None:
        """`fields` are as `caption --field` takes them. `column` names the pictures' column, if it is another."""
        require_one_of("detail", detail, get_args(Detail))
        for name in _listed(styles):
            require_one_of("styles", name, list(STYLES))
        sampling = None if max_tokens is None else Sampling(max_tokens)
        asked = (
            *(Question.of_style(name, sampling) for name in _listed(styles)),
            *(Question.asked(text, (), sampling) for text in _listed(questions)),
            *(Question.of_field(Field.parse(text), sampling) for text in _listed(fields)),
        ) or (Question.of_style(DEFAULT_STYLE, sampling),)
        self._request = JobRequest((Path(),), asked, detail=detail, model=model, is_checked=checked)
        self._sources = (column,) if column else _SOURCES
        self._worker = Worker(Setup(self._request, device, precision))
        self._worker.start()

    def __call__(self, batch: Mapping[str, Any]) -> dict[str, Any]:
        if not (source := next((name for name in self._sources if name in batch), None)):
            raise UsageError(
                tr("The batch has no column {names}. Name the pictures' with `column`.", names="/".join(self._sources))
            )
        paths = batch["path"] if "path" in batch else [None] * len(batch[source])
        parcels = [self._parcel(value, path) for value, path in zip(batch[source], paths, strict=True)]
        table: pyarrow.Table = as_arrow(self._request, map(self._row, self._worker.answer(parcels)))
        kept = {name: batch[name] for name in batch if name != source or not any(map(_is_content, batch[name]))}
        if taken := sorted(set(kept) & set(table.column_names)):
            raise UsageError(tr("The batch has a column {name} already. Rename it first.", name=taken[0]))
        return kept | dict(zip(table.column_names, table.columns, strict=True))

    def close(self) -> None:
        """For use outside an actor. In one, the model's process ends with the actor's."""
        self._worker.close()

    def _parcel(self, value: Any, path: object) -> Parcel:
        questions = dict(enumerate(self._request.questions))
        known = value if isinstance(value, str) else path
        name = whole_characters(known) if isinstance(known, str) else tr("The picture")
        try:
            if isinstance(value, str):
                return Parcel.of_file(Path(value), name, questions)
            parcel = Parcel(name, questions, bytes(value) if isinstance(value, bytes) else _encoded(value, name))
        except PictureError as error:
            return Parcel(name, questions, error)
        return replace(parcel, suffix=Path(name).suffix) if isinstance(value, bytes) else parcel

    def _row(self, reply: Reply) -> Row:
        places = range(len(self._request.questions))
        cells = tuple(cell_of(self._request, i, reply.answers[i]) if i in reply.answers else None for i in places)
        return Row(0, Path(), "-", "failed" if reply.fault else "done", str(reply.fault or ""), Stamp(), cells)


def _listed(texts: str | Sequence[str]) -> Sequence[str]:
    return [texts] if isinstance(texts, str) else texts


def _is_content(value: object) -> bool:
    return value is not None and not isinstance(value, str)


def _encoded(pixels: Any, name: str) -> bytes:
    try:
        Image.fromarray(pixels).save(file := io.BytesIO(), "PNG", compress_level=0)
    except (AttributeError, TypeError, ValueError, OSError, IndexError) as error:
        raise PictureError(tr("{name} is neither a file, a path nor an array of 8-bit pixels.", name=name)) from error
    return file.getvalue()
