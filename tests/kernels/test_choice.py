"""Which computers get our own operators."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

from desktop_vlm import kernels

pytestmark = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="checked against what Linux says of an x86-64"
)


def target(setting, first=""):
    code = "from desktop_vlm.backends.devices import CPU; print(CPU.precisions['int8'][1].target.has_kernels)"
    env = {**os.environ, kernels.SWITCH: setting}
    return subprocess.check_output([sys.executable, "-c", f"{first}\n{code}"], env=env, text=True).strip() == "True"


def test_they_are_used_with_avx2_and_without_vnni_unless_the_switch_says_otherwise():
    flags = set(Path("/proc/cpuinfo").read_text().split())
    can_run = {"avx2", "fma"} <= flags
    assert target("") == (can_run and not flags & {"avx_vnni", "avx512_vnni"})
    assert target("1") == can_run
    assert not target("0")


@pytest.mark.parametrize("content", [None, b"", b"not a library"])
def test_a_missing_or_damaged_library_leaves_the_runtimes_own_operators(tmp_path, content):
    if content is not None:
        (tmp_path / kernels.library().name).write_bytes(content)
    moved = f"import pathlib; from desktop_vlm import kernels; kernels.FOLDER = pathlib.Path({str(tmp_path)!r})"
    assert not target("1", moved)
