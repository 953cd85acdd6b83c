"""Where the tests keep real models between runs."""

import os
from contextlib import suppress
from pathlib import Path

import platformdirs

from desktop_vlm.models.catalogue import DETECTOR, EMBEDDER, SEGMENTER

SPECIALISTS = "specialists"  # a home inside the kept one, for the models whose presence changes answers
_CHANGE_ANSWERS = (DETECTOR, EMBEDDER, SEGMENTER)


def link(place, target):
    place.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        place.symlink_to(target, target_is_directory=True)


def _without_specialists(given):
    """The folder may be someone's own home, so nothing is taken out of it: one inside it gets links instead."""
    if not any((given / "models" / name).exists() for name in _CHANGE_ANSWERS):
        return given
    plain = given / "without-specialists"
    for model in (given / "models").glob("[!.]*"):
        link((given / SPECIALISTS if model.name in _CHANGE_ANSWERS else plain) / "models" / model.name, model)
    for network in given.glob("flan-t5-*"):
        link(plain / network.name, network)
    return plain


_GIVEN = Path(os.environ.get("DESKTOP_VLM_TEST_HOME") or platformdirs.user_cache_dir("desktop-vlm-tests")).absolute()
KEPT_HOME, SPECIALISTS_HOME = _without_specialists(_GIVEN), _GIVEN / SPECIALISTS
