"""Putting a model's ONNX parts on the hub, with a model card."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from desktop_vlm import paths
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import DownloadError, ModelError
from desktop_vlm.files import locked, storing
from desktop_vlm.language import tr
from desktop_vlm.models import card, contents, exporting, exports, hub, store
from desktop_vlm.models.bundle import Bundle, Manifest
from desktop_vlm.progress import Progress, Report

_UNIMPORTANT = {".gitattributes", card.CARD}  # what a repository has when it is made on the hub's site


@dataclass(frozen=True)
class Published:
    address: str
    licence: str | None


def publish(
    model: store.Name,
    hub_id: str,
    precisions: Sequence[str],
    cancel: Cancel,
    report: Report,
    *,
    licence: str | None = None,
    private: bool = False,
) -> Published:
    """An export is sent as it is, and any other model is exported first. With no `precisions`, all that it has."""
    store.require_hub_id(hub_id)
    exporting.require_chat_model(store.locate(model))
    report(Progress("connect"))
    metadata, there = hub.inspect_own(hub_id, cancel)
    if set(there) - _UNIMPORTANT and card.TAG not in (metadata.get("tags") or ()):
        raise ModelError(
            tr("{hub_id} holds files that were not published from here. Name a new repository.", hub_id=hub_id)
        )
    with _as_export(model, precisions, cancel, report) as (bundle, names):
        files: dict[str, Path | bytes] = {name: bundle.folder / name for name in names}
        metadata, text = card.read(bundle.folder)
        if not text:
            metadata, text = card.parse(card.write(bundle, names))
        if base := card.base_in(metadata):
            inherited, notices = _inherit(base, cancel)
            metadata, files = (metadata if metadata.get("license") else metadata | inherited), notices | files
        if licence:
            metadata = {key: value for key, value in metadata.items() if key not in card.LICENCE_KEYS}
            metadata["license"] = licence
        tags = metadata.get("tags") or []
        metadata["tags"] = [*dict.fromkeys([*(tags if isinstance(tags, list) else [tags]), card.TAG])]
        files[card.CARD] = card.join(metadata, text).encode()
        # Parts left from another model would be joined with these.
        stale = [name for name in there if name not in files and _is_models(name)]
        report(Progress("upload"))
        return Published(hub.upload(hub_id, files, stale, private, cancel), metadata.get("license"))


def _is_models(name: str) -> bool:
    return name.startswith(f"{exports.ONNX_FOLDER}/") or name.removeprefix("config/") in contents.SETTINGS


@contextmanager
def _as_export(
    model: store.Name, precisions: Sequence[str], cancel: Cancel, report: Report
) -> Iterator[tuple[Bundle, list[str]]]:
    bundles = [store.get(model, cancel, report, precision=each) for each in precisions or ["auto"]]
    if (bundle := bundles[0]).export is None:
        folder = paths.cache() / "publishing"  # always this one, so that the next try clears what a kill left
        with storing(paths.home()), locked(paths.lock("publishing"), cancel, report):
            shutil.rmtree(folder, ignore_errors=True)
            try:
                exporting.export(bundle, folder, precisions or ["f32"], cancel, report)
                with _as_export(folder, (), cancel, report) as made:
                    yield made
            finally:
                shutil.rmtree(folder, ignore_errors=True)
        return
    if bundle.export.form != exports.ONNX:
        raise ModelError(
            tr("{model} is an OpenVINO export. Publish the model that it was made from.", model=bundle.name)
        )
    manifest, listing = Manifest.read(bundle.folder), contents.listing(bundle.folder)
    if not precisions:
        held = exports.variants(manifest.names if manifest else listing)
        bundles = [store.get(model, cancel, report, precision=each) for each in held]
    # Only what the model is made of: a person's folder may hold anything else.
    names = {path.relative_to(bundle.folder).as_posix() for each in bundles for path in each.files}
    yield bundle, [*sorted(names), *card.notices(listing)]


def _inherit(base: str, cancel: Cancel) -> tuple[dict[str, Any], dict[str, Path | bytes]]:
    """The base model's licence and notices, if the hub shows them to us."""
    licence: dict[str, Any] = {}
    notices: dict[str, Path | bytes] = {}
    with suppress(DownloadError):
        metadata, listing = hub.inspect(base, cancel)
        licence = card.licence_in(metadata)
        for name in card.notices(listing.names):
            notices[name] = b"".join(chunk for _, chunk in hub.read(listing, name, 0, cancel))
    return licence, notices
