"""Finding things in a picture."""

from types import NoneType

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import require_type
from desktop_vlm.language import tr
from desktop_vlm.models.catalogue import DETECTOR
from desktop_vlm.pictures.loader import Source, read_picture
from desktop_vlm.pipelines.locate import Located, ObjectQuery, locate_objects, parse_query, phrases_of
from desktop_vlm.progress import Report, unreported
from desktop_vlm.worker.specialists import Specialist


def locate(
    image: Source, words: str, *, device: str = "auto", cache: bool = True, progress: Report | None = None
) -> Located:
    """Find the things that `words` name, such as "the dogs" or "cars and bikes", downloading the detector if need be.

    A thing that the detector does not know raises an `Error` that lists those it does. The detector stays loaded for
    a minute, so calling this in a loop is quick. `cache=False` keeps what it finds off the disk.
    """
    require_type("words", words, str, tr("text"))
    require_type("device", device, str, tr("text"))
    require_type("cache", cache, int, tr("True or False"))
    if not callable(progress):
        require_type("progress", progress, NoneType, tr("a function that takes a Progress"))
    picture = read_picture(image)
    detector, query = prepare_search(words, device, cache, unreported if progress is None else progress)
    return locate_objects(detector, picture, query, Cancel())


def prepare_search(words: str, device: str, cache: bool, report: Report) -> tuple[Specialist, ObjectQuery]:
    phrases = phrases_of(words)  # before any download
    detector = Specialist.get(DETECTOR, device, cache, report, Cancel())
    return detector, parse_query(phrases, detector.labels)
