"""Writing a model as ONNX parts in the hub's layout, for plain ONNX Runtime. docs/models.md lists their inputs."""

import re
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import ModelError, StorageError
from desktop_vlm.families.family import Family, Part
from desktop_vlm.families.registry import open_family
from desktop_vlm.files import require_space, storing
from desktop_vlm.graph.deferred import np
from desktop_vlm.graph.target import Target
from desktop_vlm.graph.weights import Checkpoint, EmbeddingTable, Weights
from desktop_vlm.language import tr
from desktop_vlm.models import card, contents, exports, inventory, store
from desktop_vlm.models.bundle import Bundle
from desktop_vlm.progress import Progress, Report

if TYPE_CHECKING:
    from desktop_vlm.graph.builder import Graph

# Forms that both runtimes take.
_TARGETS = {
    "f32": Target("portable-f32", "float", "float", "portable"),
    "f16": Target("portable-f16", "stored16", "stored16", "portable"),
    "int8": Target("portable-int8", "blocks8", "blocks8", "portable"),
    "int4": Target("portable-int4", "blocks4", "blocks8", "portable"),
}
PRECISIONS = tuple(_TARGETS)

_STAGING = ".unfinished"
_ROWS_AT_ONCE = 8192


def export(bundle: Bundle, folder: Path, precisions: Sequence[str], cancel: Cancel, report: Report) -> None:
    """Into a folder that is new or empty, and that is left as it was unless all goes well."""
    if bundle.export:
        raise ModelError(tr("{model} is an export already. Export the model that it was made from.", model=bundle.name))
    require_chat_model(store.ModelLocation(bundle.name, None, bundle.folder, bundle.key))
    require_empty(folder)
    staging, is_new = folder / _STAGING, not folder.exists()
    try:
        with storing(folder, tr("choose another folder")):
            shutil.rmtree(staging, ignore_errors=True)
            (staging / exports.ONNX_FOLDER).mkdir(parents=True)
            _write_graphs(bundle, staging / exports.ONNX_FOLDER, precisions, cancel, report)
            settings = [bundle.settings / name for name in contents.SETTINGS if (bundle.settings / name).exists()]
            for path in (*settings, *(bundle.folder / name for name in card.notices(contents.listing(bundle.folder)))):
                shutil.copyfile(path, staging / path.name)
            (staging / card.CARD).write_text(card.write(bundle, contents.listing(staging)), encoding="utf-8")
            # config.json goes last: without it, the folder is no model.
            for path in sorted(staging.iterdir(), key=lambda path: path.name == contents.CONFIG):
                path.rename(folder / path.name)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
        if is_new:
            with suppress(OSError):
                folder.rmdir()  # only if nothing came


def require_chat_model(place: store.ModelLocation) -> None:
    """The hub's layout is that of an encoder and a decoder. A catalogue model is refused without being downloaded."""
    if inventory.task_at(place) != "chat":
        raise ModelError(
            tr(
                "{model} is a specialist, and only chat models can be exported as ONNX or published. To carry it to "
                "another computer, use `desktop-vlm models export` without --onnx.",
                model=place.name,
            )
        )


def require_empty(folder: Path) -> None:
    with storing(folder, tr("choose another folder")):
        is_taken = folder.exists() and (not folder.is_dir() or any(path.name != _STAGING for path in folder.iterdir()))
    if is_taken:
        raise StorageError(tr("{folder} is there already, and is not an empty folder. Name a new one.", folder=folder))


def _write_graphs(bundle: Bundle, folder: Path, precisions: Sequence[str], cancel: Cancel, report: Report) -> None:
    family = open_family(bundle.settings)
    parts = [*dict.fromkeys((part, _precision_of(part, each)) for each in precisions for part in family.parts)]
    done = 0

    def on_read(values: int) -> None:
        nonlocal done
        cancel.check()
        done += values
        report(Progress("export", size * min(done, total) // total, size))

    checkpoint = Checkpoint(bundle.weights, on_read)
    table = family.embedding_table(Weights(checkpoint))
    total = sum(checkpoint.size(partial(_belongs, family, part)) for part, _ in parts) or 1
    size = sum(path.stat().st_size for path in bundle.weights)  # progress is reported as a share of the model
    needed = sum(exports.size_of(checkpoint.size(lambda _: True), each) for each in set(precisions))
    require_space(folder, needed, tr("the export"), tr("choose another folder"))
    for part, precision in parts:
        _write(folder, part, precision, partial(family.build, part, checkpoint=checkpoint))
        checkpoint.require_all_used(partial(_belongs, family, part))
    for precision in {"f32" if each == "f32" else "f16" for each in precisions}:
        _write(folder, "embed", precision, partial(_embedding_graph, checkpoint=checkpoint, table=table))


def _belongs(family: Family, part: Part, weight: str) -> bool:
    return family.part_of(weight) == part


def _precision_of(part: Part, asked: str) -> str:
    """As on a device: the bridge is exact, and a 4-bit encoder is worse and no faster."""
    return "f32" if part == "bridge" else "int8" if (part, asked) == ("encoder", "int4") else asked


def _embedding_graph(graph: "Graph", checkpoint: Checkpoint, table: EmbeddingTable) -> None:
    rows = np.empty(table.shape, np.float32 if graph.target.linear == "float" else np.float16)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        some = slice(start, min(start + _ROWS_AT_ONCE, len(rows)))
        rows[some] = checkpoint.take(table.name, table.shape, some)
    found = graph.constant(rows).op("Gather", graph.input("input_ids", ["batch", "new"], np.int64)).cast(np.float32)
    graph.output("inputs_embeds", found if table.scale == 1 else found * table.scale, ["batch", "new", table.shape[1]])


def _write(folder: Path, part: str, precision: str, build: Callable[["Graph"], None]) -> None:
    """Weights always go beside the graph, so its size has no limit."""
    import onnx

    from desktop_vlm.graph.builder import Graph  # with NumPy, which the window starts without

    path = folder / f"{exports.ONNX_STEMS[part]}{exports.SUFFIXES[precision][0]}{exports.ONNX}"
    data = path.with_name(f"{path.name}_data")
    with data.open("wb") as weights:
        graph = Graph(_TARGETS[precision], weights)
        build(graph)
        graph.save(path)
    model = onnx.ModelProto.FromString(path.read_bytes())
    for port in (*model.graph.input, *model.graph.output):
        port.name = _hub_name(port.name)
    for node in model.graph.node:
        node.input[:], node.output[:] = [*map(_hub_name, node.input)], [*map(_hub_name, node.output)]
    for tensor in model.graph.initializer:
        for entry in tensor.external_data:
            if entry.key == "location":
                entry.value = data.name
    path.write_bytes(model.SerializeToString())


def _hub_name(name: str) -> str:
    """What the hub's layout calls one of our inputs or outputs."""
    if slot := re.fullmatch(r"(past|present)\.(\d+)", name):
        layer, which = divmod(int(slot[2]), 2)
        return f"{slot[1].replace('past', 'past_key_values')}.{layer}.{('key', 'value')[which]}"
    return {"embeddings": "inputs_embeds", "features": "image_features"}.get(name, name)
