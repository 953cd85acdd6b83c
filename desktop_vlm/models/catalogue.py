"""The models that are offered by name."""

from dataclasses import dataclass
from enum import Enum

from desktop_vlm.families.registry import Task
from desktop_vlm.language import for_later, tr, translated


class Verified(Enum):
    """What a model has been run on. The value is the short form, for a table."""

    REAL = "real weights"
    SEEDED = "test weights"
    LAYOUT = "test export"

    @property
    def sentence(self) -> str:
        return {
            Verified.REAL: tr("Run on its real weights."),
            Verified.SEEDED: tr("Not yet run on its real weights; matches transformers on small test weights."),
            Verified.LAYOUT: tr("Not yet run on its real weights; a small export of the same layout runs."),
        }[self]


@dataclass(frozen=True)
class CatalogueEntry:
    name: str
    title: str
    hub_id: str
    size: int  # bytes to download; the hub's own figure is used once it is asked
    parameters: int  # not to be guessed from the size: weights are published in 32, 16 or 4 bits
    licence: str
    about: str
    verified: Verified
    is_gated: bool = False  # its licence must be accepted on the hub
    task: Task = "chat"

    @property
    def summary(self) -> str:
        return translated(self.about)


DEFAULT_MODEL = "smolvlm-500m"
DETECTOR = "detr-resnet-50"

CATALOGUE = (
    CatalogueEntry(
        "smolvlm-500m",
        "SmolVLM 500M",
        "HuggingFaceTB/SmolVLM-500M-Instruct",
        1_018_600_000,
        507_000_000,
        "Apache 2.0",
        for_later("Describes photos, and reads screenshots, receipts and charts."),
        Verified.REAL,
    ),
    CatalogueEntry(
        "smolvlm-256m",
        "SmolVLM 256M",
        "HuggingFaceTB/SmolVLM-256M-Instruct",
        516_600_000,
        256_000_000,
        "Apache 2.0",
        for_later("Half the size and quicker to write, with more mistakes."),
        Verified.REAL,
    ),
    CatalogueEntry(
        "qwen3-vl-2b",
        "Qwen3-VL 2B",
        "Qwen/Qwen3-VL-2B-Instruct",
        4_262_000_000,
        2_128_000_000,
        "Apache 2.0",
        for_later("The choice for best answers: documents, charts and many languages."),
        Verified.SEEDED,
    ),
    CatalogueEntry(
        "qwen3-vl-4b",
        "Qwen3-VL 4B",
        "Qwen/Qwen3-VL-4B-Instruct",
        8_883_000_000,
        4_438_000_000,
        "Apache 2.0",
        for_later("The choice for best answers, given twice the memory and time."),
        Verified.SEEDED,
    ),
    CatalogueEntry(
        "paligemma2-3b-224",
        "PaliGemma 2 3B, 224 px",
        "google/paligemma2-3b-mix-224",
        6_100_000_000,
        3_032_000_000,
        "Gemma",
        for_later("Short captions and answers, and finding objects."),
        Verified.SEEDED,
        is_gated=True,
    ),
    CatalogueEntry(
        "paligemma2-3b-448",
        "PaliGemma 2 3B, 448 px",
        "google/paligemma2-3b-mix-448",
        6_100_000_000,
        3_033_000_000,
        "Gemma",
        for_later("Sees finer detail and reads smaller text than 224 px, more slowly."),
        Verified.SEEDED,
        is_gated=True,
    ),
    CatalogueEntry(
        "paligemma-3b-224",
        "PaliGemma 3B, 224 px",
        "google/paligemma-3b-mix-224",
        11_712_000_000,
        2_923_000_000,
        "Gemma",
        for_later("The first PaliGemma: short captions and answers, and finding objects."),
        Verified.SEEDED,
        is_gated=True,
    ),
    CatalogueEntry(
        "paligemma-3b-448",
        "PaliGemma 3B, 448 px",
        "google/paligemma-3b-mix-448",
        11_712_000_000,
        2_924_000_000,
        "Gemma",
        for_later("The first PaliGemma, for finer detail and smaller text."),
        Verified.SEEDED,
        is_gated=True,
    ),
    CatalogueEntry(
        "paligemma2-3b-224-onnx",
        "PaliGemma 2 3B (ONNX)",
        "onnx-community/paligemma2-3b-pt-224",
        4_000_000_000,
        3_032_000_000,
        "Gemma",
        for_later("Short captions, text and finding objects. Quantised already: a smaller download."),
        Verified.LAYOUT,
    ),
    CatalogueEntry(
        "paligemma2-3b-docci-448-onnx",
        "PaliGemma 2 3B DOCCI (ONNX)",
        "onnx-community/paligemma2-3b-ft-docci-448",
        4_000_000_000,
        3_033_000_000,
        "Gemma",
        for_later("Long, detailed descriptions. Quantised already."),
        Verified.LAYOUT,
    ),
    CatalogueEntry(
        "blip2-opt-2.7b",
        "BLIP-2 OPT 2.7B",
        "Salesforce/blip2-opt-2.7b",
        14_985_000_000,
        3_745_000_000,
        "MIT",
        for_later("One-line captions of photos. Poor at reading text."),
        Verified.SEEDED,
    ),
    CatalogueEntry(
        "blip2-flan-t5-xl",
        "BLIP-2 Flan-T5 XL",
        "Salesforce/blip2-flan-t5-xl",
        15_775_000_000,
        3_942_000_000,
        "MIT",
        for_later("Short answers to questions about photos. Poor at reading text."),
        Verified.SEEDED,
    ),
    CatalogueEntry(
        DETECTOR,
        "DETR ResNet-50",
        "facebook/detr-resnet-50",
        166_600_000,
        42_000_000,
        "Apache 2.0",
        for_later("Finds 80 kinds of everyday object, for the locate command."),
        Verified.REAL,
        task="objects",
    ),
)


def find_entry(name: str) -> CatalogueEntry | None:
    return next((entry for entry in CATALOGUE if name.lower() in (entry.name, entry.hub_id.lower())), None)
