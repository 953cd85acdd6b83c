"""The known-answer check: a drawn picture and a fixed answer, compared with what the CPU made of them, and timed."""

import io
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from desktop_vlm.cancel import Cancel
from desktop_vlm.engine.decoder_state import finite, stacked
from desktop_vlm.engine.engine import Emit, Engine
from desktop_vlm.engine.integrity import read_checked, write_checked
from desktop_vlm.engine.messages import Ask, CheckDevice, Speed
from desktop_vlm.errors import DeviceError
from desktop_vlm.families.family import Feature, Position
from desktop_vlm.files import storing
from desktop_vlm.graph.weights import Floats
from desktop_vlm.language import tr
from desktop_vlm.progress import Progress
from desktop_vlm.types import Message

_QUESTION = "Describe this picture."
_ANSWER = " The picture shows a red circle and a blue square on a green field, under a pale sky."
_STEPS = 16
_BATCH_SIZE, _BATCH_TOKENS = 3, 5  # sequences, and tokens in each

# docs/performance.md has the figures of healthy devices, which lie well inside these limits.
_LEAST_SIMILARITY = 0.95  # mean cosine of a tile's features
_MOST_DIVERGENCE = {"int4": 1.0}  # mean Kullback–Leibler divergence of the next-token odds, in nats
_USUAL_DIVERGENCE = 0.1
_ONE_TOKEN_SLACK = 3  # a single token strays further than a mean does
_BATCH_DIVERGENCE = 0.1  # of any one sequence in a batch, from the same device's result for that sequence alone


@dataclass(frozen=True)
class Sample:
    features: Floats
    logits: Floats  # [calls, vocabulary]


def run_device_check(engine: Engine, request: CheckDevice, cancel: Cancel, emit: Emit) -> None:
    known = _read(request.known_answer) if request.known_answer and not request.is_reference else None
    for _ in range(2):  # the first round pays for compiling and warming up
        sample, speed = take_sample(engine, known, cancel, emit)
        if known:
            _judge(sample, known, engine.precision)
    if not request.is_reference and not batch_divergence(engine, sample.features, cancel, emit) <= _BATCH_DIVERGENCE:
        raise DeviceError(tr("it gave wrong results for several sequences at once"))
    if request.is_reference and request.known_answer:
        np.savez(file := io.BytesIO(), features=sample.features, logits=sample.logits)
        with storing(request.known_answer.parent):
            write_checked(request.known_answer, file.getvalue())
    emit(speed)


def quick_check(engine: Engine, known_answer: Path, cancel: Cancel) -> None:
    """At every load of an accelerator, in case it has gone wrong since its check: the picture and the prompt alone."""
    known = _read(known_answer)
    prompt, features = _look(engine, cancel)
    sample = Sample(features, _read_on(engine, 0, prompt, known.features, cancel))
    engine.decoder_state.rewind(0)
    _judge(sample, Sample(known.features, known.logits[:1]), engine.precision, _ONE_TOKEN_SLACK)


def _judge(sample: Sample, known: Sample, precision: str, slack: float = 1) -> None:
    similarity, divergence = compare(sample, known)
    if not (
        similarity >= _LEAST_SIMILARITY and divergence <= slack * _MOST_DIVERGENCE.get(precision, _USUAL_DIVERGENCE)
    ):
        raise DeviceError(tr("it gave wrong results in a check against the CPU"))


def compare(sample: Sample, known: Sample) -> tuple[float, float]:
    lengths = np.linalg.norm(sample.features, axis=-1), np.linalg.norm(known.features, axis=-1)
    # Over the greater length, so that features of the right direction and the wrong size fail too.
    similarity = (sample.features * known.features).sum(axis=-1) / np.maximum(*lengths) ** 2
    return float(similarity.mean()), float(_divergences(sample.logits, known.logits).mean())


def _divergences(logits: Floats, right_logits: Floats) -> Floats:
    found, expected = (x - np.logaddexp.reduce(x, axis=-1, keepdims=True) for x in (logits, right_logits))
    return np.asarray((np.exp(expected) * (expected - found)).sum(axis=-1))


def batch_divergence(engine: Engine, features: Floats, cancel: Cancel, emit: Emit) -> float:
    """Of the worst sequence in a batch from the same one alone, which leaves out the rounding of the weights.

    Runtimes have one kernel for an empty cache and another for a step, so both are tried.
    """
    answer = engine.vocabulary.encode(_ANSWER)
    texts = [answer[row * _BATCH_TOKENS :][:_BATCH_TOKENS] for row in range(_BATCH_SIZE)]
    together, alone = _as_beams(engine, texts, features, cancel)
    emit(Progress("check"))
    if "reader" not in engine.family.parts:  # a text encoder reads one prompt at a time
        together.append(_as_prompts(engine, texts, cancel))
        alone += [_as_prompts(engine, [text], cancel) for text in texts]
    return float(_divergences(np.concatenate(together), np.concatenate(alone)).max())


def _as_beams(
    engine: Engine, texts: Sequence[Sequence[int]], features: Floats, cancel: Cancel
) -> tuple[list[Floats], list[Floats]]:
    """The logits after each text as an answer: from beams that change places at every step, and from each alone."""
    prompt, rows, decoder_state = _prompt(engine), range(len(texts)), engine.decoder_state
    _read_on(engine, 0, prompt, features, cancel)
    order, parents = list(rows), [0] * len(texts)
    for place in range(_BATCH_TOKENS):
        order = [*order[1:], order[0]]
        together = decoder_state.step(parents, [texts[row][place] for row in order], cancel)
        parents = [*rows[1:], 0]
    decoder_state.drop_beams()
    alone = [_read_on(engine, len(prompt), texts[row], features, cancel) for row in order]
    decoder_state.rewind(0)
    return [together], alone


def _as_prompts(engine: Engine, texts: Sequence[Sequence[int]], cancel: Cancel) -> Floats:
    networks = engine.networks
    embeddings, extra_inputs = stacked(engine.family, texts, [list(map(networks.embed, text)) for text in texts])
    logits = networks.decoder.extend(embeddings, cancel, extra_inputs)
    networks.decoder.rewind(0)
    return finite(logits)


def _prompt(engine: Engine) -> list[Position]:
    ask = Ask([Message("user", _QUESTION, ["card"])], 0, "low", images={"card": test_card()})
    return engine.prompts.make(ask).positions


def _look(engine: Engine, cancel: Cancel) -> tuple[list[Position], Floats]:
    """The prompt, and its picture's features."""
    prompt = _prompt(engine)
    return prompt, engine.encode(next(each.tile for each in prompt if isinstance(each, Feature)), cancel)


def _read_on(engine: Engine, length: int, positions: Sequence[Position], features: Floats, cancel: Cancel) -> Floats:
    engine.decoder_state.rewind(length)
    return engine.decoder_state.read(positions, lambda _: features, cancel, lambda _: None)


def take_sample(engine: Engine, known: Sample | None, cancel: Cancel, emit: Emit) -> tuple[Sample, Speed]:
    answer = engine.vocabulary.encode(_ANSWER)[:_STEPS]
    clock = [time.perf_counter()]

    def lap() -> None:
        clock.append(time.perf_counter())
        emit(Progress("check"))  # a sign of life

    prompt, features = _look(engine, cancel)
    seen = known.features if known else features  # so that each half is judged on its own
    lap()
    logits = [_read_on(engine, 0, prompt, seen, cancel)]
    lap()
    logits += [engine.decoder_state.step([0], [token], cancel) for token in answer]
    lap()
    # Several tokens on top of a rewound past, as in a follow-up.
    logits += [_read_on(engine, len(prompt) + start, answer[start : start + 4], seen, cancel) for start in (2, 5, 8)]
    engine.decoder_state.rewind(0)
    tile_s, read_s, write_s = map(float, np.diff(clock))
    return Sample(features, np.concatenate(logits)), Speed(tile_s, len(prompt) / read_s, len(answer) / write_s)


def test_card() -> Image.Image:
    picture = Image.new("RGB", (512, 512), "#cfe6fa")
    draw = ImageDraw.Draw(picture)
    draw.rectangle((0, 320, 512, 512), fill="#4c9a45")
    draw.ellipse((60, 190, 240, 370), fill="#d32f2f")
    draw.rectangle((300, 220, 450, 370), fill="#1e48b8")
    return picture


def _read(path: Path) -> Sample:
    if not (data := read_checked(path)):
        raise DeviceError(tr("the CPU's results, which it is checked against, could not be read"))
    with np.load(io.BytesIO(data)) as stored:
        return Sample(stored["features"], stored["logits"])
