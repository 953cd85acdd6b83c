"""`ask`, and what `caption` shares with it."""

from argparse import ArgumentTypeError, Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, fields, replace
from pathlib import Path

from desktop_vlm.api.chat import Chat
from desktop_vlm.api.model import Model, load
from desktop_vlm.api.request import clean_question, require_few_enough
from desktop_vlm.backends import system
from desktop_vlm.cancel import Cancel
from desktop_vlm.cli.inputs import open_input, report_failure
from desktop_vlm.cli.terminal import Terminal
from desktop_vlm.decoding.sampling import PUBLISHED, Sampling
from desktop_vlm.decoding.schema import Schema
from desktop_vlm.errors import Error, PictureError, SoundError, UsageError
from desktop_vlm.language import Notice
from desktop_vlm.models.catalogue import reader_for
from desktop_vlm.pipelines.reader import Reader
from desktop_vlm.types import CUT_SHORT, UNSURE, Answer
from desktop_vlm.wording import whole_characters


def ask(options: Namespace, terminal: Terminal) -> int:
    if not (options.questions or options.voice):
        raise UsageError("There is no QUESTION. Type one after the picture's name, or give --voice FILE.")
    questions = [clean_question(question) for question in options.questions]
    sampling = replace(sampling_of(options), unset=[name for name in PUBLISHED if name not in options])
    reader_for(options.script)  # which refuses an unknown one
    require_few_enough(1 + len(options.also))
    pictures = []
    for name in (options.image, *options.also):
        try:
            pictures.append(open_input(name, options.pages))
        except PictureError as error:
            report_failure(name, error, options, terminal)
            return 1
    try:
        questions[:0] = [_heard(file, options, terminal) for file in options.voice]
    except SoundError as error:
        report_failure(options.image, error, options, terminal)
        return 1
    if options.script != "auto" and not options.unchecked:  # to name a script is to ask for its reader
        Reader.get(options.script, "auto", not options.no_cache, terminal.progress, Cancel())
    with loaded(options, terminal) as model:
        chat = model.chat(
            *pictures,
            detail=options.detail,
            system=options.system,
            checked=not options.unchecked,
            script=options.script,
        )
        for question in questions:
            _answer(chat, options.image, question, sampling, options, terminal)
    return 0


def schema_in(file: str) -> Schema:
    try:
        return Schema.of(Path(file).read_bytes())
    except OSError as error:
        raise ArgumentTypeError(f"{file} cannot be read ({error.strerror}). Name a file with a JSON schema.") from None
    except UsageError as error:
        raise ArgumentTypeError(f"{file}: {error}") from None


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


def _heard(file: str, options: Namespace, terminal: Terminal) -> str:
    from desktop_vlm.api.transcribe import transcribe  # a typed question starts without it

    question = transcribe(file, model=options.voice_model, device=options.device, progress=terminal.progress).text
    if not options.json:
        terminal.print_message(f"Heard: {question}")
    return question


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
    for doubt in () if options.json else answer.doubts:
        terminal.print_message(doubt + " Try --detail high." * (doubt is UNSURE and chat.can_look_closer))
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
        "evidence": [asdict(each) for each in answer.evidence],
        "doubts": answer.doubts,
        "doubtful": answer.is_doubtful,
    }
