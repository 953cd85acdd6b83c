"""The graphs on disk: built when missing, damaged or outdated."""

import hashlib
import os
import shutil
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, get_args

from desktop_vlm import paths
from desktop_vlm.backends.devices import Site
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine import feature_files
from desktop_vlm.engine.integrity import CHECKSUM_LIST, ChecksumList
from desktop_vlm.families.family import Family, Part, Predictor
from desktop_vlm.families.speech import SpeechFamily
from desktop_vlm.files import locked, storing, write_whole
from desktop_vlm.graph.target import Target
from desktop_vlm.graph.weights import Checkpoint, Weights
from desktop_vlm.models.bundle import Bundle
from desktop_vlm.progress import Progress, Report
from desktop_vlm.version import VERSION

# Raise this when graphs, features or device checks that users have must not be trusted. An installed program has no
# source files to tell that by.
_FORMAT = 2
_SOURCE = "source"  # the folder of the model that a cache belongs to


@cache
def recipe() -> str:
    """Changes with the code that writes graphs, runs them or checks them."""
    package = Path(__file__).parents[1]
    layers = ("graph", "networks", "families", "backends")
    sources = [path for layer in layers for path in sorted((package / layer).rglob("*.py"))]
    digest = hashlib.sha256(f"{VERSION} {_FORMAT}".encode())
    for path in [*sources, package / "engine" / "device_check.py"]:
        digest.update(path.read_bytes() if path.exists() else b"")
    return digest.hexdigest()


def edition(bundle: Bundle) -> str:
    """Changes whenever this bundle's graphs would."""
    return hashlib.sha256((recipe() + bundle.fingerprint).encode()).hexdigest()[:12]


def graph_folder(bundle: Bundle, part: Part, target: Target) -> Path:
    return bundle.cache / edition(bundle) / f"{part}-{target.name}"


def site_of(part: Part, sites: tuple[Site, Site]) -> Site:
    """Given a device's sites for an encoder and for a decoder."""
    if part == "bridge":
        return replace(sites[1], target=sites[1].target.exact())
    return sites[0] if part == "encoder" else sites[1]


def graph_folders(bundle: Bundle, sites: tuple[Site, Site]) -> list[Path]:
    """For each part that a family may have."""
    return [graph_folder(bundle, part, site_of(part, sites).target) for part in get_args(Part)]


def built_graphs(bundle: Bundle) -> set[Path]:
    return {checksum_list.parent for checksum_list in (bundle.cache / edition(bundle)).glob(f"*/{CHECKSUM_LIST}")}


def known_answer_file(bundle: Bundle) -> Path:
    return bundle.cache / edition(bundle) / "checks" / "known-answer"


def ensure_graphs(
    bundle: Bundle,
    family: Family | Predictor[Any, Any] | SpeechFamily,
    targets: Mapping[Part, Target],
    cancel: Cancel,
    report: Report,
    meanwhile: Callable[[], object] = lambda: None,
) -> dict[Part, str]:
    """Returns each part's build. `meanwhile` runs while the files are verified, and before anything is built."""
    folders = {part: graph_folder(bundle, part, target) for part, target in targets.items()}

    def intact() -> dict[Part, str]:
        lists = {part: ChecksumList.verified(folder, cancel) for part, folder in folders.items()}
        return {part: checksum_list.build for part, checksum_list in lists.items() if checksum_list}

    with ThreadPoolExecutor(1) as pool:
        verifying = pool.submit(intact)
        meanwhile()
    if len(builds := verifying.result()) == len(targets):
        return builds
    with storing(paths.cache()), locked(paths.lock(bundle.key), cancel, report):
        _clear_outdated(bundle)
        builds, done = intact(), 0
        parts = [part for part in targets if part not in builds]
        if any((folders[part] / CHECKSUM_LIST).exists() for part in parts):  # damaged, rather than never built
            with suppress(OSError):  # any that stay are never read, as they are named by the old build
                feature_files.forget(None)

        def on_read(values: int) -> None:
            nonlocal done
            cancel.check()
            done += values
            report(Progress("build", min(done, total), total))

        checkpoint = Checkpoint(bundle.weights, on_read)
        unread = ""
        if hasattr(family, "embedding_table") and checkpoint.size(lambda name: "lm_head" in name):
            unread = family.embedding_table(Weights(checkpoint)).name  # it is read only where it is the head too
        total = checkpoint.size(lambda name: family.part_of(name) in parts and name != unread)
        for part in parts:
            builds[part] = _build(folders[part], family, part, targets[part], checkpoint, cancel).build
    return builds


def discard(folder: Path) -> None:
    """The checksums go first, so that what cannot be deleted yet (on Windows, a file in use) is not trusted."""
    try:
        (folder / CHECKSUM_LIST).unlink(missing_ok=True)
    except OSError:
        return
    shutil.rmtree(folder, ignore_errors=True)


def _build(
    folder: Path,
    family: Family | Predictor[Any, Any] | SpeechFamily,
    part: Part,
    target: Target,
    checkpoint: Checkpoint,
    cancel: Cancel,
) -> ChecksumList:
    from desktop_vlm.graph.builder import GRAPH_FILE, WEIGHTS_FILE, Graph  # with NumPy, which the window starts without

    discard(folder)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with (folder / WEIGHTS_FILE).open("wb") as weights:
            graph = Graph(target, weights)
            family.build(part, graph, checkpoint)
            checkpoint.require_all_used(lambda name: family.part_of(name) == part)
            graph.save(folder / GRAPH_FILE)
        return ChecksumList.write(folder, (GRAPH_FILE, WEIGHTS_FILE), cancel)
    except BaseException:
        discard(folder)
        raise


def _clear_outdated(bundle: Bundle) -> None:
    """Drop this model's other editions, and the graphs of models that are gone."""
    write_whole(bundle.cache / _SOURCE, bytes(bundle.folder.resolve()))
    for other in bundle.cache.iterdir():
        if other.is_dir() and other.name != edition(bundle):
            shutil.rmtree(other, ignore_errors=True)
    for source in list(bundle.cache.parent.glob(f"*/{_SOURCE}")):
        if not Path(os.fsdecode(source.read_bytes())).is_dir():
            shutil.rmtree(source.parent, ignore_errors=True)
