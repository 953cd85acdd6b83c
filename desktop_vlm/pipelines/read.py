"""One page, from its picture to its text."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Generator, Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from queue import SimpleQueue
from weakref import WeakValueDictionary

from desktop_vlm.cancel import Cancel
from desktop_vlm.page import Page, Print
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.pipelines.layout.assembly import Layout
from desktop_vlm.pipelines.layout.codes import find_codes
from desktop_vlm.pipelines.reader import Reader

_KEPT = 8  # pages
_POLL_S = 0.05

_recent: OrderedDict[Hashable, Page] = OrderedDict()
_turns: "WeakValueDictionary[Hashable, threading.Semaphore]" = WeakValueDictionary()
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
    with _turn(key, cancel):
        with _lock:
            page = _recent.pop(key, None)
        if page is None:
            page = _read(reader, picture, cancel, on_progress)
        if on_text and page.text:
            on_text(page.text)
        with _lock:
            _recent[key] = page
            if len(_recent) > _KEPT:
                _recent.popitem(last=False)
    return replace(page, image=picture.name, page=picture.page)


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
def _turn(key: Hashable, cancel: Cancel) -> Iterator[None]:
    """Of two threads that want the same page, the second waits, and then finds it kept."""
    with _lock:
        turn = _turns.setdefault(key, threading.Semaphore())
    while not turn.acquire(timeout=_POLL_S):
        cancel.check()
    try:
        yield
    finally:
        turn.release()


def _read(reader: Reader | None, picture: Picture, cancel: Cancel, on_progress: Callable[[Print], None] | None) -> Page:
    found = Print(picture.text_layer)
    if reader and not picture.text_layer:
        found = reader.read(picture, cancel, on_progress)
    grey = picture.image.convert("L")
    codes, _ = find_codes(grey)
    layout = Layout(found, grey.size, grey, codes)
    page = layout.page(layout.blocks(layout.pieces(found.lines)))
    return replace(page, source="text-layer" if picture.text_layer else "ocr")
