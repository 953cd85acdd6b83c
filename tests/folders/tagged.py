"""Pictures with metadata in them, and exiftool to put it there and to read it back."""

import io
import json
import shutil
import struct
import subprocess

import pytest
from PIL import Image, ImageSequence

from tests.support.pictures import noise

RDF = 'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"'
NAMESPACES = (
    'xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:xmp="http://ns.adobe.com/xap/1.0/" '
    'xmlns:lr="http://ns.adobe.com/lightroom/1.0/" xmlns:digiKam="http://www.digikam.org/ns/1.0/" '
    'xmlns:tiff="http://ns.adobe.com/tiff/1.0/" xmlns:xmpNote="http://ns.adobe.com/xmp/note/"'
)
DESCRIPTION, ALT, KEYWORDS = "XMP-dc:Description", "XMP-iptcCore:AltTextAccessibility", "XMP-dc:Subject"
LIGHTROOM, DIGIKAM = "XMP-lr:HierarchicalSubject", "XMP-digiKam:TagsList"
XMP_SEGMENT = b"http://ns.adobe.com/xap/1.0/\0"


def packet(*elements, attributes=""):
    return (
        '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">'
        f'<rdf:RDF {RDF}><rdf:Description rdf:about="" {NAMESPACES} {attributes}>{"".join(elements)}'
        '</rdf:Description></rdf:RDF></x:xmpmeta><?xpacket end="w"?>'
    ).encode()


def array(name, *items, kind="Bag"):
    return f"<{name}><rdf:{kind}>{''.join(f'<rdf:li>{item}</rdf:li>' for item in items)}</rdf:{kind}></{name}>"


def text(name, default, **languages):
    items = (
        f'<rdf:li xml:lang="{code}">{words}</rdf:li>' for code, words in {"x-default": default, **languages}.items()
    )
    return f"<{name}><rdf:Alt>{''.join(items)}</rdf:Alt></{name}>"


OWNERS = packet(
    text("dc:description", "The cottage.", de="Das Häuschen."),
    text("dc:title", "Before the new roof"),
    array("dc:subject", "Places", "Coast"),
    array("lr:hierarchicalSubject", "Places|Coast"),
    attributes='xmp:Rating="4" tiff:Orientation="1"',
)


def saved(format="JPEG", image=None, **options):
    (image or noise(size=(32, 24))).save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def exif(tags):
    (made := Image.Exif()).update(tags)
    return made


def segment(marker, content):
    return struct.pack(">BBH", 0xFF, marker, len(content) + 2) + content


def with_segments(*segments):
    jpeg = saved()
    return jpeg[:20] + b"".join(segments) + jpeg[20:]


def iptc(*sets):
    """A JPEG's segment, from triples of record, number and value."""
    block = b"".join(struct.pack(">BBBH", 0x1C, record, number, len(value)) + value for record, number, value in sets)
    return segment(0xED, b"Photoshop 3.0\0" + resource(0x0404, block))


def resource(number, content):
    return b"8BIM" + struct.pack(">HHI", number, 0, len(content)) + content + bytes(len(content) % 2)


def extended(main, more):
    """The segments of a JPEG whose XMP is in two packets, the second in pieces that are out of order."""
    digest, half = b"0123456789ABCDEF" * 2, len(more) // 2
    head = b"http://ns.adobe.com/xmp/extension/\0" + digest + struct.pack(">I", len(more))
    main = packet(*main, attributes=f'xmpNote:HasExtendedXMP="{digest.decode()}"')
    pieces = (head + struct.pack(">I", half) + more[half:], head + bytes(4) + more[:half])
    return [segment(0xE1, content) for content in (XMP_SEGMENT + main, *pieces)]


def frames(data):
    with Image.open(io.BytesIO(data)) as image:
        return [(frame.size, frame.convert("RGBA").tobytes()) for frame in ImageSequence.Iterator(image)]


class Exiftool:
    """One process for many calls, since it is slow to start."""

    def __init__(self, program, folder):
        self._folder = folder
        command = [program, "-stay_open", "True", "-@", "-"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self.process = subprocess.Popen(command, cwd=folder, **pipes)

    def run(self, data, *arguments, name="file"):
        (self._folder / name).write_bytes(data)
        self.process.stdin.write("\n".join([*arguments, name, "-execute", ""]).encode())
        self.process.stdin.flush()
        output = b""
        while not output.endswith((b"{ready}\n", b"{ready}\r\n")):
            output += (line := self.process.stdout.readline())
            assert line, output
        return output[: output.rindex(b"{ready}")]

    def tags(self, data, *arguments):
        """All that it finds, with previews and such in full, and with its warnings on the file's structure."""
        options = ("-json", "-G1", "-struct", "-a", "-u", "-b", "-n", "-all", "-validate", "-warning", *arguments)
        [found] = json.loads(self.run(data, *options, "--System:all", "--Composite:all", "--ExifToolVersion"))
        return {name: value for name, value in found.items() if name not in ("SourceFile", "ExifTool:Validate")}

    def warnings(self, data):
        return set(self.run(data, "-validate", "-warning", "-error", "-a", "-s3").decode().splitlines()[1:])

    def written(self, data, *assignments, name="file"):
        output = self.run(data, "-overwrite_original", "-m", *assignments, name=name)
        assert b"1 image files updated" in output, output
        return (self._folder / name).read_bytes()


@pytest.fixture(scope="module")
def exiftool(tmp_path_factory):
    if not (program := shutil.which("exiftool")):
        pytest.skip("needs exiftool")
    tool = Exiftool(program, tmp_path_factory.mktemp("exiftool"))
    yield tool
    tool.process.communicate(b"-stay_open\nFalse\n")
