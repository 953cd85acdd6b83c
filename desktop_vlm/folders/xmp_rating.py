"""The stars in an XMP packet, and who gave them.

Beside each `xmp:Rating` of ours goes a copy in our own namespace. Other programs change only the first, so a rating
that differs from the copy is a person's, on any computer and with no history.
"""

import math
from dataclasses import dataclass

from lxml.etree import _Element as Element

from desktop_vlm.folders import xmp_properties as properties
from desktop_vlm.folders.edits import SidecarError
from desktop_vlm.folders.xmp_packet import left_alone
from desktop_vlm.folders.xmp_properties import Property
from desktop_vlm.language import tr

REJECTED, UNRATED, MOST_STARS = -1, 0, 5

RATING = Property("xmp", "http://ns.adobe.com/xap/1.0/", "Rating")
_NAMESPACE = "urn:desktop-vlm:xmp:1/"
_AUTOMATIC = Property("dvlm", _NAMESPACE, "AutomaticRating")
_OVERRULED = Property("dvlm", _NAMESPACE, "OverruledRating")  # the picture's own, which a person changed in its sidecar


@dataclass(frozen=True)
class Rating:
    stars: int  # 1 to 5, or REJECTED
    is_ours: bool


def rating_of(rdf: Element) -> Rating | None:
    """Raises SidecarError."""
    return Rating(stars, stars == _number(rdf, _AUTOMATIC)) if (stars := _number(rdf, RATING)) else None


def overruled(rdf: Element) -> int:
    return _number(rdf, _OVERRULED)


def put(rdf: Element, stars: int, is_ours: bool, overrules: int = UNRATED) -> bool:
    """Gives whether anything changed. Raises SidecarError."""
    wanted = {RATING: stars, _AUTOMATIC: stars if is_ours else UNRATED} | ({_OVERRULED: overrules} if overrules else {})
    changed = {prop: value for prop, value in wanted.items() if _number(rdf, prop) != value}
    for prop, value in changed.items():
        if value or prop == RATING:
            properties.put(rdf, prop, [str(value)])
        else:
            properties.remove(rdf, prop.tag)
    return bool(changed)


def _number(rdf: Element, prop: Property) -> int:
    """The standard allows fractions. They are rounded up, so that half a star is still a rating."""
    try:
        value = float(next(iter(properties.values(rdf, prop)), UNRATED))
    except (ValueError, SidecarError):
        value = math.nan
    if not REJECTED <= value <= MOST_STARS:
        raise left_alone(lambda file: tr("{file} holds a rating that is not a number from -1 to 5.", file=file))
    return REJECTED if value < 0 else math.ceil(value)
