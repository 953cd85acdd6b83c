"""Write the samples that no dependency can: `python -m tests.pictures.samples.write`, with pillow-heif and cjxl."""

import struct
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image, PngImagePlugin

from tests.pictures import drawings, light, profiles

HERE = Path(__file__).parent


def jxl(name, suffix, content, *options):
    with tempfile.TemporaryDirectory() as folder:
        (source := Path(folder) / f"source{suffix}").write_bytes(content)
        subprocess.run(["cjxl", "--quiet", source, HERE / f"{name}.jxl", *options], check=True)


for name, transfer in (("pq", light.PQ), ("hlg", light.HLG)):
    file = pillow_heif.from_bytes("RGB;16", (96, 64), light.codes(drawings.scene(), 9, transfer).tobytes())
    codes = {"color_primaries": 9, "transfer_characteristics": transfer, "matrix_coefficients": 9, "full_range_flag": 1}
    file.save(HERE / f"{name}.heic", quality=95, chroma=444, **codes)

for orientation in (3, 6, 7):
    jxl(f"orientation{orientation}", ".jpg", drawings.scene_file("jpeg", orientation))

linear = profiles.srgb_light(drawings.scene()) @ (np.linalg.inv(profiles.ADOBE_RGB) @ profiles.SRGB).T
adobe = np.rint(255 * linear ** (1 / profiles.ADOBE_GAMMA)).astype(np.uint8)
profile = profiles.rgb(profiles.ADOBE_RGB, profiles.ADOBE_GAMMA)
jxl("adobe-jpeg", ".jpg", drawings.save(adobe, "JPEG", quality=95, subsampling=0, icc_profile=profile))
jxl("adobe-lossy", ".png", drawings.save(adobe, icc_profile=profile), "-d", "0.5")
jxl("adobe-lossless", ".png", drawings.save(adobe, icc_profile=profile), "-d", "0")
chunks = PngImagePlugin.PngInfo()
chunks.add(b"cHRM", struct.pack(">8I", 31270, 32900, 64000, 33000, 21000, 71000, 15000, 6000))
chunks.add(b"gAMA", struct.pack(">I", 45471))
jxl("adobe-primaries", ".png", drawings.save(adobe, pnginfo=chunks), "-d", "0")
shadows = Image.fromarray(np.arange(64, dtype=np.uint8)[None].repeat(8, 0).repeat(4, 1)).convert("RGB")
jxl("shadows", ".png", drawings.save(shadows, icc_profile=profile), "-d", "0.1")


def ppm(samples):
    return b"P6 96 64 65535\n" + samples.astype(">u2").tobytes()


deep = drawings.scene().astype(np.uint16) * 257
jxl("deep", ".ppm", ppm(deep), "-d", "0")
jxl("twelve-in-sixteen", ".ppm", ppm(deep >> 4), "-d", "0")
for name, codes, description in (
    ("pq", (9, light.PQ), "202_Rel_PeQ"),
    ("hlg", (9, light.HLG), "202_Rel_HLG"),
    ("p3", (12, light.PLAIN), "DCI_Rel_SRG"),
):
    source = ppm(light.codes(drawings.scene(), *codes))
    for kind, distance in (("lossless", "0"), ("lossy", "0.3")):
        jxl(f"{name}-{kind}", ".ppm", source, "-d", distance, "-x", f"color_space=RGB_D65_{description}")
