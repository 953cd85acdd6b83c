"""Freezing the program, and making an edition of it: online, or offline with its models inside."""

import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from desktop_vlm.cancel import Cancel
from desktop_vlm.frozen import HEADING_RULE, LICENCES, PORTABLE_MARK
from desktop_vlm.models.catalogue import DETECTOR, READER, find_entry
from desktop_vlm.version import VERSION
from installers import desktop
from installers.common import NAME, PACKAGING, BuildError, emptied, run, write
from installers.licences import standard_text

_PORTABLE = "While this file is here, Desktop VLM keeps its models, history and settings beside it, in `data`.\n"


@dataclass(frozen=True)
class Build:
    """One edition, made from the program that was frozen into `work`."""

    work: Path
    dist: Path
    model: str | None = None  # makes it the offline edition
    is_quick: bool = False
    version: str = VERSION

    @property
    def program(self) -> Path:
        return self.work / NAME

    def output(self, ending: str) -> Path:
        self.dist.mkdir(parents=True, exist_ok=True)
        return self.dist / f"{NAME}-{self.version}{'-offline' if self.model else ''}-{ending}"

    def stage(self, name: str) -> Path:
        return emptied(self.work / "stages" / name)

    def copy_program(self, to: Path) -> None:
        shutil.copytree(self.program, to, copy_function=os.link, dirs_exist_ok=True)

    def copy_model(self, models: Path) -> None:
        """With the text reader and the object detector. Downloads them first, if need be."""
        for name in (self.model, READER, DETECTOR) if self.model else ():
            _copy_bundle(name, models)

    def stage_portable(self, name: str) -> Path:
        folder = self.stage("portable") / name
        self.copy_program(folder)
        self.copy_model(folder / "models")
        write(folder / PORTABLE_MARK, _PORTABLE)
        return folder


def _copy_bundle(model: str, models: Path) -> None:
    from desktop_vlm.cli.terminal import Terminal
    from desktop_vlm.models import store
    from desktop_vlm.models.bundle import MANIFEST, Manifest

    entry = find_entry(model)
    if entry is None or entry.licence != "Apache 2.0" or entry.licence_note:
        raise BuildError(f"An installer carries only a catalogue model under Apache 2.0, and not {model}.")
    bundle = store.get(entry.name, Cancel(), Terminal().progress, verify=True)
    manifest, folder = Manifest.read(bundle.folder), models / bundle.key
    assert manifest
    for name in (*manifest.names, MANIFEST):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(bundle.folder / name, folder / name)
    sources = " and ".join(f"https://huggingface.co/{hub_id}" for hub_id in entry.hub_ids)
    credit = f"{entry.title}\n{HEADING_RULE}\nUnchanged, from {sources}"
    write(folder / LICENCES, f"{credit}\n\n{standard_text('Apache-2.0')}")


def freeze(work: Path, python: Sequence[str | Path] = (sys.executable,), env: Mapping[str, str] | None = None) -> None:
    """Leaves the program in `work`. Paths are relative, so that they mean the same under Wine."""
    desktop.draw_icons(emptied(work / "icons"))
    spec = os.path.relpath(PACKAGING / f"{NAME}.spec", work) if env else PACKAGING / f"{NAME}.spec"
    options = "--noconfirm", "--clean", "--log-level=WARN", "--distpath=.", "--workpath=pyinstaller"
    run(*python, "-m", "PyInstaller", *options, spec, cwd=work, env=env)
