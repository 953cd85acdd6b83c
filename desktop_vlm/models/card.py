"""The model card of an export: what it was made from, under which licence, and how to run it."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from desktop_vlm.models import exports, store
from desktop_vlm.models.bundle import Bundle, Manifest
from desktop_vlm.models.catalogue import find_entry
from desktop_vlm.models.packing import OWN
from desktop_vlm.version import VERSION

CARD = "README.md"
TAG = "desktop-vlm"  # marks a repository that `publish` may fill again
LICENCE_KEYS = ("license", "license_name", "license_link")

_FRONT = re.compile(r"\s*---[ \t]*\n(.*?\n)---[ \t]*(?:\n|$)", re.DOTALL)
_NOTICE = re.compile(r"(licen[cs]e|notice|copying)(\.(txt|md))?", re.IGNORECASE)


def notices(available: Collection[str]) -> list[str]:
    """The files that licences ask to be passed on."""
    return sorted(filter(_NOTICE.fullmatch, available))


def read(folder: Path) -> tuple[dict[str, Any], str]:
    """The metadata and the text of a folder's card, either of which may be empty."""
    import webencodings

    try:
        text, _ = webencodings.decode((folder / CARD).read_bytes(), "utf-8")  # or what its BOM says
    except OSError:
        return {}, ""
    return parse(text.replace("\r\n", "\n"))


def parse(text: str) -> tuple[dict[str, Any], str]:
    import yaml

    try:
        if (front := _FRONT.match(text)) and isinstance(metadata := yaml.safe_load(front[1]), dict):
            return metadata, text[front.end() :]
    except yaml.YAMLError:
        pass
    return {}, text


def join(metadata: Mapping[str, Any], text: str) -> str:
    import yaml

    return f"---\n{yaml.safe_dump(dict(metadata), allow_unicode=True, sort_keys=False)}---\n{text}"


def licence_in(metadata: Mapping[str, Any]) -> dict[str, Any]:
    return {key: metadata[key] for key in LICENCE_KEYS if metadata.get(key)}


def base_in(metadata: Mapping[str, Any]) -> str | None:
    """Trainers also put lists there, and paths."""
    base = metadata.get("base_model")
    return next(filter(store.is_hub_id, base if isinstance(base, list) else [base]), None)


def write(bundle: Bundle, files: Collection[str]) -> str:
    """From what this computer knows of the model. A folder's own path stays out of it."""
    own, manifest = read(bundle.folder)[0], Manifest.read(bundle.folder)
    title = manifest.hub_id.removeprefix(f"{OWN}/") if manifest else bundle.folder.name
    if manifest and title != manifest.hub_id:
        manifest = None  # imported from someone's folder, and not from the hub
    base = manifest.hub_id if manifest else base_in(own)
    metadata = licence_in(own)
    if manifest and (entry := find_entry(manifest.hub_id)):
        metadata["license"] = entry.licence.lower().replace(" ", "-")
    metadata |= {"base_model": base} if base else {}
    metadata |= {"pipeline_tag": "image-text-to-text", "tags": ["onnx", TAG]}
    variants = exports.variants(files).items()
    rows = "".join(f"| {name} | {', '.join(f'`{file}`' for file in graphs.values())} |\n" for name, graphs in variants)
    return join(
        metadata,
        f"\n# {title} for ONNX Runtime\n\n"
        f"{title}{f' (revision {manifest.revision})' if manifest else ''} as ONNX graphs, packaged by Desktop VLM "
        f"{VERSION}. The licence, uses and limits of the original apply. Variants other than f32 have rounded weights, "
        "and may answer a little differently.\n\n"
        f"| Precision | Graphs |\n|---|---|\n{rows}\n"
        "The decoder takes `inputs_embeds` and its cache, `past_key_values.N.key` and `.value`, and gives `logits` and "
        "`present.N.key` and `.value`. Each graph states its other inputs. To use it in Desktop VLM:\n\n"
        '    desktop-vlm ask photo.jpg "What is this?" --model FOLDER_OR_HUB_ID\n',
    )
