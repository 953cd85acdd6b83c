"""Graphs that PyTorch's exporters and optimum-intel wrote from the seeded models; see reference/write_exports.py.

The archives hold each file less the seeded weights that it contains, which are put back here, byte for byte.
"""

import hashlib
import re
import zipfile
from functools import cache
from pathlib import Path

import numpy as np

from tests.support import tiny_families, tiny_model

REFERENCE = Path(__file__).parents[1] / "reference"
_GAP = re.compile(rb"<seeded weight (\d+)>")


@cache
def _weights(model):
    tensors = tiny_model.weights() if model == "smolvlm" else tiny_families.MODELS[model]().tensors
    large = [tensor for _, tensor in sorted(tensors.items()) if tensor.size >= 1024]
    return [x.astype(kind).tobytes() for each in large for x in (each, each.T) for kind in (np.float32, np.float16)]


def pack(archive, name, content):
    """`name` is model/export/file."""
    entry = zipfile.ZipInfo(name)
    entry.comment = hashlib.sha256(content).hexdigest().encode()
    for index, weight in enumerate(_weights(name.partition("/")[0])):
        content = content.replace(weight, b"<seeded weight %d>" % index)
    archive.writestr(entry, content, zipfile.ZIP_LZMA)


@cache
def graphs(export):
    """The files of model/export, as they were written."""
    files, weights = {}, _weights(export.partition("/")[0])
    for path in REFERENCE.glob("exports-*.zip"):
        with zipfile.ZipFile(path) as archive:
            for entry in archive.infolist():
                if entry.filename.startswith(f"{export}/"):
                    content = _GAP.sub(lambda gap: weights[int(gap[1])], archive.read(entry))
                    assert hashlib.sha256(content).hexdigest().encode() == entry.comment, "the seeded weights changed"
                    files[entry.filename.removeprefix(f"{export}/")] = content
    assert files, export
    return files


def write(folder, export, **parts):
    """A repository as it would be published. `vision_encoder="model/other"` takes that part from another export."""
    (tiny_families.write_model(export.partition("/")[0], folder) / "model.safetensors").unlink()
    files = dict(graphs(export))
    for stem, other in parts.items():
        files = {name: content for name, content in files.items() if stem not in name}
        files |= {name: content for name, content in graphs(other).items() if stem in name}
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    return folder
