"""What one question rests on: its pictures, the pages chosen from its documents, their print and the things in them."""

import weakref
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from desktop_vlm.api.model_output import ModelOutput
from desktop_vlm.api.notices import advice_notices, pages_notice
from desktop_vlm.api.probes import Prober
from desktop_vlm.api.request import Options, Query, blank_colour_of, make_query
from desktop_vlm.decoding.stop_texts import MOST_STOPS
from desktop_vlm.documents.loader import page_numbers
from desktop_vlm.engine.messages import View
from desktop_vlm.language import tr
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.pipelines.answers.checking import Checker
from desktop_vlm.pipelines.answers.direct import Printed, direct_answer
from desktop_vlm.pipelines.answers.json_answers import JsonChecker
from desktop_vlm.pipelines.answers.keywords import keywords_answer
from desktop_vlm.pipelines.answers.photo_check import PhotoCheck
from desktop_vlm.pipelines.answers.questions import Question
from desktop_vlm.pipelines.answers.retrieval import MOST_PAGES, excerpt
from desktop_vlm.pipelines.answers.second_opinion import SecondOpinion
from desktop_vlm.pipelines.answers.sightings import MOST_PHOTOS, Photo, Sightings
from desktop_vlm.pipelines.answers.sources import Source, SourceReader, amount_in, is_page, upright
from desktop_vlm.pipelines.answers.specialists import Specialists
from desktop_vlm.pipelines.answers.transcript import transcribe
from desktop_vlm.pipelines.captions.requests import stops_for
from desktop_vlm.types import Answer, Evidence, Message

_TEXT_ROOM = 4500  # characters of print in a prompt, shared among its pages: a full page of prose
_LEAST_TEXT = 150  # for one page. With more pages than leave that, the model gets their pixels alone.
_MOST_LINES = 3  # of print, in a photo that looks like a page
_LONG = 5  # times its width. A picture so long is a smear to the model.


@dataclass
class _Shown:
    """A picture, or a page of a document, that the model is to see."""

    picture: Picture
    index: int  # among the conversation's pictures
    source: Source | None = None
    is_read: bool = False


class Grounding:
    """Nothing is read until it is needed, and then only once."""

    def __init__(
        self,
        messages: Sequence[Message[Picture]],
        options: Options,
        reading: SourceReader,
        specialists: Specialists,
        prober: Prober,
    ) -> None:
        self.specialists, self._prober = specialists, prober
        self._messages, self.options, self._reading = messages, options, reading
        self._questions = [Question(each.text, each.style) for each in messages if each.role == "user"]
        self.question = self._questions[-1]
        self._pictures = [self._narrowed(picture) for message in messages for picture in message.pictures]
        newest = next((each.pictures for each in reversed(messages) if each.pictures), ())
        self._first_new = len(self._pictures) - len(newest)
        self.read_s = sum(picture.read_s for picture in messages[-1].pictures)
        self._documents: dict[int, tuple[str, int, list[int]]] = {}  # by index: name, length and the pages shown
        self._is_shortened = self._is_long = self._has_dropped = self._is_reviewed = False
        self.has_unread_pictures = False  # set when they are dropped

    @property
    def needs_reading(self) -> bool:
        return any(picture.document or self._is_read_first(picture) for picture in self._pictures)

    @property
    def needs_question(self) -> bool:
        """Whether it takes a question to choose the pages."""
        return any(len(page_numbers(picture)) > MOST_PAGES for picture in self._pictures)

    @cached_property
    def is_about_page(self) -> bool:
        return any(
            each.source and (each.source.page.lines or each.source.page.has_unread_script) for each in self._shown
        )

    @cached_property
    def is_transcript(self) -> bool:
        """The style needs the reader. A question that is only worded like it can do without."""
        if not (self._may_answer_alone and self.question.wants_text and self._pictures):
            return False
        return bool(self.question.style or self._reading.reader)

    def transcribe(self) -> Generator[str, None, Printed]:
        """Of the newest pictures."""
        return transcribe(self._pictures[self._first_new :], self._reading, self._first_new)

    @cached_property
    def direct(self) -> Printed | None:
        """The answer, if the print or a specialist gives it."""
        if not self._is_free:
            if self._photo_check:
                self._photo_check.start()
            return None
        if self.question.wants_tags:
            new = [each.picture for each in self._shown if each.index >= self._first_new]
            return keywords_answer([each for each in new if not blank_colour_of(each)], self.specialists)
        sources = [each.source for each in self._shown if each.source]
        if sources and len(sources) == len(self._shown) and (printed := direct_answer(self.question, sources)):
            return printed
        return self._photo_check.direct() if self._photo_check else None

    @property
    def photos(self) -> list[tuple[int, Picture]]:
        """The pictures that are no page, chart or blank, each with its place among the conversation's."""
        return [(each.index, each.picture) for each in self._shown if self._is_photo(each)]

    @property
    def has_only_photos(self) -> bool:
        return all(map(self._is_photo, self._shown))

    def chance_of(self, thing: str) -> float | None:
        """That it is in any of the photos, by the language model. None if that cannot say."""
        photos = [(each.picture, self._view(each, 0)) for each in self._shown if self._is_photo(each)]
        is_follow_up = len(self._messages) > 1 or len(photos) > 1
        return self._prober.chance(thing, photos, self._conversation() if is_follow_up else None)

    def review(self, output: ModelOutput) -> None:
        """Called when the model's answer is whole."""
        if self._photo_check:
            self._photo_check.finish()
        if self._second_opinion:
            self._second_opinion.consider(output.answer(), output.judgement)
        self._is_reviewed = True

    def reviewed(self, answer: Answer) -> Answer:
        """The model's answer, with what `review` found."""
        if not self._is_reviewed:
            return answer
        if self._is_foreign and self.options.is_checked:
            return replace(answer, doubts=(*answer.doubts, tr("The model may not have understood the question.")))
        answer = self._second_opinion.applied(answer) if self._second_opinion else answer
        return self._photo_check.applied(answer) if self._photo_check else answer

    def checker(self) -> Checker | None:
        if not self.options.is_checked or self.options.sampling.choices:
            return None
        kind = JsonChecker if self.options.sampling.schema else Checker
        return kind(self.question, self._read_all, self.is_about_page)

    def query(self) -> Query:
        """For the language model: each page upright, and followed by its print."""
        (messages, views), options = self._conversation(), self.options
        if self._is_free and (stops := stops_for(self.question)) and self.photos and self.has_only_photos:
            sampling = replace(options.sampling, stop=[*options.sampling.stop, *stops][:MOST_STOPS])
            options = replace(options, sampling=sampling)
        return make_query(messages, options, views)

    def unread_query(self) -> Query:
        """For an answer in which the model had no part."""
        return replace(make_query(self._messages, self.options, {}), blank_colour=None)

    def drop_pictures(self) -> None:
        """While it waits in a batch. What was read of them stays."""
        _ = self.is_about_page, self._advice
        if self._photo_check:
            self._photo_check.finish()
        if self._second_opinion:
            self._second_opinion.prepare()
        self.has_unread_pictures = not all(each.is_read for each in self._shown)
        self._sources = [each.source for each in self._shown if each.source]
        self._messages, self._pictures, self._shown, self._has_dropped = [], [], [], True

    def notices(self, evidence: Sequence[Evidence], was_shown: bool) -> Iterator[str]:
        yield from self._reading.notices
        yield from self._advice
        yield from self.specialists.notices()
        if self._is_foreign and was_shown:
            yield tr(
                "This model understands only English. Ask in English, or choose a model that knows more languages, "
                "such as Qwen3-VL."
            )
        for index, (name, length, numbers) in self._documents.items():
            if found := {each.page for each in evidence if each.picture == index}:
                yield pages_notice(name, length, found, is_found=True)
            elif len(numbers) < length:
                yield pages_notice(name, length, numbers, is_found=False)
        if self._is_shortened and was_shown:
            yield tr("The print is too long for the model, so it was given only the part that fits the question best.")
        if self._is_long:
            yield tr(
                "The picture was shrunk for the model, so the answer rests on its print, which was read at full size."
            )

    @property
    def _may_answer_alone(self) -> bool:
        return self.options.is_checked and not self.options.sampling.is_constrained

    @property
    def _is_free(self) -> bool:
        """Whether the answer may take any form. A system message may want a certain one."""
        return self._may_answer_alone and self._messages[0].role != "system"

    @cached_property
    def _is_foreign(self) -> bool:
        """Whether the model does not know the question's language."""
        return not self.question.is_english and self._prober.knows_only_english

    @cached_property
    def _photo_check(self) -> PhotoCheck | None:
        question = self.question
        if not self.options.is_checked or question.is_open or not question.is_english:
            return None
        photos = [
            Photo(each.picture, each.index, each.index >= self._first_new, each.source.text if each.source else "")
            for each in self._shown
            if self._is_photo(each)
        ]
        is_new_page = sum(each.index >= self._first_new for each in self._shown) > sum(each.is_new for each in photos)
        if not 0 < len(photos) <= MOST_PHOTOS or is_new_page:
            return None
        this = weakref.proxy(self)  # a cycle would keep the pictures in memory until the next full collection
        sightings = Sightings(photos, self.specialists, lambda thing: this.chance_of(thing))
        return PhotoCheck(question, sightings, self.has_only_photos)

    @cached_property
    def _second_opinion(self) -> SecondOpinion | None:
        check = self._photo_check
        if not check or check.has_reasons or not self._is_free or self.is_about_page:
            return None
        this = weakref.proxy(self)
        return SecondOpinion.of(self.question, lambda: this._prober.opinion(this.question, this._conversation()))

    @cached_property
    def _advice(self) -> list[str]:
        """A folder's captions get none."""
        is_wanted = self.options.is_checked and not self.question.style
        return advice_notices(self._messages[-1].pictures, len(self._pictures) > 1) if is_wanted else []

    def _conversation(self) -> tuple[list[Message[Picture]], dict[str, View]]:
        seen = [replace(each, picture=upright(each.picture, each.source)) for each in self._shown]
        room = _TEXT_ROOM // max(1, sum(bool(each.source) for each in seen))
        views = {each.picture.key: self._view(each, room) for each in seen if self.options.is_checked}
        messages, start = [], 0
        for message in self._messages:
            indexes = range(start, start := start + len(message.pictures))
            messages.append(replace(message, pictures=[each.picture for each in seen if each.index in indexes]))
        return messages, views

    def _narrowed(self, picture: Picture) -> Picture:
        """To the pages that the question names, if it names any of them."""
        if picture.document and (named := self.question.pages_among(picture.document.chosen)):
            return replace(picture, document=replace(picture.document, chosen=tuple(named)))
        return picture

    def _is_photo(self, shown: _Shown) -> bool:
        """A flat background and a watermark or a sign do not make a page."""
        if shown.index in self._documents or blank_colour_of(shown.picture):
            return False
        if not is_page(shown.picture):
            return True
        if not (source := shown.source):
            return amount_in(shown.picture) == "some" and not shown.picture.origin
        return source.appearance == "mixed" and len(source.page.lines) <= _MOST_LINES and not source.page.codes

    def _is_read_first(self, picture: Picture) -> bool:
        is_asked_for = any(question.is_about_print for question in self._questions)
        return self.options.is_checked and (is_asked_for or is_page(picture))

    @cached_property
    def _shown(self) -> list[_Shown]:
        shown = [_Shown(page, index) for index, each in enumerate(self._pictures) for page in self._pages(each, index)]
        for each in shown:
            if self._is_read_first(each.picture):
                self._read(each)
        return shown

    def _read(self, shown: _Shown) -> None:
        shown.source, shown.is_read = self._reading.read(shown.picture, shown.index), True
        width, height = sorted(shown.picture.image.size)
        self._is_long |= bool(shown.source and shown.source.page.lines) and height > _LONG * max(width, 1000)

    def _read_all(self) -> list[Source]:
        if self._has_dropped:
            return self._sources
        for each in self._shown:
            if not each.is_read:
                self._read(each)
        return [each.source for each in self._shown if each.source]

    def _pages(self, picture: Picture, index: int) -> list[Picture]:
        """Of a long document, those that fit the question best; or else the first."""
        if not picture.document:
            return [picture]
        numbers: Sequence[int] = page_numbers(picture)
        if len(numbers) > MOST_PAGES and self.options.is_checked and self.question.terms:
            earlier = self._questions[-2].terms if len(self._questions) > 1 else ()
            numbers = self._reading.search(picture, self.question.terms, earlier) or numbers
        pages = list(self._reading.pages(picture, sorted(numbers[:MOST_PAGES]))) or [replace(picture, document=None)]
        self._documents[index] = (picture.name, picture.pages, [page.page for page in pages])
        first, *others = [page for page in pages if not blank_colour_of(page)] or pages[:1]
        return [replace(first, notices=tuple(dict.fromkeys((*picture.notices, *first.notices)))), *others]

    def _view(self, shown: _Shown, room: int) -> View:
        source = shown.source
        # A chart's figures mean nothing out of their places, and given them the model answers no better.
        if not (source and source.text and room >= _LEAST_TEXT) or source.appearance == "chart":
            return View(has_unread_print=amount_in(shown.picture) != "none" and not source)
        text = excerpt(source.text, self.question.terms, room)
        self._is_shortened |= text != source.text
        title = f"Text of page {source.page.page}" if shown.index in self._documents else "Text in the image"
        return View(text=f"\n{title}:\n{text}\n\n", is_glance=source.appearance == "print")
