"""Windows on Arm has no pi-heif."""

import subprocess
import sys
from pathlib import Path

from tests.support import pictures

HEIC = Path(__file__).with_name("heic") / "6.heic"
OPEN_EACH = """
import sys
sys.modules["pi_heif"] = None
import desktop_vlm
for path in sys.argv[1:]:
    try:
        print(desktop_vlm.open_image(path).size)
    except desktop_vlm.Error as error:
        print(error)
"""


def test_heic_is_refused_with_the_reason_and_other_formats_are_read(tmp_path):
    others = [pictures.saved(pictures.disc(size=(40, 30)), tmp_path / name) for name in ("a.avif", "a.jpg")]
    heic = HEIC.read_bytes()
    (generic := tmp_path / "generic.heif").write_bytes(heic[:8] + b"mif1" + heic[12:])  # a brand that AVIF has too
    said = subprocess.check_output([sys.executable, "-c", OPEN_EACH, *others, HEIC, generic], text=True).splitlines()
    assert said[:2] == ["(40, 30)"] * 2
    assert ["Windows on Arm. Save it as a JPEG" in line for line in said[2:]] == [True, True]
