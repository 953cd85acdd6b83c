"""Score answers by kind, and captions, against public labels and against transformers at f32 and full detail.

score.py reference                  over an hour; resumes
score.py ours --detail auto         kept under the label auto-auto; resumes, so give --fresh after a change
score.py ours --detail auto high    in turns, so that their times can be compared
score.py ours --precision int4 int8 --half held-out --share-features --against auto-int8
                                    4 bits against 8, with each picture encoded once
score.py report auto-auto           on whatever is finished
score.py report auto-auto --against high-auto
"""

import argparse
import re
import sys

import answering
import setup
from scoring.report import report
from scoring.tasks import CAPTION_PROMPT, HALVES, by_picture, halves, read_tasks

import desktop_vlm

REFERENCE = "reference"


def label(text: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]{0,99}", text):
        raise argparse.ArgumentTypeError("a label is up to 100 letters, digits, dots and dashes")
    return text


def parse() -> argparse.Namespace:
    shared = argparse.ArgumentParser(add_help=False)
    setup.add_options(shared)
    add = shared.add_argument
    add("--half", choices=HALVES, help="only this half of the pictures")
    add("--kind", action="append", help="only photo, presence, chart, text or caption (repeatable)")
    add("--pictures", type=int, metavar="N", help="only the first N, which are spread over kinds and halves")
    add("--caption-prompt", default=CAPTION_PROMPT, metavar="TEXT", help="default: %(default)s")
    add("--against", type=label, default=REFERENCE, metavar="LABEL", help="what to compare with (default: %(default)s)")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser(REFERENCE, parents=[shared], help="get the reference's answers")
    add = commands.add_parser("ours", parents=[shared], help="get our answers, then report").add_argument
    add("--model", default=setup.MODEL)
    add("--device", default="cpu")
    add("--precision", nargs="+", default=["auto"], help="the first is reported")
    add("--share-features", action="store_true", help="keep them on disk: quicker, but times are then not comparable")
    add("--detail", nargs="+", default=["auto"], help="the first is reported")
    add("--label", type=label, help="default: DETAIL-PRECISION")
    add("--fresh", action="store_true", help="first forget what this label holds")
    commands.add_parser("report", parents=[shared], help="score kept answers").add_argument("label", type=label)
    return parser.parse_args()


def our_run(options: argparse.Namespace, detail: str, precision: str) -> answering.Run:
    if (name := options.label or f"{detail}-{precision}").lower() == REFERENCE:
        sys.exit("That label holds the reference's answers. Choose another.")
    if options.fresh:
        answering.forget(name)
    settings = {"model": options.model, "device": options.device, "precision": precision, "detail": detail}
    return answering.Run(name, settings, answering.ours(**settings, cache=options.share_features))


def main() -> None:
    options = parse()
    everything = read_tasks(options.data, options.caption_prompt)
    half_of = halves(everything)
    chosen = [
        (picture, wanted)
        for picture, tasks in by_picture(everything).items()
        if options.half in (None, half_of[picture])
        and (wanted := [task for task in tasks if not options.kind or task.kind in options.kind])
    ]
    if not (pictures := dict(chosen[: options.pictures])):
        sys.exit("--half, --kind and --pictures leave no picture. See --help.")
    if options.command == REFERENCE:
        name = REFERENCE
        answerer = answering.reference(options.reference_python)
        answering.collect(pictures, answering.Run(name, {"model": setup.HUB_ID}, answerer))
    elif options.command == "ours":
        if options.label and (options.detail[1:] or options.precision[1:]):
            sys.exit("--label names one run. Leave it out, or give one --detail and one --precision.")
        runs = [our_run(options, detail, precision) for detail in options.detail for precision in options.precision]
        name = runs[0].label
        answering.collect(pictures, *runs)
    else:
        name = options.label
    tasks = [task for asked in pictures.values() for task in asked]
    if not (replies := answering.kept(name, tasks)):
        sys.exit(f"“{name}” has no answers to these questions in {answering.FOLDER}.")
    others = {} if name == options.against else answering.kept(options.against, tasks)
    print(report(everything, name, replies, options.against, others))


if __name__ == "__main__":
    try:
        main()
    except desktop_vlm.Error as error:
        sys.exit(str(error))
