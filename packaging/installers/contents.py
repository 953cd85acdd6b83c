"""What goes into the frozen program, and what is left out. Names are paths inside it, with forward slashes."""

import re
import tomllib
from collections.abc import Collection
from importlib import metadata
from pathlib import PurePosixPath

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from installers.common import NAME, ROOT, BuildError

_UNUSED_DISTRIBUTIONS = {"mpmath", "sympy", "openvino-telemetry"}  # the runtimes' tools need these; the runtimes do not
_UNUSED_MODULES = (
    *("readline", "dbm", "_dbm", "_gdbm"),  # these bring GPL libraries
    *("bz2", "_bz2", "_uuid", "_crypt", "curses", "tkinter", "_tkinter"),  # and these, ones that a Linux may lack
    *("doctest", "pdb", "pydoc_data", "numpy.f2py", "numpy.distutils", "PIL.ImageQt", "PIL.ImageTk"),
    *("onnx.reference", "onnx.backend", "onnxruntime.tools", "onnxruntime.transformers", "openvino.tools"),
    "PySide6.QtMultimediaWidgets",
)

# Qt offers each of these under the LGPL. Others, such as Charts and the virtual keyboard, are GPL only.
_QT_MODULES = {"Core", "Gui", "Widgets", "DBus", "Network", "Svg", "TextToSpeech", "PrintSupport", "Xml"}
_QT_HELPERS = {"Svg", "DBus", "Multimedia", "Concurrent", "XcbQpa", "WaylandClient"}  # for those, and the plug-ins
_QT_HELPERS |= {"Quick", "Qml", "QmlMeta", "QmlModels", "QmlWorkerScript", "OpenGL"}  # the camera's plug-in links these
_QT_PLUGINS = {
    "iconengines": {"qsvgicon"},
    "imageformats": {"qsvg", "qjpeg", "qtiff"},  # Pillow reads files. Qt reads the clipboard, and has PNG built in
    "multimedia": {"ffmpegmediaplugin"},  # for the camera and sound: Qt's default, and its only one on Linux
    "platforminputcontexts": {"composeplatforminputcontextplugin", "ibusplatforminputcontextplugin"},
    "platforms": {"qwindows", "qcocoa", "qxcb", "qwayland", "qoffscreen"},
    "platformthemes": {"qxdgdesktopportal", "qgtk3"},
    "styles": {"qmodernwindowsstyle", "qmacstyle"},
    "texttospeech": {f"qtexttospeech_{engine}" for engine in ("speechd", "sapi", "winrt", "speechdarwin")},
    "wayland-decoration-client": {"adwaita", "bradient"},
    "wayland-shell-integration": {"xdg-shell"},
}
_QT_LIBRARY = re.compile(r"(?:^|/)(?:lib)?Qt6?(\w+?)(?:\.so\.6|\.dll|\.framework/)")
_QT_BINDING = re.compile(r"^PySide6/Qt(\w+)\.(?:abi3\.so|pyd)$")

_UNUSED_FILES = re.compile(
    r"""
    openvino_(auto|auto_batch|hetero)_plugin | openvino_(?!ir_|onnx_)\w+_frontend | openvino_c\. | tbbmalloc_proxy
    | ^openvino/libs/.*\.(lib|pc)$
    | ^onnxruntime/capi/(lib)?onnxruntime\.     # the C interface: the Python module holds the runtime too
    | (^|/)opengl32sw\.dll
    | ^PySide6/(Qt/)?translations/(?!qtbase_)
    | (^|/)(api-ms-win-[\w-]+|ucrtbase)\.dll$   # part of Windows 10
    """,
    re.VERBOSE | re.IGNORECASE,
)

# Small libraries of Linux's, under the MIT licence, that Qt links to and a fresh desktop may lack. A computer that has
# never been online could not fetch them.
CARRIED = re.compile(r"lib(xcb-(cursor|icccm|image|keysyms|render-util|util)|va|va-drm)\.so\.\d+")


def dependencies() -> dict[str, metadata.Distribution]:
    """All that pyproject.toml asks for on this system, directly or not, and that the program may use."""
    asked = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    waiting = list(map(Requirement, asked))
    found: dict[str, metadata.Distribution] = {}
    while waiting:
        wanted = waiting.pop()
        name = str(canonicalize_name(wanted.name))
        if name not in {*found, *_UNUSED_DISTRIBUTIONS} and (not wanted.marker or wanted.marker.evaluate()):
            found[name] = metadata.distribution(name)
            waiting += map(Requirement, found[name].requires or ())
    return found


def excluded_modules(used: Collection[str]) -> list[str]:
    """Whatever else is installed too: libraries import such things if they can."""
    others = (
        module
        for module, names in metadata.packages_distributions().items()
        if module.isidentifier() and not {*used, NAME} & {*map(canonicalize_name, names)}
    )
    return [*_UNUSED_MODULES, *others]


def qt_libraries(names: Collection[str]) -> set[str]:
    """Those that the program needs, given all the files that were found for it."""
    modules = {found[1] for name in names if (found := _QT_BINDING.match(name))}
    if unknown := modules - _QT_MODULES - _QT_HELPERS:
        raise BuildError(f"Qt's {', '.join(sorted(unknown))} may be GPL only. If not, add it in {__file__}.")
    return modules | _QT_HELPERS


def is_used(name: str, qt: Collection[str]) -> bool:
    path = PurePosixPath(name)
    if name.startswith("PySide6/") and "plugins" in path.parts:
        return path.stem.removeprefix("lib") in _QT_PLUGINS.get(path.parent.name, ())
    if found := _QT_LIBRARY.search(name):
        return found[1] in qt
    return not _UNUSED_FILES.search(name)
