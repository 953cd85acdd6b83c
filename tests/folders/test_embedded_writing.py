"""Writing into a picture changes three fields of its XMP. exiftool, Pillow and LibRaw say that all else is the same."""

# ruff: noqa: F811

import io
import struct
import zlib
from functools import cache
from xml.sax.saxutils import escape

import numpy as np
import pytest
import rawpy
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from PIL import Image, ImageCms, PngImagePlugin

from desktop_vlm.folders import edits, embedded, xmp
from desktop_vlm.folders.xmp import Fields
from desktop_vlm.history import splices
from tests.folders.tagged import (
    ALT,
    DESCRIPTION,
    DIGIKAM,
    KEYWORDS,
    LIGHTROOM,
    OWNERS,
    XMP_SEGMENT,
    array,
    exif,
    exiftool,  # noqa: F401  (a fixture)
    extended,
    frames,
    iptc,
    packet,
    saved,
    segment,
    text,
    with_segments,
)
from tests.pictures import raws
from tests.support.pictures import noise

NEW = Fields("A house & a <b>tree</b> 🌳", "Une maison, l’été", ("house", "zoë"))
OURS = (DESCRIPTION, ALT, KEYWORDS, LIGHTROOM, DIGIKAM)
# Positions in the file, and what announces or holds XMP. What they lead to is compared instead.
MOVED = ("MPImageStart", "MPImageLength", "ThumbnailOffset", "PreviewImageStart", "WebP_Flags", "ApplicationNotes")
VIDEO = b"\0\0\0\x18ftypmp42" + bytes(range(256))


def more():
    return {"save_all": True, "append_images": [noise(1, (32, 24)), noise(2, (32, 24))]}


def chunk(kind, content):
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


def png(inside, is_compressed=False, **options):
    info = PngImagePlugin.PngInfo()
    info.add_text("parameters", "a prompt")
    if inside:
        info.add_itxt("XML:com.adobe.xmp", inside.decode(), zip=is_compressed)
    return saved("PNG", pnginfo=info, **options)


def tiff(inside, image=None, **options):
    return saved("TIFF", image, tiffinfo={305: "A program", **({700: inside} if inside else {})}, **options)


def xmp_before_mpf(inside):
    """As cameras have it. Pillow puts XMP after the list of pictures."""
    data, added = bytearray(saved("MPO", **more())), segment(0xE1, XMP_SEGMENT + inside) if inside else b""
    size = data.index(b"MPF\0") + 58
    struct.pack_into("<I", data, size, struct.unpack_from("<I", data, size)[0] + len(added))
    return bytes(data[:20] + added + data[20:])


def pages(inside):
    others = more()
    for page in others["append_images"]:
        page.encoderinfo = {"tiffinfo": {}}
    return tiff(inside, **others)


@cache
def profile():
    return ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def transparent():
    return Image.merge("RGBA", [*noise().split(), noise(1).getchannel(0)])


CAMERA = {271: "Maker", 272: "Model", 274: 6}
KINDS = {
    "JPEG": lambda inside: saved(xmp=inside, exif=exif(CAMERA), icc_profile=profile(), comment="A comment"),
    "progressive JPEG": lambda inside: saved(xmp=inside, progressive=True, restart_marker_blocks=1),
    "JPEG with IPTC": lambda inside: (saved(xmp=inside)).replace(b"\xff\xdb", iptc((2, 90, b"Hull")) + b"\xff\xdb", 1),
    "motion photo": lambda inside: saved(xmp=inside, exif=exif(CAMERA)) + VIDEO,
    "JPEG of several pictures": lambda inside: saved("MPO", xmp=inside, **more()),
    "JPEG with XMP before its list of pictures": xmp_before_mpf,
    "TIFF": lambda inside: tiff(inside, icc_profile=profile()),
    "big-endian TIFF": lambda inside: tiff(inside, Image.fromarray(np.arange(600, dtype=">u2").reshape(20, 30))),
    "compressed TIFF": lambda inside: tiff(inside, compression="tiff_lzw"),
    "TIFF of pages": pages,
    "BigTIFF": lambda inside: tiff(inside, big_tiff=True),
    "PNG": lambda inside: png(inside, exif=exif(CAMERA), icc_profile=profile()),
    "compressed PNG": lambda inside: png(inside, is_compressed=True),
    "animated PNG": lambda inside: png(inside, **more()),
    "WebP": lambda inside: saved("WEBP", xmp=inside),
    "lossless WebP": lambda inside: saved("WEBP", transparent(), lossless=True, xmp=inside),
    "transparent WebP": lambda inside: saved("WEBP", transparent(), xmp=inside, exif=exif(CAMERA)),
    "animated WebP": lambda inside: saved("WEBP", xmp=inside, **more()),
}


def rest(tags):
    ignored = (*OURS, "ExifTool:Warning")
    return {name: value for name, value in tags.items() if name not in ignored and name.split(":")[1] not in MOVED}


def checked(exiftool, old, new=NEW, existing="skip"):
    """The edit, and the new file's tags."""
    edit = embedded.edit(old, new, existing)
    assert edit.data, edit.reason and edit.reason("It")
    before, after = exiftool.tags(old), exiftool.tags(edit.data)
    if before["File:FileType"] == "WEBP":  # which gains the extended header
        before["File:FileType"] = "Extended WEBP"
        after = {name: value for name, value in after.items() if name in before or not name.startswith("RIFF")}
    assert rest(after) == rest(before)
    assert exiftool.warnings(edit.data) <= exiftool.warnings(old)
    assert splices.apply(old, edit.splices) == edit.data
    assert splices.apply(edit.data, splices.invert(old, edit.splices)) == old
    assert embedded.edit(edit.data, new, existing).data is None
    assert (edit.before, edit.after) == (str(embedded.fields(old)), str(embedded.fields(edit.data)))
    return edit, after


@pytest.mark.parametrize("kind", KINDS)
def test_a_picture_without_xmp_gains_it(exiftool, kind):
    edit, tags = checked(exiftool, old := KINDS[kind](b""))
    assert (tags[DESCRIPTION], tags[ALT], tags[KEYWORDS]) == (NEW.description, NEW.alt, ["house", "zoë"])
    assert frames(edit.data) == frames(old)
    assert sum(splice.end - splice.start for splice in edit.splices) <= 8  # so all else is there byte for byte


@pytest.mark.parametrize("kind", KINDS)
def test_a_picture_with_xmp_keeps_the_owners_words(exiftool, kind):
    edit, tags = checked(exiftool, old := KINDS[kind](OWNERS))
    assert (tags[DESCRIPTION], tags[ALT]) == ("The cottage.", NEW.alt)
    assert (tags[KEYWORDS], tags[LIGHTROOM]) == (["Places", "Coast", "house", "zoë"], ["Places|Coast", "house", "zoë"])
    assert frames(edit.data) == frames(old)
    assert sum(splice.end - splice.start for splice in edit.splices) <= len(OWNERS) + 50


def test_real_files(exiftool, data):
    for path in sorted(data.glob("formats/[co]*/*")):
        if path.suffix in (".jpg", ".tiff", ".webp") and not path.name.startswith("Landscape_"):
            edit, tags = checked(exiftool, old := path.read_bytes(), existing="replace")
            assert (tags[DESCRIPTION], tags[KEYWORDS][-2:]) == (NEW.description, ["house", "zoë"])
            assert frames(edit.data) == frames(old) and len(splices.pack(edit.splices)) < 10_000


def test_a_dng_develops_as_before(exiftool):
    def developed(data):
        with rawpy.imread(io.BytesIO(data)) as photo:
            return photo.raw_image.tobytes(), photo.extract_thumb().data, photo.sizes

    edit, tags = checked(exiftool, old := raws.dng(6, sensor=raws.mosaic()))
    assert tags[DESCRIPTION] == NEW.description and developed(edit.data) == developed(old)


@pytest.mark.parametrize("kind", ["JPEG of several pictures", "JPEG with XMP before its list of pictures"])
def test_the_list_of_pictures_stays_true(exiftool, kind):
    new = embedded.edit(KINDS[kind](OWNERS), NEW).data
    tags = exiftool.tags(new)
    assert tags["MPImage1:MPImageLength"] == tags["MPImage2:MPImageStart"]
    assert new.startswith(b"\xff\xd9\xff\xd8", tags["MPImage3:MPImageStart"] - 2)


@pytest.mark.parametrize("kind", ["JPEG", "TIFF", "PNG", "WebP"])
def test_a_packet_with_room_changes_in_place(exiftool, kind):
    old = KINDS[kind](OWNERS.replace(b"<?xpacket end", b" " * 2000 + b"<?xpacket end"))
    assert len(checked(exiftool, old)[0].data) == len(old)


def test_a_tiff_keeps_no_copy_of_replaced_text():
    assert b"The cottage." not in embedded.edit(tiff(OWNERS), NEW, "replace").data


def test_a_packet_that_two_pages_share_stays_for_the_second():
    file = raws.Tiff()
    page = {**file.small_bitmap(), 700: (raws.BYTES, *OWNERS)}
    data = file.finish(page, file.directory(page))
    first, second = (struct.pack("<HHII", 700, 1, len(OWNERS), find(OWNERS)) for find in (data.rindex, data.index))
    new = embedded.edit(data.replace(first, second), Fields("New."), "replace").data
    with Image.open(io.BytesIO(new)) as image:
        assert b"New." in image.tag_v2[700]
        image.seek(1)
        assert image.tag_v2[700] == OWNERS


def test_a_pngs_packet_moves_ahead_of_the_pixels(exiftool):
    old = png(b"")[:-12] + chunk(b"iTXt", b"XML:com.adobe.xmp" + bytes(5) + OWNERS) + png(b"")[-12:]
    new = embedded.edit(old, NEW).data
    assert new.rindex(b"XML:com") < new.index(b"IDAT") and frames(new) == frames(old)
    assert exiftool.tags(new)[DESCRIPTION] == "The cottage."


def test_extended_xmp_is_kept_and_its_words_count(exiftool):
    segments = extended([], packet(text("dc:description", "Mine."), text("dc:title", "Roof")))
    edit, tags = checked(exiftool, old := with_segments(*segments))
    assert (tags[DESCRIPTION], tags[KEYWORDS]) == ("Mine.", ["house", "zoë"]) and b"".join(segments[1:]) in edit.data
    assert "extended XMP" in embedded.edit(old, NEW, "replace").reason("a.jpg")


@pytest.mark.parametrize(
    ("existing", "description"), [("skip", None), ("append", f"Mine. {NEW.description}"), ("replace", NEW.description)]
)
@pytest.mark.parametrize("in_xmp", [[], ["Coast"]])
def test_words_in_iptc_are_existing_text(exiftool, existing, description, in_xmp):
    own = segment(0xE1, XMP_SEGMENT + packet(array("dc:subject", *in_xmp)))
    old = with_segments(own, iptc((2, 120, b"Mine."), (2, 25, b"archive")))
    _, tags = checked(exiftool, old, existing=existing)
    assert (tags.get(DESCRIPTION), tags[KEYWORDS]) == (description, [*in_xmp, "archive", "house", "zoë"])
    assert embedded.edit(old, Fields("New.")).reason == edits.kept


def test_a_trigger_word_stays_in_front_of_appended_text(exiftool):
    edit = embedded.edit(saved(xmp=OWNERS), Fields("sks, A house."), "append", trigger="sks")
    assert exiftool.tags(edit.data)[DESCRIPTION] == "sks, The cottage. A house."


def with_preview():
    """As Olympus and Sony save it: after the picture, with its offset from EXIF's start in the maker note."""

    def picture(offset):
        entries = struct.pack("<HHHIIHHIII", 2, 0x88, 4, 1, offset, 0x89, 4, 1, len(raws.THUMBNAIL), 0)
        file = raws.Tiff()
        inner = file.directory({37500: (raws.OPAQUE, *b"OLYMP\0\1\0", *entries)})
        return with_segments(segment(0xE1, b"Exif\0\0" + file.finish({271: "OLYMPUS", 34665: (raws.LONG, inner)})))

    return picture(len(picture(0)) - 30) + raws.THUMBNAIL


def test_a_preview_that_the_maker_note_points_to_is_never_moved(exiftool):
    old = with_preview()
    assert exiftool.run(old, "-b", "-PreviewImage") == raws.THUMBNAIL
    assert "must not move" in embedded.edit(old, NEW).reason("a.jpg")
    roomy = exiftool.written(old, "-XMP:Rating=1")
    assert exiftool.run(checked(exiftool, roomy)[0].data, "-b", "-PreviewImage") == raws.THUMBNAIL


def after_header(added):
    return png(b"")[:33] + added + png(b"")[33:]


def webp_with(added):
    body = saved("WEBP", xmp=OWNERS)[8:] + added
    return b"RIFF" + struct.pack("<I", len(body)) + body


REMOTE_MANIFEST = 'xmlns:t="http://purl.org/dc/terms/" t:provenance="manifest.c2pa"'
REFUSED = {
    "only JPEG, TIFF": [
        *(
            lambda kind=kind: getattr(raws, kind)(1)
            for kind in ("nef", "arw", "cr2", "cr3", "orf", "rw2", "raf", "pef")
        ),
        *(lambda format=format: saved(format) for format in ("AVIF", "GIF", "BMP")),
        bytes,
    ],
    "cut off": [
        *(lambda kind=kind: KINDS[kind](OWNERS)[:-30] for kind in ("JPEG", "TIFF", "BigTIFF", "PNG")),
        lambda: saved("WEBP")[:-30],
        lambda: png(b"").replace(b"a prompt", b"a change"),
    ],
    "Content Credentials": [
        lambda: with_segments(segment(0xEB, b"JP\0\1\0\0\0\1\0\0\0\x26jumb\0\0\0\x1ejumdc2pa" + bytes(18))),
        lambda: after_header(chunk(b"caBX", b"manifest")),
        lambda: webp_with(b"C2PA\2\0\0\0ab"),
        lambda: saved("TIFF", tiffinfo={52545: b"manifest"}),
        lambda: saved(xmp=packet(attributes=REMOTE_MANIFEST)),
    ],
    "64 KB": [lambda: saved(xmp=packet(text("dc:title", "a" * 64_700)))],
    "must not move": [
        lambda: saved() + b"AXS!" + bytes(8),
        lambda: tiff(b"") + b"\0\0\0\0SEFT",
        lambda: png(OWNERS)[:33] + chunk(b"iDOT", bytes(28)) + png(OWNERS)[33:],
    ],
    "XMP that cannot be read": [lambda: saved(xmp=b"<broken")],
}


@pytest.mark.parametrize(("cause", "make"), [(cause, make) for cause in REFUSED for make in REFUSED[cause]])
def test_what_cannot_be_written_safely_is_refused(cause, make):
    edit = embedded.edit(make(), NEW)
    assert (edit.data, edit.splices, edit.is_fault) == (None, (), True)
    assert cause in edit.reason("a") and edit.reason("a").endswith("Write an XMP sidecar instead.")


WORDS = st.text('abéżж海🌳&<>"', min_size=1, max_size=6).map(lambda word: f"w{word}")
SENTENCES = st.tuples(WORDS, st.sampled_from([" ", "\n", "\N{NO-BREAK SPACE}", ",  "]), WORDS).map("".join)
SIDECARS = {f"sidecar in {codec}": codec for codec in ("utf-8", "utf-8-sig", "utf-16")}


@settings(max_examples=80, phases=[Phase.generate])
@given(
    kind=st.sampled_from([*KINDS, *SIDECARS, *SIDECARS, *SIDECARS]),
    existing=st.sampled_from(["skip", "append", "replace"]),
    description=st.none() | SENTENCES,
    keywords=st.lists(WORDS, max_size=3, unique=True),
    others=st.lists(SENTENCES, min_size=3, max_size=3),
    has_tree=st.booleans(),
    is_compact=st.booleans(),
)
def test_all_that_was_not_asked_for_survives(
    exiftool, kind, existing, description, keywords, others, has_tree, is_compact
):
    title, label, german = (escape(each) for each in others)
    inside = packet(
        text("dc:description", escape(description), de=german) if description else "",
        text("dc:title", title),
        f"<!-- a note --><xmp:Label>{label}</xmp:Label>",
        array("dc:subject", *map(escape, keywords)),
        array("digiKam:TagsList", "Places/Coast", kind="Seq") * has_tree,
        attributes='xmp:Rating="2" xmlns:own="urn:example:own/" own:Note="one&#xA;two"',
    )
    if is_compact and "utf-16" not in kind:  # in attributes, as Adobe's programs write it too
        inside = exiftool.written(inside, "-api", "Compact=Shorthand", "-XMP:Rating=5", name="a.xmp")
    if kind in SIDECARS:
        tags = exiftool.tags(xmp.edit(inside.decode().encode(SIDECARS[kind]), NEW, existing).data)
        assert rest(tags) == rest(exiftool.tags(inside))
    else:
        edit, tags = checked(exiftool, old := KINDS[kind](inside), existing=existing)
        assert frames(edit.data) == frames(old)
    expected = {"skip": description, "append": f"{description}, {NEW.description}", "replace": NEW.description}
    assert tags[DESCRIPTION] == (expected[existing] if description else NEW.description)
    assert tags[KEYWORDS] == [*keywords, "house", "zoë"]
    assert tags.get(DIGIKAM) == (["Places/Coast", "house", "zoë"] if has_tree else None)
