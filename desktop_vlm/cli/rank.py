"""`rank`."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import asdict

from desktop_vlm.cli.find import Faults, add_index_arguments
from desktop_vlm.cli.terminal import Terminal
from desktop_vlm.wording import plural, shown, whole_characters


def add_arguments(parser: ArgumentParser) -> None:
    parser.description = "Score pictures and give them 1 to 5 stars, best first."
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="pictures, or folders of them")
    add("--learn", metavar="FILE.csv", help="your ratings, as columns image and score; or a folder of starred pictures")
    add("--learn-stars", action="store_true", help="learn from the stars that you have given some of these pictures")
    add("--model", metavar="FOLDER", help="your own scorer, in ONNX or OpenVINO's IR")
    add("--anno", type=_numbers, metavar="1,0,2", help="that scorer's second input (default: zeros)")
    about = "put the stars in sidecars or inside the pictures, never over a person's. `undo` takes them back"
    add("--write", action="append", default=[], choices=("xmp", "embedded"), help=about)
    add_index_arguments(parser, "picture")
    parser.set_defaults(run=run)


def run(options: Namespace, terminal: Terminal) -> int:
    from desktop_vlm.folders.shoot import RankedPicture, Shoot  # the other commands start without it

    faults = Faults(options, terminal)
    shoot = Shoot(options.paths, options.recursive, options.device, not options.no_cache, terminal.progress, faults.add)
    ranked = shoot.rank(options.learn, options.learn_stars, options.model, options.anno)
    changes = shoot.write(ranked, options.write)  # first, so that `| head` cannot stop it halfway
    for picture in map(RankedPicture.of, ranked):
        if options.json:
            terminal.write_json(asdict(picture) | {"image": whole_characters(picture.image)})
        else:
            stars = f"{picture.stars} star" + ("s" if picture.stars > 1 else " ")
            terminal.write("  ".join([f"{picture.score:.3f}", stars, shown(picture.image), *picture.advice]) + "\n")
    failed = [change.message for change in changes if change.outcome == "failed"]
    for message in failed:
        terminal.print_message(message)
    if changes:
        written, kept = sum(each.is_write for each in changes), sum(each.outcome == "kept" for each in changes)
        summary = [f"Wrote stars to {plural(written, 'file')}."]
        summary += [f"Kept a person's rating of {plural(kept, 'picture')}."] * bool(kept)
        terminal.print_message(" ".join(summary + ["`desktop-vlm undo` takes this back."] * bool(written)))
    return faults.finish() or int(bool(failed))


def _numbers(text: str) -> list[float]:
    try:
        return [float(each) for each in text.split(",")]
    except ValueError:
        raise ArgumentTypeError("give numbers with commas between them, such as 1,0,2") from None
