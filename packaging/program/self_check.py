"""`desktop-vlm --self-check`: is everything here that is only loaded later, by name or by path? Needs no model."""

import ast
import io
import sys
import wave
from collections.abc import Callable, Iterator
from contextlib import closing
from importlib import import_module, metadata, resources
from pathlib import Path
from typing import NoReturn

import desktop_vlm
from desktop_vlm import frozen, kernels, paths
from desktop_vlm.version import TITLE, VERSION

_PLUG_INS = {
    "linux": ("qxcb", "qwayland", "xdg-shell", "qxdgdesktopportal", "qtexttospeech_speechd"),
    "win32": ("qwindows", "qmodernwindowsstyle", "qtexttospeech_sapi", "qtexttospeech_winrt"),
    "darwin": ("qcocoa", "qmacstyle", "qtexttospeech_speechdarwin"),
}
_QT_MODULES = ("QtNetwork", "QtSvg", "QtTextToSpeech")
_IS_WINDOWS_ON_ARM = sys.platform == "win32" and "ARM64" in sys.version
_NOT_HERE = (
    *("ray", "pyarrow", "pandas"),  # the extra `ray`
    *(() if sys.platform == "linux" else ("jeepney",)),
    *(("openvino", "pi_heif") if _IS_WINDOWS_ON_ARM else ()),
)


class Missing(Exception):
    pass


def main() -> int:
    print(f"{TITLE} {VERSION}, with Python {sys.version_info.major}.{sys.version_info.minor}")
    failed = False
    checks: list[Callable[[], str]] = [onnx_runtime, own_operators, openvino, modules, qt, camera, sound, pictures]
    for check in (*checks, heic, pdf, codes, schemas, server, certificates, keywords, history, licences):
        try:
            outcome = check()
        except Exception as error:
            outcome, failed = f"FAILED ({type(error).__name__}: {error})", True
        print(f"{check.__name__.replace('_', ' ')}: {outcome}", flush=True)
    return int(failed)


def onnx_runtime() -> str:
    from desktop_vlm.backends.ort.runtime import ort

    ort.register_execution_provider_library("webgpu", import_module("onnxruntime_ep_webgpu").get_library_path())
    if sys.platform == "win32":
        _require("DmlExecutionProvider" in ort.get_available_providers(), "DirectML")
        _require((Path(ort.__file__).parent / "capi" / "DirectML.dll").is_file(), "DirectML.dll")
        return f"{metadata.version('onnxruntime-windowsml')}, with DirectML and WebGPU"
    return f"{metadata.version('onnxruntime')}, with WebGPU"


def own_operators() -> str:
    from desktop_vlm.backends.ort.runtime import ort

    for instructions in kernels.INSTRUCTION_SETS:
        ort.SessionOptions().register_custom_ops_library(str(kernels.library(instructions)))
    return f"for {kernels.best()}" if kernels.are_chosen() else "not used on this processor"


def openvino() -> str:
    """The plug-ins for a GPU and an NPU load only beside their drivers, so those are just looked for."""
    if _IS_WINDOWS_ON_ARM:
        return "not made for Windows on Arm"
    from desktop_vlm.backends.ov.runtime import ov

    core = ov.Core()
    core.get_property("CPU", "FULL_DEVICE_NAME")
    _require("onnx" in ov.frontend.FrontEndManager().get_available_front_ends(), "the ONNX front end")
    units = ("cpu",) if sys.platform == "darwin" else ("cpu", "gpu", "npu")
    for part in (*(f"{unit}_plugin" for unit in units), "ir_frontend"):
        _require(any((Path(ov.__file__).parent / "libs").glob(f"*_{part}.*")), part)
    return f"{metadata.version('openvino')}, with plug-ins for {', '.join(units).upper()}"


def modules() -> str:
    """Imports all that any line of the app does, so that an import inside a function is not first tried by a user."""
    package = Path(desktop_vlm.__file__).parent
    names = {name for source in package.rglob("*.py") for name in _imports(source)}
    _require(bool(names), "the app's source")
    skipped = {*sys.stdlib_module_names, "_typeshed"}
    wanted = sorted(name for name in names if name.partition(".")[0] not in skipped)
    for name in wanted:
        try:
            import_module(name)
        except ModuleNotFoundError as error:
            if error.name not in _NOT_HERE:
                raise
    from huggingface_hub import HfApi, hf_hub_url  # noqa: F401  (its parts are imported on first use)

    return f"{len(wanted)} imported"


def qt() -> str:
    from PySide6.QtCore import QLibraryInfo, qVersion
    from PySide6.QtGui import QImage

    for name in _QT_MODULES:
        import_module(f"PySide6.{name}")
    _require(not QImage(str(paths.asset("icon.svg"))).isNull(), "the plug-in for SVG")
    _require(resources.files("lucide").joinpath("lucide.zip").is_file(), "the icons")
    plug_ins = Path(QLibraryInfo.path(QLibraryInfo.LibraryPath.PluginsPath))
    for name in (*_PLUG_INS[sys.platform], "qsvgicon"):
        _require(any(plug_ins.glob(f"*/*{name}.*")), f"the plug-in {name}")
    _require(any(Path(QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath)).glob("qtbase_*")), "translations")
    return f"{qVersion()}, with {', '.join(_QT_MODULES)}"


def camera() -> str:
    """Loads the plug-in with all that it links to, and switches no camera on."""
    from PySide6.QtCore import QLibraryInfo, QPluginLoader

    loader = QPluginLoader(f"{QLibraryInfo.path(QLibraryInfo.LibraryPath.PluginsPath)}/multimedia/ffmpegmediaplugin")
    _require(loader.load(), f"the plug-in for FFmpeg: {loader.errorString()}")
    return "through FFmpeg"


def sound() -> str:
    """In its own process, as a spoken question is."""
    from desktop_vlm.cancel import Cancel
    from desktop_vlm.sound.loader import read_sound

    with wave.open(file := io.BytesIO(), "wb") as recording:
        recording.setparams((1, 2, 8000, 0, "NONE", ""))
        recording.writeframes(b"\0\x40" * 8000)  # a second at half of the full level
    samples = read_sound(file.getvalue(), Cancel())
    _require(abs(samples[len(samples) // 2] - 0.5) < 0.01, "the sound that was decoded")
    return "through FFmpeg"


def pictures() -> str:
    import imagecodecs
    import numpy as np
    import rawpy
    from PIL import Image, features

    formats = ("JPEG", "PNG", "WEBP", "AVIF", "GIF", "BMP", "TIFF", "JPEG2000")
    for name in formats:
        Image.new("RGB", (32, 32)).save(file := io.BytesIO(), name)
        desktop_vlm.open_image(file.getvalue())
    dark = np.zeros((32, 32, 3), np.uint16)  # for which each of these is decoded by imagecodecs
    desktop_vlm.open_image(bytes(imagecodecs.jpegxl_encode(dark)))
    desktop_vlm.open_image(bytes(imagecodecs.jpeg2k_encode(dark)))
    desktop_vlm.open_image(bytes(imagecodecs.png_encode(dark)))
    desktop_vlm.open_image(bytes(imagecodecs.tiff_encode(dark)))
    desktop_vlm.open_image(b'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 64 1"/>')
    _require(bool(features.check("littlecms2")), "colour management")
    _require(bool(rawpy.libraw_version), "LibRaw")
    return f"{', '.join(formats)}, JPEG XL, SVG, RAW"


def heic() -> str:
    if _IS_WINDOWS_ON_ARM:
        return "not made for Windows on Arm"
    import pi_heif

    _require(bool(pi_heif.libheif_info()["decoders"]), "a decoder")
    return f"libheif {pi_heif.libheif_version()}"


def pdf() -> str:
    """In its own process, as always."""
    from PIL import Image

    from desktop_vlm.documents.loader import open_document

    Image.new("RGB", (72, 36)).save(file := io.BytesIO(), "PDF")
    _require(open_document(file.getvalue()).image.getpixel((9, 9)) == (0, 0, 0), "the page that was drawn")
    return f"pypdfium2 {metadata.version('pypdfium2')}"


def codes() -> str:
    import zxingcpp

    drawn = zxingcpp.create_barcode(TITLE, zxingcpp.BarcodeFormat.QRCode).to_image(scale=4)
    _require([code.text for code in zxingcpp.read_barcodes(drawn)] == [TITLE], "a decoder for QR codes")
    return f"zxing-cpp {metadata.version('zxing-cpp')}"


def schemas() -> str:
    from desktop_vlm.decoding.schema import Schema

    Schema.of({"type": "object"})
    return f"llguidance {metadata.version('llguidance')}"


def server() -> str:
    """Greets itself on loopback, with no model."""
    from http.client import HTTPConnection

    from desktop_vlm.server.running import Server

    def no_model() -> NoReturn:
        raise Missing("a model")

    with Server(port=0) as own, closing(HTTPConnection("127.0.0.1", own.port, timeout=60)) as client:
        own.start(no_model)
        client.request("GET", "/api/version")
        _require(client.getresponse().status == 200, "its answer")
    return f"Uvicorn {metadata.version('uvicorn')}"


def certificates() -> str:
    import ssl

    import truststore

    truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return f"the system's, with {ssl.OPENSSL_VERSION}"


def keywords() -> str:
    from desktop_vlm.pipelines.keywords.vocabulary import built_in

    _require(any(paths.asset("keywords").glob("*.npz")), "their vectors")
    return f"{len(built_in().keywords):,}"


def history() -> str:
    import sqlite3

    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE VIRTUAL TABLE search USING fts5(words)")
    return f"SQLite {sqlite3.sqlite_version}"


def licences() -> str:
    folder = frozen.program_folder()
    _require(folder is not None and (folder / frozen.LICENCES).is_file(), frozen.LICENCES)
    return frozen.LICENCES


def _imports(source: Path) -> Iterator[str]:
    for node in ast.walk(ast.parse(source.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module


def _require(is_there: bool, what: str) -> None:
    if not is_there:
        raise Missing(what)
