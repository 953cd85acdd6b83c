"""One page, from its picture to its text."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Generator, Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from queue import SimpleQueue
from typing import Literal
from weakref import WeakValueDictionary

from desktop_vlm.backends.system import trim_heap
from desktop_vlm.cancel import Cancel
from desktop_vlm.language import for_later, translated
from desktop_vlm.page import Page, Print
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.pipelines.layout.assembly import Layout
from desktop_vlm.pipelines.layout.codes import Codes, covers, find_codes, with_slanted
from desktop_vlm.pipelines.layout.frame import direction_of
from desktop_vlm.pipelines.layout.streaming import TextStream
from desktop_vlm.pipelines.reader import Reader
from desktop_vlm.pipelines.text_layer import matches_pixels

_KEPT = 8  # pages
_POLL_S = 0.05
_FEW_LINES = 3

_UNREAD_SCRIPT = for_later(
    "Some print is in a script whose reader is not installed, so it was not read. Choose the script in Settings, or "
    "with an option such as `--script cyrillic`, and its reader is downloaded."
)
_DAMAGED_CODE = for_later("A QR code could not be decoded. Try a sharper picture that shows all of it.")
_OTHER_LAYER = for_later("The text stored in the PDF differs from what the page shows, so the page itself was read.")


@dataclass
class _Turn:
    semaphore: threading.Semaphore = field(default_factory=threading.Semaphore)
    so_far: Print | None = None  # of the thread that has the turn


_recent: OrderedDict[Hashable, Page] = OrderedDict()
_turns: WeakValueDictionary[Hashable, _Turn] = WeakValueDictionary()
_lock = threading.Lock()  # over both


def read_page(
    reader: Reader | None,
    picture: Picture,
    cancel: Cancel,
    on_progress: Callable[[Print], None] | None = None,
    on_text: Callable[[str], None] | None = None,
) -> Page:
    """From its text layer if that is sound, else from its pixels. With neither that nor a reader, it has only codes.

    `on_text` gets the text in pieces, as soon as their place in the order is known; they join to `Page.text`.
    """
    key = (picture.key, reader and reader.key, picture.text_layer)
    with _turn(key, cancel, on_progress or (lambda _: None)) as report:
        with _lock:
            page = _recent.pop(key, None)
        if page is None:
            page = _read(reader, picture, cancel, report, on_text)
            trim_heap()
        elif on_text and page.text:
            on_text(page.text)
        with _lock:
            _recent[key] = page
            if len(_recent) > _KEPT:
                _recent.popitem(last=False)
    return replace(page, image=picture.name, page=picture.page, notices=tuple(map(translated, page.notices)))


def stream_page(
    reader: Reader | None, picture: Picture, cancel: Cancel, on_progress: Callable[[Print], None] | None = None
) -> Generator[str, None, Page]:
    """Yields what `read_page` gives to `on_text`, and returns the page. Closing it stops the reading."""
    pieces: SimpleQueue[str | None] = SimpleQueue()
    stop = Cancel()
    with cancel.interrupting(stop.set), ThreadPoolExecutor(1) as thread:
        page = thread.submit(read_page, reader, picture, stop, on_progress, pieces.put)
        page.add_done_callback(lambda _: pieces.put(None))
        try:
            yield from iter(pieces.get, None)
        finally:
            stop.set()
    return page.result()


@contextmanager
def _turn(key: Hashable, cancel: Cancel, on_progress: Callable[[Print], None]) -> Iterator[Callable[[Print], None]]:
    """Of two threads that want the same page, the second follows the first's progress, and then finds it kept."""

    def report(found: Print) -> None:
        turn.so_far = found
        on_progress(found)

    with _lock:
        turn, told = _turns.setdefault(key, _Turn()), None
    while not turn.semaphore.acquire(timeout=_POLL_S):
        cancel.check()
        if (so_far := turn.so_far) and so_far is not told:
            on_progress(told := so_far)
    try:
        yield report
    finally:
        turn.so_far = None
        turn.semaphore.release()


def _read(
    reader: Reader | None,
    picture: Picture,
    cancel: Cancel,
    on_progress: Callable[[Print], None],
    on_text: Callable[[str], None] | None,
) -> Page:
    grey = picture.image.convert("L")
    with ThreadPoolExecutor(1) as thread:
        search = thread.submit(find_codes, grey)  # while the reader's process works

        @cache
        def codes_at(*angles: float) -> Codes:
            return with_slanted(search.result(), grey, angles)

        def lay_out(found: Print) -> Layout:
            return Layout(found, grey.size, grey, codes_at(*_slants(found, grey.size)))

        def update(found: Print) -> None:
            on_progress(found)
            if on_text:
                stream.update(found)

        stream = TextStream(lay_out, on_text or (lambda _: None))
        has_layer = bool(picture.text_layer) and (not reader or matches_pixels(reader, picture, cancel))
        if has_layer:
            corners = [line.corners for line in picture.text_layer]
            found = Print(picture.text_layer, -round(direction_of(corners, grey.size, 0) / 90) % 4 * 90)
        else:
            found = reader.read(picture, cancel, update) if reader else Print(())
        cancel.check()
        page, codes = stream.finish(found), search.result()
    drawn = (*page.codes, *codes.damaged, *page.tick_boxes)
    has_unread_script = not all(any(covers(each, corners) for each in drawn) for corners in found.unread)
    notices = [_OTHER_LAYER] * (bool(picture.text_layer) and not has_layer)
    notices += [_UNREAD_SCRIPT] * has_unread_script + [_DAMAGED_CODE] * bool(codes.damaged)
    source: Literal["text-layer", "ocr"] = "text-layer" if has_layer else "ocr"
    return replace(page, source=source, notices=tuple(notices), has_unread_script=has_unread_script)


def _slants(found: Print, size: tuple[int, int]) -> tuple[int, ...]:
    """The angles at which to look for bar codes too: that of a page's print; or, in a photo of a thing, any."""
    corners = [*(line.corners for line in found.lines), *found.pending]
    slant = round((direction_of(corners, size, found.rotation) + 45) % 90 - 45)
    return (slant,) if abs(slant) > 2 else (22, 45, 67) if len(corners) < _FEW_LINES else ()
