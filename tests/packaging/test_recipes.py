"""The rules of the build, without building."""

import os
import plistlib
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

from installers import contents, licences, macos
from installers.common import ROOT, BuildError, write
from installers.edition import Build


def test_the_folder_does_not_shadow_the_library_of_its_name():
    where = subprocess.check_output([sys.executable, "-c", "import packaging; print(packaging.__file__)"], cwd=ROOT)
    assert b"site-packages" in where


@pytest.mark.parametrize(
    ("terms", "is_barred"),
    [
        ("GPL-3.0-or-later", True),
        ("AGPL-3.0-only", True),
        ("MIT AND GPL-2.0-only", True),
        ("(MIT OR Apache-2.0) AND GPL-2.0-only", True),
        ("GPL-2.0-only OR GPL-3.0-only", True),
        ("GNU General Public License v2 (GPLv2)", True),
        ("GNU Lesser General Public License v3 (LGPLv3)", False),
        ("LGPL-3.0-only OR GPL-2.0-only", False),
        ("MIT/Apache-2.0", False),
    ],
)
def test_the_gpl_is_barred_where_there_is_no_other_choice(terms, is_barred):
    assert licences.is_gpl(terms) == is_barred


@pytest.mark.parametrize("stray", ["/usr/lib/libreadline.so.8", pytest.__file__])
def test_a_file_of_unknown_licence_stops_the_build(stray):
    with pytest.raises(BuildError, match=f"unknown:\n.*{Path(stray).name}"):
        licences.components([Path(stray)], {})


def test_a_gpl_wheel_stops_the_build(tmp_path):
    write(tmp_path / "a.dist-info/METADATA", "Name: a\nVersion: 1\nLicense-Expression: GPL-3.0-only\n")
    write(tmp_path / "a.dist-info/RECORD", "a.py,,\n")
    with pytest.raises(BuildError, match=r"a \(GPL-3.0-only\)"):
        licences.components([write(tmp_path / "a.py", "")], {"a": metadata.Distribution.at(tmp_path / "a.dist-info")})


def test_a_gpl_build_of_ffmpeg_stops_the_build(tmp_path):
    with pytest.raises(BuildError, match=r"avcodec-63\.dll does not say"):
        licences.components([write(tmp_path / "avcodec-63.dll", "libavcodec license: GPL version 2 or later")], {})


def test_a_qt_module_that_is_not_known_to_be_lgpl_stops_the_build():
    with pytest.raises(BuildError, match="Charts"):
        contents.qt_libraries(["PySide6/QtCore.pyd", "PySide6/QtCharts.pyd"])


@pytest.mark.parametrize(
    ("name", "is_used"),
    [
        ("PySide6/Qt/lib/QtXml.framework/Versions/A/QtXml", True),
        ("PySide6/Qt/lib/QtVirtualKeyboard.framework/Versions/A/QtVirtualKeyboard", False),
        ("PySide6/Qt/plugins/platforms/libqcocoa.dylib", True),
        ("PySide6/Qt/plugins/texttospeech/libqtexttospeech_speechdarwin.dylib", True),
        ("PySide6/Qt/plugins/texttospeech/libqtexttospeech_mock.dylib", False),
        ("PySide6/plugins/platforminputcontexts/qtvirtualkeyboardplugin.dll", False),
        ("PySide6/Qt6Quick3D.dll", False),
        ("PySide6/plugins/multimedia/ffmpegmediaplugin.dll", True),
        ("PySide6/avcodec-63.dll", True),
        ("PySide6/Qt/lib/libavutil.61.dylib", True),
        ("onnxruntime/capi/DirectML.dll", True),
        ("openvino/libs/libopenvino_arm_cpu_plugin.so", True),
        ("openvino/libs/openvino_intel_npu_compiler.dll", True),
        ("openvino/libs/openvino_pytorch_frontend.dll", False),
    ],
)
def test_the_other_systems_files_are_pruned_by_the_same_rules(name, is_used):
    assert contents.is_used(name, contents.qt_libraries(["PySide6/QtXml.abi3.so"])) == is_used


def test_the_notice_has_the_terms_of_what_is_inside_qt():
    inside = licences.notice([]).partition("\nInside Qt\n")[2]
    for words in ("Philip Hazel", "Redistribution and use in source", "Behdad Esfahbod", "UNICODE LICENSE V3"):
        assert words in inside
    assert "<<" not in inside  # of a licence's template


@pytest.mark.parametrize("model", ["owner/name", "clipseg"])
def test_a_model_that_may_not_be_passed_on_is_refused(tmp_path, model):
    with pytest.raises(BuildError, match=r"under Apache 2\.0"):
        Build(tmp_path, tmp_path, model).copy_model(tmp_path)


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("cc"), reason="it stands in for Apple's tools")
def test_the_disk_image_is_laid_out_before_it_is_signed(tmp_path, monkeypatch):
    """Only our own steps: nothing here shows that macOS accepts the result."""
    stand_ins = {
        "cc": 'shift 3; exec /usr/bin/cc -Wall -Werror "$@"',  # for this computer, so that it can be run
        "lipo": 'test -e "$3" && cp "$2" "$5"',
        "ditto": 'cp -a "$@"',
        "codesign": 'for last; do :; done; test -e "$last/Contents/Resources/third-party-licences.txt"',
        "hdiutil": 'shift 9; cp -a "$1" "$2"',
    }
    for name, script in stand_ins.items():
        write(tmp_path / "bin" / name, f"#!/bin/sh\n{script}\n").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.defpath}")
    write(tmp_path / "Desktop VLM.app/Contents/Info.plist", plistlib.dumps({"CFBundleExecutable": "desktop-vlm"}))
    write(tmp_path / "Desktop VLM.app/Contents/Resources/icon.icns", "")
    write(tmp_path / "Desktop VLM.app/Contents/MacOS/desktop-vlm", "").chmod(0o755)
    write(tmp_path / "desktop-vlm/third-party-licences.txt", "")
    (image,) = macos.package(Build(tmp_path, tmp_path / "dist"))
    details = plistlib.loads((image / "Desktop VLM.app/Contents/Info.plist").read_bytes())
    assert details["CFBundleExecutable"] == "desktop-vlm"
    assert details["LSMinimumSystemVersion"] == "14.4"
    on_intel = subprocess.run(image / "Desktop VLM.app/Contents/MacOS/desktop-vlm", capture_output=True, text=True)
    assert on_intel.returncode == 1
    assert "cannot run on an Intel Mac, because ONNX Runtime" in on_intel.stderr
    assert "com.adobe.pdf" in details["CFBundleDocumentTypes"][0]["LSItemContentTypes"]
    entitlements = plistlib.loads((ROOT / "packaging/macos/entitlements.plist").read_bytes())
    for usage, device in (("Camera", "camera"), ("Microphone", "audio-input")):  # or macOS ends the program as it asks
        assert details[f"NS{usage}UsageDescription"]
        assert entitlements[f"com.apple.security.device.{device}"]
    assert (image / "Applications").readlink() == Path("/Applications")


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_the_workflows_are_clean():
    subprocess.run(["actionlint", *(ROOT / ".github/workflows").glob("*.yml")], cwd=ROOT, check=True)
