"""What a runtime compiles from a graph and keeps for the next start. It would load a damaged copy unchecked."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TypeVar

from desktop_vlm import paths
from desktop_vlm.backends.devices import Site
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine import feature_files
from desktop_vlm.engine.integrity import CHECKSUM_LIST, ChecksumList
from desktop_vlm.files import locked
from desktop_vlm.progress import Report

T = TypeVar("T")


class CompiledModels:
    """Those of the model with this key."""

    def __init__(self, key: str, cancel: Cancel, report: Report) -> None:
        self._key, self._cancel, self._report = key, cancel, report
        self.builds: dict[str, str] = {}  # for each part that has been opened and has one

    def open(self, part: str, site: Site, place: Path, opener: Callable[[Path | None], T]) -> T:
        """`opener` gets a folder under `place` that holds only verified files, or None if it must do without."""
        if not site.keeps_compiled:
            return opener(None)
        folder = place / f"{part}-{site.unit}"
        with ExitStack() as stack:
            try:
                # What another process is still writing is in no list yet, and must not be deleted or put in one.
                stack.enter_context(locked(paths.lock(f"{self._key}.{folder.name}"), self._cancel, self._report))
                checksum_list = self._delete_unverified(folder)
            except OSError:
                return opener(None)
            opened = opener(folder)
            with suppress(OSError):  # without checksums, it is only compiled again
                if (names := _names(folder)) and not (checksum_list and names == set(checksum_list.checksums)):
                    checksum_list = ChecksumList.write(folder, names, self._cancel)
            if checksum_list:
                self.builds[part] = checksum_list.build
            return opened

    def _delete_unverified(self, folder: Path) -> ChecksumList | None:
        checksum_list = ChecksumList.verified(folder, self._cancel)
        if not checksum_list and (folder / CHECKSUM_LIST).exists():  # damaged, rather than never compiled
            (folder / CHECKSUM_LIST).unlink()
            feature_files.forget(None)
        for name in _names(folder) - set(checksum_list.checksums if checksum_list else ()):
            (folder / name).chmod(0o600)  # OpenVINO makes them read-only, which on Windows forbids deleting
            (folder / name).unlink()
        return checksum_list


def _names(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()} - {CHECKSUM_LIST}
