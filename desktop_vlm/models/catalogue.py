"""The models that are offered by name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Entry:
    name: str
    title: str
    hub_id: str
    size: int  # bytes to download; the hub's own figure is used once it is asked
    licence: str
    summary: str


DEFAULT_MODEL = "smolvlm-500m"

CATALOGUE = (
    Entry(
        "smolvlm-500m",
        "SmolVLM 500M",
        "HuggingFaceTB/SmolVLM-500M-Instruct",
        1_018_600_000,
        "Apache 2.0",
        "Describes photos, and reads screenshots, receipts and charts.",
    ),
    Entry(
        "smolvlm-256m",
        "SmolVLM 256M",
        "HuggingFaceTB/SmolVLM-256M-Instruct",
        516_600_000,
        "Apache 2.0",
        "Half the size and quicker to write, with more mistakes.",
    ),
)


def find_entry(name: str) -> Entry | None:
    return next((entry for entry in CATALOGUE if name.lower() in (entry.name, entry.hub_id.lower())), None)
