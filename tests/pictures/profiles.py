"""ICC profiles built from the specification, and the colour maths that they stand for."""

import itertools
import struct

import numpy as np

D50 = (0.9642, 1.0, 0.8249)
# Linear RGB to XYZ, adapted to D50.
SRGB = np.array([[0.43607, 0.38515, 0.14307], [0.22249, 0.71687, 0.06061], [0.01392, 0.09708, 0.71410]])
ADOBE_RGB = np.array([[0.60974, 0.20528, 0.14919], [0.31111, 0.62567, 0.06322], [0.01947, 0.06087, 0.74457]])
DISPLAY_P3 = np.array([[0.51512, 0.29198, 0.15710], [0.24120, 0.69225, 0.06657], [-0.00105, 0.04189, 0.78407]])
ADOBE_GAMMA = 563 / 256


def srgb_levels(linear):
    linear = np.clip(linear, 0, 1)
    return 255 * np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def srgb_light(levels):
    share = np.asarray(levels) / 255
    return np.where(share <= 0.04045, share / 12.92, ((share + 0.055) / 1.055) ** 2.4)


def in_srgb(linear, primaries):
    return srgb_levels(linear @ (np.linalg.inv(SRGB) @ primaries).T)


def rgb(primaries, gamma, cicp=None):
    tags = {f"{channel}XYZ": _xyz(column) for channel, column in zip("rgb", primaries.T, strict=True)}
    tags |= {"cicp": b"cicp" + bytes(4) + bytes(cicp)} if cicp else {}
    return _profile(b"mntr", b"RGB ", b"XYZ ", tags | {f"{channel}TRC": _curve(gamma) for channel in "rgb"})


def grey(gamma):
    return _profile(b"mntr", b"GRAY", b"XYZ ", {"kTRC": _curve(gamma)})


def press(light):
    """A CMYK profile in which each mix of solid inks gives the linear sRGB colour `light(c, m, y, k)`."""
    corners = np.array([SRGB @ light(*inks) for inks in itertools.product((0, 1), repeat=4)])
    straight = struct.pack(">2H", 0, 65535)
    table = b"mft2" + bytes(4) + bytes([4, 3, 2, 0]) + _fixed(np.eye(3).flat) + struct.pack(">2H", 2, 2)
    table += straight * 4 + np.rint(corners * 32768).astype(">u2").tobytes() + straight * 3
    return _profile(b"prtr", b"CMYK", b"XYZ ", {"A2B0": table})


def _fixed(values):
    return b"".join(struct.pack(">i", round(value * 65536)) for value in values)


def _xyz(values):
    return b"XYZ " + bytes(4) + _fixed(values)


def _curve(gamma):
    return b"curv" + struct.pack(">IIHH", 0, 1, round(gamma * 256), 0)


def _profile(kind, space, connection, tags):
    tags = {"wtpt": _xyz(D50), **tags}
    start, table, data = 132 + 12 * len(tags), struct.pack(">I", len(tags)), b""
    for name, body in tags.items():
        table += name.encode() + struct.pack(">II", start + len(data), len(body))
        data += body
    header = struct.pack(">III", start + len(data), 0, 0x02100000) + kind + space + connection + bytes(12) + b"acsp"
    return (header.ljust(68, b"\0") + _fixed(D50)).ljust(128, b"\0") + table + data
