"""`caption`."""

from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path

from desktop_vlm.cli.answers import _answer, _read, loaded, report_failure, sampling_of
from desktop_vlm.cli.terminal import Terminal
from desktop_vlm.errors import PictureError
from desktop_vlm.folders.scan import find_pictures
from desktop_vlm.styles import DEFAULT_STYLE, STYLES
from desktop_vlm.worker.chat import clean_question


def add_arguments(parser: ArgumentParser) -> None:
    parser.description = "Caption pictures, or folders of them, and print the captions."
    parser.add_argument("paths", nargs="+", metavar="PATH", help="files or folders")
    parser.add_argument("--style", choices=STYLES, help=f"the kind of caption (default: {DEFAULT_STYLE})")
    parser.add_argument("--ask", action="append", default=[], metavar="QUESTION", help="ask this of each (repeatable)")
    parser.add_argument("--recursive", action="store_true", help="look in subfolders too")
    parser.set_defaults(run=run)


def run(options: Namespace, terminal: Terminal) -> int:
    questions = [(clean_question(question), sampling_of(options)) for question in options.ask]
    if options.style or not questions:
        style = STYLES[options.style or DEFAULT_STYLE]
        questions.insert(0, (style.prompt, sampling_of(options, style.max_tokens)))
    paths = [Path(path) for path in options.paths]
    several = len(paths) > 1 or paths[0].is_dir()
    model, status = None, 0
    with ExitStack() as stack:
        for path, fault in find_pictures(paths, options.recursive):
            try:
                if fault:
                    raise fault
                picture = _read(str(path))
            except PictureError as error:
                report_failure(str(path), error, options, terminal)
                status = 1
                continue
            model = model or stack.enter_context(loaded(options, terminal))  # no download for unreadable pictures
            chat = model.chat(picture, detail=options.detail)
            for question, sampling in questions:
                labels = [picture.name] * several + [question] * (len(questions) > 1)
                _answer(chat, str(path), question, sampling, options, terminal, "".join(f"{x}: " for x in labels))
                chat.undo()  # each question stands alone, and the picture stays in the cache
    return status
