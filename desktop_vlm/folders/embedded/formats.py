"""Finding the metadata in a picture of any format, by its content."""

import io
from contextlib import suppress

from desktop_vlm.folders.embedded import jpeg, png, tiff, webp
from desktop_vlm.folders.embedded.blocks import Blocks, Damaged, File, exactly, length, up_to
from desktop_vlm.pictures.boxes import box_spans

_XMP_BOX = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
_IPTC_BOX = bytes.fromhex("33c7a4d2b81d4723a0baf1a3e097ad38")
_CANON_BOX = bytes.fromhex("85c0b687820f11e08111f4ce462b6a48")
_EXIF_BOX = b"JpgTiffExif->JP2"
_GIF_XMP = b"\x21\xff\x0bXMP DataXMP"
_GIF_XMP_END = b"\x01\xff\xfe\xfd"
_LARGEST_BOX = 1 << 25  # once it is decompressed


def find(file: File) -> Blocks:
    """Damage ends the search, and is no fault. Raises OSError."""
    found = Blocks()
    with suppress(Damaged):
        _read(file, found)
    for exif in list(found.exif):
        with suppress(Damaged):
            tiff.read(io.BytesIO(exif.removeprefix(b"Exif\0\0")), found, is_exif=True)
    return found


def _read(file: File, found: Blocks) -> None:
    head = up_to(file, 0, 16)
    if head.startswith(jpeg.SIGNATURE):
        jpeg.read(file, found)
    elif head.startswith(png.SIGNATURE):
        png.read(file, found)
    elif webp.has_signature(head):
        webp.read(file, found)
    elif head.startswith(tiff.SIGNATURES + tiff.RAW_SIGNATURES):
        tiff.read(file, found)
        if head.startswith(b"IIU"):
            _read_panasonic(file, found)
    elif head.startswith(b"FUJIFILMCCD-RAW"):
        jpeg.read(file, found, int.from_bytes(exactly(file, 84, 4)))
    elif head.startswith(b"8BPS"):
        start = 30 + int.from_bytes(exactly(file, 26, 4))  # after the header and the colour table
        found.add_photoshop_resources(up_to(file, start + 4, int.from_bytes(exactly(file, start, 4))))
    elif head.startswith(b"GIF8"):
        _read_gif(file, found)
    elif head.startswith((b"JXL ", b"jP  ", b"ftypcrx "), 4):
        _read_boxes(file, found, 0, length(file))
    elif head.startswith(b"ftyp", 4):
        _read_heif(file, found)


def _read_panasonic(file: File, found: Blocks) -> None:
    """Its metadata is that of its preview."""
    structure = tiff.Tiff(file)
    if preview := structure.directory(structure.first).entries.get(tiff.PANASONIC_PREVIEW):
        jpeg.read(file, found, preview.start)


def _read_gif(file: File, found: Blocks) -> None:
    def colours(flags: int) -> int:
        return 3 * (2 << (flags & 7)) if flags & 0x80 else 0

    position = 13 + colours(exactly(file, 10, 1)[0])
    while (head := up_to(file, position, len(_GIF_XMP))).startswith((b"!", b",")):
        start = position
        position += 2 if head.startswith(b"!") else 11 + colours(exactly(file, position + 9, 1)[0])
        file.seek(position)
        while size := int.from_bytes(file.read(1)):
            file.seek(size, io.SEEK_CUR)
        position = file.tell()
        if head == _GIF_XMP:  # whose bytes lie as they are, not in blocks
            found.add_xmp(up_to(file, start, position - start)[len(_GIF_XMP) :].partition(_GIF_XMP_END)[0])


def _read_heif(file: File, found: Blocks) -> None:
    """The libraries know which metadata is the main picture's, and which a gain map's. They decode on demand."""
    from PIL import AvifImagePlugin

    brands = up_to(file, 8, min(int.from_bytes(up_to(file, 0, 4)) - 8, 256))
    file.seek(0)
    try:
        if b"avif" in brands or b"avis" in brands:
            info = AvifImagePlugin.AvifImageFile(file).info
        else:
            import pi_heif  # which Windows on Arm lacks

            pi_heif.options.DISABLE_SECURITY_LIMITS = True  # as for the loader: they lie below a 200-megapixel photo
            info = pi_heif.open_heif(file).info
    except Exception:  # decoders raise all kinds on bad bytes
        raise Damaged from None
    found.add_xmp(info.get("xmp") or b"")
    found.exif.append(info.get("exif") or b"")
    found.iptc += (each["data"] for each in info.get("metadata", ()) if each.get("type") == "iptc")


def _read_boxes(file: File, found: Blocks, start: int, end: int, depth: int = 0) -> None:
    """JPEG XL, JPEG 2000 and Canon's CR3."""
    for kind, position, size in box_spans(file, start, end):
        if kind in (b"moov", _CANON_BOX) and depth < 2:
            _read_boxes(file, found, position, position + size, depth + 1)
        elif kind in (b"xml ", _XMP_BOX, b"Exif", b"CMT1", _EXIF_BOX, _IPTC_BOX):
            _add_box(found, kind, up_to(file, position, size))
        elif kind == b"brob" and (inner := up_to(file, position, 4)) in (b"xml ", b"Exif"):
            _add_box(found, inner, _decompressed(up_to(file, position + 4, size - 4)))


def _add_box(found: Blocks, kind: bytes, content: bytes) -> None:
    if kind in (b"xml ", _XMP_BOX):
        found.add_xmp(content)
    elif kind == _IPTC_BOX:
        found.iptc.append(content)
    else:
        found.exif.append(content[4 + int.from_bytes(content[:4]) :] if kind == b"Exif" else content)


def _decompressed(data: bytes) -> bytes:
    import imagecodecs

    try:
        return bytes(imagecodecs.brotli_decode(data, out=_LARGEST_BOX))
    except imagecodecs.BrotliError:
        return b""
