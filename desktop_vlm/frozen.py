"""What differs in the program that the installers carry. See docs/packaging.md."""

import sys
from pathlib import Path

ENGINE_FLAG = "--desktop_vlm.engine.serve"  # makes the program the model's process: it has no `python -c`
PDF_FLAG = "--desktop_vlm.ui.viewer.pdf_process"  # likewise, the process that draws a page
PORTABLE_MARK = "portable.txt"
LICENCES = "third-party-licences.txt"
HEADING_RULE = "═" * 80  # under each part's name in that file


def program_folder() -> Path | None:
    """The folder that holds the program, its licences and any built-in model. None under a Python of one's own."""
    if not getattr(sys, "frozen", False):
        return None
    folder = Path(sys.executable).parent
    return folder.with_name("Resources") if folder.match("*.app/Contents/MacOS") else folder


def engine_command() -> list[str]:
    return command(ENGINE_FLAG)


def command(flag: str) -> list[str]:
    """Always the console program: Windows shows a busy pointer until a windowed one opens a window."""
    return [str(Path(sys.executable).with_stem("desktop-vlm")), flag]


def portable_home() -> Path | None:
    folder = program_folder()
    return folder / "data" if folder and (folder / PORTABLE_MARK).exists() else None
