"""The text reader, for one script or for all that are installed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PIL import Image

from desktop_vlm.cancel import Cancel
from desktop_vlm.models import readers, store
from desktop_vlm.models.catalogue import CatalogueEntry, reader_for
from desktop_vlm.page import Print
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.progress import Report
from desktop_vlm.worker.device_selection import candidates
from desktop_vlm.worker.specialists import Specialist


@dataclass(frozen=True)
class Reader:
    """Under the script `auto`, each line is spelled by whichever installed recogniser reads it best."""

    specialist: Specialist[Image.Image, Print]

    @classmethod
    def get(cls, script: str, device: str, cache: bool, report: Report, cancel: Cancel) -> "Reader":
        """Download the script's reader unless it is here."""
        candidates(device, "auto")  # refuses an unknown device
        entries = dict.fromkeys([reader_for(script), *_installed(script)])
        return cls._of(list(entries), device, cache, report, cancel)

    @classmethod
    def installed(cls, script: str, device: str, cache: bool, report: Report) -> "Reader | None":
        """Never downloads."""
        return cls._of(entries, device, cache, report, Cancel()) if (entries := _installed(script)) else None

    @classmethod
    def _of(
        cls, entries: Sequence[CatalogueEntry], device: str, cache: bool, report: Report, cancel: Cancel
    ) -> "Reader":
        bundles = [store.get(entry.name, cancel, report, task="text") for entry in entries]
        return cls(Specialist.of(bundles, device, cache, report))

    @property
    def key(self) -> str:
        """Changes whenever what it reads might."""
        return self.specialist.key

    def read(self, picture: Picture, cancel: Cancel, on_progress: Callable[[Print], None] | None = None) -> Print:
        """`on_progress` gets the lines so far, on this thread; never for a picture that was read before."""
        return self.specialist.read(picture, cancel, on_progress)


def _installed(script: str) -> list[CatalogueEntry]:
    wanted = reader_for(script)
    return [entry for entry in readers.installed() if entry == wanted or script.strip().lower() == "auto"]
