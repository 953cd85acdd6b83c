"""Which text readers are here."""

from contextlib import suppress

from desktop_vlm.errors import ModelError
from desktop_vlm.models import store
from desktop_vlm.models.catalogue import READERS, CatalogueEntry


def installed() -> list[CatalogueEntry]:
    """The default reader comes first. Opens no connection."""
    found = []
    for entry in READERS.values():
        with suppress(ModelError):  # a newer format, which must not hide the rest
            if store.locate(entry.name).is_installed:
                found.append(entry)
    return found
