"""What a picture holds comes out as a packet. exiftool writes the pictures where it can, and reads the packet."""

# ruff: noqa: F811

import io
import struct
from contextlib import suppress
from functools import cache

import imagecodecs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import PngImagePlugin

from desktop_vlm.folders import embedded, xmp
from desktop_vlm.folders.edits import SidecarError
from desktop_vlm.folders.embedded import formats
from desktop_vlm.folders.xmp import Fields
from tests.folders.tagged import (
    DESCRIPTION,
    KEYWORDS,
    LIGHTROOM,
    OWNERS,
    XMP_SEGMENT,
    array,
    exif,
    exiftool,  # noqa: F401  (a fixture)
    extended,
    iptc,
    packet,
    resource,
    saved,
    segment,
    text,
    with_segments,
)
from tests.pictures import raws
from tests.support.pictures import noise

COTTAGE = Fields("The cottage.", "", ("Places", "Coast"))
ASSIGNMENTS = (
    *("-XMP:Description=The cottage.", "-XMP:Description-de=Das Häuschen.", "-XMP:Title=Before the new roof"),
    *("-XMP:Subject=Places", "-XMP:Subject=Coast", "-XMP:HierarchicalSubject=Places|Coast", "-XMP:Rating=4"),
    "-XMP:Orientation#=6",
)


def box(kind, content):
    return struct.pack(">I", 8 + len(content)) + kind + content


def jpeg_xl(*boxes):
    head = box(b"JXL ", b"\r\n\x87\n") + box(b"ftyp", b"jxl \0\0\0\0jxl ")
    return head + b"".join(boxes) + box(b"jxlc", b"\xff\x0a" + bytes(20))


def psd(resources=b""):
    head = struct.pack(">4sH6xHIIHHI", b"8BPS", 1, 1, 2, 2, 8, 1, 0)
    return head + struct.pack(">I", len(resources)) + resources + bytes(10)


def png_with(*texts):
    info = PngImagePlugin.PngInfo()
    for keyword, value, is_compressed in texts:
        info.add_text(keyword, value, zip=is_compressed)
    return saved("PNG", pnginfo=info)


def profile(name, content):
    return f"Raw profile type {name}", f"\n{name}\n{len(content):8}\n{content.hex(chr(10), 36)}\n", True


@pytest.fixture
def inside(tmp_path):
    def read(data):
        (path := tmp_path / "picture").write_bytes(data)
        return embedded.read(path)

    return read


def assert_carried_over(tags):
    assert (tags[DESCRIPTION], tags[f"{DESCRIPTION}-de"]) == ("The cottage.", "Das Häuschen.")
    assert (tags[KEYWORDS], tags[LIGHTROOM]) == (["Places", "Coast"], ["Places|Coast"])
    assert (tags["XMP-dc:Title"], tags["XMP-xmp:Rating"]) == ("Before the new roof", 4)
    assert "XMP-tiff:Orientation" not in tags and "ExifTool:Warning" not in tags


@pytest.mark.parametrize(
    ("suffix", "make"),
    [
        *((name.lower(), lambda name=name: saved(name)) for name in ("JPEG", "TIFF", "PNG", "GIF", "AVIF")),
        ("jp2", lambda: saved("JPEG2000")),
        ("webp", lambda: saved("WEBP", exif=exif({271: "Maker"}))),
        ("jxl", jpeg_xl),
        ("psd", psd),
        *((name, lambda name=name: getattr(raws, name)(1)) for name in ("dng", "nef", "pef", "cr2", "cr3")),
    ],
)
def test_each_format_gives_up_what_exiftool_wrote(exiftool, inside, suffix, make):
    assert inside(make()) is None
    assert_carried_over(exiftool.tags(inside(exiftool.written(make(), *ASSIGNMENTS, name=f"a.{suffix}"))))


def test_an_iphones_photo(exiftool, inside, data):
    photo = (data / "formats/camera/IMG_5195.HEIC").read_bytes()
    assert_carried_over(exiftool.tags(inside(exiftool.written(photo, *ASSIGNMENTS))))
    assert embedded.fields(exiftool.written(photo, "-EXIF:ImageDescription=Mine")) == Fields("Mine")


@cache
def other_layouts():
    olympus = raws.Tiff(b"IIRO", bytes(16)).finish({700: (raws.BYTES, *OWNERS)})
    return {
        "BigTIFF": saved("TIFF", big_tiff=True, tiffinfo={700: OWNERS}),
        "compressed JPEG XL": jpeg_xl(box(b"brob", b"xml " + imagecodecs.brotli_encode(OWNERS))),
        "compressed PNG": png_with(("XML:com.adobe.xmp", OWNERS.decode(), True)),
        "ImageMagick's PNG": png_with(profile("xmp", OWNERS)),
        "extended": with_segments(*extended([], OWNERS)),
        "bytes after the packet": saved(xmp=OWNERS + b"\0\xff junk"),
        "stray bytes": with_segments(b"\0\0\xff\xff", segment(0xE1, XMP_SEGMENT + OWNERS)),
        "cut off": saved(xmp=OWNERS)[: len(OWNERS) + 60],
        "Olympus": olympus,
        "Panasonic": raws.rw2(1, jpeg=saved(xmp=OWNERS), sensor=bytes(16)),
        "Fujifilm": raws.raf(1)[:148] + saved(xmp=OWNERS),
        "PSD": psd(resource(0x0424, OWNERS)),
        "WebP": saved("WEBP", xmp=OWNERS),
        "AVIF": saved("AVIF", xmp=OWNERS),
    }


@pytest.mark.parametrize("layout", other_layouts())
def test_other_layouts(exiftool, inside, layout):
    assert_carried_over(exiftool.tags(inside(other_layouts()[layout])))


def test_real_files_agree_with_exiftool(exiftool, data):
    for path in [*data.glob("formats/camera/*"), *data.glob("formats/other/*.jpg")]:
        theirs, ours = exiftool.tags(path.read_bytes(), "-XMP:all"), embedded.read(path)
        ours = exiftool.tags(ours) if ours else {}
        for name in filter(lambda name: name.startswith("XMP-"), theirs):
            if name.split(":")[1] not in ("Orientation", "XMPToolkit", "About"):
                assert ours[name] == theirs[name], (path.name, name)
        assert ours.get(DESCRIPTION) == theirs.get(DESCRIPTION)


@pytest.mark.parametrize(
    ("format", "assignments"),
    [
        *(
            (format, ("-CodedCharacterSet=UTF8", "-Caption-Abstract=Żółty dom", "-Keywords=Łódź", "-Keywords=a, b"))
            for format in ("JPEG", "TIFF", "PNG")
        ),
        *(
            (format, ("-EXIF:ImageDescription=Żółty dom", "-XPKeywords=Łódź; a, b"))
            for format in ("JPEG", "TIFF", "PNG", "AVIF")
        ),
        ("JPEG", ("-XPComment=Żółty dom", "-XPKeywords=a, b", "-XMP:Subject=Łódź", "-ImageDescription=SONY DSC")),
        ("PNG", ("-PNG:Description=Żółty dom", "-XMP:Subject=Łódź", "-IPTC:Keywords=a, b")),
    ],
)
def test_words_outside_xmp_count(exiftool, inside, format, assignments):
    tags = exiftool.tags(inside(exiftool.written(saved(format), *assignments)))
    assert (tags[DESCRIPTION], tags[KEYWORDS]) == ("Żółty dom", ["Łódź", "a, b"])


def test_titles_and_credits_outside_xmp_are_carried_over_too(exiftool, inside):
    assignments = "-XPTitle=Roof", "-By-line=Ann", "-IPTC:City=Hull", "-EXIF:Copyright=Ann's", "-EXIF:Rating=3"
    tags = exiftool.tags(inside(exiftool.written(saved(), *assignments)))
    names = "XMP-dc:Title", "XMP-dc:Creator", "XMP-photoshop:City", "XMP-dc:Rights", "XMP-xmp:Rating"
    assert [tags[name] for name in names] == ["Roof", ["Ann"], "Hull", "Ann's", 3]


@pytest.mark.parametrize(
    "description",
    [
        *("OLYMPUS DIGITAL CAMERA         ", "SONY DSC", "KONICA MINOLTA DIGITAL CAMERA", "Acme Z9", "   ", "default"),
        *("<KENOX S630  / Samsung S630>", "DCIM\\100GOPRO\\GOPR0001.JPG", "Exif_JPEG_PICTURE", "dav", "ImageJ=1.53\n"),
        *(b"\xff" * 32, b"\x9c\x03\xe1\x11"),
    ],
)
def test_a_cameras_boilerplate_is_no_description(inside, description):
    assert inside(saved(exif=exif({270: description, 271: "ACME", 272: "Z9"}))) is None


@pytest.mark.parametrize(
    "description", ["My new Olympus digital camera", "GRANDMA", "Dav", "Camera", "1952", "海", "Z9 box"]
)
def test_a_persons_words_are_not_taken_for_boilerplate(exiftool, description):
    picture = exiftool.written(saved(), f"-ImageDescription={description}", "-Make=ACME", "-Model=Z9")
    assert embedded.fields(picture) == Fields(description)


def test_copies_for_older_programs_add_nothing():
    long = "a very long keyword " * 4 + "indeed"
    own = packet(text("dc:description", "Été"), array("dc:subject", "été", "дом", long))
    copies = [(2, 120, b"\xc9t\xe9"), (2, 25, b"\xe9t\xe9"), (2, 25, b"???"), (2, 25, long[:64].encode())]
    picture = with_segments(segment(0xE1, XMP_SEGMENT + own), iptc(*copies, (2, 25, b"why?")))
    assert embedded.fields(picture) == Fields("Été", "", ("été", "дом", long, "why?"))


def test_an_encoding_that_iptc_declares_is_believed():
    picture = with_segments(iptc((1, 90, b"\x1b-B"), (2, 120, "Łódź".encode("iso-8859-2"))))
    assert embedded.fields(picture) == Fields("Łódź")


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (with_segments(iptc((2, 120, "Красный дом".encode("cp1251")))), "an encoding that it does not name"),
        (with_segments(iptc((2, 25, b"dom"), (2, 25, "żółty".encode("cp1250")))), "an encoding that it does not name"),
        (saved(xmp=OWNERS[:-80]), "XMP that is damaged"),
        (saved(xmp=packet("<dc:description><b>Mine</b></dc:description>")), "XMP that is damaged"),
    ],
    ids=["caption", "keyword", "cut", "odd"],
)
def test_words_that_cannot_be_carried_over_are_named(inside, tmp_path, picture, cause):
    with pytest.raises(SidecarError) as raised:
        inside(picture)
    assert raised.value.reason("a.xmp").startswith(f"{tmp_path / 'picture'} holds") and cause in str(raised.value)


@pytest.mark.parametrize(
    "picture",
    [b"", b"a text", saved("BMP"), saved(xmp=b"<broken"), saved(xmp=packet(attributes='tiff:Orientation="6"'))],
    ids=["empty", "text", "BMP", "broken", "turned"],
)
def test_nothing_to_carry_over_is_no_fault(inside, picture):
    assert inside(picture) is None


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_the_pixels_are_not_read(exiftool, format):
    class Counted(io.BytesIO):
        count = 0

        def read(self, size=-1):
            self.count += len(part := super().read(size))
            return part

    picture = exiftool.written(saved(format, noise(size=(500, 500)), exif=exif({271: "A"})), *ASSIGNMENTS)
    assert xmp.read(formats.find(file := Counted(picture)).xmp) == COTTAGE
    assert file.count < len(picture) / 10


@settings(max_examples=300)
@given(st.sampled_from(list(other_layouts())), st.data())
def test_damage_gives_an_answer_or_a_message(layout, data):
    picture = bytearray(other_layouts()[layout])
    places = st.integers(0, min(200, len(picture) - 1)) | st.integers(0, len(picture) - 1)
    for place, byte in data.draw(st.lists(st.tuples(places, st.integers(0, 255)), max_size=4)):
        picture[place] = byte
    picture = bytes(picture[: data.draw(st.none() | places)])
    with suppress(SidecarError):
        assert isinstance(embedded.fields(picture), Fields)
    edit = embedded.edit(picture, Fields("New.", "", ("house",)), "replace")
    assert embedded.fields(edit.data).description == "New." if edit.data else edit.is_fault and edit.reason("a")
