"""Time us, llama.cpp and optimum-intel in turns, on the same SmolVLM-500M weights, tiles and threads, unchecked.

Settings are tuned on one set of pictures, and every figure is from another. The first run builds llama.cpp, which
needs cmake and a C++ compiler. Results are kept: a row that is run replaces its last figures, and the table and the
chart show all that are kept. ik_llama.cpp runs only if --engines names it, and is fetched from GitHub with git. To
use fewer cores, run this under taskset.

rows:
  tune      find llama.cpp's best settings (run anyway if none are kept)
  tile      first token at one tile, its share of the machine's rate, follow-ups, and the whole program's memory
  text      reading a prompt of 1,500 text tokens
  tokens8   tokens a second at 8 bits, with and without speculation
  start     process start to first token
  captions  captions a minute over a folder
only when named:
  tokens4   as tokens8, at 4 bits
  full      first token and memory with all the publisher's tiles
  flat      our memory over 500 pictures
"""

import argparse
import sys
import time
from pathlib import Path
from typing import Any

import setup
from peers import ik_setup, libraries, llama, llama_setup, machine, pictures, results
from peers.chart import chart
from peers.engine import IK, LLAMA, OPTIMUM, TRANSFORMERS, US, US_OLD, Engine
from peers.experiments import TEXT_TOKENS, Experiments
from peers.ours import OLD_RUNTIME, Ours
from peers.table import shares, table

ROUNDS = {"tile": 5, "text": 2, "tokens8": 12, "start": 3, "tokens4": 4, "full": 2}
USUAL_ROWS = ("tile", "text", "tokens8", "start", "captions")
ROWS = ("tune", *USUAL_ROWS, "tokens4", "full", "flat")
NAMES = {"us": US, "us-1.24": US_OLD, LLAMA: LLAMA, IK: IK, "optimum-intel": OPTIMUM, "transformers": TRANSFORMERS}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    setup.add_options(parser)
    add = parser.add_argument
    add("--rows", nargs="+", choices=ROWS, default=USUAL_ROWS, metavar="ROW")
    add(
        "--engines", nargs="+", choices=NAMES, default=["us", "llama.cpp", "optimum-intel"], help="default: %(default)s"
    )
    add("--rounds", type=int, choices=range(1, 33), metavar="1..32", help=f"default: {ROUNDS}")
    add("--folder", type=int, default=100, metavar="N", help="pictures to caption (default: %(default)s)")
    add(
        "--peer-seconds",
        type=int,
        default=270,
        metavar="S",
        help="then llama.cpp begins no more captions (default: 270)",
    )
    add("--tuning-pictures", type=int, default=1, metavar="N", help="for each of llama.cpp's settings (default: 1)")
    add("--flat-pictures", type=int, default=500, metavar="N")
    add("--results", type=Path, default=setup.PEER_RESULTS, metavar="FILE", help="default: %(default)s")
    add("--chart", type=Path, metavar="FILE.svg", help="default: beside the results")
    add("--set-up", action="store_true", help="only fetch, build and convert")
    add("--report", action="store_true", help="only print and draw what is kept")
    options = parser.parse_args()
    for name, least in (("folder", 1), ("peer_seconds", 12), ("tuning_pictures", 1), ("flat_pictures", 2)):
        if getattr(options, name) < least:
            parser.error(f"--{name.replace('_', '-')} must be {least} or more")
    return options


def set_up(options: argparse.Namespace, weights: Path, tuning: list[Path]) -> dict[str, Engine]:
    engines: dict[str, Engine] = {}
    for name in (name for key, name in NAMES.items() if key in options.engines):
        if name in llama.FORKS:
            llama_setup.set_up(setup.reference_python(options.reference_python), weights)
            if name == IK:
                ik_setup.set_up()
            if not options.set_up:
                trials = llama.tuned(options.results, tuning[: options.tuning_pictures], "tune" in options.rows, name)
                engines[name] = llama.Llama(trials)
        elif name == OPTIMUM:
            engines[name] = libraries.optimum(weights, tuning)
        elif name == TRANSFORMERS:
            engines[name] = libraries.transformers(setup.reference_python(options.reference_python), weights)
        else:
            engines[name] = ours = Ours.set_up(old_runtime=name == US_OLD)
            for bits in (8, 4) if "tokens4" in options.rows else (8,):
                runtime = ours.prepare(bits)
                if name == US_OLD and runtime != OLD_RUNTIME:
                    sys.exit(f"ONNX Runtime {runtime} was found in place of {OLD_RUNTIME}.")
                print(f"{name} is ready at {bits} bits, on ONNX Runtime {runtime}.", file=sys.stderr)
    return engines


def measure(options: argparse.Namespace) -> None:
    tuning, weights = pictures.tuning(options.data), setup.weights()
    results.read(options.results)  # which refuses another machine's, before any work
    engines, unseen = set_up(options, weights, tuning), pictures.unseen(options.data)
    for row in (row for row in options.rows if row != "tune" and not options.set_up):
        start, runs = time.perf_counter(), Experiments(engines, unseen, tuning[-1])
        rounds = options.rounds or ROUNDS.get(row, 1)
        if row == "flat":
            runs.flat(options.flat_pictures)
        elif row == "captions":
            runs.captions(options.folder, options.peer_seconds)
        elif row == "text":
            runs.text(pictures.prompts(options.data, weights, TEXT_TOKENS, 1 + rounds))
        elif row.startswith("tokens"):
            runs.tokens(rounds, bits=int(row[-1]))
        else:
            getattr(runs, row)(rounds)
        results.keep(runs.samples, options.results, demands=machine.demands(weights))
        print(f"{row} took {time.perf_counter() - start:.0f} s.", file=sys.stderr)


def report(kept: dict[str, Any], chart_file: Path) -> None:
    print(kept["machine"], *table(kept["samples"]), sep="\n")
    if "demands" in kept:
        print(*shares(kept["samples"], kept["demands"]), sep="\n")
    for name, source in ((LLAMA, f"llama-cpp-python {llama_setup.VERSION}"), (IK, f"commit {ik_setup.COMMIT[:7]}")):
        if not (trials := [llama.Trial(**trial) for trial in kept.get(llama.FORKS[name].kept_as, [])]):
            continue
        print(f"\n{name} is from {source}. Its best settings:")
        for goals in (["reading"], ["text"], ["writing"], ["speculating"], ["reading", "writing"]):
            best = llama.best(trials, 8, *goals)
            settings = f"mmproj {best.projector}, flash attention {best.flash_attention} {best.lookup}"
            print(f"  {' and '.join(goals)}: {settings}")
    chart_file.parent.mkdir(parents=True, exist_ok=True)
    chart_file.write_text(chart(kept["samples"], kept["machine"]), encoding="utf-8")
    print(f"\nThe chart is {chart_file}")


def main() -> None:
    options = parse()
    if not options.report:
        measure(options)
    if not options.set_up:
        if not (kept := setup.read_json(options.results, None)):
            sys.exit(f"Nothing is kept in {options.results} yet. Run this without --report.")
        report(kept, options.chart or options.results.with_suffix(".svg"))


if __name__ == "__main__":
    main()
