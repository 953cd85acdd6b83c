"""The pages that an answer may rest on: which are read, and what the language model is shown of them."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Collection, Generator, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary

from desktop_vlm.cancel import Cancel
from desktop_vlm.documents.loader import page_numbers, page_of, text_layer_of
from desktop_vlm.errors import DeviceError, Error, ModelError, PageError
from desktop_vlm.language import tr
from desktop_vlm.models.catalogue import reader_for
from desktop_vlm.page import Code, Line, Page
from desktop_vlm.pictures.content import Print, amount_of_print
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.pipelines.answers.appearance import Appearance, appearance_of, is_flat
from desktop_vlm.pipelines.answers.retrieval import MOST_PAGES, best_pages
from desktop_vlm.pipelines.reader import Reader
from desktop_vlm.progress import Progress, Report
from desktop_vlm.types import Evidence

_KEPT_DOCUMENTS = 4  # whose pages' words stay in memory for the next question

_amounts: WeakKeyDictionary[Picture, Print] = WeakKeyDictionary()
_texts: OrderedDict[Hashable, dict[int, str]] = OrderedDict()
_lock = threading.Lock()


@dataclass(frozen=True)
class Source:
    """A page that has been read."""

    page: Page
    index: int  # of its picture, among the conversation's
    appearance: Appearance

    @cached_property
    def text(self) -> str:
        return self.page.text.replace("\t", " | ")

    def row_of(self, found: Line | Code) -> str:
        """With what stands beside it."""
        rows = ([self.page.lines[index] for index in row] for row in self.page.rows)
        return " ".join(
            each.text for each in next((row for row in rows if any(line is found for line in row)), [found])
        )

    def evidence(self, found: Line | Code) -> Evidence:
        box = (found.text, found.left, found.top, found.right, found.bottom)
        return Evidence(*box, "code" if isinstance(found, Code) else "text", self.page.page, self.index)


def amount_in(picture: Picture) -> Print:
    if not (amount := _amounts.get(picture)):
        amount = _amounts[picture] = amount_of_print(picture.image)
    return amount


def is_page(picture: Picture) -> bool:
    """Whether any question about it is likely to be about print, so that it is read before the model is asked."""
    if picture.origin or (amount := amount_in(picture)) == "page":
        return True
    return amount != "none" and is_flat(picture.image)


class SourceReader:
    """Reads for one answer, and gathers what the person should be told. A fault of the reader is one such thing."""

    def __init__(self, reader: Callable[[], Reader | None], script: str, report: Report, cancel: Cancel) -> None:
        self._open_reader, self._script, self._report, self._cancel = reader, script, report, cancel
        self.notices: dict[str, None] = {}
        self._fault: Error | None = None

    @cached_property
    def reader(self) -> Reader | None:
        try:
            return self._open_reader()
        except ModelError as error:
            self._give_up(error)
            return None

    def read(self, picture: Picture, index: int) -> Source | None:
        """None if there is nothing to read it with."""
        from desktop_vlm.pipelines.read import read_page  # slow to import, and a photo does without it

        try:
            page = read_page(self.reader, picture, self._cancel)
        except (DeviceError, ModelError) as error:
            if not self.reader:
                raise
            self._give_up(error)
            return self.read(picture, index)
        if self.reader or picture.text_layer:
            return self._source(picture, page, index)
        if not self._fault and amount_in(picture) != "none":
            self.tell(tr("The answer was not checked against the print. {cause}", cause=self._how_to_get()))
        return self._source(picture, page, index) if page.codes else None

    def stream(self, picture: Picture, index: int) -> Generator[str, None, Source]:
        """For an answer that is the page's own text, which only the reader can give."""
        from desktop_vlm.pipelines.read import stream_page

        if not (self.reader or picture.text_layer):
            raise self._fault or ModelError(self._how_to_get())
        return self._source(picture, (yield from stream_page(self.reader, picture, self._cancel)), index)

    def pages(self, document: Picture, numbers: Sequence[int]) -> Generator[Picture, None, None]:
        """Those that can be drawn."""
        for done, number in enumerate(numbers):
            if len(numbers) > MOST_PAGES:
                self._report(Progress("page", done, len(numbers)))
            try:
                yield page_of(document, number, self._cancel)
            except PageError as error:
                self.tell(error.notice)

    def search(self, document: Picture, terms: Collection[str], earlier_terms: Collection[str]) -> list[int]:
        """The numbers of the pages that fit best, best first."""
        assert document.document
        numbers, key = page_numbers(document), (document.document.key, self.reader and self.reader.key)
        with _lock:
            texts = _texts[key] = _texts.pop(key, {})
            if len(_texts) > _KEPT_DOCUMENTS:
                _texts.popitem(last=False)
        for done, number in enumerate(numbers):
            if number not in texts:
                self._report(Progress("page", done, len(numbers)))
                try:
                    text = self._text_of(document, number)
                except PageError as error:
                    self.tell(error.notice)
                else:
                    texts = texts.copy() if self._fault else texts  # so that the next question reads it again
                    texts[number] = text
        if not self.reader and not self._fault and not all(map(texts.get, numbers)):
            self.tell(tr("Scanned pages were not searched. {cure}", cure=self._how_to_get()))
        return [numbers[index] for index in best_pages([texts.get(each, "") for each in numbers], terms, earlier_terms)]

    def tell(self, *notices: str) -> None:
        self.notices |= dict.fromkeys(notices)

    def _text_of(self, document: Picture, number: int) -> str:
        if lines := text_layer_of(document, number, self._cancel):
            return "\n".join(line.text for line in lines)
        told = dict(self.notices)
        source = self.read(page_of(document, number, self._cancel), 0) if self.reader else None
        if source and not source.page.has_unread_script:
            self.notices = told  # a remark on a page that may have nothing to do with the answer
        return source.page.text if source else ""

    def _give_up(self, fault: Error) -> None:
        self.reader, self._fault = None, fault
        self.tell(tr("The answer was not checked against the print. {cause}", cause=fault.notice))

    def _source(self, picture: Picture, page: Page, index: int) -> Source:
        self.tell(*page.notices)
        return Source(page, index, appearance_of(picture.image, page))

    def _how_to_get(self) -> str:
        return tr(
            "The text reader is not installed. Get it on the Models page, or with `desktop-vlm models get {name}`.",
            name=reader_for(self._script).name,
        )


def upright(picture: Picture, source: Source | None) -> Picture:
    if not (turn := source and source.page.rotation):
        return picture
    return replace(picture, image=picture.image.rotate(-turn, expand=True), key=f"{picture.key}+{turn}")
