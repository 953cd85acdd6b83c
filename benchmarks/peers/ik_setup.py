"""Building ik_llama.cpp, a fork with faster CPU kernels. It reads the files that llama_setup.py converts."""

import shutil

import setup
from setup import run

from . import llama_setup

COMMIT = "8337e4cd3861406fc04e0854b1409cd1b027fbc9"
_REPOSITORY = "https://github.com/ikawrakow/ik_llama.cpp"
_FOLDER = setup.CACHE / f"ik_llama.cpp-{COMMIT[:7]}"
SOURCE, BUILD = _FOLDER / "source", _FOLDER / "build"


def set_up() -> None:
    if not SOURCE.exists():
        shutil.rmtree(draft := _FOLDER / "fetching", ignore_errors=True)
        run("git", "init", draft)
        run("git", "-C", draft, "fetch", "--depth", "1", _REPOSITORY, COMMIT)
        run("git", "-C", draft, "checkout", "FETCH_HEAD")
        draft.replace(SOURCE)
    llama_setup.allow_one_tile(
        SOURCE / "examples" / "mtmd" / "clip.cpp",
        "if (instructions.slices.size() == 1) instructions.slices.clear(); ",
        after="The refined size has two steps",
        before="auto imgs =",
    )
    left_out = ("LLAMA_BUILD_TESTS", "LLAMA_CURL", "GGML_IQK_FA_ALL_QUANTS")  # the last is for quantised KV caches
    llama_setup.build(SOURCE, BUILD, left_out, ("llama-mtmd-cli", "llama-server"))
