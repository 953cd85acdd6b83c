"""Finding things in a picture."""

from desktop_vlm.api.request import require_settings
from desktop_vlm.cancel import Cancel
from desktop_vlm.documents.loader import each_page, open_document
from desktop_vlm.errors import require_type
from desktop_vlm.language import tr
from desktop_vlm.models.catalogue import DETECTOR
from desktop_vlm.pictures.loader import Source
from desktop_vlm.pipelines.locate import Located, ObjectQuery, ScoredBox, locate_objects, parse_query, phrases_of
from desktop_vlm.progress import Report
from desktop_vlm.worker.specialists import Specialist


def locate(
    image: Source,
    words: str,
    *,
    pages: str | None = None,
    password: str = "",
    device: str = "auto",
    cache: bool = True,
    progress: Report | None = None,
) -> Located:
    """Find the things that `words` name, such as "the dogs" or "cars and bikes", downloading the detector if need be.

    A thing that the detector does not know raises an `Error` that lists those it does. The detector stays loaded for
    a minute, so calling this in a loop is quick. `cache=False` keeps what it finds off the disk. Of a PDF or
    a TIFF, all pages are searched unless `pages`, such as "1-3,7", names some; each box has its `page`.
    """
    require_type("words", words, str, tr("text"))
    report = require_settings(device, cache, progress)
    picture = open_document(image, pages=pages, password=password)
    detector, query = prepare_search(words, device, cache, report)
    boxes, notices = list[ScoredBox](), list[str]()
    for page in each_page(picture, Cancel(), lambda _, fault: notices.append(fault.notice)):
        located = locate_objects(detector, page, query, Cancel())
        boxes += located.boxes
        notices.extend(located.notices)
    return Located(picture.name, tuple(sorted(boxes, key=lambda box: -box.confidence)), tuple(dict.fromkeys(notices)))


def prepare_search(words: str, device: str, cache: bool, report: Report) -> tuple[Specialist, ObjectQuery]:
    phrases = phrases_of(words)  # before any download
    detector = Specialist.get(DETECTOR, device, cache, report, Cancel())
    return detector, parse_query(phrases, detector.labels)
