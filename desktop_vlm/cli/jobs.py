"""The options of `undo`, `jobs` and `prompts`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial

from desktop_vlm.cli.terminal import Terminal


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
    "  undo                    take back what the last caption job wrote\n"
    "  jobs                    list or forget caption jobs\n"
    "  prompts                 list, save or remove prompts of your own\n"
)
