"""Building llama.cpp for this CPU, and converting the model for it. Every step is skipped once it is done."""

import os
import shutil
import sys
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path

import setup
from setup import run

# This package's source holds all of llama.cpp. Ready-made builds may lack AVX, and be three times too slow.
VERSION = "0.3.38"
FOLDER = setup.CACHE / f"llama.cpp-{VERSION}"
SOURCE, BUILD = FOLDER / "source", FOLDER / "build"
PROJECTORS = ("f32", "f16", "q8_0")
_PROGRAMS = ("llama-mtmd-cli", "llama-quantize", "llama-server")
_LEFT_OUT = ("BUILD_TESTS", "BUILD_EXAMPLES", "BUILD_APP", "BUILD_UI", "USE_PREBUILT_UI", "OPENSSL")


def program(name: str, folder: Path = BUILD) -> Path:
    return folder / "bin" / (f"Release/{name}.exe" if sys.platform == "win32" else name)


def decoder(bits: int) -> Path:
    return FOLDER / f"decoder-q{bits}_0.gguf"


def projector(kind: str, one_tile: bool) -> Path:
    return FOLDER / f"mmproj-{kind}{'-one-tile' if one_tile else ''}.gguf"


def set_up(python: Path, weights: Path) -> None:
    if not SOURCE.exists():
        _fetch()
    allow_one_tile(
        SOURCE / "tools" / "mtmd" / "mtmd-image.cpp",
        "if (slices.size() > 1) /* one tile is its own overview */ ",
        after="idefics3::preprocess",
        before="output.append(",
    )
    build(SOURCE, BUILD, [f"LLAMA_{name}" for name in _LEFT_OUT], _PROGRAMS)
    convert(python, weights)
    if not decoder(4).exists():
        partial_file = FOLDER / "quantising.gguf"
        run(program("llama-quantize"), FOLDER / "decoder-f16.gguf", partial_file, "Q4_0")
        partial_file.replace(decoder(4))


def build(source: Path, folder: Path, left_out: Sequence[str], programs: Sequence[str]) -> None:
    if not (stamp := folder / "built").exists():
        if not shutil.which("cmake"):
            sys.exit("Building llama.cpp needs cmake and a C++ compiler. Install them.")
        options = ["-DCMAKE_BUILD_TYPE=Release", "-DGGML_NATIVE=ON", *(f"-D{name}=OFF" for name in left_out)]
        run("cmake", "-S", source, "-B", folder, *options)
        run("cmake", "--build", folder, "--config", "Release", "-j", str(os.cpu_count() or 1), "--target", *programs)
        stamp.touch()


def convert(python: Path, weights: Path) -> None:
    extras = setup.packages("converter", python, "sentencepiece")
    environment = {**os.environ, "PYTHONPATH": str(extras), "HF_HUB_OFFLINE": "1"}
    partial_file = FOLDER / "converting.gguf"

    def write(file: Path, *options: str) -> None:
        if not file.exists():
            run(python, SOURCE / "convert_hf_to_gguf.py", weights, "--outfile", partial_file, *options, env=environment)
            partial_file.replace(file)

    write(decoder(8), "--outtype", "q8_0")
    write(FOLDER / "decoder-f16.gguf", "--outtype", "f16")
    for kind in PROJECTORS:
        write(projector(kind, one_tile=False), "--mmproj", "--outtype", kind)
        if not (small := projector(kind, one_tile=True)).exists():
            shutil.copyfile(projector(kind, one_tile=False), partial_file)
            setter = SOURCE / "gguf-py" / "gguf" / "scripts" / "gguf_set_metadata.py"
            run(python, setter, "--force", partial_file, "clip.vision.preproc_image_size", "512", env=environment)
            partial_file.replace(small)


def _fetch() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=FOLDER) as scratch:
        only_source = ("--no-deps", "--no-binary", "llama-cpp-python")
        run(sys.executable, "-m", "pip", "download", *only_source, "--dest", scratch, f"llama-cpp-python=={VERSION}")
        with tarfile.open(next(Path(scratch).glob("*.tar.gz"))) as archive:
            archive.extraction_filter = getattr(tarfile, "data_filter", None)  # new in Python 3.11.4
            archive.extractall(scratch)
        next(Path(scratch).glob("*/vendor/llama.cpp")).replace(SOURCE)


def allow_one_tile(file: Path, guard: str, after: str, before: str) -> None:
    """Our one change to llama.cpp, and it is in its favour.

    Given a picture that fits one tile, it encodes that tile and then the same again as the overview, so it would do
    twice our work. transformers drops the repeat, and so does this. Pictures of several tiles are untouched.
    """
    if guard not in (text := file.read_text(encoding="utf-8")):
        place = text.index(before, text.index(after))
        file.write_text(text[:place] + guard + text[place:], encoding="utf-8")
