"""PDF files written by hand, so that what is on each page is known."""

import hashlib
import zlib

A4 = (595, 842)
_PAD = bytes.fromhex("28bf4e5e4e758a4164004e56fffa01082e2e00b6d0683e802f0ca9fe6453697a")


def colour_of(page):
    """Of the square in the top left corner of a page, counted from 1."""
    return page % 16 * 17, page // 16 % 16 * 17, 255 - page // 256 % 16 * 17


def write(path, pages=3, size=A4, password=None, rotate=0, drawing=""):
    """With a password, by the standard's first security handler: RC4 with 40 bits."""
    kids = " ".join(f"{4 + 2 * index} 0 R" for index in range(pages))
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Count {pages} /Kids [{kids}] >>".encode(),
        b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    key, lock = _lock(password) if password else (b"", "")
    for page in range(1, pages + 1):
        colour = " ".join(f"{level / 255:.4f}" for level in colour_of(page))
        words = f"0 g BT /F 40 Tf 120 {size[1] - 70} Td (Page {page}) Tj ET"
        content = f"{colour} rg 0 {size[1] - 100} 100 100 re f {words} {drawing}".encode()
        number = len(objects) + 2
        if key:
            content = _rc4(hashlib.md5(key + number.to_bytes(3, "little") + b"\0\0").digest()[:10], content)
        objects += [
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 {size[0]} {size[1]}] /Rotate {rotate} "
            f"/Resources << /Font << /F 3 0 R >> >> /Contents {number} 0 R >>".encode(),
            b"<< /Length %d >>\nstream\n%b\nendstream" % (len(content), content),
        ]
    path.write_bytes(_file(objects, lock))
    return str(path)


def text(words, x=72, y=700, size=12, font="F", before=""):
    """`F` is Helvetica, and `Mono` Courier, whose letters are all 0.6 of its size wide."""
    return f"q BT {before} /{font} {size} Tf {x} {y} Td ({words}) Tj ET Q "


def stream(data, entries=""):
    data = data.encode("latin-1") if isinstance(data, str) else data
    return b"<< %b /Length %d >>\nstream\n%b\nendstream" % (entries.encode(), len(data), data)


def picture(image):
    colours = "/DeviceGray" if image.mode == "L" else "/DeviceRGB"
    size = f"/Width {image.width} /Height {image.height} /BitsPerComponent 8"
    return stream(
        zlib.compress(image.tobytes(), 1), f"/Subtype /Image {size} /ColorSpace {colours} /Filter /FlateDecode"
    )


def build(*contents, size=A4, entries="", objects=(), fonts="", resources="", catalogue=""):
    """The bytes of a file with a page for each content; None is a page that is missing.

    `objects` are numbered from 4, and all pages share one dictionary of resources. `entries` go into each page.
    """
    first = 4 + len(objects)
    kids = " ".join(f"{first + 2 * index} 0 R" for index in range(len(contents)))
    standard = "/Type /Font /Subtype /Type1 /Encoding /WinAnsiEncoding /BaseFont"
    parts = [
        f"<< /Type /Catalog /Pages 2 0 R {catalogue} >>",
        f"<< /Type /Pages /Count {len(contents)} /Kids [{kids}] /MediaBox [0 0 {size[0]} {size[1]}] >>",
        f"<< /Font << /F << {standard} /Helvetica >> /Mono << {standard} /Courier >> {fonts} >> {resources} >>",
        *objects,
    ]
    for content in contents:
        page = f"<< /Type /Page /Parent 2 0 R /Resources 3 0 R /Contents {len(parts) + 2} 0 R {entries} >>"
        parts += ["null" if content is None else page, content if isinstance(content, bytes) else stream(content or "")]
    return _file([part.encode("latin-1") if isinstance(part, str) else part for part in parts])


def _file(objects, lock=""):
    body, table = bytearray(b"%PDF-1.4\n"), "0000000000 65535 f \n"
    for number, text in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += b"%d 0 obj\n%b\nendobj\n" % (number, text)
    count = len(objects) + 1
    end = f"xref\n0 {count}\n{table}trailer\n<< /Size {count} /Root 1 0 R {lock} >>\nstartxref\n{len(body)}\n%%EOF\n"
    return bytes(body + end.encode())


def _lock(password):
    padded = (password.encode("latin-1") + _PAD)[:32]
    owner = _rc4(hashlib.md5(padded).digest()[:5], padded)
    key = hashlib.md5(padded + owner + (-4).to_bytes(4, "little", signed=True) + b"id").digest()[:5]
    entries = f"/Filter /Standard /V 1 /R 2 /P -4 /O <{owner.hex()}> /U <{_rc4(key, _PAD).hex()}>"
    return key, f"/Encrypt << {entries} >> /ID [(id) (id)]"


def _rc4(key, data):
    state, j = list(range(256)), 0
    for i in range(256):
        j = (j + state[i] + key[i % len(key)]) % 256
        state[i], state[j] = state[j], state[i]
    result, j = bytearray(), 0
    for place, byte in enumerate(data, 1):
        i = place % 256
        j = (j + state[i]) % 256
        state[i], state[j] = state[j], state[i]
        result.append(byte ^ state[(state[i] + state[j]) % 256])
    return bytes(result)
