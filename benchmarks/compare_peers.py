"""Time us, llama.cpp and transformers in turns, on the same SmolVLM-500M weights, pictures and threads.

The first run builds llama.cpp, which needs cmake and a C++ compiler. Results are kept: a row that is run replaces
its last figures, and the table and the chart show all that are kept. To use fewer cores, run this under taskset.
The tile and tokens rows also measure this machine's matrix-multiply rate and memory bandwidth, and give shares of them.

rows:
  tune      find llama.cpp's best settings (run anyway if none are kept)
  tile      first token at one tile, of a follow-up, and of a question typed after the picture was read
  photo     first token and peak memory for a photo, at each one's defaults and at full detail
  tokens8   tokens a second at 8 bits (tokens4: at 4)
  captions  captions a minute over a folder
  start     process start to first token
  flat      our memory over 500 pictures (only when named: it takes as long as the rest)
"""

import argparse
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import setup
from peers import llama, llama_setup, machine
from peers.chart import chart
from peers.engine import LLAMA, TRANSFORMERS, US, US_OLD, Engine, threads
from peers.experiments import Experiments, photos
from peers.ours import OLD_RUNTIME, Ours
from peers.pytorch import Transformers
from peers.table import shares, table

from desktop_vlm.backends.system import processor

ROUNDS = {"tile": 5, "photo": 2, "tokens8": 3, "tokens4": 3, "captions": 2, "start": 3}
ROWS = ("tune", *ROUNDS, "flat")
NAMES = {"us": US, "us-1.24": US_OLD, "llama.cpp": LLAMA, "transformers": TRANSFORMERS}
# These are compared with one another, so none may outlive the run that it came from.
_TILE = ("tile", "follow-up", "typed")


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    setup.add_options(parser)
    add = parser.add_argument
    add("--rows", nargs="+", choices=ROWS, default=ROWS[1:-1], metavar="ROW", help="default: all but tune and flat")
    add("--engines", nargs="+", choices=NAMES, default=list(NAMES))
    add("--rounds", type=int, choices=range(1, 9), metavar="1..8", help=f"default: {ROUNDS}")
    add("--folder", type=int, choices=range(1, 17), default=8, metavar="1..16", help="pictures to caption (default: 8)")
    add("--flat-pictures", type=int, default=500, metavar="N")
    add("--results", type=Path, default=setup.CACHE / "peers-1.json", metavar="FILE", help="default: %(default)s")
    add("--chart", type=Path, metavar="FILE.svg", help="default: beside the results")
    add("--set-up", action="store_true", help="only fetch, build and convert")
    add("--report", action="store_true", help="only print and draw what is kept")
    options = parser.parse_args()
    if options.flat_pictures < 2:
        parser.error("--flat-pictures must be 2 or more")
    return options


def set_up(options: argparse.Namespace, weights: Path) -> dict[str, Engine]:
    """All but llama.cpp are returned: it needs tuning first."""
    engines: dict[str, Engine] = {}
    names = [NAMES[name] for name in options.engines]
    if LLAMA in names:
        llama_setup.set_up(setup.reference_python(options.reference_python), weights)
    for name in (US, US_OLD):
        if name in names:
            engines[name] = ours = Ours.set_up(old_runtime=name == US_OLD)
            for bits in (8, 4) if "tokens4" in options.rows else (8,):
                runtime = ours.prepare(bits)
                if name == US_OLD and runtime != OLD_RUNTIME:
                    sys.exit(f"ONNX Runtime {runtime} was found in place of {OLD_RUNTIME}.")
                print(f"{name} is ready at {bits} bits, on ONNX Runtime {runtime}.", file=sys.stderr)
    if TRANSFORMERS in names:
        engines[TRANSFORMERS] = Transformers(setup.reference_python(options.reference_python), weights)
    return engines


def measure(options: argparse.Namespace, results: dict[str, Any]) -> None:
    pictures, weights = photos(options.data), setup.weights()
    engines = set_up(options, weights)
    if options.set_up:
        return
    if "llama.cpp" in options.engines:
        if "tune" in options.rows or "trials" not in results:
            results["trials"] = [asdict(trial) for trial in llama.tune(pictures[: options.rounds or 2])]
            setup.write_json(options.results, results)
        engines[LLAMA] = llama.Llama([llama.Trial(**trial) for trial in results["trials"]])
    results["demands"] = machine.demands(weights)
    engines = {name: engines[name] for name in NAMES.values() if name in engines}
    for row in (row for row in options.rows if row != "tune"):
        start, runs = time.perf_counter(), Experiments(engines, pictures, options.folder)
        if row == "flat":
            runs.flat(options.flat_pictures)
        elif row.startswith("tokens"):
            runs.tokens(options.rounds or ROUNDS[row], bits=int(row[-1]))
        else:
            getattr(runs, row)(options.rounds or ROUNDS[row])
        if row == "tile":
            results["samples"] = {key: kept for key, kept in results["samples"].items() if key not in _TILE}
        results["samples"] |= runs.samples
        setup.write_json(options.results, results)
        print(f"{row} took {time.perf_counter() - start:.0f} s.", file=sys.stderr)


def report(results: dict[str, Any], chart_file: Path) -> None:
    print(results["machine"], *table(results["samples"]), sep="\n")
    if "demands" in results:
        print(*shares(results["samples"], results["demands"]), sep="\n")
    if trials := [llama.Trial(**trial) for trial in results.get("trials", [])]:
        print(f"\nllama.cpp is from llama-cpp-python {llama_setup.VERSION}. Its best settings:")
        for bits, *goals in ((8, "reading"), (8, "writing"), (8, "reading", "writing"), (4, "writing")):
            best = llama.best(trials, bits, *goals)
            print(
                f"  Q{bits}_0, {' and '.join(goals)}: mmproj {best.projector}, flash attention {best.flash_attention}"
            )
    chart_file.parent.mkdir(parents=True, exist_ok=True)
    chart_file.write_text(chart(results["samples"], results["machine"]), encoding="utf-8")
    print(f"\nThe chart is {chart_file}")


def main() -> None:
    options = parse()
    here = f"{processor()}, {threads()} threads"
    results = setup.read_json(options.results, {"machine": here, "samples": {}})
    if not options.report:
        if results["machine"] != here:
            sys.exit(f"{options.results} is from {results['machine']}, and this is {here}. Give another --results.")
        measure(options, results)
    elif not options.results.exists():
        sys.exit(f"Nothing is kept in {options.results} yet. Run this without --report.")
    if not options.set_up:
        report(results, options.chart or options.results.with_suffix(".svg"))


if __name__ == "__main__":
    main()
