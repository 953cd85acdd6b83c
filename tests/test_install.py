"""The package as pip installs it, run away from the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from desktop_vlm import kernels
from tests.support import pictures

ROOT = Path(__file__).parents[1]
KERNELS = "from desktop_vlm import kernels; print(kernels.best())"
WHERE = "import desktop_vlm.paths as paths; print(paths.asset('icon.svg').resolve(strict=True))"


@pytest.mark.parametrize("route", ["wheel", pytest.param("git", marks=pytest.mark.exhaustive)])
def test_an_install_answers_outside_the_checkout(real, tmp_path, route):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    if route == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
        (source,) = tmp_path.glob("*.whl")
    elif shutil.which("git") and (ROOT / ".git").exists():
        source = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("not a git checkout")
    site = tmp_path / "site"
    subprocess.run([*pip, "install", "--no-deps", "--target", site, source], check=True)

    def run(*command):
        env = {**os.environ, "PYTHONPATH": str(site)}
        return subprocess.run(command, cwd=tmp_path, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout

    assert Path(run(sys.executable, "-c", WHERE).strip()).is_relative_to(site.resolve())
    assert run(sys.executable, "-c", KERNELS).strip() == str(kernels.best())
    picture = pictures.saved(pictures.disc("green"), tmp_path / "disc.png")
    assert (
        "green"
        in run(site / "bin" / "desktop-vlm", "ask", picture, "What colour is the circle?", "--model", real).lower()
    )
