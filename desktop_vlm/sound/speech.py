"""The values that cross every layer when speech is turned into text."""

from dataclasses import dataclass

SAMPLE_RATE = 16_000
LONGEST_S = 300  # of a recording


@dataclass(frozen=True)
class Transcript:
    text: str
    language: str = ""  # such as "en"; empty if the model does not tell
