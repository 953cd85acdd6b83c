"""Which computers get our own operators."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from desktop_vlm import kernels

pytestmark = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="checked against what Linux says of an x86-64"
)
NEEDS = {  # by Linux's names, the fastest first
    "avx512vnni": {"avx2", "fma", "avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512_vnni"},
    "avxvnni": {"avx2", "fma", "avx_vnni"},
    "avx2": {"avx2", "fma"},
}
CODE = """
import pathlib, sys
from desktop_vlm import kernels
kernels.FOLDER = pathlib.Path(sys.argv[1])
from desktop_vlm.backends.devices import CPU
print(kernels.best() if CPU.precisions["int8"][1].target.has_kernels else "none")
"""


@pytest.fixture
def usable():
    flags = set(Path("/proc/cpuinfo").read_text().split())
    return [*(name for name, needs in NEEDS.items() if needs <= flags), "none"]


def chosen(setting, folder=kernels.FOLDER):
    env = {**os.environ, kernels.SWITCH: setting}
    return subprocess.check_output([sys.executable, "-c", CODE, folder], env=env, text=True).strip()


@pytest.mark.parametrize("setting", ["", "nonsense", *NEEDS])
def test_the_fastest_is_used_unless_the_switch_names_another_that_can_run(usable, setting):
    assert chosen(setting) == (setting if setting in usable else usable[0])


def test_the_switch_can_turn_them_off():
    assert chosen("0") == "none"


@pytest.mark.parametrize("content", [None, b"", b"not a library"])
def test_a_missing_or_damaged_library_leaves_the_next_best(usable, tmp_path, content):
    for name in usable[1:-1]:
        shutil.copy(kernels.library(name), tmp_path)
    if content is not None:
        (tmp_path / kernels.library(usable[0]).name).write_bytes(content)
    assert chosen("", tmp_path) == [*usable, "none"][1]
