"""Reading and changing the properties of a parsed XMP packet, in whichever of RDF's forms they are written."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass

from lxml import etree
from lxml.etree import _Element as Element

from desktop_vlm.folders.edits import SidecarError, plain
from desktop_vlm.folders.xmp_packet import RDF, RDF_NAMESPACE, left_alone
from desktop_vlm.language import tr

DC = "http://purl.org/dc/elements/1.1/"

_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_ITEM, _VALUE = f"{RDF}li", f"{RDF}value"


@dataclass(frozen=True)
class Property:
    prefix: str  # used if the file has none for the namespace
    namespace: str
    name: str
    array: str = ""  # Alt, Bag or Seq

    @property
    def tag(self) -> str:
        return f"{{{self.namespace}}}{self.name}"


def subjects(rdf: Element) -> list[Element]:
    """What describes the picture itself. Deeper descriptions are of faces, ingredients and the like."""
    return list(rdf.iterchildren(etree.Element))


def values(rdf: Element, prop: Property) -> list[str]:
    """Those that are not empty, with the default language first. Raises SidecarError."""
    return [plain(value) for value in raw_values(rdf, prop)]


def raw_values(rdf: Element, prop: Property) -> list[str]:
    items = sorted(_items(rdf, prop), key=lambda item: prop.array == "Alt" and item[0] != "x-default")
    return [value for _, value in items if plain(value)]


def set_text(rdf: Element, prop: Property, text: str) -> None:
    """In the default language. The others stay."""
    for array in _arrays(rdf, prop):
        defaults = [item for item in array.iterchildren(_ITEM) if _language(item) == "x-default"]
        item = defaults[0] if defaults else _add(array, _ITEM, first=True)
        item.set(_LANGUAGE, "x-default")
        if holder := [inner for inner in item.iter(etree.Element) if _VALUE in inner.attrib]:
            holder[0].set(_VALUE, text)
            continue
        item = next(item.iter(_VALUE), item)
        _empty(item)
        item.text = text


def add_item(rdf: Element, prop: Property, text: str) -> None:
    _add(_arrays(rdf, prop)[-1], _ITEM).text = text


def arrange(rdf: Element, prop: Property, place_of: Callable[[str], int | None]) -> None:
    """Sort a list's items, each with its qualifiers, by their values' places. Those that have none are removed."""
    for array in _arrays(rdf, prop) if values(rdf, prop) else ():
        items = [(place_of(plain(_value(item))), item) for item in array.iterchildren(_ITEM)]
        for item in (item for place, item in items if place is None):
            detach(item)
        kept = [(place, item) for place, item in items if place is not None]
        tails = [item.tail for _, item in kept]
        for (_, item), tail in zip(sorted(kept, key=lambda each: each[0]), tails, strict=True):
            array.append(item)
            item.tail = tail


def put(rdf: Element, prop: Property, texts: list[str]) -> None:
    """Fill a property that has no value yet. Only a Bag or a Seq takes more than the first text."""
    if prop.array == "Alt":
        set_text(rdf, prop, texts[0])
    elif prop.array:
        for text in texts:
            add_item(rdf, prop, text)
    else:
        remove(rdf, prop.tag)
        _add(_first_subject(rdf), prop.tag, prop).text = texts[0]


def remove(rdf: Element, tag: str) -> None:
    for subject in subjects(rdf):
        subject.attrib.pop(tag, None)
        for element in list(subject.iterchildren(tag)):
            detach(element)


def detach(element: Element) -> None:
    """What follows keeps its indentation."""
    parent, previous = element.getparent(), element.getprevious()
    if previous is None:
        parent.text = element.tail
    else:
        previous.tail = element.tail
    parent.remove(element)


def copy(source: Element, target: Element, prop: Property) -> None:
    """With all its languages and qualifiers, in place of what `target` has."""
    remove(target, prop.tag)
    array, *repeats = _arrays(deepcopy(source), prop)
    array.extend([item for repeat in repeats for item in repeat])
    _add(_first_subject(target), prop.tag, prop).append(array)
    array.tail = None


def _array(element: Element) -> Element | None:
    return next(element.iterchildren(f"{RDF}Alt", f"{RDF}Bag", f"{RDF}Seq"), None)


def _value(item: Element) -> str:
    """A value with qualifiers lies in an rdf:value."""
    for inner in item.iter(etree.Element):
        if (value := inner.get(_VALUE)) is not None:
            return str(value)
    item = next(item.iter(_VALUE), item)
    if item.find("*") is not None:
        raise _odd_form()
    return "".join(item.itertext())


def _odd_form() -> SidecarError:
    return left_alone(lambda file: tr("{file} holds a description or keyword in a form that is not XMP's.", file=file))


def _items(rdf: Element, prop: Property) -> Iterator[tuple[str, str]]:
    """Languages and values."""
    for subject in subjects(rdf):
        if value := subject.get(prop.tag):
            yield "x-default", value
        for element in subject.iterchildren(prop.tag):
            array = _array(element)
            if array is None and element.find("*") is not None:
                raise _odd_form()
            for item in [element] if array is None else array.iterchildren(_ITEM):
                yield _language(item), _value(item)


def _language(item: Element) -> str:
    return str(item.get(_LANGUAGE) or "x-default").lower()


def _empty(element: Element) -> None:
    """Comments move out in front, since exiftool takes one inside a value for text."""
    element.text = None
    for comment in list(element):
        comment.tail = None
        element.addprevious(comment)


def _first_subject(rdf: Element) -> Element:
    if not subjects(rdf):
        _add(rdf, f"{RDF}Description").set(f"{RDF}about", "")
    return subjects(rdf)[0]


def _arrays(rdf: Element, prop: Property) -> list[Element]:
    """Each array of a property, made if there is none. A plain value, which the standard forbids, moves into one."""
    for subject in subjects(rdf):
        if prop.tag in subject.attrib:
            _add(subject, prop.tag, prop).text = subject.attrib.pop(prop.tag)
    elements = [element for subject in subjects(rdf) for element in subject.iterchildren(prop.tag)]
    arrays = []
    for element in elements or [_add(_first_subject(rdf), prop.tag, prop)]:
        if (array := _array(element)) is None:
            value = _value(element)
            _empty(element)
            array = _add(element, RDF + prop.array)
            if plain(value):
                item = _add(array, _ITEM)
                item.text = value
                if language := element.attrib.pop(_LANGUAGE, "x-default" if prop.array == "Alt" else None):
                    item.set(_LANGUAGE, language)
        arrays.append(array)
    return arrays


def _add(parent: Element, tag: str, prop: Property | None = None, first: bool = False) -> Element:
    """A new child on a line of its own, under the prefix that the file already uses for its namespace."""
    prefix, namespace = (prop.prefix, prop.namespace) if prop else ("rdf", RDF_NAMESPACE)
    outer = "\n" + " " * sum(1 for _ in parent.iterancestors())
    child = etree.SubElement(parent, tag, nsmap=None if namespace in parent.nsmap.values() else {prefix: namespace})
    if len(parent) == 1:
        parent.text, child.tail = f"{outer} ", outer
    elif first:
        parent.insert(0, child)
        child.tail = parent.text
    else:
        child.tail, parent[-2].tail = parent[-2].tail, parent.text
    return child
