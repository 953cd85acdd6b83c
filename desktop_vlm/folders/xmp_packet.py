"""An XMP packet from bytes to a tree and back. lxml alone decides how the bytes are encoded."""

import re
from dataclasses import dataclass

from lxml import etree
from lxml.etree import _Element as Element

from desktop_vlm.folders.edits import Reason, SidecarError
from desktop_vlm.language import joined, tr

RDF_NAMESPACE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDF = f"{{{RDF_NAMESPACE}}}"

EMPTY = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="{RDF_NAMESPACE}">
  <rdf:Description rdf:about=""/>
 </rdf:RDF>
</x:xmpmeta>
""".encode()

_DECLARATION = '<?xml version="1.0" encoding="{}"?>\n'
_FILLER = b"\0\x1a\t\n\r "  # around a packet: white space, C's terminator and DOS's end of file
_MARKS = re.compile(rb"\A(?:\xef\xbb\xbf|(?:\0\0)?\xfe\xff|\xff\xfe)*")
_NOT_ASCII = re.compile(r"[^\0-\x7f]+")
_MARKUP = re.compile(rb"""<!--.*?-->|<!\[CDATA\[.*?]]>|<\?.*?\?>|(<(?:[^"'>]++|"[^"]*+"|'[^']*+')*+>)""", re.DOTALL)
_QUOTED = re.compile(rb"""'[^']*'|"[^"]*\"""")
_FALSE_UTF16 = re.compile(rb"<\?xml[^>]*utf-(?:16|32)", re.IGNORECASE)  # which lxml reports as bad syntax
_ENCODING_ERRORS = (etree.ErrorTypes.ERR_INVALID_ENCODING, etree.ErrorTypes.ERR_UNSUPPORTED_ENCODING)


def is_blank(data: bytes | None) -> bool:
    return not _MARKS.sub(b"", data or b"").strip(_FILLER)


@dataclass(frozen=True)
class Packet:
    """`rdf` is the rdf:RDF element, to be read and changed in place."""

    rdf: Element
    source: bytes

    def serialise(self) -> bytes:
        """Unicode of any kind comes out as UTF-8. Raises SidecarError."""
        info = self.rdf.getroottree().docinfo
        if info.encoding.upper().startswith(("UTF", "UCS")):
            is_declared = info.standalone is not None
            return (_DECLARATION.format("UTF-8") * is_declared + self._text()).encode()
        try:
            data = self._in_code_page(info.encoding)
        except (UnicodeError, LookupError):
            raise _wrong_encoding() from None
        if _canonical(parse(data).rdf) != _canonical(self.rdf):  # Python's table of this code page is not lxml's
            raise _wrong_encoding()
        return data

    def _in_code_page(self, encoding: str) -> bytes:
        """A declaration may be false. So the old text keeps its bytes, and ours is ASCII, with character references."""
        old = set(_NOT_ASCII.findall(self.source.decode(encoding)))
        text = _NOT_ASCII.sub(
            lambda run: run[0] if run[0] in old else run[0].encode("ascii", "xmlcharrefreplace").decode(), self._text()
        )
        return (_DECLARATION.format(encoding) + text).encode(encoding)

    def _text(self) -> str:
        root = self.rdf.getroottree().getroot()
        nodes = [*reversed(list(root.itersiblings(preceding=True))), root, *root.itersiblings()]
        return "".join(etree.tostring(node, encoding="unicode", with_tail=False) + "\n" for node in nodes)


def parse(data: bytes | None) -> Packet:
    """A blank file is an empty packet. Raises SidecarError."""
    if not data or is_blank(data):
        data = _DECLARATION.format("UTF-8").encode() + EMPTY
    stripped = data.strip(_FILLER)
    source = data if b"\0" in stripped else stripped  # in UTF-16, those bytes are halves of characters
    parser = etree.XMLParser(resolve_entities=False, no_network=True, strip_cdata=False, huge_tree=True)
    try:
        root = etree.fromstring(source, parser)
        if b"\0" not in source and (escaped := _MARKUP.sub(_with_line_breaks_escaped, source)) != source:
            root = etree.fromstring(escaped, parser)
    except etree.XMLSyntaxError as error:
        if error.code in _ENCODING_ERRORS or _FALSE_UTF16.match(source):
            raise _wrong_encoding() from None
        line = error.lineno + data.count(b"\n", 0, data.index(source))
        raise left_alone(
            lambda file: tr("{file} is not well-formed XML (line {line}).", file=file, line=line)
        ) from None
    if root.getroottree().docinfo.doctype:
        raise left_alone(lambda file: tr("{file} has a DTD, which XMP does not allow.", file=file))
    if (rdf := next(root.iter(f"{RDF}RDF"), None)) is None:
        raise left_alone(lambda file: tr("{file} is XML, but not XMP.", file=file))
    return Packet(rdf, source)


def _with_line_breaks_escaped(markup: re.Match[bytes]) -> bytes:
    """exiftool writes line breaks and tabs into attributes as they are, and XML would read them as spaces."""

    def escaped(value: re.Match[bytes]) -> bytes:
        return re.sub(rb"\r\n?|\n", b"&#xA;", value[0]).replace(b"\t", b"&#x9;")

    return _QUOTED.sub(escaped, markup[0]) if markup[1] else markup[0]


def left_alone(cause: Reason) -> SidecarError:
    cure = tr("Repair it in the program that wrote it, or move it away.")
    return SidecarError(lambda file: joined(" ", [cause(file), cure]))


def _wrong_encoding() -> SidecarError:
    return SidecarError(
        lambda file: tr(
            "{file} is not in the encoding that it declares (UTF-8, if none), or that encoding is unknown. "
            "Save it as UTF-8 and have its first line say so, or move it away.",
            file=file,
        )
    )


def _canonical(rdf: Element) -> bytes:
    return bytes(etree.tostring(rdf.getroottree(), encoding="utf-8"))
