"""Turning a spoken question into text."""

import os
from dataclasses import replace

from desktop_vlm.api.request import require_settings
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import ModelError, require_type
from desktop_vlm.language import tr
from desktop_vlm.models import store
from desktop_vlm.models.catalogue import LISTENER
from desktop_vlm.pipelines.speech import Listener
from desktop_vlm.progress import Report
from desktop_vlm.sound.loader import Recording, read_sound
from desktop_vlm.sound.speech import SAMPLE_RATE, Transcript


def transcribe(
    recording: Recording,
    *,
    model: store.Name = LISTENER,
    device: str = "auto",
    progress: Report | None = None,
    download: bool = True,
    cancel: Cancel | None = None,
) -> Transcript:
    """What is said in a WAV, FLAC, MP3, M4A or Ogg file of up to five minutes, given by its name or as its bytes.

    Silence and noise raise `errors.NothingHeard`. The model is downloaded unless it is here or `download` is False,
    and stays loaded for a minute. The sound is never stored.
    """
    require_type("recording", recording, str | os.PathLike | bytes, tr("a file's name or its bytes"))
    require_type("model", model, str | os.PathLike, tr("a name or a folder"))
    report, cancel = require_settings(device, False, progress), cancel or Cancel()
    installed = None if download else _installed(model, device, report)
    samples = read_sound(recording, cancel)
    listener = installed or Listener.get(model, device, report, cancel)
    return replace(listener.transcribe(samples, cancel), seconds=len(samples) / SAMPLE_RATE)


def _installed(model: store.Name, device: str, report: Report) -> Listener:
    if listener := Listener.installed(model, device, report):
        return listener
    raise ModelError(
        tr(
            "The speech model is not installed. Get it on the Models page, or with `desktop-vlm models get {name}`.",
            name=model,
        )
    )
