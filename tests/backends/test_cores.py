"""Threads on hybrid processors, given what each system's documents say that it reports of them."""

import ctypes
import os

import pytest

from desktop_vlm.backends import cores, system
from desktop_vlm.backends.devices import CPU, DEVICES
from tests.support import sites

# Performance cores, with two threads each; efficiency cores; low-power ones. Then threads for steps, and for the rest.
INTEL = {
    "Core i7-1165G7": ((4, 0, 0), (4, 4)),
    "Core i7-12700H": ((6, 8, 0), (6, 14)),
    "Core i5-1235U": ((2, 8, 0), (10, 10)),
    "Core Ultra 7 155H": ((6, 8, 2), (6, 14)),
    "Core Ultra 5 125U": ((2, 8, 2), (10, 10)),
    "Core i3-1115G4": ((2, 0, 0), (2, 2)),
}


def threads(kinds):
    return cores.count(kinds, for_steps=True), cores.count(kinds, for_steps=False)


def layout(fast, efficient, low_power):
    """Each core's logical processors, whether it is fast, and whether it has the third-level cache."""
    slow = [([2 * fast + n], False, n < efficient) for n in range(efficient + low_power)]
    return [([2 * n, 2 * n + 1], True, True) for n in range(fast)] + slow


def put(root, name, text):
    (path := root / "sys/devices" / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{text}\n")


@pytest.mark.parametrize("name", INTEL)
def test_linux_on_intel(tmp_path, name):
    counts, expected = INTEL[name]
    total = counts[0] + sum(counts)
    if counts[1]:
        put(tmp_path, "cpu_atom/cpus", f"{2 * counts[0]}-{total - 1}")
    for logical, _, is_cached in layout(*counts):
        for n in logical:
            put(tmp_path, f"system/cpu/cpu{n}/topology/thread_siblings_list", "-".join(map(str, logical)))
            if is_cached:
                put(tmp_path, f"system/cpu/cpu{n}/cache/index3/level", 3)
    assert threads(cores.linux_kinds(range(total), tmp_path)) == expected
    assert threads(cores.linux_kinds([0, 1, 2], tmp_path)) == (2, 2)


def test_linux_on_arm(tmp_path):
    for n, capacity in enumerate([414] * 4 + [1024, 1024, 980, 980]):
        put(tmp_path, f"system/cpu/cpu{n}/cpu_capacity", capacity)
    assert threads(cores.linux_kinds(range(8), tmp_path)) == (4, 8)


def structure(**fields):
    return type("Structure", (ctypes.Structure,), {"_fields_": list(fields.items())})


BYTE, WORD, DWORD = ctypes.c_uint8, ctypes.c_uint16, ctypes.c_uint32
HEAD = {"Relationship": DWORD, "Size": DWORD}
AFFINITY = structure(Mask=ctypes.c_uint64, Group=WORD, Reserved=WORD * 3)
CORE = structure(**HEAD, Flags=BYTE, EfficiencyClass=BYTE, Reserved=BYTE * 20, GroupCount=WORD, GroupMask=AFFINITY)
CACHE = structure(
    **HEAD,
    **{"Level": BYTE, "Associativity": BYTE, "LineSize": WORD, "CacheSize": DWORD, "Type": DWORD},
    **{"Reserved": BYTE * 18, "GroupCount": WORD, "GroupMask": AFFINITY},
)


@pytest.mark.parametrize("name", INTEL)
def test_windows(name):
    counts, expected = INTEL[name]
    records, cached = [CORE(Relationship=3)], 0  # a package
    for logical, is_fast, is_cached in layout(*counts):
        mask = sum(1 << n for n in logical)
        cached |= mask * is_cached
        records.append(CORE(Relationship=0, EfficiencyClass=is_fast and counts[1] > 0, GroupMask=AFFINITY(mask)))
        records.append(CACHE(Relationship=2, Level=2, GroupMask=AFFINITY(mask)))
    records.append(CACHE(Relationship=2, Level=3, GroupMask=AFFINITY(cached)))
    for record in records:
        record.Size = ctypes.sizeof(record)
    assert threads(cores.windows_kinds(b"".join(map(bytes, records)))) == expected


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        ({"Performance": 4, "Efficiency": 6}, 4),
        ({"Performance": 2, "Efficiency": 4}, 6),
        ({"Super": 6, "Performance": 12}, 18),
        ({}, 0),
    ],
)
def test_macos(levels, expected):
    values = {"hw.nperflevels": len(levels).to_bytes(4, "little")}
    for level, (name, count) in enumerate(levels.items()):
        values[f"hw.perflevel{level}.name"] = name.encode() + b"\0"
        values[f"hw.perflevel{level}.physicalcpu"] = count.to_bytes(4, "little")
    assert threads(cores.macos_kinds(values.__getitem__)) == (expected, expected)


def test_a_decoders_session_gets_the_fast_cores_and_an_encoders_more(tiny, monkeypatch):
    monkeypatch.setattr(cores, "_kinds", lambda: [cores.Kind.PERFORMANCE] * 4 + [cores.Kind.EFFICIENCY])
    monkeypatch.setattr(system, "cores", lambda: 5)
    site = CPU.precisions["f32"][0]
    encoder = site.open_encoder(sites.build(tiny, "encoder", site.target))._program._session
    decoder = site.open_decoder(sites.build(tiny, "decoder", site.target))._session.native
    assert [each.get_session_options().intra_op_num_threads for each in (decoder, encoder)] == [4, 5]


@pytest.mark.parametrize(("given", "expected"), [("1", 1), ("0", None), ("9999", os.cpu_count()), ("many", None)])
def test_the_number_can_be_given(monkeypatch, given, expected):
    expected = expected or cores.threads(for_steps=True)
    monkeypatch.setenv("DESKTOP_VLM_THREADS", given)
    assert cores.threads(for_steps=True) == expected


def test_openvino_and_the_specialists_keep_to_the_given_number(tiny, monkeypatch):
    monkeypatch.setenv("DESKTOP_VLM_THREADS", "1")
    site = DEVICES["openvino"].precisions["f32"][0]
    request = site.open_encoder(sites.build(tiny, "encoder", site.target))._program._request
    assert request.get_compiled_model().get_property("INFERENCE_NUM_THREADS") == system.cores() == 1
