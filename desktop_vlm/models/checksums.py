"""Whether a file is the one published: by the two checksums that the hub uses as ETags, or else by its form."""

import re
from pathlib import Path

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import ModelError
from desktop_vlm.files import read_json
from desktop_vlm.graph.outline import read_outline
from desktop_vlm.graph.weights import Checkpoint
from desktop_vlm.models.bundle import File, new_digest
from desktop_vlm.progress import Progress, Report


def from_etag(etag: str | None) -> str | None:
    kind = {64: "sha256", 40: "git-sha1"}.get(len(etag or ""))
    return f"{kind}:{etag}" if kind and re.fullmatch("[0-9a-f]+", etag or "") else None


def compute(path: Path, kind: str, cancel: Cancel, report: Report) -> str:
    size = path.stat().st_size
    digest = new_digest(kind, size)
    with path.open("rb") as file:
        while chunk := file.read(1 << 24):
            cancel.check()
            digest.update(chunk)
            if size > 1 << 24:
                report(Progress("verify", file.tell(), size))
    return f"{kind}:{digest.hexdigest()}"


def agrees(path: Path, file: File, cancel: Cancel, report: Report) -> bool:
    """Whether `path` exists and matches all that is known of `file`."""
    if not path.is_file() or file.size not in (None, path.stat().st_size):
        return False
    if file.checksum is None:
        return is_well_formed(path, file)
    return compute(path, file.checksum.partition(":")[0], cancel, report) == file.checksum


def is_well_formed(path: Path, file: File) -> bool:
    """Safetensors, JSON and graphs show when they are cut off. An export's data is held against its graph."""
    try:
        if file.holds_weights:
            Checkpoint([path])
        elif file.name.endswith(".json"):
            read_json(path)
        elif file.name.endswith(".onnx"):
            read_outline(path)
        elif file.name.endswith(".xml"):
            return path.read_bytes().rstrip().endswith(b"</net>")
    except (ModelError, ValueError):
        return False
    return True
