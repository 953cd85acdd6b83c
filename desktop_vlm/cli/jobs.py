"""The options of `caption`, `undo`, `jobs` and `prompts`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial

from desktop_vlm.cli.terminal import Terminal
from desktop_vlm.styles import DEFAULT_STYLE, STYLES


def add_caption_arguments(parser: ArgumentParser) -> None:
    parser.description = (
        "Caption pictures, PDFs, or folders of them. Prints, unless told to write.\n"
        "Repeating a command that was interrupted resumes it, and `desktop-vlm undo` takes back its writes."
    )
    parser.add_argument("paths", nargs="+", metavar="PATH", help="files or folders")
    parser.add_argument("--recursive", action="store_true", help="look in subfolders too")
    parser.add_argument("--shard", metavar="K/N", help="take only part K of N, split the same way on every machine")

    add = parser.add_argument_group("what to ask (each of the first five may be repeated)").add_argument
    styles = f"{', '.join(STYLES)} or a saved prompt's name (default: {DEFAULT_STYLE})"
    add("--style", action="append", default=[], metavar="STYLE", help=styles)
    question = partial(add, action="append", dest="ask", default=[])
    question("--ask", metavar="QUESTION", help="ask this of each picture; {tags}, {name} and {folder} are its own")
    question("--yes-no", type=lambda text: [text, "yes,no"], metavar="QUESTION", help="answered by yes or no")
    question("--choose", nargs=2, metavar=("QUESTION", "A,B,C"), help="answered by one of the choices")
    types = "a column of text, number, money, date or yes-no; empty if the picture does not say"
    add("--field", action="append", default=[], metavar="NAME:TYPE[:QUESTION]", help=types)
    presets = (
        "receipts: the fields shop, date, total, tax and currency. photos: --style alt --style tags --write xmp. "
        "training: --style short --write txt. Your own --style, and your own --write, --out or --json, go instead"
    )
    add("--preset", choices=("receipts", "photos", "training"), help=presets)
    lists = "choose tags from your own list: one a line, with commas, as a|b|c, or as Lightroom exports it"
    add("--keywords", metavar="FILE", help=f"{lists}. It implies --style tags")
    add("--trigger", default="", metavar="WORD", help="put this, and a comma, first in each caption")
    add("--prefix", default="", metavar="TEXT", help="put this before each caption")
    add("--suffix", default="", metavar="TEXT", help="put this after each caption")

    add = parser.add_argument_group("what to write").add_argument
    formats, about = ("txt", "xmp", "jsonl", "embedded"), "sidecars, or XMP inside the picture (repeatable)"
    add("--write", action="append", default=[], choices=formats, help=about)
    add("--extension", metavar=".caption", help="of the files that --write txt makes (default: .txt)")
    add("--out", metavar="FILE", help="a .csv, .xlsx, .jsonl or .parquet table of every answer")
    add("--existing", choices=("skip", "append", "replace"), default="skip", help="old text (default: skip)")
    add("--replace-edits", action="store_true", help="let replace take even captions that were edited in the window")
    add("--xmp-names", choices=("short", "long"), default="short", help="new files are a.xmp (default) or a.jpg.xmp")

    add = parser.add_argument_group("on a Ray cluster (needs desktop-vlm[ray])").add_argument
    add("--ray", metavar="ADDRESS", help="local starts one here; auto or HOST:PORT joins one that this computer is in")
    add("--ray-cpus", type=int, metavar="N", help="for each worker, which has one model (default: 4, or all it has)")
    add("--ray-workers", type=int, metavar="N", help="at most (default: as many as fit)")
    parser.set_defaults(run=_caption)


def _caption(options: Namespace, terminal: Terminal) -> int:
    from desktop_vlm.cli import captioning  # other commands start sooner without it

    return captioning.run(options, terminal)


def _run(name: str, options: Namespace, terminal: Terminal) -> int:
    from desktop_vlm.cli import job_commands  # other commands start sooner without it

    return int(getattr(job_commands, name)(options, terminal))


def _add_undo(parser: ArgumentParser) -> None:
    parser.description = "Take back the last job that wrote something. A file that was edited since is left alone."
    parser.add_argument("--job", type=int, metavar="N", help="another job, by its number in `desktop-vlm jobs`")
    parser.set_defaults(run=partial(_run, "undo"))


def _add_jobs(parser: ArgumentParser) -> None:
    parser.description = "List the folder jobs, newest first."
    action = parser.add_mutually_exclusive_group().add_argument
    action("--failed", type=int, metavar="N", help="list the pictures of job N that failed, each with its cause")
    action("--forget", type=int, metavar="N", help="drop job N's answers and its undo; the files that it wrote stay")
    parser.set_defaults(run=partial(_run, "list_jobs"))


def _add_prompts(parser: ArgumentParser) -> None:
    parser.description = "List your saved prompts. `caption --style NAME` and the window use them."
    action = parser.add_mutually_exclusive_group().add_argument
    action("--save", nargs=2, metavar=("NAME", "TEXT"), help="save a prompt, in place of any of that name")
    action("--remove", metavar="NAME")
    parser.set_defaults(run=partial(_run, "list_prompts"))


COMMANDS: dict[str, Callable[[ArgumentParser], None]] = {"undo": _add_undo, "jobs": _add_jobs, "prompts": _add_prompts}
HELP = (
    "  undo                    take back what the last job wrote\n"
    "  jobs                    list or forget jobs\n"
    "  prompts                 list, save or remove prompts of your own\n"
)
