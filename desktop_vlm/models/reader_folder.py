"""A text reader in folders as its publisher lays them out, to be imported like a model file."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import ModelError
from desktop_vlm.language import tr
from desktop_vlm.models import archive, readers, store
from desktop_vlm.models.bundle import UNKNOWN_REVISION, File, Manifest
from desktop_vlm.models.catalogue import READERS, TEXT_DETECTOR_ID
from desktop_vlm.models.contents import PART_FILES, READER_PARTS
from desktop_vlm.progress import Report
from desktop_vlm.wording import whole_characters

_SETTINGS = PART_FILES[0]
_MOST_SETTINGS_BYTES = 1 << 22  # the largest dictionary takes 150 kB


def parts_in(folder: Path) -> list[Path]:
    """The folder itself if it is one of the publisher's repositories, or else those directly inside it."""
    with suppress(OSError):
        if (folder / _SETTINGS).is_file():
            return [folder]
        return sorted(file.parent for file in folder.glob(f"*/{_SETTINGS}") if file.is_file())
    return []


class ReaderFolder:
    """Holds one recogniser. The detector is the one that lies with it or beside it, or an installed reader's."""

    def __init__(self, path: Path, cancel: Cancel, report: Report) -> None:
        self.name = whole_characters(path)
        with archive.reading(self.name):
            found = {self._hub_id_of(part): part for part in parts_in(path)}
            hub_id = self._recogniser_among(found)
            detector = found.get(TEXT_DETECTOR_ID) or self._detector_for(found[hub_id])
            self._parts = dict(zip(READER_PARTS, (detector, found[hub_id]), strict=True))
            files = []
            for part, folder in self._parts.items():
                for name in PART_FILES:
                    if not (folder / name).is_file():
                        raise self.refusal(tr("{file} is missing", file=whole_characters(folder / name)))
                    files.append(replace(File.measure(folder, name, cancel, report), name=f"{part}/{name}"))
        self.manifest = Manifest(hub_id, UNKNOWN_REVISION, files)

    def close(self) -> None:
        """No file is kept open."""

    def chunks(self, file: File) -> Iterator[bytes]:
        part, _, name = file.name.partition("/")
        changed = self.refusal(tr("{file} changed while it was read", file=file.name))
        with archive.reading(self.name), (self._parts[part] / name).open("rb") as source:
            yield from file.verified_chunks(source, changed)

    def refusal(self, cause: str) -> ModelError:
        return ModelError(
            tr(
                "{name} was not imported: {cause}. A text reader is two folders from its publisher, {detector} and a "
                "recogniser, each with inference.onnx and inference.yml.",
                name=self.name,
                cause=cause,
                detector=_short(TEXT_DETECTOR_ID),
            )
        )

    def _hub_id_of(self, part: Path) -> str:
        """By the name in its settings, since people rename folders."""
        import yaml  # slow to import, and seldom needed

        file = part / _SETTINGS
        with suppress(yaml.YAMLError, ValueError, LookupError, TypeError, RecursionError):
            if file.stat().st_size <= _MOST_SETTINGS_BYTES:
                name = yaml.safe_load(file.read_bytes())["Global"]["model_name"]
                if isinstance(name, str):
                    return f"{TEXT_DETECTOR_ID.partition('/')[0]}/{name}_onnx"
        raise self.refusal(tr("{file} is damaged, or names no model", file=whole_characters(file)))

    def _recogniser_among(self, found: dict[str, Path]) -> str:
        known = [entry.hub_id for entry in READERS.values()]
        held = [hub_id for hub_id in known if hub_id in found]
        if not held:
            raise self.refusal(
                tr("it holds none of the recognisers {names}", names=", ".join(map(_short, known)))
                if found
                else tr("it is not a model file, and holds no text reader")
            )
        if len(held) > 1:
            names = ", ".join(whole_characters(found[hub_id].name) for hub_id in held)
            raise ModelError(
                tr("{name} holds several recognisers. Import one at a time: {names}.", name=self.name, names=names)
            )
        return held[0]

    def _detector_for(self, recogniser: Path) -> Path:
        if (beside := recogniser.absolute().parent / _short(TEXT_DETECTOR_ID)).is_dir():
            return beside
        if installed := readers.installed():
            return store.locate(installed[0].name).folder / READER_PARTS[0]
        raise self.refusal(tr("the detector is missing"))


def _short(hub_id: str) -> str:
    return hub_id.partition("/")[2]
