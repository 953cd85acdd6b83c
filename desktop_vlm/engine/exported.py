"""Opening the graphs of an export, and finding out what its exporter did with them."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from desktop_vlm.backends.devices import Device
from desktop_vlm.backends.exported import ExportedDecoder, ExportedEncoder, ExportedTable
from desktop_vlm.backends.protocols import Decoder, Encoder, Program
from desktop_vlm.backends.recurrent import with_states
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine.compiled import CompiledModels
from desktop_vlm.errors import ModelError
from desktop_vlm.families.family import ExportSpec, Family
from desktop_vlm.graph.builder import PRODUCER
from desktop_vlm.graph.outline import read_outline, with_scalars
from desktop_vlm.graph.scaling import power_on_entry, power_on_exit
from desktop_vlm.graph.weights import Floats
from desktop_vlm.language import tr
from desktop_vlm.models.exports import ONNX, Export

Opened = tuple[Mapping[str, Encoder], Callable[[int], Floats], Decoder]

# The root mean square of a trained table that is to be scaled is far below this, and of one that has been, above.
_LEAST_WHEN_SCALED = 0.5


def open_export(
    export: Export, family: Family, device: Device, compiled: CompiledModels, place: Path, cancel: Cancel
) -> Opened:
    """What a runtime compiles is kept under `place`."""
    is_ours = export.form == ONNX and read_outline(export.graph("decoder")).producer_name == PRODUCER
    export_spec = ExportSpec() if is_ours else family.exports
    if export_spec is None or (export_spec.scale != 1 and export.form != ONNX):
        raise ModelError(
            tr(
                "Of this architecture, exports such as the one in {folder} do not run here. Use the model that it "
                "was made from; `desktop-vlm models export NAME FOLDER --onnx` makes an export that does.",
                folder=export.folder,
            )
        )

    def load(part: str) -> Program:
        cancel.check()
        site = device.site_for_export(part)
        opener = partial(site.open_program, export.graph(part), export.precision == "f32")
        return compiled.open(part, site, place, opener)

    table = ExportedTable(load("embed"))
    table.factor, picture_factor = _factors(export, export_spec.scale, table)
    has_prefix = family.reads_whole and "reader" not in family.parts
    decoder = ExportedDecoder(load("decoder"), has_prefix, export_spec.first_position, export_spec.cache)
    if has_prefix and not is_ours and not decoder.sees_ahead(_some_rows(table), cancel):
        raise ModelError(
            tr(
                "{graph} reads a prompt in one direction, but this model must read it in both. It was exported "
                "wrongly, and its answers would be wrong.",
                graph=export.graph("decoder"),
            )
        )
    plain: dict[str, Encoder] = {
        part: ExportedEncoder(load(part), export_spec.patches, picture_factor)
        for part in family.parts
        if part != "decoder"
    }
    return plain, table, with_states(decoder, family.states)


def _factors(export: Export, scale: float, table: ExportedTable) -> tuple[float, float]:
    """For tokens' embeddings and pictures' features, so that the first layer gets the former times `scale`, and the
    latter as they are. transformers has moved that step from the decoder to the table, so exports have it in either.
    """
    if scale == 1:
        return 1, 1
    in_decoder = power_on_entry(with_scalars(export.graph("decoder")), "inputs_embeds", scale)
    in_table, in_encoder = (power_on_exit(with_scalars(export.graph(part)), scale) for part in ("embed", "encoder"))
    if not (in_decoder or in_table):  # it is either left to us or already in the stored values
        in_table = int(np.sqrt(np.square(_some_rows(table)).mean()) > _LEAST_WHEN_SCALED)
    return scale ** (1 - in_table - in_decoder), scale ** (-in_encoder - in_decoder)


def _some_rows(table: ExportedTable) -> Floats:
    return np.stack([table(token) for token in range(100, 116)])  # the first few are control tokens
