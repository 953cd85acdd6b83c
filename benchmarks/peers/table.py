"""Measures, their targets, and how the samples stand against them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median

from .engine import IK, LLAMA, OPTIMUM, TRANSFORMERS, US, US_OLD

Samples = Mapping[str, Mapping[str, Sequence[float]]]  # measure, engine, round


@dataclass(frozen=True)
class Measure:
    key: str
    title: str
    unit: str
    target: float | None = None  # the least that our lead over llama.cpp may be
    more_is_better: bool = False
    second_target: float | None = None  # likewise, over the second peer


MEASURES = (
    Measure("tile", "First token, one tile each", "seconds", 6, second_target=1.5),
    Measure("text", "Reading a prompt of 1,500 text tokens", "seconds", 3),
    Measure("tokens8", "Writing at 8 bits, with speculation", "tokens/s", 2, more_is_better=True),
    Measure("plain8", "Writing at 8 bits, without speculation", "tokens/s", more_is_better=True),
    Measure("captions", "A folder, one tile each", "captions/min", 5, more_is_better=True),
    Measure("start", "Process start to first token, one tile", "seconds", 3),
    Measure("qwen tile", "Qwen3.5-0.8B's shape: first token", "seconds", 2.5),
    Measure("qwen tokens", "Qwen3.5-0.8B's shape: writing", "tokens/s", 1.2, more_is_better=True),
    Measure("memory", "The whole program's peak memory, one tile", "MB"),
    Measure("follow-up", "First token of a follow-up", "seconds"),
    Measure("typed", "First token once the picture is read", "seconds"),
    Measure("tokens4", "Writing at 4 bits, with speculation", "tokens/s", more_is_better=True),
    Measure("plain4", "Writing at 4 bits, without speculation", "tokens/s", more_is_better=True),
    Measure("full", "First token, all the publisher's tiles", "seconds"),
    Measure("full memory", "The whole program's peak memory, all tiles", "MB"),
)
_FLAT, _SHARE = 1.02, 0.6


def advantages(measure: Measure, samples: Samples, name: str, peer: str) -> list[float]:
    """How many times better `name` was in each round. Rounds are paired, so a machine's drift cancels out.

    A peer that is slower for speculating is taken as it is without.
    """
    theirs = samples[measure.key].get(peer, ())
    if measure.key.startswith("tokens") and (plain := samples.get(f"plain{measure.key[-1]}", {}).get(peer)):
        theirs = max(theirs or plain, plain, key=median)
    pairs = zip(samples[measure.key].get(name, ()), theirs, strict=False)
    return [ours / other if measure.more_is_better else other / ours for ours, other in pairs]


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def table(samples: Samples) -> Iterator[str]:
    yield "Medians (lowest to highest). A ratio above 1 is in our favour, and is the median of the rounds' ratios."
    for measure in MEASURES:
        if measure.key not in samples:
            yield from [f"\n{measure.title}: not measured"] * bool(measure.target)
            continue
        yield f"\n{measure.title}, {measure.unit}"
        for name, values in samples[measure.key].items():
            lengths = samples["caption lengths"][name] if measure.key == "captions" else ()
            count = f"{len(lengths)} pictures, {fmean(lengths):.1f} tokens each" if lengths else f"n={len(values)}"
            yield f"  {name:32}{_spread(values):28}{count}"
        second = measure.second_target
        for peer, target in ((LLAMA, measure.target), (IK, second), (OPTIMUM, second), (TRANSFORMERS, None)):
            for name in (US, US_OLD):
                if ratios := advantages(measure, samples, name, peer):
                    verdict = f"; target {target:g}× {_verdict(median(ratios) >= target)}" if target else ""
                    yield f"  => {name} against {peer}: {_spread(ratios, '×')}{verdict}"
    for name, [growth] in samples.get("flat", {}).items():
        yield (
            f"\nPeak memory after {samples['flat pictures'][name][0]:.0f} pictures, over that after a fifth of them, "
            f"{name}: {growth:.3f}× (flat is up to {_FLAT}×) {_verdict(growth <= _FLAT)}"
        )


def shares(samples: Samples, demands: Mapping[str, float]) -> Iterator[str]:
    """Each round's rate is held to the limit that was measured in that round."""

    def share(rates: Sequence[float], limits: Sequence[float]) -> float:
        return median(rate / limit for rate, limit in zip(rates, limits, strict=True))

    if limits := samples.get("tile limits"):
        f32, int8 = (_spread([rate / 1e9 for rate in limits[kind]]) for kind in ("f32", "int8"))
        yield f"\nThis machine multiplies matrices at {f32} GFLOP/s in f32, and {int8} GOP/s in int8."
        for name, times in samples["tile"].items():
            operations = demands["tile"] + demands["token"] * median(samples["tile prompt"][name])
            rates = [operations / seconds for seconds in times]
            in_bytes = share(rates, limits["int8"])
            verdict = f"; target {_SHARE:.0%} {_verdict(in_bytes >= _SHARE)}" if name == US else ""
            yield (
                f"  {name}, one tile to first token: {median(rates) / 1e9:.0f} GOP/s, "
                f"{in_bytes:.0%} of the int8 rate and {share(rates, limits['f32']):.0%} of the f32 rate{verdict}"
            )
    for bits in (8, 4):
        if limits := samples.get(f"plain{bits} limits"):
            bandwidth = _spread([rate / 1e9 for rate in limits["bandwidth"]])
            yield f"\nIt reads memory at {bandwidth} GB/s. Writing at {bits} bits without speculation reads:"
            for name, speeds in samples[f"plain{bits}"].items():
                if name != TRANSFORMERS:
                    rates = [speed * demands["weights"] * bits / 8 for speed in speeds]
                    yield f"  {name}: {median(rates) / 1e9:.1f} GB/s, {share(rates, limits['bandwidth']):.0%} of that"


def _verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def _spread(values: Sequence[float], unit: str = "") -> str:
    return figure(median(values)) + unit + (f" ({figure(min(values))} to {figure(max(values))})" if values[1:] else "")
