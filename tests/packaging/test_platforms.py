"""Which computers are refused, and what they are told. Their names for themselves are stood in for."""

import platform
import runpy
import subprocess
import sys
import sysconfig
import tomllib

import pytest

from installers.common import ROOT

obstacle = runpy.run_path(str(ROOT / "scripts" / "platforms.py"))["obstacle"]
ON_AN_INTEL_MAC = """
import platform, runpy, sys, sysconfig
sysconfig.get_platform, platform.machine = lambda: "macosx-10.9-universal2", lambda: "x86_64"
sys.path.insert(0, "scripts")
sys.modules["environment"] = None  # nothing may be set up first
runpy.run_path(sys.argv[1], run_name="__main__")
"""


@pytest.mark.parametrize(
    ("target", "machine", "release", "python", "told"),
    [
        ("macosx-10.9-universal2", "x86_64", "15.7", (3, 12), "Intel Mac"),
        ("macosx-10.9-universal2", "arm64", "14.3.1", (3, 12), "macOS 14.4"),
        ("macosx-10.9-universal2", "arm64", "14.4", (3, 12), None),
        ("macosx-26.0-arm64", "arm64", "26.1", (3, 11), None),
        ("win-arm64", "ARM64", "", (3, 11), "Python 3.12"),
        ("win-arm64", "ARM64", "", (3, 12), None),
        ("win-amd64", "ARM64", "", (3, 11), None),
        ("linux-x86_64", "x86_64", "", (3, 11), None),
    ],
)
def test_only_a_computer_without_wheels_is_refused(monkeypatch, target, machine, release, python, told):
    with monkeypatch.context() as patch:
        patch.setattr(sysconfig, "get_platform", lambda: target)
        patch.setattr(platform, "machine", lambda: machine)
        patch.setattr(platform, "mac_ver", lambda: (release, ("", "", ""), machine))
        patch.setattr(sys, "version_info", python)
        reason = obstacle()
    assert told in reason if told else reason is None


@pytest.mark.parametrize("command", ["scripts/run.py", "packaging/build.py"])
def test_an_intel_mac_is_told_why_before_anything_is_set_up(command):
    done = subprocess.run([sys.executable, "-c", ON_AN_INTEL_MAC, command], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("Desktop VLM needs a Mac with Apple silicon")
    assert "ONNX Runtime" in done.stderr


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "target", ["aarch64-pc-windows-msvc", "x86_64-pc-windows-msvc", "aarch64-apple-darwin", "aarch64-manylinux_2_39"]
)
def test_all_that_is_needed_has_a_wheel(monkeypatch, target):
    """Asks the package index, so that nobody needs a compiler."""
    monkeypatch.setenv("MACOSX_DEPLOYMENT_TARGET", "14.4")
    recipe = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    project = recipe["project"]
    wanted = [*recipe["build-system"]["requires"], *project["dependencies"], "pyinstaller"]
    options = "--only-binary=:all:", f"--python-platform={target}", "--python-version=3.12"
    command = [sys.executable, "-m", "uv", "pip", "compile", "--quiet", *options, "-"]
    assert "onnxruntime" in subprocess.check_output(command, input="\n".join(wanted), text=True)
