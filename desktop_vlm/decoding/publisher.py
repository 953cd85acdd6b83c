"""The way that a model's publisher asks for it to be sampled."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from desktop_vlm.decoding.sampling import PUBLISHED, Sampling
from desktop_vlm.errors import ModelError, UsageError
from desktop_vlm.language import tr
from desktop_vlm.networks.config import Config

_FILE = "generation_config.json"
_THEIR_NAMES = {"no_repeat_ngram": "no_repeat_ngram_size"}
_WHEN_SAMPLING = {"temperature": 1.0, "top_k": 50}  # transformers' defaults


def published_sampling(folder: Path, card: Mapping[str, float]) -> Sampling:
    """What the folder's generation_config.json says, and for the rest what the family's model `card` does."""
    file = folder / _FILE
    config = Config.read(file) if file.exists() else Config({}, file)
    stated = {name: config.values.get(_THEIR_NAMES.get(name, name)) for name in PUBLISHED}
    settings = {**_WHEN_SAMPLING, **card, **{name: value for name, value in stated.items() if value is not None}}
    if not config.flag("do_sample", bool(card.get("temperature"))):
        settings = {name: value for name, value in settings.items() if name not in ("temperature", "top_p", "top_k")}
    try:
        return Sampling.of(settings)
    except UsageError as error:
        raise ModelError(tr("{file} cannot be used: {cause}", file=file, cause=str(error))) from None


def completed(asked: Sampling, published: Sampling) -> Sampling:
    """With the publisher's value for each setting that was left unset.

    Those are for free text. Choices, JSON, beams and a temperature of 0 ask for the likeliest answer, and get none.
    """
    is_greedy = not asked.temperature and "temperature" not in asked.unset
    if is_greedy or not asked.unset or asked.is_constrained or asked.beams > 1:
        return asked
    return replace(asked, unset=(), **{name: getattr(published, name) for name in asked.unset})
