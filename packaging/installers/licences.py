"""Whose each file of the frozen program is, and on what terms. A file that is nobody's, or GPL, stops the build."""

import json
import os
import platform
import re
import sys
import sysconfig
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from importlib import metadata, resources
from pathlib import Path

from desktop_vlm.frozen import HEADING_RULE
from installers import qt_notices
from installers.common import ROOT, BuildError, files_under, run
from installers.contents import CARRIED

_TEXT_FILE = re.compile(r"licen[cs]e|copying|notice|third.?party", re.IGNORECASE)
_NOT_A_TEXT = re.compile(r"\.(py[cid]?|json|rtf|docx)$|Commercial", re.IGNORECASE)
_STRONG_COPYLEFT = re.compile(r"(?<!L)GPL|(?<!Lesser )(?<!Library )General Public")
# The libraries that Python's own builds carry.
_PYTHONS_LIBRARIES = re.compile(
    r"(lib)?(python|ssl|crypto|ffi|sqlite|expat|lzma|mpdec|zstd|zlib|z\.|vcruntime|msvcp|vcomp)", re.IGNORECASE
)
_FFMPEG = re.compile(r"(lib)?(avcodec|avformat|avutil|swscale|swresample)[-.]")
_QT = ("LGPL-3.0-only", "https://download.qt.io/official_releases/QtForPython/")
# Where a wheel's own account will not do: its terms, and its source.
_AMENDED = {
    "lucide": ("MIT; the icons: ISC, copyright Lucide Contributors and Cole Bemis", "https://lucide.dev/license"),
    "pi-heif": ("BSD-3-Clause; libheif and libde265: LGPL-3.0", "https://github.com/bigcat88/pillow_heif"),
    "pypdfium2": ("BSD-3-Clause OR Apache-2.0; PDFium: BSD-3-Clause", "https://github.com/pypdfium2-team/pypdfium2"),
    "rawpy": ("MIT; LibRaw: LGPL-2.1", "https://github.com/letmaik/rawpy"),
    "resvg-py": ("MIT", "https://github.com/baseplate-admin/resvg-py"),
    "pyinstaller": ("its launcher, which may be part of any program", "https://github.com/pyinstaller/pyinstaller"),
    "tokenizers": ("Apache-2.0", "https://github.com/huggingface/tokenizers"),
    **dict.fromkeys(("pyside6-essentials", "shiboken6"), _QT),
    "pyside6-addons": (f"{_QT[0]}; FFmpeg: LGPL-2.1-or-later", _QT[1]),
}
_STANDARD = {
    "Apache-2.0": "Apache 2.0",
    "ISC": "ISC",
    "LGPL-2.1": "LGPL 2.1",
    "LGPL-3.0": "LGPL 3",
    "GPL-3.0": "GPL 3 (part of LGPL 3)",
    "deprecated_GPL-3.0-with-GCC-exception": "GCC's exception",
    "MPL-2.0": "MPL 2.0",
}
_PREFACE = """\
Desktop VLM is free software under the MIT licence. It includes the work of others, listed here with their terms.

Qt, PySide, FFmpeg, libheif, libde265, LibRaw and libquadmath are used under the GNU Lesser General Public License.
Each is an unchanged, separate file in the program's `_internal` folder (on macOS, Contents/Frameworks), which you may
replace with your own build; you may reverse-engineer the program to debug such a change. Their sources:

    https://download.qt.io/official_releases/qt/      https://ffmpeg.org/releases/
    https://github.com/strukturag/libheif             https://github.com/strukturag/libde265
    https://www.libraw.org/download                   https://gcc.gnu.org/releases.html

Qt and PDFium draw text with FreeType, under the FreeType License: portions of this software are copyright © The
FreeType Project (https://freetype.org). It is also based in part on the work of the Independent JPEG Group.

GCC's run-time libraries, which some of the parts bring, come under the GCC Runtime Library Exception. On Windows,
DirectML and the Visual C++ run-time libraries are Microsoft's, and come under its terms for redistribution.
"""


@dataclass(frozen=True)
class Component:
    name: str
    version: str
    terms: str
    source: str = ""
    texts: tuple[str, ...] = ()


def components(sources: Iterable[Path], distributions: dict[str, metadata.Distribution]) -> list[Component]:
    """The owners of these files, which are those that the program is made from."""
    unclaimed = {_key(source) for source in sources}
    found = [_python()]
    for library in (Path(path) for path in unclaimed if _FFMPEG.match(Path(path).name)):
        _require_lgpl_ffmpeg(library)
    for name, wheel in {**distributions, "pyinstaller": metadata.distribution("pyinstaller")}.items():
        if owned := unclaimed & {_key(str(wheel.locate_file(file))) for file in wheel.files or ()}:
            unclaimed -= owned
            found.append(_wheel(name, wheel))
    for component, files in [*_conda_packages(), *_debian_packages(unclaimed)]:
        if owned := unclaimed & files:
            unclaimed -= owned
            found += [component] if component.name != "python" else []
    if strays := sorted(path for path in unclaimed if not _is_pythons(Path(path))):
        raise BuildError("The licences of these files are unknown:\n  " + "\n  ".join(strays))
    if barred := [f"{part.name} ({part.terms})" for part in found if is_gpl(part.terms)]:
        raise BuildError(f"Nothing under the GPL may be shipped: {', '.join(barred)}.")
    return sorted(found, key=lambda part: part.name.lower())


def is_gpl(terms: str) -> bool:
    """Only if there is no other choice."""
    return all(map(_STRONG_COPYLEFT.search, re.split(r" OR |/", terms))) or any(
        _STRONG_COPYLEFT.search(part) for part in terms.split(" AND ") if not re.search(r" OR |/", part)
    )


def notice(parts: Collection[Component]) -> str:
    index = "".join(f"  {part.name} {part.version}: {part.terms}\n" for part in parts)
    sections = [("Desktop VLM", (ROOT / "LICENSE").read_text("utf-8"))]
    sections += [(f"{p.name} {p.version}", "\n\n".join([f"{p.terms}\n{p.source}".strip(), *p.texts])) for p in parts]
    sections += [("Inside Qt", _inside_qt())]
    sections += [(title, standard_text(name)) for name, title in _STANDARD.items()]
    return f"{_PREFACE}\n{index}" + "".join(
        f"\n\n{title}\n{HEADING_RULE}\n{text.strip()}\n" for title, text in sections
    )


def standard_text(name: str) -> str:
    """Several wheels name their licence and leave out its text."""
    template = (resources.files("spdx") / "data" / f"{name}.txt").read_text("utf-8")
    return re.sub(r"<<var;name=.*?;original=(.*?);match=.*?>>|<<(?:begin|end)Optional.*?>>", r"\1", template)


def _inside_qt() -> str:
    texts = [f"Qt's libraries include the work of others. Qt lists it at {qt_notices.ADDRESS}", qt_notices.OTHERS]
    for licence, parts in qt_notices.PARTS.items():
        holders = "\n".join(f"  {name}: copyright {holder}" for name, holder in parts.items())
        texts.append(f"Under {licence}:\n{holders}\n\n{standard_text(licence).strip()}")
    files = {file.name: Path(str(file.locate())) for file in metadata.files("pypdfium2") or ()}
    for name, file in qt_notices.SHARED.items():
        if file not in files:
            raise BuildError(f"pypdfium2 no longer has {file}, which was the notice of {name} in Qt too.")
        texts.append(f"{name}:\n\n{_read(files[file])}")
    return f"\n\n{'-' * 80}\n".join(texts)


def _wheel(name: str, wheel: metadata.Distribution) -> Component:
    fields, files = wheel.metadata.json, wheel.files or ()
    classes = [line.rpartition(":: ")[2] for line in fields.get("classifier", ()) if line.startswith("License ::")]
    stated = str(fields.get("license_expression") or fields.get("license") or " AND ".join(classes))
    links = [str(fields.get("home_page", "")), *(link.partition(", ")[2] for link in fields.get("project_url", ()))]
    terms, source = _AMENDED.get(name, (stated.partition("\n")[0], next(filter(None, links), "")))
    if not terms:
        raise BuildError(f"{name} does not state its licence. Find it out, and add it in {__file__}.")
    paths = [Path(str(file.locate())) for file in files if _TEXT_FILE.search(str(file))]
    texts = [_read(path) for path in paths if not _NOT_A_TEXT.search(path.name)]
    texts += [_crates(name, Path(str(file.locate()))) for file in files if file.match("sboms/*.cyclonedx.json")]
    return Component(name, wheel.version, terms, source, tuple(dict.fromkeys(texts)))


def _require_lgpl_ffmpeg(library: Path) -> None:
    """FFmpeg's terms depend on how it was built, which its wheel does not say, and each of its libraries does."""
    if b" license: LGPL" not in library.read_bytes():
        raise BuildError(f"Nothing under the GPL may be shipped: {library.name} does not say that it is LGPL.")


def _crates(name: str, bill: Path) -> str:
    """What a Rust module was built from."""
    lines = []
    for crate in json.loads(bill.read_bytes())["components"]:
        terms = " AND ".join(entry.get("expression", "see its source") for entry in crate.get("licenses", ()))
        if is_gpl(terms):
            raise BuildError(f"Nothing under the GPL may be shipped: {crate['name']} ({terms}), in {name}.")
        lines.append(f"  {crate['name']} {crate['version']}: {terms}")
    return "\n".join(["It is built from these Rust crates:", *lines])


def _python() -> Component:
    base, library = Path(sys.base_prefix), Path(sysconfig.get_path("stdlib"))
    places = base / "LICENSE_PYTHON.txt", base / "LICENSE.txt", library / "LICENSE.txt"
    text = _read(next(filter(Path.exists, places)))
    return Component("Python", platform.python_version(), "PSF-2.0", "https://docs.python.org/3/license.html", (text,))


def _conda_packages() -> Iterator[tuple[Component, set[str]]]:
    """In a conda environment Python's libraries are packages of their own."""
    for record in Path(sys.base_prefix).glob("conda-meta/*.json"):
        package = json.loads(record.read_bytes())
        folder = Path(package["extracted_package_dir"]) / "info" / "licenses"
        texts = tuple(_read(path) for path in files_under(folder) if not _NOT_A_TEXT.search(path.name))
        files = {_key(Path(sys.base_prefix) / file) for file in package["files"]}
        yield Component(package["name"], package["version"], package["license"], texts=texts), files


def debian_package(library: str) -> str:
    """With its architecture: libva2:amd64."""
    return run("dpkg-query", "--search", f"*/{library}").partition(": ")[0]


def _debian_packages(paths: Iterable[str]) -> Iterator[tuple[Component, set[str]]]:
    for path in (Path(path) for path in paths if CARRIED.fullmatch(Path(path).name)):
        package = debian_package(path.name)
        name, version = run("dpkg-query", "--show", "--showformat=${Package} ${Version}", package).split()
        yield Component(name, version, "MIT", texts=(_read(Path("/usr/share/doc", name, "copyright")),)), {str(path)}


def _is_pythons(path: Path) -> bool:
    if {"site-packages", "dist-packages"} & set(path.parts):
        return False
    if "Python.framework" in path.parts:
        return True
    if path.suffix in (".py", ".pyd") or "lib-dynload" in path.parts:
        return path.is_relative_to(_key(sys.base_prefix))
    return bool(_PYTHONS_LIBRARIES.match(path.name))


def _key(path: str | Path) -> str:
    return os.path.normcase(os.path.abspath(path))  # noqa: PTH100  (resolving thousands of paths is slow)


def _read(path: Path) -> str:
    return path.read_text("utf-8-sig", errors="replace").strip()
