"""Word error rate, and the time from the end of a five-second question to its text, beside other engines.

python benchmarks/speech.py [--model whisper-base] [--half tuning|held-out|both] [--rounds N] [--show]

Every engine is loaded and warm, decodes greedily, and uses every core. Each peer is timed twice: detecting the
language, as ours always does, and told it, which spares it a run of the encoder.
"""

import argparse
import json
import re
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import setup
from common import ratio
from json_child import JsonChild
from scoring.metrics import edit_distance
from scoring.tasks import HALVES

from desktop_vlm.backends import system
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import NothingHeard
from desktop_vlm.graph.weights import Floats
from desktop_vlm.models.catalogue import LISTENER
from desktop_vlm.pipelines.speech import Listener
from desktop_vlm.progress import unreported
from desktop_vlm.sound.loader import read_sound
from desktop_vlm.sound.speech import SAMPLE_RATE
from desktop_vlm.worker.specialists import PROCESS

_QUESTION_S = 4.4, 5.7  # the clips that count as five seconds long
_REST_S = 0.3  # for the last engine's threads to stop spinning


@dataclass(frozen=True)
class Clip:
    samples: Floats
    text: str
    language: str


Engine = Callable[[Clip], tuple[str, float]]  # the text, and the seconds that it took


def clips_of(folder: Path, half: str) -> list[Clip]:
    """The speakers, in order of name, go to the two halves in turn."""
    rows = [json.loads(line) for line in (folder / "transcripts.jsonl").read_text(encoding="utf-8").splitlines()]
    speakers = sorted({row["speaker"] or row["audio"] for row in rows})
    chosen = speakers[HALVES.index(half) :: 2] if half in HALVES else speakers
    return [
        Clip(read_sound(folder / row["audio"], Cancel()), row["text"], row["language"])
        for row in rows
        if (row["speaker"] or row["audio"]) in chosen
    ]


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", re.sub("['’]", "", text.lower()))


def ours(listener: Listener) -> Engine:
    def hear(clip: Clip) -> tuple[str, float]:
        start = time.perf_counter()
        try:
            text = listener.transcribe(clip.samples, Cancel()).text
        except NothingHeard:
            text = ""
        return text, time.perf_counter() - start

    return hear


def peer(child: JsonChild, is_told: bool) -> Engine:
    return lambda clip: tuple(child.call(samples=clip.samples.tolist(), language=clip.language if is_told else None))


def error_rates(engines: Mapping[str, Engine], clips: Sequence[Clip], show: bool) -> None:
    words = sum(len(words_of(clip.text)) for clip in clips)
    print(f"Word error rate, on {len(clips)} clips with {words} words")
    for name, engine in engines.items():
        texts = [engine(clip)[0] for clip in clips]
        errors = sum(
            edit_distance(words_of(text), words_of(clip.text)) for text, clip in zip(texts, clips, strict=True)
        )
        print(f"  {name:32}{100 * errors / words:5.1f}%  ({errors} errors)")
        for text in texts if show else ():
            print(f"      {text.strip()}")


def latencies(engines: Mapping[str, Engine], clips: Sequence[Clip], rounds: int) -> None:
    questions = [clip for clip in clips if _QUESTION_S[0] <= len(clip.samples) / SAMPLE_RATE <= _QUESTION_S[1]]
    seconds: dict[str, list[float]] = {name: [] for name in engines}
    for clip in questions * rounds:
        for name, engine in engines.items():
            time.sleep(_REST_S)
            seconds[name].append(engine(clip)[1])
    print(f"From the end of a five-second question to its text: median of {len(questions)} clips, {rounds} times each")
    for name, times in seconds.items():
        beside = "" if name == "ours" else f"  times ours: {ratio(times, seconds['ours'])}"
        print(f"  {name:32}{statistics.median(times):5.2f} s{beside}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    setup.add_options(parser)
    parser.add_argument("--model", default=LISTENER)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--half", choices=(*HALVES, "both"), default="held-out")
    parser.add_argument("--rounds", type=int, default=5, help="of timing; 0 leaves it out")
    parser.add_argument("--show", action="store_true", help="print what each engine heard")
    options = parser.parse_args()
    clips = clips_of(options.data / "speech", options.half)
    listener = Listener.get(options.model, options.device, unreported, Cancel())
    (bundle,), python = listener.specialist.bundles, setup.reference_python(options.reference_python)
    packages = setup.packages("faster-whisper", python, "faster-whisper", "ctranslate2", "av")
    arguments = (bundle.folder, str(system.cores()), packages / f"converted-{bundle.weights_key()}")
    print(f"{bundle.name} on {system.processor()}, {system.cores()} cores, half: {options.half}")
    with ExitStack() as stack:
        stack.enter_context(closing(PROCESS))
        detecting, told = {"ours": ours(listener)}, {}
        for name in ("transformers", "faster-whisper"):
            environment = {"HF_HUB_OFFLINE": "1", "PYTHONPATH": str(packages)}
            child = JsonChild([python, setup.HERE / "speech_peer.py", name, *arguments], environment)
            stack.enter_context(closing(child))
            detecting[name], told[f"{name}, told the language"] = peer(child, False), peer(child, True)
        error_rates(detecting, clips, options.show)
        if options.rounds:
            detecting["ours"](clips[0])  # it is unloaded after an idle minute
            latencies(detecting | told, clips, options.rounds)


if __name__ == "__main__":
    main()
