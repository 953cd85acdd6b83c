"""The print in a folder's pictures, kept beside their vectors so that it is as private and is erased with them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from desktop_vlm.cancel import Cancel
from desktop_vlm.documents.loader import each_page, open_document
from desktop_vlm.errors import PictureError
from desktop_vlm.folders.index.picture_index import OnProgress, PictureIndex
from desktop_vlm.folders.index.store import Fact
from desktop_vlm.history.conversations import folded
from desktop_vlm.pipelines.reader import Reader

MOST_PAGES, MOST_CHARACTERS = 20, 40_000  # of one file

# Reading a picture takes several times as long as embedding it, so a large folder has only its likely ones read.
# That misses print which is a small part of a scene, such as a watermark.
LEAST_READ = 200
_PRINTED = ("a page of text", "a receipt", "a chart", "a screenshot", "a sign with words", "a label")  # not translated
_LEAST_LOGIT = -10.0
_ROWS_AT_ONCE = 2048
_FIRST_UNSPACED = "\u0e00"  # from Thai on, scripts may have no spaces between their words


class PrintIndex:
    """Threads may search it while one grows it."""

    def __init__(self, index: PictureIndex) -> None:
        self._index = index
        self._texts: dict[Path, str] = {}

    def grow(self, reader: Reader | None, cancel: Cancel, on_progress: OnProgress) -> None:
        """The likeliest first. Without a reader, only a PDF's own text is found."""
        store, contents = self._index.store, self._index.table.keys()
        kind = " ".join(["print 1", *(bundle.key for bundle in (reader.specialist.bundles if reader else ()))])
        stored = store.facts(list(contents.values()), kind)
        self._texts = {path: text.decode() for path, content in contents.items() if (text := stored.get(content))}
        unread = [path for path, content in contents.items() if content not in stored]
        likely = (
            self._likely(unread, LEAST_READ - len(stored), cancel)
            if reader
            else [path for path in unread if _is_pdf(path)]
        )
        for done, path in enumerate(likely):
            on_progress(done, len(likely))
            with suppress(PictureError):
                if (content := contents[path]) not in stored:  # or a copy has just been read
                    text = _words(_read(path, reader, cancel)).encode()
                    cancel.check()
                    store.put(facts=[Fact(content, kind, text)])
                    stored[content] = text
                self._texts[path] = stored[content].decode()

    def search(self, words: str) -> list[Path]:
        """As captions are searched: each word begins one in the print, and a phrase in quotes is there whole."""
        terms = []
        for phrase, word in re.findall(r'"([^"]+)"|([^\s"]+)', words):
            if term := _words(phrase or word).strip():
                terms.append(term if term[0] >= _FIRST_UNSPACED else f" {term}" + " " * bool(phrase))
        texts = self._texts.copy() if terms else {}
        return [path for path, text in texts.items() if all(term in text for term in terms)]

    def _likely(self, paths: Sequence[Path], least: int, cancel: Cancel) -> list[Path]:
        if not paths:
            return []
        embedder, logits = self._index.embedder, list[float]()
        prompts = embedder.texts(_PRINTED, cancel, keep=True)
        for start in range(0, len(paths), _ROWS_AT_ONCE):
            vectors = self._index.vectors(paths[start : start + _ROWS_AT_ONCE])
            logits += embedder.logits(vectors, prompts).max(axis=1).tolist()
        ranked = sorted(zip(logits, paths, strict=True), key=lambda each: -each[0])
        return [
            path for place, (logit, path) in enumerate(ranked) if place < least or logit > _LEAST_LOGIT or _is_pdf(path)
        ]


def _read(path: Path, reader: Reader | None, cancel: Cancel) -> str:
    pages = islice(each_page(open_document(path, cancel=cancel), cancel, lambda *_: None), MOST_PAGES)
    lines = (page.text_layer or (reader.read(page, cancel).lines if reader else ()) for page in pages)
    return " ".join(line.text for page in lines for line in page)[:MOST_CHARACTERS]


def _words(text: str) -> str:
    """Each between spaces."""
    return " {} ".format(" ".join(re.findall(r"[^\W_]+", folded(text))))


def _is_pdf(path: Path) -> bool:
    return path.suffix.lower() == ".pdf"
