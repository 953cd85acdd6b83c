"""The files of FireRedASR-AED, which has no config.json to be known by: the publisher's, or sherpa-onnx's export."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from desktop_vlm.errors import ModelError
from desktop_vlm.families.family import Part
from desktop_vlm.language import tr

DICTIONARY, STATISTICS, PICKLE = "dict.txt", "cmvn.ark", "model.pth.tar"
EXPORT_TOKENS = "tokens.txt"
_GRAPHS: dict[Part, tuple[str, ...]] = {  # the smaller first
    "encoder": ("encoder.int8.onnx", "encoder.onnx"),
    "decoder": ("decoder.int8.onnx", "decoder.onnx"),
}
_GRAPH_NAMES = {name for names in _GRAPHS.values() for name in names}


def names_in(folder: Path) -> set[str]:
    with suppress(OSError):
        return {path.name for path in folder.iterdir() if path.is_file()}
    return set()


def is_firered(available: Collection[str]) -> bool:
    """Part of its files is enough where they can be no other model's, so that the rest can be asked for."""
    if STATISTICS in available and DICTIONARY in available:
        return True
    graphs = {name for name in available if name.endswith((".onnx", ".xml"))}
    if any(name.endswith("config.json") for name in available) or (graphs and not graphs & _GRAPH_NAMES):
        return False
    return len(graphs) > 1 or any(name in available for name in (DICTIONARY, STATISTICS, PICKLE, EXPORT_TOKENS))


def is_export(available: Collection[str]) -> bool:
    """Weights win over graphs that lie beside them, as our own graphs are faster."""
    has_weights = any(name.endswith(".safetensors") for name in available)
    return not has_weights and any(name in available for name in (EXPORT_TOKENS, *_GRAPH_NAMES))


def refuse_pickle(available: Collection[str], source: object) -> None:
    """Unless the model is there in another form too."""
    if PICKLE in available and not any(name.endswith((".safetensors", ".onnx")) for name in available):
        raise ModelError(
            tr(
                "{source} holds its weights only as a pickle, {pickle}, which can run code and is never read. Get "
                "FireRedASR Large on the Models page, or with `desktop-vlm models get firered-asr`. Or save the "
                "pickle's model_state_dict as model.safetensors, beside dict.txt and cmvn.ark.",
                source=source,
                pickle=PICKLE,
            )
        )


def settings(available: Collection[str]) -> tuple[str, ...]:
    return (EXPORT_TOKENS,) if is_export(available) else (DICTIONARY, STATISTICS)


def graphs(available: Collection[str]) -> dict[Part, str]:
    """Of an export. One that is missing has its plain name."""
    return {part: next((name for name in names if name in available), names[-1]) for part, names in _GRAPHS.items()}
