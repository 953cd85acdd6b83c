"""Which formats of pictures and pages are read, and which are only known, by suffix and by signature."""

import os
import re
import warnings
from functools import cache
from pathlib import Path
from typing import NoReturn

from PIL import Image

from desktop_vlm.pictures import raw
from desktop_vlm.pictures.decoded import MAX_PIXELS, NoHeifDecoder

HEAD_BYTES = 1024  # enough to tell any format by

_PHOTO_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "GIF", "BMP", "TIFF")  # Pillow's own tests tell these
SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".apng", ".webp", ".heic"),
    *(".heif", ".hif", ".avif", ".gif", ".bmp", ".tif", ".tiff", ".jxl"),
    *(".psd", ".psb", ".svg", ".svgz", ".jp2", ".j2k", ".j2c", ".jpf", ".jpx", ".jph", ".tga", ".ico", ".icns"),
    *(".pbm", ".pgm", ".ppm", ".pnm", ".pcx", ".qoi", ".dds", ".sgi", ".ras", ".pdf"),
    *raw.SUFFIXES,
)
_BY_SUFFIX = {".tga": "TGA", ".svg": "SVG", ".svgz": "SVG", ".pdf": "PDF"}  # which need begin with no signature
_HEIF = rb"....ftyp(he[iv][cxms]|mif1|msf1)"
_BMP_HEADER_SIZES = (12, 40, 52, 56, 64, 108, 124)

_PNM_NUMBER = rb"(?:\s|#[^\r\n]*+)++\d++"
# Stricter than Pillow's tests, which many a text would pass.
_SIGNATURES = {
    "PDF": rb"(\xef\xbb\xbf)?\s*+%PDF-",
    "JXL": rb"\xff\x0a|\0\0\0\x0cJXL \r\n\x87\n",
    "PSD": rb"8BPS\0[\x01\x02]",
    "SVG": rb"(\xef\xbb\xbf)?(\s|<\?[^>]*>|<!--.*?-->)*+(<svg[\s>]|<!DOCTYPE\s+svg\s)",
    "JPEG2000": rb"\xff\x4f\xff\x51|\0\0\0\x0cjP  \r\n\x87\n",
    "ICO": rb"\0\0\x01\0[^\0]\0...[\0\xff][\0\x01]\0[\0\x01\x04\x08\x10\x18\x20]\0",
    "ICNS": rb"icns\0",
    "PPM": rb"P[123](%s){2}(?:[\s\d]|#[^\r\n]*+)++\Z|P4(%s){2}\s.*[^\s -~]|P[56](%s){3}\s" % ((_PNM_NUMBER,) * 3),
    "PCX": rb"\x0a[\0\x02\x03\x05]\x01[\x01\x02\x04\x08]",
    "QOI": rb"qoif\0",
    "DDS": rb"DDS \x7c\0\0\0",
    "SGI": rb"\x01\xda[\0\x01][\x01\x02]\0[\x01\x02\x03]",
    "SUN": rb"\x59\xa6\x6a\x95",
}

# Each format's suffixes, and its signature if it has one of its own.
_UNREAD: dict[str, tuple[str, bytes | None]] = {
    # Pages and drawings
    "EPS": (".eps .epsf .epsi", rb"%!PS-Adobe-\S+ EPSF|\xc5\xd0\xd3\xc6"),
    "PostScript": (".ps", rb"%!PS"),
    "Illustrator": (".ai", None),
    "DjVu": (".djvu .djv", rb"AT&TFORM"),
    "XPS": (".xps .oxps", None),
    "WMF": (".wmf .wmz", rb"\xd7\xcd\xc6\x9a\0\0"),
    "EMF": (".emf .emz", rb"\x01\0\0\0.{36} EMF"),
    "CorelDRAW": (".cdr .cmx", rb"RIFF....CDR"),
    "OpenDocument drawing": (".odg", None),
    "CGM": (".cgm", None),
    "Comic book archive": (".cbz .cbr .cb7", None),
    # Editors' own files
    "XCF": (".xcf", rb"gimp xcf "),
    "Krita": (".kra .krz", rb"PK\x03\x04.{26}mimetypeapplication/x-krita"),
    "OpenRaster": (".ora", rb"PK\x03\x04.{26}mimetypeimage/openraster"),
    "Affinity": (".afphoto .afdesign .afpub .af", rb"\0\xffKA"),
    "Clip Studio": (".clip", rb"CSFCHUNK"),
    "Paint.NET": (".pdn", rb"PDN3"),
    "PaintShop Pro": (".pspimage .psp", rb"Paint Shop Pro Image File"),
    "Corel Photo-Paint": (".cpt", None),
    "PaintTool SAI": (".sai .sai2", None),
    "Procreate": (".procreate", None),
    "Pixelmator": (".pxd .pxm", None),
    "Sketch": (".sketch", None),
    "Aseprite": (".aseprite", None),
    # Other pictures
    "OpenEXR": (".exr", rb"v/1\x01"),
    "Radiance HDR": (".hdr .rgbe", rb"#\?(RADIANCE|RGBE)\n"),
    "JPEG XR": (".jxr .wdp .hdp", rb"II\xbc\x01"),
    "JPEG XS": (".jxs", rb"\0\0\0\x0cJXS "),
    "JPEG-LS": (".jls", None),
    "JPM": (".jpm", None),
    "JBIG": (".jbg .jbig .jb2 .jbig2", rb"\x97JB2\r\n\x1a\n"),
    "BPG": (".bpg", rb"BPG\xfb"),
    "FLIF": (".flif", rb"FLIF[1-6A-Fa-fQ-V][012]"),
    "MNG": (".mng .jng", rb"(\x8aM|\x8bJ)NG\r\n\x1a\n"),
    "PAM": (".pam", rb"P7\n(#.*\n)*(WIDTH|HEIGHT) "),
    "PFM": (".pfm", rb"P[Ff]\n\d+\s\d+\n-?\d"),
    "DICOM": (".dcm .dicom", rb".{128}DICM"),
    "FITS": (".fits .fts", rb"SIMPLE  = {20}T"),
    "XISF": (".xisf", rb"XISF0100"),
    "DPX": (".dpx", rb"SDPX\0|XPDS.{3}\0"),
    "Cineon": (".cin", rb"\x80\x2a\x5f\xd7"),
    "KTX": (".ktx .ktx2", rb"\xabKTX "),
    "PICT": (".pict .pct", None),
    "IFF": (".iff .ilbm .lbm", rb"FORM....(ILBM|PBM )"),
    "Photo CD": (".pcd", None),
    "FlashPix": (".fpx", None),
    "CUR": (".cur .ani", None),
    "XBM": (".xbm", None),
    "XPM": (".xpm", rb"/\* XPM \*/"),
    "XWD": (".xwd", None),
    "WBMP": (".wbmp", None),
    "farbfeld": (".ff", rb"farbfeld\0"),
    "ECW": (".ecw", None),
    "MrSID": (".sid", None),
    "CZI": (".czi", rb"ZISRAWFILE"),
    "ND2": (".nd2", None),
    # Raw files of older and rarer cameras
    "X3F": (".x3f", rb"FOVb"),
    "CRW": (".crw", rb"II\x1a\0\0\0HEAPCCDR"),
    "MRW": (".mrw", rb"\0MRM"),
    "Camera raw": (".raw .3fr .fff .iiq .mos .mef .erf .kdc .dcr .k25 .srf .sr2 .rwl .gpr .ari .bay", None),
}
_UNREAD_SUFFIXES = {suffix: name for name, (suffixes, _) in _UNREAD.items() for suffix in suffixes.split()}


def has_picture_signature(path: Path) -> bool:
    """Of a format that is read."""
    head = _head(path)
    return raw.has_signature(head) or format_of(head) is not None


def unread_format(path: Path, may_open: bool = True) -> str | None:
    """The name of a format of pictures or pages that is not read. It is opened only if `may_open`."""
    head = _head(path) if may_open else b""
    if path.suffix.lower() in SUFFIXES or raw.has_signature(head) or format_of(head):
        return None  # the loader reads it, or says why it cannot
    return unread_format_of(head, path.suffix)


def unread_format_of(head: bytes, suffix: str) -> str | None:
    """For a file that is not of a format that is read."""
    by_content = (
        name for name, (_, signature) in _UNREAD.items() if signature and re.match(signature, head, re.DOTALL)
    )
    return next(by_content, _UNREAD_SUFFIXES.get(suffix.lower()))


def format_of(head: bytes, suffix: str = "") -> str | None:
    """The name of a format that is read; Pillow's, if it is Pillow that reads it."""
    set_up_pillow()
    for name in _PHOTO_FORMATS:
        accept = Image.OPEN[name][1]
        if accept and accept(head) is True:
            # A BMP's signature is just "BM", with which a text may begin too.
            is_text = name == "BMP" and int.from_bytes(head[14:18], "little") not in _BMP_HEADER_SIZES
            return None if is_text else name
    by_content = (name for name, signature in _SIGNATURES.items() if re.match(signature, head, re.DOTALL))
    return next(by_content, _BY_SUFFIX.get(suffix.lower()))


@cache
def set_up_pillow() -> None:
    # Both libraries have limits of their own that lie below a 200-megapixel photo. The loader checks ours.
    try:
        import pi_heif
    except ModuleNotFoundError:
        Image.init()  # so that AVIF, which shares a brand, is tried first
        Image.register_open("HEIF", _refuse_heif, lambda head: bool(re.match(_HEIF, head, re.DOTALL)))
    else:
        pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
        pi_heif.options.DISABLE_SECURITY_LIMITS = True
    if Image.MAX_IMAGE_PIXELS is not None:
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
    # Pillow warns of size and of damaged metadata; the first we refuse ourselves, and the second does no harm.
    warnings.filterwarnings("ignore", module=r"PIL\.(Image|\w+ImagePlugin)$")
    Image.init()


def _refuse_heif(*_: object) -> NoReturn:
    raise NoHeifDecoder


def _head(path: Path) -> bytes:
    if not os.path.isfile(path):  # noqa: PTH113  (opening a pipe would wait for a writer)
        return b""
    try:
        with path.open("rb") as file:
            return file.read(HEAD_BYTES)
    except OSError:
        return b""
