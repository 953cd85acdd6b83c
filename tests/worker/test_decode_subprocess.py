"""A picture that is read in another process is the same picture, and has the same faults."""

import io

import pytest
from PIL import Image

from desktop_vlm.errors import PictureError
from desktop_vlm.pictures import loader
from desktop_vlm.worker import decode_subprocess
from desktop_vlm.worker.child import Child
from tests.support import pictures
from tests.support.processes import engines


@pytest.fixture
def children(monkeypatch):
    started = []
    monkeypatch.setattr(loader, "_BRIEFLY_COPIED", 64 * 64)
    monkeypatch.setattr(decode_subprocess, "Child", lambda report: started.append(Child(report)) or started[-1])
    return started


def encoded(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def test_only_a_large_webp_or_avif_is_read_apart(children, tmp_path):
    long = pictures.noise(size=(8200, 2))
    (tmp_path / "é.jpg").write_bytes(encoded(long, "WEBP", lossless=True))
    picture = decode_subprocess.read(str(tmp_path / "é.jpg"), "é")
    assert (picture.name, picture.full_size, picture.image.size) == ("é", (8200, 2), (4100, 1))
    assert decode_subprocess.read_whole(str(tmp_path / "é.jpg")).tobytes() == long.tobytes()
    assert loader.holds_up_threads(encoded(Image.new("RGB", (65, 64)), "AVIF"))
    for data in (encoded(long, "PNG"), encoded(pictures.noise(), "WEBP")):
        decode_subprocess.read(data, "a")
    assert (len(children), engines()) == (2, [])


def test_damage_is_told_by_name(children):
    data = bytearray(encoded(pictures.noise(size=(90, 90)), "WEBP", lossless=True))
    data[30:90] = b"\xff" * 60
    with pytest.raises(PictureError, match=r"bird\.webp is (damaged|cut off)"):
        decode_subprocess.read(bytes(data), "bird.webp")
    assert len(children) == 1
