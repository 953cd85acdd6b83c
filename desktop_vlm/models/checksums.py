"""Kept until the store calls `Manifest.is_intact`."""

from pathlib import Path

from desktop_vlm.cancel import Cancel
from desktop_vlm.models.bundle import File
from desktop_vlm.progress import Report


def agrees(path: Path, file: File, cancel: Cancel, report: Report) -> bool:
    return file.matches(path, cancel, report)
