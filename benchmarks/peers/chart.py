"""The results as a chart. It brings its own background, so it reads on a light page or a dark one."""

from collections.abc import Iterator
from html import escape
from statistics import median

from .engine import IK, LLAMA, OPTIMUM, TRANSFORMERS, US, US_OLD
from .table import MEASURES, Measure, Samples, figure

_SHOWN = ("tile", "text", "tokens8", "plain8", "captions", "follow-up", "start", "memory")
_BARS = {
    US: (US, "us"),
    US_OLD: ("on ONNX Runtime 1.24", "old"),
    LLAMA: (LLAMA, "peer"),
    IK: (IK, "peer"),
    OPTIMUM: (OPTIMUM, "peer"),
    TRANSFORMERS: (TRANSFORMERS, "peer"),
}
_MARGIN, _PANEL_WIDTH, _PANEL_HEIGHT, _NAMES, _LONGEST_BAR = 20, 420, 146, 150, 200
_STYLE = """
text { font: 12px system-ui, sans-serif; fill: #1f2328 } .title { font-size: 14px; font-weight: 600 }
.note { fill: #59636e } .page { fill: #ffffff } .us { fill: #0969da } .old { fill: #6cb0f5 } .peer { fill: #8c959f }
@media (prefers-color-scheme: dark) {
  text { fill: #f0f6fc } .note { fill: #9ea7b3 } .page { fill: #0d1117 }
  .us { fill: #58a6ff } .old { fill: #2f66b3 } .peer { fill: #6e7681 }
}
"""


def chart(samples: Samples, machine: str) -> str:
    measures = [measure for measure in MEASURES if measure.key in _SHOWN and measure.key in samples]
    width, height = 2 * (_MARGIN + _PANEL_WIDTH), 2 * _MARGIN + 12 + _PANEL_HEIGHT * ((len(measures) + 1) // 2)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}">',
        f"<title>{US} against its peers</title>",
        f'<style>{_STYLE}</style><rect class="page" width="{width}" height="{height}" rx="8"/>',
    ]
    for place, measure in enumerate(measures):
        left, top = _MARGIN + place % 2 * _PANEL_WIDTH, _MARGIN + place // 2 * _PANEL_HEIGHT
        lines += [f'<g transform="translate({left} {top})">', *_panel(measure, samples), "</g>"]
    note = f'<text class="note" x="{_MARGIN}" y="{height - _MARGIN}">SmolVLM-500M, medians. {escape(machine)}.</text>'
    return "\n".join([*lines, note, "</svg>", ""])


def _panel(measure: Measure, samples: Samples) -> Iterator[str]:
    values = {name: median(samples[measure.key][name]) for name in _BARS if name in samples[measure.key]}
    yield f'<text class="title" y="12">{measure.title}</text>'
    better = "longer" if measure.more_is_better else "shorter"
    yield f'<text class="note" y="29">{measure.unit}; {better} is better</text>'
    for place, (name, value) in enumerate(values.items()):
        (label, colour), top = _BARS[name], 39 + 20 * place
        length = max(1, round(_LONGEST_BAR * value / max(values.values())))
        yield f'<text x="{_NAMES - 8}" y="{top + 11}" text-anchor="end">{label}</text>'
        yield f'<rect class="{colour}" x="{_NAMES}" y="{top}" width="{length}" height="14" rx="2"/>'
        yield f'<text x="{_NAMES + length + 6}" y="{top + 11}">{figure(value)}</text>'
