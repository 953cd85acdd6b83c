"""An installer that needs no administrator, and a portable archive. Built on Windows, or on Linux under Wine."""

import os
import shutil
import sys
import sysconfig
import zipfile
from pathlib import Path

from desktop_vlm.version import TITLE
from installers import common, edition
from installers.common import AUTHORS, NAME, PACKAGING, run, write
from installers.desktop import SUFFIXES
from installers.edition import Build

_IS_ARM = sysconfig.get_platform() == "win-arm64"  # the program is for the Python that builds it
_SYSTEM = "windows-arm64" if _IS_ARM else "windows-x64"


def freeze(work: Path) -> None:
    if sys.platform == "win32":
        edition.freeze(work)
    else:
        from installers import wine

        python, prefix = wine.python(work / "tools"), wine.Prefix(work / "tools" / "prefix")
        prefix.create(work / "tools")
        libraries = wine.windows_path(python.parent / "Library" / "bin")
        edition.freeze(work, ["wine", python], {**prefix.env, "DISPLAY": "", "WINEPATH": libraries})
    if signer := os.environ.get("DESKTOP_VLM_SIGN"):
        for program in (work / NAME).glob("*.exe"):
            run(signer, program)


def package(build: Build) -> list[Path]:
    return [installer(build), portable(build)]


def installer(build: Build) -> Path:
    stage, output = build.stage("installer"), build.output(f"{_SYSTEM}-setup.exe")
    build.copy_model(stage / "models")
    values = {
        "VERSION": build.version,
        "AUTHORS": AUTHORS,
        "PROGRAM": build.program,
        "ICON": build.work / "icons" / "icon.ico",
        "OUTPUT": output,
        "SIZE": common.kibibytes(build.program) + common.kibibytes(stage),
        "MODELS": stage / "models" if build.model else None,
        "ARM": _IS_ARM or None,
        "QUICK": build.is_quick or None,
        "SIGN": os.environ.get("DESKTOP_VLM_SIGN"),
    }
    lines = [f'!define {name} "{value}"' for name, value in values.items() if value]
    lines += ["!macro ForEachSuffix action", *(f'!insertmacro ${{action}} "{end}"' for end in SUFFIXES), "!macroend"]
    lines += [f'!include "{PACKAGING / "windows" / "installer.nsi"}"', ""]
    run(_makensis(), "-V2", "-WX", "-INPUTCHARSET", "UTF8", write(stage / "build.nsi", "\n".join(lines)))
    shutil.rmtree(stage)
    return output


def portable(build: Build) -> Path:
    folder, output = build.stage_portable(TITLE), build.output(f"{_SYSTEM}-portable.zip")
    method = zipfile.ZIP_STORED if build.is_quick else zipfile.ZIP_DEFLATED
    with zipfile.ZipFile(output, "w", method, strict_timestamps=False) as archive:
        for path in common.files_under(folder):
            archive.write(path, path.relative_to(folder.parent))
    shutil.rmtree(folder)
    return output


def _makensis() -> str:
    """Its own installer does not put it on the path."""
    usual = Path(os.environ.get("PROGRAMFILES(X86)", "")) / "NSIS" / "makensis.exe"
    return shutil.which("makensis") or (str(usual) if usual.exists() else "makensis")
