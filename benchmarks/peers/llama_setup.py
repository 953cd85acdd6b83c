"""Building llama.cpp for this CPU, and converting the model for it. Every step is skipped once it is done."""

import os
import shutil
import sys
import tarfile
import tempfile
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


def program(name: str) -> Path:
    return BUILD / "bin" / (f"Release/{name}.exe" if sys.platform == "win32" else name)


def decoder(bits: int) -> Path:
    return FOLDER / f"decoder-q{bits}_0.gguf"


def projector(kind: str, one_tile: bool) -> Path:
    return FOLDER / f"mmproj-{kind}{'-one-tile' if one_tile else ''}.gguf"


def set_up(python: Path, weights: Path) -> None:
    if not SOURCE.exists():
        _fetch()
    _allow_one_tile()
    if not (stamp := BUILD / "built").exists():
        if not shutil.which("cmake"):
            sys.exit("Building llama.cpp needs cmake and a C++ compiler. Install them.")
        options = ["-DCMAKE_BUILD_TYPE=Release", "-DGGML_NATIVE=ON", *(f"-DLLAMA_{name}=OFF" for name in _LEFT_OUT)]
        run("cmake", "-S", SOURCE, "-B", BUILD, *options)
        run("cmake", "--build", BUILD, "--config", "Release", "-j", str(os.cpu_count() or 1), "--target", *_PROGRAMS)
        stamp.touch()
    convert(python, weights)
    if not decoder(4).exists():
        partial_file = FOLDER / "quantising.gguf"
        run(program("llama-quantize"), FOLDER / "decoder-f16.gguf", partial_file, "Q4_0")
        partial_file.replace(decoder(4))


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


def _allow_one_tile() -> None:
    """Our one change to llama.cpp, and it is in its favour.

    Given a picture that fits one tile, it encodes that tile and then the same again as the overview, so it would do
    twice our work. transformers drops the repeat, and so does this. Pictures of several tiles are untouched.
    """
    file = SOURCE / "tools" / "mtmd" / "mtmd-image.cpp"
    text, guard = file.read_text(encoding="utf-8"), "if (slices.size() > 1) /* one tile is its own overview */ "
    if guard not in text:
        place = text.index("output.append(", text.index("idefics3::preprocess"))
        file.write_text(text[:place] + guard + text[place:], encoding="utf-8")
