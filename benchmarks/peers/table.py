"""Measures, their targets, and how the samples stand against them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from .engine import LLAMA, US, US_OLD

Samples = Mapping[str, Mapping[str, Sequence[float]]]  # measure, engine, round


@dataclass(frozen=True)
class Measure:
    key: str
    title: str
    unit: str
    target: float  # the least that our advantage may be
    more_is_better: bool = False
    own: str = ""  # another measure of our own to compare with, in place of llama.cpp's


MEASURES = (
    Measure("tile", "First token, one tile each", "seconds", 2.5),
    Measure("full", "First token, 13 tiles each", "seconds", 2.5),
    Measure("photo", "First token for a photo, own defaults", "seconds", 10),
    Measure("tokens8", "Writing at 8 bits", "tokens/s", 1.1, more_is_better=True),
    Measure("tokens4", "Writing at 4 bits", "tokens/s", 1.1, more_is_better=True),
    Measure("captions", "A folder, one tile each, with start-up", "captions/min", 2.5, more_is_better=True),
    Measure("follow-up", "First token of a follow-up", "seconds", 10, own="tile"),
    Measure("typed", "First token once the picture is read", "seconds", 10, own="tile"),
    Measure("start", "Process start to first token, one tile", "seconds", 1),
    Measure("memory", "Peak memory for a photo, own defaults", "MB", 1),
    Measure("full memory", "Peak memory, 13 tiles each", "MB", 1),
)
_FLAT = 1.02


def advantages(measure: Measure, samples: Samples, name: str) -> list[float]:
    """How many times better `name` was in each round. Rounds are paired, so a machine's drift cancels out."""
    theirs = samples.get(measure.own, {}).get(name) if measure.own else samples[measure.key].get(LLAMA)
    pairs = zip(samples[measure.key][name], theirs, strict=True) if theirs else ()
    return [ours / other if measure.more_is_better else other / ours for ours, other in pairs]


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def table(samples: Samples) -> Iterator[str]:
    yield "Medians (lowest to highest). A ratio above 1 is in our favour, and is the median of the rounds' ratios."
    for measure in MEASURES:
        if measure.key not in samples:
            continue
        baseline = "our one-tile time" if measure.own else LLAMA
        yield f"\n{measure.title}, {measure.unit}; target {measure.target:g}× against {baseline}"
        for name, values in samples[measure.key].items():
            line = f"  {name:32}{_spread(values):28}n={len(values)}"
            if name in (US, US_OLD) and (ratios := advantages(measure, samples, name)):
                line += f"  {_spread(ratios, '×'):26}{'met' if median(ratios) >= measure.target else 'MISSED'}"
            if measure.key == "captions":
                line += f"  [{median(samples['caption length'][name]):.1f} tokens each]"
            yield line
    for name, [growth] in samples.get("flat", {}).items():
        yield (
            f"\nPeak memory after {samples['flat pictures'][name][0]:.0f} pictures, over that after a fifth of them, "
            f"{name}: {growth:.3f}× (flat is up to {_FLAT}×) {'met' if growth <= _FLAT else 'MISSED'}"
        )


def shares(samples: Samples, demands: Mapping[str, float]) -> Iterator[str]:
    """Each round's rate is held to the limit that was measured in that round."""

    def share(rates: Sequence[float], limits: Sequence[float]) -> str:
        return f"{median(rate / limit for rate, limit in zip(rates, limits, strict=True)):.0%}"

    if limits := samples.get("tile limits"):
        f32, int8 = (_spread([rate / 1e9 for rate in limits[kind]]) for kind in ("f32", "int8"))
        yield f"\nThis machine multiplies matrices at {f32} GFLOP/s in f32, and {int8} GOP/s in int8."
        for name, times in samples["tile"].items():
            operations = demands["tile"] + demands["token"] * median(samples["tile prompt"][name])
            rates = [operations / seconds for seconds in times]
            yield (
                f"  {name}, one tile to first token: {median(rates) / 1e9:.0f} GOP/s, "
                f"{share(rates, limits['int8'])} of the int8 rate and {share(rates, limits['f32'])} of the f32 rate"
            )
    for bits in (8, 4):
        if limits := samples.get(f"tokens{bits} limits"):
            bandwidth = _spread([rate / 1e9 for rate in limits["bandwidth"]])
            yield f"\nIt reads memory at {bandwidth} GB/s. At {bits} bits, counting every weight once a token:"
            for name, speeds in samples[f"tokens{bits}"].items():
                if name in (US, US_OLD, LLAMA):
                    rates = [speed * demands["weights"] * bits / 8 for speed in speeds]
                    yield f"  {name}: {median(rates) / 1e9:.1f} GB/s, {share(rates, limits['bandwidth'])} of that"


def _spread(values: Sequence[float], unit: str = "") -> str:
    return figure(median(values)) + unit + (f" ({figure(min(values))} to {figure(max(values))})" if values[1:] else "")
