"""Libraries that this processor may not run give AVX2's bits: Arm's under QEMU, and Intel's on a model of its
instructions. The other tests hold AVX2's to NumPy."""

import re
import shutil
import struct
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from compile_kernels import compile_libraries, processor, run_compiler

from desktop_vlm import kernels
from desktop_vlm.backends.ort import amx
from tests.support.operator_calls import CALLS

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux" or not kernels.can_run("avx2"), reason="needs Linux and AVX2"),
    pytest.mark.xdist_group("other_processors"),  # so that they are compiled once
]
SOURCES = Path(__file__).with_name("c")
ARM_ROOT = Path("/usr/aarch64-linux-gnu")
ARM_PROCESSORS = {"dotprod": "neoverse-n1", "i8mm": "max"}  # the first would stop at an instruction of i8mm
MODELS = {"avxvnni": (), "avx512vnni": ("-D__AVX512F__",), "amx": ("-D__AVX512F__", "-D__AMX_INT8__")}


@cache
def expected(name):
    return amx.operator(kernels.library("avx2"), *CALLS[name])()


def assert_same(found, name):
    for each, right in zip(found, expected(name), strict=True):
        bits = [np.where(np.isnan(x), -1, x.view(np.int32)) for x in (each, right)]  # one NaN is as good as another
        np.testing.assert_array_equal(*bits, strict=True)


@pytest.fixture(scope="module")
def arm_hosts(tmp_path_factory):
    if not (shutil.which("qemu-aarch64") and ARM_ROOT.exists()):
        pytest.skip("needs qemu-user and libc6-arm64-cross")
    folder = tmp_path_factory.mktemp("arm")
    for library in compile_libraries("linux", "aarch64", folder):
        host = library.stem.rpartition("-")[2]
        run_compiler("linux", "aarch64", folder, [SOURCES / "host.c", library, "-o", host])
    return folder


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """Not optimised, as that takes far longer than these calls. Each file has the lanes that it really has."""
    folder, sources = tmp_path_factory.mktemp("models"), sorted(kernels.FOLDER.glob("*.c"))
    plain = ("-O0", "-w", "-fno-sanitize=undefined", "-mcpu=x86_64_v3", f'-DINSTRUCTIONS="{SOURCES / "model.h"}"')
    for name, macros in MODELS.items():
        for source in sources:
            own = macros if "avx512" in processor(source, "x86_64", name) else ()
            run_compiler("linux", "x86_64", folder, [*plain, *own, "-c", source, "-o", f"{source.stem}.o"])
        run_compiler(
            "linux", "x86_64", folder, ["-shared", *(f"{each.stem}.o" for each in sources), "-o", f"{name}.so"]
        )
    return folder


def encoded(array):
    if array is None:
        return struct.pack("8q", 0, -1, *[0] * 6)
    header = struct.pack("8q", array.nbytes, array.ndim, *array.shape, *[0] * (6 - array.ndim))
    return header + array.tobytes() + bytes(-array.nbytes % 8)


def decoded(data):
    while data:
        size, rank, *shape = struct.unpack_from("8q", data)
        yield np.frombuffer(data, np.float32, size // 4, 64).reshape(shape[:rank])
        data = data[64 + size + -size % 8 :]


def test_every_operator_is_called():
    operators = re.findall(r'\{METHODS, "(\w+)"', (kernels.FOLDER / "runtime.c").read_text())
    assert {call.kind for call in CALLS.values()} == set(operators)


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("library", ARM_PROCESSORS)
def test_arm_gives_the_same_bits(arm_hosts, library, name):
    kind, inputs, _ = CALLS[name]
    request = struct.pack("32sq", kind.encode(), len(inputs)) + b"".join(map(encoded, inputs))
    emulator = ["qemu-aarch64", "-cpu", ARM_PROCESSORS[library], "-L", ARM_ROOT, "-E", f"LD_LIBRARY_PATH={arm_hosts}"]
    assert_same(decoded(subprocess.check_output([*emulator, arm_hosts / library], input=request)), name)


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("library", MODELS)
def test_intels_wider_instructions_give_the_same_bits(models, library, name):
    assert_same(amx.operator(models / f"{library}.so", *CALLS[name])(), name)


@pytest.mark.exhaustive
@pytest.mark.parametrize(("system", "start"), [("win32", b"MZ"), ("darwin", b"\xcf\xfa\xed\xfe")])
def test_arms_libraries_link_for_the_other_systems(tmp_path, system, start):
    for library in compile_libraries(system, "aarch64", tmp_path):
        assert library.read_bytes().startswith(start)
        assert b"RegisterCustomOps" in library.read_bytes()
