"""Running `caption`."""

import os
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import get_args

from desktop_vlm.cancel import Cancel
from desktop_vlm.cli.answers import loaded, sampling_of
from desktop_vlm.cli.inputs import PASSWORD_VARIABLE, given_password, open_input
from desktop_vlm.cli.job_cluster import sender
from desktop_vlm.cli.job_report import JobReport
from desktop_vlm.cli.terminal import Terminal
from desktop_vlm.errors import Error, PasswordNeeded, UsageError
from desktop_vlm.folders import jobs
from desktop_vlm.folders.changes import Format, WriteOptions
from desktop_vlm.folders.presets import PRESETS, Preset, with_own_fields
from desktop_vlm.folders.request import FIELD_TOKENS, JobRequest, Question, ReaderSettings, sidecar_extension
from desktop_vlm.folders.running import Event, read_row
from desktop_vlm.folders.running import run as run_job
from desktop_vlm.folders.scan import Shard
from desktop_vlm.folders.tables.merging import require_table_name
from desktop_vlm.history import prompts
from desktop_vlm.history.database import Database
from desktop_vlm.history.job_results import Row
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.pipelines.field_specs import Field
from desktop_vlm.pipelines.keywords.lists import read_list
from desktop_vlm.styles import DEFAULT_STYLE, STYLES
from desktop_vlm.wording import shown, whole_characters


def run(options: Namespace, terminal: Terminal) -> int:
    if preset := PRESETS.get(options.preset):
        options.style = options.style or [*preset.styles]
        if not (options.write or options.out is not None or options.json or "-" in options.paths):
            options.write = [*preset.writes]
    keywords = "" if options.keywords is None else read_list(Path(options.keywords))
    if keywords:
        options.style = [*options.style, "tags"]
    writing = _writing(options)
    with Database(warn=terminal.print_message) as database, ExitStack() as stack:
        request = JobRequest(
            tuple(map(Path, options.paths)),
            _questions(options, database),
            options.recursive,
            options.detail,
            options.model,
            whole_characters(options.trigger),
            whole_characters(options.prefix),
            whole_characters(options.suffix),
            None if options.shard is None else Shard.parse(options.shard),
            options.pages,
            options.script,
            not options.unchecked,
            keywords,
            extension=sidecar_extension(".txt" if options.extension is None else options.extension),
        )
        model = cache(lambda: stack.enter_context(loaded(options, terminal)))
        reader = ReaderSettings(options.device, not options.no_cache, terminal.progress)
        is_lone = len(options.paths) == 1 and not os.path.isdir(options.paths[0])  # noqa: PTH112
        read = partial(_read, is_lone and options.ray is None, given_password())
        send = sender(options, request, read, terminal)
        report = JobReport(terminal, request, writing, options.json)

        def start(database: Database) -> tuple[jobs.Job, Iterator[Event]]:
            now = ascii((writing, options.precision))
            job = jobs.resume_or_create(database, request, [now, now.replace("(WriteOptions(", "(Writing(")], Cancel())
            events = run_job(job, model, Cancel(), writing, read=read, reader=reader, replay=not writing, send=send)
            stack.enter_context(closing(events))
            return job, chain([next(events)], events)

        job, events = start(database) if writing else _start_printing(start, database, request, terminal)
        try:
            for event in events:
                report.take(event)
        except KeyboardInterrupt:
            if not job.database.path:
                raise
            terminal.print_message("Stopped. Repeat the command to go on from here.")
            raise SystemExit(130) from None
        left_out = job.left_out()
        if not writing:  # it was stored only so that it could be resumed
            with suppress(Error):
                job.forget()
        return report.finish(left_out)


def _start_printing(
    start: Callable[[Database], tuple[jobs.Job, Iterator[Event]]],
    database: Database,
    request: JobRequest,
    terminal: Terminal,
) -> tuple[jobs.Job, Iterator[Event]]:
    """Printing needs no history, so it does without for one picture, for a pipe, and when there is none to be had."""
    paths = request.paths
    if any(map(os.path.isdir, paths)) or (len(paths) > 1 and all(map(os.path.isfile, paths))):
        try:
            return start(database)
        except (jobs.JobBusy, UsageError):  # the same command is running elsewhere, or has just ended
            pass
        except Error as error:
            terminal.print_message(f"{error} Meanwhile, this command cannot be resumed.")
    return start(Database.in_memory())


def _read(is_lone: bool, password: str, row: Row, pages: str | None) -> Picture:
    """Only a lone file asks for its password, as nobody may be there to answer in the middle of a job."""
    if row.name == "-":
        return open_input("-", pages, "PATH")
    try:
        return read_row(row, pages, password)
    except PasswordNeeded:
        if is_lone and os.path.isfile(row.name):  # noqa: PTH113
            return open_input(row.name, pages)
        message = f"{shown(row.name)} is locked. Put its password in {PASSWORD_VARIABLE}, and repeat the command."
        raise PasswordNeeded(message, bool(password)) from None


def _questions(options: Namespace, database: Database) -> tuple[Question, ...]:
    questions = []
    is_dressed = options.write or options.trigger or options.prefix or options.suffix
    fields = _fields(options)
    is_free = options.ask and isinstance(options.ask[0], str)
    has_caption = is_free or ((options.ask or fields) and not is_dressed)  # "yes" is no caption, and nor is a field
    for name in dict.fromkeys(options.style or ([] if has_caption else [DEFAULT_STYLE])):
        if name in STYLES:
            questions.append(Question.of_style(name, sampling_of(options, STYLES[name].max_tokens)))
        elif name in (saved := prompts.saved(database)):
            questions.append(Question.of_prompt(name, saved[name], sampling_of(options)))
        else:
            raise UsageError(f"--style must be one of {', '.join([*STYLES, *saved])}, not {name!r}.")
    for asked in options.ask:
        text, choices = (asked, []) if isinstance(asked, str) else (asked[0], whole_characters(asked[1]).split(","))
        questions.append(Question.asked(text, choices, sampling_of(options)))
    return (*questions, *fields)


def _fields(options: Namespace) -> list[Question]:
    own = [Field.parse(whole_characters(each)) for each in options.field]
    fields = with_own_fields(PRESETS.get(options.preset, Preset()).fields, own)
    return [Question.of_field(field, sampling_of(options, FIELD_TOKENS)) for field in fields]


def _writing(options: Namespace) -> WriteOptions | None:
    if options.replace_edits and options.existing != "replace":
        raise UsageError("--replace-edits needs --existing replace.")
    if options.extension is not None and "txt" not in options.write:
        raise UsageError("--extension needs --write txt.")
    if options.out is None and not options.write:
        if options.existing != "skip":
            raise UsageError("--existing needs something to write. Add --write or --out.")
        return None
    if "-" in options.paths and options.write:
        raise UsageError("A picture that is piped in has no place for a sidecar. Name a file, or leave out --write.")
    table = None
    if options.out is not None:
        require_table_name(table := Path(os.path.realpath(options.out)))
        if table.name.lower() == "metadata.jsonl" and "jsonl" in options.write:
            raise UsageError("--write jsonl keeps metadata.jsonl. Give --out another name.")
    formats = tuple(format for format in get_args(Format) if format in options.write)
    return WriteOptions(formats, options.existing, options.xmp_names, options.replace_edits, table)
