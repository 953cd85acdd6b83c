"""Which computers get our own operators."""

import ctypes
import os
import platform
import shutil
import subprocess
import sys
from itertools import cycle
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from desktop_vlm import kernels
from desktop_vlm.backends.ort import amx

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


def arm_system(features):
    """What each system's library answers, by the numbers in Linux's hwcap.h and Windows' winnt.h."""
    has_dot, has_i8mm = (name in features for name in ("FEAT_DotProd", "FEAT_I8MM"))

    def sysctlbyname(name, value, *_):
        if name.decode().removeprefix("hw.optional.arm.") not in features:
            return -1
        ctypes.cast(value, ctypes.POINTER(ctypes.c_int))[0] = 1
        return 0

    return SimpleNamespace(
        getauxval=lambda entry: {16: ~(0 if has_dot else 1 << 20), 26: ~(0 if has_i8mm else 1 << 13)}[entry.value],
        IsProcessorFeaturePresent=lambda number: {43: has_dot, 66: has_i8mm}[number],
        sysctlbyname=sysctlbyname,
    )


@pytest.mark.parametrize("system", ["linux", "darwin", "win32"])
@pytest.mark.parametrize("count", range(3))
def test_each_system_is_asked_what_an_arm_processor_has(monkeypatch, system, count):
    monkeypatch.setattr(ctypes, "CDLL", lambda _: arm_system(["FEAT_DotProd", "FEAT_I8MM"][:count]))
    assert [kernels.arm_has(name, system) for name in ("dotprod", "i8mm")] == [count > 0, count > 1]


@pytest.mark.parametrize(
    ("setting", "pays", "expected"),
    [("", True, "amx"), ("", False, "avx512vnni"), ("amx", False, "amx"), ("avx2", True, "avx2")],
)
def test_amx_is_used_if_it_pays_or_is_named(monkeypatch, setting, pays, expected):
    monkeypatch.setenv(kernels.SWITCH, setting)
    monkeypatch.setattr(kernels, "can_run", lambda _: True)
    monkeypatch.setattr(amx, "_pays_here", lambda: pays)
    assert amx.library() == kernels.library(expected)


def test_amx_is_found_where_linux_lists_it():
    assert kernels.can_run("amx") == ("amx_int8" in Path("/proc/cpuinfo").read_text().split())


@pytest.mark.parametrize(("seconds", "is_taken"), [(0.5, True), (0.95, False), (2, False)])
def test_amx_is_taken_only_where_it_is_clearly_faster(seconds, is_taken):
    library = kernels.chosen_library()
    assert amx.pays(library, library, cycle([0, seconds, 0, 1]).__next__) == is_taken


def test_amx_is_not_taken_if_one_bit_differs(monkeypatch):
    real, library = amx.operator, kernels.chosen_library()

    def faulty(file, *call):
        (y,) = real(library, *call)()
        y.view(np.int32)[-1, -1] ^= file != library
        return lambda: [y]

    monkeypatch.setattr(amx, "operator", faulty)
    assert not amx.pays(kernels.library("amx"), library, cycle([0, 0.5, 0, 1]).__next__)
