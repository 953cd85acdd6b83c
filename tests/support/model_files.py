"""Model files written without the app's own writer, so that they can be anything."""

import hashlib
import json
import warnings
import zipfile

CARRIED = "owner/Carried"


def files_of(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def write(path, files, members=None, **index):
    """`files` are listed in the index. `members`, (name or ZipInfo, bytes) pairs, are what is really stored."""
    listed = {
        name: {"size": len(data), "checksum": f"sha256:{hashlib.sha256(data).hexdigest()}"}
        for name, data in files.items()
    }
    with zipfile.ZipFile(path, "w") as zipped, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of duplicate names
        whole = {"format": 1, "hub_id": CARRIED, "revision": "main", "files": listed, **index}
        zipped.writestr("desktop-vlm.json", json.dumps(whole))
        for name, data in files.items() if members is None else members:
            zipped.writestr(name, data)
    return path
