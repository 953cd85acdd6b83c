"""Running `caption`."""

import os
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import cache
from itertools import chain
from pathlib import Path
from typing import get_args

from desktop_vlm.cancel import Cancel
from desktop_vlm.cli.answers import loaded, read_piped, sampling_of
from desktop_vlm.cli.job_report import JobReport
from desktop_vlm.cli.terminal import Terminal
from desktop_vlm.errors import Error, UsageError
from desktop_vlm.folders import jobs
from desktop_vlm.folders.changes import Format, WriteOptions
from desktop_vlm.folders.request import JobRequest, Question
from desktop_vlm.folders.running import Event, read_row
from desktop_vlm.folders.running import run as run_job
from desktop_vlm.folders.scan import Shard
from desktop_vlm.folders.tables.merging import require_table_name
from desktop_vlm.history import prompts
from desktop_vlm.history.database import Database
from desktop_vlm.history.job_results import Row
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.styles import DEFAULT_STYLE, STYLES
from desktop_vlm.wording import whole_characters


def run(options: Namespace, terminal: Terminal) -> int:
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
        )
        model = cache(lambda: stack.enter_context(loaded(options, terminal)))
        report = JobReport(terminal, request, writing, options.json)

        def start(database: Database) -> tuple[jobs.Job, Iterator[Event]]:
            job = jobs.resume_or_create(database, request, ascii((writing, options.precision)), Cancel())
            events = run_job(job, model, Cancel(), writing, read=_read, replay=not writing)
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
                job.forget(is_asked_for=False)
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


def _read(row: Row) -> Picture:
    return read_piped("PATH") if row.name == "-" else read_row(row)


def _questions(options: Namespace, database: Database) -> tuple[Question, ...]:
    questions = []
    is_dressed = options.write or options.trigger or options.prefix or options.suffix
    has_caption = options.ask and (isinstance(options.ask[0], str) or not is_dressed)  # "yes" is no caption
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
    return tuple(questions)


def _writing(options: Namespace) -> WriteOptions | None:
    if options.replace_edits and options.existing != "replace":
        raise UsageError("--replace-edits needs --existing replace.")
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
