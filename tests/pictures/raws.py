"""Camera raw files, built from the layouts of their formats around `drawings.scene`.

Their sensor data are blank, so a test that sees the scene has read the preview.
"""

import struct

import numpy as np
from PIL import Image

from tests.pictures.drawings import save, scene

SCALE = 8
SHORT, LONG, BYTES, TEXT, OPAQUE = 3, 4, 1, 2, 7
WIDTH, HEIGHT = 800, 600
BLANK = bytes(WIDTH * HEIGHT * 2)
THUMBNAIL = save(Image.new("RGB", (160, 120), "grey"), "JPEG")


def large_scene():
    return scene().repeat(SCALE, 0).repeat(SCALE, 1)


def preview(**options):
    """As the sensor saw it, however the camera was held."""
    return save(large_scene(), "JPEG", quality=90, **options)


class Tiff:
    """Little-endian. Parts are added innermost first, and each gives its offset."""

    def __init__(self, magic=b"II*\0", more=b""):
        self.data = bytearray(magic + bytes(4) + more)

    def add(self, part):
        offset = len(self.data)
        self.data += part + bytes(len(part) % 2)
        return offset

    def directory(self, tags, following=0):
        entries = b""
        for tag, value in sorted(tags.items()):
            if isinstance(value, str):
                value = (TEXT, *value.encode(), 0)
            kind, *values = value if isinstance(value, tuple) else (LONG if value > 0xFFFF else SHORT, value)
            packed = struct.pack(f"<{len(values)}{ {SHORT: 'H', LONG: 'I'}.get(kind, 'B') }", *values)
            field = packed.ljust(4, b"\0") if len(packed) <= 4 else struct.pack("<I", self.add(packed))
            entries += struct.pack("<HHI", tag, kind, len(values)) + field
        return self.add(struct.pack("<H", len(tags)) + entries + struct.pack("<I", following))

    def finish(self, tags, following=0):
        self.data[4:8] = struct.pack("<I", self.directory(tags, following))
        return bytes(self.data)

    def jpeg(self, data):
        return {513: (LONG, self.add(data)), 514: (LONG, len(data))}

    def strip(self, data):
        return {273: (LONG, self.add(data)), 279: (LONG, len(data))}

    def sensor(self, data=BLANK):
        pattern = {33421: (SHORT, 2, 2), 33422: (BYTES, 0, 1, 1, 2)}
        return {254: 0, 256: WIDTH, 257: HEIGHT, 258: 16, 259: 1, 262: 32803, 277: 1, **pattern, **self.strip(data)}

    def small_bitmap(self):
        return {254: 1, 256: 160, 257: 120, 258: (SHORT, 8, 8, 8), 259: 1, 262: 2, 277: 3, **self.strip(bytes(57600))}


def camera(make, model, orientation):
    return {271: make, 272: model, 274: orientation}


def nef(orientation):
    file = Tiff()
    inner = file.directory({254: 1, 259: 6, **file.jpeg(preview())}), file.directory(file.sensor())
    tags = camera("NIKON CORPORATION", "NIKON D750", orientation)
    return file.finish({**tags, **file.small_bitmap(), 330: (LONG, *inner)})


def dng(orientation, jpeg=None, sensor=BLANK):
    """An empty `jpeg` leaves a thumbnail as the only preview."""
    file = Tiff()
    inner = [file.directory({**file.sensor(sensor), 50717: 65535})]
    if jpeg := preview() if jpeg is None else jpeg:
        size = {256: 96 * SCALE, 257: 64 * SCALE, 258: (SHORT, 8, 8, 8), 277: 3}
        inner.append(file.directory({254: 1, 259: 7, 262: 6, **size, **file.strip(jpeg)}))
    tags = {**camera("Maker", "Phone", orientation), 50706: (BYTES, 1, 4, 0, 0)}
    return file.finish({**tags, **file.small_bitmap(), 330: (LONG, *inner)})


def mosaic():
    """The scene as a sensor under red, green, green and blue filters records it."""
    light = np.asarray(Image.fromarray(scene()).resize((WIDTH, HEIGHT), Image.Resampling.NEAREST))
    rows, columns = np.indices((HEIGHT, WIDTH))
    return (light[rows, columns, rows % 2 + columns % 2].astype("<u2") * 257).tobytes()


def arw(orientation):
    file = Tiff()
    tags = {254: 1, 259: 6, **camera("SONY", "ILCE-6000", orientation), **file.jpeg(preview())}
    return file.finish({**tags, 330: (LONG, file.directory(file.sensor()))}, file.directory(file.jpeg(THUMBNAIL)))


def pef(orientation):
    file = Tiff()
    following = file.directory(file.jpeg(THUMBNAIL), file.directory(file.jpeg(preview())))
    return file.finish({**camera("PENTAX Corporation", "PENTAX K100D", orientation), **file.sensor()}, following)


def cr2(orientation):
    file = Tiff(more=b"CR\x02\0" + bytes(4))
    frame = struct.pack(">HBHHB", 14, 14, HEIGHT, WIDTH // 2, 2) + b"\x01\x11\0\x02\x11\0"
    lossless = b"\xff\xd8\xff\xc3" + frame + b"\xff\xda\0\x0a\x02\x01\0\x02\0\x01\0\0" + bytes(1000)
    sensor = file.directory({259: 6, **file.strip(lossless)})
    file.data[12:16] = struct.pack("<I", sensor)
    tags = {256: 96 * SCALE, 257: 64 * SCALE, 258: (SHORT, 8, 8, 8), 259: 6, **file.strip(preview())}
    following = file.directory(file.jpeg(THUMBNAIL), sensor)
    return file.finish({**camera("Canon", "Canon EOS 40D", orientation), **tags}, following)


def rw2(orientation, jpeg=None, sensor=BLANK):
    file = Tiff(b"IIU\0", bytes(16))
    tags = {1: (OPAQUE, *b"0310"), 2: WIDTH, 3: HEIGHT, 9: 1, 10: 12, 46: (OPAQUE, *(jpeg or preview()))}
    return file.finish({**camera("Panasonic", "DMC-G3", orientation), **tags, 280: (LONG, file.add(sensor))})


def orf(orientation):
    """The preview lies in the maker's note, whose offsets count from its own start."""
    jpeg = preview()
    settings = struct.pack("<HHHIIHHIII", 2, 0x101, LONG, 1, 60, 0x102, LONG, 1, len(jpeg), 0)
    note = b"OLYMPUS\0II\x03\0" + struct.pack("<HHHIII", 1, 0x2020, 13, 1, 30, 0) + settings + jpeg
    file = Tiff(b"IIRO", bytes(16))
    exif = file.directory({37500: (OPAQUE, *note)})
    tags = camera("OLYMPUS IMAGING CORP.", "E-M5", orientation)
    return file.finish({**tags, **file.sensor(), 262: 1, 34665: (LONG, exif)})


def raf(orientation):
    """The camera and the orientation are named in the preview's own EXIF."""
    exif = Image.Exif()
    exif.update(camera("FUJIFILM", "X-A1", orientation))
    jpeg = preview(exif=exif)
    jpeg = jpeg[:2] + jpeg[20:]  # EXIF comes first, with no JFIF segment before it
    records = struct.pack(">IHHHH", 1, 0x100, 4, HEIGHT, WIDTH)
    places = (148, len(jpeg), 148 + len(jpeg), len(records), 148 + len(jpeg) + len(records), len(BLANK))
    head = b"FUJIFILMCCD-RAW 0201FF000000X-A1".ljust(84, b"\0") + struct.pack(">6I", *places)
    return head.ljust(148, b"\0") + jpeg + records + BLANK


def cr3(orientation):
    """ISO media boxes: Canon's own hold the EXIF and the preview, and a track holds the sensor data."""

    def box(name, *parts):
        return struct.pack(">I", 8 + sum(map(len, parts))) + name + b"".join(parts)

    def head(offset):
        header = struct.pack(">4H4I4B", 0xFF00, 0x30, 0x100, 0, WIDTH, HEIGHT, WIDTH, HEIGHT, 14, 0x40, 0, 0)
        coding = box(b"CMP1", header, struct.pack(">I", 112), bytes(20))
        table = box(
            b"stbl",
            box(b"stsd", struct.pack(">II", 0, 1), box(b"CRAW", bytes(82), coding)),
            box(b"stsc", struct.pack(">5I", 0, 1, 1, 1, 1)),
            box(b"stsz", struct.pack(">4I", 0, 0, 1, len(BLANK))),
            box(b"co64", struct.pack(">IIQ", 0, 1, offset)),
        )
        track = box(b"trak", box(b"mdia", box(b"hdlr", bytes(8), b"vide", bytes(13)), box(b"minf", table)))
        tags = {256: WIDTH, 257: HEIGHT, **camera("Canon", "Canon EOS R6", orientation)}
        file = Tiff(more=bytes(6 + 12 * len(tags)))  # the directory must come first
        directory = file.directory(tags)
        exif = box(b"CMT1", b"II*\0\x08\0\0\0", file.data[directory:], file.data[14 + 12 * len(tags) : directory])
        canon = box(b"uuid", bytes.fromhex("85c0b687820f11e08111f4ce462b6a48"), exif)
        jpeg = preview()
        shown = box(b"PRVW", struct.pack(">I4HI", 0, 1, 96 * SCALE, 64 * SCALE, 1, len(jpeg)), jpeg)
        shown = box(b"uuid", bytes.fromhex("eaf42b5e1c984b88b9fbb7dc406e4d16"), struct.pack(">II", 0, 1), shown)
        return box(b"ftyp", b"crx \0\0\0\x01crx isom") + box(b"moov", canon, track) + shown

    return head(len(head(0)) + 8) + box(b"mdat", BLANK)


KINDS = {build.__name__: build for build in (cr2, cr3, nef, arw, dng, raf, orf, rw2, pef)}
