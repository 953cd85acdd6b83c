"""An app bundle in a disk image. Written from Apple's and PyInstaller's documentation, and NOT RUN."""

import json
import os
import platform
import plistlib
import runpy
import shutil
from pathlib import Path

from desktop_vlm.frozen import LICENCES
from desktop_vlm.version import TITLE
from installers.common import AUTHORS, NAME, PACKAGING, ROOT, run
from installers.edition import Build, freeze

__all__ = ["freeze", "package"]

_APP = f"{TITLE}.app"
_PLATFORMS = runpy.run_path(str(ROOT / "scripts" / "platforms.py"))
_DETAILS = {
    "CFBundleDocumentTypes": [
        {
            "CFBundleTypeName": "Picture",
            "CFBundleTypeRole": "Viewer",
            "LSHandlerRank": "Alternate",  # under "Open With", and never the default
            "LSItemContentTypes": ["public.image", "com.adobe.pdf", "public.folder"],
        }
    ],
    "LSApplicationCategoryType": "public.app-category.graphics-design",
    "LSMinimumSystemVersion": ".".join(map(str, _PLATFORMS["OLDEST_MACOS"])),
    "LSRequiresNativeExecution": True,  # or Rosetta could start the slice for Intel Macs
    "NSCameraUsageDescription": "To take a photo that you want to ask about. It never leaves this computer.",
    "NSMicrophoneUsageDescription": "To hear a question that you ask. The sound is never stored or sent anywhere.",
    "NSHumanReadableCopyright": f"{AUTHORS}. MIT licence.",
}


def package(build: Build) -> list[Path]:
    stage, output = build.stage("image"), build.output(f"macos-{platform.machine()}.dmg")
    app = stage / _APP
    run("ditto", build.work / _APP, app)
    shutil.copyfile(build.program / LICENCES, app / "Contents" / "Resources" / LICENCES)
    build.copy_model(app / "Contents" / "Resources" / "models")
    details = app / "Contents" / "Info.plist"
    details.write_bytes(plistlib.dumps({**plistlib.loads(details.read_bytes()), **_DETAILS}))
    _add_intel_slice(app / "Contents" / "MacOS" / NAME, build.work / "intel")

    # PyInstaller has signed the libraries. What was added since has broken the bundle's own seal.
    identity = os.environ.get("DESKTOP_VLM_SIGN")
    hardened = "--timestamp", "--options=runtime", "--entitlements", str(PACKAGING / "macos" / "entitlements.plist")
    run("codesign", "--force", "--sign", identity or "-", *(hardened if identity else ()), app)
    run("codesign", "--verify", "--deep", "--strict", app)

    (stage / "Applications").symlink_to("/Applications")
    kind = "UDRO" if build.is_quick else "ULMO"
    run("hdiutil", "create", "-ov", "-volname", TITLE, "-fs", "HFS+", "-format", kind, "-srcfolder", stage, output)
    if identity:
        run("codesign", "--timestamp", "--sign", identity, output)
    shutil.rmtree(stage)
    return [output]


def _add_intel_slice(program: Path, built: Path) -> None:
    """PyInstaller's archive must end the file, and does: lipo puts arm64 last."""
    reason = f"-DREASON={json.dumps(_PLATFORMS['INTEL_MAC'])}"
    run("cc", "-arch", "x86_64", "-mmacosx-version-min=11.0", reason, PACKAGING / "macos" / "intel.c", "-o", built)
    run("lipo", "-create", built, program, "-output", program)
