"""`ask`, and what `caption` shares with it."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, fields

from desktop_vlm.api.chat import Chat
from desktop_vlm.api.model import Model, load
from desktop_vlm.api.request import clean_question, require_few_enough
from desktop_vlm.backends import system
from desktop_vlm.cancel import Cancel
from desktop_vlm.cli.terminal import Terminal
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.errors import Error, PictureError, UsageError
from desktop_vlm.language import Notice
from desktop_vlm.pictures.loader import Picture, read_picture
from desktop_vlm.types import CUT_SHORT, Answer
from desktop_vlm.wording import whole_characters


def ask(options: Namespace, terminal: Terminal) -> int:
    questions = [clean_question(question) for question in options.questions]
    sampling = sampling_of(options)
    require_few_enough(1 + len(options.also))
    pictures = []
    for name in (options.image, *options.also):
        try:
            pictures.append(_read(name))
        except PictureError as error:
            report_failure(name, error, options, terminal)
            return 1
    with loaded(options, terminal) as model:
        chat = model.chat(*pictures, detail=options.detail, system=options.system)
        for question in questions:
            _answer(chat, options.image, question, sampling, options, terminal)
    return 0


def sampling_of(options: Namespace, max_tokens: int = Sampling.max_tokens) -> Sampling:
    limit = max_tokens if options.max_tokens is None else options.max_tokens
    given = {each.name: getattr(options, each.name) for each in fields(Sampling) if each.name in options}
    given["max_tokens"] = limit
    try:
        return Sampling(**given)
    except UsageError as error:
        if isinstance(notice := error.notice, Notice) and (name := notice.values.get("name")):
            option = f"--{name}".replace("_", "-")
            raise UsageError(Notice(notice.code, {**notice.values, "name": option})) from None
        raise


def _read(name: str) -> Picture:
    return read_piped("IMAGE") if name == "-" else read_picture(name)


def read_piped(argument: str) -> Picture:
    if not sys.stdin or sys.stdin.isatty():
        raise UsageError(f"{argument} is -, but nothing is piped in. Pipe a picture in, or name a file.")
    try:
        content = sys.stdin.buffer.read()
    except OSError as error:
        raise PictureError(f"Standard input cannot be read ({error.strerror}). Pipe a picture in.") from error
    return read_picture(content, "Standard input")


@contextmanager
def loaded(options: Namespace, terminal: Terminal) -> Iterator[Model]:
    model = load(
        options.model,
        device=options.device,
        precision=options.precision,
        cache=not options.no_cache,
        progress=terminal.progress,
    )
    with model:
        yield model
        # A command has no idle time in which to try devices, so it does that last, and only if there may be a gain.
        if options.device == "auto" and system.accelerators() and model.has_unchecked_devices:
            terminal.print_message("Looking for a faster device, once. Ctrl+C skips this.")
            with suppress(KeyboardInterrupt, Error):
                model.check_devices(Cancel())


def _answer(chat: Chat, image: str, question: str, sampling: Sampling, options: Namespace, terminal: Terminal) -> None:
    for piece in chat.stream(question, **asdict(sampling)):
        if not options.json:
            terminal.write(piece)
    answer = chat.answers[-1]
    if options.json:
        terminal.write_json(json_fields(image, answer))
    else:
        terminal.write("\n")
    if answer.stop in CUT_SHORT:
        terminal.print_message(CUT_SHORT[answer.stop])
    if answer.is_doubtful and not options.json:
        terminal.print_message("The model is unsure of this." + " Try --detail high." * chat.can_look_closer)
    for notice in answer.notices:
        terminal.print_message(notice)


def json_fields(image: str, answer: Answer) -> dict[str, object]:
    return {
        "image": whole_characters(image),
        "question": answer.question,
        "answer": answer.text,
        "stop": answer.stop,
        "confidence": round(answer.confidence, 4),
        "model": answer.model,
        "device": answer.device,
        "tiles": answer.tiles,
        "prompt_tokens": answer.prompt_tokens,
        "new_tokens": answer.new_tokens,
        "first_token_s": round(answer.first_token_s, 4),
        "tokens_per_s": round(answer.tokens_per_s, 2),
        "notices": answer.notices,
        "boxes": [asdict(box) for box in answer.boxes],
        "doubtful": answer.is_doubtful,
    }


def report_failure(image: str, error: PictureError, options: Namespace, terminal: Terminal) -> None:
    if options.json:
        terminal.write_json({"image": whole_characters(image), "error": str(error)})
    terminal.print_message(str(error))
