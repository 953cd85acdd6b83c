from pathlib import Path
from xml.etree import ElementTree

from benchmarks.peers.chart import chart
from benchmarks.peers.engine import LLAMA, OPTIMUM, US
from benchmarks.peers.table import shares, table
from benchmarks.scoring.report import report
from benchmarks.scoring.tasks import HALVES, Task, by_picture, halves

TASKS = [
    Task(f"{kind}{n}", kind, Path(f"{kind}{n}.png"), "?", 8, ("yes",))
    for kind, count in (("chart", 8), ("presence", 4))
    for n in range(count)
]


def reply(text, confidence=0.5, seconds=1):
    return {"text": text, "confidence": confidence, "tiles": 1, "seconds": seconds}


def test_the_first_pictures_cover_every_kind_in_both_halves():
    half_of, order = halves(reversed(TASKS)), by_picture(TASKS)
    assert [half_of[Path(f"chart{n}.png")] for n in range(4)] == [*HALVES, *HALVES]
    assert len({(half_of[picture], tasks[0].kind) for picture, tasks in list(order.items())[:4]}) == 4
    assert len(order) == len(TASKS)


def test_only_answers_that_both_sides_have_are_paired():
    ours = {"chart0": reply("No."), "chart1": reply("No."), "chart2": reply("Yes.", 0.9)}
    theirs = {name: reply("Yes.", seconds=4) for name in ("chart0", "chart1", "chart5")}
    both = report(TASKS, "ours", ours, "reference", theirs).split("both halves: ")[1].splitlines()
    assert both[0] == "3 of 12 pictures"
    assert " ".join(both[2].split()) == "chart 3/8 33.3 1.00 1.0 2 100.0 0% 0.25× -100.0 (-100.0 to -100.0) worse"


def test_ratios_favour_short_times_and_high_rates():
    samples = {
        "tile": {US: [1, 2, 1], LLAMA: [3, 6, 4]},
        "tokens8": {US: [40], LLAMA: [50]},
        "plain8": {US: [30], LLAMA: [80]},
        "start": {US: [1, 2], LLAMA: [4, 8], OPTIMUM: [9]},
    }
    lines = list(table(samples))
    assert [line.split(" against ")[1] for line in lines if "=>" in line] == [
        "llama.cpp: 3.00× (3.00 to 4.00); target 6× MISSED",
        "llama.cpp: 0.500×; target 2× MISSED",  # it is taken without speculation, where that is faster
        "llama.cpp: 0.375×",
        "llama.cpp: 4.00× (4.00 to 4.00); target 3× met",
        "optimum-intel int8: 9.00×",
    ]
    assert "\nReading a prompt of 1,500 text tokens: not measured" in lines
    drawing = ElementTree.fromstring(chart({"tile": samples["tile"]}, "R&D <cpu>"))
    ours, theirs = (int(bar.get("width")) for bar in drawing.iterfind("{*}g/{*}rect"))
    assert theirs == 4 * ours


def test_a_share_is_of_the_limit_in_its_own_round():
    limits = {"int8": [8e9, 4e9, 2e9], "f32": [4e9, 2e9, 1e9]}
    samples = {"tile": {US: [1, 2, 8]}, "tile prompt": {US: [10]}, "tile limits": limits}
    *_, ours = shares(samples, {"tile": 3e9, "token": 1e8})
    assert "2 GOP/s, 50% of the int8 rate and 100% of the f32 rate" in ours
