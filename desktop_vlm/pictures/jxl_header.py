"""The header of a JPEG XL codestream (ISO/IEC 18181-1), of which the decoder's binding tells nothing."""

from dataclasses import dataclass, field

from desktop_vlm.pictures.colour_space import D65, PRIMARIES, ColourSpace

_RATIOS = ((1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))
_ALPHA, _SPOT_COLOUR, _FILTER_ARRAY = 0, 2, 5  # kinds of extra channel
_GREY, _XYB = 1, 2  # colour spaces
_CUSTOM = 2
_WHITES = {10: (1 / 3, 1 / 3), 11: (0.314, 0.351)}


@dataclass
class Header:
    size: tuple[int, int]
    orientation: int = 1
    is_animated: bool = False
    bits: int = 8
    depth_at: int = 0  # the bit at which the code for `bits` starts
    has_alpha: bool = False
    extra_channels: int = 0
    is_grey: bool = False
    is_xyb: bool = True  # the form in which lossy pictures are stored
    space: ColourSpace | None = field(default_factory=ColourSpace)  # None if there is an ICC profile


class _Bits:
    def __init__(self, data: bytes) -> None:
        self._data, self.position = data, 16  # after the signature

    def take(self, count: int = 1) -> int:
        start, shift = divmod(self.position, 8)
        self.position += count
        if self.position > 8 * len(self._data):
            raise EOFError
        return (int.from_bytes(self._data[start : start + count // 8 + 2], "little") >> shift) % (1 << count)

    def number(self, *codings: int | tuple[int, int]) -> int:
        """Two bits choose among four codings: a constant, or an offset and how many bits are added to it."""
        coding = codings[self.take(2)]
        return coding if isinstance(coding, int) else coding[0] + self.take(coding[1])

    def choice(self) -> int:
        return self.number(0, 1, (2, 4), (18, 6))


def read_header(codestream: bytes) -> Header:
    bits = _Bits(codestream)
    header = Header(_size(bits))
    if bits.take():  # all is as usual
        return header
    if bits.take():
        header.orientation = 1 + bits.take(3)
        if bits.take():
            _size(bits)  # to show it at
        if bits.take():
            _skip_preview(bits)
        if bits.take():
            header.is_animated = True
            _skip_timing(bits)
    header.depth_at = bits.position + 1
    header.bits = _depth(bits)
    bits.take()  # whether 16-bit buffers suffice
    header.extra_channels = bits.number(0, 1, (2, 4), (1, 12))
    header.has_alpha = _ALPHA in [_extra_channel(bits) for _ in range(header.extra_channels)]
    header.is_xyb = bool(bits.take())
    if not bits.take():  # not sRGB
        has_profile, kind = bits.take(), bits.choice()
        header.is_grey = kind == _GREY
        header.space = None if has_profile or kind == _XYB else _colour_space(bits, header.is_grey)
    return header


def _size(bits: _Bits) -> tuple[int, int]:
    is_small = bits.take()

    def side() -> int:
        return 8 * (1 + bits.take(5)) if is_small else bits.number((1, 9), (1, 13), (1, 18), (1, 30))

    height, ratio = side(), bits.take(3)
    return height * _RATIOS[ratio - 1][0] // _RATIOS[ratio - 1][1] if ratio else side(), height


def _skip_preview(bits: _Bits) -> None:
    side = (16, 32, (1, 5), (33, 9)) if bits.take() else ((1, 6), (65, 8), (321, 10), (1345, 12))
    bits.number(*side)
    if not bits.take(3):
        bits.number(*side)


def _skip_timing(bits: _Bits) -> None:
    bits.number(100, 1000, (1, 10), (1, 30))
    bits.number(1, 1001, (1, 8), (1, 10))
    bits.number(0, (0, 3), (0, 16), (0, 32))
    bits.take()


def _depth(bits: _Bits) -> int:
    if not bits.take():
        return bits.number(8, 10, 12, (1, 6))
    depth = bits.number(32, 16, 24, (1, 6))
    bits.take(4)  # of the exponent
    return depth


def _extra_channel(bits: _Bits) -> int:
    """Its kind."""
    if bits.take():
        return _ALPHA
    kind = bits.choice()
    _depth(bits)
    bits.number(0, 3, 4, (1, 3))  # its subsampling
    bits.take(8 * bits.number(0, (0, 4), (16, 5), (48, 10)))  # its name
    bits.take({_ALPHA: 1, _SPOT_COLOUR: 64}.get(kind, 0))
    if kind == _FILTER_ARRAY:
        bits.number(1, (0, 2), (3, 4), (19, 8))
    return kind


def _colour_space(bits: _Bits, is_grey: bool) -> ColourSpace:
    def coordinates(count: int) -> tuple[float, ...]:
        packed = (bits.number((0, 19), (1 << 19, 19), (1 << 20, 20), (1 << 21, 21)) for _ in range(count))
        return tuple((-(each + 1) // 2 if each % 2 else each // 2) / 1e6 for each in packed)

    white = coordinates(2) if (code := bits.choice()) == _CUSTOM else _WHITES.get(code, D65)
    code = 1 if is_grey else bits.choice()
    primaries = (*(coordinates(6) if code == _CUSTOM else PRIMARIES[code][:6]), *white)
    if bits.take():
        return ColourSpace(primaries, gamma=1e7 / bits.take(24))
    return ColourSpace(primaries, ColourSpace.from_codes(1, bits.choice()).transfer)
