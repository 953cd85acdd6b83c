"""What the scoring and peer commands set up for themselves. It all goes in the user's cache folder."""

import argparse
import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import platformdirs

HERE = Path(__file__).resolve().parent
CACHE = platformdirs.user_cache_path("desktop-vlm-benchmarks", appauthor=False)
PEER_RESULTS = CACHE / "peers-2.json"
MODEL, HUB_ID = "smolvlm-500m", "HuggingFaceTB/SmolVLM-500M-Instruct"
# No torchvision: without it transformers resizes with Pillow, which is the publisher's own preprocessing.
REFERENCE_PACKAGES = ("torch", "transformers==5.27.*", "pillow")


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--data", type=Path, default=HERE.parents[1] / "shared" / "data", help="holds questions/ and captions/")
    add("--reference-python", type=Path, metavar="PYTHON", help="one with torch and transformers (default: set one up)")


def run(*command: str | Path, **options: Any) -> None:
    if status := subprocess.call(command, **options):
        sys.exit(f"This failed with status {status}: {' '.join(map(str, command))}")


def reference_python(given: Path | None) -> Path:
    """transformers needs an older tokenizers than the app does, hence an environment of its own."""
    if given:
        if not given.is_file():
            sys.exit(f"There is no Python at {given}. Leave out --reference-python to have one set up.")
        return given.absolute()  # not resolved: a virtual environment's Python is a link out of it
    return environment("reference", REFERENCE_PACKAGES)


def environment(name: str, wanted: Sequence[str], unwanted: Sequence[str] = ()) -> Path:
    """The Python of a virtual environment. `unwanted` are packages that the others bring with them."""
    folder = CACHE / name
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if not (stamp := folder / "installed").exists():
        print(f"Setting up {folder}, once.", file=sys.stderr)
        run(sys.executable, "-m", "venv", folder)
        run(python, "-m", "pip", "install", "--quiet", *wanted)
        if unwanted:
            run(python, "-m", "pip", "uninstall", "--quiet", "--yes", *unwanted)
        stamp.touch()
    return python


def packages(name: str, python: str | Path, *requirements: str) -> Path:
    """A folder of packages to put ahead of an interpreter's own, which are left as they are."""
    folder = CACHE / name
    if not (stamp := folder / "installed").exists():
        install = ("install", "--quiet", "--upgrade", "--no-deps", "--target", folder)
        run(python, "-m", "pip", *install, *requirements)
        stamp.touch()
    return folder


def weights() -> Path:
    """The publisher's files, from the hub's cache if they are there."""
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    cached = try_to_load_from_cache(HUB_ID, "model.safetensors")
    if isinstance(cached, str) and Path(cached).with_name("tokenizer.json").exists():
        return Path(cached).parent
    return Path(snapshot_download(HUB_ID, allow_patterns=["*.json", "*.txt", "*.safetensors"]))


def read_json(path: Path, default: Any) -> Any:
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError:
        return default
    except ValueError:
        sys.exit(f"{path} is damaged. Delete it to measure again.")


def write_json(path: Path, document: object) -> None:
    """Whole or not at all, so that an interrupted run loses nothing that it had kept."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial_file = path.with_name(f"{path.name}.part")
    partial_file.write_text(json.dumps(document, indent=1), encoding="utf-8")
    partial_file.replace(path)
