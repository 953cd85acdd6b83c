"""From a caller's messages and options to what the child is asked."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import NoneType
from typing import Any, cast, get_args
from weakref import WeakKeyDictionary

from desktop_vlm.decoding.choices import with_choices
from desktop_vlm.decoding.sampling import Sampling, require_one_of
from desktop_vlm.documents.loader import open_document
from desktop_vlm.engine.messages import Ask, View
from desktop_vlm.errors import UsageError, require_type
from desktop_vlm.language import tr
from desktop_vlm.models.catalogue import reader_for
from desktop_vlm.pictures.content import blank_colour
from desktop_vlm.pictures.loader import Picture, Source
from desktop_vlm.pipelines.answers.questions import Question
from desktop_vlm.progress import Report, unreported
from desktop_vlm.styles import STYLES
from desktop_vlm.types import Detail, Message, Role
from desktop_vlm.wording import whole_characters

Pictures = Source | Picture | list[Source | Picture] | tuple[Source | Picture, ...]
Messages = Sequence[Message[Source | Picture]]

_MOST_PICTURES = 120  # with one question: what the default model's context holds at low detail
_blank_colours: WeakKeyDictionary[Picture, str | None] = WeakKeyDictionary()  # so that a follow-up need not look again


@dataclass(frozen=True)
class Options:
    sampling: Sampling = field(default_factory=Sampling)
    detail: Detail = "auto"
    is_private: bool = False  # the pictures' features stay off the disk
    is_checked: bool = True  # against the print; otherwise the language model answers alone
    script: str = "auto"  # of the print
    closer_look: str = ""  # how the person gets high detail, in place of the usual words

    def __post_init__(self) -> None:
        require_one_of("detail", self.detail, get_args(Detail))
        require_type("checked", self.is_checked, int, tr("True or False"))
        require_type("script", self.script, str, tr("text"))
        reader_for(self.script)


@dataclass(frozen=True)
class Query:
    """A checked conversation, and what is known of its last question before the model is asked."""

    ask: Ask
    question: str
    notices: tuple[str, ...]  # on what was not read of the pictures that the model has yet to answer about
    blank_names: tuple[str, ...]  # of those among them that are blank
    blank_colour: str | None  # if they are all blank; or, when there are none, if all the earlier ones are


def require_settings(device: str, cache: bool, progress: Report | None) -> Report:
    """The arguments that the public functions share."""
    require_type("device", device, str, tr("text"))
    require_type("cache", cache, int, tr("True or False"))
    if not callable(progress):
        require_type("progress", progress, NoneType, tr("a function that takes a Progress"))
    return unreported if progress is None else progress


def clean_messages(messages: Messages) -> list[Message[Picture]]:
    """The last may have no text yet."""
    _require_order(messages)
    return list(map(_cleaned, messages))


def make_query(given: Sequence[Message[Picture]], options: Options, views: Mapping[str, View]) -> Query:
    sampling = options.sampling
    *earlier, last = _without_unanswered(given)
    question = last.text
    if question and sampling.choices:
        last = replace(last, text=with_choices(question, sampling.choices), style="")
    elif question and sampling.schema:
        last = replace(last, text=sampling.schema.put_to(question), style="")
    if not sampling.temperature and _needs_likeliest(Question(question, last.style), views):
        sampling = replace(sampling, unset=())
    kept = [*earlier, last]
    pictures = {picture.key: picture for message in kept for picture in message.pictures}
    ask = Ask(
        [Message(each.role, each.text, [one.key for one in each.pictures], style=each.style) for each in kept],
        min(max(each.dropped for each in kept), sum(each.role == "user" for each in earlier)),
        options.detail,
        sampling.seeded(),
        images={key: picture.image for key, picture in pictures.items()},
        is_private=options.is_private,
        views=views,
    )
    new, files = last.pictures, {(each.name, each.origin or each.key) for one in kept for each in one.pictures}
    colours = list(map(blank_colour_of, new or pictures.values()))
    return Query(
        ask,
        question,
        tuple(
            tr("For the picture {name}: {cause}", name=picture.name, cause=notice) if len(files) > 1 else notice
            for picture in new
            for notice in picture.notices
        ),
        tuple(dict.fromkeys(picture.name for picture in new if blank_colour_of(picture))),
        colours[-1] if colours and all(colours) else None,
    )


def _needs_likeliest(question: Question, views: Mapping[str, View]) -> bool:
    """A fact should not be drawn by lot, and a penalty on repeats would alter figures that are copied from print."""
    return question.wants_fact or question.wants_print or any(view.text for view in views.values())


def read_pictures(pictures: Iterable[Pictures], waiting: int = 0) -> list[Picture]:
    """For one question, which has `waiting` pictures already."""
    sources = [each for item in pictures for each in (item if isinstance(item, list | tuple) else [item])]
    require_few_enough(waiting + len(sources))
    return [open_document(source) for source in sources]


def require_few_enough(count: int, most: int = _MOST_PICTURES) -> None:
    """Called before any picture is decoded."""
    if count > most:
        raise UsageError(
            tr(
                "That is {count:,} pictures, and a conversation takes {most} at once. Choose fewer.",
                count=count,
                most=most,
            )
        )


def clean_question(question: str) -> str:
    require_type("question", question, str, tr("text"))
    if not question.strip():
        raise UsageError(tr("The question is empty. Type what you want to know about the picture."))
    return whole_characters(question).replace("\r\n", "\n").strip()


def _require_order(messages: Messages) -> None:
    require_type("messages", messages, list | tuple, tr("a list of Message"))
    for index, message in enumerate(messages):
        require_type(f"messages[{index}]", message, Message, tr("a Message"))
        require_one_of("role", message.role, get_args(Role))
        if index and message.role == "system":
            raise UsageError(tr("A system message must be the first message."))
    if not messages or messages[-1].role != "user":
        raise UsageError(tr("The last message must be the user's question."))


def _cleaned(message: Message[Any]) -> Message[Picture]:
    require_type("text", message.text, str, tr("text"))
    require_type("dropped", message.dropped, int, tr("a whole number of 0 or more"))
    if message.style != "":
        require_one_of("style", message.style, list(STYLES))
    if (pictures := read_pictures([cast(Pictures, message.pictures)])) and message.role != "user":
        raise UsageError(tr("Only the user's messages can have pictures."))
    text = message.text or (STYLES[message.style].prompt if message.style else "")
    if message.role == "assistant":  # left as the model wrote it, so that its tokens are found in the KV cache
        return replace(message, text=whole_characters(text), pictures=())
    return replace(message, text=clean_question(text) if text.strip() else "", pictures=pictures)


def _without_unanswered(messages: Sequence[Message[Picture]]) -> list[Message[Picture]]:
    """A question that was stopped before its first word would teach the model to say nothing.

    Its pictures go with the next question, as do those of a message that has no text.
    """
    kept: list[Message[Picture]] = []
    waiting: list[Picture] = []
    for message, following in zip(messages, [*messages[1:], None], strict=True):
        waiting += message.pictures
        is_unanswered = following and following.role == "assistant" and not following.text
        if message.role != "user":
            kept += [message] if message.text else []
        elif not following or (message.text and not is_unanswered):
            kept.append(replace(message, pictures=waiting))
            waiting = []
    return kept


def blank_colour_of(picture: Picture) -> str | None:
    try:
        return _blank_colours[picture]
    except KeyError:
        colour = _blank_colours[picture] = blank_colour(picture.image)
        return colour
