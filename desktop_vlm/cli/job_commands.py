"""Running `undo`, `jobs` and `prompts`."""

import time
from argparse import Namespace

from desktop_vlm.cancel import Cancel
from desktop_vlm.cli.terminal import Terminal
from desktop_vlm.folders import jobs, undoing
from desktop_vlm.history import prompts
from desktop_vlm.history.database import Database
from desktop_vlm.history.journal import EntryState
from desktop_vlm.wording import one_line, plural, shown


def undo(options: Namespace, terminal: Terminal) -> int:
    with Database(warn=terminal.print_message) as database:
        job = undoing.next_to_undo(database) if options.job is None else jobs.get(database, options.job)
        if not job or not (job.journal.paths() or job.journal.paths(EntryState.LEFT)):
            terminal.print_message("There is nothing to undo.")
            return 0
        undone = undoing.undo(job, Cancel())
    for message in (*undone.left, *undone.failed):
        terminal.print_message(message)
    terminal.write(f"Took back {plural(undone.restored, 'file')} of job {job.id}, in {_where(job)}.\n")
    if undone.failed:
        terminal.print_message(f"Repeat this for the rest, or give them up with `desktop-vlm jobs --forget {job.id}`.")
    return int(bool(undone.failed))


def list_jobs(options: Namespace, terminal: Terminal) -> int:
    with Database(warn=terminal.print_message) as database:
        if options.forget is not None:
            jobs.forget(database, options.forget)
        elif options.failed is not None:
            for row in jobs.get(database, options.failed).results.each():
                if row.error:
                    terminal.write(f"{shown(row.error)}\n")
        elif summaries := jobs.listed(database, with_ratings=True):
            heading = ("Job", "Started", "Done", "Skipped", "Failed", "Waiting", "Undo", "Pictures")
            terminal.write_table([heading, *map(_line, summaries)])
        else:
            terminal.print_message("There are no jobs.")
    return 0


def list_prompts(options: Namespace, terminal: Terminal) -> int:
    with Database(warn=terminal.print_message) as database:
        if options.save:
            prompts.save(database, *options.save)
        elif options.remove is not None:
            prompts.remove(database, options.remove)
        elif saved := prompts.saved(database):
            terminal.write_table([(name, one_line(text)) for name, text in saved.items()])
        else:
            terminal.print_message("No prompt is saved. Save one with --save NAME TEXT.")
    return 0


def _line(summary: jobs.Summary) -> tuple[str, ...]:
    job, counts = summary.job, summary.counts
    return (
        str(job.id),
        time.strftime("%Y-%m-%d %H:%M", time.localtime(summary.created)),
        *(f"{count:,}" for count in (counts["done"], counts["skipped"], counts["failed"], counts["waiting"])),
        "yes" if summary.can_undo else "",
        _where(job)
        + (f" (shard {job.request.shard})" if job.request.shard else "")
        + " (stars)" * job.request.is_ratings,
    )


def _where(job: jobs.Job) -> str:
    first, *others = job.request.paths
    return shown(first) + (f" and {len(others):,} more" if others else "")
