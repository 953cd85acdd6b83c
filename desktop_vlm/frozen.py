"""What differs in the program that the installers carry. See docs/packaging.md."""

import sys
from pathlib import Path

ENGINE_FLAG = "--desktop_vlm.engine.serve"  # makes the program the model's process: it has no `python -c`
PDF_FLAG = "--desktop_vlm.documents.pdf_process"  # likewise, the process that draws pages
SOUND_FLAG = "--desktop_vlm.sound.decoder_process"  # and the one that decodes a recording
PORTABLE_MARK = "portable.txt"
LICENCES = "third-party-licences.txt"
HEADING_RULE = "═" * 80  # under each part's name in that file

# A plain subprocess rather than multiprocessing, which would import the caller's script again.
# It is given our import path, less the current folder, where a stray `random.py` could shadow the real one.
_START = "import sys; sys.path[:] = sys.argv[1:]; from {module} import main; main()"


def program_folder() -> Path | None:
    """The folder that holds the program, its licences and any built-in model. None under a Python of one's own."""
    if not getattr(sys, "frozen", False):
        return None
    folder = Path(sys.executable).parent
    return folder.with_name("Resources") if folder.match("*.app/Contents/MacOS") else folder


def child_command(flag: str) -> list[str]:
    """Runs the `main` of the module that the flag names, in the installed program or under a Python of one's own."""
    if program_folder():
        return command(flag)
    search = [entry for entry in sys.path if entry and Path(entry) != Path.cwd()]
    package = Path(__file__).parent  # which must be found before any other copy that is installed
    place = next((place for place, entry in enumerate(search) if Path(entry, package.name).is_dir()), len(search))
    search.insert(place, str(package.parent))
    return [sys.executable, "-P", "-c", _START.format(module=flag.removeprefix("--")), *search]


def command(flag: str) -> list[str]:
    """Always the console program: Windows shows a busy pointer until a windowed one opens a window."""
    return [str(Path(sys.executable).with_stem("desktop-vlm")), flag]


def portable_home() -> Path | None:
    folder = program_folder()
    return folder / "data" if folder and (folder / PORTABLE_MARK).exists() else None
