"""The values that cross every layer when speech is turned into text."""

from dataclasses import dataclass, field

from desktop_vlm.errors import SoundError
from desktop_vlm.language import tr

SAMPLE_RATE = 16_000
LONGEST_S = 300  # of a recording


@dataclass(frozen=True)
class Transcript:
    text: str
    language: str = ""  # such as "en"; empty if the model does not tell
    seconds: float = field(default=0.0, compare=False)  # of the recording, where that is known


def too_long() -> SoundError:
    return SoundError(tr("The recording is longer than {minutes} minutes. Use a shorter one.", minutes=LONGEST_S // 60))
