"""The body of the spec file. Runs inside PyInstaller, on the system that the program is for."""

import os
import sys
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from typing import Any

from PyInstaller.building.api import COLLECT, EXE, PYZ
from PyInstaller.building.build_main import Analysis
from PyInstaller.building.osx import BUNDLE

from desktop_vlm import kernels
from desktop_vlm.frozen import LICENCES
from desktop_vlm.version import TITLE, VERSION
from installers import contents, licences
from installers.common import AUTHORS, IDENTIFIER, NAME, PACKAGING, ROOT, files_under, write

Entry = tuple[str, str, str]  # its name in the program, its source, and its kind

# Loaded by path or by name at run time, where PyInstaller cannot see.
_LOADED = ("openvino/libs/", "onnxruntime/capi/", "onnxruntime_ep_webgpu/")
_READ = ("*.dist-info/METADATA", "openvino/libs/*.json", "lucide/lucide.zip")
_NAMED = ["lucide"]  # to importlib.resources
# imagecodecs imports each of its codecs by name. The others stay out, with their libraries.
_CODECS = [f"imagecodecs._{name}" for name in ("shared", "shared_cython", "jpegxl", "jpeg2k", "png", "tiff")]
_IMPORTED_FROM_C = ["msgspec._utils", "decimal", "uuid"]  # by msgspec


def freeze(work: Path) -> None:
    wheels = contents.dependencies()
    binaries, datas = _unseen_files(wheels.values())
    analysis: Any = Analysis(
        [str(PACKAGING / "program" / "launcher.py")],
        pathex=[str(ROOT), str(PACKAGING / "program")],
        binaries=[*binaries, *_own_libraries()],
        datas=[*datas, (str(ROOT / "assets"), "desktop_vlm/assets")],
        hiddenimports=[*_own_modules(), *_CODECS, *_NAMED, *_IMPORTED_FROM_C],
        excludes=contents.excluded_modules(wheels),
        # Our source names the graphs' edition and fills tracebacks. PySide's stays outside, to be replaceable.
        module_collection_mode={"desktop_vlm": "pyz+py", "PySide6": "py", "shiboken6": "py"},
    )
    # Qt finds its plug-ins unaided. The hook would load it into every command, and leak its paths to other programs.
    scripts = [entry for entry in analysis.scripts if entry[0] != "pyi_rth_pyside6" or sys.platform == "darwin"]
    files: list[Any] = _pruned([*analysis.binaries, *analysis.datas])
    sources = (Path(source) for _, source, kind in [*files, *analysis.pure, *scripts] if kind != "SYMLINK")
    parts = licences.components((source for source in sources if not _is_ours(source, work)), wheels)

    code = PYZ(analysis.pure)
    programs = [
        EXE(code, scripts, name=name, exclude_binaries=True, upx=False, **options)
        for name, options in _programs(work).items()
    ]
    folder = COLLECT(*programs, files, name=NAME, upx=False)
    write(work / NAME / LICENCES, licences.notice(parts))
    if sys.platform == "darwin":
        icon = str(work / "icons" / "icon.icns")
        BUNDLE(folder, name=f"{TITLE}.app", icon=icon, bundle_identifier=IDENTIFIER, version=VERSION)


def _own_modules() -> list[str]:
    """All of them: back ends and families are imported by name."""
    paths = (path.relative_to(ROOT) for path in files_under(ROOT / "desktop_vlm") if path.suffix == ".py")
    return [".".join(path.with_suffix("").parts).removesuffix(".__init__") for path in paths if path.stem != "__main__"]


def _own_libraries() -> list[tuple[str, str]]:
    """As installing the checkout compiled them."""
    libraries = map(kernels.library, kernels.INSTRUCTION_SETS)
    return [(str(library), "desktop_vlm/kernels") for library in libraries if library.exists()]


def _unseen_files(wheels: Iterable[metadata.Distribution]) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    """Libraries, and data. The versions in METADATA decide when devices are checked again."""
    binaries, datas = [], []
    for file in (file for wheel in wheels for file in wheel.files or ()):
        name, entry = file.as_posix(), (str(file.locate()), str(file.parent))
        if any(map(file.match, _READ)):
            datas.append(entry)
        elif name.startswith(_LOADED) and {".so", ".dll", ".dylib"} & {*file.suffixes} and contents.is_used(name, ()):
            binaries.append(entry)
    return binaries, datas


def _pruned(found: list[Entry]) -> list[Entry]:
    entries = {Path(entry[0]).as_posix(): entry for entry in found}
    qt = contents.qt_libraries(entries)
    kept = {name: entry for name, entry in entries.items() if contents.is_used(name, qt)}
    if sys.platform == "linux":
        # The system's libraries stay the system's: they get its security updates, and match its drivers. Wheels
        # find their own without links, which a USB stick cannot hold.
        return [entry for entry in kept.values() if entry[2] != "SYMLINK" and not _is_the_systems(entry)]
    return [entry for name, entry in kept.items() if entry[2] != "SYMLINK" or _has_target(name, entry[1], kept)]


def _is_the_systems(entry: Entry) -> bool:
    name, source, kind = entry
    is_pythons = sys.base_prefix not in ("/usr", "/usr/local") and Path(source).is_relative_to(sys.base_prefix)
    is_a_wheels = "site-packages" in Path(source).parts
    is_carried = name.startswith("libpython") or contents.CARRIED.fullmatch(name)
    is_ours = Path(source).is_relative_to(kernels.FOLDER)
    return kind == "BINARY" and not (is_a_wheels or is_pythons or is_carried or is_ours)


def _has_target(link: str, target: str, names: Iterable[str]) -> bool:
    """Links inside a framework lead through other links, and stand or fall with it."""
    path = os.path.normpath(Path(link).parent / target)
    return ".framework/" in link or any(name == path or name.startswith(f"{path}/") for name in names)


def _is_ours(source: Path, work: Path) -> bool:
    folders = ROOT / "desktop_vlm", ROOT / "assets", PACKAGING, work.absolute() / "pyinstaller"
    return source.name == "-" or any(map(source.is_relative_to, folders))  # "-" is a package without a file


def _programs(work: Path) -> dict[str, dict[str, Any]]:
    if sys.platform == "darwin":
        identity, entitlements = os.environ.get("DESKTOP_VLM_SIGN") or None, PACKAGING / "macos" / "entitlements.plist"
        return {NAME: {"console": False, "codesign_identity": identity, "entitlements_file": str(entitlements)}}
    if sys.platform == "win32":
        look = {"icon": str(work / "icons" / "icon.ico"), "manifest": str(PACKAGING / "windows" / "manifest.xml")}
        return {name: {**look, "version": _details(name), "console": name == NAME} for name in (NAME, TITLE)}
    return {NAME: {}}


if sys.platform == "win32":
    from PyInstaller.utils.win32 import versioninfo as info

    def _details(name: str) -> object:
        """What Explorer shows, and "Open with" calls the program."""
        numbers: Any = (*map(int, VERSION.split(".")[:3]), 0)
        strings = {
            "CompanyName": AUTHORS,
            "FileDescription": TITLE,
            "FileVersion": VERSION,
            "InternalName": name,
            "LegalCopyright": f"{AUTHORS}. MIT licence.",
            "OriginalFilename": f"{name}.exe",
            "ProductName": TITLE,
            "ProductVersion": VERSION,
        }
        table = info.StringTable("040904B0", [info.StringStruct(*pair) for pair in strings.items()])
        language = info.VarFileInfo([info.VarStruct("Translation", [0x0409, 1200])])  # English, Unicode
        return info.VSVersionInfo(info.FixedFileInfo(numbers, numbers), [info.StringFileInfo([table]), language])
