"""What the three systems' recipes share."""

import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from string import Template

from desktop_vlm.errors import Error

PACKAGING = Path(__file__).resolve().parents[1]
ROOT = PACKAGING.parent
NAME = "desktop-vlm"
IDENTIFIER = "local.desktopvlm.DesktopVLM"  # for AppStream and macOS. Nobody can own a name under .local
AUTHORS = "The Desktop VLM authors"
SUMMARY = "Ask about pictures, offline"


class BuildError(Error):
    """The build cannot go on."""


def run(*command: str | Path, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> str:
    """Gives its standard output. Both streams are pipes: under Wine, Python cannot start with a file for one."""
    try:
        done = subprocess.run(command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    except FileNotFoundError:
        raise BuildError(f"The build needs {command[0]}. docs/packaging.md says what to install.") from None
    sys.stderr.write(done.stderr.decode(errors="replace"))
    output = done.stdout.decode(errors="replace")
    if done.returncode:
        raise BuildError(f"{output}{Path(command[0]).name} failed, with status {done.returncode}.")
    return output


def emptied(folder: Path) -> Path:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder


def write(path: Path, content: str | bytes) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def filled(template: str, **fields: str) -> str:
    return Template((PACKAGING / template).read_text("utf-8")).substitute(fields)


def files_under(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())


def kibibytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in files_under(folder)) // 1024
