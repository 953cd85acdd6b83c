"""Speech to text. Neither the sound nor anything made from it is stored."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import NothingHeard, SoundError
from desktop_vlm.graph.weights import Floats
from desktop_vlm.language import tr
from desktop_vlm.models import store
from desktop_vlm.models.catalogue import LISTENER
from desktop_vlm.progress import Report, unreported
from desktop_vlm.sound.speech import LONGEST_S, SAMPLE_RATE, Transcript, too_long
from desktop_vlm.worker.specialists import Specialist

SpeechModel = Specialist[Floats, Transcript]


@dataclass(frozen=True)
class Listener:
    """A speech model, which runs in the specialists' child."""

    specialist: SpeechModel

    @classmethod
    def installed(cls, model: store.Name = LISTENER, device: str = "auto", report: Report = unreported) -> Self | None:
        """Never downloads."""
        specialist = SpeechModel.installed(model, device, False, report)
        return cls(specialist) if specialist else None

    @classmethod
    def get(cls, model: store.Name, device: str, report: Report, cancel: Cancel) -> Self:
        """Download it unless it is here."""
        return cls(SpeechModel.get(model, device, False, report, cancel, "speech"))

    def warm_up(self, cancel: Cancel) -> None:
        """Load it now, while the person is still speaking."""
        self.specialist.hear(np.zeros(0, np.float32), cancel)

    def transcribe(self, samples: Floats, cancel: Cancel) -> Transcript:
        """From one channel at `SAMPLE_RATE`, between -1 and 1. Raises `NothingHeard` for silence and noise."""
        if len(samples) > (LONGEST_S + 1) * SAMPLE_RATE:  # a recorder that stops at the limit runs a little over
            raise too_long()
        if not np.isfinite(samples).all():
            raise SoundError(tr("The recording holds values that are not numbers. Record it again."))
        if not (heard := self.specialist.hear(np.asarray(samples, np.float32), cancel)).text:
            raise NothingHeard
        return heard
