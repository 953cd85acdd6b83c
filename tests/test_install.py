"""The package as it is installed from a wheel or a git URL, run away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from desktop_vlm import kernels
from tests.support import pdfs, pictures

ROOT = Path(__file__).parents[1]
WHERE = "from desktop_vlm import kernels, paths; print(kernels.best(), paths.asset('icon.svg').resolve(strict=True))"


def check_install(site, python, program, model, folder):
    """It is the installed copy that runs, with its operators, and it answers and reads."""

    def run(*command):
        env = {**os.environ, "PYTHONPATH": str(site)}
        return subprocess.check_output(command, cwd=folder, env=env, text=True).strip()

    instructions, icon = run(python, "-c", WHERE).split(" ", 1)
    assert Path(icon).is_relative_to(site.resolve())
    assert instructions == str(kernels.best())

    picture = pictures.saved(pictures.disc("green"), folder / "disc.png")
    assert "green" in run(program, "ask", picture, "What colour is the circle?", "--model", model).lower()

    scan = pictures.saved(pictures.sign("No. 59280"), folder / "scan.pdf")
    (typed := folder / "typed.pdf").write_bytes(pdfs.build(pdfs.text("Dear Ada", size=40)))
    pages = map(json.loads, run(program, "read", scan, typed, "--json").splitlines())
    assert [(page["text"], page["source"] == "ocr") for page in pages] == [("No. 59280", True), ("Dear Ada", False)]


@pytest.mark.skipif(sys.platform != "linux", reason="uv is installed only on Linux")
def test_the_wheel_answers_and_reads(real, tmp_path):
    """With the checkout's dependencies. uv keeps the compiler unpacked, where pip would unpack it each time."""
    uv, python = (sys.executable, "-m", "uv", "--quiet"), f"--python={sys.executable}"
    subprocess.run([*uv, "build", python, "--wheel", "--out-dir", tmp_path, ROOT], check=True)
    (wheel,), site = tmp_path.glob("*.whl"), tmp_path / "site"
    subprocess.run([*uv, "pip", "install", python, "--no-deps", "--target", site, wheel], check=True)
    check_install(site, sys.executable, site / "bin" / "desktop-vlm", real, tmp_path)


@pytest.mark.exhaustive
@pytest.mark.timeout(1200)
@pytest.mark.skipif(not (shutil.which("git") and (ROOT / ".git").exists()), reason="not a git checkout")
def test_an_install_from_a_git_url_answers_and_reads(real, tmp_path):
    """By pip, into an empty environment, so with only the dependencies that the project declares."""
    folder, pip = tmp_path / "environment", (sys.executable, "-m", "pip", "--quiet")
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    try:
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        subprocess.run([*pip, "--python", python, "install", "--no-compile", f"git+{ROOT.as_uri()}"], check=True)
        check_install(folder, python, python.with_name("desktop-vlm"), real, tmp_path)
    finally:
        shutil.rmtree(folder)  # over a gigabyte
