"""Where the app keeps things. `DESKTOP_VLM_HOME` moves all of it."""

import json
import os
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from desktop_vlm import frozen
from desktop_vlm.errors import StorageError, StorageMissing
from desktop_vlm.language import tr

STORAGE_FORMAT = 1
STORAGE_MARK = "desktop-vlm-storage.txt"  # tells a storage folder from the empty mount point of an unplugged drive


def home() -> Path:
    if chosen := os.environ.get("DESKTOP_VLM_HOME"):
        return Path(chosen).expanduser().absolute()
    return frozen.portable_home() or platformdirs.user_data_path("desktop-vlm", appauthor=False)


def storage_record() -> Path:
    return home() / "storage.json"


@dataclass(frozen=True)
class StorageRecord:
    format: int
    folder: str  # empty for the home
    leftovers: tuple[str, ...] = ()  # folders that a move has still to delete


def read_storage_record() -> StorageRecord:
    file = storage_record()
    try:
        document = json.loads(file.read_bytes())
        import msgspec  # most homes have no record, and need not wait for this

        if msgspec.convert(document["format"], int) > STORAGE_FORMAT:
            raise StorageError(tr("{file} was written by a newer Desktop VLM. Update the app.", file=file))
        return msgspec.convert(document, StorageRecord)
    except (FileNotFoundError, NotADirectoryError):
        return StorageRecord(STORAGE_FORMAT, "")
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise StorageMissing(tr("{file}, which says where the models are, cannot be read.", file=file)) from error


def storage() -> Path:
    """The folder that holds models and caches: the home, until it is moved."""
    if not (folder := read_storage_record().folder):
        return home()
    if not os.path.isfile(Path(folder, STORAGE_MARK)):  # noqa: PTH113  (this one never raises)
        raise StorageMissing(
            tr("The models are kept in {folder}, which is not there. If it is on a drive, plug that in.", folder=folder)
        )
    return Path(folder)


def models() -> Path:
    return storage() / "models"


def model(key: str) -> Path:
    """A model's folder: the one that came with the offline edition, unless the person has a whole copy too."""
    own, program = models() / key, frozen.program_folder()
    if program and (program / "models" / key / "bundle.json").is_file() and not (own / "bundle.json").is_file():
        return program / "models" / key
    return own


def cache() -> Path:
    """Everything under here can be deleted, and is made again offline."""
    return storage() / "cache"


def features() -> Path:
    return cache() / "features"


def index() -> Path:
    return cache() / "index"


def logs() -> Path:
    return home() / "logs"


def settings() -> Path:
    return home() / "settings.json"


def lock(key: str) -> Path:
    """Held while the model with this key, or its graphs, are changed."""
    return home() / "locks" / f"{key}.lock"


def packages(device: str) -> Path:
    """Where pip puts a runtime that only this device uses."""
    return home() / "runtimes" / device


def make_private(folder: Path) -> None:
    """Make a folder that only its owner can list or enter, or make one so that is there."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    _restrict(folder)


def restrict_personal_files() -> None:
    """For what an earlier version, or a copy from a backup, left open to other users. Quick, and never fails."""
    places = [logs(), settings(), settings().with_suffix(".damaged")]
    with suppress(StorageError):
        places += [features(), index()]
    for place in places:
        _restrict(place)


def _restrict(path: Path) -> None:
    """A folder's mode changes last, so one that is private needs no look inside. Some disks keep no modes."""
    with suppress(OSError):
        mode = path.stat().st_mode
        if os.name == "posix" and mode & 0o077:  # on Windows the user's own folders are closed to others
            for inner in path.iterdir() if stat.S_ISDIR(mode) else ():
                if not inner.is_symlink():
                    _restrict(inner)
            path.chmod(mode & 0o700)


def asset(name: str) -> Path:
    package = Path(__file__).parent
    installed = package / "assets" / name
    return installed if installed.exists() else package.parent / "assets" / name
