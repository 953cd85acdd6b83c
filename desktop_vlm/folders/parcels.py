"""Pictures packed with their questions, and answered by a process that has neither the job nor its files."""

import os
import re
import tempfile
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from desktop_vlm.api.batch import generate_many
from desktop_vlm.api.generation import Generation, Generative
from desktop_vlm.api.request import Messages, Options
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import DeviceError, PictureError
from desktop_vlm.folders import stamps
from desktop_vlm.folders.prefetch import conversations, needs_specialists
from desktop_vlm.folders.request import JobRequest, Question, ReaderSettings
from desktop_vlm.history.job_results import Row, Stamp
from desktop_vlm.language import tr
from desktop_vlm.pictures import sidecar
from desktop_vlm.pictures.loader import Picture, opened
from desktop_vlm.types import Answer

if TYPE_CHECKING:
    from desktop_vlm.folders.reading import Reading

MOST_BYTES = 1 << 30  # of one file, which is held in memory at both ends
_SIDECAR = (
    '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description xmlns:tiff="http://ns.adobe.com/tiff/1.0/" tiff:Orientation="{}"/></rdf:RDF>'
)

Read = Callable[[Row, str | None], Picture]  # given which pages count


@dataclass(frozen=True)
class Parcel:
    name: str
    questions: Mapping[int, Question]  # by their place in the job, with placeholders filled in
    content: bytes | PictureError
    suffix: str = ""
    orientation: int | None = None  # from its XMP sidecar

    @classmethod
    def of_file(cls, path: Path, name: str, questions: Mapping[int, Question]) -> "Parcel":
        """Raises PictureError."""
        with opened(path, name) as file:
            try:
                is_small = file.seek(0, os.SEEK_END) <= MOST_BYTES
                file.seek(0)
                content = file.read() if is_small else None
            except OSError as error:
                why = tr("{name} cannot be read ({error}). Copy it, or open it again.", name=name, error=error)
                raise PictureError(why) from error
        if content is None:
            raise PictureError(tr("{name} is over 1 GiB, too large to send. Caption it without a cluster.", name=name))
        return cls(name, questions, content, path.suffix, sidecar.orientation(path))

    def unpacked(self, folder: str, number: int) -> Row:
        """As a file again, so that it is read just as the original would be."""
        if isinstance(self.content, PictureError):
            raise self.content
        path = Path(folder, f"{number}{self.suffix if re.fullmatch(r'[.][A-Za-z0-9]{1,16}', self.suffix) else ''}")
        path.write_bytes(self.content)
        if self.orientation:
            Path(f"{path}.xmp").write_text(_SIDECAR.format(self.orientation), encoding="utf-8")
        return Row(number, path, self.name, "waiting", "", Stamp(), ())


@dataclass(frozen=True)
class Reply:
    answers: Mapping[int, Answer] = field(default_factory=dict)
    pixels: str = ""  # the picture's key
    fault: PictureError | DeviceError | None = None


# Given how many there are. It yields a reply for each, in order.
Send = Callable[[Iterable[Parcel], int], Generator[Reply, None, None]]


def answer_parcels(
    request: JobRequest,
    parcels: Sequence[Parcel],
    model: Callable[[], Generative],
    read: Read,
    reader: ReaderSettings,
) -> list[Reply]:
    with tempfile.TemporaryDirectory(prefix="desktop-vlm-") as folder:
        groups = [_Opened(request, parcel, folder, number, read, reader) for number, parcel in enumerate(parcels)]
        return [group.reply(generations) for group, generations in generate_many(model, groups, Cancel())]


@dataclass
class _Opened:
    """A parcel as `generate_many` takes it."""

    request: JobRequest
    parcel: Parcel
    folder: str
    number: int
    read_row: Read
    reader: ReaderSettings

    def __post_init__(self) -> None:
        self.batch_size = len(self.parcel.questions) * self.request.may_need_model
        self._reading: Reading | None = None
        self._fault: DeviceError | None = None  # a specialist's
        self._pixels = ""

    def read(self) -> list[tuple[Messages, Options]]:
        from desktop_vlm.folders.reading import read_print  # with NumPy, which the window starts without

        if self._fault or not self.parcel.questions:
            return []
        picture = self.read_row(self.parcel.unpacked(self.folder, self.number), self.request.pages)
        self._pixels, indexes = stamps.key_of(picture), list(self.parcel.questions)
        try:
            if not self._reading and needs_specialists(self.request, indexes):
                self._reading = read_print(self.request, indexes, picture, self.reader, Cancel())
        except DeviceError as error:  # which would end the batch
            self._fault = error
            return []
        return conversations(self.request, (self.parcel.questions[index] for index in self._for_model), picture)

    def is_current(self) -> bool:
        return True

    def reply(self, generations: Sequence[Generation] | PictureError) -> Reply:
        if isinstance(generations, PictureError):
            return Reply(fault=generations)
        if self._fault:
            return Reply(fault=self._fault)
        answers = dict(self._reading.answers) if self._reading else {}
        try:
            for index, generation in zip(self._for_model, generations, strict=True):
                answer = generation.revised() if generation.may_be_revised else generation.answer()
                column = self.request.questions[index].field
                answers[index] = self._reading.typed(column, answer) if self._reading and column else answer
        except (PictureError, DeviceError) as error:
            return Reply(answers, self._pixels, error)
        return Reply(answers, self._pixels)

    @property
    def _for_model(self) -> list[int]:
        return [index for index in self.parcel.questions if not self._reading or index not in self._reading.answers]
