"""The models that are offered by name."""

from dataclasses import dataclass
from enum import Enum

from desktop_vlm.errors import UsageError
from desktop_vlm.families.registry import Task
from desktop_vlm.language import for_later, tr, translated
from desktop_vlm.wording import whole_characters


class Verified(Enum):
    """What a model has been run on. The value is the short form, for a table."""

    REAL = "real weights"
    SEEDED = "test weights"
    LAYOUT = "test export"
    COPY = "another export"
    SIBLING = "another script"

    @property
    def sentence(self) -> str:
        return {
            Verified.REAL: tr("Run on its real weights."),
            Verified.SEEDED: tr("Not yet run on its real weights; matches transformers on small test weights."),
            Verified.LAYOUT: tr("Not yet run on its real weights; a small export of the same layout runs."),
            Verified.COPY: tr("Not yet run on its publisher's files; another export of the same weights runs."),
            Verified.SIBLING: tr("Not yet run on its real weights; the reader of another script runs."),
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
    script: str = ""  # of a reader, whose `hub_id` is its recogniser's
    script_name: str = ""
    licence_note: str = ""  # shown wherever the model is offered

    @property
    def summary(self) -> str:
        return translated(self.about)

    @property
    def script_title(self) -> str:
        return translated(self.script_name)

    @property
    def hub_ids(self) -> tuple[str, ...]:
        return (TEXT_DETECTOR_ID, self.hub_id) if self.script else (self.hub_id,)


DEFAULT_MODEL = "smolvlm-500m"
DETECTOR = "detr-resnet-50"
EMBEDDER = "siglip2-base"
SEGMENTER = "clipseg"
READER = "ppocr"
LISTENER = "whisper-base"
TEXT_DETECTOR_ID = "PaddlePaddle/PP-OCRv6_small_det_onnx"  # every reader holds a copy, and so is whole by itself


def _script_reader(script: str, prefix: str, name: str, about: str, size: int = 7_900_000) -> CatalogueEntry:
    """`size` is the recogniser's alone, as the detector is taken from the default reader."""
    hub_id = f"PaddlePaddle/{prefix}_PP-OCRv5_mobile_rec_onnx"
    facts = (f"{READER}-{script}", f"PP-OCRv5 {script.title()}", hub_id, size, 5_000_000, "Apache 2.0", about)
    return CatalogueEntry(*facts, Verified.SIBLING, task="text", script=script, script_name=name)


CATALOGUE = (
    CatalogueEntry(
        "smolvlm-500m",
        "SmolVLM 500M",
        "HuggingFaceTB/SmolVLM-500M-Instruct",
        1_018_600_000,
        507_000_000,
        "Apache 2.0",
        for_later("The one to start with. Describes photos, and reads screenshots, receipts and charts."),
        Verified.REAL,
    ),
    CatalogueEntry(
        "smolvlm-256m",
        "SmolVLM 256M",
        "HuggingFaceTB/SmolVLM-256M-Instruct",
        516_600_000,
        256_000_000,
        "Apache 2.0",
        for_later("Quick captions on an older laptop. Half the size, with more mistakes."),
        Verified.REAL,
    ),
    CatalogueEntry(
        "qwen3.5-0.8b",
        "Qwen3.5 0.8B",
        "Qwen/Qwen3.5-0.8B",
        1_760_000_000,
        853_000_000,
        "Apache 2.0",
        for_later("By its makers' figures, the best answers for a small computer: documents and many languages."),
        Verified.SEEDED,
    ),
    CatalogueEntry(
        "qwen3.5-2b",
        "Qwen3.5 2B",
        "Qwen/Qwen3.5-2B",
        4_561_000_000,
        2_213_000_000,
        "Apache 2.0",
        for_later("Better than Qwen3.5 0.8B on hard documents and charts, given more than twice the memory and time."),
        Verified.SEEDED,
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
        for_later("The best answers on hard documents and charts, given twice the memory and time."),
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
        for_later("Short captions and answers that need fine detail or small text. Slower."),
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
        for_later("Short captions, text and finding objects, in a smaller download."),
        Verified.LAYOUT,
    ),
    CatalogueEntry(
        "paligemma2-3b-docci-448-onnx",
        "PaliGemma 2 3B DOCCI (ONNX)",
        "onnx-community/paligemma2-3b-ft-docci-448",
        4_000_000_000,
        3_033_000_000,
        "Gemma",
        for_later("Long, detailed descriptions of photos."),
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
        for_later("Points at and counts 80 kinds of everyday thing, and notices when one is not there."),
        Verified.REAL,
        task="objects",
    ),
    CatalogueEntry(
        EMBEDDER,
        "SigLIP 2",
        "google/siglip2-base-patch16-224",
        1_535_200_000,
        375_000_000,
        "Apache 2.0",
        for_later("Searches photos by what they show, gives keywords, picks the best, and checks captions."),
        Verified.REAL,
        task="embeddings",
    ),
    CatalogueEntry(
        SEGMENTER,
        "CLIPSeg",
        "CIDAS/clipseg-rd64-refined",
        604_700_000,
        151_000_000,
        "Apache 2.0",
        for_later("Outlines whatever you name, and makes masks for training."),
        Verified.SEEDED,
        task="masks",
        licence_note=for_later(
            "Its page says Apache 2.0, but its authors' repository leaves the weights out of its licence. Check "
            "before commercial use."
        ),
    ),
    CatalogueEntry(
        LISTENER,
        "Whisper Base",
        "openai/whisper-base",
        293_000_000,
        73_000_000,
        "Apache 2.0",
        for_later("Hears your spoken questions, in many languages."),
        Verified.REAL,
        task="speech",
    ),
    CatalogueEntry(
        "whisper-tiny",
        "Whisper Tiny",
        "openai/whisper-tiny",
        153_800_000,
        38_000_000,
        "Apache 2.0",
        for_later("Hears spoken questions. Half the size, with more mistakes."),
        Verified.REAL,
        task="speech",
    ),
    CatalogueEntry(
        "whisper-small",
        "Whisper Small",
        "openai/whisper-small",
        969_800_000,
        242_000_000,
        "Apache 2.0",
        for_later("Hears spoken questions with fewer mistakes, above all outside English, and more slowly."),
        Verified.REAL,
        task="speech",
    ),
    CatalogueEntry(
        "firered-asr",
        "FireRedASR Large",
        "csukuangfj/sherpa-onnx-fire-red-asr-large-zh_en-2025-02-16",  # the publisher's own has only a pickle
        1_739_000_000,
        1_100_000_000,
        "Apache 2.0",
        for_later("Hears spoken questions in Mandarin and English. Made for Mandarin; large and slow."),
        Verified.LAYOUT,
        task="speech",
    ),
    CatalogueEntry(
        READER,
        "PP-OCRv6",
        "PaddlePaddle/PP-OCRv6_small_rec_onnx",
        31_200_000,
        7_700_000,
        "Apache 2.0",
        for_later("Reads print in Latin letters, Chinese and Japanese, so that answers can be checked."),
        Verified.COPY,
        task="text",
        script="latin",
        script_name=for_later("Latin, Chinese and Japanese"),
    ),
    _script_reader("arabic", "arabic", for_later("Arabic"), for_later("Reads print in Arabic, Persian and Urdu.")),
    _script_reader(
        "cyrillic",
        "cyrillic",
        for_later("Cyrillic"),
        for_later("Reads print in Russian, Ukrainian, Bulgarian, Serbian and others."),
    ),
    _script_reader(
        "devanagari", "devanagari", for_later("Devanagari"), for_later("Reads print in Hindi, Marathi and Nepali.")
    ),
    _script_reader("greek", "el", for_later("Greek"), for_later("Reads print in Greek.")),
    _script_reader("korean", "korean", for_later("Korean"), for_later("Reads print in Korean."), 13_500_000),
    _script_reader("tamil", "ta", for_later("Tamil"), for_later("Reads print in Tamil.")),
    _script_reader("telugu", "te", for_later("Telugu"), for_later("Reads print in Telugu.")),
    _script_reader("thai", "th", for_later("Thai"), for_later("Reads print in Thai.")),
)
READERS = {entry.script: entry for entry in CATALOGUE if entry.script}

# People name the language as often as its script.
_ALSO_CALLED = {
    "latin": "auto chinese japanese han english french german spanish portuguese italian dutch polish turkish",
    "arabic": "persian farsi urdu",
    "cyrillic": "russian ukrainian belarusian bulgarian serbian macedonian kazakh",
    "devanagari": "hindi marathi nepali sanskrit",
    "korean": "hangul",
}


def find_entry(name: str) -> CatalogueEntry | None:
    """The text detector's hub id names the default reader."""
    return next((entry for entry in CATALOGUE if name.lower() in map(str.lower, (entry.name, *entry.hub_ids))), None)


def reader_for(script: str) -> CatalogueEntry:
    """By the name of a script, of a language or of the reader itself. `auto` gives the default reader."""
    for name, entry in READERS.items():
        if script.strip().lower() in (name, entry.name, *_ALSO_CALLED.get(name, "").split()):
            return entry
    raise UsageError(
        tr(
            "There is no reader for the script “{script}”. Choose one of: {names}.",
            script=whole_characters(script),
            names=", ".join(["auto", *READERS]),
        )
    )
